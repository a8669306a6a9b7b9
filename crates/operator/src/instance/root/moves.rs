//! Deciding what Flux may prune after the root sync has moved.
//!
//! A move is any change that can give the root other manifests. Before it is written, the guard
//! records the inventories of the root and of the Kustomizations that it reaches, turns the root's
//! pruning off, and labels the recorded objects so that nothing prunes them. Each Kustomization is
//! then asked to reconcile, from the top down. Its two inventories show what it has dropped.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_apply::Desired;
use flux_operator_manifest::{Object, ObjectId, digest, tree};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::tree::{Node, Tree, is_critical};

/// How long a harmless drop waits for the other Kustomizations, one of which may show that the whole move is a mistake.
const WAIT_FOR_OTHERS: SignedDuration = SignedDuration::from_mins(2);

/// The Kustomizations that a move has not finished with. It is part of the stored state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    pub started_at: Timestamp,
    /// Whether every object below the root is recorded, and not only the critical ones.
    pub covers_all: bool,
    /// The guarded Kustomizations, by inventory ID.
    guarded: BTreeMap<String, Guarded>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Guarded {
    /// Whether it has reconciled since all that it depends on has. Equal revisions do not show that,
    /// because a move can change an artifact or a ConfigMap of variables and keep the revision.
    is_confirmed: bool,
    /// The recorded objects, by inventory ID.
    inventory: BTreeMap<String, Recorded>,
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    /// The Kustomizations that are no longer guarded, each with the objects that it may now prune.
    pub finished: BTreeMap<ObjectId, Vec<Entry>>,
    /// The objects that must keep their label.
    pub protected: BTreeSet<ObjectId>,
    /// The objects that stay until [`Self::token`] is accepted, the critical ones first.
    pub held: Vec<ObjectId>,
    /// The critical objects that the held Kustomizations would delete in turn.
    pub below: BTreeSet<ObjectId>,
    pub token: String,
}

impl Move {
    pub fn is_empty(&self) -> bool {
        self.guarded.is_empty()
    }

    pub fn guards(&self, kustomization: &ObjectId) -> bool {
        self.guarded.contains_key(&kustomization.to_inventory())
    }

    /// Whether it is guarded, and has not been seen to apply the move yet.
    pub fn awaits(&self, kustomization: &ObjectId) -> bool {
        self.guarded.get(&kustomization.to_inventory()).is_some_and(|guarded| !guarded.is_confirmed)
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
        self.guarded.keys().filter_map(|id| ObjectId::from_inventory(id)).collect()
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
        self.guarded
            .get(&owner.to_inventory())
            .into_iter()
            .flat_map(|guarded| &guarded.inventory)
            .filter_map(entry)
            .collect()
    }

    /// The entries that carry a label while they are guarded. The root needs it only on its critical
    /// ones, for a reconciliation that began before its pruning was turned off.
    pub fn labelled(&self, owner: &ObjectId, tree: &Tree) -> Vec<Entry> {
        let (is_root, is_remote) =
            (tree.root.as_ref() == Some(owner), tree.nodes.get(owner).is_some_and(|node| node.is_remote));
        self.entries(owner).into_iter().filter(|entry| !is_remote && (!is_root || is_critical(&entry.id))).collect()
    }

    /// Records all that a move of `roots` could make Flux prune. An unfinished move keeps its records.
    pub fn begin(&mut self, tree: &Tree, roots: &BTreeSet<ObjectId>, root_prunes: bool, now: Timestamp) {
        self.started_at = now;
        self.guarded.values_mut().for_each(|guarded| guarded.is_confirmed = false);
        for (id, node) in tree.reached_by(roots) {
            // A child that does not prune is recorded too, because the move may turn its pruning on.
            let is_at_risk = if tree.root.as_ref() == Some(id) {
                root_prunes && (node.is_started || node.size > 0)
            } else {
                !node.is_remote
            };
            if is_at_risk {
                self.record(id, node);
            }
        }
    }

    fn record(&mut self, id: &ObjectId, node: &Node) {
        let recorded = &mut self.guarded.entry(id.to_inventory()).or_default().inventory;
        let is_new = !recorded.is_empty();
        for (entry, version) in &node.inventory {
            recorded
                .entry(entry.clone())
                .or_insert(Recorded { version: String::new(), is_new })
                .version
                .clone_from(version);
        }
    }

    /// The value of `requestedAt` with which this move asks for a reconciliation.
    pub fn request(&self) -> String {
        self.started_at.to_string()
    }

    /// Confirms the Kustomizations that have handled the request, and returns those to ask now.
    pub fn advance(&mut self, tree: &Tree) -> Vec<ObjectId> {
        // With its pruning off, the root forgets what a commit removes.
        if let Some((id, node)) =
            tree.root.as_ref().filter(|id| self.guards(id)).and_then(|id| tree.nodes.get_key_value(id))
        {
            self.record(id, node);
        }
        let (request, awaited) =
            (self.request(), Vec::from_iter(self.kustomizations().into_iter().filter(|id| self.awaits(id))));
        for (id, guarded) in &mut self.guarded {
            let is_done = |id: ObjectId| {
                tree.has_applied(&id) && tree.nodes.get(&id).is_some_and(|node| node.handled_at == request)
            };
            guarded.is_confirmed |= ObjectId::from_inventory(id).is_some_and(is_done);
        }
        let is_due = |id: &ObjectId| {
            let is_askable = tree
                .nodes
                .get(id)
                .is_some_and(|node| node.requested_at != request && tree.revisions.contains_key(&node.source));
            is_askable
                && self.awaits(id)
                && !tree.prerequisites(id).into_iter().any(|other| self.awaits(other) && self.exists(other, tree))
        };
        let needless = self.needless(tree);
        awaited.into_iter().filter(|id| !needless.contains(id) && is_due(id)).collect()
    }

    /// The root counts as existing, because it is being made again if it does not.
    fn exists(&self, id: &ObjectId, tree: &Tree) -> bool {
        tree.nodes.contains_key(id) || tree.root.as_ref() == Some(id)
    }

    /// The Kustomizations that are gone, and those that have nothing to lose and hold up nothing that has.
    fn needless(&self, tree: &Tree) -> BTreeSet<ObjectId> {
        let all = self.kustomizations();
        let has_entries =
            |id: &&ObjectId| self.guarded.get(&id.to_inventory()).is_some_and(|guarded| !guarded.inventory.is_empty());
        let needed: BTreeSet<&ObjectId> = all
            .iter()
            .filter(has_entries)
            .flat_map(|id| tree.prerequisites(id).into_iter().chain([id]))
            .chain(&tree.root)
            .collect();
        all.iter().filter(|id| !needed.contains(id) || !self.exists(id, tree)).cloned().collect()
    }

    pub fn forget(&mut self, kustomization: &ObjectId) {
        self.guarded.remove(&kustomization.to_inventory());
        self.covers_all &= !self.is_empty();
    }

    /// The recorded objects of the confirmed Kustomizations that no Kustomization lists any more.
    pub fn dropped(&self, tree: &Tree) -> Vec<Entry> {
        let local = tree.nodes.values().filter(|node| !node.is_remote);
        let listed: BTreeSet<&String> = local.flat_map(|node| node.inventory.keys()).collect();
        let of_one = |owner: &ObjectId| {
            let node = tree.nodes.get(owner).filter(|_| !self.awaits(owner))?;
            let is_dropped = |entry: &Entry| {
                !node.inventory.contains_key(&entry.inventory_id)
                    && (node.is_remote || !listed.contains(&entry.inventory_id))
            };
            Some(self.entries(owner).into_iter().filter(is_dropped).collect::<Vec<_>>())
        };
        self.kustomizations().iter().filter_map(of_one).flatten().collect()
    }

    /// `prunable` is the part of [`Self::dropped`] that Flux would delete, and `accepted` is the token on the instance.
    pub fn decide(&self, tree: &Tree, prunable: Vec<Entry>, accepted: Option<&str>, now: Timestamp) -> Decision {
        let (mut decision, mut dropping, needless) =
            (Decision::default(), BTreeMap::<ObjectId, Vec<Entry>>::new(), self.needless(tree));
        prunable.into_iter().for_each(|entry| dropping.entry(entry.owner.clone()).or_default().push(entry));
        let (mut waiting, done): (Vec<_>, Vec<_>) =
            self.kustomizations().into_iter().partition(|id| self.awaits(id) && !needless.contains(id));
        decision.finished.extend(done.into_iter().filter(|id| !dropping.contains_key(id)).map(|id| (id, Vec::new())));

        if dropping.iter().any(|(owner, dropped)| self.is_harmful(owner, dropped)) {
            let held: BTreeSet<ObjectId> = dropping.values().flatten().map(|entry| entry.id.clone()).collect();
            decision.token = format!(
                "prune-{}",
                digest::short(
                    Vec::from_iter(held.iter().map(ObjectId::to_inventory).chain([self.request()])).join("\n")
                )
            );
            if accepted == Some(&decision.token) {
                // A Kustomization that is pruned deletes its own objects, which must then carry no label of ours.
                let goes_too = waiting.extract_if(.., |id| tree.lineage(id).any(|above| held.contains(above)));
                decision.finished.extend(goes_too.map(|id| (id, Vec::new())).chain(std::mem::take(&mut dropping)));
            } else {
                let kustomizations = held.iter().filter(|id| tree.nodes.contains_key(id)).cloned().collect();
                decision.below = &tree.critical_below(&kustomizations) - &held;
                decision.held = held.into_iter().collect();
                decision.held.sort_by_key(|id| !is_critical(id));
            }
        } else if waiting.is_empty() || now.duration_since(self.started_at) >= WAIT_FOR_OTHERS {
            decision.finished.append(&mut dropping);
        }
        decision.protected = waiting
            .iter()
            .flat_map(|id| self.entries(id))
            .chain(dropping.into_values().flatten())
            .map(|entry| entry.id)
            .collect();
        decision
    }

    /// Whether a drop has a critical object, or more than half of the inventory. The inventory from before the move
    /// is checked too, so that a large new folder cannot hide the drop.
    fn is_harmful(&self, owner: &ObjectId, dropped: &[Entry]) -> bool {
        let recorded = self.entries(owner);
        let original = |entries: &[Entry]| entries.iter().filter(|entry| !entry.is_new).count();
        dropped.iter().any(|entry| is_critical(&entry.id))
            || 2 * dropped.len() > recorded.len()
            || 2 * original(dropped) > original(&recorded)
    }
}

#[cfg(test)]
mod tests;
