//! From a run's start and end to the status. Nothing here reads a clock or the cluster.

use flux_operator_api::condition::{self, Finding, READY, RECONCILING, STALLED, Truth};
use flux_operator_manifest::text::truncate;
use jiff::Timestamp;

use crate::api::{HelmfileSpec, HelmfileStatus, Release};
use crate::protocol::{Order, Outcome, Report, Task};

pub const SUCCEEDED: &str = "ReconciliationSucceeded";
const PROGRESSING: &str = "Progressing";

/// What Ready says.
#[derive(Clone, Debug)]
pub enum Verdict {
    Ready(String),
    Running(String),
    /// No run can start until something else is there.
    Waiting(&'static str, String),
    Failed {
        reason: String,
        message: String,
        is_final: bool,
    },
}

impl HelmfileStatus {
    pub(super) fn ready_reason(&self) -> &str {
        self.conditions.iter().find(|condition| condition.kind == READY).map_or("", |ready| &ready.reason)
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.ready_reason() == SUCCEEDED
    }

    /// Whether the last word is that of a run, and not of something that kept one from starting.
    pub(super) fn is_from_a_run(&self) -> bool {
        self.has_succeeded() || serde_json::from_value::<crate::protocol::Reason>(self.ready_reason().into()).is_ok()
    }

    pub(super) fn tell(&mut self, verdict: &Verdict, spec: &HelmfileSpec, generation: Option<i64>, now: Timestamp) {
        let (truth, word, reason, message, companion) = match verdict {
            Verdict::Ready(message) => (Truth::True, "successful", SUCCEEDED, message, None),
            Verdict::Running(message) => {
                (Truth::Unknown, "pending", PROGRESSING, message, Some((RECONCILING, PROGRESSING)))
            }
            Verdict::Waiting(reason, message) => {
                (Truth::False, "pending", *reason, message, Some((RECONCILING, "ProgressingWithRetry")))
            }
            Verdict::Failed { reason, message, is_final } => {
                let companion =
                    if *is_final { (STALLED, reason.as_str()) } else { (RECONCILING, "ProgressingWithRetry") };
                (Truth::False, "failed", reason.as_str(), message, Some(companion))
            }
        };
        let message = truncate(message, 4000);
        let mut findings = vec![Finding::new(READY, truth, reason, &message)];
        findings.extend(companion.map(|(kind, reason)| Finding::new(kind, Truth::True, reason, &message)));
        let unreadable = spec.unreadable_durations().join(", ");
        let advice = format!("{unreadable}: not a duration such as 5m, so the default is used");
        findings.extend(
            (!unreadable.is_empty()).then(|| Finding::new("DurationsValid", Truth::False, "UsingDefault", advice)),
        );
        self.conditions = condition::stamp(&findings, &self.conditions, generation, now);
        (self.status, self.observed_generation) = (word.into(), generation);
        self.reason = if truth == Truth::True { String::new() } else { message };
    }

    /// Takes in what a Job was told to do, and what it has said so far. It may be repeated.
    pub(super) fn note_run(&mut self, job: &str, order: &Order, report: &Report) {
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

    pub(super) fn note_end(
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
            // What was written ahead goes, if the run has seen that it never came.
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
