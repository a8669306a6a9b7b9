//! Comparing a draft with the last status: which reconciliation has ended, and which events are new.

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_api::condition::{self, ConditionDraft, ConditionStatus, READY, RECONCILING, Readiness, STALLED};
use flux_operator_api::keys;
use flux_operator_manifest::Object;
use flux_operator_runtime::controller::{Now, Outcome};
use flux_operator_runtime::{Event, Severity};

use super::conditions::RIGHTS_MISSING;
use super::draft::{Draft, Notice};
use super::history;
use super::memory::{Reconciliation, StatusState};

#[derive(Default)]
pub struct Conclusion {
    /// All but the status, which is in the [`StatusState`].
    pub outcome: Outcome,
    /// Set if a reconciliation has ended: how long it took, and its reason if it failed.
    pub ended: Option<(Duration, Option<String>)>,
    pub refreshes_report: bool,
}

/// `began` is when the pass began, and `now` is when it has ended.
pub fn conclude(mut draft: Draft, instance: &Object, memory: &mut StatusState, began: Now, now: Now) -> Conclusion {
    let (mut conclusion, readiness) = (Conclusion::default(), draft.readiness.take());
    match readiness.as_ref().map(|readiness| &readiness.ready) {
        Some(ready) if ready.status == ConditionStatus::Unknown => _ = memory.begin(now),
        Some(ready) if !draft.is_polling => {
            end_reconciliation(ready, instance, memory, now, &mut draft, &mut conclusion)
        }
        _ => {}
    }
    let mut conditions = readiness.as_ref().map(Readiness::conditions).unwrap_or_default();
    for (condition, is_warning) in std::mem::take(&mut draft.conditions) {
        if is_warning && memory.condition(condition.kind).is_none() {
            draft.record(Severity::Error, &condition.reason, &condition.message);
        }
        conditions.push(condition);
    }
    let status = &mut memory.status;
    let stamped = condition::stamp(&conditions, &status.conditions, instance.generation(), now.timestamp);
    let earlier = std::mem::replace(&mut status.conditions, stamped).into_iter();
    status.conditions.extend(
        earlier.filter(|old| {
            draft.is_partial && ![READY, RECONCILING, STALLED, RIGHTS_MISSING.kind].contains(&&*old.kind)
        }),
    );
    status.observed_generation = instance.generation();

    let revision = Some(&status.last_attempted_revision).filter(|revision| !revision.is_empty());
    let metadata = BTreeMap::from_iter(revision.map(|revision| (keys::REVISION.to_owned(), revision.clone())));
    let event = |Notice { severity, reason, message, is_alert }| Event {
        severity,
        reason,
        message,
        metadata: metadata.clone(),
        forward_to: memory.alerts_address.clone().filter(|_| is_alert),
    };
    conclusion.outcome.events = draft.notices.into_iter().map(event).collect();
    // A deadline that expired during this pass still causes a requeue, because its step may have run just before it expired.
    conclusion.outcome.requeue_at = draft.deadlines.into_iter().filter(|deadline| *deadline >= began.instant).min();
    conclusion.outcome.is_finalized = draft.is_finalized;
    conclusion
}

/// A final `Ready` ends the open reconciliation. A reason that changes with no trigger counts as one too.
fn end_reconciliation(
    ready: &ConditionDraft,
    instance: &Object,
    memory: &mut StatusState,
    now: Now,
    draft: &mut Draft,
    conclusion: &mut Conclusion,
) {
    let (reason, message, is_ready) = (&ready.reason, &ready.message, ready.status == ConditionStatus::True);
    let is_repeat =
        memory.current(READY, instance).is_some_and(|last| last.reason == *reason && last.message == *message);
    if memory.condition(READY).is_none_or(|last| last.reason != *reason) {
        memory.begin(now);
    }
    let Some(Reconciliation { started, changes }) = memory.reconciliation.take() else { return };
    let (status, took) = (&mut memory.status, now.instant.saturating_duration_since(started));
    history::record(&mut status.history, &status.last_attempted_revision, reason, took, now.timestamp);
    (conclusion.ended, conclusion.refreshes_report) =
        (Some((took, (!is_ready).then(|| reason.clone()))), is_ready || !is_repeat);
    if is_ready && changes.is_empty() {
        draft.record(Severity::Info, reason, message);
    } else if is_ready {
        let version = status.last_applied_revision.split('@').next().unwrap_or_default();
        let action = if std::mem::replace(&mut memory.is_installed, true) { "updated" } else { "installed" };
        draft.alert(Severity::Info, reason, format!("Flux {version} {action}\n{}", changes.join("\n")));
    } else if !is_repeat {
        draft.alert(Severity::Error, reason, message);
    }
}
