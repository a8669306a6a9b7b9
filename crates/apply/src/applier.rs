//! Applying a set in stages, and again whenever one of its objects drifts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use flux_operator_cluster::{Collection, Patch, Resource};
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, future, stream};
use serde_json::json;

use crate::contest::Streak;
use crate::live::fingerprint;
use crate::plan::{has_stale_managed_fields, strategy_prelude};
use crate::{
    Action, CONCURRENCY, Cause, Desired, DesiredSet, Error, Live, Planner, changes, crd, establish, fields, takeover,
};

/// Remembers what it has applied, so that an object that is as it was left costs no request.
pub struct Applier {
    pub planner: Planner,
    pub live: Live,
    settled: BTreeMap<ObjectId, Settled>,
    /// What the last plan found missing, and so need not be read again.
    missing: BTreeSet<ObjectId>,
    failures: BTreeMap<ObjectId, Error>,
    streaks: BTreeMap<ObjectId, Streak>,
}

struct Settled {
    resource: Resource,
    hash: String,
    fingerprint: String,
}

/// A write that changed something.
#[derive(Debug)]
pub struct Applied {
    pub id: ObjectId,
    pub effect: Effect,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Created,
    Configured,
    /// Someone had deleted it.
    Recreated,
    /// The API server records no manager for a removal, so `managers` may be empty.
    Reverted {
        fields: Vec<String>,
        managers: Vec<String>,
    },
}

/// An object before and after an apply.
struct Written {
    resource: Resource,
    before: Option<Object>,
    after: Object,
}

impl Applier {
    pub fn new(planner: Planner, live: Live) -> Self {
        Self {
            planner,
            live,
            settled: BTreeMap::new(),
            missing: BTreeSet::new(),
            failures: BTreeMap::new(),
            streaks: BTreeMap::new(),
        }
    }

    pub fn keep_newer_crds(&mut self, rule: crd::KeepNewer) {
        if std::mem::replace(&mut self.planner.keep_newer, rule) != rule {
            self.settled.retain(|id, _| !id.is_crd());
        }
    }

    pub fn spare_custom_objects(&mut self, spares: bool) {
        if std::mem::replace(&mut self.planner.spares_custom_objects, spares) && !spares {
            self.settled.retain(|id, _| !id.is_custom());
        }
    }

    /// Dry-runs what would change if `set` replaced the present one.
    pub async fn rehearse(&self, set: &DesiredSet) -> Result<Vec<crate::Step>, Error> {
        self.planner.plan(set, |desired| !self.is_settled(desired)).await
    }

    /// Takes note of a plan that is about to be carried out.
    pub fn expect(&mut self, set: &DesiredSet, plan: Vec<crate::Step>) {
        self.failures.clear();
        self.settled.retain(|id, _| set.contains(id));
        self.streaks.clear();
        self.missing = plan.iter().filter(|step| step.action == Action::Create).map(|step| step.id.clone()).collect();
        for (resource, live) in plan.into_iter().filter_map(|step| step.as_found) {
            if let Some(desired) = set.iter().find(|desired| desired.id == live.id()) {
                self.settle(desired, resource, live);
            }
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
        for stage in part.chunk_by(|one, next| one.id.apply_rank() == next.id.apply_rank()) {
            let mut due: Vec<&Desired> = stage.iter().copied().filter(|desired| self.is_due(desired)).collect();
            if due.iter().any(|desired| desired.id.is_deployment() || set.definition_of(&desired.id).is_some()) {
                self.await_definitions(set).await;
            }
            due.retain(|desired| !self.is_held_back(desired, is_rolled_out));
            for batch in due.chunks(4 * CONCURRENCY) {
                let this = &*self;
                let writes = stream::iter(batch)
                    .map(|desired| async move { (*desired, this.write(set, desired).await.map(Written::summarise)) });
                for (desired, result) in writes.buffer_unordered(CONCURRENCY).collect::<Vec<_>>().await {
                    match result {
                        Ok(summary) => applied.extend(self.note(desired, summary)),
                        Err(cause) => drop(self.failures.insert(desired.id.clone(), Error::on(&desired.id)(cause))),
                    }
                }
            }
        }
        self.missing.clear();
        applied
    }

    pub fn first_failure(&self) -> Option<&Error> {
        self.failures.values().min_by_key(|error| error.id.apply_rank())
    }

    pub fn forget_failures(&mut self) {
        self.failures.clear();
    }

    /// Whether a failure in an earlier stage stops [`Self::converge`] from changing the object.
    pub fn is_held_back(&self, desired: &Desired, is_rolled_out: bool) -> bool {
        !is_rolled_out
            && !self.was_applied(desired)
            && self.failures.keys().any(|id| id.apply_rank() < desired.id.apply_rank())
    }

    /// Whether the object is as we left it.
    pub fn is_settled(&self, desired: &Desired) -> bool {
        self.was_applied(desired)
            && self.settled.get(&desired.id).map(|settled| &settled.fingerprint)
                == self.live.fingerprint(&desired.id).as_ref()
    }

    /// The resources of the applied objects, each with a namespace that it is used in.
    pub fn resources(&self) -> BTreeSet<(Resource, String)> {
        self.settled.iter().map(|(id, settled)| (settled.resource.clone(), id.namespace.clone())).collect()
    }

    /// The objects that someone keeps changing back, who that is, and when to look again.
    pub fn contests(&self, now: Instant) -> impl Iterator<Item = (&ObjectId, &[String], Instant)> {
        self.streaks.iter().filter(move |(_, streak)| now < streak.ends()).filter_map(move |(id, streak)| {
            let resumes = streak.resumes()?;
            Some((id, streak.managers.as_slice(), if now < resumes { resumes } else { streak.ends() }))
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

    fn was_applied(&self, desired: &Desired) -> bool {
        self.settled.get(&desired.id).is_some_and(|settled| settled.hash == desired.hash)
    }

    /// Whether [`Self::converge`] would write it.
    pub fn is_due(&self, desired: &Desired) -> bool {
        let is_paused =
            self.streaks.get(&desired.id).and_then(Streak::resumes).is_some_and(|resumes| Instant::now() < resumes);
        !self.is_settled(desired) && !is_paused && !self.failures.contains_key(&desired.id)
    }

    async fn write(&self, set: &DesiredSet, desired: &Desired) -> Result<Written, Cause> {
        let resource = set.resource_of(&self.planner.cluster, desired).await?;
        let objects = self.planner.cluster.collection(resource.clone(), &desired.id.namespace);
        let before = if self.missing.contains(&desired.id) { None } else { objects.get(&desired.id.name).await? };
        let after = match &before {
            None => objects.patch(&desired.id.name, Patch::Apply(&desired.json)).await?,
            Some(live) => match self.planner.body_over(desired, live)? {
                Some(body) => match strategy_prelude(desired, live) {
                    Some(prelude) => {
                        self.overwrite(&objects, &objects.patch(live.name(), Patch::Merge(prelude)).await?, &body)
                            .await?
                    }
                    None => self.overwrite(&objects, live, &body).await?,
                },
                None => live.clone(),
            },
        };
        Ok(Written { resource, before, after })
    }

    async fn overwrite(
        &self,
        objects: &Collection<'_>,
        live: &Object,
        body: &str,
    ) -> Result<Object, flux_operator_cluster::Error> {
        let claim = |live: &Object| {
            takeover::claim(live, &self.planner.override_managers).map(|entries| json!({"managedFields": entries}))
        };
        objects.edit_metadata(live, claim).await?;
        match objects.patch(live.name(), Patch::Apply(body)).await {
            Err(error) if has_stale_managed_fields(&error) => {
                let mend = |live: &Object| {
                    Some(json!({"managedFields": fields::in_version(fields::entries(live), live.api_version())}))
                };
                objects.edit_metadata(live, mend).await?;
                objects.patch(live.name(), Patch::Apply(body)).await
            }
            other => other,
        }
    }

    fn note(&mut self, desired: &Desired, (resource, after, effect): Summary) -> Option<Applied> {
        let effect = match (effect, self.was_applied(desired)) {
            (Some(Effect::Recreated), false) => Some(Effect::Created),
            (Some(_), false) => Some(Effect::Configured),
            (effect, _) => effect,
        };
        let opponents = match &effect {
            Some(Effect::Reverted { managers, .. }) => Some(managers.clone()),
            Some(Effect::Recreated) => Some(Vec::new()),
            _ => None,
        };
        if let Some(opponents) = opponents {
            let streak = Streak::after_repair(self.streaks.remove(&desired.id), opponents, Instant::now());
            self.streaks.insert(desired.id.clone(), streak);
        }
        self.settle(desired, resource, after);
        effect.map(|effect| Applied { id: desired.id.clone(), effect })
    }

    fn settle(&mut self, desired: &Desired, resource: Resource, live: Object) {
        self.settled.insert(
            desired.id.clone(),
            Settled { resource, hash: desired.hash.clone(), fingerprint: fingerprint(&live) },
        );
        self.live.record(live);
    }

    /// Controllers exit, and custom objects are refused, until their CRDs are established.
    async fn await_definitions(&mut self, set: &DesiredSet) {
        let is_awaited = |id: &&ObjectId| {
            id.is_crd()
                && !self.failures.contains_key(id)
                && self.live.get(id).is_some_and(|crd| !crd::is_established(&crd))
        };
        let crds = self.planner.cluster.collection(Resource::crds(), "");
        let waits = set
            .iter()
            .map(|desired| &desired.id)
            .filter(is_awaited)
            .map(async |id| (id, establish::wait(&crds, &id.name).await));
        for (id, result) in future::join_all(waits).await {
            match result {
                Ok(crd) => self.live.record(crd),
                Err(cause) => drop(self.failures.insert(id.clone(), Error::on(id)(cause))),
            }
        }
    }
}

/// Where an object is served, what it is now, and what the write did if it was a repair.
type Summary = (Resource, Object, Option<Effect>);

impl Written {
    fn summarise(self) -> Summary {
        let effect = match &self.before {
            None => Some(Effect::Recreated),
            Some(before) if fingerprint(before) == fingerprint(&self.after) => None,
            Some(before) => {
                let fields: Vec<String> =
                    changes::between(before, &self.after).into_iter().map(|change| change.path).collect();
                (!fields.is_empty())
                    .then(|| Effect::Reverted { fields, managers: fields::overruled(before, &self.after) })
            }
        };
        (self.resource, self.after, effect)
    }
}
