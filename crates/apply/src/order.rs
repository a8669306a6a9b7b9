//! The order in which objects are applied. They are deleted in the reverse order.

use flux_operator_manifest::ObjectId;

/// Objects of one stage are applied together, after all of the earlier stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Namespaces,
    Definitions,
    ClusterRoles,
    BuiltIn,
    Workloads,
    Custom,
    /// A webhook that came before the workload that serves it would refuse that very workload.
    Webhooks,
}

pub(crate) fn stage(id: &ObjectId) -> Stage {
    match id.kind.as_str() {
        _ if id.is_custom() => Stage::Custom,
        "Namespace" => Stage::Namespaces,
        "CustomResourceDefinition" => Stage::Definitions,
        "ClusterRole" => Stage::ClusterRoles,
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "Job" | "CronJob" | "Pod" => Stage::Workloads,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" | "APIService" => Stage::Webhooks,
        _ => Stage::BuiltIn,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_object_follows_what_it_needs() {
        let ordered = [
            ("", "Namespace"),
            ("apiextensions.k8s.io", "CustomResourceDefinition"),
            ("rbac.authorization.k8s.io", "ClusterRole"),
            ("", "ServiceAccount"),
            ("apps", "StatefulSet"),
            ("gateway.networking.k8s.io", "HTTPRoute"),
            ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
        ];
        assert!(
            ordered
                .map(|(group, kind)| stage(&ObjectId::new(group, kind, "", "a")))
                .is_sorted_by(|one, next| one < next)
        );
    }
}
