//! Which objects are the instance's, and which of Flux's controllers are not.

use flux_operator_api::{NAME, keys};
use flux_operator_apply::Policy;
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_flux::{group, kustomization};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::likely_component;

/// Whether the object carries the labels of the instance in `namespace`.
pub fn is_ours(object: &Object, namespace: &str) -> bool {
    object.label(keys::OWNER_NAME) == Some(NAME) && object.label(keys::OWNER_NAMESPACE) == Some(namespace)
}

/// How the objects of the instance in `namespace` are applied and pruned.
pub fn policy(namespace: &str) -> Policy {
    let mut policy = Policy::flux_installation();
    policy.owner_labels =
        [(keys::OWNER_NAME.into(), NAME.into()), (keys::OWNER_NAMESPACE.into(), namespace.into())].into();
    policy
}

/// Selects Flux's CRDs, Deployments and pods, whoever installed them.
pub fn part_of_flux() -> Selector {
    Selector::labels(format!("{}=flux", keys::PART_OF))
}

/// Flux's controllers in the namespace that no instance has taken over.
pub async fn foreign_controllers(cluster: &Cluster, namespace: &str) -> Result<Vec<ObjectId>, Error> {
    let mut found = Vec::new();
    let inspect = |deployment: Object| {
        let is_flux = likely_component(&deployment).is_some() && deployment["spec"]["replicas"] != 0;
        found.extend((is_flux && !is_ours(&deployment, namespace)).then(|| deployment.id()));
    };
    cluster.collection(Resource::deployments(), namespace).each(&Selector::default(), inspect).await?;
    Ok(found)
}

/// The Kustomizations whose inventory has one of these objects, and whose repository therefore has a copy of it.
pub async fn kustomizations_listing(cluster: &Cluster, ids: &[ObjectId]) -> Result<Vec<ObjectId>, Error> {
    let (wanted, mut found) = (Vec::from_iter(ids.iter().map(ObjectId::to_inventory)), Vec::new());
    let inspect = |one: Object| {
        found
            .extend(kustomization::inventory(&one).any(|(id, _)| wanted.iter().any(|own| own == id)).then(|| one.id()));
    };
    if !ids.is_empty() {
        cluster.each_of_kind(group::KUSTOMIZE, "Kustomization", &Selector::default(), inspect).await?;
    }
    Ok(found)
}
