//! Deleting what the render no longer has, except what users still need.

use std::collections::BTreeMap;

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::keys;
use flux_operator_apply::{Applier, DesiredSet, Scope};
use flux_operator_cluster::{Deletion, Error, Resource, Selector};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId};
use semver::Version;

use crate::failure::Failure;
use crate::inventory::Inventory;
use crate::removal::{Doomed, is_flux_object};

/// Remembers the CRDs that stay, so that they cost no request until something changes.
#[derive(Default)]
pub struct Pruner {
    kept: BTreeMap<ObjectId, Kept>,
}

enum Kept {
    /// Deleting the CRD would delete this object, and perhaps others. It is watched.
    InUse(Resource, ObjectId),
    /// It came with an upgrade that was undone.
    Newer,
}

/// What should exist.
pub struct Wanted<'a> {
    pub namespace: &'a str,
    pub version: &'a Version,
    pub objects: &'a DesiredSet,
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
        self.kept.retain(|_, kept| !matches!(kept, Kept::InUse(_, witness) if applier.live.get(witness).is_none()));
        for (id, version) in inventory.in_deletion_order() {
            if wanted.objects.contains(&id) || self.kept.contains_key(&id) {
                continue;
            }
            let prune_one = async {
                let Some(doomed) = Doomed::find(&applier.planner.cluster, wanted.namespace, &id, &version).await?
                else {
                    return Ok(None);
                };
                if let Some(kept) = why_keep(applier, &doomed.object, wanted.version).await? {
                    return Ok(Some(kept));
                }
                doomed.delete(Deletion::SameObject).await?;
                if is_flux_object(&id) && wanted.objects.definition_of(&id).is_none() {
                    doomed.clear_flux_finalizer().await?;
                }
                deleted.push(format!("{id} deleted"));
                Ok::<_, Error>(None)
            };
            match prune_one.await.map_err(|error| Failure::from(error).context(format!("cannot prune {id}")))? {
                Some(kept) => drop(self.kept.insert(id, kept)),
                None => inventory.remove(&id),
            }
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

    fn in_use(&self) -> impl Iterator<Item = (&ObjectId, &Resource, &ObjectId)> {
        self.kept.iter().filter_map(|(crd, kept)| match kept {
            Kept::InUse(resource, witness) => Some((crd, resource, witness)),
            Kept::Newer => None,
        })
    }
}

async fn why_keep(applier: &Applier, object: &Object, version: &Version) -> Result<Option<Kept>, Error> {
    if !object.id().is_crd() || object.is_terminating() {
        return Ok(None);
    }
    if applier.planner.keep_newer.keeps(object, Some(version)) {
        return Ok(Some(Kept::Newer));
    }
    let resource = Resource::defined_by(object);
    let page = applier.planner.cluster.collection(resource.clone(), "").page(&Selector::metadata(), 1, None).await?;
    Ok(page.items.into_iter().next().map(|witness| {
        let id = witness.id();
        applier.live.record(witness);
        Kept::InUse(resource, id)
    }))
}
