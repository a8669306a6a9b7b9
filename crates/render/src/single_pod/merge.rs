//! Making one Deployment of several. What belongs to a container stays with it. What belongs to the pod is the union
//! of what the controllers have, and a disagreement is refused.

use std::collections::BTreeMap;

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::{Value, json};

use crate::sockets;
use crate::workload::{POD, POD_LABELS, SINGLE_POD, flag_value, manager_mut};

const SPEC: &str = "/spec/template/spec";
const CRITICAL: &str = "system-cluster-critical";
/// The lists in which every controller's entries stand side by side. Any other list must be equal in all.
const JOINED: [&str; 9] = [
    "containers",
    "initContainers",
    "volumes",
    "tolerations",
    "imagePullSecrets",
    "hostAliases",
    "hostnames",
    "readinessGates",
    "topologySpreadConstraints",
];

/// A name for one controller's port or volume that no other controller has. A port's name has at most 15 characters.
pub fn own_name(name: &str, component: Component) -> String {
    format!("{name}-{}", String::from_iter(component.name().split('-').filter_map(|word| word.chars().next())))
}

/// The one Deployment for the `patched` ones, or `None` if there are none.
pub fn deployments(unpatched: &[Object], patched: &[&Object]) -> Result<Option<Object>, String> {
    let selector = json!({"app.kubernetes.io/name": SINGLE_POD});
    let mut merged = Object(json!({"metadata": {"name": SINGLE_POD}, "spec": {"selector": {"matchLabels": selector}}}));
    tree::set(&mut merged, &["spec", "template", "metadata"], "labels", selector);
    tree::set(&mut merged, POD_LABELS, "app", SINGLE_POD);
    let (mut members, mut addresses) = (Vec::new(), BTreeMap::new());
    for deployment in patched {
        let before = unpatched.iter().find(|before| before.name() == deployment.name());
        let (component, before) = Component::from_name(deployment.name()).zip(before).ok_or_else(|| {
            format!("a controller is renamed to {}, and has no Deployment of its own to rename", deployment.name())
        })?;
        if let Some(field) =
            ["selector", "strategy"].iter().find(|field| deployment["spec"][field] != before["spec"][field])
        {
            return Err(format!("{component} has no spec.{field} of its own; leave that out"));
        }
        for socket in sockets::of(component) {
            let port = flag_value(deployment, socket.flag).and_then(|address| address.rsplit_once(':'));
            if let Some(other) = port.and_then(|(_, port)| addresses.insert(port, component)) {
                return Err(format!("{component} would listen on the same port as {other}; leave out {}", socket.flag));
            }
        }
        join(&mut merged, &contribution(component, deployment), "").map_err(|path| disagreement(component, &path))?;
        members.push((component, before, *deployment));
    }
    let pods = || members.iter().map(|(.., deployment)| &deployment["spec"]["template"]["spec"]);
    if let Some(longest) = pods().filter_map(|pod| pod["terminationGracePeriodSeconds"].as_u64()).max() {
        tree::set(&mut merged, POD, "terminationGracePeriodSeconds", longest);
    }
    // With the account of an applier, no binding changes in a switch, and so no stopping controller loses a right.
    let rank = |component: &Component| (!matches!(component, Component::Kustomize | Component::Helm), *component);
    let Some(account) = members.iter().map(|(component, ..)| *component).min_by_key(rank) else { return Ok(None) };
    // The stock values were left out above, so one controller's own value would otherwise become that of all.
    for field in ["serviceAccountName", "priorityClassName"] {
        let chosen = &merged["spec"]["template"]["spec"][field];
        let differs = |own: &Value| !chosen.is_null() && !own.is_null() && own != chosen;
        if let Some((component, ..)) = members.iter().find(|(.., one)| differs(&one["spec"]["template"]["spec"][field]))
        {
            return Err(disagreement(*component, &format!("spec.template.spec.{field}")));
        }
    }
    let pod = tree::map_at(&mut merged, POD);
    pod.entry("serviceAccountName").or_insert(account.name().into());
    if pods().any(|pod| pod["priorityClassName"] == CRITICAL) {
        pod.entry("priorityClassName").or_insert(CRITICAL.into());
    }
    for (component, before, after) in members {
        if let Some(path) = still_present(before, after, &merged, "") {
            return Err(disagreement(component, &path));
        }
    }
    Ok(Some(merged))
}

fn disagreement(component: Component, path: &str) -> String {
    format!(
        "{component} cannot differ from the other controllers in {}; set it alike on all of them, or on the Deployment {SINGLE_POD}",
        path.trim_start_matches('.')
    )
}

/// What a controller adds to the pod, under names of its own.
fn contribution(component: Component, deployment: &Object) -> Object {
    let mut own = deployment.clone();
    for key in ["app", keys::COMPONENT, "control-plane"] {
        tree::remove(&mut own, "/metadata/labels", key);
        tree::remove(&mut own, "/spec/template/metadata/labels", key);
    }
    tree::remove(&mut own, "/metadata", "name");
    tree::remove(&mut own, "/spec", "selector");
    tree::map_at(&mut own, POD).retain(|key, value| match key.as_str() {
        "serviceAccountName" => *value != component.name(),
        "priorityClassName" => value != CRITICAL,
        key => key != "terminationGracePeriodSeconds",
    });
    // A shared scratch folder would show one controller's decrypted files to the others.
    let volumes =
        items_mut(&mut own, &format!("{SPEC}/volumes")).iter_mut().filter(|one| one.get("emptyDir").is_some());
    let scratch = Vec::from_iter(volumes.map(|volume| rename(&mut volume["name"], component)));
    let mut manager = String::new();
    if let Some(container) = manager_mut(&mut own).filter(|container| container.is_object()) {
        manager = text(&std::mem::replace(&mut container["name"], component.name().into())).into();
        name_ports(container, component);
    }
    for list in ["containers", "initContainers"] {
        for container in items_mut(&mut own, &format!("{SPEC}/{list}")) {
            for name in items_mut(container, "/volumeMounts").iter_mut().filter_map(|mount| mount.get_mut("name")) {
                if scratch.iter().any(|old| name == old) {
                    rename(name, component);
                }
            }
            let variables = items_mut(container, "/env").iter_mut();
            let named = variables.filter_map(|one| one.pointer_mut("/valueFrom/resourceFieldRef/containerName"));
            named.filter(|name| **name == manager).for_each(|name| *name = component.name().into());
        }
    }
    own
}

/// Returns the old name.
fn rename(name: &mut Value, component: Component) -> String {
    let old = text(name).to_owned();
    *name = own_name(&old, component).into();
    old
}

fn name_ports(container: &mut Value, component: Component) {
    let is_stock = |name: &&mut Value| sockets::of(component).iter().any(|socket| **name == socket.port_name);
    let names = items_mut(container, "/ports").iter_mut().filter_map(|port| port.get_mut("name"));
    names.filter(is_stock).for_each(|name| drop(rename(name, component)));
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        for kind in ["httpGet", "tcpSocket"] {
            if let Some(name) = container.pointer_mut(&format!("/{probe}/{kind}/port")).filter(is_stock) {
                rename(name, component);
            }
        }
    }
}

/// Adds `more` to `all`. Fails with the path at which they disagree.
pub fn join(all: &mut Value, more: &Value, path: &str) -> Result<(), String> {
    match (all, more) {
        (all @ Value::Null, _) => *all = more.clone(),
        (Value::Object(all), Value::Object(more)) => {
            for (key, value) in more {
                join(all.entry(key).or_insert(Value::Null), value, &format!("{path}.{key}"))?;
            }
        }
        (Value::Array(all), Value::Array(more)) if JOINED.iter().any(|list| path.rsplit('.').next() == Some(list)) => {
            for item in more {
                let key = ["name", "ip"].into_iter().find(|key| item[key].is_string());
                match all.iter_mut().find(|old| key.map_or(*old == item, |key| old[key] == item[key])) {
                    Some(old) if key == Some("ip") => join(old, item, path)?,
                    Some(old) if old != item => return Err(format!("{path}[{}]", text(&item["name"]))),
                    Some(_) => {}
                    None => all.push(item.clone()),
                }
            }
        }
        (all, _) if all == more || more.is_null() => {}
        _ => return Err(path.into()),
    }
    Ok(())
}

/// The path of something that patches have removed from one controller, and that another brings back into the pod.
fn still_present(before: &Value, after: &Value, merged: &Value, path: &str) -> Option<String> {
    match before {
        _ if merged.is_null() || path.ends_with(".app") => None,
        _ if after.is_null() => Some(path.into()),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, old)| still_present(old, &after[key], &merged[key], &format!("{path}.{key}")))
        }
        Value::Array(old) if !path.ends_with(".containers") && !path.ends_with(".volumes") => {
            old.iter().any(|item| !items(after).contains(item) && items(merged).contains(item)).then(|| path.into())
        }
        _ => None,
    }
}
