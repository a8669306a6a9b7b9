//! Which rights an instance needs, from its first apply to its uninstall. Nothing here does I/O.

use flux_operator_api::v1::FluxInstanceSpec;
use flux_operator_api::{GROUP, NAME};
use flux_operator_flux::{KINDS, group};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};

use super::set::Rights;
use super::set::Scope::{Cluster, Namespace};
use crate::referenced;

const RBAC: &str = "rbac.authorization.k8s.io";
const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";
const WATCH: &[&str] = &["list", "watch"];
/// An apply that makes an object needs `create` beside `patch`.
const MANAGE: &[&str] = &["get", "create", "patch", "delete"];

/// All that the operator needs for a spec that renders to `objects`.
pub fn needed(spec: &FluxInstanceSpec, objects: &[Object]) -> Rights {
    let ids = Vec::from_iter(objects.iter().map(Object::id));
    to_start(true).and(of_operator()).and(of_spec(spec)).and(of_objects(&ids, objects))
}

/// Without these the controller makes no pass.
pub(super) fn to_start(has_lease: bool) -> Rights {
    let mut rights = Rights::default();
    rights.add(Cluster, WATCH, &format!("fluxinstances.{GROUP}"), "");
    rights.add(Namespace, &["get", "patch"], &format!("fluxinstances.{GROUP}"), NAME);
    if has_lease {
        // A POST has no name.
        rights.add(Namespace, &["create"], "leases.coordination.k8s.io", "");
        rights.add(Namespace, &["get", "update"], "leases.coordination.k8s.io", "flux-operator");
    }
    rights
}

/// What else the operator needs, whatever the instance is.
pub(super) fn of_operator() -> Rights {
    let mut rights = Rights::default();
    rights.add(Cluster, &["get", "list", "watch"], CRDS, "");
    // These serve the report, migrations, shard labels, the root's guard, and finalizers in an uninstall.
    for kind in KINDS {
        rights.add(Cluster, &["get", "list", "watch", "patch"], &format!("*.{}", kind.group), "");
    }
    // An old root source stays while a Helmfile reads it.
    rights.add(Cluster, &["list"], &format!("helmfiles.{}", group::HELMFILE), "");
    // The report counts the nodes. Deployments are searched for a second Flux.
    ["nodes", "deployments.apps"].iter().for_each(|resource| rights.add(Cluster, &["list"], resource, ""));
    // A set anywhere can at least be told that it has no rights.
    for plural in ["resourcesets", "resourcesetinputproviders"] {
        rights.add(Cluster, &["get", "list", "watch", "patch"], &format!("{plural}.{GROUP}"), "");
        rights.add(Cluster, &["patch"], &format!("{plural}/status.{GROUP}"), "");
    }
    rights.add(Namespace, &["get", "list", "watch", "create", "patch"], &format!("fluxreports.{GROUP}"), "");
    rights.add(Namespace, &["patch"], &format!("fluxreports/status.{GROUP}"), NAME);
    // An instance in another namespace is told that it is not served.
    rights.add(Cluster, &["patch"], &format!("fluxinstances/status.{GROUP}"), NAME);
    rights.add(Namespace, &["get", "list", "watch", "create", "patch"], "secrets", "flux-operator-state");
    rights.add(Namespace, &["create"], "events", "");
    rights.add(Namespace, WATCH, "pods", "");
    rights
}

/// What the operator reads for a spec, and what the host network needs.
pub fn of_spec(spec: &FluxInstanceSpec) -> Rights {
    let mut rights = Rights::default();
    for (_, kind, name) in referenced::objects_needed(spec) {
        rights.add(Namespace, &["get"], &plural(kind), name);
    }
    spec.config_maps().into_iter().for_each(|name| rights.add(Namespace, WATCH, "configmaps", name));
    if spec.cluster.host_network().is_some() {
        rights.add(Cluster, WATCH, "nodes", "");
        rights.add(Namespace, &["delete"], "pods", "");
        if spec.storage.is_some() {
            rights.add(Cluster, WATCH, "persistentvolumes", "");
            rights.add(Namespace, &["create"], "pods", "");
        }
    }
    rights
}

/// What it takes to apply, watch and delete these objects. `bindings` may hold any objects.
pub fn of_objects<'a>(ids: impl IntoIterator<Item = &'a ObjectId>, bindings: &[Object]) -> Rights {
    let mut rights = Rights::default();
    for id in ids {
        let resource = format!("{}.{}", plural(&id.kind), id.group);
        let scope = if id.namespace.is_empty() { Cluster } else { Namespace };
        rights.add(scope, WATCH, &resource, "");
        match scope {
            // The operator runs in it, so it is neither made nor deleted.
            _ if id.is_namespace() => rights.add(Namespace, &["get", "patch"], &resource, &id.name),
            Cluster => rights.add(scope, MANAGE, &resource, &id.name),
            Namespace => rights.add(scope, MANAGE, &resource, ""),
        }
        if id.is_crd() {
            rights.add(Cluster, &["patch"], &CRDS.replacen('.', "/status.", 1), &id.name);
        } else if id.group == RBAC && id.kind.ends_with("Role") {
            rights.add(scope, &["escalate"], &resource, &id.name);
        }
    }
    for binding in bindings.iter().filter(|object| object.group() == RBAC && object["roleRef"].is_object()) {
        let (role, scope) = (&binding["roleRef"], if binding.namespace().is_empty() { Cluster } else { Namespace });
        rights.add(scope, &["bind"], &format!("{}.{RBAC}", plural(text(&role["kind"]))), text(&role["name"]));
    }
    rights
}

/// The usual plural of a kind. The command line has no API server to ask.
fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}
