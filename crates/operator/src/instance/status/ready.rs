//! What `Ready` says about the applied render.

use std::time::{Duration, Instant};

use flux_operator_api::condition::{ConditionDraft, ConditionStatus, Readiness};
use flux_operator_manifest::Object;
use flux_operator_manifest::text::some_of;

use super::conditions::*;
use super::draft::{Draft, Facts, readiness_of};
use super::memory::StatusState;
use crate::failure::Reason;
use crate::instance::health::{self, SUSPENDED, SYNC_READY};
use crate::instance::results::{Migration, RolloutResult};
use crate::instance::root::pair::accept_command;
use crate::instance::state::Stored;

/// A pod can outlast its grace period, and no watch event marks the end of that.
const OLD_PODS_POLL: Duration = Duration::from_secs(10);

/// The reason of `SyncReady` while the root objects cannot be written.
const APPLY_FAILED: &str = "ApplyFailed";

/// Whether Ready waits for the controllers and the root sync.
pub fn waits(instance: &Object) -> bool {
    instance["spec"]["wait"] != false
}

/// Returns what Ready says: the most important failure, or else the most important unfinished step.
pub fn assess(facts: &Facts<'_>, stored: &Stored, memory: &mut StatusState, draft: &mut Draft) -> Readiness {
    let (results, waits) = (facts.results, waits(facts.instance));
    let (failed_rollout, migrating) = assess_rollout(facts, stored, draft);
    let (held, moving) = assess_move(facts, stored, draft);
    let (controllers, sync) = (assess_controllers(facts, stored, draft), assess_sync(facts, stored, memory, draft));
    match &results.root {
        Ok(until) => draft.deadlines.extend(until),
        Err(failure) => draft.deadlines.extend((failure.reason == Reason::RolledBack).then_some(facts.now.instant)),
    }
    let is_suspended = draft.condition(SYNC_READY).is_some_and(|sync| sync.reason == SUSPENDED);
    let failed_write = results.applied.result.as_ref().and(results.applied.rest.as_ref()).err().map(readiness_of);
    let failed = results.root.as_ref().err().map(readiness_of).or(failed_rollout).or(failed_write).or(held);
    let unfinished = controllers.or(migrating).or(sync).or(moving.filter(|_| waits && !is_suspended));
    failed.or(unfinished).unwrap_or_else(|| {
        let word = if waits { "ready" } else { "applied" };
        // Many tools show only this message.
        let unknown = Some(some_of(&facts.inputs.unknown)).filter(|list| !list.is_empty());
        let unknown = unknown.map(|list| format!(". Not understood, and without effect: {list}")).unwrap_or_default();
        Readiness::ready(format!("Flux v{} is {word}{unknown}", stored.state.applied.version))
    })
}

/// Returns the rollout's failure, and the migration that is under way.
fn assess_rollout(facts: &Facts<'_>, stored: &Stored, draft: &mut Draft) -> (Option<Readiness>, Option<Readiness>) {
    let (now, mut failed, mut progress) = (facts.now.instant, None, None);
    match &facts.results.rollout {
        RolloutResult::Waiting | RolloutResult::Migration(Ok(Migration::Done)) => {}
        RolloutResult::Failed(failure) => failed = Some(failure),
        RolloutResult::RolledBack(failure) => {
            draft.deadlines.push(now);
            failed = Some(failure);
        }
        RolloutResult::RollbackUnsafe(why) => {
            draft.add(ROLLBACK_UNSAFE, format!("Staying on {}: {why}", stored.state.applied.revision))
        }
        RolloutResult::Migration(Err(failure)) => {
            draft.add(MIGRATION_FAILED, &failure.message);
            failed = Some(failure);
        }
        RolloutResult::Migration(Ok(Migration::Disabled(crds))) => draft.add(
            MIGRATION_OFF,
            format!("These CRDs keep their old API versions until spec.migrateResources is true: {crds}"),
        ),
        RolloutResult::Migration(Ok(Migration::Checking)) => draft.deadlines.push(now),
        RolloutResult::Migration(Ok(Migration::AwaitingOldPods)) => {
            progress = Some(("Waiting for the old controllers to stop before migrating", now + OLD_PODS_POLL))
        }
        RolloutResult::Migration(Ok(Migration::Rewriting(message))) => progress = Some((message, now)),
    }
    let migrating = progress.map(|(message, deadline)| {
        draft.add(MIGRATING, message);
        draft.deadlines.push(deadline);
        Readiness::progressing(message)
    });
    (failed.map(readiness_of), migrating)
}

fn assess_controllers(facts: &Facts<'_>, stored: &Stored, draft: &mut Draft) -> Option<Readiness> {
    let (state, mut controllers) = (&stored.state, health::main_controllers(stored, facts.observed));
    // After a move the controllers get as long to start as after a change.
    let starts =
        [(!state.has_been_healthy).then_some(state.applied_at), state.placement().map(|placement| placement.since)];
    let deadlines = Vec::from_iter(
        starts.into_iter().filter_map(|since| facts.now.deadline(since?, facts.inputs.settings.timeout)),
    );
    let deadline = deadlines.iter().max().copied();
    if let awaited @ [_, ..] = &facts.results.applied.awaited[..] {
        controllers.message = format!("the controllers' earlier copies to stop: {}", some_of(awaited));
        draft.deadlines.push(
            facts.now.instant + if facts.results.applied.deleted.is_empty() { OLD_PODS_POLL } else { Duration::ZERO },
        );
    }
    if controllers.status == ConditionStatus::Unknown && deadline.is_none() {
        (controllers.status, controllers.reason) = (ConditionStatus::False, "Unavailable".into());
    }
    // A rollback is due at this deadline, whether or not Ready waits.
    draft.deadlines.extend(deadlines);
    assess_health(facts, controllers, deadline, draft)
}

fn assess_sync(facts: &Facts<'_>, stored: &Stored, memory: &mut StatusState, draft: &mut Draft) -> Option<Readiness> {
    let previous = memory.current(SYNC_READY, facts.instance).filter(|previous| previous.reason != APPLY_FAILED);
    let sync = match facts.results.applied.result.as_ref().err().filter(|failure| failure.is_about_root()) {
        Some(failure) => Some(ConditionDraft::new(SYNC_READY, ConditionStatus::False, APPLY_FAILED, &failure.message)),
        None => health::sync(&stored.root, &facts.observed.root, previous),
    };
    let is_unknown =
        sync.as_ref().is_some_and(|sync| sync.status == ConditionStatus::Unknown && sync.reason != SUSPENDED);
    let wait = &mut memory.sync_wait;
    wait.since = is_unknown.then(|| wait.since.unwrap_or(facts.now.timestamp));
    let since = wait.since.or((!wait.has_been_ready).then_some(stored.state.applied_at));
    wait.has_been_ready |= sync.as_ref().is_some_and(|sync| sync.status == ConditionStatus::True);
    assess_health(facts, sync?, since.and_then(|since| facts.now.deadline(since, facts.inputs.settings.timeout)), draft)
}

/// Adds a health condition. Returns what it means for Ready: a wait until `deadline`, and then a failure.
fn assess_health(
    facts: &Facts<'_>,
    health: ConditionDraft,
    deadline: Option<Instant>,
    draft: &mut Draft,
) -> Option<Readiness> {
    let is_awaited = waits(facts.instance) && health.status != ConditionStatus::True && health.reason != SUSPENDED;
    let readiness = is_awaited.then(|| match deadline {
        Some(_) => Readiness::progressing(format!("Waiting for {}", health.message)),
        None => Readiness::failed(Reason::HealthCheckFailed.as_str(), &health.message, false),
    });
    draft.deadlines.extend(deadline.filter(|_| is_awaited));
    draft.conditions.push((health, false));
    readiness
}

/// Returns the hold on pruning, and the move that is under way. Only the root itself is waited for.
fn assess_move(facts: &Facts<'_>, stored: &Stored, draft: &mut Draft) -> (Option<Readiness>, Option<Readiness>) {
    let (moving, decision) = (&stored.state.root.moving, facts.observed.root_move.as_ref());
    if let Some(decision) = decision.filter(|decision| !decision.held.is_empty()) {
        let below = if decision.below.is_empty() {
            String::new()
        } else {
            format!(" With them would go: {}.", some_of(&decision.below))
        };
        let message = format!(
            "The root sync has moved, and Flux would delete what it no longer finds: {}.{below} These stay for now. To go back, undo the edit. To let Flux delete them: {}",
            some_of(&decision.held),
            accept_command(facts.instance.namespace(), &decision.token),
        );
        draft.add(PRUNE_HELD, &message);
        return (Some(Readiness::failed(Reason::PruneHeld.as_str(), message, true)), None);
    }
    let waiting = some_of(moving.kustomizations());
    let message = format!("The root sync has moved. Pruning is restricted until these have applied it: {waiting}");
    draft.add_for(ROOT_MOVING, &waiting, &message);
    let is_awaited =
        decision.is_none() || stored.root.kustomization.as_ref().is_some_and(|root| moving.guards(&root.id()));
    (None, (!moving.is_empty() && is_awaited).then(|| Readiness::progressing(message)))
}
