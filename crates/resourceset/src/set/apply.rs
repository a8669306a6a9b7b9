//! Applying one stage of a step, and repairing drift.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::keys;
use flux_operator_apply::{Applied, Desired, DesiredSet, Effect, Error};
use flux_operator_cluster::{Deletion, Patch, Scope, Selector};
use flux_operator_flux::kustomization::{self, has_mark};
use flux_operator_manifest::{Object, ObjectId, tree};
use flux_operator_runtime::Severity;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::state::Work;
use crate::failure::DEPENDENCY_NOT_READY;
use crate::index::lock;
use crate::projection::{self, LAST_APPLIED};
use crate::{Failure, plan};

const CONCURRENCY: usize = 8;
/// The marks by which an earlier owner would still take the object for its own, and prune it.
const STRIPPED: [(&str, &str); 5] = [
    ("labels", kustomization::OWNER_NAME),
    ("labels", kustomization::OWNER_NAMESPACE),
    ("annotations", "meta.helm.sh/release-name"),
    ("annotations", "meta.helm.sh/release-namespace"),
    ("annotations", LAST_APPLIED),
];

/// Why a stage was not applied whole.
pub enum Stop {
    /// An object has to go first.
    Awaits(ObjectId),
    Refused(Error),
    Failed(Failure),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// Whether the object is a Job that deletes itself. Making it again at once would run it in a loop.
pub fn expires(desired: &Desired) -> bool {
    desired.id.is("batch", "Job") && desired.json.contains(r#""ttlSecondsAfterFinished":"#)
}

impl Work<'_, '_> {
    /// If any object that would change exists, nothing is written unless all of them pass their dry run.
    pub(super) async fn apply_stage(&mut self, objects: &DesiredSet, ids: &[ObjectId]) -> Result<(), Stop> {
        let mut stage = Vec::from_iter(ids.iter().filter_map(|id| objects.find(id)));
        let mut open = BTreeMap::new();
        let reads = stage.iter().filter(|desired| self.is_open(desired)).map(|desired| self.read(objects, desired));
        open.extend(stream::iter(Vec::from_iter(reads)).buffered(CONCURRENCY).try_collect::<Vec<_>>().await?);
        if let Some(going) = open.values().flatten().find(|live| live.is_terminating()) {
            return Err(Stop::Awaits(going.id()));
        }
        let summary = |live: &Object| {
            if live["metadata"]["creationTimestamp"].is_null() {
                live.clone()
            } else {
                projection::summarise(live.clone())
            }
        };
        let (own, index) = (self.set.id(), &self.context.index);
        for live in open.values().flatten() {
            let other = index.holder_of(live, &own);
            self.local.shared.extend(other.map(|other| (live.id(), other)));
        }

        // With nothing there to harm, the write itself is the check.
        let mut plan = plan::Plan { steps: Vec::new(), replaced: Vec::new() };
        if open.values().any(Option::is_some) {
            let may_replace = |desired: &Desired| {
                let is_marked = open[&desired.id].as_ref().is_some_and(|live| projection::is_forced(&summary(live)));
                !self.local.shared.contains_key(&desired.id) && (is_marked || plan::is_forced(&self.set, desired))
            };
            plan =
                plan::plan(&self.local.applier.planner, objects, |desired| open.contains_key(&desired.id), may_replace)
                    .await?;
        }
        plan.replaced.extend(
            stage
                .iter()
                .filter(|desired| {
                    self.is_failed_job(desired, open.get(&desired.id).cloned().flatten().map(|live| summary(&live)))
                })
                .map(|job| job.id.clone()),
        );

        // Listed ahead, so that being killed now loses track of nothing.
        if stage.iter().any(|desired| !self.inventory.contains(&desired.id)) {
            self.inventory.add(&stage.iter().copied().cloned().collect());
            self.write_ahead().await.map_err(|error| Stop::Failed(error.into()))?;
        }
        stage.retain(|desired| !self.local.shared.contains_key(&desired.id));
        self.watch_kinds(objects, &stage).await?;
        for desired in stage.iter().filter(|desired| plan.replaced.contains(&desired.id)) {
            self.delete_for_replacement(objects, desired, open.get(&desired.id).cloned().flatten()).await?;
        }
        if let Some(going) = plan.replaced.pop() {
            return Err(Stop::Awaits(going));
        }
        for desired in &stage {
            if let Some(Some(live)) = open.get(&desired.id) {
                self.strip(objects, desired, live).await.map_err(Error::on(&desired.id))?;
            }
        }
        let applier = &mut self.local.applier;
        if !plan.steps.is_empty() {
            plan.steps.retain(|step| !self.local.shared.contains_key(&step.id));
            applier.accept_plan(objects, plan.steps);
        }
        lock(&self.context.completed).retain(|(set, job)| *set != own || open.get(job) != Some(&None));
        applier.expect_missing(open.iter().filter(|(_, live)| live.is_none()).map(|(id, _)| id.clone()));
        let applied = applier.converge_part(objects, &stage, false).await;
        let refusals = Vec::from_iter(applier.failures().cloned());
        self.local.rollout.iter_mut().for_each(|rollout| rollout.changes.extend(applied.iter().map(describe)));
        // An object that the set may not create must not be listed, or it would keep its real owner from deleting it.
        let is_forbidden = |refusal: &&Error| matches!(&refusal.cause, flux_operator_apply::Cause::Cluster(error) if error.has_code(403));
        refusals
            .iter()
            .filter(is_forbidden)
            .filter(|refusal| open.get(&refusal.id) == Some(&None))
            .for_each(|refusal| self.inventory.remove(&refusal.id));
        refusals.into_iter().next().map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Whether the object is new or changed, or has gone. One that has merely drifted needs no dry run.
    fn is_open(&self, desired: &Desired) -> bool {
        let applier = &self.local.applier;
        !applier.was_applied(desired) || applier.view().get(&desired.id).is_none_or(|live| live.is_terminating())
    }

    /// The live object, or the cache's summary of it.
    async fn read(&self, objects: &DesiredSet, desired: &Desired) -> Result<(ObjectId, Option<Object>), Error> {
        let (id, applier) = (&desired.id, &self.local.applier);
        if let Some(summary) = applier.view().get(id) {
            return Ok((id.clone(), Some(Object::clone(&summary))));
        }
        let cluster = &applier.planner.cluster;
        let read = async {
            cluster.collection(objects.resource_of(cluster, desired).await?, &id.namespace).get(&id.name).await
        };
        Ok((id.clone(), read.await.map_err(Error::on(id))?))
    }

    fn is_failed_job(&self, desired: &Desired, read: Option<Object>) -> bool {
        let is_marked =
            desired.id.is("batch", "Job") && has_mark(&desired.object(), keys::RECREATE_ON_FAILURE, "enabled");
        let live = || read.or_else(|| self.local.applier.view().get(&desired.id).map(|live| Object::clone(&live)));
        is_marked
            && live()
                .is_some_and(|live| projection::is_failing(&live) && projection::owner(&live) == Some(self.set.id()))
    }

    async fn delete_for_replacement(
        &self,
        objects: &DesiredSet,
        desired: &Desired,
        read: Option<Object>,
    ) -> Result<(), Error> {
        let (applier, id) = (&self.local.applier, &desired.id);
        let Some(live) = read.or_else(|| applier.view().get(id).map(|live| Object::clone(&live))) else {
            return Ok(());
        };
        // The pods of the old Job must not run beside those of the new one.
        let deletion = if id.is("batch", "Job") { Deletion::AfterDependents } else { Deletion::SameObject };
        let resource = objects.resource_of(&applier.planner.cluster, desired).await.map_err(Error::on(id))?;
        applier.planner.cluster.collection(resource, &id.namespace).delete(&live, deletion).await.map_err(Error::on(id))
    }

    async fn strip(
        &self,
        objects: &DesiredSet,
        desired: &Desired,
        live: &Object,
    ) -> Result<(), flux_operator_cluster::Error> {
        let mut patch = json!({});
        for (section, key) in STRIPPED {
            if !live["metadata"][section][key].is_null() && desired.object()["metadata"][section][key].is_null() {
                tree::set(&mut patch, &["metadata", section], key, json!(null));
            }
        }
        if !patch["metadata"].is_null() {
            let cluster = &self.local.applier.planner.cluster;
            cluster
                .collection(objects.resource_of(cluster, desired).await?, live.namespace())
                .patch(live.name(), Patch::Merge(patch))
                .await?;
        }
        Ok(())
    }

    /// Watches these objects' kinds too, before they are written, so that no change of them is missed.
    pub(super) async fn watch_kinds(&mut self, objects: &DesiredSet, further: &[&Desired]) -> Result<(), Error> {
        let applier = &mut self.local.applier;
        let mut kinds = BTreeSet::from_iter(applier.resources().into_iter().map(|(resource, _)| resource));
        for desired in further {
            kinds.insert(objects.resource_of(&applier.planner.cluster, desired).await.map_err(Error::on(&desired.id))?);
        }
        applier
            .view_mut()
            .watch(kinds.into_iter().map(|kind| Scope::new(kind, "", Selector::labels(keys::SET_NAME))).collect());
        Ok(())
    }

    /// Reads, as the set's own account, the objects of kinds that the operator may not watch.
    pub async fn read_unwatched(&self) {
        let (Some(wanted), applier) = (&self.local.wanted, &self.local.applier) else { return };
        let (view, cluster) = (applier.view(), &applier.planner.cluster);
        for desired in wanted.objects.iter().filter(|desired| view.is_watch_refused(&desired.id)) {
            let (id, Ok(resource)) = (&desired.id, wanted.objects.resource_of(cluster, desired).await) else {
                continue;
            };
            match cluster.collection(resource, &id.namespace).get(&id.name).await {
                Ok(Some(live)) => view.record(live),
                Ok(None) => view.record_deletion(id),
                // What was last seen stays, until the next pass.
                Err(_) => {}
            }
        }
    }

    /// Sets back what has been applied before and has changed since.
    pub async fn repair(&mut self) {
        let (local, own) = (&mut *self.local, self.set.id());
        let Some(wanted) = &local.wanted else { return };
        let (applier, index) = (&mut local.applier, &self.context.index);
        if local.rollout.is_none() && local.shared.extract_if(.., |id, other| !index.lists(other, id)).count() > 0 {
            local.next_rollout = Some(self.pass.now.instant);
        }
        let mut drifted = Vec::from_iter(
            wanted.objects.iter().filter(|desired| applier.was_applied(desired) && applier.is_due(desired)),
        );
        drifted.retain(|desired| match applier.view().get(&desired.id) {
            None => !expires(desired) && local.rollout.as_ref().is_none_or(|rollout| rollout.applied_at.is_some()),
            Some(live) => {
                let other = index.holder_of(&live, &own);
                local.shared.extend(other.map(|other| (desired.id.clone(), other)));
                !live.is_terminating()
            }
        });
        drifted.retain(|desired| !local.shared.contains_key(&desired.id));
        if drifted.is_empty() || local.retry.failure().is_some_and(|failure| failure.reason == DEPENDENCY_NOT_READY) {
            return;
        }
        let had_failed = applier.first_failure().is_some();
        let repaired = applier.converge_part(&wanted.objects, &drifted, true).await;
        let failure = applier.first_failure().filter(|_| !had_failed).cloned();
        if !repaired.is_empty() {
            self.publish(
                Severity::Info,
                "ApplySucceeded",
                Vec::from_iter(repaired.iter().map(describe)).join("\n"),
                true,
            );
        }
        if let Some(failure) = failure.filter(|_| self.local.retry.failure().is_none()) {
            self.conclude(Err(failure.into()));
        }
    }
}

fn describe(Applied { id, effect }: &Applied) -> String {
    format!("{id} {}", if matches!(effect, Effect::Created | Effect::Recreated) { "created" } else { "configured" })
}
