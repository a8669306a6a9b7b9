//! The health of the controllers and of the root sync, each as one condition. Nothing here does I/O.

use std::collections::BTreeSet;

use flux_operator_api::condition::{Condition, ConditionDraft, ConditionStatus, PROGRESSING};
use flux_operator_diagnosis::CAUSE;
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::ObjectId;

use super::observed::Observed;
use super::root::pair::RootPair;
use super::state::Stored;

pub const CONTROLLERS_READY: &str = "ControllersReady";
pub const SYNC_READY: &str = "SyncReady";
pub const SUSPENDED: &str = "Suspended";

/// The health that counts for Ready and for rollback. A canary is left out, as it may fail without harm. So is every
/// shard beside the host network, as it may be waiting for the CNI that the main controllers are to install.
pub fn main_controllers(stored: &Stored, observed: &Observed) -> ConditionDraft {
    let canaries = stored.layout.shards.values().filter(|shard| stored.layout.is_canary(shard));
    let waiting = stored.shard_deployments().filter(|_| stored.state.applied.inputs.node.is_some());
    let excluded: BTreeSet<_> = canaries.flat_map(|shard| shard.controllers.values()).chain(waiting).collect();
    let deployments = stored.deployments().filter(|id| !excluded.contains(id));
    controllers(CONTROLLERS_READY, deployments, observed, stored.state.has_been_healthy)
}

/// Once a render `has_been_healthy`, a rolling restart that keeps its pods available is healthy.
pub fn controllers<'a>(
    kind: &'static str,
    deployments: impl Iterator<Item = &'a ObjectId>,
    observed: &Observed,
    has_been_healthy: bool,
) -> ConditionDraft {
    let healths = deployments.map(|id| match observed.deployments.get(id).cloned().unwrap_or_else(missing) {
        Health::Rolling if !has_been_healthy => {
            (id.clone(), Health::Waiting("its new pods are not all available yet".into()))
        }
        Health::Failing { reason, message } => (id.clone(), Health::Failing { reason, message: with_fix(message) }),
        health => (id.clone(), health),
    });
    worst(kind, healths.collect())
}

/// `None` if there is no root sync. Flux reports Unknown while it retries, so a failure in
/// `previous` stands until the sync is ready or fails anew.
pub fn sync(wanted: &RootPair, live: &RootPair, previous: Option<&Condition>) -> Option<ConditionDraft> {
    // The source comes first, because if it fails it is the cause.
    let roots = wanted
        .source
        .iter()
        .chain(&wanted.kustomization)
        .map(|root| (root.id(), live.objects().find(|live| live.id() == root.id())));
    if let Some((id, _)) = roots.clone().find(|(_, root)| root.is_some_and(|root| root["spec"]["suspend"] == true)) {
        return Some(ConditionDraft::new(
            SYNC_READY,
            ConditionStatus::Unknown,
            SUSPENDED,
            format!("{id} is suspended"),
        ));
    }
    let healths: Vec<_> = roots.map(|(id, root)| (id, root.map_or_else(missing, health::of_custom_object))).collect();
    let is_undecided = healths.iter().any(|(_, health)| *health != Health::Ready)
        && !healths.iter().any(|(_, health)| matches!(health, Health::Failing { .. }));
    match previous.filter(|previous| is_undecided && previous.status == ConditionStatus::False) {
        Some(failed) => {
            let message = failed.message.split(CAUSE).next().unwrap_or_default();
            Some(ConditionDraft::new(SYNC_READY, ConditionStatus::False, &failed.reason, message))
        }
        None => (!healths.is_empty()).then(|| worst(SYNC_READY, healths)),
    }
}

/// The fix for each way in which a platform refuses a pod, by words of its refusal.
const FIXES: [(&str, &str); 7] = [
    ("security context constraint", "Set spec.cluster.type to openshift"),
    ("violates PodSecurity", "Remove what it names from the spec, or lower the namespace's Pod Security level"),
    (
        "insufficient quota to match these scopes",
        "Set priorityClassName under spec.controllers, or give the namespace a quota for that class",
    ),
    ("no PriorityClass with name", "Create the class, or change priorityClassName under spec.controllers"),
    (" quota", "Change resources under spec.controllers, or the namespace's ResourceQuota"),
    ("usage per Container", "Change resources under spec.controllers, or the namespace's LimitRange"),
    ("nodes are available", "Check resources, nodeSelector, tolerations and affinity under spec.controllers"),
];

fn with_fix(message: String) -> String {
    match FIXES.iter().find(|(words, _)| message.contains(words)) {
        Some((_, fix)) => format!("{}. {fix}", message.trim_end_matches(['.', ' '])),
        None => message,
    }
}

fn missing() -> Health {
    Health::Waiting("it does not exist".into())
}

fn worst(kind: &'static str, healths: Vec<(ObjectId, Health)>) -> ConditionDraft {
    let unready = healths.iter().filter_map(|(id, health)| match health {
        Health::Failing { reason, message } => Some((
            ConditionStatus::False,
            reason.as_str(),
            format!("{id}: {reason}: {message}").trim_end_matches([':', ' ']).into(),
        )),
        Health::Waiting(message) => Some((ConditionStatus::Unknown, PROGRESSING, format!("{id}: {message}"))),
        _ => None,
    });
    let worst = unready.min_by_key(|(status, ..)| *status != ConditionStatus::False);
    let (status, reason, message) =
        worst.unwrap_or_else(|| (ConditionStatus::True, "Healthy", format!("{} of {0} are ready", healths.len())));
    ConditionDraft::new(kind, status, reason, message)
}
