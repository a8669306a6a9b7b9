//! One pass over the served instance.
//!
//! A pass never waits for a registry, a pod or a long migration. It does what can be done now,
//! reports, and says when to come back; watches bring it back sooner. So an edit interrupts any
//! wait, and repair goes on whatever else is stuck.

mod change;
mod deletion;
mod report;
mod sharding;
mod surroundings;
mod upkeep;

use std::sync::Arc;
use std::time::Instant;

use flux_operator_api::condition::Finding;
use flux_operator_api::instance::{Settings, UnknownFields, is_suspended};
use flux_operator_api::{FluxInstance, keys};
use flux_operator_apply::{Applier, DesiredSet, Live, Migrator, Planner};
use flux_operator_cluster::{Collection, Resource};
use flux_operator_manifest::Object;
use jiff::Timestamp;

use self::change::Goal;
use self::report::Reporter;
use crate::delivery;
use crate::failure::{Failure, Setback};
use crate::inventory::Inventory;
use crate::prune::Pruner;
use crate::root::guard::RootGuard;
use crate::serve::Shared;
use crate::shards::Layout;
use crate::source::Source;
use crate::state::State;
use crate::status::{self, Verdict};

/// All that is known about the served instance, from its creation to its deletion.
pub struct Installation {
    shared: Shared,
    instance: Arc<Object>,
    /// From the last spec that was valid.
    valid: Option<FluxInstance>,
    settings: Settings,
    /// `None` before the first render is accepted.
    state: Option<State>,
    is_state_loaded: bool,
    /// The objects of `state.applied`.
    objects: DesiredSet,
    layout: Layout,
    inventory: Inventory,
    source: Source,
    /// The ConfigMaps and nodes that the spec needs.
    surroundings: Live,
    changes: change::Changes,
    applier: Applier,
    root_guard: RootGuard,
    /// The annotations that were last applied to keep Flux from pruning the instance.
    marks: Option<delivery::Marks>,
    pruner: Pruner,
    migrator: Migrator,
    upkeep: upkeep::Upkeep,
    reporter: Reporter,
    /// For what comes before a pass can begin, and for deletion.
    setback: Setback,
    /// The generation and the annotations that a deletion was last tried with.
    deletion_request: Option<String>,
    /// Collected during a pass: the conditions beside Ready, and when to come back.
    findings: Vec<Finding>,
    alarm: Option<Instant>,
    /// When the pass began, by both clocks.
    began: (Instant, Timestamp),
}

impl Installation {
    /// Returns when the next pass is due, if nothing happens before.
    pub async fn pass(&mut self, instance: Arc<Object>, instances: &Live) -> Option<Instant> {
        (self.instance, self.alarm) = (instance, None);
        self.began = (Instant::now(), Timestamp::now());
        self.findings.clear();
        if self.instance.is_terminating() || is_suspended(&self.instance) {
            self.shared.order(None);
        }
        let verdict = if self.instance.is_terminating() {
            self.delete(instances).await?
        } else if let Err(failure) = self.prepare(instances).await {
            Verdict::Failed(failure)
        } else if is_suspended(&self.instance) {
            return self.report_suspended(instances).await;
        } else {
            self.reconcile(instances).await
        };
        self.report(&verdict, instances).await;
        self.alarm
    }

    async fn reconcile(&mut self, instances: &Live) -> Verdict {
        let trigger = self.notice_trigger();

        // Validate, fetch, render and plan. Only a change that passes all four replaces the applied render.
        let goal = match self.validate() {
            Ok(instance) => self.pursue(&instance, trigger, instances).await,
            Err(failure) => Err(failure),
        };

        self.note_handled(&goal);

        // Apply, prune, judge health, and migrate or roll back: always for the applied render.
        let upkeep = self.maintain(instances).await;

        match (goal, upkeep) {
            (Err(failure), _) => Verdict::Failed(failure),
            (Ok(Goal::Applied | Goal::Checking | Goal::Reading), Some(verdict)) => verdict,
            (Ok(_), _) => Verdict::Progressing("Fetching the distribution".into()),
        }
    }

    fn validate(&mut self) -> Result<FluxInstance, Failure> {
        let (settings, invalid) = Settings::read_with_defaults(&self.instance);
        self.settings = settings;
        self.findings.extend(status::invalid_annotations(&invalid));
        let instance = FluxInstance::read(&self.instance, UnknownFields::Ignore)?;
        self.valid = Some(instance.clone());
        Ok(instance)
    }

    /// Puts the finalizer on before anything is created, and reads the stored state once.
    async fn prepare(&mut self, instances: &Live) -> Result<(), Failure> {
        self.attempt(|this| &mut this.setback, async |this| this.try_to_prepare(instances).await).await
    }

    async fn try_to_prepare(&mut self, instances: &Live) -> Result<(), Failure> {
        if self.instance.finalizers().all(|finalizer| finalizer != keys::FINALIZER) {
            let edited = self
                .instances()
                .add_finalizer(&self.instance, keys::FINALIZER)
                .await?
                .filter(|edited| !edited.is_terminating());
            let edited = edited.ok_or(flux_operator_cluster::Error::Refused {
                code: 409,
                message: "the instance is being deleted".into(),
            })?;
            instances.record(edited);
        }
        if let Some(marked) = delivery::mark(&self.shared.cluster, &self.instance, &mut self.marks).await? {
            instances.record(marked);
        }
        if !self.is_state_loaded {
            if let Some((state, objects)) = State::load(&self.shared.cluster, &self.instance).await? {
                self.inventory.add(&objects);
                (self.state, self.layout, self.objects) = (Some(state), Layout::of(&objects), objects);
            }
            self.is_state_loaded = true;
        }
        Ok(())
    }

    pub fn new(shared: Shared, instance: Arc<Object>) -> Self {
        let backoff = shared.options.flags.backoff();
        let planner = Planner::new(shared.cluster.clone(), shared.options.override_managers.clone());
        Self {
            valid: None,
            settings: Settings::default(),
            state: None,
            is_state_loaded: false,
            objects: DesiredSet::default(),
            layout: Layout::default(),
            inventory: Inventory::of(&instance),
            source: Source::new(backoff),
            surroundings: Live::new(shared.cluster.clone(), shared.wake.clone()),
            changes: change::Changes::new(backoff, &instance),
            applier: Applier::new(planner, Live::new(shared.cluster.clone(), shared.wake.clone())),
            root_guard: RootGuard::new(shared.cluster.clone(), shared.wake.clone()),
            marks: None,
            pruner: Pruner::new(Live::new(shared.cluster.clone(), shared.wake.clone())),
            migrator: Migrator::default(),
            upkeep: upkeep::Upkeep::new(backoff),
            reporter: Reporter::new(&instance, backoff),
            setback: Setback::new(backoff),
            deletion_request: None,
            findings: Vec::new(),
            alarm: None,
            began: (Instant::now(), Timestamp::now()),
            shared,
            instance,
        }
    }

    pub fn uid(&self) -> &str {
        self.instance.uid()
    }

    fn instances(&self) -> Collection<'_> {
        self.shared.cluster.collection(Resource::of::<FluxInstance>(), self.instance.namespace())
    }

    /// Takes a step, unless its last failure still stands, and comes back when a retry is due.
    async fn attempt<T>(
        &mut self,
        setback: fn(&mut Self) -> &mut Setback,
        step: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let result = match setback(self).hold() {
            Ok(()) => {
                let result = step(self).await;
                setback(self).note(result)
            }
            Err(failure) => Err(failure),
        };
        let retry = setback(self).retry_at();
        self.wake_at(retry);
        result
    }

    /// A time that went by during this pass still counts: a step may have looked just before it.
    fn wake_at(&mut self, time: Option<Instant>) {
        self.alarm = self.alarm.into_iter().chain(time.filter(|time| *time >= self.began.0)).min();
    }
}
