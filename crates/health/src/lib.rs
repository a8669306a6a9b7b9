//! Whether an object is ready, and why not. No crate has kstatus's rules, so the ones that are
//! needed are written here. Nothing here does I/O.

mod any;

use std::ops::Deref;

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::url::without_credentials;
use serde_json::Value;

pub use any::of_any;

/// Whether an object is ready.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Health {
    /// It is as its spec asks.
    Ready,
    /// New pods are replacing old ones, and enough of either are available.
    Rolling,
    /// It is not ready yet, and nothing shows that it has failed.
    Waiting(String),
    /// Something says that it will not become ready by itself.
    Failing {
        /// The cause, as a stable CamelCase word.
        reason: String,
        /// The cause, for people.
        message: String,
    },
}

/// The waiting reasons that every container passes through as it starts.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

/// The health of a Deployment. `pods` may hold any pods of its namespace, and explains why it is failing.
pub fn of_deployment(deployment: &Object, pods: &[impl Deref<Target = Object>]) -> Health {
    if deployment.is_terminating() {
        return Health::Waiting("it is being deleted".into());
    }
    let status = &deployment["status"];
    let count = |field: &str| status[field].as_i64().unwrap_or(0);
    let wanted = deployment["spec"]["replicas"].as_i64().unwrap_or(1);
    let is_observed = status["observedGeneration"].as_i64() >= deployment.generation();
    let is_available = count("availableReplicas") >= wanted;
    if is_observed && is_available && count("updatedReplicas") == wanted && count("replicas") == wanted {
        return Health::Ready;
    }
    let mut own_pods = pods.iter().filter(|pod| !pod.is_terminating() && selects(deployment, pod));
    let trouble = own_pods.find_map(|pod| pod_trouble(pod)).or_else(|| rollout_trouble(deployment));
    match trouble.filter(|_| is_observed) {
        Some(trouble) => trouble,
        None if is_available => Health::Rolling,
        None => Health::Waiting(format!("{} of {wanted} pods are available", count("availableReplicas"))),
    }
}

/// As [`of_deployment`], by its own status alone. A pod's reason for failing is then not known.
pub fn of_deployment_alone(deployment: &Object) -> Health {
    of_deployment(deployment, &[] as &[&Object])
}

/// Whether a pod is one of the Deployment's.
pub fn selects(deployment: &Object, pod: &Object) -> bool {
    let labels = deployment["spec"]["selector"]["matchLabels"].as_object();
    labels
        .is_some_and(|labels| !labels.is_empty() && labels.iter().all(|(key, value)| pod.label(key) == value.as_str()))
}

/// Whether a pod's grace period is well over. On a dead node it stays past that for ever.
pub fn is_past_its_end(pod: &Object, now: jiff::Timestamp) -> bool {
    text(&pod["metadata"]["deletionTimestamp"])
        .parse()
        .is_ok_and(|end: jiff::Timestamp| now.as_second() >= end.as_second() + 30)
}

/// Why a pod does not run, if anything says so.
pub fn pod_trouble(pod: &Object) -> Option<Health> {
    // An evicted pod lingers beside its replacement.
    if pod["status"]["phase"] == "Failed" {
        return None;
    }
    let containers = ["initContainerStatuses", "containerStatuses"].iter().flat_map(|list| items(&pod["status"][list]));
    let stuck = containers.map(|container| &container["state"]).find_map(|state| {
        let crashed =
            Some(&state["terminated"]).filter(|ended| ended["exitCode"].as_i64().is_some_and(|code| code != 0));
        Some(&state["waiting"]).filter(|waiting| !STARTING.contains(&text(&waiting["reason"]))).or(crashed)
    });
    stuck.or(pod.condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False")).map(failing)
}

fn rollout_trouble(deployment: &Object) -> Option<Health> {
    let refused = deployment.condition("ReplicaFailure").filter(|failure| failure["status"] == "True");
    refused.or(deployment.condition("Progressing").filter(|progress| progress["status"] == "False")).map(failing)
}

/// The health of an object that reports in a Ready condition, as Flux's objects do.
pub fn of_custom_object(object: &Object) -> Health {
    let is_current =
        |ready: &&Value| ready["observedGeneration"].as_i64().is_none_or(|seen| Some(seen) >= object.generation());
    match object.condition("Ready").filter(is_current) {
        _ if object.is_terminating() => Health::Waiting("it is being deleted".into()),
        Some(ready) if ready["status"] == "True" => Health::Ready,
        Some(ready) if ready["status"] == "False" => failing(ready),
        // Flux says Unknown during every routine pass.
        Some(_) if object["status"]["observedGeneration"].as_i64() == object.generation() => Health::Rolling,
        Some(ready) => Health::Waiting(without_credentials(text(&ready["message"]))),
        None => Health::Waiting("its controller has not reconciled it yet".into()),
    }
}

/// The reason goes into a condition of ours, where only a plain word is allowed.
fn failing(cause: &Value) -> Health {
    let reason = text(&cause["reason"]);
    let is_word = reason.starts_with(|c: char| c.is_ascii_alphabetic())
        && reason.len() < 100
        && reason.chars().all(|c| c.is_ascii_alphanumeric());
    Health::Failing {
        reason: if is_word { reason } else { "Unhealthy" }.into(),
        message: without_credentials(text(&cause["message"])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn deployment([observed, replicas, updated, available]: [i64; 4]) -> Object {
        Object(json!({
            "metadata": {"generation": 2},
            "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "a"}}},
            "status": {"observedGeneration": observed, "replicas": replicas, "updatedReplicas": updated, "availableReplicas": available},
        }))
    }

    fn reason(app: &str, status: Value) -> Option<String> {
        let pod = Object(json!({"metadata": {"labels": {"app": app}}, "status": status}));
        match of_deployment(&deployment([2, 2, 1, 1]), &[&pod]) {
            Health::Failing { reason, .. } => Some(reason),
            _ => None,
        }
    }

    #[test]
    fn a_deployment_is_ready_only_when_its_newest_pods_are() {
        let health = |counts| of_deployment(&deployment(counts), &[] as &[&Object]);
        assert_eq!(health([2, 1, 1, 1]), Health::Ready);
        assert_eq!(health([1, 1, 1, 1]), Health::Rolling);
        assert_eq!(health([2, 2, 1, 1]), Health::Rolling);
        assert_eq!(health([2, 1, 1, 0]), Health::Waiting("0 of 1 pods are available".into()));
    }

    #[test]
    fn trouble_has_the_pods_own_reason() {
        let waiting = |reason: &str| json!({"containerStatuses": [{"state": {"waiting": {"reason": reason}}}]});
        let unscheduled =
            json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]});
        assert_eq!(reason("a", waiting("CrashLoopBackOff")).as_deref(), Some("CrashLoopBackOff"));
        assert_eq!(reason("a", unscheduled).as_deref(), Some("Unschedulable"));
        assert_eq!(reason("a", waiting("not a word")).as_deref(), Some("Unhealthy"));
        assert_eq!(reason("a", waiting("ContainerCreating")), None);
        assert_eq!(reason("other", waiting("CrashLoopBackOff")), None);
    }

    #[test]
    fn a_verdict_on_an_older_generation_does_not_count() {
        let ready = |generation: i64| {
            let conditions = json!([{"type": "Ready", "status": "True", "observedGeneration": generation}]);
            of_custom_object(&Object(json!({"metadata": {"generation": 2}, "status": {"conditions": conditions}})))
        };
        assert_eq!(ready(2), Health::Ready);
        assert!(matches!(ready(1), Health::Waiting(_)));
    }
}
