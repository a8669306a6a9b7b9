//! Reconciling, suspending and resuming an object of Flux's or the operator's. Nothing here waits.

use flux_operator_api::condition::{READY, STALLED};
use flux_operator_api::{GROUP, keys};
use flux_operator_cluster::{Cluster, Patch};
use flux_operator_flux::{group, is_suspended};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::{Object, ObjectId};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Error, kinds};

/// The token of a request, which the controller copies into the status once it has acted on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Request(pub String);

/// How far an object's controller has got.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// The outcome is open. The text says what is awaited.
    Pending(String),
    /// It is ready, with this message.
    Ready(String),
    /// It has failed or is suspended, for this reason.
    Failed(String),
}

/// Asks for a reconciliation. With `force`, a HelmRelease upgrades and an input provider ignores its schedule.
pub async fn reconcile(cluster: &Cluster, id: &ObjectId, force: bool) -> Result<Request, Error> {
    if is_suspended(&read(cluster, id).await?) {
        return Err(Error::Suspended(id.clone()));
    }
    let now = Timestamp::now().to_string();
    let annotations = json!({keys::REQUESTED_AT: now, keys::FORCE_AT: force.then_some(&now)});
    patch(cluster, id, json!({"metadata": {"annotations": annotations}})).await?;
    Ok(Request(now))
}

/// Tells the object's controller to leave it alone.
pub async fn suspend(cluster: &Cluster, id: &ObjectId) -> Result<(), Error> {
    patch(cluster, id, suspension(id, true)?).await
}

/// As [`suspend`], and notes in the same write who has asked for it.
pub async fn suspend_as(cluster: &Cluster, id: &ObjectId, who: &str) -> Result<(), Error> {
    let mut changes = suspension(id, true)?;
    tree::set(&mut changes, &["metadata", "annotations"], keys::SUSPENDED_BY, who);
    patch(cluster, id, changes).await
}

/// Ends a suspension, and asks for a reconciliation.
pub async fn resume(cluster: &Cluster, id: &ObjectId) -> Result<Request, Error> {
    let (mut changes, now) = (suspension(id, false)?, Timestamp::now().to_string());
    tree::set(&mut changes, &["metadata", "annotations"], keys::REQUESTED_AT, now.as_str());
    tree::set(&mut changes, &["metadata", "annotations"], keys::SUSPENDED_BY, Value::Null);
    patch(cluster, id, changes).await?;
    Ok(Request(now))
}

/// Reads an object of one of these kinds, for [`progress`].
pub async fn read(cluster: &Cluster, id: &ObjectId) -> Result<Object, Error> {
    check_kind(id)?;
    cluster.find(id).await?.ok_or_else(|| Error::Missing(id.clone()))
}

/// What has come of a request, or with none, of the object as it now stands.
pub fn progress(object: &Object, request: Option<&Request>) -> Progress {
    if is_suspended(object) {
        return Progress::Failed(Error::Suspended(object.id()).to_string());
    }
    let is_static = matches!(object.kind(), "Alert" | "Provider" | "ExternalArtifact")
        || (object.kind() == "HelmRepository" && object["spec"]["type"] == "oci");
    if is_static {
        return Progress::Ready(format!(
            "{} is not reconciled by itself, so there is nothing to wait for",
            object.id()
        ));
    }
    // Someone else's later request replaces the caller's, and its outcome serves as well.
    let awaited = [request.map(|request| request.0.as_str()), object.annotation(keys::REQUESTED_AT)];
    let handled = text(&object["status"]["lastHandledReconcileAt"]);
    let is_handled = awaited == [None, None] || awaited.contains(&Some(handled));
    let is_current = |ready: &&Value| {
        ready["observedGeneration"].as_i64().or(object["status"]["observedGeneration"].as_i64()) == object.generation()
    };
    let Some(ready) = object.condition(READY).filter(is_current).filter(|_| is_handled) else {
        return Progress::Pending(format!("the controller of {} has not finished with it yet", object.id()));
    };
    let (reason, message) = (text(&ready["reason"]), text(&ready["message"]));
    // A health check is cancelled when a newer revision arrives, and that one is still to be tried. A set that is
    // applied together with its provider has no inputs until the first listing ends.
    let has_failed = ready["status"] == "False" && !matches!(reason, "HealthCheckCanceled" | "InputsNotReady");
    match text(&ready["status"]) {
        _ if has_failed || object.has_condition(STALLED, "True") => Progress::Failed(format!("{reason}: {message}")),
        "True" => Progress::Ready(message.into()),
        _ => Progress::Pending(message.into()),
    }
}

/// The merge patch that starts or ends a suspension.
fn suspension(id: &ObjectId, is_on: bool) -> Result<Value, Error> {
    let by_annotation =
        |key: &str| json!({"metadata": {"annotations": {key: if is_on { "disabled" } else { "enabled" }}}});
    Ok(match id.group.as_str() {
        _ if id.kind == "ExternalArtifact" => {
            return Err(Error::Unsuitable(id.clone(), "cannot be suspended or resumed; do that to what makes it"));
        }
        GROUP => by_annotation(keys::RECONCILE),
        group::SOURCE_EXTENSIONS => by_annotation("source.extensions.fluxcd.io/reconcile"),
        _ => json!({"spec": {"suspend": is_on.then_some(true)}}),
    })
}

fn check_kind(id: &ObjectId) -> Result<(), Error> {
    let is_own = kinds::all().any(|(group, kind)| id.is(group, kind));
    is_own.then_some(()).ok_or_else(|| Error::Unsuitable(id.clone(), "is not of a kind of Flux's or the operator's"))
}

async fn patch(cluster: &Cluster, id: &ObjectId, changes: Value) -> Result<(), Error> {
    check_kind(id)?;
    let missing = || Error::Missing(id.clone());
    let resource = cluster.any_version(&id.group, &id.kind).await?.ok_or_else(missing)?;
    match cluster.collection(resource, &id.namespace).patch(&id.name, Patch::Merge(changes)).await {
        Err(error) if error.has_code(404) => Err(missing()),
        other => Ok(other.map(drop)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outcome_of_the_request_ends_a_wait() {
        for (annotation, handled, generation, status, reason, expected) in [
            ("mine", "mine", 2, "True", "Done", "Ready"),
            ("mine", "older", 2, "True", "Done", "Pending"),
            ("mine", "older", 2, "False", "Broken", "Pending"),
            ("mine", "mine", 1, "True", "Done", "Pending"),
            ("later", "later", 2, "True", "Done", "Ready"),
            ("later", "mine", 2, "True", "Done", "Ready"),
            ("mine", "mine", 2, "Unknown", "Progressing", "Pending"),
            ("mine", "mine", 2, "False", "HealthCheckCanceled", "Pending"),
            ("mine", "mine", 2, "False", "InputsNotReady", "Pending"),
            ("mine", "mine", 2, "False", "Broken", "Failed"),
        ] {
            let ready = json!({"type": "Ready", "status": status, "reason": reason, "observedGeneration": generation});
            let object = Object(json!({
                "kind": "Kustomization",
                "metadata": {"generation": 2, "annotations": {keys::REQUESTED_AT: annotation}},
                "status": {"lastHandledReconcileAt": handled, "conditions": [ready]},
            }));
            let found = format!("{:?}", progress(&object, Some(&Request("mine".into()))));
            assert!(found.starts_with(expected), "{}: {found}", object.0);
        }
    }

    #[test]
    fn each_kind_is_suspended_in_the_way_that_its_controller_reads() {
        for (group, kind) in kinds::all().filter(|(_, kind)| *kind != "ExternalArtifact") {
            for is_on in [true, false] {
                let mut object = Object(suspension(&ObjectId::new(group, kind, "a", "b"), is_on).unwrap());
                object["apiVersion"] = format!("{group}/v1").into();
                assert_eq!(is_suspended(&object), is_on, "{kind}");
            }
        }
    }
}
