//! Why something that Flux has applied is not ready, down to a pod's own reason.

use flux_operator_health::{Health, of_any, pod_trouble};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use jiff::Timestamp;

use crate::commands::{kubectl, word};
use crate::finding::Finding;
use crate::inquiry::Inquiry;
use crate::node::{Node, time};

/// The kinds that run pods.
pub const KINDS: [(&str, &str); 4] =
    [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")];
/// In an ordinary rollout a pod may wait this many seconds for a node, a volume or its own start.
const PATIENCE: i64 = 120;

pub fn runs_pods(id: &ObjectId) -> bool {
    id.is("", "Pod") || KINDS.contains(&(&id.group, &id.kind))
}

/// What keeps an object from being ready. Until someone `has_given_up` on it, only what will not pass by itself counts.
pub fn trouble(inquiry: &Inquiry<'_>, node: &Node, has_given_up: bool) -> Option<Finding> {
    let (id, object) = (&node.id, node.object());
    let (reason, state) = match of_any(&object) {
        Health::Failing { reason, message } => (Some(reason), message),
        Health::Waiting(message) => (None, message),
        _ => return None,
    };
    let is_overdue = has_given_up || reason.is_some();
    if let Some(finding) = runs_pods(id).then(|| of_pods(inquiry, node, &object, is_overdue)).flatten() {
        return Some(finding);
    }
    let refusal = object.condition("ReplicaFailure").filter(|failure| failure["status"] == "True");
    let warning = || inquiry.warning(id).filter(|_| is_overdue || inquiry.is_older(created(&object), PATIENCE));
    let refused = refusal.map(|failure| text(&failure["message"]));
    // A namespace gets its default account a moment after it is made.
    let refused = refused.filter(|message| is_overdue || !message.contains("serviceaccount \"default\""));
    if let Some(message) = refused.or_else(|| warning().filter(|message| message.contains("forbidden"))) {
        let fix = match () {
            () if message.contains("serviceaccount") => {
                "Create the ServiceAccount, or correct the pod template's serviceAccountName."
            }
            () if message.contains("quota") => {
                "Set or lower the pods' resources, or raise the namespace's ResourceQuota."
            }
            () => "Change the pod template so that the policy in the evidence admits it.",
        };
        let since = refusal.and_then(|failure| time(&failure["lastTransitionTime"]));
        return Some(
            Finding::new(id, "FailedCreate", "The API server refuses its pods.", fix).evidence(message).since(since),
        );
    }
    is_overdue.then(|| {
        let is_hidden = runs_pods(id) && !inquiry.has(crate::Want::list("", "Pod", &id.namespace));
        let message = if is_hidden { "It is not ready, and I cannot see its pods." } else { "It is not ready." };
        Finding::new(id, reason.as_deref().unwrap_or("NotReady"), message, "See what its own controller says:")
            .evidence(state)
            .evidence(warning().unwrap_or_default())
            .command(kubectl("describe", id, ""))
    })
}

fn created(object: &Object) -> Option<Timestamp> {
    time(&object["metadata"]["creationTimestamp"])
}

fn of_pods(inquiry: &Inquiry<'_>, node: &Node, object: &Object, is_overdue: bool) -> Option<Finding> {
    let selector = &object["spec"]["selector"]["matchLabels"];
    let pods = inquiry.list("", "Pod", &node.id.namespace).filter(|pod| pod.id == node.id || pod.has_labels(selector));
    let mut pods = Vec::from_iter(pods.map(Node::object).filter(|pod| !pod.is_terminating()));
    // The newest pod shows the present template.
    pods.sort_by_key(|pod| std::cmp::Reverse(created(pod)));
    let is_failed_job = node.id.kind == "Job" && object.has_condition("Failed", "True");
    pods.iter().find_map(|pod| {
        let is_overdue = is_overdue || inquiry.is_older(created(pod), PATIENCE);
        let (reason, evidence) = match pod_trouble(pod) {
            Some(Health::Failing { reason, message }) => (reason, message),
            _ if pod["status"]["phase"] == "Failed" => {
                is_failed_job.then(|| ("Error".into(), last_exit(pod).unwrap_or_default()))?
            }
            _ if !is_overdue || pod.has_condition("Ready", "True") || pod["status"]["phase"] == "Succeeded" => {
                return None;
            }
            _ => ("PodNotReady".into(), inquiry.warning(&pod.id()).unwrap_or_default().into()),
        };
        // One exit, or a short wait for a node, happens in rollouts that go well.
        let is_certain =
            reason.contains("Image") || reason.contains("BackOff") || reason.starts_with("CreateContainer");
        (is_overdue || is_certain).then(|| describe(inquiry, &node.id, pod, &reason, &evidence))
    })
}

fn containers(pod: &Object) -> impl Iterator<Item = &serde_json::Value> {
    ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|list| items(&pod["status"][list]))
}

fn last_exit(pod: &Object) -> Option<String> {
    containers(pod).find_map(|container| {
        let mut ends = ["state", "lastState"].into_iter().map(|state| &container[state]["terminated"]);
        let end = ends.find(|end| end["exitCode"].as_i64().is_some_and(|code| code != 0))?;
        Some(format!("{} last ended with {}, code {}", text(&container["name"]), text(&end["reason"]), end["exitCode"]))
    })
}

fn describe(inquiry: &Inquiry<'_>, workload: &ObjectId, pod: &Object, reason: &str, evidence: &str) -> Finding {
    let stuck = containers(pod)
        .find(|one| one["state"]["waiting"]["reason"] == reason || one["state"]["terminated"]["reason"] == reason);
    let (container, image) = stuck.map_or(("", ""), |one| (text(&one["name"]), text(&one["image"])));
    let exit = last_exit(pod).unwrap_or_default();
    let claims = items(&pod["spec"]["volumes"])
        .iter()
        .filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    let claims = claims
        .filter_map(|name| inquiry.get(&ObjectId::new("", "PersistentVolumeClaim", pod.namespace(), name)).found());
    let unbound = claims.into_iter().find(|claim| claim.object()["status"]["phase"] == "Pending");
    let logs = format!(
        "{}{}",
        if container.is_empty() { "--all-containers".into() } else { format!("-c {}", word(container)) },
        if reason == "CrashLoopBackOff" { " --previous" } else { "" }
    );
    let (what, fix, command) = match (reason, unbound) {
        _ if reason.contains("Image") => (
            format!("cannot pull the image {image}"),
            "Correct the image's name or tag, or give the pod a pull Secret.",
            None,
        ),
        _ if exit.contains("OOMKilled") => ("runs out of memory".into(), "Raise its memory limit.", None),
        ("CrashLoopBackOff" | "Error", _) => {
            ("crashes".into(), "Its log has the cause:", Some(kubectl("logs", &pod.id(), &logs)))
        }
        ("CreateContainerConfigError", _) => {
            ("lacks a Secret or a ConfigMap".into(), "Create it, or correct the reference.", None)
        }
        ("Unschedulable", Some(claim)) => (
            format!("waits for the claim {}, which has no volume", claim.id.name),
            "Check the claim's storageClassName and size:",
            Some(kubectl("describe", &claim.id, "")),
        ),
        ("Unschedulable", None) => {
            ("fits no node".into(), "Change its resources, nodeSelector, affinity or tolerations, or add a node.", None)
        }
        _ => (
            "does not become ready".into(),
            "See its probes, volumes and events:",
            Some(kubectl("describe", &pod.id(), "")),
        ),
    };
    let subject = if workload.kind == "Pod" { "It".into() } else { format!("Its pod {}", pod.name()) };
    Finding::new(workload, reason, format!("{subject} {what}."), fix)
        .evidence(format!("{reason}: {evidence}").trim_end_matches([':', ' ']))
        .evidence(if exit == evidence { "" } else { &exit })
        .evidence(unbound.and_then(|claim| inquiry.warning(&claim.id)).unwrap_or_default())
        .since(created(pod))
        .command(command)
}
