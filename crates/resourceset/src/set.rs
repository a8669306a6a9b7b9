//! The controller of ResourceSets.
//!
//! A *rollout* renders the set and takes it through its steps. It starts with an edit, a request, new inputs, the
//! interval or a retry, and may last many passes, because no pass waits for an object to be ready. Any other pass only repairs drift.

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
use flux_operator_api::v1::{DeletionPolicy, Settings, deletion_policy};
use flux_operator_apply::{Applier, Inventory};
use flux_operator_cluster::{Cache, Cluster, Error, Identity, View};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::{Object, digest};
use flux_operator_runtime::controller::{Outcome, Pass, Reconciler, RetryState, Waker};
use flux_operator_runtime::{Event, Leader, Severity};
use serde::Deserialize;
use serde_json::json;

use self::state::{Local, Reads, Rollout, Work};
use crate::index::{Index, lock};
use crate::options::AlertsAddress;
use crate::{Failure, Options, plan, projection};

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
        let context = state::Context {
            options,
            cluster: leader.cluster.clone(),
            index: index.into(),
            alerts,
            completed: Arc::default(),
        };
        let (woken, index, completed) = (waker.clone(), context.index.clone(), context.completed.clone());
        let applied = cache.view(projection::applied(), move |object| {
            let Some((object, set)) = object.zip(object.and_then(projection::owner)) else { return };
            woken.wake(&set);
            index.wake_listers(&object.id());
            lock(&completed).extend(projection::is_about_to_expire(object).then(|| (set, object.id())));
        });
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
        let mut set = Arc::clone(&pass.object);
        if let Some(status) = &local.unsaved {
            tree::set(&mut Arc::make_mut(&mut set).0, &[], "status", status.clone());
        }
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
        work.read_unwatched().await;
        let has_news = work.local.reads.take_change() | is_requested;
        if has_news || work.local.next_rollout.is_some_and(|at| at <= Instant::now()) {
            work.start_rollout(Rollout::new(work.pass.now.instant), has_news).await;
        }
        work.repair().await;
        if let Err(failure) = work.advance().await {
            work.conclude(Err(failure));
        }
        Ok(work.finish().await)
    }

    async fn finalize(&self, pass: &mut Pass<'_>, local: &mut Local) -> Result<Outcome, Error> {
        let own = pass.object.id();
        lock(&self.context.completed).retain(|(set, _)| *set != own);
        if deletion_policy(&pass.object).is_ok_and(|policy| policy != DeletionPolicy::Uninstall) {
            let mut outcome = Outcome::default();
            outcome.is_finalized = true;
            return Ok(outcome);
        }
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

    fn fail(&self, pass: &Pass<'_>, _: &mut Local, error: Error) -> Outcome {
        with_readiness(pass, Some(Failure::from(error).readiness()).filter(|_| self.client(&pass.object).is_err()))
    }

    fn observe(&self, _: &View) {
        self.context.index.refresh();
    }
}

/// A suspended object keeps its status. One that has none yet is ready, so that nothing waits for it.
pub fn suspended(pass: &Pass<'_>) -> Outcome {
    let mut readiness = Readiness::ready("Suspended from the start");
    readiness.ready.reason = DISABLED.into();
    let mut outcome = with_readiness(pass, pass.object.condition(READY).is_none().then_some(readiness));
    // Without this, whatever waits for the object by kstatus would wait for ever after an edit.
    let status = outcome.status.get_or_insert_with(|| pass.object["status"].clone());
    tree::set(status, &[], "observedGeneration", pass.object.generation());
    outcome
}

/// The outcome that changes only the conditions, and those only if there is something to say.
fn with_readiness(pass: &Pass<'_>, readiness: Option<Readiness>) -> Outcome {
    let mut outcome = Outcome::default();
    outcome.status = readiness.map(|readiness| {
        let (mut status, generation) = (pass.object["status"].clone(), pass.object.generation());
        let before = Vec::deserialize(&status["conditions"]).unwrap_or_default();
        tree::set(
            &mut status,
            &[],
            "conditions",
            json!(condition::stamp(&readiness.conditions(), &before, generation, pass.now.timestamp)),
        );
        tree::set(&mut status, &[], "observedGeneration", generation);
        status
    });
    outcome
}
