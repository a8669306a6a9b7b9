//! A pass over an instance that is being deleted.

use std::time::Duration;

use flux_operator_api::v1::word;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::controller::{Now, Pass};

use super::context::Context;
use super::delivery;
use super::local::{LocalState, Step};
use super::state::Stored;
use super::status::{self, Draft};
use super::uninstall::Uninstall;
use crate::failure::Failure;

pub async fn finalize(context: &Context, pass: &Pass<'_>, local: &mut LocalState) -> Draft {
    let (instance, cluster, engine) = (&*pass.object, &context.cluster, &mut local.engine);
    engine.applier.stop_watching();
    engine.root_guard.stop_watching();
    engine.retained.clear();
    if pass.is_requested {
        local.retries.clear();
    }
    let uninstall = async {
        let (policy, cause) = delivery::policy(cluster, instance).await?;
        let (owner, inventory) = (&engine.applier.planner.policy, &engine.inventory);
        let uninstall = Uninstall { cluster, owner, namespace: instance.namespace(), inventory, policy };
        Ok::<_, Failure>((uninstall.advance().await?, policy, cause))
    };
    match local.retries.of(Step::Uninstall).attempt(uninstall).await {
        Ok((Some(awaited), ..)) => Draft {
            deadlines: vec![Now::read().instant + poll_interval(instance, pass.now)],
            ..Draft::progressing(awaited)
        },
        Ok((None, policy, cause)) => {
            // An unreadable state only costs a warning, and must not hold up the deletion.
            let stored = Stored::load(cluster, instance).await.ok().flatten();
            let was_moving = stored.is_some_and(|stored| !stored.state.root.moving.is_empty());
            status::uninstalled(instance, &word(policy), cause, was_moving)
        }
        Err(failure) => Draft::of_error(instance, failure),
    }
}

/// The longer a deletion has taken, the less often it is looked at.
fn poll_interval(instance: &Object, now: Now) -> Duration {
    let began = text(&instance["metadata"]["deletionTimestamp"]).parse().unwrap_or(now.timestamp);
    (Duration::try_from(now.timestamp.duration_since(began)).unwrap_or_default() / 10)
        .clamp(Duration::from_millis(250), Duration::from_secs(10))
}
