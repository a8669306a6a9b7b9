//! What a reconciliation has come to, and the status and the event that tell of it.

use flux_operator_e2e::api::{Api, path_of};
use flux_operator_e2e::{Object, Value, json, merged};
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;

pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";

pub struct Outcome {
    /// The status of the Ready condition.
    pub ready: &'static str,
    pub reason: &'static str,
    pub message: String,
    /// The other fields of the status.
    pub fields: Value,
}

impl Outcome {
    pub fn new(ready: &'static str, reason: &'static str, message: impl ToString) -> Self {
        Self { ready, reason, message: message.to_string(), fields: json!({}) }
    }

    pub fn with(self, fields: Value) -> Self {
        Self { fields: merged(self.fields, &fields), ..self }
    }

    /// Writes only if there is news, or a request to answer.
    pub fn report(self, api: &Api, object: &Object) {
        let Self { ready, reason, message, fields } = self;
        let old = object.condition("Ready").cloned().unwrap_or_default();
        let is_answered = object["status"]["lastHandledReconcileAt"].as_str() == object.annotation(REQUESTED_AT)
            && object["status"]["observedGeneration"].as_i64() == object.generation();
        if is_answered && old["message"] == *message {
            return;
        }
        let condition = json!({"type": "Ready", "status": ready, "reason": reason, "message": message, "observedGeneration": object.generation(), "lastTransitionTime": when(object)});
        let status = json!({"conditions": [condition], "observedGeneration": object.generation(), "lastHandledReconcileAt": object.annotation(REQUESTED_AT)});
        let patch = json!({"status": merged(fields, &status)});
        if let Err((_, error)) = api.try_patch("stand-in", &format!("{}/status", path_of(object)), &patch) {
            return eprintln!("{}: {error}", object.id());
        }
        let event = json!({
            "metadata": {"generateName": format!("{}.", object.name()).replace('.', "-")},
            "involvedObject": {"apiVersion": object.api_version(), "kind": object.kind(), "namespace": object.namespace(), "name": object.name(), "uid": object.uid()},
            "type": if ready == "False" && reason != "DependencyNotReady" { "Warning" } else { "Normal" },
            "reason": reason, "message": message, "lastTimestamp": when(object), "source": {"component": "stand-in"},
        });
        if ready != "Unknown" {
            let events = format!("/api/v1/namespaces/{}/events", object.namespace());
            let _ = api.send(Method::POST, &events, "application/json", &event);
        }
    }
}

/// What nobody has asked for is dated back, so that the fleet does not look a few seconds old.
pub fn when(object: &Object) -> String {
    let is_untouched = object.annotation(REQUESTED_AT).is_none() && object.generation() == Some(1);
    minutes_ago(if is_untouched { 6 + object.name().bytes().map(i64::from).sum::<i64>() % 50 } else { 0 })
}

pub fn minutes_ago(minutes: i64) -> String {
    format!("{:.0}", Timestamp::now() - SignedDuration::from_mins(minutes))
}
