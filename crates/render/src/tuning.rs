//! `spec.controllers.<name>`, applied over the presets and before the patches.

use flux_operator_api::v1::{Component, FluxInstanceSpec, Tuning};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::{Value, json};

use crate::shards::Shard;
use crate::workload::{
    POD, POD_ANNOTATIONS, POD_LABELS, flag_of, likely_component, manager, manager_mut, push_arguments, set_argument,
    set_variable,
};
use crate::{Warning, WarningKind};

pub(crate) const GATES: &str = "--feature-gates=";

/// The settings for one copy of a controller, each with its field. A later one wins.
pub(crate) fn sections<'a>(
    spec: &'a FluxInstanceSpec,
    component: Component,
    shard: Option<&Shard<'a>>,
) -> Vec<(String, &'a Tuning)> {
    let own = shard.and_then(|shard| {
        Some((format!("spec.sharding.overrides.{}.controllers", shard.name), &shard.overrides?.controllers))
    });
    let mut found = Vec::new();
    for (field, section) in [("spec.controllers".into(), &spec.controllers)].into_iter().chain(own) {
        for key in [Tuning::ALL, &component.name()] {
            found.extend(section.get(key).map(|tuning| (format!("{field}.{key}"), tuning)));
        }
    }
    found
}

/// Spreads the pods of a Deployment with several replicas over nodes, and returns its disruption budget.
pub(crate) fn spread_replicas(deployment: &mut Object) -> Option<Object> {
    deployment["spec"]["replicas"].as_u64().filter(|replicas| *replicas > 1)?;
    let selector = deployment["spec"]["selector"].clone();
    // A strict spread would keep a rollout on a small cluster from finishing.
    let spread = json!({"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector});
    tree::list_at(deployment, POD, "topologySpreadConstraints").push(spread);
    Some(Object(json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": deployment.name()},
        "spec": {"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"},
    })))
}

/// Warns of a controller that cannot run the pods that it is given. A patch gets past the checks of the field.
pub(crate) fn replicas_warning(deployment: &Object) -> Option<Warning> {
    let replicas =
        deployment["spec"]["replicas"].as_u64().filter(|count| *count > 1 && deployment.id().is_deployment())?;
    let arguments = items(&manager(deployment)?["args"]).iter().map(text);
    let election = arguments.rev().find(|argument| flag_of(argument) == "--enable-leader-election");
    let problem = match likely_component(deployment)? {
        component if component.serves_artifacts() => "only its leader serves artifacts, so no other pod becomes ready",
        _ if deployment["spec"]["template"]["spec"]["hostNetwork"] == true => "they would need the same ports",
        _ if election.is_none_or(|argument| argument.ends_with("=false")) => {
            "its leader election is off, so they would all act on the same objects"
        }
        _ => return None,
    };
    let message = format!("spec: {} has {replicas} replicas, and {problem}; give it one", deployment.name());
    Some(Warning { kind: WarningKind::TooManyReplicas, message })
}

pub(crate) fn apply(tuning: &Tuning, component: Component, object: &mut Object) {
    match object.kind() {
        "ServiceAccount" => {
            tuning.service_account_annotations.iter().for_each(|(key, value)| object.set_annotation(key, value))
        }
        "Deployment" => {
            if let Some(replicas) = tuning.replicas.filter(|_| !component.serves_artifacts()) {
                tree::set(object, &["spec"], "replicas", replicas);
            }
            for (path, entries) in [(POD_LABELS, &tuning.pod_labels), (POD_ANNOTATIONS, &tuning.pod_annotations)] {
                entries.iter().for_each(|(key, value)| tree::set(object, path, key, value.as_str()));
            }
            place(tuning, object);
            manager_mut(object).into_iter().for_each(|container| tune(tuning, container));
        }
        _ => {}
    }
}

fn place(tuning: &Tuning, deployment: &mut Object) {
    for (key, value) in &tuning.node_selector {
        tree::set(deployment, &["spec", "template", "spec", "nodeSelector"], key, value.as_str());
    }
    for toleration in &tuning.tolerations {
        tree::list_at(deployment, POD, "tolerations").push(json!(toleration));
    }
    if let Some(affinity) = &tuning.affinity {
        tree::set(deployment, POD, "affinity", json!(affinity));
    }
    if !tuning.priority_class_name.is_empty() {
        tree::set(deployment, POD, "priorityClassName", tuning.priority_class_name.as_str());
    }
}

fn tune(tuning: &Tuning, container: &mut Value) {
    for (index, argument) in tuning.args.iter().enumerate() {
        let is_repeat = tuning.args[..index].iter().any(|earlier| flag_of(earlier) == flag_of(argument));
        match argument.strip_prefix(GATES) {
            Some(gates) => merge_gates(container, gates),
            // Some flags take a list by being given again.
            None if is_repeat => push_arguments(container, [argument.as_str()]),
            None => set_argument(container, argument),
        }
    }
    tuning.env.iter().for_each(|variable| set_variable(container, json!(variable)));
    for resource in &tuning.remove_limits {
        tree::remove(container, "/resources/limits", resource);
    }
    for (section, amounts) in tuning.resources.iter().flat_map(|resources| &resources.0) {
        match amounts.as_object() {
            Some(amounts) => tree::map_at(container, &["resources", section]).extend(amounts.clone()),
            None => tree::set(container, &["resources"], section, amounts.clone()),
        }
    }
}

/// A gate that is set already changes where it stands, so no argument moves. The rest are added.
fn merge_gates(container: &mut Value, gates: &str) {
    let mut new: Vec<&str> = gates.split(',').filter(|gate| !gate.is_empty()).collect();
    for argument in items_mut(container, "/args") {
        if let Some(old) = text(argument).strip_prefix(GATES) {
            let replace = |old: &str| {
                new.iter()
                    .position(|gate| flag_of(gate) == flag_of(old))
                    .map_or(old, |index| new.remove(index))
                    .to_owned()
            };
            *argument = format!("{GATES}{}", old.split(',').map(replace).collect::<Vec<_>>().join(",")).into();
        }
    }
    push_arguments(container, (!new.is_empty()).then(|| format!("{GATES}{}", new.join(","))));
}
