//! Which objects stay although the render no longer has them: CRDs with objects, sources that are
//! read, and shards that are still in use.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{DesiredSet, Inventory, Planner, PruneCandidate, Retention};
use flux_operator_cluster::{Cluster, Error, Resource, Scope, Selector, View};
use flux_operator_flux::{Kind, group, is_flux_object, kustomization, references};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId, tree};

use crate::failure::Failure;
use crate::ownership::is_ours;
use crate::shards::labels::users_choice;
use crate::shards::{Layout, MAIN, selector_of};

/// How often a shard that is being drained is looked at. No watch covers the objects that hold it.
const FIRST_DRAIN_POLL: Duration = Duration::from_secs(1);
const LAST_DRAIN_POLL: Duration = Duration::from_secs(15);

/// Why an object that the render lacks stays for now.
#[derive(Clone, Debug)]
pub enum Kept {
    /// Deleting the CRD would delete this object, and perhaps others.
    InUse(Witness),
    /// This object, and perhaps others, reads the source.
    Referenced(Witness),
    /// The CRD came with an upgrade that was undone.
    Newer,
    /// It is part of a shard that these objects, and perhaps more, are still labelled for.
    Draining(Vec<ObjectId>),
}

/// One of the objects that something is kept for. It is watched, and the decision is made again when it goes.
#[derive(Clone, Debug)]
pub struct Witness {
    pub resource: Resource,
    /// Only its identity and its metadata.
    pub object: Arc<Object>,
}

impl Witness {
    fn new(resource: Resource, mut object: Object) -> Self {
        tree::map_at(&mut object, &[]).retain(|key, _| matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
        Self { resource, object: object.into() }
    }
}

impl Kept {
    fn witness(&self) -> Option<&Witness> {
        if let Self::InUse(witness) | Self::Referenced(witness) = self { Some(witness) } else { None }
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InUse(witness) => write!(f, "it still has objects, such as {}", witness.object.id()),
            Self::Referenced(witness) => write!(f, "other objects use it, such as {}", witness.object.id()),
            Self::Newer => f.write_str("it is from a newer Flux"),
            Self::Draining(holders) => write!(f, "it stays while objects are labelled for it: {}", some_of(holders)),
        }
    }
}

/// What should exist.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub objects: &'a DesiredSet,
    pub layout: &'a Layout,
    /// A preview comes before the operator has moved its own objects off an old shard or source.
    pub is_preview: bool,
    pub keeps_old_root: bool,
}

/// What becomes of an object of the instance's that the render lacks.
#[derive(Debug, PartialEq)]
enum PruneDecision {
    Delete,
    KeepNewerCrd,
    DeleteIfEmpty,
    DeleteIfDrained,
    DeleteIfUnreferenced,
}

impl Wanted<'_> {
    fn decide(self, object: &Object, keep_newer: KeepNewer) -> PruneDecision {
        let release = || self.objects.iter().filter_map(|desired| desired.release.as_ref()).max();
        match object.id() {
            id if id.is_crd() && object.is_terminating() => PruneDecision::Delete,
            id if id.is_crd() && keep_newer.keeps(object, release()) => PruneDecision::KeepNewerCrd,
            id if id.is_crd() => PruneDecision::DeleteIfEmpty,
            _ if object.annotation(keys::SHARD_ROLE).is_some() => PruneDecision::DeleteIfDrained,
            id if id.group == group::SOURCE => PruneDecision::DeleteIfUnreferenced,
            _ => PruneDecision::Delete,
        }
    }

    /// The controller of a removed shard's Deployment, and the label and value that it must be drained of.
    fn label_to_drain(self, deployment: &Object) -> Option<(Component, &str, &str)> {
        // Main controllers that ignore this label take every object, and would fight the shard over it.
        let is_respected = |(component, key, _): &(Component, &str, &str)| {
            self.layout.key.as_deref() == Some(key) && self.layout.runs(MAIN, *component)
        };
        selector_of(deployment).filter(|selector| is_respected(selector) && !self.objects.contains(&deployment.id()))
    }

    fn keeps_source_for(self, source: &ObjectId, user: &Object) -> bool {
        let is_old_root = self.is_preview && kustomization::is(&user.id()) && is_ours(user, &source.namespace);
        !is_old_root && !user.is_terminating() && references(user).iter().any(|reference| reference.id == *source)
    }

    /// Why the object stays, if it does. It only reads.
    pub async fn why_keep(self, planner: &Planner, object: &Object) -> Result<Option<Kept>, Error> {
        match self.decide(object, planner.keep_newer) {
            PruneDecision::Delete => Ok(None),
            PruneDecision::KeepNewerCrd => Ok(Some(Kept::Newer)),
            PruneDecision::DeleteIfEmpty => {
                let resource = Resource::defined_by(object);
                let page =
                    planner.cluster.collection(resource.clone(), "").page(&Selector::metadata(), 1, None).await?;
                Ok(page.items.into_iter().next().map(|found| Kept::InUse(Witness::new(resource, found))))
            }
            PruneDecision::DeleteIfDrained => self.why_keep_shard(&planner.cluster, object).await,
            PruneDecision::DeleteIfUnreferenced => self.why_keep_source(&planner.cluster, &object.id()).await,
        }
    }

    /// A shard's Service and volume have the name of its Deployment, and stay as long as that does.
    async fn why_keep_shard(self, cluster: &Cluster, part: &Object) -> Result<Option<Kept>, Error> {
        let deployment = cluster.collection(Resource::deployments(), part.namespace()).get(part.name()).await?;
        let Some((component, key, shard)) = deployment.as_ref().and_then(|deployment| self.label_to_drain(deployment))
        else {
            return Ok(None);
        };
        let (selector, mut holders) =
            (Selector { metadata_only: true, ..Selector::labels(format!("{key}={shard}")) }, Vec::new());
        for kind in Vec::from_iter(Kind::shardable().filter(|kind| kind.controller == component)) {
            if self.is_preview {
                cluster
                    .each_of_kind(kind.group, kind.name, &selector, |object| {
                        holders.extend(users_choice(&object, key).map(|_| object.id()))
                    })
                    .await?;
            } else if let Some(resource) = cluster.any_version(kind.group, kind.name).await? {
                holders.extend(
                    cluster.collection(resource, "").page(&selector, 5, None).await?.items.iter().map(Object::id),
                );
            }
        }
        Ok((!holders.is_empty()).then_some(Kept::Draining(holders)))
    }

    async fn why_keep_source(self, cluster: &Cluster, id: &ObjectId) -> Result<Option<Kept>, Error> {
        for (group, kind) in
            Vec::from_iter(Kind::shardable().map(|kind| (kind.group, kind.name)).chain([(group::HELMFILE, "Helmfile")]))
        {
            let mut found = None;
            let inspect =
                |user: Object| found = found.take().or_else(|| self.keeps_source_for(id, &user).then_some(user));
            cluster.each_of_kind(group, kind, &Selector::default(), inspect).await?;
            if let Some(user) = found {
                let resource = cluster.resource(group, user.version(), kind).await?;
                return Ok(Some(Kept::Referenced(Witness::new(resource, user))));
            }
        }
        Ok(None)
    }
}

/// Remembers what stays, so that it costs no request until something changes.
pub struct Retained {
    pub kept: BTreeMap<ObjectId, Kept>,
    witnesses: View,
    /// When the shards that are being drained were last looked at, and the pause since.
    drain_poll: Option<(Instant, Duration)>,
}

impl Retained {
    pub fn new(witnesses: View) -> Self {
        Self { kept: BTreeMap::new(), witnesses, drain_poll: None }
    }

    /// Makes the next pass decide about every object again.
    pub fn clear(&mut self) {
        (self.kept, self.drain_poll) = (BTreeMap::new(), None);
        self.witnesses.watch([].into());
    }

    /// When a shard that is being drained is next looked at.
    pub fn next_poll(&self) -> Option<Instant> {
        self.drain_poll
            .filter(|_| self.kept.values().any(|kept| matches!(kept, Kept::Draining(_))))
            .map(|(last, pause)| last + pause)
    }

    /// Adds what it has deleted to `deleted`, also when it fails.
    pub async fn prune(
        &mut self,
        planner: &Planner,
        inventory: &mut Inventory,
        wanted: Wanted<'_>,
        deleted: &mut Vec<ObjectId>,
    ) -> Result<(), Failure> {
        let is_unchanged = |witness: &Witness| {
            self.witnesses
                .get(&witness.object.id())
                .is_some_and(|live| live.generation() == witness.object.generation())
        };
        self.kept.retain(|_, kept| kept.witness().is_none_or(is_unchanged));
        if self.next_poll().is_some_and(|due| due <= Instant::now()) {
            self.kept.retain(|_, kept| !matches!(kept, Kept::Draining(_)));
            self.drain_poll = self.drain_poll.map(|(_, pause)| (Instant::now(), LAST_DRAIN_POLL.min(pause * 2)));
        }
        let result =
            planner.prune(inventory, wanted.objects, &mut Pruning { retained: self, planner, wanted, deleted }).await;
        let scope = |Witness { resource, object }: &Witness| {
            Scope::new(
                resource.clone(),
                object.namespace(),
                Selector { metadata_only: true, ..Selector::name(object.name()) },
            )
        };
        self.witnesses.watch(self.kept.values().filter_map(Kept::witness).map(scope).collect());
        result.map_err(|error| {
            let failure = Failure::from(error);
            Failure { message: format!("cannot prune {failure}"), ..failure }
        })
    }
}

struct Pruning<'a> {
    retained: &'a mut Retained,
    planner: &'a Planner,
    wanted: Wanted<'a>,
    deleted: &'a mut Vec<ObjectId>,
}

impl Retention for Pruning<'_> {
    fn is_retained(&self, id: &ObjectId) -> bool {
        self.retained.kept.contains_key(id) || (self.wanted.keeps_old_root && is_flux_object(id))
    }

    async fn retains(&mut self, object: &Object) -> Result<bool, Error> {
        let Some(kept) = self.wanted.why_keep(self.planner, object).await? else { return Ok(false) };
        kept.witness().iter().for_each(|witness| self.retained.witnesses.record(Object::clone(&witness.object)));
        self.retained.drain_poll.get_or_insert((Instant::now(), FIRST_DRAIN_POLL));
        self.retained.kept.insert(object.id(), kept);
        Ok(true)
    }

    async fn deleted(&mut self, PruneCandidate { objects, object, .. }: &PruneCandidate<'_>) -> Result<(), Error> {
        // The object's controller is removed by the same change, and so will never clear the finalizer.
        if is_flux_object(&object.id()) && self.wanted.objects.definition_of(&object.id()).is_none() {
            objects.remove_finalizer(object, keys::FLUX_FINALIZER).await?;
        }
        self.deleted.push(object.id());
        Ok(())
    }
}

#[cfg(test)]
mod tests;
