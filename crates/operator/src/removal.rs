//! Deleting one object without taking anything else with it. Pruning and uninstalling share this.

use flux_operator_api::{NAME, keys};
use flux_operator_cluster::{Cluster, Collection, Deletion, Error, Patch, Selector};
pub use flux_operator_flux::is_flux_object;
use flux_operator_manifest::{Object, ObjectId};
use serde_json::json;

const TRIES: usize = 5;

/// Whether the object carries the labels of the instance in `namespace`.
pub fn is_ours(object: &Object, namespace: &str) -> bool {
    object.label(keys::OWNER_NAME) == Some(NAME) && object.label(keys::OWNER_NAMESPACE) == Some(namespace)
}

/// No namespace is ever deleted, even if a patch has taken its protection off.
pub fn may_delete(object: &Object, namespace: &str) -> bool {
    let marks = [object.label(keys::PRUNE), object.annotation(keys::PRUNE)];
    let is_protected = marks.into_iter().flatten().any(|value| value.eq_ignore_ascii_case("disabled"));
    is_ours(object, namespace) && !is_protected && !object.id().is_namespace()
}

/// Flux's CRDs, Deployments and pods, whoever installed them.
pub fn part_of_flux() -> Selector {
    Selector::labels(format!("{}=flux", keys::PART_OF))
}

/// An object that exists and is ours to delete.
pub struct Doomed<'a> {
    pub objects: Collection<'a>,
    pub object: Object,
}

impl<'a> Doomed<'a> {
    /// Reads an inventory entry. `None` if it is gone, protected, or someone else's by now.
    pub async fn find(
        cluster: &'a Cluster,
        namespace: &str,
        id: &ObjectId,
        version: &str,
    ) -> Result<Option<Self>, Error> {
        Ok(Self::read(cluster, id, version).await?.filter(|doomed| may_delete(&doomed.object, namespace)))
    }

    /// As [`Self::find`], for a caller that asks [`may_delete`] itself.
    pub async fn read(cluster: &'a Cluster, id: &ObjectId, version: &str) -> Result<Option<Self>, Error> {
        let read = async |resource| {
            let objects = cluster.collection(resource, &id.namespace);
            Ok(objects.get(&id.name).await?.map(|object| Self { objects, object }))
        };
        Ok(match async { read(cluster.resource(&id.group, version, &id.kind).await?).await }.await {
            // An upgrade may have dropped the version in the inventory.
            Err(Error::NotServed(_)) => match cluster.any_version(&id.group, &id.kind).await? {
                Some(resource) => read(resource).await?,
                None => None,
            },
            Err(Error::BadName(_)) => None,
            other => other?,
        })
    }

    /// Starts the deletion; it does not wait for finalizers.
    pub async fn delete(&self, deletion: Deletion) -> Result<(), Error> {
        if self.object.id().is("kustomize.toolkit.fluxcd.io", "Kustomization") {
            return self.delete_disarmed().await;
        }
        if self.object.is_terminating() { Ok(()) } else { self.objects.delete(&self.object, deletion).await }
    }

    /// For an object whose controller is gone, and so will never do it.
    pub async fn clear_flux_finalizer(&self) -> Result<(), Error> {
        self.objects.remove_finalizer(&self.object, keys::FLUX_FINALIZER).await
    }

    /// Deleting a Kustomization deletes all that it deployed, unless its pruning is off. The
    /// precondition makes sure that it is still off when the deletion lands.
    async fn delete_disarmed(&self) -> Result<(), Error> {
        // A deletionPolicy would overrule `prune`.
        let disarm = json!({"metadata": {"uid": self.object.uid()}, "spec": {"prune": false, "deletionPolicy": null}});
        let mut result = Ok(());
        for _ in 0..TRIES {
            result = match self.objects.patch(self.object.name(), Patch::Merge(disarm.clone())).await {
                Ok(disarmed) => self.objects.delete(&disarmed, Deletion::SameVersion).await,
                Err(error) if error.has_code(404) => Ok(()),
                Err(error) => Err(error),
            };
            if !result.as_ref().is_err_and(Error::is_conflict) {
                break;
            }
        }
        result
    }
}
