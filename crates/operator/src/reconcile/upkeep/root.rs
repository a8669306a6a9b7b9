//! The root sync's part of upkeep: the guarded write, giving up, and the condition about a move.

use std::time::Instant;

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::keys;
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Applied, Desired, DesiredSet, Live};
use flux_operator_cluster::Resource;
use flux_operator_flux::{is_flux_object, kustomization};
use flux_operator_manifest::text::some_of;
use jiff::Timestamp;

use crate::delivery::is_delivered_by_flux;
use crate::failure::{Failure, Reason, Retry};
use crate::reconcile::Installation;
use crate::reconcile::change::rolled_back;
use crate::root::fallback::{self, Fetch};
use crate::root::guard::{RootAccess, RootPass};
use crate::root::pair::{RootPair, accept_command};
use crate::state::{Rejected, State};
use crate::status::Verdict;

const PRUNE_HELD: &str = "PruneHeld";

impl Installation {
    pub(super) async fn guard_root(&mut self, applied: &mut Vec<Applied>) -> Result<(), Failure> {
        let Some(state) = &mut self.state else { return Ok(()) };
        self.upkeep.root.hold()?;
        let (instance, objects, inventory, access) =
            (&*self.instance, &self.objects, &self.inventory, self.changes.root_access);
        let result = self
            .root_guard
            .run(RootPass { instance, objects, inventory, access, state, applier: &mut self.applier, applied })
            .await;
        let blocker =
            objects.iter().find(|desired| is_flux_object(&desired.id)).map(|desired| desired.id.clone().into());
        self.upkeep.root.note(result.map_err(|failure| Failure { blocker, ..failure }))
    }

    /// Remembers a root that fetches, and goes back to it from one that does not. Fails once it has gone back.
    pub(super) async fn give_up_root_if_late(&mut self, instances: &Live) -> Result<(), Failure> {
        let Some(state) = self.state.as_ref().filter(|_| self.changes.root_access == RootAccess::Full) else {
            return Ok(());
        };
        let root = RootPair::of(&self.objects);
        let is_written = root.objects().all(|object| self.applier.is_settled(&state.root.moving.guarded(object)));
        let left = self.time_left(state.applied_at);
        let is_wanted = self.instance["spec"]["rollback"]["enabled"] == true
            || is_delivered_by_flux(&self.instance)
            || self
                .surroundings
                .all(&Resource::config_maps())
                .iter()
                .any(|config_map| is_delivered_by_flux(config_map));
        let fetch =
            if root.is_empty() { Fetch::Succeeded } else { fallback::observe(&root.cached(&self.applier.live)) };
        match (fetch, fallback::restore(&state.root.last_fetched, &root)) {
            (Fetch::Succeeded, _) if is_written && state.root.last_fetched != root => {
                let mut next = state.clone();
                next.root.last_fetched = root;
                self.attempt(|this| &mut this.upkeep.give_up, async |this| this.store(next).await).await
            }
            (Fetch::Failed(trouble), Some(restored))
                if is_wanted && is_written && state.is_proven && state.rejected.is_none() =>
            {
                if let Some(left) = left {
                    self.wake_at(Some(self.began.0 + left));
                    return Ok(());
                }
                let state = state.clone();
                let message = self
                    .attempt(
                        |this| &mut this.upkeep.give_up,
                        async |this| this.give_up_root(&state, &restored, &trouble, instances).await,
                    )
                    .await?;
                self.changes.reconsider();
                self.wake_at(Some(Instant::now()));
                Err(rolled_back(&message))
            }
            _ => Ok(()),
        }
    }

    async fn give_up_root(
        &mut self,
        state: &State,
        restored: &RootPair,
        trouble: &str,
        instances: &Live,
    ) -> Result<String, Failure> {
        let rest = self.objects.iter().filter(|desired| !is_flux_object(&desired.id)).cloned();
        let objects: DesiredSet = rest.chain(restored.objects().map(Desired::from)).collect();
        let plan = self.plan(&objects, &state.applied.version, KeepNewer::Patch).await?;
        let message = format!(
            "The root sync is back on its last source that fetched, because the new one did not in time: {trouble}. Not in effect: {}. It is tried again when the spec changes, or by `flux-operator reconcile instance`",
            some_of(restored.differences(&RootPair::of(&self.objects))),
        );
        let mut next = State::starting(state.applied.clone().with_objects(&objects), Some(state), Timestamp::now());
        next.rejected = Some(Rejected {
            inputs: state.applied.inputs.clone(),
            digest: state.applied.digest.clone(),
            message: message.clone(),
            requested_at: Some(self.instance.annotation(keys::REQUESTED_AT).unwrap_or_default().into()),
        });
        self.commit(next, objects, plan, instances).await?;
        Ok(message)
    }

    /// What an unfinished move means for Ready. Only the root itself is waited for.
    pub(super) fn judge_move(&mut self) -> Option<Verdict> {
        let moving = &self.state.as_ref().filter(|state| !state.root.moving.is_empty())?.root.moving;
        let (decision, next_poll) = self.root_guard.status().unzip();
        let (finding, verdict) = match decision.filter(|decision| !decision.held.is_empty()) {
            Some(decision) => {
                let message = format!(
                    "The root sync has moved, and Flux would delete what it no longer finds: {}. These stay for now. To go back, undo the edit. To let Flux delete them: {}",
                    some_of(&decision.held),
                    accept_command(self.instance.namespace(), &decision.token),
                );
                (
                    Finding::new(PRUNE_HELD, Truth::True, "ObjectsDropped", &message),
                    Some(Verdict::Failed(Failure::new(Reason::PruneHeld, Retry::Stalled, message))),
                )
            }
            None => {
                let waiting = some_of(moving.kustomizations());
                let message =
                    format!("The root sync has moved. Pruning is restricted until these have applied it: {waiting}");
                let has_root =
                    self.objects.iter().any(|desired| kustomization::is(&desired.id) && moving.guards(&desired.id));
                (
                    Finding::new(PRUNE_HELD, Truth::Unknown, "Moving", &message),
                    (has_root || decision.is_none()).then_some(Verdict::Progressing(message)),
                )
            }
        };
        self.findings.push(finding);
        self.wake_at(next_poll);
        verdict
    }
}
