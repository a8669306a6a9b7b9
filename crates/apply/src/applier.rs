//! Applying a set in stages, and again whenever one of its objects drifts.

mod compat;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use flux_operator_cluster::{Cache, Collection, Patch, Resource, Scope, Selector, View};
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, future, stream};
use serde_json::json;

use crate::backoff::DriftBackoff;
use crate::drift::{self, fingerprint};
use crate::order::{Stage, stage};
use crate::plan::{has_stale_managed_fields, strategy_patch};
use crate::{
    Action, CONCURRENCY, Cause, Desired, DesiredSet, Error, Live, Planner, Step, admission, changes, crd, establish,
    fields, takeover,
};

/// Remembers what it has applied, so that an object that is as it was left costs no request.
pub struct Applier {
    /// How the objects are applied.
    pub planner: Planner,
    /// What is known of them. [`Self::view`] reads it.
    pub live: Live,
    settled: BTreeMap<ObjectId, Settled>,
    /// What the last plan found missing, and so need not be read again.
    missing: BTreeSet<ObjectId>,
    failures: BTreeMap<(Stage, ObjectId), Error>,
    backoffs: BTreeMap<ObjectId, DriftBackoff>,
}

struct Settled {
    resource: Resource,
    hash: String,
    fingerprint: String,
    altered: Vec<changes::Change>,
}

/// A write that changed something.
#[derive(Debug)]
pub struct Applied {
    /// The object's identity.
    pub id: ObjectId,
    /// What the write did.
    pub effect: Effect,
}

/// What a write did to an object.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// It was new.
    Created,
    /// It was given a new wanted state.
    Configured,
    /// Someone had deleted it.
    Recreated,
    /// The API server records no manager for a removal, so `managers` may be empty.
    Reverted {
        /// The paths of the fields that were set back.
        fields: Vec<String>,
        /// The field managers that had changed them.
        managers: Vec<String>,
    },
}

/// Where an object is served, what it is after an apply, and what the apply did if it was a repair.
type Written = (Resource, Object, Option<Effect>);

impl Applier {
    /// An applier whose objects are watched in `cache`. `on_change` is called when one of them changes.
    pub fn with_cache(planner: Planner, cache: &Cache, on_change: impl Fn() + Send + Sync + 'static) -> Self {
        let view = cache.view(drift::projection(planner.cluster.manager()), move |_| on_change());
        Self::new(planner, Live(view))
    }

    /// An applier that reads and records through `view`, whose projection is from [`crate::projection_keeping`].
    pub fn with_view(planner: Planner, view: View) -> Self {
        Self::new(planner, Live(view))
    }

    /// The view, for an owner that chooses its own watches.
    pub fn view_mut(&mut self) -> &mut View {
        &mut self.live.0
    }

    /// What is known of the applied objects.
    pub fn view(&self) -> &View {
        &self.live.0
    }

    /// Watches the kinds that have been applied, by the policy's owner labels, and `further` too.
    pub fn watch(&mut self, further: impl IntoIterator<Item = Scope>) {
        let labels =
            Vec::from_iter(self.planner.policy.owner_labels.iter().map(|(key, value)| format!("{key}={value}")));
        let selector = Selector::labels(labels.join(","));
        let own = self.resources().into_iter().map(|(kind, namespace)| Scope::new(kind, &namespace, selector.clone()));
        self.live.0.watch(own.chain(further).collect());
    }

    /// Ends every watch, so that nothing counts as drift while the owner is being deleted.
    pub fn stop_watching(&mut self) {
        self.live.0.watch(BTreeSet::new());
    }

    /// An applier that reads and records through `live`.
    pub fn new(planner: Planner, live: Live) -> Self {
        Self {
            planner,
            live,
            settled: BTreeMap::new(),
            missing: BTreeSet::new(),
            failures: BTreeMap::new(),
            backoffs: BTreeMap::new(),
        }
    }

    /// Chooses when an installed CRD keeps its schema.
    pub fn keep_newer_crds(&mut self, rule: crd::KeepNewer) {
        if std::mem::replace(&mut self.planner.keep_newer, rule) != rule {
            self.settled.retain(|id, _| !id.is_crd());
        }
    }

    /// Chooses whether custom objects that exist are left as they are.
    pub fn spare_custom_objects(&mut self, spares: bool) {
        if std::mem::replace(&mut self.planner.spares_custom_objects, spares) && !spares {
            self.settled.retain(|id, _| !id.is_custom());
        }
    }

    /// Dry-runs what would change if `set` replaced the present one.
    pub async fn dry_run(&self, set: &DesiredSet) -> Result<Vec<Step>, Error> {
        self.planner.plan(set, |desired| !self.is_settled(desired)).await
    }

    /// Takes note of a plan that is about to be carried out.
    pub fn accept_plan(&mut self, set: &DesiredSet, plan: Vec<Step>) {
        self.failures.clear();
        self.settled.retain(|id, _| set.contains(id));
        self.backoffs.clear();
        self.missing = plan.iter().filter(|step| step.action == Action::Create).map(|step| step.id.clone()).collect();
        for (resource, live) in plan.into_iter().filter_map(|step| step.as_found) {
            if let Some(desired) = set.find(&live.id()) {
                self.settle(desired, resource, live);
            }
        }
    }

    /// Takes these objects to be missing, so that the next [`Self::converge`] creates them without a read.
    pub fn expect_missing(&mut self, ids: impl IntoIterator<Item = ObjectId>) {
        for id in ids {
            self.settled.remove(&id);
            self.backoffs.remove(&id);
            self.missing.insert(id);
        }
    }

    /// Applies each object that is new, changed or has drifted. One that failed is left alone
    /// until [`Self::forget_failures`]. Until the set `is_rolled_out`, a failure holds back changes
    /// in later stages; it never holds back a repair.
    pub async fn converge(&mut self, set: &DesiredSet, is_rolled_out: bool) -> Vec<Applied> {
        self.converge_part(set, &Vec::from_iter(set.iter()), is_rolled_out).await
    }

    /// As [`Self::converge`], for some objects of `set` or for altered copies of them.
    pub async fn converge_part(&mut self, set: &DesiredSet, part: &[&Desired], is_rolled_out: bool) -> Vec<Applied> {
        let mut applied = Vec::new();
        let mut part = part.to_vec();
        part.sort_by_key(|desired| stage(&desired.id));
        for objects in part.chunk_by(|one, next| stage(&one.id) == stage(&next.id)).collect::<Vec<_>>() {
            let mut due: Vec<&Desired> = objects.iter().copied().filter(|desired| self.is_due(desired)).collect();
            if due
                .iter()
                .any(|desired| stage(&desired.id) == Stage::Workloads || set.definition_of(&desired.id).is_some())
            {
                self.await_definitions(set).await;
            }
            due.retain(|desired| !self.is_held_back(desired, is_rolled_out));
            for batch in due.chunks(4 * CONCURRENCY) {
                let writes = Vec::from_iter(batch.iter().map(|desired| self.write(set, desired)));
                let results: Vec<_> = stream::iter(writes).buffered(CONCURRENCY).collect().await;
                for (desired, result) in batch.iter().zip(results) {
                    match result {
                        Ok(written) => applied.extend(self.record_write(desired, written)),
                        Err(cause) => self.record_failure(&desired.id, cause),
                    }
                }
            }
        }
        self.missing.clear();
        applied
    }

    /// The failure of the earliest stage, if any object has failed.
    pub fn first_failure(&self) -> Option<&Error> {
        self.failures.values().next()
    }

    /// Every object that has failed.
    pub fn failures(&self) -> impl Iterator<Item = &Error> {
        self.failures.values()
    }

    /// Lets the objects that have failed be tried again.
    pub fn forget_failures(&mut self) {
        self.failures.clear();
    }

    /// Whether a failure in an earlier stage stops [`Self::converge`] from changing the object.
    pub fn is_held_back(&self, desired: &Desired, is_rolled_out: bool) -> bool {
        !is_rolled_out
            && !self.was_applied(desired)
            && self.failures.keys().next().is_some_and(|(first, _)| *first < stage(&desired.id))
    }

    /// Whether the object is as we left it.
    pub fn is_settled(&self, desired: &Desired) -> bool {
        self.was_applied(desired)
            && self.settled.get(&desired.id).map(|settled| &settled.fingerprint)
                == self.view().fingerprint(&desired.id).as_ref()
    }

    /// The resources of the applied objects, each with a namespace that it is used in.
    pub fn resources(&self) -> BTreeSet<(Resource, String)> {
        self.settled.iter().map(|(id, settled)| (settled.resource.clone(), id.namespace.clone())).collect()
    }

    /// The fields that admission has stored with another value than the applied one.
    pub fn altered(&self) -> impl Iterator<Item = (&ObjectId, &changes::Change)> {
        self.settled.iter().flat_map(|(id, settled)| settled.altered.iter().map(move |change| (id, change)))
    }

    /// The objects that someone keeps changing back, who that is, and when to look again.
    pub fn contests(&self, now: Instant) -> impl Iterator<Item = (&ObjectId, &[String], Instant)> {
        self.backoffs.iter().filter_map(move |(id, backoff)| {
            let (resumes, ends) = (backoff.resumes()?, backoff.ends().filter(|end| now < *end)?);
            Some((id, backoff.managers.as_slice(), if now < resumes { resumes } else { ends }))
        })
    }

    /// Applies a CRD without its bridge, provided that it is still the one that was migrated.
    pub(crate) async fn drop_bridge(
        &mut self,
        desired: &Desired,
        migrated: &Object,
    ) -> Result<(), flux_operator_cluster::Error> {
        let mut target = desired.object();
        flux_operator_manifest::tree::set(&mut target, &["metadata"], "resourceVersion", migrated.resource_version());
        let crds = self.planner.cluster.collection(Resource::crds(), "");
        let after = crds.patch(&desired.id.name, Patch::Apply(&target.to_string())).await?;
        self.settle(desired, Resource::crds(), after);
        Ok(())
    }

    fn has_failed(&self, id: &ObjectId) -> bool {
        self.failures.contains_key(&(stage(id), id.clone()))
    }

    fn record_failure(&mut self, id: &ObjectId, cause: Cause) {
        self.failures.insert((stage(id), id.clone()), Error::on(id)(cause));
    }

    /// Whether this applier has applied the object as it is wanted now, whatever has become of it since.
    pub fn was_applied(&self, desired: &Desired) -> bool {
        self.settled.get(&desired.id).is_some_and(|settled| settled.hash == desired.hash)
    }

    /// Whether [`Self::converge`] would write it.
    pub fn is_due(&self, desired: &Desired) -> bool {
        let is_paused = self
            .backoffs
            .get(&desired.id)
            .and_then(DriftBackoff::resumes)
            .is_some_and(|resumes| Instant::now() < resumes);
        !self.is_settled(desired) && !is_paused && !self.has_failed(&desired.id)
    }

    async fn write(&self, set: &DesiredSet, desired: &Desired) -> Result<Written, Cause> {
        let resource = set.resource_of(&self.planner.cluster, desired).await?;
        let objects = self.planner.cluster.collection(resource.clone(), &desired.id.namespace);
        let before = if self.missing.contains(&desired.id) { None } else { objects.get(&desired.id.name).await? };
        let after = match &before {
            None => objects.patch(&desired.id.name, Patch::Apply(&desired.json)).await?,
            Some(live) => self.overwrite(&objects, desired, live).await?,
        };
        let effect = repair_effect(before.as_ref(), &after, self.planner.cluster.manager());
        Ok((resource, after, effect))
    }

    async fn overwrite(&self, objects: &Collection<'_>, desired: &Desired, live: &Object) -> Result<Object, Cause> {
        let Some(body) = &self.planner.body_over(desired, live)? else { return Ok(live.clone()) };
        let live = match strategy_patch(desired, live) {
            Some(patch) => &objects.patch(live.name(), Patch::Merge(patch)).await?,
            None => live,
        };
        let claim = |live: &Object| self.planner.claim(live).map(|entries| json!({"managedFields": entries}));
        let is_plain_repair = self.was_applied(desired)
            && serde_json::from_str(body)
                .is_ok_and(|body| claim(&takeover::without_overwritten(live, &body)).is_none());
        if !is_plain_repair {
            objects.edit_metadata(live, claim).await?;
        }
        let after = match objects.patch(live.name(), Patch::Apply(body)).await {
            Err(error) if has_stale_managed_fields(&error) => {
                let convert = |live: &Object| {
                    Some(json!({"managedFields": fields::in_version(fields::entries(live), live.api_version())}))
                };
                objects.edit_metadata(live, convert).await?;
                objects.patch(live.name(), Patch::Apply(body)).await?
            }
            other => other?,
        };
        if claim(&after).is_none() {
            return Ok(after);
        }
        // Someone has edited the object since it was read, and the answer would settle that edit as ours.
        objects.edit_metadata(&after, claim).await?;
        Ok(objects.patch(live.name(), Patch::Apply(body)).await?)
    }

    fn record_write(&mut self, desired: &Desired, (resource, after, effect): Written) -> Option<Applied> {
        let effect = match (effect, self.was_applied(desired)) {
            (Some(Effect::Recreated), false) => Some(Effect::Created),
            (Some(_), false) => Some(Effect::Configured),
            (effect, _) => effect,
        };
        let other_managers = match &effect {
            Some(Effect::Reverted { managers, .. }) => Some(managers.clone()),
            Some(Effect::Recreated) => Some(Vec::new()),
            _ => None,
        };
        if let Some(other_managers) = other_managers {
            let backoff = DriftBackoff::after_repair(self.backoffs.remove(&desired.id), other_managers, Instant::now());
            self.backoffs.insert(desired.id.clone(), backoff);
        }
        self.settle(desired, resource, after);
        effect.map(|effect| Applied { id: desired.id.clone(), effect })
    }

    fn settle(&mut self, desired: &Desired, resource: Resource, live: Object) {
        let fingerprint = fingerprint(&live, self.planner.cluster.manager());
        let is_spared = self.planner.spares_custom_objects && desired.id.is_custom();
        let altered = if is_spared { Vec::new() } else { admission::altered(desired, &live) };
        self.settled.insert(desired.id.clone(), Settled { resource, hash: desired.hash.clone(), fingerprint, altered });
        self.view().record(live);
    }

    /// Controllers exit, and custom objects are refused, until their CRDs are established.
    async fn await_definitions(&mut self, set: &DesiredSet) {
        let is_awaited = |id: &&ObjectId| {
            id.is_crd() && !self.has_failed(id) && self.view().get(id).is_some_and(|crd| !crd::is_established(&crd))
        };
        let crds = self.planner.cluster.collection(Resource::crds(), "");
        let awaited: Vec<&ObjectId> = set.iter().map(|desired| &desired.id).filter(is_awaited).collect();
        let results = future::join_all(Vec::from_iter(awaited.iter().map(|id| establish::wait(&crds, &id.name)))).await;
        for (id, result) in awaited.into_iter().zip(results) {
            match result {
                Ok(crd) => self.view().record(crd),
                Err(cause) => self.record_failure(id, cause),
            }
        }
    }
}

fn repair_effect(before: Option<&Object>, after: &Object, manager: &str) -> Option<Effect> {
    let Some(before) = before else { return Some(Effect::Recreated) };
    (fingerprint(before, manager) != fingerprint(after, manager)).then_some(())?;
    let fields: Vec<String> = changes::between(before, after).into_iter().map(|change| change.path).collect();
    (!fields.is_empty()).then(|| Effect::Reverted { fields, managers: fields::overruled(before, after, manager) })
}
