//! A pass over an instance that is being deleted.

use std::time::Duration;

use flux_operator_api::v1::{DeletionPolicy, is_suspended};
use flux_operator_apply::Inventory;
use flux_operator_cluster::Cluster;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::controller::{Now, Pass};

use super::context::Context;
use super::local::{LocalState, Step};
use super::results::{Departure, Removal};
use super::state::Stored;
use super::status::{self, Draft};
use super::uninstall::Uninstall;
use super::{delivery, handover};
use crate::failure::Failure;
use crate::ownership;

pub(super) async fn finalize(context: &Context, pass: &Pass<'_>, local: &mut LocalState) -> Draft {
    let (instance, cluster, engine) = (&*pass.object, &context.cluster, &mut local.engine);
    engine.applier.stop_watching();
    engine.root_guard.stop_watching();
    engine.retained.clear();
    if pass.is_requested {
        local.retries.clear();
    }
    match local.retries.of(Step::Uninstall).attempt(advance(cluster, instance, &engine.inventory)).await {
        Ok(Removal::Awaiting(awaited)) => Draft {
            deadlines: vec![Now::read().instant + poll_interval(instance, pass.now)],
            ..Draft::progressing(awaited)
        },
        Ok(Removal::Done(departure)) => status::uninstalled(instance, &departure),
        Err(failure) => Draft::of_error(instance, failure),
    }
}

/// Takes a deletion as far as it can go now. The operator and the command line may both do so at once.
pub async fn advance(cluster: &Cluster, instance: &Object, inventory: &Inventory) -> Result<Removal, Failure> {
    let ((policy, mut cause), namespace) = (delivery::policy(cluster, instance).await?, instance.namespace());
    let uninstall = Uninstall { cluster, owner: &ownership::policy(namespace), namespace, inventory, policy };
    if let Some(awaited) = uninstall.advance().await? {
        return Ok(Removal::Awaiting(awaited));
    }
    // An unreadable state only costs a warning, and must not hold up the deletion.
    let root = Stored::load(cluster, instance).await.ok().flatten().map(|stored| stored.state.root).unwrap_or_default();
    // Only a stated policy and a deletion by hand let Git in, because a repository may still hold an older Flux.
    let mut withheld = Vec::new();
    if policy == DeletionPolicy::Orphan && cause.is_none() && !is_suspended(instance) {
        cause = delivery::why_not_handed_over(cluster, instance).await?;
        if cause.is_none() {
            withheld = handover::release(cluster, namespace, inventory, root.is_as_adopted).await?;
        }
    }
    Ok(Removal::Done(Departure { policy, cause, was_moving: !root.moving.is_empty(), withheld }))
}

/// What the operator would warn of at the end of this deletion.
pub fn warnings(instance: &Object, departure: &Departure) -> Vec<String> {
    let notices = status::uninstalled(instance, departure).notices.into_iter();
    notices.filter(|notice| notice.is_alert).map(|notice| notice.message).collect()
}

/// The longer a deletion has taken, the less often it is looked at.
fn poll_interval(instance: &Object, now: Now) -> Duration {
    let began = text(&instance["metadata"]["deletionTimestamp"]).parse().unwrap_or(now.timestamp);
    (Duration::try_from(now.timestamp.duration_since(began)).unwrap_or_default() / 10)
        .clamp(Duration::from_millis(250), Duration::from_secs(10))
}
