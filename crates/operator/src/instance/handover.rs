//! Leaving a Flux that `flux bootstrap` and Git can take back.
//!
//! The annotation that stops pruning stays. A Kustomization that is pruning at this moment would otherwise delete
//! Flux's CRDs. It goes when Git next applies the object, and so only from objects that Git has.

use flux_operator_api::keys;
use flux_operator_apply::{Inventory, PruneCandidate, hand_over};
use flux_operator_cluster::{Cluster, Error, FIELD_MANAGER};
use flux_operator_flux::{is_flux_object, kustomization};
use flux_operator_manifest::{Object, ObjectId};
use serde_json::json;

use crate::failure::Failure;
use crate::ownership::{is_ours, kustomizations_listing};

/// kustomize-controller takes over this manager's fields, and removes those that Git lacks.
const HEIR: &str = "kubectl";

/// Returns the root objects that stay out of Git's reach, because a copy of them there may point elsewhere.
pub async fn release(
    cluster: &Cluster,
    namespace: &str,
    inventory: &Inventory,
    is_root_as_adopted: bool,
) -> Result<Vec<ObjectId>, Failure> {
    let mut withheld = Vec::from_iter(inventory.entries().map(|(id, _)| id.clone()).filter(is_flux_object));
    if is_root_as_adopted || kustomizations_listing(cluster, &withheld).await?.is_empty() {
        withheld.clear();
    }
    let released = Vec::from_iter(inventory.in_deletion_order().into_iter().filter(|(id, _)| !withheld.contains(id)));
    for (id, version) in released {
        let one = async {
            let Some(found) = PruneCandidate::read(cluster, &id, &version).await? else { return Ok::<_, Error>(()) };
            let edit = |live: &Object| {
                let entries = hand_over(live, FIELD_MANAGER, HEIR).filter(|_| is_ours(live, namespace))?;
                // The flux command refuses to bootstrap over a Flux that has this label.
                let labels = json!({keys::MANAGED_BY: null});
                Some(json!({"managedFields": entries, "labels": labels, "annotations": {kustomization::SSA: null}}))
            };
            found.objects.edit_metadata(&found.object, edit).await.map(drop)
        };
        match one.await {
            // A webhook on Flux's kinds must not hold up the deletion.
            Err(error) if is_flux_object(&id) && error.to_string().contains("webhook") => withheld.push(id),
            other => other.map_err(Failure::during(format!("cannot hand {id} over")))?,
        }
    }
    Ok(withheld)
}
