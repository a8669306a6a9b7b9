//! Deciding what Flux may prune after the root sync has moved.
//!
//! A move is any change that can give the root other manifests. Before it is written, the guard
//! records the inventories of the root and of the Kustomizations that it reaches, turns the root's
//! pruning off, and labels the critical objects so that nothing prunes them. Once a Kustomization
//! has applied the new manifests, its two inventories show what it has dropped.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_apply::Desired;
use flux_operator_manifest::{Object, ObjectId, digest, tree};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::tree::{Node, Tree, is_critical};

/// The Kustomizations that a move has not finished with. It is part of the stored state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    started_at: Timestamp,
    /// By the inventory ID of a Kustomization, and then by that of an object.
    inventories: BTreeMap<String, BTreeMap<String, Recorded>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Recorded {
    #[serde(rename = "v")]
    version: String,
    /// Whether it came only after the move had begun.
    #[serde(rename = "new")]
    is_new: bool,
}

/// An object in the recorded inventory of a Kustomization.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub owner: ObjectId,
    pub id: ObjectId,
    pub version: String,
    /// Flux's own spelling of the ID, which an [`ObjectId`] does not always give back.
    pub inventory_id: String,
    is_new: bool,
}

/// What to do about each recorded Kustomization.
#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// The Kustomizations that are no longer guarded, each with the objects that it may now prune.
    pub finished: BTreeMap<ObjectId, Vec<Entry>>,
    /// The Kustomizations that have not applied the new manifests yet.
    pub waiting: Vec<ObjectId>,
    /// The objects that stay until [`Self::token`] is accepted, the critical ones first.
    pub held: Vec<ObjectId>,
    pub token: String,
}

impl Move {
    pub fn is_empty(&self) -> bool {
        self.inventories.is_empty()
    }

    pub fn guards(&self, kustomization: &ObjectId) -> bool {
        self.inventories.contains_key(&kustomization.to_inventory())
    }

    /// A root object as it is applied. The Kustomization's pruning is off while it is guarded.
    pub fn guarded(&self, object: &Object) -> Desired {
        let mut object = object.clone();
        if self.guards(&object.id()) {
            tree::set(&mut object, &["spec"], "prune", false);
        }
        Desired::from(&object)
    }

    pub fn kustomizations(&self) -> Vec<ObjectId> {
        self.inventories.keys().filter_map(|id| ObjectId::from_inventory(id)).collect()
    }

    pub fn entries(&self, owner: &ObjectId) -> Vec<Entry> {
        let entry = |(inventory_id, Recorded { version, is_new }): (&String, &Recorded)| {
            let id = ObjectId::from_inventory(inventory_id)?;
            Some(Entry {
                owner: owner.clone(),
                id,
                version: version.clone(),
                inventory_id: inventory_id.clone(),
                is_new: *is_new,
            })
        };
        self.inventories.get(&owner.to_inventory()).into_iter().flatten().filter_map(entry).collect()
    }

    /// Records all that a move of `roots` could make Flux prune. An unfinished move keeps its records.
    pub fn begin(&mut self, tree: &Tree, roots: &BTreeSet<ObjectId>, root_prunes: bool, now: Timestamp) {
        self.started_at = now;
        for (id, node) in tree.reached_by(roots) {
            let prunes = if tree.root.as_ref() == Some(id) { root_prunes } else { node.prunes && !node.is_remote };
            if prunes && !node.inventory.is_empty() {
                self.record(id, node);
            }
        }
    }

    /// Adds what the root has applied since. With its pruning off, Flux forgets what a commit removes.
    pub fn follow_root(&mut self, tree: &Tree) {
        if let Some((id, node)) =
            tree.root.as_ref().filter(|id| self.guards(id)).and_then(|id| tree.nodes.get_key_value(id))
        {
            self.record(id, node);
        }
    }

    fn record(&mut self, id: &ObjectId, node: &Node) {
        let is_new = self.guards(id);
        let recorded = self.inventories.entry(id.to_inventory()).or_default();
        for (entry, version) in &node.inventory {
            recorded
                .entry(entry.clone())
                .or_insert(Recorded { version: String::new(), is_new })
                .version
                .clone_from(version);
        }
    }

    pub fn forget(&mut self, kustomization: &ObjectId) {
        self.inventories.remove(&kustomization.to_inventory());
    }

    /// The recorded objects that no Kustomization lists any more, of those that are up to date.
    pub fn dropped(&self, tree: &Tree) -> Vec<Entry> {
        let listed: BTreeSet<(bool, &String)> =
            tree.nodes.values().flat_map(|node| node.inventory.keys().map(|entry| (node.is_remote, entry))).collect();
        let of_one = |owner: &ObjectId| {
            let node = tree.nodes.get(owner).filter(|_| tree.is_up_to_date(owner))?;
            let is_dropped = |entry: &Entry| match node.is_remote {
                true => !node.inventory.contains_key(&entry.inventory_id),
                false => !listed.contains(&(false, &entry.inventory_id)),
            };
            Some(self.entries(owner).into_iter().filter(is_dropped).collect::<Vec<_>>())
        };
        self.kustomizations().iter().filter_map(of_one).flatten().collect()
    }

    /// `prunable` is the part of [`Self::dropped`] that Flux would delete, and `accepted` the
    /// token on the instance.
    pub fn decide(&self, tree: &Tree, prunable: &[Entry], accepted: Option<&str>) -> Decision {
        let mut decision = Decision::default();
        let mut held = BTreeMap::new();
        for owner in self.kustomizations() {
            let dropped: Vec<Entry> = prunable.iter().filter(|entry| entry.owner == owner).cloned().collect();
            let is_gone = !tree.nodes.contains_key(&owner) && tree.root.as_ref() != Some(&owner);
            if !is_gone && !tree.is_up_to_date(&owner) {
                decision.waiting.push(owner);
            } else if self.is_harmful(&owner, &dropped) {
                held.insert(owner, dropped);
            } else {
                decision.finished.insert(owner, dropped);
            }
        }
        decision.held = held.values().flatten().map(|entry| entry.id.clone()).collect();
        decision.held.sort_by_key(|id| (!is_critical(id), id.clone()));
        let named = decision.held.iter().map(ObjectId::to_inventory).chain([self.started_at.to_string()]);
        decision.token = format!("prune-{}", digest::short(Vec::from_iter(named).join("\n")));
        if accepted == Some(&decision.token) {
            // A Kustomization that is pruned deletes its own objects, which must then carry no label of ours.
            let pruned = std::mem::take(&mut decision.held);
            let goes_too = decision.waiting.extract_if(.., |id| tree.lineage(id).any(|above| pruned.contains(above)));
            decision.finished.extend(goes_too.map(|id| (id, Vec::new())).chain(held));
        }
        decision
    }

    /// The half is taken of the first inventory too, so that a large new folder cannot dilute it.
    fn is_harmful(&self, owner: &ObjectId, dropped: &[Entry]) -> bool {
        let recorded = self.entries(owner);
        let original = |entries: &[Entry]| entries.iter().filter(|entry| !entry.is_new).count();
        dropped.iter().any(|entry| is_critical(&entry.id))
            || 2 * dropped.len() > recorded.len()
            || 2 * original(dropped) > original(&recorded)
    }
}

#[cfg(test)]
mod tests {
    use flux_operator_flux::kustomization;

    use super::*;

    const NAMESPACE: &str = "_shop__Namespace";
    const CHILD: &str = "n_child_kustomize.toolkit.fluxcd.io_Kustomization";
    const MAPS: [&str; 6] =
        ["n_a__ConfigMap", "n_b__ConfigMap", "n_c__ConfigMap", "n_d__ConfigMap", "n_e__ConfigMap", "n_f__ConfigMap"];

    /// Each node is a name, its parent, whether it has applied its source, and its inventory.
    fn tree(nodes: &[(&str, &str, bool, &[&str])]) -> Tree {
        let node = |(name, parent, is_applied, inventory): &(&str, &str, bool, &[&str])| {
            let node = Node {
                parent: (!parent.is_empty()).then(|| kustomization::id("n", parent)),
                prunes: true,
                applied_revision: is_applied.then(|| "r".into()),
                inventory: inventory.iter().map(|entry| (entry.to_string(), "v1".into())).collect(),
                ..Node::default()
            };
            (kustomization::id("n", name), node)
        };
        let revisions = [(ObjectId::default(), "r".into())].into();
        Tree { root: Some(kustomization::id("n", "root")), nodes: nodes.iter().map(node).collect(), revisions }
    }

    fn begun(before: &Tree) -> Move {
        let mut moving = Move::default();
        moving.begin(before, &before.root.iter().cloned().collect(), true, Timestamp::UNIX_EPOCH);
        moving
    }

    fn decide(moving: &mut Move, after: &Tree, accepted: Option<&str>) -> Decision {
        moving.follow_root(after);
        moving.decide(after, &moving.dropped(after), accepted)
    }

    #[test]
    fn a_critical_object_or_over_half_is_held_and_the_rest_is_pruned() {
        let [a, b, c, d, e, f] = MAPS;
        for (before, after, held, pruned) in [
            (&[a, b, NAMESPACE][..], &[a, b][..], 1, 0),
            (&[a, b, CHILD], &[a, b], 1, 0),
            (&[a, b, "n_v__PersistentVolumeClaim"], &[a, b], 1, 0),
            (&[a, b, "_x.y_apiextensions.k8s.io_CustomResourceDefinition"], &[a, b], 1, 0),
            (&[a, b, "n_r_helm.toolkit.fluxcd.io_HelmRelease"], &[a, b], 1, 0),
            (&[a, b, c], &[a], 2, 0),
            (&[a, b], &[c, d, e, f], 2, 0),
            (&[a, b], &[], 2, 0),
            (&[a, b, c, d], &[a, b], 0, 2),
            (&[a, NAMESPACE], &[a, b, NAMESPACE], 0, 0),
        ] {
            let decision =
                decide(&mut begun(&tree(&[("root", "", true, before)])), &tree(&[("root", "", true, after)]), None);
            assert_eq!(
                (decision.held.len(), decision.finished.values().flatten().count()),
                (held, pruned),
                "{before:?} {after:?}"
            );
            assert_eq!(decision.finished.is_empty(), held > 0);
        }
    }

    #[test]
    fn a_child_is_judged_only_after_everything_above_it() {
        let fleet = |root, child, inventory| {
            tree(&[
                ("root", "", root, &[CHILD]),
                ("child", "root", child, inventory),
                ("other", "", true, &["_x__Namespace"]),
            ])
        };
        let mut moving = begun(&fleet(true, true, &[NAMESPACE]));
        assert_eq!(moving.kustomizations().len(), 2, "a Kustomization that the root does not reach is left alone");
        let counts = |decision: Decision| (decision.waiting.len(), decision.finished.len(), decision.held.len());
        assert_eq!(counts(decide(&mut moving, &fleet(false, true, &[]), None)), (2, 0, 0));
        assert_eq!(counts(decide(&mut moving, &fleet(true, false, &[]), None)), (1, 1, 0));
        assert_eq!(counts(decide(&mut moving, &fleet(true, true, &[]), None)), (0, 1, 1));
        assert_eq!(
            counts(decide(&mut moving, &tree(&[("child", "root", true, &[])]), None)),
            (2, 0, 0),
            "the root is being made again"
        );
    }

    #[test]
    fn an_object_that_another_kustomization_has_taken_is_not_dropped() {
        let mut moving = begun(&tree(&[("root", "", true, &[NAMESPACE])]));
        let decision =
            decide(&mut moving, &tree(&[("root", "", true, &[CHILD]), ("child", "root", true, &[NAMESPACE])]), None);
        assert_eq!(decision.finished, [(kustomization::id("n", "root"), Vec::new())].into());
    }

    #[test]
    fn an_acceptance_frees_what_is_below_a_pruned_child_and_covers_one_move() {
        let before = tree(&[("root", "", true, &[CHILD]), ("child", "root", true, &[NAMESPACE])]);
        let (mut moving, after) =
            (begun(&before), tree(&[("root", "", true, &[]), ("child", "root", false, &[NAMESPACE])]));
        let token = decide(&mut moving, &after, None).token;
        let accepted = decide(&mut moving, &after, Some(&token));
        assert_eq!((accepted.finished.len(), accepted.held.len(), accepted.waiting.len()), (2, 0, 0));

        moving.begin(&before, &BTreeSet::new(), true, Timestamp::MAX);
        assert_eq!(decide(&mut moving, &after, Some(&token)).held.len(), 1);
    }

    #[test]
    fn owner_labels_that_form_a_cycle_end() {
        let looped = tree(&[("a", "b", true, &[NAMESPACE]), ("b", "a", true, &[])]);
        assert_eq!(looped.lineage(&kustomization::id("n", "a")).count(), 2);
        assert!(begun(&looped).is_empty());
    }
}
