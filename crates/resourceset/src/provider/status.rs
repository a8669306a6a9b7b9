//! A provider's status and events. Nothing here does I/O.

use flux_operator_api::condition::{self, ConditionStatus, READY, Readiness};
use flux_operator_api::provider::{NextSchedule, ResourceSetInputProviderStatus};
use flux_operator_api::{FieldError, keys};
use flux_operator_manifest::Object;
use flux_operator_providers::{Error, Export};
use flux_operator_runtime::controller::Outcome;
use flux_operator_runtime::{Event, Severity};
use jiff::Timestamp;
use serde_json::json;

use crate::failure::FAILED;

const TOO_LARGE: &str = "InvalidExportedInputs";
const SKIPPED: &str = "SkippedDueToSchedule";
/// etcd takes requests of 1.5 MiB, and the conditions and managed fields need some of that.
const MAX_OBJECT: usize = (1536 - 32) << 10;

/// How an attempt to list has ended.
pub enum Finding {
    Listed(Export, Timestamp),
    Failed(String),
    Stalled(&'static str, String),
    /// No window is open before this time.
    Skipped(Option<Timestamp>),
}

impl Finding {
    pub fn invalid_spec(error: FieldError) -> Self {
        Self::Stalled("InvalidSpec", error.to_string())
    }

    pub fn invalid_schedule(error: FieldError) -> Self {
        Self::Stalled("InvalidSchedule", error.to_string())
    }

    pub fn of(result: Result<Export, Error>, listed_at: Timestamp, provider: &Object) -> Self {
        let export = match result {
            Ok(export) => export,
            Err(Error::Spec(error)) => return Self::invalid_spec(error),
            Err(error) => return Self::Failed(error.to_string()),
        };
        // kubectl keeps a second copy of the spec in an annotation.
        let own = 2 * provider["spec"].to_string().len() + provider["metadata"].to_string().len();
        // The API server stores each of these signs as six bytes.
        let text = json!(export.inputs).to_string();
        let (size, room) = (text.len() + 5 * text.matches(['<', '>', '&']).count(), MAX_OBJECT.saturating_sub(own));
        if size <= room {
            return Self::Listed(export, listed_at);
        }
        let (size, room) = (size >> 10, room >> 10);
        let message =
            format!("the inputs take {size} KiB, and the object has room for {room}; lower spec.filter.limit");
        Self::Stalled(TOO_LARGE, message)
    }
}

pub struct Status<'a> {
    provider: &'a Object,
    status: ResourceSetInputProviderStatus,
    now: Timestamp,
    /// Each with whether alerts should see it.
    events: Vec<(Severity, &'static str, String, bool)>,
}

impl<'a> Status<'a> {
    pub fn new(provider: &'a Object, status: ResourceSetInputProviderStatus, now: Timestamp) -> Self {
        Self { provider, status, now, events: Vec::new() }
    }

    pub fn stored(&self) -> &ResourceSetInputProviderStatus {
        &self.status
    }

    /// Whether a request asks to list even outside a window.
    pub fn is_forced(&self) -> bool {
        forced_at(self.provider).is_some_and(|at| at != self.status.last_handled_force_at)
    }

    /// A routine listing leaves the conditions as they are while it runs.
    pub fn begin(&mut self) {
        let is_current =
            |one: &condition::Condition| one.kind == READY && one.observed_generation == self.provider.generation();
        if !self.status.conditions.iter().any(is_current) {
            self.set(&Readiness::progressing("Listing"));
        }
    }

    /// `served` is the provider as it was when the attempt began. Only a listing changes the inputs.
    pub fn conclude(&mut self, served: &Object, finding: Finding) {
        let kept = match (self.status.last_listed_at, self.status.last_exported_revision.is_empty()) {
            (_, true) => "Nothing has been listed yet".into(),
            (Some(at), _) => format!("The inputs listed at {at} stay in use"),
            (None, _) => "The last inputs stay in use".into(),
        };
        let before = self.status.conditions.iter().find(|one| one.kind == READY).cloned();
        let readiness = match finding {
            Finding::Listed(export, at) => self.take(export, at, before.as_ref().map_or("", |ready| &ready.message)),
            Finding::Failed(problem) => self.fail(FAILED, format!("{problem}. {kept}"), false),
            Finding::Stalled(reason, problem) => self.fail(reason, format!("{problem}. {kept}"), true),
            Finding::Skipped(until) => {
                let message = format!(
                    "No window of the schedule is open{}",
                    until.map_or(String::new(), |at| format!(" before {at}"))
                );
                self.events.push((Severity::Info, SKIPPED, message.clone(), true));
                let has_listed =
                    |ready: &condition::Condition| [condition::SUCCEEDED, FAILED, TOO_LARGE].contains(&&*ready.reason);
                match before.filter(has_listed) {
                    Some(ready) if ready.status == ConditionStatus::True => Readiness::ready(ready.message),
                    Some(ready) => Readiness::failed(&ready.reason, ready.message, ready.reason == TOO_LARGE),
                    None => {
                        let mut readiness = Readiness::ready(message);
                        readiness.ready.reason = SKIPPED.into();
                        readiness
                    }
                }
            }
        };
        self.set(&readiness);
        (self.status.observed_generation, self.status.next_schedule) = (self.provider.generation(), None);
        served
            .annotation(keys::REQUESTED_AT)
            .into_iter()
            .for_each(|at| self.status.last_handled_reconcile_at = at.into());
        forced_at(served).into_iter().for_each(|at| self.status.last_handled_force_at = at.into());
    }

    pub fn plan(&mut self, next: Option<NextSchedule>) {
        self.status.next_schedule = next;
    }

    fn take(&mut self, export: Export, listed_at: Timestamp, last_message: &str) -> Readiness {
        let count = export.inputs.len();
        let summary = format!("Exported {count} input set{}", if count == 1 { "" } else { "s" });
        let is_new = export.revision != self.status.last_exported_revision;
        let message = [std::slice::from_ref(&summary), &export.warnings].concat().join(". ");
        if is_new || message != last_message {
            self.events.push((Severity::Info, condition::SUCCEEDED, summary, is_new));
        }
        let news = export.warnings.into_iter().filter(|warning| !last_message.contains(warning));
        self.events.extend(news.map(|warning| (Severity::Error, "InputsWarning", warning, false)));
        (self.status.exported_inputs, self.status.last_exported_revision) = (export.inputs, export.revision);
        self.status.last_listed_at = Some(condition::whole_seconds(listed_at));
        Readiness::ready(message)
    }

    fn fail(&mut self, reason: &'static str, message: String, is_stalled: bool) -> Readiness {
        // The end of a rate limit moves with each refusal, and is no news.
        if !self
            .status
            .conditions
            .iter()
            .any(|one| one.message.split(" until ").next() == message.split(" until ").next())
        {
            self.events.push((Severity::Error, reason, message.clone(), true));
        }
        Readiness::failed(reason, message, is_stalled)
    }

    fn set(&mut self, readiness: &Readiness) {
        self.status.conditions =
            condition::stamp(&readiness.conditions(), &self.status.conditions, self.provider.generation(), self.now);
    }

    pub fn into_outcome(self, alerts: Option<String>) -> Outcome {
        let event = |(severity, reason, message, is_forwarded): (_, &str, _, bool)| {
            let metadata = [
                (keys::REVISION, self.status.last_exported_revision.clone()),
                (keys::TOKEN, fastrand::u128(..).to_string()),
            ];
            Event {
                severity,
                reason: reason.into(),
                message,
                metadata: metadata
                    .into_iter()
                    .filter(|(_, value)| !value.is_empty())
                    .map(|(key, value)| (key.into(), value))
                    .collect(),
                forward_to: alerts.clone().filter(|_| is_forwarded),
            }
        };
        let mut outcome = Outcome::default();
        (outcome.events, outcome.status) = (self.events.into_iter().map(event).collect(), Some(json!(self.status)));
        outcome
    }
}

fn forced_at(provider: &Object) -> Option<&str> {
    provider.annotation(keys::FORCE_AT).filter(|at| Some(*at) == provider.annotation(keys::REQUESTED_AT))
}
