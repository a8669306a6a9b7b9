//! Taking a render through its steps: apply, prune after the last, and wait.

use std::time::{Duration, Instant};

use flux_operator_api::duration;
use flux_operator_apply::DesiredSet;
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::text::some_of;

use super::apply::{Stop, expires};
use super::state::Work;
use crate::failure::FAILED;
use crate::index::lock;
use crate::prune::Pruner;
use crate::wanted::Wanted;
use crate::{Failure, order, projection};

/// The pause between looks at something that no watch of this set reports.
pub const POLL: Duration = Duration::from_millis(500);
/// The pause between reads of objects that the operator may not watch.
const UNWATCHED_POLL: Duration = Duration::from_secs(2);

/// What a rollout waits for, if anything.
type Progress = Result<Option<String>, Failure>;

impl Work<'_, '_> {
    /// Goes as far as it can without waiting.
    pub async fn advance(&mut self) -> Result<(), Failure> {
        while let (Some(rollout), Some(wanted)) = (&self.local.rollout, &self.local.wanted) {
            let (index, is_last) = (rollout.step, rollout.step + 1 >= wanted.steps.len());
            let name = wanted.steps[index].name.clone();
            let place = |text: String| if name.is_empty() { text } else { format!("The step {name}: {text}") };
            let progress = self.advance_step(index, is_last).await.map_err(|mut failure| {
                failure.message = place(failure.message);
                failure
            })?;
            let Some(rollout) = &mut self.local.rollout else { break };
            rollout.progress = progress.map(place);
            match (&rollout.progress, is_last) {
                (Some(_), _) => break,
                (None, true) => self.conclude(Ok(())),
                (None, false) => {
                    (rollout.step, rollout.applied_at, rollout.blocked_at, rollout.has_failed) =
                        (index + 1, None, None, false)
                }
            }
        }
        Ok(())
    }

    async fn advance_step(&mut self, index: usize, is_last: bool) -> Progress {
        let is_applied = self.local.rollout.as_ref().is_some_and(|rollout| rollout.applied_at.is_some());
        if !is_applied && let Some(awaited) = self.apply_step(index).await? {
            return Ok(Some(awaited));
        }
        self.local
            .rollout
            .iter_mut()
            .for_each(|rollout| rollout.applied_at = rollout.applied_at.or(Some(Instant::now())));
        if is_last && let Some(awaited) = self.prune().await? {
            return Ok(Some(awaited));
        }
        self.announce_changes();
        if is_last && self.set["spec"]["wait"] != true { Ok(None) } else { self.await_health(index) }
    }

    async fn apply_step(&mut self, index: usize) -> Progress {
        loop {
            let Some(Wanted { objects, steps, .. }) = &self.local.wanted else { return Ok(None) };
            let (objects, ids) = (objects.clone(), steps[index].ids.clone());
            let mut result = Ok(());
            for stage in ids.chunk_by(|one, next| order::stage(one) == order::stage(next)).collect::<Vec<_>>() {
                result = self.apply_stage(&objects, stage).await;
                if result.is_err() {
                    break;
                }
            }
            match result {
                Ok(()) => return Ok(None),
                Err(Stop::Failed(failure)) => return Err(failure),
                Err(Stop::Awaits(id)) => return self.await_deletion(&id),
                Err(Stop::Refused(refusal))
                    if self.local.wanted.as_mut().is_some_and(|wanted| wanted.drop_unknown_fields(&refusal)) =>
                {
                    self.local.applier.forget_failures();
                }
                Err(Stop::Refused(refusal)) => return Err(refusal.into()),
            }
        }
    }

    fn await_deletion(&mut self, id: &ObjectId) -> Progress {
        if self.local.rollout.as_mut().is_some_and(|rollout| {
            rollout.blocked_at.get_or_insert_with(Instant::now).elapsed() > self.settings.timeout
        }) {
            return Err(Failure::new(
                FAILED,
                format!("{id} is being deleted, and cannot be made again until it has gone"),
            ));
        }
        self.requeue(Instant::now() + POLL);
        Ok(Some(format!("Waiting for the old {id} to go")))
    }

    async fn prune(&mut self) -> Progress {
        let (local, own, index) = (&mut *self.local, self.set.id(), &self.context.index);
        let (Some(rollout), Some(wanted)) = (&mut local.rollout, &local.wanted) else { return Ok(None) };
        if rollout.is_pruned || self.inventory.entries().all(|(id, _)| wanted.objects.contains(id)) {
            return Ok(None);
        }
        if let Some((until, why)) = local.grace.filter(|(until, _)| Instant::now() < *until) {
            self.requeue(until);
            return Ok(Some(why.into()));
        }
        let (heir_of, mut deleted) = (|id: &ObjectId| index.heir_of(id, &own), Vec::new());
        let pruner = Pruner { planner: &local.applier.planner, wanted: &wanted.objects, heir_of: &heir_of };
        let result = pruner.prune(&mut self.inventory, &mut deleted, self.pass.now.timestamp).await;
        rollout.changes.extend(deleted.iter().map(|id| format!("{id} deleted")));
        rollout.is_pruned = result == Ok(None);
        let Some(awaited) = result? else {
            // The kinds that are no longer wanted need no watch.
            return Ok(self.watch_kinds(&DesiredSet::default(), &[]).await.map(|()| None)?);
        };
        self.requeue(Instant::now() + POLL);
        Ok(Some(awaited))
    }

    fn await_health(&mut self, index: usize) -> Progress {
        let (Some(rollout), Some(wanted)) = (&self.local.rollout, &self.local.wanted) else { return Ok(None) };
        let (step, mut unready, mut has_failed) = (&wanted.steps[index], Vec::new(), false);
        for desired in
            step.ids.iter().filter(|id| !self.local.shared.contains_key(id)).filter_map(|id| wanted.objects.find(id))
        {
            let live = self.local.applier.view().get(&desired.id);
            let is_going = expires(desired) && live.as_ref().is_none_or(|live| live.is_terminating());
            let (is_failing, trouble) = match &live {
                _ if is_going && lock(&self.context.completed).contains(&(self.set.id(), desired.id.clone())) => {
                    continue;
                }
                _ if is_going => (true, Some("it has gone without completing")),
                Some(live) => (projection::is_failing(live), projection::trouble(live)),
                None => (false, Some("it does not exist")),
            };
            has_failed |= is_failing;
            unready.extend(trouble.map(|trouble| format!("{} ({trouble})", desired.id)));
        }
        let (timeout, names) = (step.timeout.unwrap_or(self.settings.timeout), some_of(&unready));
        let deadline = rollout.applied_at.unwrap_or(rollout.began) + timeout;
        // The refusal of a new watch may still be on its way.
        let needs_poll = rollout.applied_at.is_some_and(|at| at.elapsed() < UNWATCHED_POLL)
            || step.ids.iter().any(|id| self.local.applier.view().is_watch_refused(id));
        if unready.is_empty() {
            return Ok(None);
        }
        if !rollout.has_failed && (has_failed || deadline <= Instant::now()) {
            self.local.rollout.iter_mut().for_each(|rollout| rollout.has_failed = true);
            let how = if has_failed { "and failed".into() } else { format!("after {}", duration::format(timeout)) };
            return Err(Failure::new(FAILED, format!("Not ready, {how}: {names}")));
        }
        if !rollout.has_failed {
            self.requeue(deadline);
        }
        if needs_poll {
            self.requeue(Instant::now() + UNWATCHED_POLL);
        }
        Ok(Some(format!("Waiting for {names}")))
    }
}
