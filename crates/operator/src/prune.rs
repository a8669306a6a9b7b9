//! Deleting what the render no longer has, except what users still need.

use std::collections::BTreeMap;
use std::fmt;

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::keys;
use flux_operator_apply::{Applier, DesiredSet, Planner, Scope};
use flux_operator_cluster::{Deletion, Error, Resource, Selector};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId};

use crate::failure::Failure;
use crate::inventory::Inventory;
use crate::removal::{Doomed, is_flux_object, may_delete};

/// Remembers the CRDs that stay, so that they cost no request until something changes.
#[derive(Default)]
pub struct Pruner {
    kept: BTreeMap<ObjectId, Kept>,
}

/// Why an object that the render lacks stays for now.
pub enum Kept {
    /// Deleting the CRD would delete this object, and perhaps others. It is watched.
    InUse(Resource, Object),
    /// It came with an upgrade that was undone.
    Newer,
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InUse(_, witness) => write!(f, "it still has objects, such as {}", witness.id()),
            Self::Newer => f.write_str("it is from a newer Flux"),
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
            _ => None,
        };
        Ok(kept.map_or(Fate::Deleted(doomed), Fate::Kept))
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
    /// Adds what it deleted to `deleted`, also when it fails. An object leaves the inventory only once it is dealt with.
    pub async fn prune(
        &mut self,
        applier: &Applier,
        wanted: Wanted<'_>,
        inventory: &mut Inventory,
        deleted: &mut Vec<String>,
    ) -> Result<(), Failure> {
        self.kept
            .retain(|_, kept| !matches!(kept, Kept::InUse(_, witness) if applier.live.get(&witness.id()).is_none()));
        for (id, version) in inventory.in_deletion_order() {
            if wanted.objects.contains(&id) || self.kept.contains_key(&id) {
                continue;
            }
            let failed = |error| Failure::from(error).context(format!("cannot prune {id}"));
            match wanted.fate(&applier.planner, &id, &version).await.map_err(failed)? {
                Fate::Kept(kept) => {
                    if let Kept::InUse(_, witness) = &kept {
                        applier.live.record(witness.clone());
                    }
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

    /// The watches that tell when a kept CRD may have become empty.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.in_use().map(|(_, resource, witness)| Scope {
            resource: resource.clone(),
            namespace: witness.namespace.clone(),
            selector: Selector { metadata_only: true, ..Selector::name(&witness.name) },
        })
    }

    pub fn finding(&self) -> Option<Finding> {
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
            Kept::Newer => None,
        })
    }
}
