//! Deleting what a set no longer wants.

use std::cmp::Reverse;
use std::time::Duration;

use flux_operator_api::keys;
use flux_operator_apply::{Cause, DesiredSet, Error, Inventory, Planner, PruneCandidate};
use flux_operator_cluster::{Cluster, Deletion, Resource, Selector};
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use crate::order;
use crate::projection::summarise;

/// How long a Kustomization or a HelmRelease may take to go, while the ServiceAccount that it acts as is still there.
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const CONCURRENCY: usize = 8;

pub struct Pruner<'a> {
    pub planner: &'a Planner,
    pub wanted: &'a DesiredSet,
    /// Another set that lists the object, if there is one.
    pub heir_of: &'a (dyn Fn(&ObjectId) -> Option<ObjectId> + Sync),
}

impl<'a> Pruner<'a> {
    fn unwanted(&self, inventory: &Inventory) -> Vec<(ObjectId, String)> {
        let mut unwanted = inventory.in_deletion_order();
        unwanted.retain(|(id, _)| !self.wanted.contains(id));
        unwanted.sort_by_cached_key(|(id, _)| Reverse(order::position(id)));
        unwanted
    }

    /// `None` if the object is gone, protected or someone else's.
    async fn read(&self, (id, version): &(ObjectId, String)) -> Result<Option<PruneCandidate<'a>>, Error> {
        let found = PruneCandidate::read(&self.planner.cluster, id, version).await.map_err(Error::on(id))?;
        Ok(found.filter(|found| self.planner.policy.may_delete(&found.object)))
    }

    /// Summaries of the objects that [`Self::prune`] would delete.
    pub async fn doomed(&self, inventory: &Inventory) -> Result<Vec<Object>, Error> {
        let mut unwanted = self.unwanted(inventory);
        unwanted.retain(|(id, _)| (self.heir_of)(id).is_none());
        let reads = stream::iter(Vec::from_iter(unwanted.iter().map(|entry| self.read(entry)))).buffered(CONCURRENCY);
        let live = |found: PruneCandidate<'_>| Some(summarise(found.object)).filter(|object| !object.is_terminating());
        reads.try_filter_map(|found| std::future::ready(Ok(found.and_then(live)))).try_collect().await
    }

    /// Deletes, and adds each object to `deleted`. Returns an object that must go before the rest can. A refusal of one
    /// object does not stop the others of its wave.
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
        for (wave, is_awaited) in [(appliers, true), (rest, false)] {
            let mut result = Ok(None);
            for entry @ (id, _) in &wave {
                match self.delete(entry, deleted).await {
                    Ok(Some(going)) if is_awaited && !is_overdue(&going, now) => {
                        result = result.and(Ok(Some(id.clone())))
                    }
                    Ok(_) => inventory.remove(id),
                    Err(error) if matches!(&error.cause, Cause::Cluster(cause) if cause.is_transient()) => {
                        return Err(error);
                    }
                    Err(refusal) => result = result.and(Err(refusal)),
                }
            }
            if result != Ok(None) {
                return result;
            }
        }
        Ok(None)
    }

    /// Returns the object as it was, if it was ours to delete.
    async fn delete(&self, entry: &(ObjectId, String), deleted: &mut Vec<ObjectId>) -> Result<Option<Object>, Error> {
        let Some(found) = self.read(entry).await? else { return Ok(None) };
        if let Some(heir) = (self.heir_of)(&entry.0) {
            // Only the set that its labels name will delete it, and the heir may not apply it again before then.
            let labels = json!({keys::SET_NAME: heir.name, keys::SET_NAMESPACE: heir.namespace});
            let relabel = |_: &Object| Some(json!({"labels": labels}));
            return found
                .objects
                .edit_metadata(&found.object, relabel)
                .await
                .map(|_| None)
                .map_err(Error::on(&entry.0));
        }
        found.delete(&self.planner.policy, Deletion::SameObject).await.map_err(Error::on(&entry.0))?;
        deleted.extend((!found.object.is_terminating()).then(|| entry.0.clone()));
        Ok(Some(found.object))
    }
}

fn is_overdue(object: &Object, now: Timestamp) -> bool {
    text(&object["metadata"]["deletionTimestamp"]).parse().is_ok_and(|since: Timestamp| since + LONGEST_WAIT < now)
}

/// Whether the CRD of one of our kinds is gone or going. Its objects then go too, though nobody has chosen to delete them.
pub async fn is_being_uninstalled(cluster: &Cluster, kind: &Resource) -> Result<bool, flux_operator_cluster::Error> {
    let named = Selector { metadata_only: true, ..Selector::name(&format!("{}.{}", kind.plural, kind.group)) };
    Ok(cluster.collection(Resource::crds(), "").list(&named).await?.iter().all(Object::is_terminating))
}
