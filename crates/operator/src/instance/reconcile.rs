//! One pass over the served instance.
//!
//! A pass never waits for a registry, a pod or a long migration. It does what can be done now,
//! reports, and says when to come back; watches bring it back sooner. So an edit interrupts any
//! wait, and repair goes on whatever else is stuck.

use flux_operator_api::condition::Readiness;
use flux_operator_api::v1::FluxInstance;
use flux_operator_api::{NAME, keys};
use flux_operator_cluster::{Error, Resource, View};
use flux_operator_manifest::Object;
use flux_operator_runtime::controller::{Now, Outcome, Pass, Reconciler};
use serde_json::json;

use super::change::{self, Change};
use super::context::Context;
use super::health::SYNC_READY;
use super::local::LocalState;
use super::results::{Proposed, Results, RolloutResult};
use super::rollout::{self, Rollout};
use super::status::{self, Draft, Facts};
use super::{alerts, apply, cause, commit, finalize, inputs, observe, propose};

pub struct InstanceReconciler(pub Context);

impl Reconciler for InstanceReconciler {
    type Local = LocalState;
    const FINALIZER: &str = keys::FINALIZER;
    const CONCURRENCY: u16 = 4;
    const REQUESTS: &[&str] =
        &[keys::REQUESTED_AT, keys::ACCEPT_LOSSES, keys::ACCEPT_ROOT_CHANGE, keys::ACCEPT_DOWNGRADE];

    async fn reconcile(&self, pass: &mut Pass<'_>, local: &mut LocalState) -> Result<Outcome, Error> {
        let (context, instance, now) = (&self.0, pass.object.clone(), pass.now);
        let inputs = inputs::read(context, pass, local).await?;

        // A new render replaces the applied one only after its dry run and its review have passed.
        let change = match change::decide(&inputs, &local.change, local.state(), now.instant) {
            Change::Render(proposal) => propose::propose_and_commit(context, pass, local, proposal).await,
            Change::None(progress) => Proposed::unrendered(progress),
        };
        local.change.root_access = local.change.root_access.max(change::root_access(&change.progress));

        // The applied render is repaired even when the change has failed.
        let applied = apply::apply_and_prune(context, &instance, local, now).await;
        let observed = observe::observe(context, local, now);
        let facts = local.stored.as_ref().map(|stored| rollout::Facts {
            instance: &instance,
            stored,
            observed: &observed,
            timeout: inputs.settings.timeout,
            now,
        });
        let rollout = match facts.map_or(Rollout::Wait, |facts| rollout::decide(&facts, &applied.result)) {
            Rollout::Wait => RolloutResult::Waiting,
            Rollout::Finish => apply::mark_healthy_and_migrate(context, &instance, local, &observed).await,
            Rollout::RollBack(trouble) => commit::roll_back(context, pass, local, &trouble).await,
        };
        let root = commit::fall_back_if_late(context, pass, local, &observed, inputs.settings.timeout).await;

        let results = Results { change, applied, rollout, root };
        let facts = Facts {
            instance: &instance,
            inputs: &inputs,
            stored: local.stored.as_ref(),
            observed: &observed,
            results: &results,
            now,
        };
        let mut draft = status::draft(&facts, &mut local.status);
        let sync = draft.conditions.iter_mut().map(|(condition, _)| condition).find(|one| one.kind == SYNC_READY);
        cause::explain(context, &mut local.cause, observed.root.kustomization.as_ref().map(Object::id), sync);
        Ok(self.publish(pass, local, draft))
    }

    async fn finalize(&self, pass: &mut Pass<'_>, local: &mut LocalState) -> Result<Outcome, Error> {
        local.cause = None;
        let draft = finalize::finalize(&self.0, pass, local).await;
        Ok(self.publish(pass, local, draft))
    }

    fn suspend(&self, pass: &Pass<'_>, local: &mut LocalState) -> Option<Outcome> {
        (local.change.root_access, local.cause) = (Default::default(), None);
        let draft = status::suspended(&mut local.status);
        Some(self.publish(pass, local, draft))
    }

    fn fail(&self, pass: &Pass<'_>, local: &mut LocalState, error: Error) -> Outcome {
        self.publish(pass, local, Draft::of_error(&pass.object, error))
    }

    fn start(&self, instance: &Object) -> LocalState {
        LocalState::new(&self.0, instance)
    }

    fn refusal(&self, instance: &Object) -> Option<Readiness> {
        let namespace = &self.0.options.namespace;
        (instance.namespace() != namespace || instance.name() != NAME).then(|| {
            let message = format!(
                "The operator serves only the FluxInstance {NAME} in its own namespace, {namespace}; create it there"
            );
            Readiness::failed("NotServed", message, true)
        })
    }

    fn observe(&self, instances: &View) {
        let served = instances
            .all(&Resource::of::<FluxInstance>())
            .into_iter()
            .find(|instance| self.refusal(instance).is_none());
        self.0.metrics.set_instance(served.as_deref());
        if served.is_none() {
            self.0.assign(None);
            self.0.options.rights.want(Default::default);
            self.0.report_is_stale.notify_one();
        }
    }
}

impl InstanceReconciler {
    /// Concludes a draft, and passes on what is for the metrics, the report and the assigner.
    fn publish(&self, pass: &Pass<'_>, local: &mut LocalState, mut draft: Draft) -> Outcome {
        self.0.assign(draft.assignment.take());
        draft.deadlines.extend(local.deadlines());
        let rights = &self.0.options.rights;
        local.needs.publish(rights, &local.engine.inventory);
        draft.note_missing_rights(rights.probe().problem());
        local.status.alerts_address =
            alerts::address(&self.0.options.notifications, local.stored.as_ref(), &pass.object);
        let conclusion = status::conclude(draft, &pass.object, &mut local.status, pass.now, Now::read());
        if let Some((took, failure)) = &conclusion.ended {
            self.0.metrics.count_reconciliation(*took, failure.as_deref());
        }
        if conclusion.refreshes_report {
            self.0.report_is_stale.notify_one();
        }
        let mut outcome = conclusion.outcome;
        outcome.status = Some(json!(local.status.with_inventory(&local.engine.inventory)));
        outcome
    }
}
