//! From what a pass found to conditions and history. Nothing here reads a clock or the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_api::condition::{Finding, READY, RECONCILING, STALLED, Truth, whole_seconds};
use flux_operator_api::instance::Snapshot;
use flux_operator_api::{FieldError, duration};
use flux_operator_render::{Warning, WarningKind};
use jiff::Timestamp;

use crate::failure::{Failure, Retry};

pub const SUCCEEDED: &str = "ReconciliationSucceeded";
pub const PROGRESSING: &str = "Progressing";
const HISTORY_LENGTH: usize = 5;

/// What Ready says.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Ready(String),
    Progressing(String),
    Failed(Failure),
}

impl Verdict {
    /// Ready, and with it Reconciling or Stalled, which kstatus reads first.
    pub fn findings(&self) -> Vec<Finding> {
        match self {
            Self::Ready(message) => vec![Finding::new(READY, Truth::True, SUCCEEDED, message)],
            Self::Progressing(message) => {
                vec![
                    Finding::new(READY, Truth::Unknown, PROGRESSING, message),
                    Finding::new(RECONCILING, Truth::True, PROGRESSING, message),
                ]
            }
            Self::Failed(Failure { reason, message, retry, .. }) => {
                let companion = match retry {
                    Retry::Stalled => Finding::new(STALLED, Truth::True, &reason.name(), message),
                    _ => Finding::new(RECONCILING, Truth::True, "ProgressingWithRetry", message),
                };
                vec![Finding::new(READY, Truth::False, &reason.name(), message), companion]
            }
        }
    }
}

/// One condition for each kind of warning. None of them affects Ready.
pub fn warnings(warnings: &[Warning]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for Warning { kind, message } in warnings {
        let (condition, reason) = match kind {
            WarningKind::PatchMatchedNothing => ("PatchesMatched", "NoMatch"),
            WarningKind::ImagesNotPinned => ("ImagesPinned", "NoDigest"),
            WarningKind::ArtifactsExposed => ("ArtifactsPrivate", "ExposedOnNode"),
            WarningKind::SuspectSync => ("SyncWellFormed", "LikelyMistake"),
            WarningKind::HiddenByLabel => ("Discoverable", "LabelOverridden"),
            _ => ("VersionSupported", "UnknownMinor"),
        };
        match findings.iter_mut().find(|finding| finding.kind == condition) {
            Some(finding) => finding.message += &format!("\n{message}"),
            None => findings.push(Finding::new(condition, Truth::False, reason, message)),
        }
    }
    findings
}

/// The warning for annotations whose values were replaced by their defaults.
pub fn invalid_annotations(errors: &[FieldError]) -> Option<Finding> {
    let message = errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    (!errors.is_empty()).then(|| Finding::new("AnnotationsValid", Truth::False, "DefaultUsed", message))
}

/// Counts an outcome of a revision, and moves its entry to the front.
pub fn record(history: &mut Vec<Snapshot>, revision: &str, outcome: &str, took: Duration, now: Timestamp) {
    let Some((version, digest)) = revision.split_once('@') else { return };
    let earlier = history
        .iter()
        .position(|entry| entry.digest == digest && entry.last_reconciled_status == outcome)
        .map(|index| history.remove(index));
    let now = whole_seconds(now);
    let entry = Snapshot {
        digest: digest.into(),
        first_reconciled: earlier.as_ref().map_or(now, |entry| entry.first_reconciled),
        last_reconciled: now,
        last_reconciled_duration: duration::format(Duration::new(took.as_secs(), took.subsec_millis() * 1_000_000)),
        last_reconciled_status: outcome.into(),
        total_reconciliations: earlier.map_or(1, |entry| entry.total_reconciliations.saturating_add(1)),
        metadata: BTreeMap::from([("flux".into(), version.into())]),
    };
    history.insert(0, entry);
    history.truncate(HISTORY_LENGTH);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_counts_repeats_and_keeps_five() {
        let mut history = Vec::new();
        for (second, digest) in [1, 2, 3, 4, 5, 6, 3].into_iter().enumerate() {
            let now = Timestamp::from_second(second as i64).unwrap();
            record(&mut history, &format!("v2.8.0@{digest}"), SUCCEEDED, Duration::from_micros(1_500_900), now);
        }
        assert_eq!(history.iter().map(|entry| entry.digest.as_str()).collect::<Vec<_>>(), ["3", "6", "5", "4", "2"]);
        let Snapshot { first_reconciled, last_reconciled, total_reconciliations, last_reconciled_duration, .. } =
            &history[0];
        assert_eq!((first_reconciled.as_second(), last_reconciled.as_second(), *total_reconciliations), (2, 6, 2));
        assert_eq!(last_reconciled_duration, "1.5s");
    }
}
