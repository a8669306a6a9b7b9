//! Deleting what an owner no longer wants, without taking anything else with it.

use flux_operator_cluster::{Cluster, Collection, Deletion, Error as ClusterError, Patch};
use flux_operator_flux::kustomization;
use flux_operator_manifest::{Object, ObjectId};
use serde_json::json;

use crate::{DesiredSet, Error, Inventory, Planner, Policy};

const TRIES: usize = 5;

/// An inventory entry as it is in the cluster now. [`Policy::may_delete`] says whether it may go.
#[non_exhaustive]
pub struct PruneCandidate<'a> {
    /// Where it is served.
    pub objects: Collection<'a>,
    /// The object itself.
    pub object: Object,
}

/// An owner's further reasons to keep an object for now. `()` has none.
pub trait Retention: Send {
    /// Whether the object is known to stay, so that it need not be read.
    fn is_retained(&self, _id: &ObjectId) -> bool {
        false
    }

    /// Whether an object that the policy lets go stays, and stays in the inventory.
    fn retains(&mut self, _object: &Object) -> impl Future<Output = Result<bool, ClusterError>> + Send {
        async { Ok(false) }
    }

    /// Runs once the deletion has started, before the object leaves the inventory.
    fn deleted(&mut self, _candidate: &PruneCandidate<'_>) -> impl Future<Output = Result<(), ClusterError>> + Send {
        async { Ok(()) }
    }
}

impl Retention for () {}

impl Planner {
    /// Deletes the objects of `inventory` that `wanted` lacks, and stops at the first failure. An
    /// entry leaves once its object is deleted, gone, protected or someone else's.
    pub async fn prune(
        &self,
        inventory: &mut Inventory,
        wanted: &DesiredSet,
        retention: &mut impl Retention,
    ) -> Result<(), Error> {
        for (id, version) in inventory.in_deletion_order() {
            if wanted.contains(&id) || retention.is_retained(&id) {
                continue;
            }
            let candidate = PruneCandidate::read(&self.cluster, &id, &version).await.map_err(Error::on(&id))?;
            if let Some(candidate) = candidate.filter(|candidate| self.policy.may_delete(&candidate.object)) {
                if retention.retains(&candidate.object).await.map_err(Error::on(&id))? {
                    continue;
                }
                candidate.delete(&self.policy, Deletion::SameObject).await.map_err(Error::on(&id))?;
                retention.deleted(&candidate).await.map_err(Error::on(&id))?;
            }
            inventory.remove(&id);
        }
        Ok(())
    }
}

impl<'a> PruneCandidate<'a> {
    /// Reads an inventory entry. `None` if the object is gone.
    pub async fn read(cluster: &'a Cluster, id: &ObjectId, version: &str) -> Result<Option<Self>, ClusterError> {
        let read = |resource| async move {
            let objects = cluster.collection(resource, &id.namespace);
            Ok(objects.get(&id.name).await?.map(|object| Self { objects, object }))
        };
        Ok(match async { read(cluster.resource(&id.group, version, &id.kind).await?).await }.await {
            // An upgrade may have dropped the version in the inventory.
            Err(ClusterError::NotServed(_)) => match cluster.any_version(&id.group, &id.kind).await? {
                Some(resource) => read(resource).await?,
                None => None,
            },
            Err(ClusterError::BadName(_)) => None,
            other => other?,
        })
    }

    /// Starts the deletion. It does not wait for finalizers.
    pub async fn delete(&self, policy: &Policy, deletion: Deletion) -> Result<(), ClusterError> {
        if policy.orphans_workloads && kustomization::is(&self.object.id()) {
            return self.delete_without_pruning().await;
        }
        if self.object.is_terminating() { Ok(()) } else { self.objects.delete(&self.object, deletion).await }
    }

    /// Deleting a Kustomization deletes all that it deployed, unless its pruning is off. The
    /// precondition makes sure that it is still off when the deletion lands.
    async fn delete_without_pruning(&self) -> Result<(), ClusterError> {
        // A deletionPolicy would overrule `prune`.
        let patch = json!({"metadata": {"uid": self.object.uid()}, "spec": {"prune": false, "deletionPolicy": null}});
        let mut result = Ok(());
        for _ in 0..TRIES {
            result = match self.objects.patch(self.object.name(), Patch::Merge(patch.clone())).await {
                Ok(patched) => self.objects.delete(&patched, Deletion::SameVersion).await,
                Err(error) if error.has_code(404) => Ok(()),
                Err(error) => Err(error),
            };
            if !result.as_ref().is_err_and(ClusterError::is_conflict) {
                break;
            }
        }
        result
    }
}
