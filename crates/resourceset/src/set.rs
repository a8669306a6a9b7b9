//! The controller of ResourceSets.
//!
//! A *rollout* renders the set and takes it through its steps. It starts with an edit, a request, new inputs, the
//! interval or a retry, and may last many passes, because no pass waits for anything. Any other pass only repairs drift.

mod apply;
mod finalize;
mod prepare;
mod report;
mod rollout;
mod state;

use std::sync::Arc;
use std::time::Instant;

use flux_operator_api::condition::{self, READY, Readiness};
use flux_operator_api::keys;
use flux_operator_api::set::ResourceSetStatus;
use flux_operator_api::v1::Settings;
use flux_operator_apply::{Applier, Inventory};
use flux_operator_cluster::{Cache, Cluster, Error, Identity, View};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, digest};
use flux_operator_runtime::controller::{Outcome, Pass, Reconciler, RetryState, Waker};
use flux_operator_runtime::{Event, Leader, Severity};
use serde::Deserialize;
use serde_json::json;

use self::state::{Local, Reads, Rollout, Work};
use crate::index::Index;
use crate::serve::AlertsAddress;
use crate::{Options, plan, projection};

const DISABLED: &str = "ReconciliationDisabled";

pub struct SetReconciler {
    context: state::Context,
    cache: Cache,
    waker: Waker,
    /// Each set's view is a sibling of this one, so that all share one watch of each kind.
    applied: View,
}

impl SetReconciler {
    pub fn new(
        options: Options,
        cache: &Cache,
        leader: &Leader,
        waker: Waker,
        index: Index,
        alerts: AlertsAddress,
    ) -> Self {
        let woken = waker.clone();
        let applied = cache.view(projection::applied(), move |object| {
            object.and_then(projection::owner).iter().for_each(|set| woken.wake(set))
        });
        let context = state::Context { options, cluster: leader.cluster.clone(), index, alerts };
        Self { context, cache: cache.clone(), waker, applied }
    }

    /// The client with the set's rights, and the name of its ServiceAccount if it has one.
    fn client(&self, set: &Object) -> Result<(Cluster, Option<String>), Error> {
        let own = Some(text(&set["spec"]["serviceAccountName"])).filter(|name| !name.is_empty());
        match own.or(self.context.options.default_service_account.as_deref()) {
            Some(name) => Ok((
                self.context.cluster.impersonating(&Identity::service_account(set.namespace(), name)?)?,
                Some(name.into()),
            )),
            None => Ok((self.context.cluster.clone(), None)),
        }
    }

    fn work<'a, 'p>(&'a self, pass: &'a mut Pass<'p>, local: &'a mut Local) -> Result<Work<'a, 'p>, Error> {
        let set = Arc::clone(&pass.object);
        let (cluster, account) = self.client(&set)?;
        local.applier.planner.cluster = cluster;
        Ok(Work {
            context: &self.context,
            status: ResourceSetStatus::deserialize(&set["status"]).unwrap_or_default(),
            inventory: Inventory::of(&set),
            settings: Settings::read_with_defaults(&set).0,
            outcome: Outcome::default(),
            account,
            set,
            pass,
            local,
        })
    }
}

impl Reconciler for SetReconciler {
    type Local = Local;
    const FINALIZER: &str = keys::FINALIZER;
    const CONCURRENCY: u16 = 10;

    fn concurrency(&self) -> u16 {
        self.context.options.concurrency
    }

    fn start(&self, set: &Object) -> Local {
        let planner = plan::planner(self.context.cluster.clone(), set, &self.context.options.override_managers);
        let applier = Applier::with_view(planner, self.applied.sibling());
        let retry = RetryState::new(self.context.options.flags.backoff());
        Local::new(applier, Reads::new(&self.cache, set.id(), self.waker.clone()), retry)
    }

    async fn reconcile(&self, pass: &mut Pass<'_>, local: &mut Local) -> Result<Outcome, Error> {
        let annotations = digest::short(pass.object["metadata"]["annotations"].to_string());
        let is_requested =
            (std::mem::replace(&mut local.annotations, annotations.clone()) != annotations) | pass.is_requested;
        let mut work = self.work(pass, local)?;
        let has_news = work.local.reads.take_change() | is_requested;
        if has_news || work.local.next_rollout.is_some_and(|at| at <= Instant::now()) {
            work.start_rollout(Rollout::new(work.pass.now.instant), has_news).await;
        }
        work.repair().await;
        if let Err(failure) = work.advance().await {
            work.conclude(Err(failure));
        }
        Ok(work.finish())
    }

    async fn finalize(&self, pass: &mut Pass<'_>, local: &mut Local) -> Result<Outcome, Error> {
        Ok(self.work(pass, local)?.finalize().await)
    }

    fn suspend(&self, pass: &Pass<'_>, local: &mut Local) -> Option<Outcome> {
        let is_new = !std::mem::take(&mut local.annotations).is_empty() || pass.object.condition(READY).is_none();
        // What happens to the objects meanwhile is no drift, so nothing of them is remembered.
        *local = self.start(&pass.object);
        let mut outcome = suspended(pass);
        let message = format!("Suspended by the annotation {}; nothing is applied or repaired", keys::RECONCILE);
        let event =
            Event { severity: Severity::Info, reason: DISABLED.into(), message, metadata: [].into(), forward_to: None };
        outcome.events.extend(is_new.then_some(event));
        Some(outcome)
    }

    fn observe(&self, _: &View) {
        self.context.index.refresh();
    }
}

/// A suspended object keeps its status. One that has none yet is ready, so that nothing waits for it.
pub fn suspended(pass: &Pass<'_>) -> Outcome {
    let (mut outcome, mut status, generation) =
        (Outcome::default(), pass.object["status"].clone(), pass.object.generation());
    if pass.object.condition(READY).is_none() {
        let mut readiness = Readiness::ready("Suspended from the start");
        readiness.ready.reason = DISABLED.into();
        let conditions = condition::stamp(&readiness.conditions(), &[], generation, pass.now.timestamp);
        flux_operator_manifest::tree::set(&mut status, &[], "conditions", json!(conditions));
    }
    // Without this, whatever waits for the object by kstatus would wait for ever after an edit.
    flux_operator_manifest::tree::set(&mut status, &[], "observedGeneration", generation);
    outcome.status = Some(status);
    outcome
}
