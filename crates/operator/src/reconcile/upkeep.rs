//! Keeping the applied render true: apply, prune, judge health, and then migrate or roll back.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::{NAME, keys};
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Applied, Effect, Live, Migrator, Progress, Scope};
use flux_operator_cluster::{Resource, Selector};
use flux_operator_manifest::Minor;
use flux_operator_manifest::text::some_of;
use flux_operator_render::versions::HELM_RELEASE_V2;
use flux_operator_runtime::{Backoff, Severity};
use jiff::Timestamp;

use super::Installation;
use super::change::rolled_back;
use crate::failure::{Failure, Reason, Retry, Setback};
use crate::prune::Wanted;
use crate::readiness::{self, SUSPENDED, SYNC_READY};
use crate::state::{Rejected, State};
use crate::status::{self, Verdict};

const MIGRATED: &str = "Migrated";

pub struct Upkeep {
    apply: Setback,
    prune: Setback,
    prove: Setback,
    migrate: Setback,
    roll_back: Setback,
    /// Whether the root sync has been ready since the rollout began.
    has_synced: bool,
    /// The `forceAt` whose migration is under way.
    forced_at: Option<String>,
}

impl Upkeep {
    pub fn new(backoff: Backoff) -> Self {
        let [apply, prune, prove, migrate, roll_back] = std::array::from_fn(|_| Setback::new(backoff));
        Self { apply, prune, prove, migrate, roll_back, has_synced: false, forced_at: None }
    }

    fn setbacks(&mut self) -> [&mut Setback; 5] {
        [&mut self.apply, &mut self.prune, &mut self.prove, &mut self.migrate, &mut self.roll_back]
    }

    pub fn retry_now(&mut self) {
        self.setbacks().into_iter().for_each(Setback::clear);
    }

    pub fn begin_rollout(&mut self) {
        self.retry_now();
        self.has_synced = false;
    }
}

impl Installation {
    /// `None` until there is an applied render.
    pub(super) async fn maintain(&mut self, instances: &Live) -> Option<Verdict> {
        let is_rolled_back = self.state.as_ref()?.rejected.is_some();
        self.applier.keep_newer_crds(if is_rolled_back { KeepNewer::Patch } else { KeepNewer::Minor });

        let applied = self.apply().await;
        let pruned = if applied.is_ok() { self.prune().await } else { Ok(()) };
        self.watch();
        let controllers = readiness::controllers(&self.objects, &self.applier.live, self.state.as_ref()?.is_proven);
        let finished = match &applied {
            Ok(()) if controllers.status == Truth::True => self.finish_rollout().await,
            Ok(()) => self.roll_back_if_late(&controllers.message, instances).await.map(|()| None),
            Err(failure) => self.roll_back_if_late(&failure.message, instances).await.map(|()| None),
        };

        let is_applied = applied.is_ok();
        let verdict = self.judge(applied.and(pruned), controllers, finished)?;
        self.note_findings(is_applied);
        self.upkeep.setbacks().map(|setback| setback.retry_at()).into_iter().for_each(|retry| self.wake_at(retry));
        Some(verdict)
    }

    async fn apply(&mut self) -> Result<(), Failure> {
        let is_held = self.upkeep.apply.hold().is_err();
        if !is_held {
            self.applier.forget_failures();
        }
        // Someone may have upgraded by hand while the instance was suspended.
        let touches_controllers =
            self.objects.iter().any(|desired| desired.id.is_deployment() && self.applier.is_due(desired));
        if let Some(state) = self.state.as_ref().filter(|_| touches_controllers) {
            if is_held && self.applier.first_failure().is_none() {
                return self.upkeep.apply.hold();
            }
            if let Err(failure) = self.refuse_downgrade(&self.objects, &state.applied.version).await {
                return self.upkeep.apply.note(Err(failure));
            }
        }
        for applied in self.applier.converge(&self.objects).await {
            self.note_applied(applied);
        }
        match self.applier.first_failure().cloned() {
            Some(error) if is_held => Err(error.into()),
            failure => self.upkeep.apply.note(failure.map_or(Ok(()), |error| Err(error.into()))),
        }
    }

    fn note_applied(&mut self, Applied { id, effect }: Applied) {
        if let (Effect::Created | Effect::Recreated, Some(crd)) =
            (&effect, self.applier.live.get(&id).filter(|_| id.is_crd()))
        {
            self.migrator.skip_new(&crd);
        }
        let repair = match effect {
            Effect::Created | Effect::Configured => {
                // After a restart in mid-rollout, the controllers get their full time from here.
                self.state
                    .iter_mut()
                    .filter(|state| !state.is_proven)
                    .for_each(|state| state.applied_at = Timestamp::now());
                return self
                    .reporter
                    .changes()
                    .push(format!("{id} {}", if effect == Effect::Created { "created" } else { "configured" }));
            }
            Effect::Recreated => format!("{id} was deleted, and has been made again"),
            Effect::Reverted { fields, managers } => {
                let who = if managers.is_empty() { "a client that left no name".into() } else { some_of(managers) };
                format!("{id} was changed by {who}, and has been set back: {}", some_of(fields))
            }
        };
        let suspend = format!(
            "kubectl -n {} annotate fluxinstance {NAME} {}=disabled",
            self.instance.namespace(),
            keys::RECONCILE
        );
        self.shared.metrics.count_repair(&id.kind);
        self.announce(
            Severity::Info,
            "DriftCorrected",
            format!("{repair}. To edit by hand, suspend the instance first: {suspend}"),
        );
    }

    async fn prune(&mut self) -> Result<(), Failure> {
        self.upkeep.prune.hold()?;
        let Some(state) = &self.state else { return Ok(()) };
        let wanted =
            Wanted { namespace: self.instance.namespace(), version: &state.applied.version, objects: &self.objects };
        let mut deleted = Vec::new();
        let result = self.pruner.prune(&self.applier, wanted, &mut self.inventory, &mut deleted).await;
        if !deleted.is_empty() {
            self.reporter.changes().extend(deleted);
        }
        self.upkeep.prune.note(result)
    }

    fn watch(&mut self) {
        let namespace = self.instance.namespace();
        let ours = Selector::labels(format!("{}={NAME},{}={namespace}", keys::OWNER_NAME, keys::OWNER_NAMESPACE));
        let mut scopes: BTreeSet<Scope> = self
            .applier
            .resources()
            .into_iter()
            .map(|(resource, namespace)| Scope { resource, namespace, selector: ours.clone() })
            .collect();
        scopes.insert(Scope {
            resource: Resource::pods(),
            namespace: namespace.into(),
            selector: Selector::labels(format!("{}=flux", keys::PART_OF)),
        });
        scopes.extend(self.pruner.scopes());
        self.applier.live.watch(scopes);
    }

    /// With healthy controllers: makes this the state to go back to, and migrates. Returns what
    /// is still going on.
    async fn finish_rollout(&mut self) -> Result<Option<String>, Failure> {
        if let Some(state) = self.state.as_ref().filter(|state| !state.is_proven) {
            self.upkeep.prove.hold()?;
            let stored = self.store(state.proven()).await;
            self.upkeep.prove.note(stored)?;
        }
        let result = self.migrate().await;
        self.findings.extend(match &result {
            Ok(progress) => progress.as_ref().map(|message| Finding::new(MIGRATED, Truth::False, "Migrating", message)),
            Err(failure) => Some(Finding::new(MIGRATED, Truth::False, &failure.reason.name(), &failure.message)),
        });
        result
    }

    async fn migrate(&mut self) -> Result<Option<String>, Failure> {
        let force = self
            .instance
            .annotation(keys::FORCE_AT)
            .filter(|force| Some(*force) == self.instance.annotation(keys::REQUESTED_AT));
        if let Some(force) = force.filter(|force| {
            *force != self.reporter.status.last_handled_force_at && self.upkeep.forced_at.as_deref() != Some(force)
        }) {
            self.migrator.force(&self.objects);
            self.upkeep.forced_at = Some(force.into());
        }
        let bridged = some_of(Migrator::bridged(&self.applier, &self.objects).iter().map(|crd| &crd.id.name));
        if self.upkeep.forced_at.is_none()
            && !self.valid.as_ref().is_some_and(|instance| instance.spec.migrate_resources)
        {
            let message =
                format!("These CRDs keep their old API versions until spec.migrateResources is true: {bridged}");
            self.findings.extend(
                (!bridged.is_empty()).then(|| Finding::new(MIGRATED, Truth::False, "MigrationDisabled", message)),
            );
            return Ok(None);
        }
        if !bridged.is_empty()
            && (!self.applier.live.is_complete() || readiness::old_pods_linger(&self.applier.live, Timestamp::now()))
        {
            self.wake_at(Some(Instant::now() + Duration::from_secs(10)));
            return Ok(Some("Waiting for the old controllers to stop before migrating".into()));
        }
        self.upkeep.migrate.hold()?;
        let progress = self.migrator.advance(&mut self.applier, &self.objects).await;
        let progress =
            self.upkeep
                .migrate
                .note(progress.map_err(|error| {
                    Failure::from(error).context("cannot migrate").because(Reason::MigrationFailed)
                }))?;
        self.wake_at((progress != Progress::Finished).then(Instant::now));
        if let Progress::Rewriting { kind, done, kinds_left } = progress {
            return Ok(Some(format!("Migrating {kind}: {done} objects done; kinds left: {kinds_left}")));
        }
        if let Some(forced_at) = self.upkeep.forced_at.take() {
            self.reporter.status.last_handled_force_at = forced_at;
        }
        Ok(None)
    }

    /// Fails with the rollback, once it is made. An unsafe one is only reported.
    async fn roll_back_if_late(&mut self, trouble: &str, instances: &Live) -> Result<(), Failure> {
        let is_wanted = self.valid.as_ref().is_some_and(|instance| instance.spec.rolls_back());
        let is_due =
            |state: &&State| !state.is_proven && state.rejected.is_none() && self.time_left(state.applied_at).is_none();
        let Some(state) = self.state.as_ref().filter(|_| is_wanted).filter(is_due).cloned() else { return Ok(()) };
        let result = match self.upkeep.roll_back.hold() {
            Ok(()) => {
                let result = self.roll_back(&state, trouble, instances).await;
                self.upkeep.roll_back.note(result)
            }
            Err(failure) => Err(failure),
        };
        match result {
            Ok(message) => {
                self.changes.reconsider();
                self.wake_at(Some(Instant::now()));
                Err(rolled_back(&message))
            }
            Err(failure) => {
                self.findings.push(Finding::new(
                    "RolledBack",
                    Truth::False,
                    "RollbackUnsafe",
                    format!("Staying on {}: {failure}", state.applied.revision),
                ));
                Ok(())
            }
        }
    }

    async fn roll_back(&mut self, state: &State, trouble: &str, instances: &Live) -> Result<String, Failure> {
        let refuse = |why: &str| Failure::new(Reason::HealthCheckFailed, Retry::Stalled, why);
        let previous = state.fallback.clone().filter(|previous| previous.digest != state.applied.digest);
        let previous = previous.ok_or_else(|| refuse("no other state has been healthy"))?;
        let objects = previous.objects().ok_or_else(|| refuse("the stored state is damaged"))?;
        let has_helm = objects.iter().any(|desired| desired.id.is_deployment() && desired.id.name == "helm-controller");
        if has_helm
            && Minor::from(&previous.version) < HELM_RELEASE_V2
            && Minor::from(&state.newest_tried) >= HELM_RELEASE_V2
        {
            return Err(refuse(&format!(
                "helm-controller of Flux {} would lose HelmRelease fields on the newer CRDs",
                previous.version
            )));
        }
        let plan = self.plan(&objects, &previous.version, KeepNewer::Patch).await?;
        let message = format!(
            "Rolled back to {}, because {} did not become healthy in time: {trouble}. It is tried again when the spec or the artifact changes",
            previous.revision, state.applied.revision
        );
        let mut next = State::starting(previous, Some(state), Timestamp::now());
        next.rejected = Some(Rejected {
            inputs: state.applied.inputs.clone(),
            digest: state.applied.digest.clone(),
            message: message.clone(),
        });
        self.commit(next, objects, plan, &Verdict::Progressing("Rolling back".into()), instances).await?;
        Ok(message)
    }

    /// How much of the time for becoming healthy is left.
    fn time_left(&self, since: Timestamp) -> Option<Duration> {
        self.settings.timeout.checked_sub(self.began.1.duration_since(since).try_into().unwrap_or_default())
    }

    /// The first thing that is wrong or unfinished, in the order in which it matters.
    fn judge(
        &mut self,
        applied: Result<(), Failure>,
        mut controllers: Finding,
        finished: Result<Option<String>, Failure>,
    ) -> Option<Verdict> {
        let state = self.state.as_ref()?;
        let (version, is_proven, rollout_left) =
            (state.applied.version.clone(), state.is_proven, self.time_left(state.applied_at));
        let previous = self
            .reporter
            .condition(SYNC_READY)
            .filter(|previous| previous.observed_generation == self.instance.generation());
        let sync = readiness::sync(&self.objects, &self.applier.live, previous);
        let sync_left = match (&sync, previous) {
            (Some(Finding { status: Truth::False, .. }), _) => rollout_left.filter(|_| !self.upkeep.has_synced),
            (_, Some(previous)) if previous.status == Truth::Unknown && previous.reason != SUSPENDED => {
                self.time_left(previous.last_transition_time)
            }
            _ => Some(self.settings.timeout),
        };
        let controllers_left = rollout_left.filter(|_| !is_proven);
        if controllers.status == Truth::Unknown && controllers_left.is_none() {
            (controllers.status, controllers.reason) = (Truth::False, "Unavailable".into());
        }
        self.upkeep.has_synced |= sync.as_ref().is_some_and(|sync| sync.status == Truth::True);
        self.wake_at(controllers_left.map(|left| self.began.0 + left));

        let waits = self.valid.as_ref().is_none_or(|instance| instance.spec.wait);
        let mut pending = |finding: &Finding, left: Option<Duration>| {
            let is_awaited = waits && finding.status != Truth::True && finding.reason != SUSPENDED;
            self.wake_at(left.filter(|_| is_awaited).map(|left| self.began.0 + left));
            is_awaited.then(|| match left {
                Some(_) => Verdict::Progressing(format!("Waiting for {}", finding.message)),
                None => Verdict::Failed(Failure::new(Reason::HealthCheckFailed, Retry::WithBackoff, &finding.message)),
            })
        };
        let (for_controllers, for_sync) =
            (pending(&controllers, controllers_left), sync.as_ref().and_then(|sync| pending(sync, sync_left)));
        self.findings.extend([controllers].into_iter().chain(sync));
        Some(match (finished, applied) {
            (Err(failure), _) | (_, Err(failure)) => Verdict::Failed(failure),
            (Ok(migration), Ok(())) => {
                let ready =
                    || Verdict::Ready(format!("Flux v{version} is {}", if waits { "ready" } else { "applied" }));
                for_controllers.or(migration.map(Verdict::Progressing)).or(for_sync).unwrap_or_else(ready)
            }
        })
    }

    /// The status fields and the warnings that describe the applied render.
    fn note_findings(&mut self, is_applied: bool) {
        let Some(state) = &self.state else { return };
        let waits = self.valid.as_ref().is_none_or(|instance| instance.spec.wait);
        if state.is_proven || (is_applied && !waits) {
            self.reporter.status.last_applied_revision.clone_from(&state.applied.revision);
        }
        self.reporter.status.components.clone_from(&state.applied.images);
        self.findings.extend(status::warnings(&state.applied.warnings));
        self.findings.extend(
            state
                .rejected
                .as_ref()
                .map(|rejected| Finding::new("RolledBack", Truth::True, "Unhealthy", &rejected.message)),
        );
        self.findings.extend(self.pruner.finding());

        let contests: Vec<(String, Instant)> = self
            .applier
            .contests(self.began.0)
            .map(|(id, managers, next)| {
                (if managers.is_empty() { id.to_string() } else { format!("{id} (by {})", some_of(managers)) }, next)
            })
            .collect();
        if !contests.is_empty() {
            let objects = some_of(contests.iter().map(|(object, _)| object));
            let message = format!(
                "Repairs are slowed down, because these keep being changed back: {objects}. Stop the other writer, or patch the field out"
            );
            self.findings.push(Finding::new("DriftContested", Truth::True, "RepeatedDrift", message));
        }
        self.wake_at(contests.into_iter().map(|(_, next)| next).min());
    }
}
