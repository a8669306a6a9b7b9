//! The only code that applies the root source and the root Kustomization.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_apply::changes::Change;
use flux_operator_apply::{Action, Applied, Applier, Cause, Desired, DesiredSet, Inventory};
use flux_operator_cluster::{Cluster, Contention, Error, Patch, Resource, Scope, Selector, View};
use flux_operator_flux::{group, is_flux_object, kustomization, source};
use flux_operator_manifest::{Minor, Object, ObjectId};
use flux_operator_render::versions::DELETION_POLICY;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::labels;
use super::moves::{Decision, Entry, Move};
use super::pair;
use super::tree::Tree;
use crate::failure::Failure;
use crate::instance::delivery::{GUARD_MANAGER, is_delivered_by_flux};
use crate::instance::state::Stored;

/// No watch covers the Kustomizations below the root, so an unfinished move polls them.
const FIRST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(30);
/// How long a root that Flux has not applied yet stays where it is. If each of two folders holds an
/// instance that points at itself, moving at once could swap the root between them for ever.
const SHORTEST_STAY: SignedDuration = SignedDuration::from_secs(10);
/// The most objects that a move records in full. More would not fit in the stored state.
const MOST_OBJECTS: usize = 20_000;

/// Which writes to the root objects are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RootAccess {
    /// The spec's inputs are still being read, and the stored render may be out of date.
    #[default]
    ReadOnly,
    /// The spec has not rendered since the start. A missing object is created. An edit is not reverted, because it
    /// may match the new spec.
    CreateOnly,
    Full,
}

/// What one pass of the guard works on.
pub struct RootPass<'a> {
    pub instance: &'a Object,
    pub stored: &'a mut Stored,
    pub inventory: &'a Inventory,
    pub access: RootAccess,
    pub applier: &'a mut Applier,
    /// Receives the writes that changed something.
    pub applied: &'a mut Vec<Applied>,
}

impl RootPass<'_> {
    fn root_id(&self) -> Option<ObjectId> {
        self.stored.root.kustomization.as_ref().map(Object::id)
    }

    /// The root objects as they are applied, the Kustomization first.
    fn guarded(&self) -> Vec<Desired> {
        self.stored.root.objects().map(|object| self.stored.state.root.moving.guarded(object)).collect()
    }

    async fn store(&mut self, moving: Move) -> Result<(), Failure> {
        self.stored.state.update(&self.applier.planner.cluster, self.instance, |state| state.root.moving = moving).await
    }

    /// Applies one root object, and returns whether it is then as it is wanted.
    async fn converge(&mut self, desired: &Desired) -> bool {
        self.applied.extend(
            self.applier.converge_part(&self.stored.objects, &[desired], self.stored.state.has_been_healthy).await,
        );
        self.applier.is_settled(desired)
    }
}

pub struct RootGuard {
    cluster: Cluster,
    /// Watches the Kustomization that `flux bootstrap` names after the namespace.
    bootstrapped: View,
    review: Option<Review>,
    next_poll: Option<Instant>,
    /// The writes of `deletionPolicy`.
    pub orphaning: Contention,
}

/// The last look at an unfinished move.
struct Review {
    decision: Decision,
    /// The parts of the instance and of the root whose change causes a new review at once.
    inputs: String,
    /// Whether Flux would delete each dropped object. It is asked once for these inputs.
    prunable: BTreeMap<Entry, bool>,
    pause: Duration,
}

impl RootGuard {
    pub fn new(cluster: Cluster, bootstrapped: View) -> Self {
        // A root that is deleted again and again needs the field each time, and must not wait for it.
        let orphaning = Contention::allowing(20);
        Self { cluster: cluster.writing_as(GUARD_MANAGER), bootstrapped, review: None, next_poll: None, orphaning }
    }

    /// What holds up the unfinished move. `None` before the first look at it.
    pub fn decision(&self) -> Option<&Decision> {
        self.review.as_ref().map(|review| &review.decision)
    }

    pub fn next_poll(&self) -> Option<Instant> {
        self.next_poll
    }

    pub fn stop_watching(&mut self) {
        self.bootstrapped.watch(BTreeSet::new());
    }

    /// Returns whether the root objects are as the spec wants them. A failure names the root as its blocker.
    pub async fn run(&mut self, mut pass: RootPass<'_>) -> Result<bool, Failure> {
        let result = async {
            let written = self.write(&mut pass).await;
            self.orphan_on_deletion(&pass).await?;
            let is_written = written? && pass.access == RootAccess::Full;
            if is_written && !pass.stored.state.root.moving.is_empty() {
                self.review(&mut pass).await?;
            }
            Ok(is_written)
        };
        let result = result.await;
        if pass.stored.state.root.moving.is_empty() {
            (self.review, self.next_poll) = (None, None);
        }
        result.map_err(|failure| Failure {
            blocker: Some(pass.root_id().unwrap_or_else(|| kustomization::id("", "")).into()),
            ..failure
        })
    }

    /// Applies the root objects. If the write would move the root, the move is recorded first.
    async fn write(&mut self, pass: &mut RootPass<'_>) -> Result<bool, Failure> {
        let (mut writable, mut moves, mut creates) = (BTreeSet::new(), Vec::<Change>::new(), false);
        for desired in pass.guarded() {
            if !pass.applier.is_due(&desired) || pass.applier.is_held_back(&desired, pass.stored.state.has_been_healthy)
            {
                continue;
            }
            let id = desired.id.clone();
            let existing = match pass.applier.planner.plan(&DesiredSet::from_iter([desired]), |_| true).await {
                Err(error) if matches!(error.cause, Cause::Cluster(Error::NotServed(_))) => None,
                steps => steps?.pop().filter(|step| step.action != Action::Create),
            };
            if existing.is_some() || pass.access > RootAccess::ReadOnly {
                writable.insert(id);
                creates |= existing.is_none();
                moves.extend(existing.iter().flat_map(pair::moves).cloned());
            }
        }
        let (moving, is_move) = (&pass.stored.state.root.moving, creates || !moves.is_empty());
        let is_recent = Timestamp::now().duration_since(moving.started_at) < SHORTEST_STAY;
        if !moves.is_empty()
            && is_recent
            && is_delivered_by_flux(pass.instance)
            && pass.root_id().is_some_and(|id| moving.awaits(&id))
        {
            self.next_poll = Some(Instant::now() + Duration::from_secs(1));
            return Ok(false);
        }
        if is_move {
            // A change of `spec.ref` comes with every release, so it protects only the critical objects.
            self.begin_move(pass, moves.iter().any(|change| !change.path.starts_with(".spec.ref."))).await?;
            writable.extend(pass.root_id());
        }
        // The Kustomization comes first, so its pruning is off before the source has a new artifact.
        let mut is_settled = true;
        for desired in pass.guarded() {
            let may_write = writable.contains(&desired.id) && (is_settled || !is_move);
            is_settled &= if may_write { pass.converge(&desired).await } else { pass.applier.is_settled(&desired) };
        }
        Ok(is_settled)
    }

    async fn begin_move(&mut self, pass: &mut RootPass<'_>, is_relocation: bool) -> Result<(), Failure> {
        // A root that is being renamed is still in the inventory under its old name.
        let roots: BTreeSet<ObjectId> =
            pass.inventory.entries().map(|(id, _)| id.clone()).filter(is_flux_object).collect();
        let is_relocation =
            is_relocation || roots.iter().any(|id| kustomization::is(id) && !pass.stored.objects.contains(id));
        let mut moving = pass.stored.state.root.moving.clone();
        let mut tree = Tree::read(&self.cluster, pass.root_id(), moving.covers_all).await?;
        if is_relocation
            && !moving.covers_all
            && tree.reached_by(&roots).map(|(_, node)| node.size).sum::<usize>() <= MOST_OBJECTS
        {
            (tree, moving.covers_all) = (Tree::read(&self.cluster, pass.root_id(), true).await?, true);
        }
        moving.begin(&tree, &roots, pass.stored.root.prunes(), Timestamp::now());
        if moving.is_empty() {
            return Ok(());
        }
        let entries = Vec::from_iter(moving.kustomizations().iter().flat_map(|id| moving.labelled(id, &tree)));
        let of_root = pass.root_id().map(|id| moving.entries(&id)).unwrap_or_default();
        labels::check_rights(&self.cluster, &of_root, &entries).await?;
        pass.store(moving).await?;
        self.review = None;
        labels::set(&self.cluster, entries, true).await
    }

    /// Compares the inventories, and lets Flux prune where that is harmless or accepted.
    async fn review(&mut self, pass: &mut RootPass<'_>) -> Result<(), Failure> {
        let inputs = review_inputs(pass);
        let (mut known, mut pause) = match self.review.as_mut().filter(|review| review.inputs == inputs) {
            Some(_) if self.next_poll.is_some_and(|due| Instant::now() < due) => return Ok(()),
            Some(review) => (std::mem::take(&mut review.prunable), LONGEST_POLL.min(review.pause * 3 / 2)),
            None => (BTreeMap::new(), FIRST_POLL),
        };
        let before = pass.stored.state.root.moving.clone();
        let (mut moving, mut tree) =
            (before.clone(), Tree::read(&self.cluster, pass.root_id(), before.covers_all).await?);
        tree.read_sources(&self.cluster, &moving.kustomizations()).await?;
        for id in moving.advance(&tree) {
            self.request_reconciliation(&id, &moving.request())
                .await
                .map_err(Failure::during(format!("cannot ask {id} to reconcile")))?;
            pause = FIRST_POLL;
        }
        let mut prunable = Vec::new();
        for entry in moving.dropped(&tree) {
            let Some(node) = tree.nodes.get(&entry.owner) else { continue };
            let prunes = if tree.root.as_ref() == Some(&entry.owner) { pass.stored.root.prunes() } else { node.prunes };
            let would_go = match known.get(&entry) {
                Some(answer) => *answer,
                None => node.is_remote || labels::would_be_pruned(&self.cluster, &entry).await?,
            };
            known.insert(entry.clone(), would_go);
            prunable.extend((prunes && would_go).then_some(entry));
        }
        let decision =
            moving.decide(&tree, prunable, pass.instance.annotation(keys::ACCEPT_ROOT_CHANGE), Timestamp::now());

        // Labels come off before anything is pruned, because a pruned Kustomization prunes in turn.
        let is_released = |id: &&ObjectId| decision.finished.contains_key(id) || before.awaits(id) != moving.awaits(id);
        let released = moving
            .kustomizations()
            .iter()
            .filter(is_released)
            .flat_map(|id| moving.labelled(id, &tree))
            .filter(|entry| !decision.protected.contains(&entry.id))
            .collect();
        labels::set(&self.cluster, released, false).await?;
        for (id, dropped) in &decision.finished {
            if let Some(root) =
                pass.stored.root.kustomization.as_ref().filter(|root| root.id() == *id).map(Desired::from)
                && !pass.converge(&root).await
            {
                continue;
            }
            self.hand_back(id, dropped).await.map_err(Failure::during(format!("cannot let {id} prune")))?;
            moving.forget(id);
        }
        if moving != before {
            pass.store(moving).await?;
        }
        (self.review, self.next_poll) =
            (Some(Review { decision, inputs, prunable: known, pause }), Some(Instant::now() + pause));
        Ok(())
    }

    async fn request_reconciliation(&self, id: &ObjectId, request: &str) -> Result<(), Error> {
        let patch = json!({"metadata": {"annotations": {keys::REQUESTED_AT: request}}});
        self.cluster.collection(kustomizations(), &id.namespace).patch(&id.name, Patch::Merge(patch)).await.map(drop)
    }

    /// Puts dropped objects back into a Kustomization's inventory and asks for a reconciliation.
    /// Flux then prunes them itself, by its own rules and under the Kustomization's own account.
    async fn hand_back(&self, id: &ObjectId, dropped: &[Entry]) -> Result<(), Error> {
        if dropped.is_empty() {
            return Ok(());
        }
        let objects = self.cluster.collection(kustomizations(), &id.namespace);
        let append = |entry: &Entry| json!({"op": "add", "path": "/status/inventory/entries/-", "value": {"id": entry.inventory_id, "v": entry.version}});
        // The API server refuses a JSON patch of more than 10,000 operations.
        for chunk in dropped.chunks(5000) {
            objects.patch_status(&id.name, Patch::Json(chunk.iter().map(append).collect())).await?;
        }
        self.request_reconciliation(id, &Timestamp::now().to_string()).await
    }

    /// Sets `deletionPolicy: Orphan` on the root, and on a bootstrapped root beside it, unless one is set.
    async fn orphan_on_deletion(&mut self, pass: &RootPass<'_>) -> Result<(), Failure> {
        let (namespace, own, applied) = (pass.instance.namespace(), pass.root_id(), pass.applier.view());
        let bootstrapped = kustomization::id(namespace, namespace);
        let crd = pass.stored.objects.definition_of(&bootstrapped);
        let has_policy = Minor::from(&pass.stored.state.applied.version) >= DELETION_POLICY
            && crd.is_some_and(|crd| pass.applier.is_settled(crd));
        let scope = Scope::new(kustomizations(), namespace, Selector::name(namespace));
        self.bootstrapped
            .watch((has_policy && own.as_ref() != Some(&bootstrapped)).then_some(scope).into_iter().collect());

        let is_exposed =
            |live: &Arc<Object>| has_policy && !live.is_terminating() && live["spec"]["deletionPolicy"].is_null();
        for (view, live) in
            [(applied, own.and_then(|id| applied.get(&id))), (&self.bootstrapped, self.bootstrapped.get(&bootstrapped))]
        {
            let Some(live) = live.filter(|live| is_exposed(live) && self.orphaning.admit(Instant::now())) else {
                continue;
            };
            let patch =
                json!({"metadata": {"resourceVersion": live.resource_version()}, "spec": {"deletionPolicy": "Orphan"}});
            match self.cluster.collection(kustomizations(), namespace).patch(live.name(), Patch::Merge(patch)).await {
                Ok(patched) => view.record(patched),
                // The watch brings the newer version, and another pass with it.
                Err(error) if error.is_conflict() || error.has_code(404) => {}
                Err(error) => {
                    return Err(
                        Failure::from(error).context(format!("cannot set spec.deletionPolicy of {}", live.id()))
                    );
                }
            }
        }
        Ok(())
    }
}

fn kustomizations() -> Resource {
    Resource::new(&format!("{}/v1", group::KUSTOMIZE), "Kustomization", "kustomizations")
}

fn review_inputs(pass: &RootPass<'_>) -> String {
    let live = pass.stored.root.cached(pass.applier.view());
    let requests = [keys::ACCEPT_ROOT_CHANGE, keys::REQUESTED_AT].map(|key| pass.instance.annotation(key));
    let root = live
        .kustomization
        .as_ref()
        .map(|root| (kustomization::applied_revision(root), &root["status"]["lastHandledReconcileAt"]));
    json!([requests, live.source.as_ref().and_then(source::fetched_revision), root, pass.stored.root.prunes()])
        .to_string()
}
