//! From what upkeep found to the verdict and the conditions.

use std::time::{Duration, Instant};

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_manifest::text::some_of;
use jiff::Timestamp;

use crate::failure::{Failure, Reason, Retry};
use crate::readiness::{self, SUSPENDED, SYNC_READY};
use crate::reconcile::Installation;
use crate::status::{self, Verdict};

impl Installation {
    fn waits(&self) -> bool {
        self.instance["spec"]["wait"] != false
    }

    /// How much of the time for becoming healthy is left.
    pub(super) fn time_left(&self, since: Timestamp) -> Option<Duration> {
        self.settings.timeout.checked_sub(self.began.1.duration_since(since).try_into().unwrap_or_default())
    }

    /// The first thing that is wrong or unfinished, in the order in which it matters.
    pub(super) fn judge(
        &mut self,
        applied: Result<(), Failure>,
        mut controllers: Finding,
        finished: Result<Option<String>, Failure>,
    ) -> Option<Verdict> {
        let state = self.state.as_ref()?;
        let (version, is_proven, rollout_left) =
            (state.applied.version.clone(), state.is_proven, self.time_left(state.applied_at));
        let previous = self
            .reporter
            .condition(SYNC_READY)
            .filter(|previous| previous.observed_generation == self.instance.generation());
        let sync = readiness::sync(&self.objects, &self.applier.live, previous);
        let is_waiting = sync.as_ref().is_some_and(|sync| sync.status == Truth::Unknown && sync.reason != SUSPENDED);
        self.upkeep.sync_waits_since = is_waiting.then(|| self.upkeep.sync_waits_since.unwrap_or(self.began.1));
        let sync_left = match self.upkeep.sync_waits_since {
            Some(since) => self.time_left(since),
            None => rollout_left.filter(|_| !self.upkeep.has_synced),
        };
        let controllers_left = rollout_left.filter(|_| !is_proven);
        if controllers.status == Truth::Unknown && controllers_left.is_none() {
            (controllers.status, controllers.reason) = (Truth::False, "Unavailable".into());
        }
        self.upkeep.has_synced |= sync.as_ref().is_some_and(|sync| sync.status == Truth::True);
        self.wake_at(controllers_left.map(|left| self.began.0 + left));

        let waits = self.waits();
        let mut pending = |finding: &Finding, left: Option<Duration>| {
            let is_awaited = waits && finding.status != Truth::True && finding.reason != SUSPENDED;
            self.wake_at(left.filter(|_| is_awaited).map(|left| self.began.0 + left));
            is_awaited.then(|| match left {
                Some(_) => Verdict::Progressing(format!("Waiting for {}", finding.message)),
                None => Verdict::Failed(Failure::new(Reason::HealthCheckFailed, Retry::WithBackoff, &finding.message)),
            })
        };
        let (for_controllers, for_sync) =
            (pending(&controllers, controllers_left), sync.as_ref().and_then(|sync| pending(sync, sync_left)));
        let is_suspended = sync.as_ref().is_some_and(|sync| sync.reason == SUSPENDED);
        let (for_hold, for_move) = match self.judge_move() {
            held @ Some(Verdict::Failed(_)) => (held, None),
            moving => (None, moving.filter(|_| waits && !is_suspended)),
        };
        self.findings.extend([controllers].into_iter().chain(sync));
        Some(match (finished, applied) {
            (Err(failure), _) | (_, Err(failure)) => Verdict::Failed(failure),
            (Ok(migration), Ok(())) => {
                let ready =
                    || Verdict::Ready(format!("Flux v{version} is {}", if waits { "ready" } else { "applied" }));
                for_hold
                    .or(for_controllers)
                    .or(migration.map(Verdict::Progressing))
                    .or(for_sync)
                    .or(for_move)
                    .unwrap_or_else(ready)
            }
        })
    }

    /// The status fields and the warnings that describe the applied render.
    pub(super) fn note_findings(&mut self, is_applied: bool) {
        let Some(state) = &self.state else { return };
        let waits = self.waits();
        if state.is_proven || (is_applied && !waits) {
            self.reporter.status.last_applied_revision.clone_from(&state.applied.revision);
        }
        self.reporter.status.components.clone_from(&state.applied.images);
        self.findings.extend(status::warnings(&state.applied.warnings));
        self.findings.extend(state.rejected.as_ref().map(|rejected| {
            Finding::new(
                "RolledBack",
                Truth::True,
                if rejected.requested_at.is_some() { "SourceNotFetched" } else { "Unhealthy" },
                &rejected.message,
            )
        }));
        self.findings.extend(self.pruner.findings());

        let contests: Vec<(String, Instant)> = self
            .applier
            .contests(self.began.0)
            .map(|(id, managers, next)| {
                (if managers.is_empty() { id.to_string() } else { format!("{id} (by {})", some_of(managers)) }, next)
            })
            .collect();
        if !contests.is_empty() {
            let objects = some_of(contests.iter().map(|(object, _)| object));
            let message = format!(
                "Repairs are slowed down, because these keep being changed back: {objects}. Stop the other writer, or patch the field out"
            );
            self.findings.push(Finding::new("DriftContested", Truth::True, "RepeatedDrift", message));
        }
        self.wake_at(contests.into_iter().map(|(_, next)| next).min());
    }
}
