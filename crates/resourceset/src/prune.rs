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

use crate::index::contents_of;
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

enum Found<'a> {
    Ours(Box<PruneCandidate<'a>>),
    Protected(ObjectId),
    /// It is gone, or someone else's.
    NotOurs,
}

impl<'a> Pruner<'a> {
    fn unwanted(&self, inventory: &Inventory) -> Vec<(ObjectId, String)> {
        let mut unwanted = inventory.in_deletion_order();
        unwanted.retain(|(id, _)| !self.wanted.contains(id));
        unwanted.sort_by_cached_key(|(id, _)| Reverse(order::position(id)));
        unwanted
    }

    async fn read(&self, (id, version): &(ObjectId, String)) -> Result<Found<'a>, Error> {
        let found = PruneCandidate::read(&self.planner.cluster, id, version).await.map_err(Error::on(id))?;
        Ok(match found {
            Some(found) if is_protected(&found.object) => Found::Protected(id.clone()),
            Some(found) if self.planner.policy.may_delete(&found.object) => Found::Ours(found.into()),
            _ => Found::NotOurs,
        })
    }

    /// Whether it is a Namespace that would take along an object that is wanted or protected.
    fn holds_what_stays(&self, id: &ObjectId, protected: &[ObjectId]) -> bool {
        let mut staying = self.wanted.iter().map(|desired| &desired.id).chain(protected);
        id.is_namespace() && staying.any(|other| other.namespace == id.name)
    }

    /// Summaries of the objects that [`Self::prune`] would delete.
    pub async fn doomed(&self, inventory: &Inventory) -> Result<Vec<Object>, Error> {
        let mut unwanted = self.unwanted(inventory);
        unwanted.retain(|(id, _)| (self.heir_of)(id).is_none());
        let mut reads =
            stream::iter(Vec::from_iter(unwanted.iter().map(|entry| self.read(entry)))).buffered(CONCURRENCY);
        let (mut doomed, mut protected) = (Vec::new(), Vec::new());
        while let Some(found) = reads.try_next().await? {
            match found {
                Found::Ours(found) => doomed.push(summarise(found.object)),
                Found::Protected(id) => protected.push(id),
                Found::NotOurs => {}
            }
        }
        doomed.retain(|object| !object.is_terminating() && !self.holds_what_stays(&object.id(), &protected));
        Ok(doomed)
    }

    /// Deletes, and adds each object to `deleted`. Returns what the rest has to wait for. A refusal of one
    /// object does not stop the others of its wave.
    pub async fn prune(
        &self,
        inventory: &mut Inventory,
        deleted: &mut Vec<ObjectId>,
        now: Timestamp,
    ) -> Result<Option<String>, Error> {
        let is_applier =
            |id: &ObjectId| is_flux_object(id) && ["Kustomization", "HelmRelease"].contains(&id.kind.as_str());
        let (appliers, rest): (Vec<_>, Vec<_>) =
            self.unwanted(inventory).into_iter().partition(|(id, _)| is_applier(id));
        // They stay listed until the end, so that a later pass still knows to keep their namespaces.
        let mut protected = Vec::new();
        for (wave, is_awaited) in [(appliers, true), (rest, false)] {
            let mut result = Ok(None);
            for entry @ (id, _) in &wave {
                if self.holds_what_stays(id, &protected) {
                    inventory.remove(id);
                    continue;
                }
                let resident = id.is_namespace().then(|| (self.heir_of)(&contents_of(&id.name))).flatten();
                let found = match self.read(entry).await {
                    Ok(Found::Ours(_)) if let Some(set) = resident.filter(|_| (self.heir_of)(id).is_none()) => {
                        result =
                            result.and(Ok(Some(format!("Waiting to delete {id} until {set} has no object in it"))));
                        continue;
                    }
                    Ok(Found::Ours(found)) => {
                        self.delete(&found, deleted).await.map(|is_going| is_going.then_some(found))
                    }
                    Ok(Found::Protected(id)) => {
                        protected.push(id);
                        continue;
                    }
                    other => other.map(|_| None),
                };
                match found {
                    Ok(Some(going)) if is_awaited && !is_overdue(&going.object, now) => {
                        result = result.and(Ok(Some(format!("Waiting for {id} to go"))));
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
        protected.iter().for_each(|id| inventory.remove(id));
        Ok(None)
    }

    /// Returns false if the object has gone to another set instead.
    async fn delete(&self, found: &PruneCandidate<'_>, deleted: &mut Vec<ObjectId>) -> Result<bool, Error> {
        let id = found.object.id();
        if let Some(heir) = (self.heir_of)(&id) {
            // Only the set that its labels name will delete it, and the heir may not apply it again before then.
            let labels = json!({keys::SET_NAME: heir.name, keys::SET_NAMESPACE: heir.namespace});
            let relabel = |_: &Object| Some(json!({"labels": labels}));
            return found.objects.edit_metadata(&found.object, relabel).await.map(|_| false).map_err(Error::on(&id));
        }
        found.delete(&self.planner.policy, Deletion::SameObject).await.map_err(Error::on(&id))?;
        deleted.extend((!found.object.is_terminating()).then_some(id));
        Ok(true)
    }
}

/// A value that is not understood counts as protection, because `false` or `disable` was meant as that.
pub fn is_protected(object: &Object) -> bool {
    let mut values = [object.label(keys::PRUNE), object.annotation(keys::PRUNE)].into_iter().flatten();
    values.any(|value| ["", "enabled", "true"].iter().all(|known| !value.eq_ignore_ascii_case(known)))
}

fn is_overdue(object: &Object, now: Timestamp) -> bool {
    text(&object["metadata"]["deletionTimestamp"]).parse().is_ok_and(|since: Timestamp| since + LONGEST_WAIT < now)
}

/// Whether the CRD of one of our kinds is gone or going. Its objects then go too, though nobody has chosen to delete them.
pub async fn is_being_uninstalled(cluster: &Cluster, kind: &Resource) -> Result<bool, flux_operator_cluster::Error> {
    let named = Selector { metadata_only: true, ..Selector::name(&format!("{}.{}", kind.plural, kind.group)) };
    Ok(cluster.collection(Resource::crds(), "").list(&named).await?.iter().all(Object::is_terminating))
}
