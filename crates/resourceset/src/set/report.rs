//! A set's status and events.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, ConditionDraft, ConditionStatus, READY, Readiness, SUCCEEDED};
use flux_operator_api::v1::{self, InventoryEntry, Settings, Snapshot};
use flux_operator_api::{duration, keys};
use flux_operator_apply::Desired;
use flux_operator_cluster::Error;
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, digest};
use flux_operator_runtime::controller::Outcome;
use flux_operator_runtime::{Event, Severity};
use serde_json::json;

use super::state::Work;
use crate::Failure;

impl Work<'_, '_> {
    pub(super) fn requeue(&mut self, at: Instant) {
        self.outcome.requeue_at = self.outcome.requeue_at.into_iter().chain([at]).min();
    }

    pub(super) fn publish(&mut self, severity: Severity, reason: &str, message: String, is_for_alerts: bool) {
        let revision = self.local.wanted.as_ref().map(|wanted| (keys::REVISION.to_owned(), wanted.digest.clone()));
        let forward_to = if is_for_alerts { (self.context.alerts)() } else { None };
        self.outcome.events.push(Event {
            severity,
            reason: reason.into(),
            message,
            metadata: revision.into_iter().collect(),
            forward_to,
        });
    }

    pub(super) fn announce_changes(&mut self) {
        let changes =
            self.local.rollout.as_mut().map(|rollout| std::mem::take(&mut rollout.changes)).unwrap_or_default();
        if !changes.is_empty() {
            self.publish(Severity::Info, "ApplySucceeded", changes.join("\n"), true);
        }
    }

    /// Records how a rollout has ended, and when the next is due.
    pub fn conclude(&mut self, result: Result<(), Failure>) {
        self.announce_changes();
        let (now, options, rollout) = (Instant::now(), &self.context.options, self.local.rollout.take());
        let took = rollout.as_ref().map_or(Duration::ZERO, |rollout| rollout.began.elapsed());
        let digest = match (&rollout, &self.local.wanted) {
            (Some(_), Some(wanted)) => wanted.digest.clone(),
            _ => digest::sha256(self.set["spec"].to_string()),
        };
        let reason = result.as_ref().map_or_else(|failure| failure.reason, |()| SUCCEEDED);
        let is_waiting = result.as_ref().is_err_and(Failure::is_waiting);
        if !is_waiting {
            let counts = rollout.as_ref().map(|rollout| rollout.counts.clone()).unwrap_or_default();
            Snapshot::new(&digest, reason, took, self.pass.now.timestamp, counts).count_in(&mut self.status.history);
        }
        let is_repeat = self.local.retry.failure() == result.as_ref().err();
        let routine = self.settings.interval.map(|interval| now + options.flags.jitter(interval));
        let result = self.local.retry.record(result);
        self.local.next_rollout =
            if is_waiting { Some(now + options.requeue_dependency) } else { self.local.retry.retry_at().or(routine) };
        match (result, rollout) {
            (Ok(()), rollout) => {
                self.status.last_applied_revision = digest;
                self.status.last_applied_selectors = rollout.map(|rollout| rollout.selectors).unwrap_or_default();
                let message = format!(
                    "Reconciliation finished in {}",
                    duration::format(Duration::from_millis(took.as_millis() as u64))
                );
                self.set_readiness(&Readiness::ready(&message));
                self.publish(Severity::Info, SUCCEEDED, message, false);
            }
            (Err(failure), rollout) => {
                // One that has only its wait left goes on, so that the set is ready as soon as its objects are.
                self.local.rollout = rollout.filter(|rollout| rollout.has_failed);
                if !is_repeat {
                    self.publish(
                        if is_waiting { Severity::Info } else { Severity::Error },
                        reason,
                        failure.message,
                        true,
                    );
                }
            }
        }
    }

    pub(super) fn set_readiness(&mut self, readiness: &Readiness) {
        let drafts = [readiness.conditions(), self.warnings()].concat();
        self.status.conditions =
            condition::stamp(&drafts, &self.status.conditions, self.set.generation(), self.pass.now.timestamp);
    }

    /// Stores the inventory now.
    pub(super) async fn write_ahead(&mut self) -> Result<(), Error> {
        let readiness = self.local.retry.failure().map_or(Readiness::progressing("Applying"), Failure::readiness);
        self.set_readiness(&readiness);
        let status = self.whole_status();
        self.pass.write_status(status).await
    }

    pub async fn finish(mut self) -> Outcome {
        let progress = self.local.rollout.as_ref().and_then(|rollout| rollout.progress.clone());
        let ready =
            self.status.conditions.iter().find(|own| own.kind == READY).map(|ready| Readiness::ready(&ready.message));
        // During a retry the failure stands, so that Ready does not flap.
        if let Some(readiness) =
            self.local.retry.failure().map(Failure::readiness).or(progress.map(Readiness::progressing)).or(ready)
        {
            self.set_readiness(&readiness);
        }
        let contests = self.local.applier.contests(Instant::now()).map(|(.., at)| at).min();
        self.local.next_rollout.into_iter().chain(contests).for_each(|at| self.requeue(at));
        let status = self.whole_status();
        // The harness tries again, and paces the tries.
        if self.local.unsaved.is_some() || self.pass.write_status(status.clone()).await.is_err() {
            let stored = self.pass.view.get(&self.set.id()).unwrap_or_default();
            self.local.unsaved = Some(status.clone()).filter(|status| *status != stored["status"]);
            self.outcome.status = Some(status);
        }
        self.outcome
    }

    pub(super) fn whole_status(&mut self) -> serde_json::Value {
        let in_order = self.local.wanted.iter().flat_map(|wanted| &wanted.steps).flat_map(|step| &step.ids);
        let mut rest = std::collections::BTreeMap::from_iter(self.inventory.entries());
        let version =
            |id| self.local.wanted.as_ref().and_then(|wanted| wanted.objects.find(id)).map(|desired| &desired.version);
        let mut entries = Vec::from_iter(
            in_order.filter_map(|id| rest.remove_entry(id)).map(|(id, listed)| (id, version(id).unwrap_or(listed))),
        );
        entries.extend(rest);
        let entries = Vec::from_iter(
            entries.into_iter().map(|(id, version)| InventoryEntry { id: id.to_inventory(), v: version.clone() }),
        );
        let has_one =
            !entries.is_empty() || self.status.inventory.is_some() || !self.status.last_applied_revision.is_empty();
        self.status.inventory = has_one.then_some(v1::Inventory { entries });
        self.status.observed_generation = self.set.generation();
        json!(self.status)
    }

    fn warnings(&self) -> Vec<ConditionDraft> {
        let (local, wanted) = (&self.local, self.local.wanted.iter());
        let contests = local.applier.contests(Instant::now()).map(|(id, managers, _)| {
            format!("{id} (by {})", if managers.is_empty() { "someone".into() } else { managers.join(", ") })
        });
        let installers = wanted
            .clone()
            .flat_map(|wanted| wanted.objects.iter())
            .filter(|desired| installs_the_other_operator(desired));
        let unused = items(&self.set["spec"]["dependsOn"])
            .iter()
            .filter(|one| one["readyExpr"].is_string() && one["ready"] != true);
        let found: [(_, _, _, BTreeSet<String>); 6] = [
            (
                "ExpressionsUsed",
                "ReadyNotSet",
                "readyExpr has no effect without ready: true, for: ",
                unused.map(|one| text(&one["name"]).to_owned()).collect(),
            ),
            ("AnnotationsValid", "DefaultUsed", "", annotation_problems(&self.set)),
            (
                "FieldsKnown",
                "UnknownField",
                "These fields do not exist, and are left out: ",
                wanted.flat_map(|wanted| wanted.unknown_fields.clone()).collect(),
            ),
            (
                "ObjectsExclusive",
                "SharedWithSet",
                "These are as another set has applied them: ",
                local.shared.iter().map(|(id, set)| format!("{id} (by {set})")).collect(),
            ),
            (
                "Uncontested",
                "RepairsSlowed",
                "These keep being changed back, so they are repaired less and less often: ",
                contests.collect(),
            ),
            (
                "OperatorSafe",
                "WouldReinstallOtherOperator",
                "Flux will install ControlPlane's operator over this one, from: ",
                installers.map(|desired| desired.id.to_string()).collect(),
            ),
        ];
        let warn = |(kind, reason, start, all): (_, _, &str, BTreeSet<String>)| {
            (!all.is_empty())
                .then(|| ConditionDraft::new(kind, ConditionStatus::False, reason, format!("{start}{}", some_of(all))))
        };
        found.into_iter().filter_map(warn).collect()
    }
}

fn annotation_problems(set: &Object) -> BTreeSet<String> {
    let misplaced = set
        .annotation(keys::PRUNE)
        .map(|_| format!("{} protects only the object that has it; put it in spec.commonMetadata", keys::PRUNE));
    let errors = Settings::read_with_defaults(set).1.into_iter().chain(v1::deletion_policy(set).err());
    errors.map(|error| error.to_string()).chain(misplaced).collect()
}

fn installs_the_other_operator(desired: &Desired) -> bool {
    desired.id.kind == "OCIRepository" && desired.json.contains(r#"controlplaneio-fluxcd/charts/flux-operator""#)
}
