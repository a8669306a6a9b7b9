//! What an object says has gone wrong, seen through retries and rollbacks.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use jiff::Timestamp;
use serde_json::Value;

use crate::finding::Finding;
use crate::inquiry::Inquiry;
use crate::node::{Node, time};

const UNDER_WAY: [&str; 3] = ["Progressing", "ProgressingWithRetry", "HealthCheckCanceled"];

pub struct Failure {
    pub reason: String,
    pub message: String,
    pub since: Option<Timestamp>,
    /// Whether a HelmRelease will not try again by itself.
    pub is_out_of_retries: bool,
}

impl Failure {
    pub fn of(inquiry: &Inquiry<'_>, node: &Node, object: &Object) -> Option<Self> {
        let ready = object.condition("Ready").filter(|_| node.ready.as_ref().is_some_and(|ready| ready.is_current))?;
        let false_one = |kind| object.condition(kind).filter(|condition| condition["status"] == "False");
        let stall = object
            .condition("Stalled")
            .filter(|stalled| stalled["status"] == "True")
            .map(|stalled| text(&stalled["reason"]));
        let is_out_of_retries = matches!(stall, Some("RetriesExceeded" | "MissingRollbackTarget"));
        let read = |condition: &Value| Self {
            reason: text(&condition["reason"]).into(),
            message: text(&condition["message"]).into(),
            since: time(&condition["lastTransitionTime"]),
            is_out_of_retries,
        };
        match (text(&ready["status"]), text(&ready["reason"])) {
            // After a remediation, Ready tells of that, and not of the error.
            ("False", "RollbackSucceeded" | "UninstallSucceeded") => {
                Some(read(false_one("Released").or(false_one("TestSuccess")).unwrap_or(ready)))
            }
            ("False", reason) if !UNDER_WAY.contains(&reason) => Some(read(ready)),
            ("Unknown", _) if node.id.kind == "Kustomization" => Self::of_last_try(inquiry, node, object),
            _ => None,
        }
    }

    /// A failing Kustomization says Unknown while it tries again, which with health checks is most of the time.
    fn of_last_try(inquiry: &Inquiry<'_>, node: &Node, object: &Object) -> Option<Self> {
        let (status, last) = (&object["status"], &object["status"]["history"][0]);
        let reason = text(&last["lastReconciledStatus"]);
        let is_checking = text(&object.condition("Reconciling")?["message"]).contains("health checks");
        let has_failed = reason == "HealthCheckFailed"
            || (!is_checking && ["ReconciliationFailed", "PruneFailed"].contains(&reason));
        (has_failed && last["metadata"]["revision"] == status["lastAttemptedRevision"]).then(|| Self {
            reason: reason.into(),
            message: inquiry.warning(&node.id).unwrap_or_default().into(),
            since: time(&last["firstReconciled"]),
            is_out_of_retries: false,
        })
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// The text between two others in the message.
    pub fn between(&self, start: &str, end: &str) -> Option<&str> {
        Some(self.message.split_once(start)?.1.split_once(end)?.0)
    }

    /// Gives a finding this failure as its evidence.
    pub fn prove(&self, finding: Finding) -> Finding {
        finding.evidence(format!("{}: {}", self.reason, self.message).trim_end_matches([':', ' '])).since(self.since)
    }
}
