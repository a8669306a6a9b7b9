//! What an applier has made, and what the appliers among those have made in turn.

use std::collections::BTreeSet;

use flux_operator_api::GROUP;
use flux_operator_cluster::Cluster;
use flux_operator_flux::{group, kustomization};
use flux_operator_manifest::{Object, ObjectId};

use crate::Error;

const MAX_DEPTH: usize = 32;

/// An object, and those that its inventory lists.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// The object.
    pub id: ObjectId,
    /// In the order of the inventory.
    pub children: Vec<Node>,
    /// Why an applier's children are missing, or have not been followed.
    pub note: Option<&'static str>,
}

/// Whether objects of this kind apply others, and list them in `status.inventory`.
pub fn is_applier(id: &ObjectId) -> bool {
    kustomization::is(id)
        || id.is(group::HELM, "HelmRelease")
        || id.is(GROUP, "ResourceSet")
        || id.is(GROUP, "FluxInstance")
}

/// The objects that an applier lists.
pub fn inventory(applier: &Object) -> Vec<ObjectId> {
    kustomization::inventory(applier).filter_map(|(id, _)| ObjectId::from_inventory(id)).collect()
}

/// Whether an applier's objects are in another cluster.
pub fn is_remote(applier: &Object) -> bool {
    !applier["spec"]["kubeConfig"].is_null()
}

/// The tree below an applier. One that is listed twice, or lists itself, is followed once.
pub async fn tree(cluster: &Cluster, id: &ObjectId) -> Result<Node, Error> {
    if !is_applier(id) {
        return Err(Error::Unsuitable(id.clone(), "applies no objects"));
    }
    let root = cluster.find(id).await?.ok_or_else(|| Error::Missing(id.clone()))?;
    grow(cluster, &root, &mut BTreeSet::from([id.clone()]), MAX_DEPTH).await
}

async fn grow(cluster: &Cluster, applier: &Object, seen: &mut BTreeSet<ObjectId>, room: usize) -> Result<Node, Error> {
    let leaf = |id, note| Node { id, children: Vec::new(), note };
    let mut node = leaf(applier.id(), is_remote(applier).then_some("applies to another cluster"));
    if applier["status"]["inventory"].is_null() {
        node.note = Some("has no inventory");
    }
    for id in inventory(applier) {
        node.children.push(if !is_applier(&id) || is_remote(applier) {
            leaf(id, None)
        } else if !seen.insert(id.clone()) {
            leaf(id, Some("shown above"))
        } else if room == 0 {
            leaf(id, Some("too deep to follow"))
        } else {
            match cluster.find(&id).await {
                Ok(Some(inner)) => Box::pin(grow(cluster, &inner, seen, room - 1)).await?,
                Ok(None) => leaf(id, Some("does not exist")),
                Err(error) if error.has_code(403) => leaf(id, Some("you may not read it")),
                Err(error) => return Err(error.into()),
            }
        });
    }
    Ok(node)
}
