//! From a new spec or artifact to a new applied render: fetch, render, plan, commit.

use std::time::Instant;

use flux_operator_adopt::Review;
use flux_operator_api::condition::READY;
use flux_operator_api::{FluxInstance, keys};
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{DesiredSet, Live, Step};
use flux_operator_manifest::{Object, digest};
use flux_operator_runtime::{Backoff, Severity};
use jiff::Timestamp;
use semver::Version;

use super::Installation;
use crate::adoption;
use crate::downgrade::{Guard, Recent};
use crate::failure::{Failure, Reason, Retry, Setback};
use crate::root::guard::RootAccess;
use crate::root::hold;
use crate::root::pair::RootPair;
use crate::shards::Layout;
use crate::source::Supply;
use crate::state::{Inputs, Render, State};
use crate::status::{PROGRESSING, SUCCEEDED};

/// Where the spec stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The applied render is the spec's.
    Applied,
    /// It is, unless the poll that is under way finds a new artifact.
    Checking,
    /// It was before a restart, and its ConfigMaps have not been read since.
    Reading,
    /// It cannot be rendered until the artifact is here.
    Fetching,
}

/// Why a pass is more than a look at health and drift.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    None,
    Interval,
    /// A start, an edit, a resume or an annotation: someone waits for the outcome.
    Request,
}

pub struct Changes {
    /// The generation of the last pass, and the annotations that ask for one.
    seen: Option<(Option<i64>, [String; 3])>,
    next_routine: Option<(std::time::Duration, Instant)>,
    /// The inputs of the last try.
    tried: Option<Inputs>,
    is_failing: bool,
    pub root_access: RootAccess,
    setback: Setback,
    /// The version of the object that blocked that try.
    blocker_version: Option<String>,
    inherited: Recent,
}

impl Changes {
    pub fn new(backoff: Backoff, instance: &Object) -> Self {
        Self {
            seen: None,
            next_routine: None,
            tried: None,
            is_failing: false,
            root_access: RootAccess::ReadOnly,
            setback: Setback::new(backoff),
            blocker_version: None,
            inherited: instance.into(),
        }
    }

    /// Makes the next pass a request.
    pub fn start_over(&mut self) {
        (self.seen, self.root_access) = (None, RootAccess::ReadOnly);
    }

    /// Makes the next pass render again.
    pub fn reconsider(&mut self) {
        self.tried = None;
    }
}

impl Installation {
    pub(super) fn notice_trigger(&mut self) -> Trigger {
        let now = Instant::now();
        let requests = [keys::REQUESTED_AT, keys::ACCEPT_LOSSES, keys::ACCEPT_ROOT_CHANGE]
            .map(|key| self.instance.annotation(key).unwrap_or_default().to_owned());
        let marks = (self.instance.generation(), requests);
        let trigger = match self.changes.seen.replace(marks.clone()) {
            seen if seen != Some(marks) => Trigger::Request,
            _ if self.changes.next_routine.is_some_and(|(_, due)| due <= now) => Trigger::Interval,
            _ => return Trigger::None,
        };
        self.changes.next_routine = None;
        self.changes.setback.clear();
        self.upkeep.retry_now();
        self.reporter.begin();
        trigger
    }

    /// Tells whoever annotated the instance that their request has been seen through.
    pub(super) fn note_handled(&mut self, goal: &Result<Goal, Failure>) {
        let access = match goal {
            Ok(Goal::Applied | Goal::Checking) | Err(Failure { reason: Reason::RolledBack, .. }) => RootAccess::Full,
            Ok(Goal::Reading | Goal::Fetching) => RootAccess::ReadOnly,
            Err(_) => RootAccess::CreateOnly,
        };
        self.changes.root_access = self.changes.root_access.max(access);
        self.reporter.is_polling = matches!(goal, Ok(Goal::Checking | Goal::Reading | Goal::Fetching));
        if let Some(requested) = self.instance.annotation(keys::REQUESTED_AT).filter(|_| !self.reporter.is_polling) {
            self.reporter.status.last_handled_reconcile_at = requested.into();
        }
        self.changes.next_routine = self.settings.interval.map(|interval| match self.changes.next_routine {
            Some((planned_with, due)) if planned_with == interval => (interval, due),
            _ => (interval, Instant::now() + self.shared.options.flags.jitter(interval)),
        });
        self.wake_at(self.changes.next_routine.map(|(_, due)| due));
    }

    pub(super) async fn pursue(
        &mut self,
        instance: &FluxInstance,
        trigger: Trigger,
        instances: &Live,
    ) -> Result<Goal, Failure> {
        let supply = self.fetch(instance, trigger)?;
        let Some(environment) = self.environment(instance)? else {
            // After a restart, an instance that was ready is still so.
            let was_ready = self.reporter.condition(READY).is_some_and(|ready| {
                ready.reason == SUCCEEDED && ready.observed_generation == self.instance.generation()
            });
            return Ok(if was_ready { Goal::Reading } else { Goal::Fetching });
        };
        let spec = digest::sha256(serde_json::json!([instance.spec, environment]).to_string());
        self.note_source(matches!(supply, Supply::Available { .. }) || self.stand_by(&spec).is_some());
        let (pulled, origin) = match supply {
            Supply::Available { pulled, origin } => (pulled, origin),
            Supply::Pending => {
                return self.stand_by(&spec).map_or(Ok(Goal::Fetching), |standing| standing.map(|()| Goal::Checking));
            }
            Supply::Unavailable(failure) => {
                return self.stand_by(&spec).unwrap_or(Err(failure)).map(|()| Goal::Applied);
            }
        };
        let assigns_namespaces = instance.spec.sharding.as_ref().is_some_and(|sharding| sharding.assign_namespaces);
        let inputs =
            Inputs { assigns_namespaces, spec, artifact: pulled.digest.clone(), node: environment.node.clone() };
        self.reporter.status.last_artifact_revision.clone_from(&inputs.artifact);
        // A folder has no digest to tell that it changed.
        let is_new =
            self.changes.tried.as_ref() != Some(&inputs) || (trigger != Trigger::None && inputs.artifact.is_empty());
        if is_new || self.blocker_version() != self.changes.blocker_version {
            self.changes.setback.clear();
            self.changes.tried = None;
        }
        self.wake_at(self.changes.setback.retry_at());
        self.changes.setback.hold()?;
        if self.changes.tried.is_none() || self.changes.is_failing {
            self.reporter.begin();
            let result = match crate::build(instance, &environment, &pulled.distribution, &origin) {
                Ok(rendered) => {
                    self.accept(
                        Render::new(rendered, inputs.clone(), hold::patch_keys(&instance.spec, &environment)),
                        instances,
                    )
                    .await
                }
                Err(error) => Err(error.into()),
            };
            let result = self.changes.setback.note(result);
            self.changes.blocker_version = self.blocker_version();
            (self.changes.tried, self.changes.is_failing) = (Some(inputs), result.is_err());
            self.wake_at(self.changes.setback.retry_at());
            result?;
        }
        Ok(Goal::Applied)
    }

    fn fetch(&mut self, instance: &FluxInstance, trigger: Trigger) -> Result<Supply, Failure> {
        let every = self.settings.artifact_interval;
        let supply = self.source.supply(&self.shared, instance, every, trigger == Trigger::Request)?;
        self.wake_at(self.source.next_wake(every));
        Ok(supply)
    }

    fn note_source(&mut self, is_serving: bool) {
        let Some(finding) = self.source.finding(is_serving) else { return };
        let was_failing = self.reporter.condition(finding.kind).is_some_and(|old| old.status == finding.status);
        if let Some(error) = self.source.error().filter(|_| is_serving && !was_failing) {
            self.record_event(Severity::Error, &Reason::ArtifactFailed.name(), error.to_owned());
        }
        self.findings.push(finding);
    }

    /// The outcome of this spec, if the stored state already knows it.
    fn stand_by(&self, spec: &str) -> Option<Result<(), Failure>> {
        let state = self.state.as_ref()?;
        let has_failed = self.changes.is_failing && self.changes.tried.as_ref().is_some_and(|tried| tried.spec == spec);
        match &state.rejected {
            Some(rejected) => (rejected.inputs.spec == spec).then(|| Err(rolled_back(&rejected.message))),
            None => (state.applied.inputs.spec == spec && !has_failed).then_some(Ok(())),
        }
    }

    /// Deleting an object with an immutable field lets its change through, if that comes before the repair.
    fn blocker_version(&self) -> Option<String> {
        let blocker = self.changes.setback.failure()?.blocker.as_ref()?;
        self.applier.live.get(blocker).map(|object| format!("{} {}", object.uid(), object.is_terminating()))
    }

    /// Makes a render the applied one, if nothing speaks against it.
    async fn accept(&mut self, (render, objects): (Render, DesiredSet), instances: &Live) -> Result<(), Failure> {
        self.reporter.status.last_attempted_revision.clone_from(&render.revision);
        match &self.state {
            Some(State { rejected: Some(rejected), .. })
                if rejected.inputs == render.inputs
                    && rejected.digest == render.digest
                    && rejected.stands(&self.instance) =>
            {
                return Err(rolled_back(&rejected.message));
            }
            Some(state @ State { rejected: None, .. }) if state.applied.digest == render.digest => {
                if state.applied.inputs != render.inputs
                    || state.applied.warnings != render.warnings
                    || state.applied.patch_keys != render.patch_keys
                {
                    let mut state = state.clone();
                    state.applied = render;
                    self.store(state).await?;
                }
                return Ok(());
            }
            _ => {}
        }
        let plan = self.plan(&objects, &render.version, KeepNewer::Minor).await?;
        let (old_root, new_root) =
            RootPair::before_and_after(self.state.as_ref().map(|_| &self.objects), &objects, &plan, &self.inventory);
        if let Some(message) =
            State::hold_root(self.state.as_ref(), &self.instance, (&old_root, &new_root), &render.patch_keys)
        {
            return Err(Failure::new(Reason::RootChangeHeld, Retry::Stalled, message));
        }
        let review = Review::of(&self.shared.cluster, &plan, &objects, |id| self.inventory.contains(id)).await?;
        for note in adoption::clear_the_way(&self.shared.cluster, &self.instance, &review, &objects).await? {
            self.record_event(Severity::Info, "HelmReleaseAdopted", note);
        }
        if self.state.as_ref().is_some_and(|state| !state.is_proven) {
            self.record_event(
                Severity::Info,
                "HealthCheckCanceled",
                "A newer change replaces the one that was rolling out".into(),
            );
        }
        let message = format!("Applying Flux {}", render.revision);
        let state = State::starting(render, self.state.as_ref(), Timestamp::now());
        self.commit(state, objects, plan, instances).await?;
        self.record_event(Severity::Info, PROGRESSING, message);
        let lost = old_root.protections_lost(&new_root);
        if !lost.is_empty() {
            self.announce(
                Severity::Error,
                "RootSyncWeakened",
                format!("As the instance now asks: {}", lost.join("; ")),
            );
        }
        Ok(())
    }

    /// Checks a whole change before any of it is made.
    pub(super) async fn plan(
        &mut self,
        objects: &DesiredSet,
        version: &Version,
        crds: KeepNewer,
    ) -> Result<Vec<Step>, Failure> {
        self.refuse_downgrade(objects, version).await?;
        self.applier.keep_newer_crds(crds);
        self.applier.spare_custom_objects(false);
        self.applier.rehearse(objects).await.map_err(Failure::of_dry_run)
    }

    pub(super) async fn refuse_downgrade(&self, objects: &DesiredSet, version: &Version) -> Result<(), Failure> {
        let guard = Guard {
            instance: &self.instance,
            state: self.state.as_ref(),
            inherited: &self.changes.inherited,
            inventory: &self.inventory,
        };
        guard.refuse_downgrade(&self.shared.cluster, self.instance.namespace(), objects, version).await
    }

    /// Writes ahead: first the inventory, then the state. Nothing has been applied yet.
    pub(super) async fn commit(
        &mut self,
        state: State,
        objects: DesiredSet,
        plan: Vec<Step>,
        instances: &Live,
    ) -> Result<(), Failure> {
        self.inventory.add(&objects);
        self.write_status(instances).await?;
        self.store(state).await?;
        self.applier.expect(&objects, plan);
        self.migrator.recheck();
        (self.layout, self.objects) = (Layout::of(&objects), objects);
        self.pruner.reset();
        self.upkeep.begin_rollout();
        Ok(())
    }

    pub(super) async fn store(&mut self, state: State) -> Result<(), Failure> {
        state.save(&self.shared.cluster, &self.instance).await?;
        self.state = Some(state);
        Ok(())
    }
}

pub(super) fn rolled_back(message: &str) -> Failure {
    Failure::new(Reason::RolledBack, Retry::Stalled, message)
}
