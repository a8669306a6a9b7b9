//! The start of a rollout: dependencies, inputs, the render, and the hold. Nothing here changes the cluster.

use std::time::Duration;

use flux_operator_api::keys;
use flux_operator_api::set::ResourceSetSpec;
use flux_operator_api::v1::UnknownFields;
use flux_operator_manifest::names::is_label_value;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::Severity;

use super::state::{Rollout, Work};
use crate::failure::INPUTS_NOT_READY;
use crate::index::lock;
use crate::inputs::Selection;
use crate::prune::{Pruner, is_being_uninstalled};
use crate::references::Sources;
use crate::wanted::Wanted;
use crate::{Failure, dependencies, hold, render};
use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_cluster::Resource;

/// How long the objects of a provider that has gone are kept, in case it is only being created again.
const PROVIDER_GRACE: Duration = Duration::from_secs(10);

/// How long a dropped object is kept, in case the same commit gives it to another set.
const MOVE_GRACE: Duration = Duration::from_secs(3);
/// How long a set waits for the first list of providers before it says so, which after a start would be a false alarm.
const FIRST_LIST: Duration = Duration::from_secs(2);

impl Work<'_, '_> {
    /// `has_news` says that something has changed, so that an earlier failure no longer counts.
    pub async fn start_rollout(&mut self, mut rollout: Rollout, has_news: bool) {
        if has_news && self.local.rollout.as_ref().is_some_and(|old| old.applied_at.is_some() && !old.has_failed) {
            self.publish(
                Severity::Info,
                "HealthCheckCanceled",
                "A new change ends the wait for the last one".into(),
                false,
            );
        }
        if has_news {
            self.local.retry.clear();
        }
        if let Some(request) = self.set.annotation(keys::REQUESTED_AT) {
            self.status.last_handled_reconcile_at = request.into();
        }
        self.announce_changes();
        (self.local.rollout, self.local.next_rollout) = (None, None);
        self.local.applier.forget_failures();
        match self.prepare(&mut rollout).await {
            Ok(wanted) => {
                if self.local.retry.failure().is_some_and(Failure::is_waiting) {
                    self.local.retry.clear();
                }
                // The same render keeps what has been learnt of it, such as its unknown fields.
                let known = self.local.wanted.take().filter(|known| known.digest == wanted.digest);
                if known.is_none() {
                    let own = self.set.id();
                    lock(&self.context.completed).retain(|(set, job)| *set != own || wanted.objects.contains(job));
                    self.local.applier.accept_plan(&wanted.objects, Vec::new());
                }
                self.local.wanted = Some(match known {
                    Some(known) => Wanted { steps: wanted.steps, ..known },
                    None => wanted,
                });
                self.local.shared.clear();
                self.local.rollout = Some(rollout);
            }
            Err(failure) => self.conclude(Err(failure)),
        }
    }

    async fn prepare(&mut self, rollout: &mut Rollout) -> Result<Wanted, Failure> {
        let (set, context) = (self.set.clone(), self.context);
        let (spec, labels) = (ResourceSetSpec::read(&set, UnknownFields::Ignore)?, &context.options.watched_labels);
        if !is_label_value(set.name()) {
            return Err(Failure::of_build(
                "metadata.name goes into a label of every object, so it may have at most 63 characters",
            ));
        }
        let cluster = self.local.applier.planner.cluster.clone();
        let account = self.account.as_ref().map(|_| &cluster);
        dependencies::Reader { operator: &context.cluster, account, namespace: set.namespace() }
            .check(&spec.depends_on)
            .await?;

        let mut providers = self.local.reads.watch_providers(&spec, labels);
        while providers.is_none() && rollout.began.elapsed() < FIRST_LIST {
            tokio::time::sleep(Duration::from_millis(20)).await;
            providers = self.local.reads.watch_providers(&spec, labels);
        }
        let providers =
            providers.ok_or_else(|| Failure::new(INPUTS_NOT_READY, "The input providers have not been read yet"))?;
        let selection = Selection::new(&spec, &providers)?;
        let has_lost_one = self.local.providers.iter().any(|name| providers.iter().all(|one| one.name() != name));
        self.local.providers = selection.providers.keys().cloned().collect();

        let (now, owner) = (self.pass.now.timestamp, set.clone());
        let rendering = move || (render::render(&owner, &spec, &selection, now, fastrand::u64(..)), spec, selection);
        let (rendered, spec, selection) = tokio::task::spawn_blocking(rendering)
            .await
            .map_err(|_| Failure::of_build("The render panicked; see the operator's log"))?;
        let (rendered, mut sources) = (rendered?, Sources::new(&cluster));
        let inputs = rendered.inputs;
        let wanted = Wanted::new(rendered, &cluster, &mut sources).await;
        let version = |found: &Option<Object>| found.as_ref().map_or("", Object::resource_version).to_owned();
        self.local
            .reads
            .watch_sources(sources.read.iter().map(|(id, found)| (id.clone(), version(found))).collect(), labels);
        let wanted = wanted?;
        self.status.external_checksum_refs = sources.external.iter().map(ObjectId::to_string).collect();
        self.status.external_checksum_refs.sort();

        let drops_objects = self.inventory.entries().any(|(id, _)| !wanted.objects.contains(id));
        let may_prune = drops_objects && !selection.selectors.is_empty();
        // After a start, nothing says how long a provider has been gone.
        if may_prune && (has_lost_one || self.local.wanted.is_none()) {
            self.local.grace = Some((
                rollout.began + PROVIDER_GRACE,
                "A provider has gone; its objects are deleted unless it comes back now",
            ));
        } else if drops_objects && self.local.grace.is_none_or(|(until, _)| until < rollout.began + MOVE_GRACE) {
            self.local.grace =
                Some((rollout.began + MOVE_GRACE, "Objects are about to be deleted, unless another set takes them"));
        }
        if may_prune && is_being_uninstalled(&context.cluster, &Resource::of::<ResourceSetInputProvider>()).await? {
            // When the CRD is back, a selector that matches nothing is then held as a new one is.
            self.status.last_applied_selectors.clear();
            return Err(Failure::new(INPUTS_NOT_READY, "The CRD of input providers is being deleted, or is gone"));
        }
        let empty_selectors = hold::new_empty_selectors(&set, &self.status, &selection);
        if spec.prune_limit.is_some() || !empty_selectors.is_empty() {
            let heir_of = |id: &ObjectId| context.index.heir_of(id, &set.id());
            let pruner = Pruner { planner: &self.local.applier.planner, wanted: &wanted.objects, heir_of: &heir_of };
            let doomed = pruner.doomed(&self.inventory).await?;
            hold::check(&set, &spec, &empty_selectors, &doomed, self.inventory.entries().count())?;
        }
        rollout.selectors = selection.selectors.into_keys().collect();
        let counts = [("inputs", inputs), ("resources", wanted.objects.len()), ("steps", spec.steps.len())];
        let counts = counts.into_iter().filter(|(name, count)| *name != "steps" || *count > 0);
        rollout.counts = counts.map(|(name, count)| (name.into(), count.to_string())).collect();
        Ok(wanted)
    }
}
