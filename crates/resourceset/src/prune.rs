//! Deleting what a set no longer wants.

use std::time::Duration;

use flux_operator_apply::{DesiredSet, Error, Inventory, Planner, PruneCandidate};
use flux_operator_cluster::Deletion;
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::projection::summarise;

/// How long a Kustomization or a HelmRelease may take to go, while the ServiceAccount that it acts as is still there.
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const CONCURRENCY: usize = 8;

pub struct Pruner<'a> {
    pub planner: &'a Planner,
    pub wanted: &'a DesiredSet,
    /// Whether another set lists the object.
    pub is_shared: &'a (dyn Fn(&ObjectId) -> bool + Sync),
}

impl<'a> Pruner<'a> {
    fn unwanted(&self, inventory: &Inventory) -> Vec<(ObjectId, String)> {
        inventory.in_deletion_order().into_iter().filter(|(id, _)| !self.wanted.contains(id)).collect()
    }

    /// `None` if the object is gone, protected or someone else's.
    async fn read(&self, (id, version): &(ObjectId, String)) -> Result<Option<PruneCandidate<'a>>, Error> {
        if (self.is_shared)(id) {
            return Ok(None);
        }
        let found = PruneCandidate::read(&self.planner.cluster, id, version).await.map_err(Error::on(id))?;
        Ok(found.filter(|found| self.planner.policy.may_delete(&found.object)))
    }

    /// Summaries of the objects that [`Self::prune`] would delete.
    pub async fn doomed(&self, inventory: &Inventory) -> Result<Vec<Object>, Error> {
        let unwanted = self.unwanted(inventory);
        let reads = stream::iter(Vec::from_iter(unwanted.iter().map(|entry| self.read(entry)))).buffered(CONCURRENCY);
        let live = |found: PruneCandidate<'_>| Some(summarise(found.object)).filter(|object| !object.is_terminating());
        reads.try_filter_map(|found| std::future::ready(Ok(found.and_then(live)))).try_collect().await
    }

    /// Deletes, and adds each object to `deleted`. Returns an object that must go before the rest can.
    pub async fn prune(
        &self,
        inventory: &mut Inventory,
        deleted: &mut Vec<ObjectId>,
        now: Timestamp,
    ) -> Result<Option<ObjectId>, Error> {
        let is_applier =
            |id: &ObjectId| is_flux_object(id) && ["Kustomization", "HelmRelease"].contains(&id.kind.as_str());
        let (appliers, rest): (Vec<_>, Vec<_>) =
            self.unwanted(inventory).into_iter().partition(|(id, _)| is_applier(id));
        let mut awaited = None;
        for entry @ (id, _) in &appliers {
            match self.delete(entry, deleted).await? {
                Some(going) if !is_overdue(&going, now) => awaited = Some(id.clone()),
                _ => inventory.remove(id),
            }
        }
        for entry @ (id, _) in if awaited.is_none() { &rest[..] } else { &[] } {
            self.delete(entry, deleted).await?;
            inventory.remove(id);
        }
        Ok(awaited)
    }

    /// Returns the object as it was, if it was ours to delete.
    async fn delete(&self, entry: &(ObjectId, String), deleted: &mut Vec<ObjectId>) -> Result<Option<Object>, Error> {
        let Some(found) = self.read(entry).await? else { return Ok(None) };
        // The read takes time, in which another set may have come to list it.
        if (self.is_shared)(&entry.0) {
            return Ok(None);
        }
        found.delete(&self.planner.policy, Deletion::SameObject).await.map_err(Error::on(&entry.0))?;
        deleted.extend((!found.object.is_terminating()).then(|| entry.0.clone()));
        Ok(Some(found.object))
    }
}

fn is_overdue(object: &Object, now: Timestamp) -> bool {
    text(&object["metadata"]["deletionTimestamp"]).parse().is_ok_and(|since: Timestamp| since + LONGEST_WAIT < now)
}
