//! Giving up a root sync that never fetches, so that a fix in Git can still arrive.

use flux_operator_flux::{is_suspended, source};
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::tree::{self, text};

use super::pair::RootPair;

/// How far the root objects in the cluster have got with their present specs.
#[derive(Debug, PartialEq)]
pub enum Fetch {
    /// The source has an artifact, and the Kustomization has found its path in it.
    Succeeded,
    /// The source has no artifact, or the path is not in it. The text says which.
    Failed(String),
    /// The Kustomization has not reported yet, or an object is missing or suspended.
    Unknown,
}

pub fn observe(live: &RootPair) -> Fetch {
    let (Some(source), Some(kustomization)) = (&live.source, &live.kustomization) else { return Fetch::Unknown };
    if live.objects().any(is_suspended) {
        return Fetch::Unknown;
    }
    let Some(revision) = source::fetched_revision(source) else {
        return Fetch::Failed(match health::of_custom_object(source) {
            Health::Failing { reason, message } => format!("{}: {reason}: {message}", source.id()),
            _ => format!("{} has no artifact for its spec", source.id()),
        });
    };
    match health::of_custom_object(kustomization) {
        Health::Failing { reason, message } if reason == "ArtifactFailed" => {
            Fetch::Failed(format!("{}: {message}", kustomization.id()))
        }
        // Flux records the attempted revision only after it has found the path.
        Health::Ready | Health::Failing { .. }
            if text(&kustomization["status"]["lastAttemptedRevision"]) == revision =>
        {
            Fetch::Succeeded
        }
        _ => Fetch::Unknown,
    }
}

/// The pair to go back to, or `None` if it equals the failing one. An object that is in both keeps
/// the failing one's API version and metadata, which belong to the Flux that now runs.
pub fn restore(last_fetched: &RootPair, failing: &RootPair) -> Option<RootPair> {
    let restored = last_fetched.objects().map(|old| match failing.objects().find(|new| new.id() == old.id()) {
        Some(new) => {
            let mut restored = new.clone();
            tree::set(&mut restored, &[], "spec", old["spec"].clone());
            restored
        }
        None => old.clone(),
    });
    Some(restored.collect())
        .filter(|restored: &RootPair| !restored.is_empty() && !restored.differences(failing).is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::instance::root::pair::tests::pair;

    #[test]
    fn a_fetch_needs_the_artifact_and_the_path() {
        let (ok, broken) = (("True", "Succeeded"), ("False", "GitOperationFailed"));
        for (suspend, source, kustomization, attempted, expected) in [
            (false, ok, ok, "new", "Succeeded"),
            (false, ok, ("False", "BuildFailed"), "new", "Succeeded"),
            (false, ok, ok, "old", "Unknown"),
            (false, ok, ("False", "ArtifactFailed"), "old", "Failed"),
            (false, broken, ok, "old", "Failed"),
            (false, ("Unknown", "Progressing"), ok, "old", "Failed"),
            (true, broken, ok, "old", "Unknown"),
        ] {
            let mut live = pair(json!({"suspend": suspend}), json!({}));
            for (object, (status, reason)) in [(&mut live.source, source), (&mut live.kustomization, kustomization)] {
                object.as_mut().unwrap()["status"] = json!({
                    "observedGeneration": 1, "artifact": {"revision": "new"}, "lastAttemptedRevision": attempted,
                    "conditions": [{"type": "Ready", "status": status, "reason": reason}],
                });
            }
            assert!(format!("{:?}", observe(&live)).starts_with(expected), "{source:?} {kustomization:?} {attempted}");
        }
    }

    #[test]
    fn both_objects_go_back_together_and_an_outage_alone_changes_nothing() {
        let good = pair(json!({"ref": "main"}), json!({"path": "a"}));
        assert_eq!(restore(&good, &pair(json!({"ref": "mian"}), json!({"path": "b"}))).as_ref(), Some(&good));
        assert_eq!(restore(&good, &pair(json!({"ref": "main", "interval": "1h"}), json!({"path": "a"}))), None);
        assert_eq!(restore(&RootPair::default(), &good), None);
    }
}
