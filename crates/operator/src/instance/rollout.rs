//! Deciding what follows an apply: wait, migrate, or go back. Nothing here does I/O.

use std::time::{Duration, Instant};

use flux_operator_api::condition::ConditionStatus;
use flux_operator_api::keys;
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Minor, Object};
use flux_operator_render::versions::HELM_RELEASE_V2;
use flux_operator_runtime::controller::Now;
use jiff::Timestamp;

use super::delivery::is_delivered_by_flux;
use super::downgrade::loses_helm_fields;
use super::health;
use super::observed::Observed;
use super::results::Migration;
use super::root::fallback::{self, Fetch};
use super::root::pair::RootPair;
use super::state::{Rejected, Render, Stored, StoredState};
use crate::failure::{Failure, Reason, Retry};

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub instance: &'a Object,
    pub stored: &'a Stored,
    pub observed: &'a Observed,
    /// How long a render has to become healthy.
    pub timeout: Duration,
    pub now: Now,
}

#[derive(Debug, PartialEq)]
pub enum Rollout {
    Wait,
    /// The controllers are healthy, so this becomes the render to go back to, and objects are migrated.
    Finish,
    /// The render has not become healthy in time, for this reason.
    RollBack(String),
}

/// Reads the rollback setting from the untyped object, so that it still counts when another field is invalid.
fn wants_rollback(instance: &Object) -> bool {
    instance["spec"]["rollback"]["enabled"] == true
}

pub fn decide(facts: &Facts<'_>, applied: &Result<(), Failure>) -> Rollout {
    let (state, controllers) = (&facts.stored.state, health::main_controllers(facts.stored, facts.observed));
    // A failure of the root sync says nothing about the controllers.
    let trouble = match applied.as_ref().err().filter(|failure| !failure.is_about_root()) {
        None if controllers.status == ConditionStatus::True => return Rollout::Finish,
        // Just after a restart, the reason to give for a rollback is not known yet.
        None if !facts.observed.has_listed_pods => return Rollout::Wait,
        None => controllers.message,
        // Going back would not help in an outage, or against newer controllers.
        Some(Failure { retry: Retry::Soon, .. } | Failure { reason: Reason::DowngradeRefused, .. }) => {
            return Rollout::Wait;
        }
        Some(failure) => failure.message.clone(),
    };
    let is_rollback = state.rejected.as_ref().is_some_and(|rejected| !rejected.is_root_only());
    let is_late = !state.has_been_healthy && facts.now.deadline(state.applied_at, facts.timeout).is_none();
    if wants_rollback(facts.instance) && is_late && !is_rollback { Rollout::RollBack(trouble) } else { Rollout::Wait }
}

/// A state to go back to.
pub struct Fallback {
    pub state: StoredState,
    pub objects: DesiredSet,
    pub message: String,
}

impl Fallback {
    fn new(
        from: &StoredState,
        render: Render,
        objects: DesiredSet,
        message: String,
        requested_at: Option<String>,
        now: Timestamp,
    ) -> Self {
        // After the root has been given up, the spec's own render is the one that was rejected then.
        let digest = from.rejected.as_ref().map_or(&from.applied.digest, |rejected| &rejected.digest).clone();
        let mut state = StoredState::starting(render, Some(from), now);
        state.rejected =
            Some(Rejected { inputs: from.applied.inputs.clone(), digest, message: message.clone(), requested_at });
        Self { objects: state.placed(objects), state, message }
    }
}

/// The last healthy render, unless going back to it is unsafe.
pub fn last_healthy(stored: &Stored, trouble: &str, now: Timestamp) -> Result<Fallback, Failure> {
    let (state, refuse) = (&stored.state, |why: &str| Failure::new(Reason::HealthCheckFailed, Retry::Stalled, why));
    let previous = state.fallback.clone().filter(|previous| previous.digest != state.applied.digest);
    let previous = previous.ok_or_else(|| refuse("no other state has been healthy"))?;
    let objects = previous.objects().ok_or_else(|| refuse("the stored state is damaged"))?;
    let has_changed =
        |old: &Object| !stored.root.objects().any(|new| new.id() == old.id() && new["spec"] == old["spec"]);
    if RootPair::of(&objects).objects().any(has_changed) {
        return Err(refuse(
            "the change also edited or removed the root sync, and the old one would prune or overwrite what has been deployed since",
        ));
    }
    if loses_helm_fields(&objects, &previous.version) && Minor::from(&state.newest_tried) >= HELM_RELEASE_V2 {
        return Err(refuse(&format!(
            "helm-controller of Flux {} would lose HelmRelease fields on the newer CRDs",
            previous.version
        )));
    }
    let message = format!(
        "Rolled back to {}, because {} did not become healthy in time: {trouble}. It is tried again when the spec or the artifact changes",
        previous.revision, state.applied.revision
    );
    Ok(Fallback::new(state, previous, objects, message, None, now))
}

pub enum RootStep {
    /// Nothing is done now. If a time is given, the root is given up then.
    Wait(Option<Instant>),
    /// The root has fetched, and becomes the one to go back to.
    Remember,
    GiveUp(Box<Fallback>),
}

pub fn decide_root(&Facts { instance, stored, observed, timeout, now }: &Facts<'_>) -> RootStep {
    let (state, root) = (&stored.state, &stored.root);
    let is_wanted = wants_rollback(instance) || is_delivered_by_flux(instance) || observed.has_config_map_from_flux;
    let fetch = if root.is_empty() { Fetch::Succeeded } else { fallback::observe(&observed.root) };
    match (fetch, fallback::restore(&state.root.last_fetched, root)) {
        _ if observed.written_root.as_ref() != Some(root) => RootStep::Wait(None),
        (Fetch::Succeeded, _) if state.root.last_fetched != *root => RootStep::Remember,
        (Fetch::Failed(trouble), Some(restored)) if is_wanted && state.rejected.is_none() => {
            if let until @ Some(_) = now.deadline(state.applied_at, timeout) {
                return RootStep::Wait(until);
            }
            let rest = stored.objects.iter().filter(|desired| !is_flux_object(&desired.id)).cloned();
            let objects: DesiredSet = rest.chain(restored.objects().map(Desired::from)).collect();
            let message = format!(
                "The root sync is back on its last source that fetched, because the new one did not in time: {trouble}. Not in effect: {}. It is tried again when the spec changes, or by `flux-operator reconcile instance`",
                some_of(restored.differences(root)),
            );
            let (render, request) = (
                state.applied.clone().with_objects(&objects),
                instance.annotation(keys::REQUESTED_AT).unwrap_or_default(),
            );
            RootStep::GiveUp(Fallback::new(state, render, objects, message, Some(request.into()), now.timestamp).into())
        }
        _ => RootStep::Wait(None),
    }
}

/// The `forceAt` that asks for a migration which has not begun yet.
pub fn new_force<'a>(instance: &'a Object, handled: &str, under_way: Option<&str>) -> Option<&'a str> {
    let force = instance.annotation(keys::FORCE_AT)?;
    (Some(force) == instance.annotation(keys::REQUESTED_AT) && force != handled && Some(force) != under_way)
        .then_some(force)
}

/// Why no object is migrated in this pass, if none is.
pub fn migration_pause(instance: &Object, is_forced: bool, observed: &Observed) -> Option<Migration> {
    let is_disabled = !is_forced && instance["spec"]["migrateResources"] == false;
    match &observed.bridged_crds[..] {
        [] => is_disabled.then_some(Migration::Done),
        crds if is_disabled => Some(Migration::Disabled(some_of(crds))),
        _ => observed.may_have_old_pods.then_some(Migration::AwaitingOldPods),
    }
}

#[cfg(test)]
mod tests;
