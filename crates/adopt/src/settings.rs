//! Telling a user's settings from an installer's bookkeeping and spelling.

use flux_operator_api::duration;
use flux_operator_apply::crd;
use flux_operator_flux::source::git_reference;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use flux_operator_manifest::{Minor, Object};
use flux_operator_render::rules::is_token_rule;
use flux_operator_render::versions::IDENTITY_BY_RBAC;
use flux_operator_render::workload::{is_single_pod, manager_mut};
use serde_json::{Map, Value, json};

/// Labels and annotations that say who installed an object, by how their keys start.
const BOOKKEEPING: [&str; 17] = [
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/part-of",
    "app.kubernetes.io/version",
    "control-plane",
    "controller-gen.kubebuilder.io/",
    "deployment.kubernetes.io/",
    "fluxcd.controlplane.io/",
    "helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "reconcile.fluxcd.io/",
    "instance.timoni.sh/",
    "app.kubernetes.io/role",
];
pub(crate) const GATES: &str = "--feature-gates=";
pub(crate) const IDENTITY_GATE: &str = "--feature-gates=ObjectLevelWorkloadIdentity";

/// The object without bookkeeping, and with one spelling for what has several.
pub(crate) fn essence(object: &Object) -> Object {
    let mut object = object.clone();
    tree::map_at(&mut object, &["metadata"])
        .retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
    let has_pods = object.id().is_deployment();
    let places: &[&[&str]] = &[&["metadata"], &["spec", "template", "metadata"]];
    for (place, section) in
        places[..1 + usize::from(has_pods)].iter().flat_map(|place| [(place, "labels"), (place, "annotations")])
    {
        tree::map_at(&mut object, &[place, &[section][..]].concat())
            .retain(|key, _| !BOOKKEEPING.iter().any(|start| key.starts_with(start)));
    }
    let mounts_token = |holder: &Value| holder["automountServiceAccountToken"] == true;
    for holder in ["", "/spec/template/spec"] {
        if object.pointer(holder).is_some_and(mounts_token) {
            tree::remove(&mut object, holder, "automountServiceAccountToken");
        }
    }
    // `serviceAccount` is only a copy of `serviceAccountName`.
    tree::remove(&mut object, "/spec/template/spec", "serviceAccount");
    if object.id().is_custom() {
        respell_sync(&mut object);
    }
    object
}

fn respell_sync(object: &mut Object) {
    if let Some(name) = git_reference(&object["spec"]["ref"]).filter(|_| object.kind() == "GitRepository") {
        tree::map_at(object, &["spec", "ref"]).retain(|key, _| key == "commit");
        tree::set(object, &["spec", "ref"], "name", name);
    }
    if let Ok(interval) = duration::parse(text(&object["spec"]["interval"])) {
        tree::set(object, &["spec"], "interval", duration::format(interval));
    }
    if object.kind() == "Kustomization" {
        let path = text(&object["spec"]["path"]).split('/').filter(|part| !matches!(*part, "" | "."));
        let path = format!("./{}", path.collect::<Vec<_>>().join("/"));
        tree::set(object, &["spec"], "path", path);
        if object["spec"]["sourceRef"]["namespace"] == object.namespace() {
            tree::remove(object, "/spec/sourceRef", "namespace");
        }
    }
    if object["spec"]["provider"] == "generic" {
        tree::remove(object, "/spec", "provider");
    }
}

/// A container's flags with their values. Each feature gate is a flag of its own, with its last value.
pub(crate) fn flags(container: &Value, namespace: &str) -> Vec<(String, String)> {
    let mut flags: Vec<(String, String)> = Vec::new();
    let mut arguments = items(&container["args"]).iter().map(text).peekable();
    while let Some(argument) = arguments.next() {
        let (flag, value) = argument
            .split_once('=')
            .unwrap_or_else(|| (argument, arguments.next_if(|next| !next.starts_with('-')).unwrap_or("true")));
        if flag == "--feature-gates" {
            let gates = value.split(',').filter_map(|gate| gate.split_once('='));
            for (gate, state) in gates.map(|(gate, state)| (format!("{GATES}{gate}"), state.to_owned())) {
                flags.retain(|(earlier, _)| *earlier != gate);
                flags.push((gate, state));
            }
        } else if flag == "--events-addr" {
            flags.push((flag.into(), value.replace("$(RUNTIME_NAMESPACE)", namespace).trim_end_matches('/').into()));
        } else {
            flags.push((flag.into(), value.into()));
        }
    }
    flags.retain(|(flag, value)| flag != IDENTITY_GATE || value != "false");
    flags
}

/// Whether the object is from a Flux in which the right to create tokens is what turns object identity on.
pub(crate) fn has_identity_by_rbac(object: &Object) -> bool {
    crd::release(object).is_some_and(|release| Minor::from(&release) >= IDENTITY_BY_RBAC)
}

/// A role's rules, one for each API group. While object identity has a gate, the rule for tokens is left out,
/// because it does nothing without that gate.
pub(crate) fn rules(role: &Object) -> Vec<Value> {
    let split = |rule: &Value| match items(&rule["apiGroups"]) {
        [] => vec![rule.clone()],
        groups => groups
            .iter()
            .map(|group| {
                let mut rule = rule.clone();
                tree::set(&mut rule, &[], "apiGroups", json!([group]));
                rule
            })
            .collect(),
    };
    items(&role["rules"])
        .iter()
        .filter(|rule| !is_token_rule(rule) || has_identity_by_rbac(role))
        .flat_map(split)
        .collect()
}

/// [`essence`], with each flag and variable as a field of its own, and no image tag.
pub(crate) fn itemised(object: &Object) -> Object {
    let (mut itemised, namespace) = (essence(object), object.namespace());
    let controllers = match is_single_pod(object) {
        true => Vec::from_iter(items_mut(&mut itemised, "/spec/template/spec/containers")),
        false => Vec::from_iter(manager_mut(&mut itemised)),
    };
    for container in controllers {
        let arguments: Map<_, _> =
            flags(container, namespace).into_iter().map(|(flag, value)| (flag, value.into())).collect();
        let variables: Map<_, _> = items(&container["env"])
            .iter()
            .map(|variable| (text(&variable["name"]).into(), variable.to_string().into()))
            .collect();
        let repository = flux_operator_render::workload::Image::parse(text(&container["image"])).repository.to_owned();
        tree::map_at(container, &[]).extend([
            ("args".into(), arguments.into()),
            ("env".into(), variables.into()),
            ("image".into(), repository.into()),
        ]);
    }
    if object["rules"].is_array() {
        tree::set(&mut itemised, &[], "rules", rules(object));
    }
    itemised
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_have_one_spelling() {
        let spelt = |args: Value| flags(&json!({"args": args}), "flux");
        assert_eq!(
            spelt(json!([
                "--all",
                "--concurrent",
                "4",
                "--feature-gates=A=true,B=false",
                "--events-addr=http://n.$(RUNTIME_NAMESPACE)"
            ])),
            spelt(json!([
                "--all=true",
                "--concurrent=4",
                "--feature-gates=A=true",
                "--feature-gates=B=false",
                "--events-addr=http://n.flux/",
                "--feature-gates=ObjectLevelWorkloadIdentity=false",
            ])),
        );
    }
}
