//! The FluxInstance for a Flux whose controllers are the containers of one pod, as in flux-aio.
//!
//! Its ports, volumes and addresses give way to ours, so the pod restarts once. The user's own settings are kept.

use flux_operator_api::v1::{Component, Tuning};
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::Rendered;
use flux_operator_render::workload::{SINGLE_POD, flag_of, manager_mut, separate};
use serde_json::Value;

use super::residue;
use crate::settings::essence;

/// The flags and variables by which the controllers of one pod find each other. The render sets its own.
const WIRING: [&str; 9] = [
    "--metrics-addr",
    "--health-addr",
    "--storage-addr",
    "--storage-adv-addr",
    "--events-addr",
    "--receiverAddr",
    "--enable-leader-election",
    "SOURCE_CONTROLLER_LOCALHOST",
    "SOURCE_WATCHER_LOCALHOST",
];

/// Whether a lost setting is only part of how the pod is put together.
pub(super) fn is_wiring(setting: &str) -> bool {
    let parts = [".ports", "Probe.", ".volumeMounts", ".volumes[data", ".volumes[tmp]", ".env.GOMEMLIMIT", ".affinity"];
    WIRING.iter().chain(&parts).any(|part| setting.contains(part))
}

pub(super) fn claim_name(pod: &Object) -> Option<&str> {
    let data =
        items(&pod["spec"]["template"]["spec"]["volumes"]).iter().filter(|one| text(&one["name"]).ends_with("data"));
    data.into_iter().find_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

/// Fills in `spec.controllers`. What all controllers have alike goes under `*`.
pub(super) fn add_typed(spec: &mut Value, pod: &Object, rendered: &Rendered) {
    let (is_on_host, is_sharded) = (spec["cluster"]["hostNetwork"].is_object(), !spec["sharding"].is_null());
    let ours = rendered.objects.iter().filter(|object| object.id().is_deployment()).flat_map(separate);
    let (ours, mut found) = (Vec::from_iter(ours), Vec::new());
    for mut live in separate(&essence(pod)) {
        let Some(ours) = ours.iter().find(|own| own.name() == live.name()) else { continue };
        if let Some(container) = manager_mut(&mut live) {
            let is_own = |one: &Value| !WIRING.contains(&text(&one["name"])) && !is_stock_reference(one);
            tree::list_at(container, &[], "env").retain(is_own);
        }
        let mut fields = residue::tuning(&live, ours, is_sharded);
        tree::list_at(&mut fields, &[], "args").retain(|argument| !WIRING.contains(&flag_of(text(argument))));
        for field in ["affinity", "nodeSelector", "tolerations"].into_iter().filter(|_| is_on_host) {
            tree::remove(&mut fields, "", field);
        }
        found.push((live.name().to_owned(), fields));
    }
    // Under `*` a setting would reach the shards too.
    let mut common = found.first().filter(|_| !is_sharded).map(|(_, fields)| fields.clone()).unwrap_or_default();
    tree::map_at(&mut common, &[]).retain(|key, value| found.iter().all(|(_, fields)| fields[key] == *value));
    residue::set_all(spec, &["controllers", Tuning::ALL], &common);
    for (name, mut fields) in found {
        tree::map_at(&mut fields, &[]).retain(|key, _| common.get(key).is_none());
        residue::set_all(spec, &["controllers", &name], &fields);
    }
}

fn is_stock_reference(variable: &Value) -> bool {
    ["RUNTIME_NAMESPACE", "GOMEMLIMIT", "NODE_IP"].contains(&text(&variable["name"])) && variable["value"].is_null()
}

/// What the user must know before the pod is taken over.
pub(super) fn warnings(pod: &Object) -> Vec<String> {
    let (id, account) = (pod.id(), text(&pod["spec"]["template"]["spec"]["serviceAccountName"]));
    let mut warnings = vec![match pod.name() {
        SINGLE_POD => format!(
            "{id} restarts once, on other ports; keep its installer from applying it again, and do not uninstall with it"
        ),
        _ => format!("{id} cannot be taken over under that name; the instance is held until you scale it to zero"),
    }];
    if Component::from_name(account).is_none() {
        let account = ObjectId::new("", "ServiceAccount", pod.namespace(), account);
        warnings.push(format!("{account} stays the pod's account and is not managed; without the patch that names it, the pod gets one that is"));
    }
    if let Some(name) = claim_name(pod).filter(|name| *name != Component::Source.name()) {
        warnings.push(format!("the artifacts move to a new claim; delete the PersistentVolumeClaim {name} afterwards"));
    }
    if pod["spec"]["template"]["spec"]["hostNetwork"] == true {
        warnings.push("the operator chooses the node, and the pod's own affinity is dropped; narrow the choice with spec.cluster.hostNetwork.nodeSelector. Only the listeners in its expose stay open to other machines".into());
    }
    warnings
}
