//! The verdict of kstatus, which Flux waits by, on an object of any kind.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::url::without_credentials;
use serde_json::Value;

use crate::{Health, failing};

/// The health of any object, by its own status. Unlike kstatus, it wants a Job to be complete, and the operator's own
/// kinds to say that they are ready.
pub fn of_any(object: &Object) -> Health {
    let (status, condition) =
        (&object["status"], |kind, is: &str| object.condition(kind).filter(|own| own["status"] == is));
    let message = |condition: &Value| without_credentials(text(&condition["message"]));
    if object.is_terminating() {
        return Health::Waiting("it is being deleted".into());
    }
    if status["observedGeneration"].as_i64().zip(object.generation()).is_some_and(|(seen, own)| seen != own) {
        return Health::Waiting("its controller has not reconciled it yet".into());
    }
    let is_current = |condition: &&Value| condition["observedGeneration"].as_i64() == object.generation();
    let is_ours = object.group() == "fluxcd.controlplane.io";
    if let Some(stalled) = condition("Stalled", "True").filter(|stalled| !is_ours || is_current(stalled)) {
        return failing(stalled);
    }
    let failure = match (object.group(), object.kind()) {
        ("batch", "Job") => condition("Failed", "True"),
        ("apps", "Deployment") => {
            object.condition("Progressing").filter(|own| own["reason"] == "ProgressDeadlineExceeded")
        }
        ("apiextensions.k8s.io", _) => condition("NamesAccepted", "False"),
        ("", "Pod") => items(&status["containerStatuses"])
            .iter()
            .map(|container| &container["state"]["waiting"])
            .find(|waiting| waiting["reason"] == "CrashLoopBackOff"),
        _ => None,
    };
    let unready = || object.condition("Ready").filter(|ready| ready["status"] != "True").map(message);
    let awaited =
        condition("Reconciling", "True").map(|own| unready().unwrap_or_else(|| message(own))).or_else(
            || match is_ours {
                true if object.kind() != "FluxReport" && condition("Ready", "True").filter(is_current).is_none() => {
                    unready().or(Some("its controller has not reconciled it yet".into()))
                }
                _ if object.id().is_custom() => unready(),
                _ => awaited_of_built_in(object),
            },
        );
    failure.map(failing).or(awaited.map(Health::Waiting)).unwrap_or(Health::Ready)
}

fn awaited_of_built_in(object: &Object) -> Option<String> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |field: &str| status[field].as_i64().unwrap_or(0);
    let short_of = |wanted: i64, fields: &[&str]| {
        let field = fields.iter().find(|field| count(field) < wanted)?;
        Some(format!("status.{field} is {} of {wanted}", count(field)))
    };
    let unless = |holds: bool, awaited: &str| (!holds).then(|| awaited.to_owned());
    let replicas = spec["replicas"].as_i64().unwrap_or(1);
    let old_pods = || unless(count("replicas") <= replicas, "old pods are still there");
    match object.kind() {
        "Deployment" => short_of(replicas, &["updatedReplicas", "availableReplicas", "readyReplicas"])
            .or_else(old_pods)
            .or_else(|| unless(object.has_condition("Available", "True"), "it is not available")),
        "ReplicaSet" => short_of(replicas, &["availableReplicas", "readyReplicas"]).or_else(old_pods),
        "StatefulSet" if spec["updateStrategy"]["type"] == "OnDelete" => None,
        "StatefulSet" => short_of(replicas, &["replicas", "readyReplicas"]).or_else(old_pods).or_else(|| {
            short_of(
                replicas - spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0),
                &["updatedReplicas"],
            )
        }),
        "DaemonSet" => unless(status["observedGeneration"].is_i64(), "its controller has not reconciled it yet")
            .or_else(|| {
                let fields = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
                short_of(count("desiredNumberScheduled"), &fields)
            }),
        "Job" => unless(object.has_condition("Complete", "True"), "it has not completed"),
        "Pod" => unless(
            ["Succeeded", "Failed"].contains(&text(&status["phase"])) || object.has_condition("Ready", "True"),
            "it is not ready",
        ),
        "PersistentVolumeClaim" => unless(status["phase"] == "Bound", "it is not bound"),
        "Service" => unless(spec["type"] != "LoadBalancer" || spec["clusterIP"].is_string(), "it has no address"),
        "CustomResourceDefinition" => unless(object.has_condition("Established", "True"), "it is not established"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_is_judged_by_its_own_rule() {
        let has = |kind: &str, status: &str| json!({"conditions": [{"type": kind, "status": status, "reason": "Why"}]});
        let pods = |all, updated| json!({"replicas": all, "updatedReplicas": updated, "availableReplicas": all, "readyReplicas": all, "conditions": has("Available", "True")["conditions"]});
        let ours = "fluxcd.controlplane.io/v1 ResourceSet";
        for (kind, status, expected) in [
            ("v1 ConfigMap", json!(null), "Ready"),
            ("a.test/v1 Thing", json!(null), "Ready"),
            ("a.test/v1 Thing", json!({"observedGeneration": -1}), "Waiting"),
            ("a.test/v1 Thing", has("Ready", "False"), "Waiting"),
            ("a.test/v1 Thing", has("Reconciling", "True"), "Waiting"),
            ("a.test/v1 Thing", has("Stalled", "True"), "Failing"),
            ("a.test/v1 Job", json!(null), "Ready"),
            ("batch/v1 Job", json!({"active": 1}), "Waiting"),
            ("batch/v1 Job", has("Complete", "True"), "Ready"),
            ("batch/v1 Job", has("Failed", "True"), "Failing"),
            ("apps/v1 Deployment", pods(1, 1), "Ready"),
            ("apps/v1 Deployment", pods(2, 1), "Waiting"),
            ("apps/v1 StatefulSet", pods(1, 0), "Waiting"),
            ("apps/v1 DaemonSet", json!({}), "Waiting"),
            ("v1 PersistentVolumeClaim", json!({"phase": "Pending"}), "Waiting"),
            (ours, has("Ready", "True"), "Waiting"),
            (ours, json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 2}]}), "Ready"),
        ] {
            let (api_version, kind) = kind.split_once(' ').unwrap();
            let object = Object(
                json!({"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "status": status}),
            );
            assert!(format!("{:?}", of_any(&object)).starts_with(expected), "{kind} {status}");
        }
    }
}
