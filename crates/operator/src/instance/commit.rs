//! Replacing the applied render: by a new one, by the last healthy one, or by one with the last root that fetched.

use std::time::{Duration, Instant};

use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Applier, DesiredSet, Step as Planned};
use flux_operator_runtime::controller::Pass;
use semver::Version;
use serde_json::json;

use super::context::Context;
use super::downgrade::Baseline;
use super::local::{LocalState, Step};
use super::observed::Observed;
use super::results::RolloutResult;
use super::rollout::{self, Facts, Fallback, RootStep};
use super::root::guard::RootAccess;
use super::state::{Stored, StoredState};
use crate::failure::Failure;

/// Dry-runs what would change, and says whether that is a downgrade. One that is not accepted is refused.
pub async fn dry_run(
    applier: &mut Applier,
    baseline: &Baseline<'_>,
    objects: &DesiredSet,
    version: &Version,
    crds: KeepNewer,
) -> Result<(Vec<Planned>, bool), Failure> {
    let downgrade = baseline.find_downgrade(&applier.planner.cluster, objects, version).await?;
    applier.keep_newer_crds(crds);
    applier.spare_custom_objects(false);
    let plan = applier.dry_run(objects).await;
    if let Some(downgrade) = &downgrade {
        downgrade.permit(baseline, objects, plan.as_ref().err())?;
    }
    Ok((plan.map_err(Failure::of_dry_run)?, downgrade.is_some()))
}

/// Writes ahead: first the inventory, and then the state. Nothing has been applied yet.
pub async fn commit(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    state: StoredState,
    objects: DesiredSet,
    plan: Vec<Planned>,
) -> Result<(), Failure> {
    let engine = &mut local.engine;
    engine.inventory.add(&objects);
    let status = json!(local.status.with_inventory(&engine.inventory));
    pass.write_status(status).await.map_err(Failure::during("cannot write status"))?;
    state.save(&context.cluster, &pass.object).await?;
    engine.applier.accept_plan(&objects, plan);
    engine.migrator.recheck();
    engine.retained.clear();
    local.stored = Some(Stored::new(state, objects));
    local.retries.clear();
    local.status.sync_wait = Default::default();
    Ok(())
}

pub async fn roll_back(context: &Context, pass: &mut Pass<'_>, local: &mut LocalState, trouble: &str) -> RolloutResult {
    let Some(stored) = &local.stored else { return RolloutResult::Waiting };
    // Unpacking the last healthy render is costly, and a refused rollback is asked for again in every pass.
    if let Err(failure) = local.retries.of(Step::RollBack).check(Instant::now()) {
        return RolloutResult::RollbackUnsafe(failure);
    }
    let fallback = rollout::last_healthy(stored, trouble, pass.now.timestamp);
    match go_back(context, pass, local, Step::RollBack, fallback).await {
        Ok(failure) => RolloutResult::RolledBack(failure),
        Err(failure) => RolloutResult::RollbackUnsafe(failure),
    }
}

/// Remembers a root sync that fetches, and goes back to it from one that does not.
pub async fn fall_back_if_late(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    observed: &Observed,
    timeout: Duration,
) -> Result<Option<Instant>, Failure> {
    let Some(stored) = local.stored.as_mut().filter(|_| local.change.root_access == RootAccess::Full) else {
        return Ok(None);
    };
    match rollout::decide_root(&Facts { instance: &pass.object, stored, observed, timeout, now: pass.now }) {
        RootStep::Wait(until) => Ok(until),
        RootStep::Remember => {
            let store = stored
                .state
                .update(&context.cluster, &pass.object, |state| state.root.last_fetched = stored.root.clone());
            local.retries.of(Step::RootFallback).attempt(store).await.map(|()| None)
        }
        RootStep::GiveUp(fallback) => Err(go_back(context, pass, local, Step::RootFallback, Ok(*fallback)).await?),
    }
}

/// Commits a fallback. On success it returns what Ready says from then on.
async fn go_back(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    step: Step,
    fallback: Result<Fallback, Failure>,
) -> Result<Failure, Failure> {
    local.retries.of(step).check(Instant::now())?;
    let result = async {
        let Fallback { state, objects, message } = fallback?;
        let baseline = Baseline {
            instance: &pass.object,
            stored: local.stored.as_ref(),
            inherited: &local.change.inherited,
            inventory: &local.engine.inventory,
        };
        let (plan, _) =
            dry_run(&mut local.engine.applier, &baseline, &objects, &state.applied.version, KeepNewer::Patch).await?;
        commit(context, pass, local, state, objects, plan).await?;
        // The spec is rendered again, and is then found to be the rejected one.
        local.change.tried = None;
        Ok(Failure::rolled_back(&message))
    };
    let result = result.await;
    local.retries.of(step).record(result)
}
