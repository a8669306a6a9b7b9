//! Telling the outside what a pass found: status, history, events and metrics.

use std::collections::BTreeMap;
use std::time::Instant;

use flux_operator_api::condition::{self, Condition, Finding, READY, Truth};
use flux_operator_api::instance::{Component, is_suspended};
use flux_operator_api::{FluxInstanceStatus, keys};
use flux_operator_apply::Live;
use flux_operator_cluster::Patch;
use flux_operator_manifest::Object;
use flux_operator_runtime::{Backoff, Event, Severity};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Installation;
use crate::failure::{Failure, Setback};
use crate::status::{self, SUCCEEDED, Verdict};
use crate::{Notifications, adoption};

const DISABLED: &str = "ReconciliationDisabled";

pub struct Reporter {
    /// Ours alone to write, so this copy is the truth.
    pub status: FluxInstanceStatus,
    /// What we last sent, and what the API server made of it. An older CRD drops fields.
    written: Option<(FluxInstanceStatus, Value)>,
    setback: Setback,
    round: Option<Round>,
    /// A round stays open while its poll of the artifact runs.
    pub is_polling: bool,
    is_installed: bool,
}

/// One reconciliation as users count them: from a trigger to its outcome, over many passes.
struct Round {
    started: Instant,
    changes: Vec<String>,
}

impl Reporter {
    pub fn new(instance: &Object, backoff: Backoff) -> Self {
        let status = FluxInstanceStatus::deserialize(&instance["status"]).unwrap_or_default();
        let (is_installed, written) =
            (!status.last_applied_revision.is_empty(), Some((status.clone(), instance["status"].clone())));
        Self { status, written, setback: Setback::new(backoff), round: None, is_polling: false, is_installed }
    }

    pub fn begin(&mut self) {
        self.changes();
    }

    /// What the open round has changed in the cluster.
    pub fn changes(&mut self) -> &mut Vec<String> {
        &mut self.round.get_or_insert_with(|| Round { started: Instant::now(), changes: Vec::new() }).changes
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }
}

impl Installation {
    pub(super) async fn report(&mut self, verdict: &Verdict, instances: &Live) {
        self.conclude(verdict);
        let seen = self.shared.report.seen();
        if !self.instance.is_terminating() && !is_suspended(&self.instance) {
            self.tend_shards(&seen);
        }
        self.findings.extend(seen.resource_sets);
        self.findings
            .extend(adoption::unlisted(&seen.foreign_controllers, &self.objects).filter(|_| self.state.is_some()));
        for warning in self
            .findings
            .iter()
            .filter(|finding| is_warning(finding) && self.reporter.condition(finding.kind).is_none())
        {
            self.record_event(Severity::Error, &warning.reason, warning.message.clone());
        }
        self.publish(verdict.findings(), instances).await;
    }

    /// Ready keeps its status, so that suspending fails nobody's health check.
    pub(super) async fn report_suspended(&mut self, instances: &Live) -> Option<Instant> {
        let message = format!("Suspended by the annotation {}; nothing is applied or repaired", keys::RECONCILE);
        let ready = self.reporter.condition(READY);
        if ready.is_none_or(|ready| ready.reason != DISABLED) {
            self.record_event(Severity::Info, DISABLED, message.clone());
        }
        let finding = Finding::new(READY, ready.map_or(Truth::Unknown, |ready| ready.status), DISABLED, message);
        self.reporter.round = None;
        self.changes.start_over();
        self.publish(vec![finding], instances).await;
        self.alarm
    }

    /// Closes the round if the verdict is final. A verdict that changes by itself is a round too.
    fn conclude(&mut self, verdict: &Verdict) {
        let (reason, message) = match verdict {
            Verdict::Progressing(_) => return self.reporter.begin(),
            _ if self.reporter.is_polling && !self.instance.is_terminating() => return,
            Verdict::Ready(message) => (SUCCEEDED.to_owned(), message),
            Verdict::Failed(failure) => (failure.reason.name(), &failure.message),
        };
        let previous = self.reporter.condition(READY);
        let is_same_reason = previous.is_some_and(|ready| ready.reason == reason);
        let is_repeat = is_same_reason
            && previous.is_some_and(|ready| {
                ready.message == *message && ready.observed_generation == self.instance.generation()
            });
        if !is_same_reason {
            self.reporter.begin();
        }
        let Some(Round { started, changes }) = self.reporter.round.take() else { return };
        if !is_repeat || matches!(verdict, Verdict::Ready(_)) {
            self.shared.report.stale.notify_one();
        }
        let status = &mut self.reporter.status;
        status::record(
            &mut status.history,
            &status.last_attempted_revision,
            &reason,
            started.elapsed(),
            Timestamp::now(),
        );
        self.shared.metrics.count_reconciliation(started.elapsed(), (reason != SUCCEEDED).then(|| reason.clone()));
        match verdict {
            Verdict::Ready(_) if changes.is_empty() => self.record_event(Severity::Info, &reason, message.clone()),
            Verdict::Ready(_) => {
                let version = self.reporter.status.last_applied_revision.split('@').next().unwrap_or_default();
                let action = if self.reporter.is_installed { "updated" } else { "installed" };
                self.announce(Severity::Info, &reason, format!("Flux {version} {action}\n{}", changes.join("\n")));
                self.reporter.is_installed = true;
            }
            _ if is_repeat => {}
            _ => self.announce(Severity::Error, &reason, message.clone()),
        }
    }

    async fn publish(&mut self, mut findings: Vec<Finding>, instances: &Live) {
        findings.append(&mut self.findings);
        let (status, generation) = (&mut self.reporter.status, self.instance.generation());
        status.conditions = condition::stamp(&findings, &status.conditions, generation, Timestamp::now());
        status.observed_generation = generation;
        if self.reporter.setback.hold().is_ok()
            && let Err(failure) = self.write_status(instances).await
        {
            tracing::warn!(error = %failure, "the status is out of date");
        }
        self.wake_at(self.reporter.setback.retry_at());
    }

    /// Sends the status, unless the API server has it already.
    pub(super) async fn write_status(&mut self, instances: &Live) -> Result<(), Failure> {
        self.reporter.status.inventory = self.inventory.to_status();
        let stored = instances.get(&self.instance.id());
        let is_stored = |(sent, answer): &(FluxInstanceStatus, Value)| {
            *sent == self.reporter.status && stored.as_ref().is_some_and(|stored| stored["status"] == *answer)
        };
        if self.reporter.written.as_ref().is_some_and(is_stored) {
            return Ok(());
        }
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": self.instance.uid()},
            {"op": "add", "path": "/status", "value": self.reporter.status},
        ]);
        let result = self.instances().patch_status(self.instance.name(), Patch::Json(patch)).await;
        let written =
            self.reporter.setback.note(result.map_err(|error| Failure::from(error).context("cannot write status")))?;
        self.reporter.written = Some((self.reporter.status.clone(), written["status"].clone()));
        instances.record(written);
        Ok(())
    }

    /// An event for Kubernetes alone.
    pub(super) fn record_event(&self, severity: Severity, reason: &str, message: String) {
        self.emit(severity, reason, message, None);
    }

    /// An event that Flux's alerts see as well.
    pub(super) fn announce(&self, severity: Severity, reason: &str, message: String) {
        let address = match &self.shared.options.notifications {
            Notifications::To(address) => Some(address.clone()),
            Notifications::Off => None,
            Notifications::Derived => self
                .valid
                .as_ref()
                .filter(|instance| instance.spec.has(Component::Notification))
                .map(flux_operator_render::events_address),
        };
        self.emit(severity, reason, message, address);
    }

    fn emit(&self, severity: Severity, reason: &str, message: String, forward_to: Option<String>) {
        let revision = Some(&self.reporter.status.last_attempted_revision).filter(|revision| !revision.is_empty());
        let metadata = BTreeMap::from_iter(revision.map(|revision| (keys::REVISION.to_owned(), revision.clone())));
        self.shared
            .events
            .publish(&self.instance, Event { severity, reason: reason.into(), message, metadata, forward_to });
    }
}

fn is_warning(finding: &Finding) -> bool {
    matches!(
        finding.kind,
        "PatchesMatched"
            | "AnnotationsValid"
            | "SyncWellFormed"
            | "Discoverable"
            | "ArtifactsPrivate"
            | "VersionSupported"
            | "CRDsRetained"
            | "SourcesRetained"
            | "DriftContested"
            | "UnmanagedControllers"
            | "ObjectsStranded"
            | "ReferencesSplit"
            | "ResourceSetsIgnored"
    )
}
