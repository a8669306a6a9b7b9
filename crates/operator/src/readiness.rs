//! The health of the controllers and of the root sync, each as one condition.

use std::cell::LazyCell;
use std::sync::Arc;

use flux_operator_api::condition::{Condition, Finding, Truth};
use flux_operator_apply::health::{self, Health};
use flux_operator_apply::{DesiredSet, Live};
use flux_operator_cluster::Resource;
use flux_operator_manifest::{Object, ObjectId};

use crate::removal::is_flux_object;

pub const CONTROLLERS_READY: &str = "ControllersReady";
pub const SYNC_READY: &str = "SyncReady";
pub const SUSPENDED: &str = "Suspended";

/// Once a render `is_proven`, a rolling restart that keeps its pods available is healthy.
pub fn controllers<'a>(
    kind: &'static str,
    deployments: impl Iterator<Item = &'a ObjectId>,
    live: &Live,
    is_proven: bool,
) -> Finding {
    // With many shards, copying the list of pods for each healthy one would add up.
    let pods = LazyCell::new(|| live.all(&Resource::pods()));
    let judge = |deployment: Arc<Object>| match health::of_deployment(&deployment, &[] as &[&Object]) {
        Health::Ready => Health::Ready,
        _ => health::of_deployment(&deployment, &pods),
    };
    let healths = deployments.map(|id| match live.get(id).map_or_else(missing, judge) {
        Health::Rolling if !is_proven => (id, Health::Waiting("its new pods are not all available yet".into())),
        health => (id, health),
    });
    worst(kind, healths.collect())
}

/// `None` if there is no root sync. Flux reports Unknown while it retries, so a failure in
/// `previous` stands until the sync is ready or fails anew.
pub fn sync(objects: &DesiredSet, live: &Live, previous: Option<&Condition>) -> Option<Finding> {
    // The source comes first: if it fails, it is the cause.
    let roots: Vec<_> = objects
        .iter()
        .rev()
        .filter(|desired| is_flux_object(&desired.id))
        .map(|desired| (&desired.id, live.get(&desired.id)))
        .collect();
    if let Some((id, _)) =
        roots.iter().find(|(_, root)| root.as_ref().is_some_and(|root| root["spec"]["suspend"] == true))
    {
        return Some(Finding::new(SYNC_READY, Truth::Unknown, SUSPENDED, format!("{id} is suspended")));
    }
    let healths: Vec<_> = roots
        .into_iter()
        .map(|(id, root)| (id, root.map_or_else(missing, |root| health::of_custom_object(&root))))
        .collect();
    let is_undecided = healths.iter().any(|(_, health)| *health != Health::Ready)
        && !healths.iter().any(|(_, health)| matches!(health, Health::Failing { .. }));
    match previous.filter(|previous| is_undecided && previous.status == Truth::False) {
        Some(failed) => Some(Finding::new(SYNC_READY, Truth::False, &failed.reason, failed.message.as_str())),
        None => (!healths.is_empty()).then(|| worst(SYNC_READY, healths)),
    }
}

/// Whether a controller that is being replaced may still write, in its old API version.
pub fn old_pods_linger(live: &Live, now: jiff::Timestamp) -> bool {
    live.all(&Resource::pods()).iter().any(|pod| pod.is_terminating() && !health::is_past_its_end(pod, now))
}

fn missing() -> Health {
    Health::Waiting("it does not exist".into())
}

fn worst(kind: &'static str, healths: Vec<(&ObjectId, Health)>) -> Finding {
    let failing = healths.iter().find_map(|(id, health)| match health {
        Health::Failing { reason, message } => Some(Finding::new(
            kind,
            Truth::False,
            reason,
            format!("{id}: {reason}: {message}").trim_end_matches([':', ' ']),
        )),
        _ => None,
    });
    let waiting = || {
        healths.iter().find_map(|(id, health)| match health {
            Health::Waiting(message) => {
                Some(Finding::new(kind, Truth::Unknown, "Progressing", format!("{id}: {message}")))
            }
            _ => None,
        })
    };
    failing
        .or_else(waiting)
        .unwrap_or_else(|| Finding::new(kind, Truth::True, "Healthy", format!("{} of {0} are ready", healths.len())))
}
