//! Pointing what names a controller's pod, port or account at the one pod.

use flux_operator_api::v1::Component;
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::{Map, Value, json};

use super::merge::{join, own_name};
use crate::sockets::{self, METRICS, METRICS_SERVICE};
use crate::workload::{SINGLE_POD, containers};

/// The declared port, in the one pod, that a controller had under this name or stock number.
fn port<'a>(deployment: &'a Object, component: Component, old: &Value) -> Option<&'a Value> {
    let socket = sockets::of(component).iter().find(|socket| *old == socket.port_name || *old == socket.stock_port)?;
    let (_, container) = containers(deployment).find(|(own, _)| *own == component)?;
    items(&container["ports"]).iter().find(|port| port["name"] == own_name(socket.port_name, component))
}

fn components(deployment: &Object) -> Vec<Component> {
    containers(deployment).map(|(component, _)| component).collect()
}

/// If `app` is the label of one of the pod's controllers, makes it the pod's, and returns that controller.
fn relabel(app: &mut Value, deployment: &Object) -> Option<Component> {
    let component = Component::from_name(text(app)).filter(|named| components(deployment).contains(named))?;
    *app = SINGLE_POD.into();
    Some(component)
}

pub fn follow(object: &mut Object, deployment: &Object) {
    match object.kind() {
        "Service" if object.name() == METRICS_SERVICE => {
            let all =
                components(deployment).into_iter().filter_map(|own| port(deployment, own, &METRICS.port_name.into()));
            let all = all.map(|one| json!({"name": one["name"], "port": one["containerPort"], "targetPort": one["name"], "protocol": "TCP"}));
            tree::list_at(object, &["spec"], "ports").extend(all);
        }
        "Service" => {
            let selected = object.pointer_mut("/spec/selector/app").and_then(|app| relabel(app, deployment));
            for target in items_mut(object, "/spec/ports").iter_mut().filter_map(|one| one.get_mut("targetPort")) {
                if let Some(new) = selected.and_then(|component| port(deployment, component, target)) {
                    *target = new["name"].clone();
                }
            }
        }
        "NetworkPolicy" => follow_in_policy(object, deployment),
        _ => {}
    }
}

/// The old ports stay allowed, because shards still have them.
fn follow_in_policy(policy: &mut Object, deployment: &Object) {
    let Some(selector) = policy.pointer_mut("/spec/podSelector") else { return };
    let selects_all = *selector == json!({});
    let mut selected = if selects_all { components(deployment) } else { Vec::new() };
    selected.extend(selector.pointer_mut("/matchLabels/app").and_then(|app| relabel(app, deployment)));
    for expression in items_mut(selector, "/matchExpressions").iter_mut().filter(|one| one["key"] == "app") {
        selected.extend(items_mut(expression, "/values").iter_mut().filter_map(|app| relabel(app, deployment)));
    }
    for rule in items_mut(policy, "/spec/ingress") {
        if items(&rule["ports"]).is_empty() {
            if selects_all || selected.is_empty() {
                continue;
            }
            // A rule that opens all of one controller, as Flux's for webhooks does, must not open the others.
            let own = selected.iter().flat_map(|component| sockets::of(*component));
            tree::set(
                rule,
                &[],
                "ports",
                Vec::from_iter(own.map(|socket| json!({"port": socket.stock_port, "protocol": "TCP"}))),
            );
        }
        let old = Vec::from_iter(items(&rule["ports"]).iter().map(|one| one["port"].clone()));
        let new = selected.iter().flat_map(|component| old.iter().filter_map(|old| port(deployment, *component, old)));
        tree::list_at(rule, &[], "ports")
            .extend(new.map(|one| json!({"port": one["containerPort"], "protocol": "TCP"})));
    }
}

/// The annotations of the controllers' own accounts together. They are what names a cloud identity.
pub fn account_metadata(resources: &[Resource], members: &[&Object]) -> Result<Map<String, Value>, String> {
    let is_used = |account: &&Object| {
        account.kind() == "ServiceAccount" && members.iter().any(|one| one.name() == account.name())
    };
    let mut all = Value::Null;
    for account in resources.iter().map(|resource| &resource.object).filter(is_used) {
        join(&mut all, &account["metadata"]["annotations"], "").map_err(|key| {
            let (name, key) = (account.name(), key.trim_start_matches('.'));
            format!("the controllers share one ServiceAccount, so that of {name} cannot have an annotation {key} of its own; set it alike on all of them")
        })?;
    }
    Ok(Map::from_iter((!all.is_null()).then(|| ("annotations".to_owned(), all))))
}

/// Adds the pod's account to a binding that names the account of one of its controllers.
pub fn add_subject(binding: &mut Object, deployment: &Object, account: &str) {
    let named = |name: &str| {
        items(&binding["subjects"]).iter().find(|one| one["kind"] == "ServiceAccount" && one["name"] == name).cloned()
    };
    let model = components(deployment).into_iter().find_map(|component| named(&component.name()));
    if let Some(mut subject) = model.filter(|_| named(account).is_none()) {
        tree::set(&mut subject, &[], "name", account);
        tree::list_at(binding, &[], "subjects").push(subject);
    }
}
