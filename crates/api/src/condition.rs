//! Status conditions, kept as kstatus and Flux read them.

use flux_operator_manifest::text::truncate;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The released names of [`ConditionDraft`] and [`ConditionStatus`].
pub use self::{ConditionDraft as Finding, ConditionStatus as Truth};

/// The reason of `Ready` when all is well.
pub const SUCCEEDED: &str = "ReconciliationSucceeded";
/// The reason of a condition whose work is under way.
pub const PROGRESSING: &str = "Progressing";
/// The condition that sums an object up.
pub const READY: &str = "Ready";
/// The condition that is true while work goes on or is retried.
pub const RECONCILING: &str = "Reconciling";
/// The condition that is true when only an edit can help.
pub const STALLED: &str = "Stalled";

const MAX_MESSAGE: usize = 32_768;

/// One aspect of an object's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    #[schemars(
        length(max = 316),
        pattern(r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$")
    )]
    pub kind: String,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// The cause, as a stable CamelCase word.
    #[schemars(length(min = 1, max = 1024), pattern(r"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"))]
    pub reason: String,
    /// The cause, for people.
    #[schemars(length(max = MAX_MESSAGE))]
    pub message: String,
    /// When the status last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
    /// The generation of the spec that this is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
}

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    /// It holds.
    True,
    /// It does not hold.
    False,
    /// It is not known yet.
    Unknown,
}

/// A condition before it is stamped with a time and a generation.
#[derive(Clone, Debug, PartialEq)]
pub struct ConditionDraft {
    /// The condition's type, such as Ready.
    pub kind: &'static str,
    /// Whether a condition holds.
    pub status: ConditionStatus,
    /// The cause, as a stable CamelCase word.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
}

impl ConditionDraft {
    /// A draft with these four fields.
    pub fn new(kind: &'static str, status: ConditionStatus, reason: &str, message: impl Into<String>) -> Self {
        Self { kind, status, reason: reason.into(), message: message.into() }
    }
}

/// What an object's `Ready` condition says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Readiness {
    /// The `Ready` condition itself.
    pub ready: ConditionDraft,
    /// Whether it stays failed until the user changes something.
    pub is_stalled: bool,
}

impl Readiness {
    /// The object is as its spec asks.
    pub fn ready(message: impl Into<String>) -> Self {
        Self { ready: ConditionDraft::new(READY, ConditionStatus::True, SUCCEEDED, message), is_stalled: false }
    }

    /// Work is under way.
    pub fn progressing(message: impl Into<String>) -> Self {
        Self { ready: ConditionDraft::new(READY, ConditionStatus::Unknown, PROGRESSING, message), is_stalled: false }
    }

    /// A step has failed. It is retried unless it `is_stalled`.
    pub fn failed(reason: &str, message: impl Into<String>, is_stalled: bool) -> Self {
        Self { ready: ConditionDraft::new(READY, ConditionStatus::False, reason, message), is_stalled }
    }

    /// `Ready`, and with it `Reconciling` or `Stalled`, which kstatus reads first.
    pub fn conditions(&self) -> Vec<ConditionDraft> {
        let companion = match self.ready.status {
            ConditionStatus::True => None,
            ConditionStatus::Unknown => Some((RECONCILING, PROGRESSING)),
            ConditionStatus::False if self.is_stalled => Some((STALLED, self.ready.reason.as_str())),
            ConditionStatus::False => Some((RECONCILING, "ProgressingWithRetry")),
        };
        let companion = companion
            .map(|(kind, reason)| ConditionDraft::new(kind, ConditionStatus::True, reason, &self.ready.message));
        [self.ready.clone()].into_iter().chain(companion).collect()
    }
}

/// The conditions for these drafts. One whose status stays the same keeps its transition time.
pub fn stamp(
    drafts: &[ConditionDraft],
    previous: &[Condition],
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let stamp_one = |draft: &ConditionDraft| {
        let unchanged = previous.iter().find(|old| old.kind == draft.kind && old.status == draft.status);
        Condition {
            kind: draft.kind.into(),
            status: draft.status,
            reason: draft.reason.clone(),
            message: truncate(&draft.message, MAX_MESSAGE),
            last_transition_time: unchanged.map_or(whole_seconds(now), |old| old.last_transition_time),
            observed_generation: generation,
        }
    };
    drafts.iter().map(stamp_one).collect()
}

/// Kubernetes keeps times to the second.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_status_moves_the_transition_time() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ready = |status, message: &str| [ConditionDraft::new(READY, status, "Reason", message)];
        let first = stamp(&ready(ConditionStatus::True, "a"), &[], Some(1), at(1));
        let same = stamp(&ready(ConditionStatus::True, &"b".repeat(40_000)), &first, Some(2), at(2));
        let flipped = stamp(&ready(ConditionStatus::False, "c"), &same, Some(2), at(3));
        assert_eq!((same[0].last_transition_time, same[0].message.len()), (at(1), MAX_MESSAGE));
        assert_eq!(flipped[0].last_transition_time, at(3));
    }
}
