//! The cluster's Kustomizations at one moment, and which of them the root sync reaches.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::{GROUP, keys};
use flux_operator_cluster::{Cluster, Error, Selector};
use flux_operator_flux::{dependencies, group, kustomization, references, source};
use flux_operator_manifest::tree::text;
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
    /// The others that may change what this one applies: its dependencies, and the one that applies its source.
    pub inputs: Vec<ObjectId>,
    pub source: ObjectId,
    pub prunes: bool,
    /// Whether it deploys to another cluster, whose objects the operator cannot reach.
    pub is_remote: bool,
    /// Whether a controller has picked it up, and so may be applying it.
    pub is_started: bool,
    pub applied_revision: Option<String>,
    pub requested_at: String,
    pub handled_at: String,
    /// API versions by inventory ID. Below the root, it may hold only the critical entries.
    pub inventory: BTreeMap<String, String>,
    /// The number of entries in the whole inventory.
    pub size: usize,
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
    pub async fn read(cluster: &Cluster, root: Option<ObjectId>, keeps_all: bool) -> Result<Self, Error> {
        let mut nodes = BTreeMap::new();
        let add = |object: Object| {
            let keeps_all = keeps_all || root == Some(object.id());
            let is_kept = |entry: &str| keeps_all || ObjectId::from_inventory(entry).is_some_and(|id| is_critical(&id));
            let inventory = kustomization::inventory(&object).filter(|(entry, _)| is_kept(entry));
            let node = Node {
                parent: kustomization::owner_of(&object),
                inputs: dependencies(&object).collect(),
                source: references(&object).pop().map(|reference| reference.id).unwrap_or_default(),
                prunes: object["spec"]["prune"] == true,
                is_remote: !object["spec"]["kubeConfig"].is_null(),
                is_started: object.finalizers().any(|finalizer| finalizer == keys::FLUX_FINALIZER),
                applied_revision: kustomization::applied_revision(&object).map(str::to_owned),
                requested_at: object.annotation(keys::REQUESTED_AT).unwrap_or_default().into(),
                handled_at: text(&object["status"]["lastHandledReconcileAt"]).into(),
                inventory: inventory.map(|(entry, version)| (entry.into(), version.into())).collect(),
                size: kustomization::inventory(&object).count(),
            };
            nodes.insert(object.id(), node);
        };
        cluster.each_of_kind(group::KUSTOMIZE, "Kustomization", &Selector::default(), add).await?;
        Ok(Self { root, nodes, revisions: BTreeMap::new() })
    }

    /// Reads the sources of these Kustomizations.
    pub async fn read_sources(&mut self, cluster: &Cluster, ids: &[ObjectId]) -> Result<(), Error> {
        let sources: BTreeSet<ObjectId> =
            ids.iter().filter_map(|id| Some(self.nodes.get(id)?.source.clone())).collect();
        for id in sources {
            let Some(source) = cluster.find(&id).await? else { continue };
            self.nodes
                .values_mut()
                .filter(|node| node.source == id)
                .for_each(|node| node.inputs.extend(kustomization::owner_of(&source)));
            self.revisions.extend(source::fetched_revision(&source).map(|revision| (id, revision.into())));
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

    /// The critical objects of the Kustomizations that `roots` reach.
    pub fn critical_below(&self, roots: &BTreeSet<ObjectId>) -> BTreeSet<ObjectId> {
        let entries = self.reached_by(roots).flat_map(|(_, node)| node.inventory.keys());
        entries.filter_map(|entry| ObjectId::from_inventory(entry)).filter(is_critical).collect()
    }

    /// The Kustomizations that must apply a move before this one's inventory is final. One that
    /// would wait for this one in turn is left out.
    pub fn prerequisites<'a>(&'a self, id: &'a ObjectId) -> BTreeSet<&'a ObjectId> {
        self.upstream(id).into_iter().filter(|other| *other != id && !self.upstream(other).contains(id)).collect()
    }

    fn upstream<'a>(&'a self, id: &'a ObjectId) -> BTreeSet<&'a ObjectId> {
        let (mut found, mut open) = (BTreeSet::new(), vec![id]);
        while let Some(id) = open.pop() {
            let node = self.nodes.get(id).filter(|_| self.root.as_ref() != Some(id));
            let direct = node.into_iter().flat_map(|node| node.parent.iter().chain(&node.inputs).chain(&self.root));
            open.extend(direct.filter(|other| found.insert(*other)));
        }
        found
    }

    /// Whether it has applied its present spec, from what its source holds now.
    pub fn has_applied(&self, id: &ObjectId) -> bool {
        self.nodes.get(id).is_some_and(|node| {
            node.applied_revision.is_some() && node.applied_revision.as_ref() == self.revisions.get(&node.source)
        })
    }
}
