//! Status conditions, kept as kstatus and Flux read them.

use flux_operator_manifest::text::truncate;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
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
    pub status: Truth,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    Unknown,
}

/// A condition before it is stamped with a time and a generation.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: &'static str,
    pub status: Truth,
    pub reason: String,
    pub message: String,
}

impl Finding {
    pub fn new(kind: &'static str, status: Truth, reason: &str, message: impl Into<String>) -> Self {
        Self { kind, status, reason: reason.into(), message: message.into() }
    }
}

/// The conditions for these findings. One whose status stays the same keeps its transition time.
pub fn stamp(findings: &[Finding], previous: &[Condition], generation: Option<i64>, now: Timestamp) -> Vec<Condition> {
    let stamp_one = |finding: &Finding| {
        let unchanged = previous.iter().find(|old| old.kind == finding.kind && old.status == finding.status);
        Condition {
            kind: finding.kind.into(),
            status: finding.status,
            reason: finding.reason.clone(),
            message: truncate(&finding.message, MAX_MESSAGE),
            last_transition_time: unchanged.map_or(whole_seconds(now), |old| old.last_transition_time),
            observed_generation: generation,
        }
    };
    findings.iter().map(stamp_one).collect()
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
        let ready = |status, message: &str| [Finding::new(READY, status, "Reason", message)];
        let first = stamp(&ready(Truth::True, "a"), &[], Some(1), at(1));
        let same = stamp(&ready(Truth::True, &"b".repeat(40_000)), &first, Some(2), at(2));
        let flipped = stamp(&ready(Truth::False, "c"), &same, Some(2), at(3));
        assert_eq!((same[0].last_transition_time, same[0].message.len()), (at(1), MAX_MESSAGE));
        assert_eq!(flipped[0].last_transition_time, at(3));
    }
}
