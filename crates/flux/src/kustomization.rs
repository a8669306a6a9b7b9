//! What a Kustomization has applied, and which objects kustomize-controller would prune.

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

use crate::group;

/// As a label or an annotation set to `disabled`, stops kustomize-controller from pruning an object.
pub const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
/// As a label or an annotation set to `disabled`, stops it from applying or pruning an object.
pub const RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";
/// As a label or an annotation, chooses how an object is applied. `Ignore` also stops pruning.
pub const SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
/// As a label or an annotation set to `enabled`, lets it delete and recreate an object that it cannot change.
pub const FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
/// The label with the name of the Kustomization that applied an object.
pub const OWNER_NAME: &str = "kustomize.toolkit.fluxcd.io/name";
/// The label with the namespace of that Kustomization.
pub const OWNER_NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";

/// The identity of a Kustomization.
pub fn id(namespace: &str, name: &str) -> ObjectId {
    ObjectId::new(group::KUSTOMIZE, "Kustomization", namespace, name)
}

/// Whether the object is one of Flux's Kustomizations.
pub fn is(id: &ObjectId) -> bool {
    id.is(group::KUSTOMIZE, "Kustomization")
}

/// The Kustomization that last applied an object.
pub fn owner_of(object: &Object) -> Option<ObjectId> {
    Some(id(object.label(OWNER_NAMESPACE)?, object.label(OWNER_NAME)?))
}

/// Whether a label or an annotation has this value. Flux accepts either, in any case.
pub fn has_mark(object: &Object, key: &str, value: &str) -> bool {
    [object.label(key), object.annotation(key)].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(value))
}

/// Whether the object's own labels or annotations stop kustomize-controller from pruning it.
pub fn is_exempt_from_pruning(object: &Object) -> bool {
    [(PRUNE, "disabled"), (RECONCILE, "disabled"), (SSA, "ignore")]
        .iter()
        .any(|(key, value)| has_mark(object, key, value))
}

/// The entries of its inventory: each object's inventory ID and API version.
pub fn inventory(kustomization: &Object) -> impl Iterator<Item = (&str, &str)> {
    items(&kustomization["status"]["inventory"]["entries"]).iter().map(|entry| (text(&entry["id"]), text(&entry["v"])))
}

/// The source revision that its inventory stands for, once it has applied its present spec.
///
/// Flux writes the inventory before it checks health, so a failed health check counts as applied.
/// A suspended Kustomization reports each new generation as observed without applying it.
pub fn applied_revision(kustomization: &Object) -> Option<&str> {
    let (status, generation) = (&kustomization["status"], kustomization.generation());
    let ready = kustomization.condition("Ready").filter(|_| !crate::is_suspended(kustomization))?;
    if ready["status"] == "True" && status["observedGeneration"].as_i64() == generation {
        return status["lastAppliedRevision"].as_str();
    }
    let is_unhealthy = ready["reason"] == "HealthCheckFailed" && ready["observedGeneration"].as_i64() == generation;
    status["lastAttemptedRevision"].as_str().filter(|_| is_unhealthy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_inventory_counts_only_once_the_present_spec_is_applied() {
        for (suspend, observed, (status, reason, seen), expected) in [
            (false, 2, ("True", "ReconciliationSucceeded", 2), Some("old")),
            (false, 1, ("True", "ReconciliationSucceeded", 2), None),
            (true, 2, ("True", "ReconciliationSucceeded", 1), None),
            (false, 1, ("False", "HealthCheckFailed", 2), Some("new")),
            (false, 1, ("False", "HealthCheckFailed", 1), None),
            (false, 2, ("False", "BuildFailed", 2), None),
            (false, 2, ("Unknown", "Progressing", 2), None),
        ] {
            let conditions = json!([{"type": "Ready", "status": status, "reason": reason, "observedGeneration": seen}]);
            let object = Object(json!({
                "metadata": {"generation": 2},
                "spec": {"suspend": suspend},
                "status": {"observedGeneration": observed, "conditions": conditions, "lastAppliedRevision": "old", "lastAttemptedRevision": "new"},
            }));
            assert_eq!(applied_revision(&object), expected, "{}", *object);
        }
    }
}
