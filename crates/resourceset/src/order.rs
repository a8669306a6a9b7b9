//! The order in which a set's objects are applied, and stand in its inventory.

use flux_operator_manifest::ObjectId;

/// The kinds that others commonly need, in the order of that need.
const FIRST: [&str; 22] = [
    "CustomResourceDefinition",
    "Namespace",
    "ClusterRole",
    "ClusterClass",
    "RuntimeClass",
    "PriorityClass",
    "StorageClass",
    "VolumeSnapshotClass",
    "IngressClass",
    "GatewayClass",
    "ClusterRoleBinding",
    "ResourceQuota",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ConfigMap",
    "Secret",
    "Service",
    "LimitRange",
    "Deployment",
    "StatefulSet",
    "CronJob",
];

/// Objects of one stage can be checked only once those of the stages before it exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Definitions,
    Classes,
    Roles,
    Rest,
}

pub fn stage(id: &ObjectId) -> Stage {
    match (id.group == "rbac.authorization.k8s.io", id.kind.as_str()) {
        _ if id.is_crd() || id.is_namespace() => Stage::Definitions,
        (true, "ClusterRole") => Stage::Definitions,
        (_, kind) if kind.ends_with("Class") => Stage::Classes,
        (true, "Role") => Stage::Roles,
        _ => Stage::Rest,
    }
}

pub fn position(id: &ObjectId) -> (Stage, usize, ObjectId) {
    let rank = |kind: &str| match kind {
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => FIRST.len() + 2,
        "PodDisruptionBudget" => FIRST.len(),
        _ => FIRST.iter().position(|first| *first == kind).unwrap_or(FIRST.len() + 1),
    };
    (stage(id), rank(&id.kind), id.clone())
}
