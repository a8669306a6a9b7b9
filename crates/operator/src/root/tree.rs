//! The cluster's Kustomizations at one moment, and which of them the root sync reaches.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::GROUP;
use flux_operator_cluster::{Cluster, Error, Selector};
use flux_operator_flux::{group, kustomization, references, source};
use flux_operator_manifest::{Object, ObjectId};

/// Whether deleting an object of this kind destroys data, or removes the other objects that it deploys.
pub fn is_critical(id: &ObjectId) -> bool {
    id.is_namespace()
        || id.is_crd()
        || kustomization::is(id)
        || matches!(
            (id.group.as_str(), id.kind.as_str()),
            ("", "PersistentVolumeClaim" | "PersistentVolume")
                | (group::HELM, "HelmRelease")
                | (group::HELMFILE, "Helmfile")
                | (GROUP, "ResourceSet" | "FluxInstance")
        )
}

/// What the guard needs of one Kustomization.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The Kustomization that applies this one.
    pub parent: Option<ObjectId>,
    pub source: ObjectId,
    pub prunes: bool,
    /// Whether it deploys to another cluster, whose objects the operator cannot reach.
    pub is_remote: bool,
    pub applied_revision: Option<String>,
    /// API versions by inventory ID. Only the root keeps the entries that are not critical.
    pub inventory: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// The root Kustomization of the applied render. It need not exist yet.
    pub root: Option<ObjectId>,
    pub nodes: BTreeMap<ObjectId, Node>,
    /// The fetched revisions of the sources that [`Self::read_sources`] was asked for.
    pub revisions: BTreeMap<ObjectId, String>,
}

impl Tree {
    /// Lists every Kustomization. The pages of a list share one snapshot, so a parent that has
    /// applied its spec is seen together with the specs that it gave its children.
    pub async fn read(cluster: &Cluster, root: Option<ObjectId>) -> Result<Self, Error> {
        let mut nodes = BTreeMap::new();
        let add = |object: Object| {
            let is_root = root == Some(object.id());
            let is_kept = |entry: &str| is_root || ObjectId::from_inventory(entry).is_some_and(|id| is_critical(&id));
            let inventory = kustomization::inventory(&object).filter(|(entry, _)| is_kept(entry));
            let node = Node {
                parent: kustomization::owner_of(&object),
                source: references(&object).pop().map(|reference| reference.id).unwrap_or_default(),
                prunes: object["spec"]["prune"] == true,
                is_remote: !object["spec"]["kubeConfig"].is_null(),
                applied_revision: kustomization::applied_revision(&object).map(str::to_owned),
                inventory: inventory.map(|(entry, version)| (entry.into(), version.into())).collect(),
            };
            nodes.insert(object.id(), node);
        };
        if let Some(resource) = cluster.any_version(group::KUSTOMIZE, "Kustomization").await? {
            cluster.collection(resource, "").each(&Selector::default(), add).await?;
        }
        Ok(Self { root, nodes, revisions: BTreeMap::new() })
    }

    /// Reads the sources that [`Self::is_up_to_date`] needs for these Kustomizations.
    pub async fn read_sources(&mut self, cluster: &Cluster, ids: &[ObjectId]) -> Result<(), Error> {
        let nodes = ids.iter().flat_map(|id| self.lineage(id)).chain(&self.root).filter_map(|id| self.nodes.get(id));
        let sources: BTreeSet<ObjectId> =
            nodes.map(|node| node.source.clone()).filter(|id| !id.name.is_empty()).collect();
        for same_kind in Vec::from_iter(sources).chunk_by(|one, next| one.kind == next.kind) {
            let Some(resource) = cluster.any_version(&same_kind[0].group, &same_kind[0].kind).await? else { continue };
            for id in same_kind {
                let live = match cluster.collection(resource.clone(), &id.namespace).get(&id.name).await {
                    Err(Error::BadName(_)) => None,
                    other => other?,
                };
                self.revisions.extend(
                    live.as_ref().and_then(source::fetched_revision).map(|revision| (id.clone(), revision.into())),
                );
            }
        }
        Ok(())
    }

    /// The Kustomization itself, and then the ones above it. Owner labels can form a cycle.
    pub fn lineage<'a>(&'a self, id: &'a ObjectId) -> impl Iterator<Item = &'a ObjectId> {
        let mut seen = BTreeSet::new();
        let parent =
            |id: &&'a ObjectId| self.nodes.get(*id)?.parent.as_ref().filter(|_| self.root.as_ref() != Some(*id));
        std::iter::successors(Some(id), parent).take_while(move |id| seen.insert(*id))
    }

    /// The Kustomizations that are one of `roots`, read one of them as a source, or are below one that does.
    pub fn reached_by<'a>(&'a self, roots: &'a BTreeSet<ObjectId>) -> impl Iterator<Item = (&'a ObjectId, &'a Node)> {
        let is_start =
            |id: &ObjectId| roots.contains(id) || self.nodes.get(id).is_some_and(|node| roots.contains(&node.source));
        self.nodes.iter().filter(move |(id, _)| self.lineage(id).any(is_start))
    }

    /// Whether its inventory is final: the root, it and all between have applied what their sources hold.
    pub fn is_up_to_date(&self, id: &ObjectId) -> bool {
        self.lineage(id).chain(&self.root).all(|id| match self.nodes.get(id) {
            Some(node) => {
                node.applied_revision.as_ref().is_some_and(|applied| self.revisions.get(&node.source) == Some(applied))
            }
            None => self.root.as_ref() != Some(id),
        })
    }
}
