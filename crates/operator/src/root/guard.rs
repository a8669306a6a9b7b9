//! The only code that applies the root source and the root Kustomization.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_apply::{Action, Applied, Applier, Cause, Desired, DesiredSet, Live, Scope};
use flux_operator_cluster::{Cluster, Error, Patch, Resource, Selector};
use flux_operator_flux::{group, is_flux_object, kustomization, source};
use flux_operator_manifest::{Minor, Object, ObjectId};
use flux_operator_render::versions::DELETION_POLICY;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::Notify;

use super::labels;
use super::moves::{Decision, Entry};
use super::pair::{RootPair, is_move};
use super::tree::Tree;
use crate::failure::Failure;
use crate::inventory::Inventory;
use crate::state::State;

/// The field manager of what the guard adds to objects outside the render.
pub const GUARD_MANAGER: &str = "flux-operator-guard";
/// No watch covers the Kustomizations below the root, so an unfinished move polls them.
const FIRST_POLL: Duration = Duration::from_millis(500);
const LONGEST_POLL: Duration = Duration::from_secs(30);

/// Which writes to the root objects are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RootAccess {
    /// The spec's inputs are still being read, and the stored render may be out of date.
    ReadOnly,
    /// The spec has not rendered since the start. A missing object is made, but an edit may be the spec's too.
    CreateOnly,
    Full,
}

/// What one pass of the guard works on.
pub struct RootPass<'a> {
    pub instance: &'a Object,
    pub objects: &'a DesiredSet,
    pub inventory: &'a Inventory,
    pub access: RootAccess,
    pub state: &'a mut State,
    pub applier: &'a mut Applier,
    /// Receives the writes that changed something.
    pub applied: &'a mut Vec<Applied>,
}

pub struct RootGuard {
    cluster: Cluster,
    /// Watches the Kustomization that `flux bootstrap` names after the namespace.
    bootstrapped: Live,
    review: Option<Review>,
}

/// The last look at an unfinished move.
struct Review {
    decision: Decision,
    /// The parts of the instance and the root whose change is worth a new look at once.
    inputs: String,
    /// Whether Flux would delete each dropped object. It is asked once for these inputs.
    prunable: BTreeMap<Entry, bool>,
    pause: Duration,
    next_poll: Instant,
}

impl RootGuard {
    pub fn new(cluster: Cluster, changed: Arc<Notify>) -> Self {
        Self { bootstrapped: Live::new(cluster.clone(), changed), cluster, review: None }
    }

    /// What holds up the unfinished move, and when to look again. `None` before the first look.
    pub fn status(&self) -> Option<(&Decision, Instant)> {
        self.review.as_ref().map(|review| (&review.decision, review.next_poll))
    }

    pub fn stop_watching(&mut self) {
        self.bootstrapped.watch(BTreeSet::new());
    }

    pub async fn run(&mut self, mut pass: RootPass<'_>) -> Result<(), Failure> {
        let root = RootPair::of(pass.objects);
        let written = self.write(&root, &mut pass).await;
        self.orphan_on_deletion(&root, &pass).await?;
        if written? && pass.access == RootAccess::Full && !pass.state.root.moving.is_empty() {
            self.review(&root, &mut pass).await?;
        }
        self.review.take_if(|_| pass.state.root.moving.is_empty());
        Ok(())
    }

    /// Applies the root objects, with a move begun first if the write is one. Returns whether both are as wanted.
    async fn write(&mut self, root: &RootPair, pass: &mut RootPass<'_>) -> Result<bool, Failure> {
        let is_rolled_out = pass.state.is_proven;
        let is_due =
            |desired: &Desired| pass.applier.is_due(desired) && !pass.applier.is_held_back(desired, is_rolled_out);
        let (mut writable, mut moves) = (BTreeSet::new(), false);
        for desired in guarded(root, pass.state).into_iter().filter(is_due) {
            let id = desired.id.clone();
            let (is_missing, changes) =
                match pass.applier.planner.plan(&DesiredSet::from_iter([desired]), |_| true).await {
                    Ok(steps) => (
                        steps.iter().any(|step| step.action == Action::Create),
                        steps.iter().any(|step| step.changes.iter().any(is_move)),
                    ),
                    Err(error) if matches!(error.cause, Cause::Cluster(Error::NotServed(_))) => (true, false),
                    Err(error) => return Err(error.into()),
                };
            if !is_missing || pass.access > RootAccess::ReadOnly {
                writable.insert(id);
                moves |= is_missing || changes;
            }
        }
        if moves {
            self.begin_move(root, pass).await?;
            writable.extend(root.kustomization.as_ref().map(Object::id));
        }
        // The Kustomization comes first, so its pruning is off before the source has a new artifact.
        let mut is_settled = true;
        for desired in guarded(root, pass.state) {
            if writable.contains(&desired.id) && (is_settled || !moves) {
                pass.applied.extend(pass.applier.converge_part(pass.objects, &[&desired], is_rolled_out).await);
            }
            is_settled &= pass.applier.is_settled(&desired);
        }
        Ok(is_settled)
    }

    async fn begin_move(&mut self, root: &RootPair, pass: &mut RootPass<'_>) -> Result<(), Failure> {
        let tree = Tree::read(&self.cluster, root.kustomization.as_ref().map(Object::id)).await?;
        // A root that is being renamed is still in the inventory under its old name.
        let roots = pass.inventory.ids().filter(|id| is_flux_object(id)).cloned().collect();
        let mut moving = pass.state.root.moving.clone();
        moving.begin(&tree, &roots, root.prunes(), Timestamp::now());
        if moving.is_empty() {
            return Ok(());
        }
        let local =
            moving.kustomizations().into_iter().filter(|id| tree.nodes.get(id).is_some_and(|node| !node.is_remote));
        let entries = local.flat_map(|id| moving.entries(&id)).collect();
        pass.state.update(&self.cluster, pass.instance, |state| state.root.moving = moving).await?;
        self.review = None;
        labels::set(&self.cluster, entries, true).await
    }

    /// Compares the inventories, and lets Flux prune where that is harmless or accepted.
    async fn review(&mut self, root: &RootPair, pass: &mut RootPass<'_>) -> Result<(), Failure> {
        let inputs = review_inputs(root, pass);
        let (mut known, pause) = match self.review.as_mut().filter(|review| review.inputs == inputs) {
            Some(review) if Instant::now() < review.next_poll => return Ok(()),
            Some(review) => (std::mem::take(&mut review.prunable), LONGEST_POLL.min(review.pause * 3 / 2)),
            None => (BTreeMap::new(), FIRST_POLL),
        };
        let mut moving = pass.state.root.moving.clone();
        let mut tree = Tree::read(&self.cluster, root.kustomization.as_ref().map(Object::id)).await?;
        tree.read_sources(&self.cluster, &moving.kustomizations()).await?;
        moving.follow_root(&tree);
        let mut prunable = Vec::new();
        for entry in moving.dropped(&tree) {
            let Some(node) = tree.nodes.get(&entry.owner) else { continue };
            let prunes = if tree.root.as_ref() == Some(&entry.owner) { root.prunes() } else { node.prunes };
            let would_go = match known.get(&entry) {
                Some(answer) => *answer,
                None => node.is_remote || labels::would_be_pruned(&self.cluster, &entry).await?,
            };
            known.insert(entry.clone(), would_go);
            prunable.extend((prunes && would_go).then_some(entry));
        }
        let decision = moving.decide(&tree, &prunable, pass.instance.annotation(keys::ACCEPT_ROOT_CHANGE));

        // Every label comes off before anything is pruned, because a pruned Kustomization prunes in turn.
        labels::set(&self.cluster, decision.finished.keys().flat_map(|id| moving.entries(id)).collect(), false).await?;
        for (id, dropped) in &decision.finished {
            if let Some(desired) = root.kustomization.as_ref().filter(|own| own.id() == *id).map(Desired::from) {
                pass.applied.extend(pass.applier.converge_part(pass.objects, &[&desired], true).await);
                if !pass.applier.is_settled(&desired) {
                    continue;
                }
            }
            self.hand_back(id, dropped)
                .await
                .map_err(|error| Failure::from(error).context(format!("cannot let {id} prune")))?;
            moving.forget(id);
        }
        if moving != pass.state.root.moving {
            pass.state.update(&self.cluster, pass.instance, |state| state.root.moving = moving).await?;
        }
        self.review = Some(Review { decision, inputs, prunable: known, pause, next_poll: Instant::now() + pause });
        Ok(())
    }

    /// Puts dropped objects back into a Kustomization's inventory and asks for a reconciliation.
    /// Flux then prunes them itself, by its own rules and under the Kustomization's own account.
    async fn hand_back(&self, id: &ObjectId, dropped: &[Entry]) -> Result<(), Error> {
        if dropped.is_empty() {
            return Ok(());
        }
        let cluster = self.cluster.writing_as(GUARD_MANAGER);
        let objects = cluster.collection(kustomizations(), &id.namespace);
        let append = |entry: &Entry| json!({"op": "add", "path": "/status/inventory/entries/-", "value": {"id": entry.inventory_id, "v": entry.version}});
        // The API server refuses a JSON patch of more than 10,000 operations.
        for chunk in dropped.chunks(5000) {
            objects.patch_status(&id.name, Patch::Json(chunk.iter().map(append).collect())).await?;
        }
        let request = json!({"metadata": {"annotations": {keys::REQUESTED_AT: Timestamp::now()}}});
        objects.patch(&id.name, Patch::Merge(request)).await.map(drop)
    }

    /// Sets `deletionPolicy: Orphan` on the root, and on a bootstrapped root beside it, unless one is set.
    async fn orphan_on_deletion(&mut self, root: &RootPair, pass: &RootPass<'_>) -> Result<(), Failure> {
        let (namespace, own) = (pass.instance.namespace(), root.kustomization.as_ref().map(Object::id));
        let bootstrapped = kustomization::id(namespace, namespace);
        let crd = pass.objects.definition_of(&bootstrapped);
        let has_policy = Minor::from(&pass.state.applied.version) >= DELETION_POLICY
            && crd.is_some_and(|crd| pass.applier.is_settled(crd));
        let scope =
            Scope { resource: kustomizations(), namespace: namespace.into(), selector: Selector::name(namespace) };
        self.bootstrapped
            .watch((has_policy && own.as_ref() != Some(&bootstrapped)).then_some(scope).into_iter().collect());

        let cluster = self.cluster.writing_as(GUARD_MANAGER);
        for (cache, id) in own.iter().map(|id| (&pass.applier.live, id)).chain([(&self.bootstrapped, &bootstrapped)]) {
            let is_exposed =
                |live: &Arc<Object>| has_policy && !live.is_terminating() && live["spec"]["deletionPolicy"].is_null();
            let Some(live) = cache.get(id).filter(is_exposed) else { continue };
            let patch =
                json!({"metadata": {"resourceVersion": live.resource_version()}, "spec": {"deletionPolicy": "Orphan"}});
            match cluster.collection(kustomizations(), namespace).patch(&id.name, Patch::Merge(patch)).await {
                Ok(patched) => cache.record(patched),
                // The watch brings the newer version, and another pass with it.
                Err(error) if error.is_conflict() || error.has_code(404) => {}
                Err(error) => {
                    return Err(Failure::from(error).context(format!("cannot set spec.deletionPolicy of {id}")));
                }
            }
        }
        Ok(())
    }
}

fn kustomizations() -> Resource {
    Resource::new(&format!("{}/v1", group::KUSTOMIZE), "Kustomization", "kustomizations")
}

/// The root objects as they are applied, the Kustomization first.
fn guarded(root: &RootPair, state: &State) -> Vec<Desired> {
    root.objects().map(|object| state.root.moving.guarded(object)).collect()
}

fn review_inputs(root: &RootPair, pass: &RootPass<'_>) -> String {
    let live = root.cached(&pass.applier.live);
    let requests = [keys::ACCEPT_ROOT_CHANGE, keys::REQUESTED_AT].map(|key| pass.instance.annotation(key));
    let revisions = [
        live.source.as_ref().and_then(source::fetched_revision),
        live.kustomization.as_ref().and_then(kustomization::applied_revision),
    ];
    json!([requests, revisions, root.prunes()]).to_string()
}
