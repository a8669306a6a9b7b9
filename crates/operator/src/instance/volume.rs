//! Whether source-controller on the host network mounts its volume. Nothing here does I/O.
//!
//! The volume only caches artifacts, and its driver may need the very CNI that Flux is to repair. So source-controller
//! runs on an empty folder until a throw-away pod, the *check*, has shown that the volume mounts on its node. It goes
//! back to that folder when its own pod cannot mount the volume.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::v1::Component;
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, digest};
use flux_operator_render::workload::{SINGLE_POD, manager};
use flux_operator_runtime::controller::Now;
use serde_json::{Value, json};

use super::placement::Placement;

/// The check's name, and its label `app`.
pub const CHECK: &str = "flux-volume-check";
/// The label that says what a check is a check of.
const SUBJECT: &str = "fluxcd.controlplane.io/volumeCheck";
/// How long source-controller waits for its volume before it starts without.
const PATIENCE: Duration = Duration::from_mins(1);
/// How long it then stays without, the first time.
const PAUSE: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VolumeState {
    Mounted,
    NotBound,
    /// It is bound, and no node that will do can reach it.
    OnAnotherNode,
    /// It is bound, and the check has not started.
    NotMounted,
}

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub placement: &'a Placement,
    pub claim: Option<&'a Object>,
    /// Whether the placement's node can reach the volume.
    pub is_near: bool,
    pub pods: &'a [Arc<Object>],
    /// The image of source-controller, which the check runs too.
    pub image: &'a str,
    pub now: Now,
}

#[derive(Debug, PartialEq)]
pub struct Decision {
    pub state: VolumeState,
    /// The subject of the check that should exist. Any other check is deleted.
    pub check: Option<String>,
    pub look_again: Option<Instant>,
}

pub fn decide(facts: Facts<'_>) -> Decision {
    let decision = |state, check| Decision { state, check, look_again: None };
    // A claim that is being deleted waits for every pod that uses it.
    let Some(claim) = facts.claim.filter(|claim| !claim.is_terminating()) else {
        return decision(VolumeState::NotBound, None);
    };
    let Placement { node, has_volume, since, give_ups } = facts.placement;
    // A slow disk gets more time at each try, and the tries get rarer, because each stops source-controller.
    let (patience, pause) = (PATIENCE * (1 << give_ups.min(&3)), PAUSE * ((1 << give_ups.min(&6)) - 1));
    let subject = digest::short(format!("{} {since} {} {}", node.name, claim.uid(), facts.image));
    let on_node = |pod: &&Arc<Object>| [node.name.as_str(), ""].contains(&text(&pod["spec"]["nodeName"]));
    let pods = || facts.pods.iter().filter(on_node).filter(|pod| !pod.is_terminating());
    if claim["status"]["phase"] != "Bound" {
        // A class that waits for a first consumer takes the check for one.
        return decision(VolumeState::NotBound, Some(subject));
    }
    if !facts.is_near {
        return decision(VolumeState::OnAnotherNode, None);
    }
    if !has_volume {
        if let Some(end) = facts.now.deadline(*since, pause).filter(|_| *give_ups > 0) {
            return Decision { look_again: Some(end), ..decision(VolumeState::NotMounted, None) };
        }
        return match pods().any(|pod| subject_of(pod) == Some(&subject) && has_started(pod)) {
            true => decision(VolumeState::Mounted, None),
            false => decision(VolumeState::NotMounted, Some(subject)),
        };
    }
    let is_source =
        |pod: &&Arc<Object>| pod.label("app").is_some_and(|app| app == SINGLE_POD || app == Component::Source.name());
    let waiting = pods().filter(is_source).filter_map(|pod| waits_for_volume_since(pod)).min();
    match waiting.map(|began| facts.now.deadline(began.max(*since), patience)) {
        Some(None) => decision(VolumeState::NotMounted, None),
        look_again => Decision { look_again: look_again.flatten(), ..decision(VolumeState::Mounted, None) },
    }
}

pub fn subject_of(pod: &Object) -> Option<&str> {
    pod.label(SUBJECT)
}

fn has_started(pod: &Object) -> bool {
    let mut states = items(&pod["status"]["containerStatuses"]).iter().map(|container| &container["state"]);
    states.any(|state| state["running"]["startedAt"].is_string() || state["terminated"]["startedAt"].is_string())
}

/// The kubelet makes a pod's sandbox only once its volumes are mounted. On the host network little else delays that.
fn waits_for_volume_since(pod: &Object) -> Option<jiff::Timestamp> {
    let is_false = |condition: &&Value| condition["status"] == "False";
    let unscheduled = pod.condition("PodScheduled").filter(is_false);
    let waiting = match (unscheduled, health::pod_trouble(pod)) {
        (Some(condition), _) => Some(condition).filter(|one| text(&one["message"]).to_lowercase().contains("volume")),
        (None, Some(Health::Failing { reason, .. })) if reason.contains("Image") => None,
        (None, _) => pod.condition("PodReadyToStartContainers").filter(is_false),
    };
    text(&waiting.filter(|_| pod["status"]["phase"] != "Failed")?["lastTransitionTime"]).parse().ok()
}

/// Whether a PersistentVolume's node affinity admits the node.
pub fn reaches(node: &Object, volume: &Object) -> bool {
    let holds = |rule: &Value, own: Option<&str>| {
        let is_listed = items(&rule["values"]).iter().any(|value| value.as_str() == own);
        let numbers = own.and_then(|own| own.parse::<i64>().ok()).zip(text(&rule["values"][0]).parse::<i64>().ok());
        match text(&rule["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => own.is_some(),
            "DoesNotExist" => own.is_none(),
            "Gt" => numbers.is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers.is_some_and(|(own, bound)| own < bound),
            _ => false,
        }
    };
    let matches = |term: &Value| {
        items(&term["matchExpressions"]).iter().all(|rule| holds(rule, node.label(text(&rule["key"]))))
            && items(&term["matchFields"]).iter().all(|rule| holds(rule, Some(node.name())))
    };
    let terms = items(&volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]);
    terms.is_empty() || terms.iter().any(matches)
}

/// The check for source-controller's Deployment. It only prints the controller's help, as not every image has a shell.
/// It goes with `owner`, so that it cannot hold up an uninstall.
pub fn check_pod(source: &Object, owner: &Object, subject: &str) -> Value {
    let (mut spec, model) = (source["spec"]["template"]["spec"].clone(), manager(source).unwrap_or(&Value::Null));
    let kept = [
        "hostNetwork",
        "dnsPolicy",
        "affinity",
        "nodeSelector",
        "tolerations",
        "imagePullSecrets",
        "securityContext",
        "serviceAccountName",
    ];
    tree::map_at(&mut spec, &[]).retain(|key, _| kept.contains(&key.as_str()));
    let container = json!({
        "name": "check",
        "image": model["image"],
        "args": ["--help"],
        "securityContext": model["securityContext"],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "128Mi"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": Component::Source}});
    for (key, value) in [
        ("containers", json!([container])),
        ("volumes", json!([volume])),
        ("restartPolicy", "Never".into()),
        ("automountServiceAccountToken", false.into()),
        ("terminationGracePeriodSeconds", 1.into()),
    ] {
        tree::set(&mut spec, &[], key, value);
    }
    let owner =
        json!({"apiVersion": owner.api_version(), "kind": owner.kind(), "name": owner.name(), "uid": owner.uid()});
    let metadata = json!({"name": CHECK, "labels": {"app": CHECK, SUBJECT: subject}, "ownerReferences": [owner]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

#[cfg(test)]
mod tests {
    use flux_operator_render::Node;

    use super::VolumeState::*;
    use super::*;
    use crate::instance::fixtures::minutes_ago;

    #[test]
    fn the_volume_is_mounted_after_a_check_and_given_up_when_it_holds_the_pod() {
        let now = Now::read();
        let claim = |phase: &str| Object(json!({"metadata": {"uid": "1"}, "status": {"phase": phase}}));
        let (bound, pending, mut deleted) = (claim("Bound"), claim("Pending"), claim("Bound"));
        deleted["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        let placement =
            |has_volume| Placement { has_volume, ..Placement::first(&Node { name: "a".into(), is_ipv6: false }) };
        let (with, without) = (placement(true), placement(false));
        let gave_up = Placement { give_ups: 1, since: now.timestamp, ..placement(false) };
        let again = Placement { give_ups: 2, ..placement(true) };
        let base = Facts { placement: &without, claim: Some(&bound), is_near: true, pods: &[], image: "i", now };
        let subject = decide(base).check.unwrap();
        let check = |subject: &str, state: Value| json!({"metadata": {"labels": {SUBJECT: subject}}, "status": {"containerStatuses": [{"state": state}]}});
        let source = |kind: &str, message: &str, minutes, reason: &str| {
            let condition = json!({"type": kind, "status": "False", "message": message, "lastTransitionTime": minutes_ago(now, minutes)});
            let status =
                json!({"conditions": [condition], "containerStatuses": [{"state": {"waiting": {"reason": reason}}}]});
            json!({"metadata": {"labels": {"app": "source-controller"}}, "status": status})
        };
        let (ended, sandbox) = (json!({"terminated": {"startedAt": "x", "exitCode": 2}}), "PodReadyToStartContainers");
        for (name, placement, claim, is_near, pod, expected) in [
            ("pausing", &gave_up, Some(&bound), true, json!({}), (NotMounted, false, true)),
            (
                "third try",
                &again,
                Some(&bound),
                true,
                source(sandbox, "", 2, "ContainerCreating"),
                (Mounted, false, true),
            ),
            ("no claim", &with, None, true, json!({}), (NotBound, false, false)),
            ("deleted", &with, Some(&deleted), true, json!({}), (NotBound, false, false)),
            ("pending", &without, Some(&pending), true, json!({}), (NotBound, true, false)),
            ("far", &with, Some(&bound), false, json!({}), (OnAnotherNode, false, false)),
            (
                "checking",
                &without,
                Some(&bound),
                true,
                check(&subject, json!({"waiting": {}})),
                (NotMounted, true, false),
            ),
            ("old check", &without, Some(&bound), true, check("old", ended.clone()), (NotMounted, true, false)),
            ("checked", &without, Some(&bound), true, check(&subject, ended), (Mounted, false, false)),
            (
                "starting",
                &with,
                Some(&bound),
                true,
                source(sandbox, "", 0, "ContainerCreating"),
                (Mounted, false, true),
            ),
            (
                "stuck",
                &with,
                Some(&bound),
                true,
                source(sandbox, "", 2, "ContainerCreating"),
                (NotMounted, false, false),
            ),
            ("no image", &with, Some(&bound), true, source(sandbox, "", 2, "ErrImagePull"), (Mounted, false, false)),
            (
                "conflict",
                &with,
                Some(&bound),
                true,
                source("PodScheduled", "PersistentVolume's affinity", 2, ""),
                (NotMounted, false, false),
            ),
            (
                "no room",
                &with,
                Some(&bound),
                true,
                source("PodScheduled", "Insufficient cpu", 2, ""),
                (Mounted, false, false),
            ),
        ] {
            let found = decide(Facts { placement, claim, is_near, pods: &[Object(pod).into()], ..base });
            assert_eq!((found.state, found.check.is_some(), found.look_again.is_some()), expected, "{name}");
        }
    }

    #[test]
    fn a_node_reaches_a_volume_if_one_term_holds_whole() {
        let node = Object(json!({"metadata": {"name": "a", "labels": {"zone": "1"}}}));
        let rule =
            |key: &str, operator: &str, value: &str| json!({"key": key, "operator": operator, "values": [value]});
        let labels = |rules: &[Value]| json!({"matchExpressions": rules});
        for (terms, expected) in [
            (json!([]), true),
            (json!([labels(&[rule("zone", "In", "1")])]), true),
            (json!([labels(&[rule("zone", "In", "1"), rule("rack", "Exists", "")])]), false),
            (json!([labels(&[rule("zone", "NotIn", "1")]), labels(&[rule("zone", "Lt", "2")])]), true),
            (json!([labels(&[rule("rack", "In", "1")])]), false),
            (json!([{"matchFields": [rule("metadata.name", "In", "b")]}]), false),
        ] {
            let volume = Object(json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}}));
            assert_eq!(reaches(&node, &volume), expected, "{terms}");
        }
    }
}
