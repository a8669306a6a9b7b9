//! The Job of one run.

use flux_operator_cluster::Resource;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, digest};
use serde_json::json;

use super::options::{NAME, Options};
use crate::protocol::{
    Failure, KEY_FILE, KEY_FOLDER, ORDER, Order, Reason, Report, TOKEN_FILE, TOKEN_FOLDER, Task, WORK_FOLDER,
};

/// On Jobs and pods: the UID of their Helmfile. The chart's network policy admits pods that have it.
pub const OWNER: &str = "flux.maibornwolff.de/helmfile";
pub const REPORT: &str = "flux.maibornwolff.de/report";
/// The runner ends itself at the time-out. Beyond that, the deadline covers a pod that never starts.
const SECONDS_TO_START: u64 = 120;

pub fn resource() -> Resource {
    Resource::new("batch/v1", "Job", "jobs")
}

/// Only one Job can have the name of the next run, which is what keeps runs from overlapping.
pub fn name(helmfile: &Object, run: i64) -> String {
    let start: String = helmfile.name().chars().take(40).collect();
    format!("{}-{}", start.replace('.', "-"), digest::short(format!("{} {run}", helmfile.uid())))
}

/// The audience of one run's token. The API server itself does not accept a token with this audience.
pub fn audience(job: &str) -> String {
    format!("{}/{job}", NAME)
}

pub fn manifest(options: &Options, helmfile: &Object, name: &str, order: &Order) -> Object {
    let pass = json!({"sources": [{"serviceAccountToken": {"audience": audience(name), "path": TOKEN_FILE}}]});
    let mut volumes = vec![
        json!({"name": "work", "emptyDir": {}}),
        json!({"name": "temp", "emptyDir": {}}),
        json!({"name": "pass", "projected": pass}),
    ];
    let mut mounts = vec![
        json!({"name": "work", "mountPath": WORK_FOLDER}),
        json!({"name": "temp", "mountPath": "/tmp"}),
        json!({"name": "pass", "mountPath": TOKEN_FOLDER, "readOnly": true}),
    ];
    if let Some(secret) = &order.key_secret {
        // Optional, so that the run can say what is missing. The controller may read no Secret.
        volumes.push(json!({"name": "key", "secret": {"secretName": secret, "optional": true, "items": [{"key": KEY_FILE, "path": KEY_FILE}]}}));
        mounts.push(json!({"name": "key", "mountPath": KEY_FOLDER, "readOnly": true}));
    }
    let container = json!({
        "name": "helmfile",
        "image": options.runner_image,
        "args": ["run"],
        // The kubelet would expand `$(NAME)` in a user's text.
        "env": [{"name": ORDER, "value": json!(order).to_string().replace('$', "\\u0024")}],
        "resources": options.runner_resources,
        "volumeMounts": mounts,
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
    });
    let pod = json!({
        "serviceAccountName": order.account,
        "automountServiceAccountToken": true,
        "enableServiceLinks": false,
        "restartPolicy": "Never",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": volumes,
    });
    let labels = json!({OWNER: helmfile.uid(), "app.kubernetes.io/managed-by": super::NAME});
    let mut job = Object(json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {"backoffLimit": 0, "activeDeadlineSeconds": order.timeout_seconds + SECONDS_TO_START, "template": {"metadata": {"labels": labels}, "spec": pod}},
    }));
    if order.task == Task::Uninstall {
        // A deletion in the foreground would collect a Job that the Helmfile owns.
        tree::set(&mut job, &["spec"], "ttlSecondsAfterFinished", 86_400);
    } else {
        let owner = json!({"apiVersion": helmfile.api_version(), "kind": helmfile.kind(), "name": helmfile.name(), "uid": helmfile.uid(), "controller": true});
        tree::set(&mut job, &["metadata"], "ownerReferences", json!([owner]));
    }
    job
}

pub fn order(job: &Object) -> Order {
    let variables =
        items(&job["spec"]["template"]["spec"]["containers"]).iter().flat_map(|container| items(&container["env"]));
    let order = variables
        .filter(|variable| variable["name"] == ORDER)
        .find_map(|variable| serde_json::from_str(text(&variable["value"])).ok());
    order.unwrap_or_default()
}

pub fn report(job: &Object) -> Report {
    job.annotation(REPORT).and_then(|report| serde_json::from_str(report).ok()).unwrap_or_default()
}

pub fn has_ended(job: &Object) -> bool {
    job.has_condition("Complete", "True") || job.has_condition("Failed", "True")
}

pub fn is_alive(pod: &Object) -> bool {
    !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

/// The failure of a Job that has ended without sending a report.
pub fn failure_without_report(job: &Object, pods: &[Object]) -> Failure {
    if job.condition("Failed").is_some_and(|failed| failed["reason"] == "DeadlineExceeded") {
        return Reason::TimedOut
            .because("The Job reached its deadline with no report; its events say whether its pod could start");
    }
    let own = pods.iter().filter(|pod| pod.name().starts_with(job.name()));
    let ended = own
        .flat_map(|pod| items(&pod["status"]["containerStatuses"]))
        .find_map(|container| container["state"].get("terminated"));
    let how = ended.map(|ended| format!(": {}, with exit code {}", text(&ended["reason"]), ended["exitCode"]));
    Reason::Interrupted.because(format!("The run's pod ended with no report{}", how.unwrap_or_default()))
}
