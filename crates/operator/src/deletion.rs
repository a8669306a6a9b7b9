//! Finishing the deletion of an instance when no operator runs.

use flux_operator_api::keys;
use flux_operator_api::v1::FluxInstance;
use flux_operator_apply::Inventory;
use flux_operator_cluster::{Cluster, FIELD_MANAGER, Resource};
use flux_operator_manifest::Object;

use crate::failure::Failure;
use crate::instance::finalize;
use crate::instance::results::Removal;

/// Takes the operator's own steps for an instance that is being deleted, and lets it go after the last. Returns what it
/// waits for, if anything. Any other instance only loses the finalizer, and Flux then outlives it.
/// `warn` gets each warning that the operator would have published.
pub async fn detach(cluster: &Cluster, instance: &Object, warn: impl Fn(&str)) -> Result<Option<String>, Failure> {
    let cluster = &cluster.writing_as(FIELD_MANAGER);
    if instance.is_terminating() && instance.finalizers().any(|finalizer| finalizer == keys::FINALIZER) {
        match finalize::advance(cluster, instance, &Inventory::of(instance)).await? {
            Removal::Awaiting(awaited) => return Ok(Some(awaited)),
            Removal::Done(departure) => {
                finalize::warnings(instance, &departure).iter().for_each(|warning| warn(warning))
            }
        }
    }
    cluster
        .collection(Resource::of::<FluxInstance>(), instance.namespace())
        .remove_finalizer(instance, keys::FINALIZER)
        .await?;
    Ok(None)
}
