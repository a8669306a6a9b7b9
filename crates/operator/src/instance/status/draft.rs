//! A status that has not yet been compared with the last one.

use std::time::Instant;

use flux_operator_api::condition::{ConditionDraft, ConditionStatus, Readiness};
use flux_operator_manifest::Object;
use flux_operator_runtime::Severity;
use flux_operator_runtime::controller::{Now, Retryable};

use super::conditions::{RIGHTS_MISSING, Row};
use crate::failure::{Failure, Reason};
use crate::instance::change::Inputs;
use crate::instance::observed::Observed;
use crate::instance::results::Results;
use crate::instance::state::Stored;
use crate::messages::AssignmentConfig;

/// All that a draft is made from.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub instance: &'a Object,
    pub inputs: &'a Inputs,
    pub stored: Option<&'a Stored>,
    pub observed: &'a Observed,
    pub results: &'a Results,
    pub now: Now,
}

#[derive(Default)]
pub struct Draft {
    /// `None` for an instance that is suspended, or may now go.
    pub readiness: Option<Readiness>,
    /// The other conditions, and whether each is a warning.
    pub conditions: Vec<(ConditionDraft, bool)>,
    pub notices: Vec<Notice>,
    pub deadlines: Vec<Instant>,
    /// Whether a poll of the artifact is awaited, which keeps the reconciliation open.
    pub is_polling: bool,
    pub is_finalized: bool,
    /// Whether the pass has not looked at what the other conditions say, so that they stay as they are.
    pub is_partial: bool,
    pub assignment: Option<AssignmentConfig>,
}

/// An event before it has its metadata.
pub struct Notice {
    pub severity: Severity,
    pub reason: String,
    pub message: String,
    /// Whether Flux's alerts see it, as well as Kubernetes.
    pub is_alert: bool,
}

pub fn readiness_of(failure: &Failure) -> Readiness {
    Readiness::failed(failure.reason.as_str(), &failure.message, failure.is_stalled())
}

impl Draft {
    /// The draft of a pass that has ended in an error. During a deletion, any failure is the uninstall's.
    pub fn of_error(instance: &Object, error: impl Into<Failure>) -> Self {
        let failure = error.into();
        let failure = if instance.is_terminating() { failure.because(Reason::UninstallFailed) } else { failure };
        Self { readiness: Some(readiness_of(&failure)), is_partial: !instance.is_terminating(), ..Self::default() }
    }

    pub fn progressing(message: String) -> Self {
        Self { readiness: Some(Readiness::progressing(message)), ..Self::default() }
    }

    /// A missing right is the likely cause of whatever is not ready, and the API server's refusals often do not name it.
    pub fn note_missing_rights(&mut self, missing: Option<String>) {
        let Some(missing) = missing else { return };
        let is_stuck = |ready: &ConditionDraft| match ready.status {
            ConditionStatus::True => false,
            ConditionStatus::Unknown => self.is_polling,
            ConditionStatus::False => [Reason::ReconciliationFailed, Reason::ArtifactFailed, Reason::MigrationFailed]
                .iter()
                .any(|one| one.as_str() == ready.reason),
        };
        if let Some(stuck) = self.readiness.as_ref().map(|readiness| &readiness.ready).filter(|ready| is_stuck(ready)) {
            let message = format!("{missing}.\n{}", stuck.message);
            self.readiness = Some(Readiness::failed(RIGHTS_MISSING.reason, message, false));
        }
        self.add(RIGHTS_MISSING, missing);
    }

    pub(super) fn condition(&mut self, kind: &str) -> Option<&mut ConditionDraft> {
        self.conditions.iter_mut().map(|(condition, _)| condition).find(|condition| condition.kind == kind)
    }

    pub(super) fn add(&mut self, row: Row, message: impl Into<String>) {
        self.conditions.push((ConditionDraft::new(row.kind, row.status, row.reason, message), row.is_warning));
    }

    /// Adds the condition, unless the list that its message is made from is empty.
    pub(super) fn add_for(&mut self, row: Row, list: &str, message: impl Into<String>) {
        if !list.is_empty() {
            self.add(row, message);
        }
    }

    /// Adds an event for Kubernetes alone.
    pub(super) fn record(&mut self, severity: Severity, reason: &str, message: impl Into<String>) {
        self.notices.push(Notice { severity, reason: reason.into(), message: message.into(), is_alert: false });
    }

    /// Adds an event that Flux's alerts see as well.
    pub(super) fn alert(&mut self, severity: Severity, reason: &str, message: impl Into<String>) {
        self.notices.push(Notice { severity, reason: reason.into(), message: message.into(), is_alert: true });
    }
}
