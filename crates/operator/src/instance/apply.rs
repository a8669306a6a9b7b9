//! Bringing the cluster to the applied render, and migrating once its controllers are healthy.

use std::collections::BTreeSet;
use std::time::Instant;

use flux_operator_api::v1::Component;
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Applied as Write, Desired, Effect, Progress};
use flux_operator_cluster::{Resource, Scope, Selector};
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::Object;
use flux_operator_manifest::names::is_label_value;
use flux_operator_render::workload::SINGLE_POD;
use flux_operator_runtime::controller::Now;
use jiff::Timestamp;

use super::change::ChangeState;
use super::context::Context;
use super::downgrade::Baseline;
use super::local::{Engine, LocalState, Retries, Step};
use super::observed::Observed;
use super::policy::Wanted;
use super::results::{Applied, Migration, RolloutResult};
use super::root::guard::{RootAccess, RootPass};
use super::state::Stored;
use super::{delivery, failover, predecessors, rollout, volume};
use crate::failure::{Failure, Reason};

pub async fn apply_and_prune(context: &Context, instance: &Object, local: &mut LocalState, now: Now) -> Applied {
    let LocalState { stored, change, engine, retries, failover, keeper, .. } = local;
    let marked = retries.of(Step::Mark).attempt(delivery::mark(&context.cluster, instance, &mut engine.marks)).await;
    let mut applied =
        Applied { result: Ok(()), rest: marked, writes: Vec::new(), deleted: Vec::new(), awaited: Vec::new() };
    let Some(stored) = stored else { return applied };
    if failover.decide(instance, stored, &engine.applier, now) {
        retries.clear();
    }
    let is_rolled_back = stored.state.rejected.is_some();
    engine.applier.keep_newer_crds(if is_rolled_back { KeepNewer::Patch } else { KeepNewer::Minor });
    engine.applier.spare_custom_objects(change.root_access < RootAccess::Full);

    let result = apply(instance, stored, change, engine, retries, &mut applied).await;
    applied.writes.iter().for_each(|write| note_write(context, stored, engine, write));
    // A root that cannot be written holds up nothing but itself.
    if result.as_ref().err().is_none_or(Failure::is_about_root) {
        let is_root_written = result == Ok(true);
        // An old root is not pruned until the new one is written, because the guard reads its inventory.
        let wanted = Wanted {
            objects: &stored.objects,
            layout: &stored.layout,
            is_preview: false,
            keeps_old_root: !is_root_written,
        };
        let prune = engine.retained.prune(&engine.applier.planner, &mut engine.inventory, wanted, &mut applied.deleted);
        applied.rest = retries.of(Step::Prune).attempt(prune).await.and(applied.rest);
    }
    let finish = failover.finish(&context.cluster, instance, stored, &engine.applier);
    applied.rest = applied.rest.and(retries.of(Step::Place).attempt(finish).await);
    let restore = keeper.restore(&context.cluster, instance, &stored.state);
    applied.rest = applied.rest.and(retries.of(Step::Restore).attempt(restore).await);
    engine.applier.watch([pods(instance, stored)]);
    Applied { result: result.map(drop), ..applied }
}

/// Returns whether the root objects are as the spec wants them.
async fn apply(
    instance: &Object,
    stored: &mut Stored,
    change: &ChangeState,
    engine: &mut Engine,
    retries: &mut Retries,
    Applied { writes, awaited, .. }: &mut Applied,
) -> Result<bool, Failure> {
    let (applier, earlier) = (&mut engine.applier, retries.of(Step::Apply).check(Instant::now()));
    if earlier.is_ok() {
        applier.forget_failures();
    }
    // Someone may have upgraded by hand while the instance was suspended.
    if stored.objects.iter().any(|desired| desired.id.is_deployment() && applier.is_due(desired)) {
        if applier.first_failure().is_none() {
            earlier.clone()?;
        }
        let baseline =
            Baseline { instance, stored: Some(stored), inherited: &change.inherited, inventory: &engine.inventory };
        let found =
            baseline.find_downgrade(&applier.planner.cluster, &stored.objects, &stored.state.applied.version).await;
        if let Some(failure) = found.map_or_else(Some, |found| found.map(|downgrade| downgrade.refusal(""))) {
            return retries.of(Step::Apply).record(Err(failure));
        }
    }
    match predecessors::find(stored, applier, &engine.inventory).await {
        Ok(found) => *awaited = found,
        Err(error) => return retries.of(Step::Apply).record(Err(Failure::during("cannot list pods")(error))),
    }
    let waits = |desired: &Desired| !awaited.is_empty() && predecessors::is_main_controller(stored, desired);
    let rest: Vec<_> =
        stored.objects.iter().filter(|desired| !is_flux_object(&desired.id) && !waits(desired)).collect();
    writes.extend(applier.converge_part(&stored.objects, &rest, stored.state.has_been_healthy).await);
    // This fails only beside another failure, which is the one to report, and is retried with it.
    writes.extend(failover::move_held_back(stored, applier).await.unwrap_or_default());
    let root = RootPass {
        instance,
        stored,
        inventory: &engine.inventory,
        access: change.root_access,
        applier,
        applied: writes,
    };
    let guarded = retries.of(Step::Root).attempt(engine.root_guard.run(root)).await;
    let result = applier.first_failure().cloned().map_or(Ok(()), |error| Err(error.into()));
    // A failure that is not due for a retry was not tried again, and so keeps its retry time.
    if result.is_err() && earlier.is_err() { result } else { retries.of(Step::Apply).record(result) }.and(guarded)
}

fn note_write(context: &Context, stored: &mut Stored, engine: &mut Engine, Write { id, effect }: &Write) {
    if let (Effect::Created | Effect::Recreated, Some(crd)) =
        (effect, engine.applier.view().get(id).filter(|_| id.is_crd()))
    {
        engine.migrator.skip_new(&crd);
    }
    match effect {
        // After a restart in mid-rollout, the controllers get their full time from here.
        Effect::Created | Effect::Configured if !stored.state.has_been_healthy && !is_flux_object(id) => {
            stored.state.applied_at = Timestamp::now()
        }
        Effect::Created | Effect::Configured => {}
        Effect::Recreated | Effect::Reverted { .. } => context.metrics.count_repair(&id.kind),
    }
}

/// The controllers' pods. An adopted pod may have no other label of Flux's than `app`.
fn pods(instance: &Object, stored: &Stored) -> Scope {
    let deployments = stored.deployments().map(|id| id.name.clone());
    let apps: BTreeSet<String> = deployments
        .chain(Component::ALL.map(Component::name))
        .chain([SINGLE_POD, volume::CHECK].map(String::from))
        .filter(|name| is_label_value(name))
        .collect();
    Scope::new(
        Resource::pods(),
        instance.namespace(),
        Selector::labels(format!("app in ({})", Vec::from_iter(apps).join(","))),
    )
}

/// Makes the applied render the one to go back to, and migrates one page of objects.
pub async fn mark_healthy_and_migrate(
    context: &Context,
    instance: &Object,
    local: &mut LocalState,
    observed: &Observed,
) -> RolloutResult {
    let LocalState { stored: Some(stored), engine, retries, status, .. } = local else { return RolloutResult::Waiting };
    if !stored.state.has_been_healthy {
        let store = stored.state.update(&context.cluster, instance, |state| state.mark_healthy());
        if let Err(failure) = retries.of(Step::Store).attempt(store).await {
            return RolloutResult::Failed(failure);
        }
    }
    let handled = &mut status.status.last_handled_force_at;
    if let Some(force) = rollout::new_force(instance, handled, engine.forced_at.as_deref()) {
        engine.migrator.force(&stored.objects);
        engine.forced_at = Some(force.into());
    }
    if let Some(pause) = rollout::migration_pause(instance, engine.forced_at.is_some(), observed) {
        return RolloutResult::Migration(Ok(pause));
    }
    let advance = async {
        let progress = engine.migrator.advance(&mut engine.applier, &stored.objects).await;
        progress.map_err(|error| Failure::from(error).context("cannot migrate").because(Reason::MigrationFailed))
    };
    RolloutResult::Migration(retries.of(Step::Migrate).attempt(advance).await.map(|progress| {
        if let Progress::Rewriting { kind, done, kinds_left } = progress {
            return Migration::Rewriting(format!("Migrating {kind}: {done} objects done; kinds left: {kinds_left}"));
        }
        engine.forced_at.take().into_iter().for_each(|force| *handled = force);
        if progress == Progress::Finished { Migration::Done } else { Migration::Checking }
    }))
}
