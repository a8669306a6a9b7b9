//! The rules that differ from one kind of owner to another.

use std::collections::BTreeMap;

use flux_operator_manifest::Object;

/// As a label or an annotation set to `disabled`, stops an object from being pruned.
const PRUNE: &str = "fluxcd.controlplane.io/prune";

/// How one owner's objects are applied and pruned. The default has no special rule and no owner
/// label, and so prunes nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// The labels that mark an object as the owner's. One that lacks any of them is never deleted.
    pub owner_labels: BTreeMap<String, String>,
    /// The field managers whose fields are taken over when an object is first applied.
    pub installers: &'static [&'static str],
    /// Whether a CRD from a newer release than the wanted one keeps its schema, and whether the API
    /// versions that a CRD drops stay until its objects are migrated.
    pub guards_crds: bool,
    /// Whether Namespaces are never deleted.
    pub keeps_namespaces: bool,
    /// Whether a Kustomization's pruning is turned off before it is deleted, so that its workloads stay.
    pub orphans_workloads: bool,
    /// Whether a plan goes on past a Flux object that admission cannot check, or refuses although its spec stays.
    pub plans_past_admission: bool,
}

impl Policy {
    /// The rules for an installation of Flux. The caller adds the owner labels.
    pub fn flux_installation() -> Self {
        let installers = &[
            "flux",
            "helm",
            "helm-controller",
            "kustomize-controller",
            "before-first-apply",
            "kubectl",
            "kubectl-client-side-apply",
            "kubectl-create",
            "kubectl-last-applied",
            "timoni",
        ];
        Self {
            owner_labels: BTreeMap::new(),
            installers,
            guards_crds: true,
            keeps_namespaces: true,
            orphans_workloads: true,
            plans_past_admission: true,
        }
    }

    /// Whether the object is the owner's, and is not protected.
    pub fn may_delete(&self, object: &Object) -> bool {
        let is_owned = !self.owner_labels.is_empty()
            && self.owner_labels.iter().all(|(key, value)| object.label(key) == Some(value));
        let is_protected = flux_operator_flux::kustomization::has_mark(object, PRUNE, "disabled");
        is_owned && !is_protected && !(self.keeps_namespaces && object.id().is_namespace())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_owners_unprotected_objects_may_go() {
        let owned = |policy: Policy| Policy { owner_labels: [("owner".into(), "me".into())].into(), ..policy };
        for (policy, kind, metadata, expected) in [
            (owned(Policy::default()), "Service", json!({"labels": {"owner": "me"}}), true),
            (owned(Policy::default()), "Service", json!({"labels": {"owner": "you"}}), false),
            (Policy::default(), "Service", json!({}), false),
            (
                owned(Policy::default()),
                "Service",
                json!({"labels": {"owner": "me"}, "annotations": {PRUNE: "Disabled"}}),
                false,
            ),
            (owned(Policy::default()), "Service", json!({"labels": {"owner": "me", PRUNE: "disabled"}}), false),
            (owned(Policy::default()), "Namespace", json!({"labels": {"owner": "me"}}), true),
            (owned(Policy::flux_installation()), "Namespace", json!({"labels": {"owner": "me"}}), false),
        ] {
            assert_eq!(
                policy.may_delete(&Object(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}))),
                expected,
                "{kind} {metadata}"
            );
        }
    }
}
