//! Deleting what the render no longer has, except what users still need.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::keys;
use flux_operator_apply::{Applier, DesiredSet, Live, Planner, Scope};
use flux_operator_cluster::{Cluster, Deletion, Error, Resource, Selector};
use flux_operator_flux::{Kind, group, kustomization, references};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId};

use crate::failure::Failure;
use crate::inventory::Inventory;
use crate::removal::{Doomed, is_flux_object, is_ours, may_delete};
use crate::shards::{KINDS, Layout, MAIN, selector_of, users_choice};

/// How often a shard that is being drained is looked at. No watch covers what holds it.
const FIRST_DRAIN_POLL: Duration = Duration::from_secs(1);
const LAST_DRAIN_POLL: Duration = Duration::from_secs(15);

/// Remembers what stays, so that it costs no request until something changes.
pub struct Pruner {
    /// Watches the objects that something is kept for.
    witnesses: Live,
    kept: BTreeMap<ObjectId, Kept>,
    /// When the shards that are being drained were last looked at, and the pause since.
    drain_poll: Option<(Instant, Duration)>,
}

/// Why an object that the render lacks stays for now.
pub enum Kept {
    /// Deleting the CRD would delete this object, and perhaps others. It is watched.
    InUse(Resource, Object),
    /// This object, and perhaps others, reads the source. It is watched.
    Referenced(Resource, Object),
    /// It came with an upgrade that was undone.
    Newer,
    /// Part of a shard that these objects, and perhaps more, are still labelled for.
    Draining(Vec<ObjectId>),
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InUse(_, witness) => write!(f, "it still has objects, such as {}", witness.id()),
            Self::Referenced(_, user) => write!(f, "other objects use it, such as {}", user.id()),
            Self::Newer => f.write_str("it is from a newer Flux"),
            Self::Draining(holders) => write!(f, "it stays while objects are labelled for it: {}", some_of(holders)),
        }
    }
}

/// What becomes of an inventory entry that the render lacks.
pub enum Fate<'a> {
    Gone,
    /// It is protected or someone else's, and leaves the inventory.
    Released,
    Kept(Kept),
    Deleted(Doomed<'a>),
}

/// What should exist.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub namespace: &'a str,
    pub objects: &'a DesiredSet,
    pub layout: &'a Layout,
    /// For a preview: objects that we put in a shard ourselves will have left it.
    pub foresees_moves: bool,
}

impl Wanted<'_> {
    /// It only reads.
    pub async fn fate<'a>(self, planner: &'a Planner, id: &ObjectId, version: &str) -> Result<Fate<'a>, Error> {
        let Some(doomed) = Doomed::read(&planner.cluster, id, version).await? else { return Ok(Fate::Gone) };
        if !may_delete(&doomed.object, self.namespace) {
            return Ok(Fate::Released);
        }
        let kept = match &doomed.object {
            crd if id.is_crd() && !crd.is_terminating() => self.why_keep_crd(planner, crd).await?,
            part if part.annotation(keys::SHARD_ROLE).is_some() => self.why_keep_shard(planner, id).await?,
            _ if id.group == group::SOURCE => self.why_keep_source(&planner.cluster, id).await?,
            _ => None,
        };
        Ok(kept.map_or(Fate::Deleted(doomed), Fate::Kept))
    }

    /// A shard's Service and volume have the name of its Deployment, and stay as long as that does.
    async fn why_keep_shard(self, planner: &Planner, id: &ObjectId) -> Result<Option<Kept>, Error> {
        let cluster = &planner.cluster;
        let deployment = cluster.collection(Resource::deployments(), &id.namespace).get(&id.name).await?;
        let deployment = deployment.filter(|deployment| !self.objects.contains(&deployment.id()));
        let Some((component, key, shard)) = deployment.as_ref().and_then(selector_of) else { return Ok(None) };
        // Main controllers that ignore this label take every object, and would fight the shard over it.
        if self.layout.key.as_deref() != Some(key) || !self.layout.runs(MAIN, component) {
            return Ok(None);
        }
        let (selector, mut holders) =
            (Selector { metadata_only: true, ..Selector::labels(format!("{key}={shard}")) }, Vec::new());
        for (group, kind, _) in KINDS.into_iter().filter(|(.., own)| *own == component) {
            if let Some(resource) = cluster.any_version(group, kind).await? {
                let objects = cluster.collection(resource, "");
                if self.foresees_moves {
                    objects
                        .each(&selector, |object| holders.extend(users_choice(&object, key).map(|_| object.id())))
                        .await?;
                } else {
                    holders.extend(objects.page(&selector, 5, None).await?.items.iter().map(Object::id));
                }
            }
        }
        Ok((!holders.is_empty()).then_some(Kept::Draining(holders)))
    }

    async fn why_keep_source(self, cluster: &Cluster, id: &ObjectId) -> Result<Option<Kept>, Error> {
        // A preview comes before the old root Kustomization is changed or deleted.
        let is_old_root =
            |user: &Object| self.foresees_moves && kustomization::is(&user.id()) && is_ours(user, self.namespace);
        let readers = Kind::shardable().map(|kind| (kind.group, kind.name)).chain([(group::HELMFILE, "Helmfile")]);
        for (group, kind) in readers {
            let Some(resource) = cluster.any_version(group, kind).await? else { continue };
            let mut found = None;
            let inspect = |user: Object| {
                let reads_it = references(&user).iter().any(|reference| reference.id == *id);
                if found.is_none() && reads_it && !user.is_terminating() && !is_old_root(&user) {
                    found = Some(user);
                }
            };
            cluster.collection(resource.clone(), "").each(&Selector::default(), inspect).await?;
            if let Some(user) = found {
                return Ok(Some(Kept::Referenced(resource, user)));
            }
        }
        Ok(None)
    }

    async fn why_keep_crd(self, planner: &Planner, crd: &Object) -> Result<Option<Kept>, Error> {
        if planner.keep_newer.keeps(crd, self.objects.iter().filter_map(|desired| desired.release.as_ref()).max()) {
            return Ok(Some(Kept::Newer));
        }
        let resource = Resource::defined_by(crd);
        let page = planner.cluster.collection(resource.clone(), "").page(&Selector::metadata(), 1, None).await?;
        Ok(page.items.into_iter().next().map(|witness| Kept::InUse(resource, witness)))
    }
}

impl Pruner {
    pub fn new(witnesses: Live) -> Self {
        Self { witnesses, kept: BTreeMap::new(), drain_poll: None }
    }

    /// Makes the next pass decide about every object again.
    pub fn reset(&mut self) {
        (self.kept, self.drain_poll) = (BTreeMap::new(), None);
    }

    pub fn watch(&mut self) {
        self.witnesses.watch(self.scopes().collect());
    }

    /// Adds what it deleted to `deleted`, also when it fails. An object leaves the inventory only once it is dealt with.
    pub async fn prune(
        &mut self,
        applier: &Applier,
        wanted: Wanted<'_>,
        inventory: &mut Inventory,
        deleted: &mut Vec<String>,
    ) -> Result<(), Failure> {
        self.kept.retain(|_, kept| match kept {
            Kept::InUse(_, witness) => self.witnesses.get(&witness.id()).is_some(),
            Kept::Referenced(_, user) => {
                self.witnesses.get(&user.id()).is_some_and(|live| live.generation() == user.generation())
            }
            _ => true,
        });
        if self.next_look().is_some_and(|due| due <= Instant::now()) {
            self.kept.retain(|_, kept| !matches!(kept, Kept::Draining(_)));
            self.drain_poll = self.drain_poll.map(|(_, pause)| (Instant::now(), LAST_DRAIN_POLL.min(pause * 2)));
        }
        for (id, version) in inventory.in_deletion_order() {
            if wanted.objects.contains(&id) || self.kept.contains_key(&id) {
                continue;
            }
            let failed = |error| Failure::from(error).context(format!("cannot prune {id}"));
            match wanted.fate(&applier.planner, &id, &version).await.map_err(failed)? {
                Fate::Kept(kept) => {
                    if let Kept::InUse(_, witness) | Kept::Referenced(_, witness) = &kept {
                        self.witnesses.record(witness.clone());
                    }
                    self.drain_poll.get_or_insert((Instant::now(), FIRST_DRAIN_POLL));
                    self.kept.insert(id, kept);
                    continue;
                }
                Fate::Deleted(doomed) => {
                    doomed.delete(Deletion::SameObject).await.map_err(failed)?;
                    if is_flux_object(&id) && wanted.objects.definition_of(&id).is_none() {
                        doomed.clear_flux_finalizer().await.map_err(failed)?;
                    }
                    deleted.push(format!("{id} deleted"));
                }
                Fate::Gone | Fate::Released => {}
            }
            inventory.remove(&id);
        }
        Ok(())
    }

    /// The watches that tell when a kept CRD may have become empty, or a kept source unused.
    fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.kept.values().filter_map(|kept| match kept {
            Kept::InUse(resource, witness) | Kept::Referenced(resource, witness) => Some(Scope {
                resource: resource.clone(),
                namespace: witness.namespace().into(),
                selector: Selector { metadata_only: true, ..Selector::name(witness.name()) },
            }),
            _ => None,
        })
    }

    /// When a shard that is being drained is next looked at.
    pub fn next_look(&self) -> Option<Instant> {
        self.drain_poll.filter(|_| self.draining().next().is_some()).map(|(last, pause)| last + pause)
    }

    fn draining(&self) -> impl Iterator<Item = String> {
        let shards = self.kept.iter().filter(|(id, kept)| id.is_deployment() && matches!(kept, Kept::Draining(_)));
        shards.map(|(id, kept)| format!("{}: {kept}", id.name))
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let shards = Vec::from_iter(self.draining()).join(". ");
        let message =
            format!("Removed from the spec, and still in use. {shards}. Take the label off those that you labelled");
        let draining =
            (!shards.is_empty()).then(|| Finding::new("ShardsDraining", Truth::True, "ObjectsRemain", message));
        self.retained_crds().into_iter().chain(self.retained_sources()).chain(draining)
    }

    fn retained_sources(&self) -> Option<Finding> {
        let sources = self.kept.iter().filter(|(_, kept)| matches!(kept, Kept::Referenced(..)));
        let sources = some_of(sources.map(|(id, kept)| format!("{id} ({kept})")));
        let message =
            format!("No longer the root source, and kept as it was: {sources}. Each goes once nothing refers to it");
        (!sources.is_empty()).then(|| Finding::new("SourcesRetained", Truth::True, "StillReferenced", message))
    }

    fn retained_crds(&self) -> Option<Finding> {
        let crds = some_of(self.in_use().map(|(crd, _, witness)| format!("{} (such as {witness})", crd.name)));
        let message = format!(
            "Kept because they still have objects: {crds}. Each goes once it is empty. Their controller is gone, so to delete an object, also remove its finalizer {}",
            keys::FLUX_FINALIZER
        );
        (!crds.is_empty()).then(|| Finding::new("CRDsRetained", Truth::True, "ObjectsRemain", message))
    }

    fn in_use(&self) -> impl Iterator<Item = (&ObjectId, &Resource, ObjectId)> {
        self.kept.iter().filter_map(|(crd, kept)| match kept {
            Kept::InUse(resource, witness) => Some((crd, resource, witness.id())),
            _ => None,
        })
    }
}
