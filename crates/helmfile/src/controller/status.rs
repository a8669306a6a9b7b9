//! From a run's start and end to the status. Nothing here reads a clock or the cluster.

use flux_operator_api::condition::{self, ConditionDraft, ConditionStatus, READY, Readiness, SUCCEEDED};
use flux_operator_manifest::text::truncate;
use jiff::Timestamp;

use crate::api::{HelmfileSpec, HelmfileStatus, Release};
use crate::protocol::{Order, Outcome, Report, Task};

/// The readiness of a Helmfile that cannot run until something that it needs exists or is ready.
pub fn waiting(reason: &str, message: String) -> Readiness {
    Readiness::failed(reason, message, false)
}

impl HelmfileStatus {
    pub(super) fn ready_reason(&self) -> &str {
        self.conditions.iter().find(|condition| condition.kind == READY).map_or("", |ready| &ready.reason)
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.ready_reason() == SUCCEEDED
    }

    /// Whether Ready is about a run, and not about something that kept one from starting.
    pub(super) fn is_from_a_run(&self) -> bool {
        self.has_succeeded() || serde_json::from_value::<crate::protocol::Reason>(self.ready_reason().into()).is_ok()
    }

    pub(super) fn set_readiness(
        &mut self,
        mut readiness: Readiness,
        spec: &HelmfileSpec,
        generation: Option<i64>,
        now: Timestamp,
    ) {
        readiness.ready.message = truncate(&readiness.ready.message, 4000);
        let mut conditions = readiness.conditions();
        let unreadable = spec.unreadable_durations().join(", ");
        let advice = format!("{unreadable}: not a duration such as 5m, so the default is used");
        conditions.extend(
            (!unreadable.is_empty())
                .then(|| ConditionDraft::new("DurationsValid", ConditionStatus::False, "UsingDefault", advice)),
        );
        self.conditions = condition::stamp(&conditions, &self.conditions, generation, now);
        let (word, reason) = match readiness.ready.status {
            ConditionStatus::True => ("successful", String::new()),
            ConditionStatus::False if readiness.is_stalled || self.is_from_a_run() => {
                ("failed", readiness.ready.message)
            }
            _ => ("pending", readiness.ready.message),
        };
        (self.status, self.reason, self.observed_generation) = (word.into(), reason, generation);
    }

    /// Takes in what a Job was told to do, and what it has said so far. It may be repeated.
    pub(super) fn record_run(&mut self, job: &str, order: &Order, report: &Report) {
        let is_requested = order.requested_at != self.last_handled_reconcile_at || order.task == Task::Sync;
        if self.job != job && (order.inputs != self.last_attempted_inputs || is_requested) {
            (self.failures, self.failed_uninstalls) = (0, 0);
        }
        (self.job, self.last_attempted_inputs) = (job.into(), order.inputs.clone());
        if order.task != Task::Uninstall {
            self.last_attempted_revision.clone_from(&order.revision);
        }
        for release in &report.releases {
            match self.releases.iter_mut().find(|known| known.is(release)) {
                Some(known) => known.clone_from(release),
                None => self.releases.push(release.clone()),
            }
        }
    }

    pub(super) fn record_end(
        &mut self,
        spec: &HelmfileSpec,
        order: &Order,
        report: &Report,
        outcome: &Outcome,
        now: Timestamp,
    ) {
        (self.job, self.runs, self.last_run_time) =
            (String::new(), self.runs.saturating_add(1), Some(condition::whole_seconds(now)));
        self.last_handled_reconcile_at.clone_from(&order.requested_at);
        let is_in = |list: &[Release], release: &Release| list.iter().any(|other| other.is(release));
        if let Outcome::Failed(_) = outcome {
            self.failures = self.failures.saturating_add(1);
            if order.task == Task::Uninstall {
                self.failed_uninstalls = self.failed_uninstalls.saturating_add(1);
                self.failures = self.failures.max(self.failed_uninstalls);
            }
            // A release that was recorded ahead of its install is dropped if the run reports that it was never
            // installed.
            return self
                .releases
                .retain(|own| report.outcome.is_none() || own.revision > 0 || !is_in(&report.releases, own));
        }
        self.failures = 0;
        if order.task == Task::Uninstall {
            self.failed_uninstalls = 0;
            return self.releases.retain(|own| !is_in(&order.releases, own));
        }
        self.releases.retain(|own| {
            spec.options.prune_removed && !is_in(&report.releases, own) && !is_in(&report.unmanaged, own)
        });
        self.releases.iter_mut().for_each(|own| own.removed = true);
        self.releases.extend(report.releases.iter().cloned());
        (self.last_applied_revision, self.last_applied_content) = (order.revision.clone(), order.content.clone());
    }
}
