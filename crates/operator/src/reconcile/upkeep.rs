//! Keeping the applied render true: apply, prune, judge health, and then migrate or roll back.

mod finish;
mod rollback;
mod root;
mod verdict;

use std::collections::BTreeSet;

use flux_operator_api::condition::Truth;
use flux_operator_api::instance::Component;
use flux_operator_api::{NAME, keys};
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Applied, Effect, Live, Scope};
use flux_operator_cluster::{Resource, Selector};
use flux_operator_manifest::names::is_label_value;
use flux_operator_manifest::text::some_of;
use flux_operator_runtime::{Backoff, Severity};
use jiff::Timestamp;

use super::Installation;
use crate::failure::{Failure, Reason, Retry, Setback};
use crate::prune::Wanted;
use crate::removal::is_flux_object;
use crate::root::guard::RootAccess;
use crate::status::Verdict;

pub struct Upkeep {
    apply: Setback,
    root: Setback,
    give_up: Setback,
    prune: Setback,
    prove: Setback,
    migrate: Setback,
    roll_back: Setback,
    /// Whether the root sync has been ready since the rollout began.
    has_synced: bool,
    sync_waits_since: Option<Timestamp>,
    /// The `forceAt` whose migration is under way.
    forced_at: Option<String>,
}

impl Upkeep {
    pub fn new(backoff: Backoff) -> Self {
        let [apply, root, give_up, prune, prove, migrate, roll_back] = std::array::from_fn(|_| Setback::new(backoff));
        Self {
            apply,
            root,
            give_up,
            prune,
            prove,
            migrate,
            roll_back,
            has_synced: false,
            sync_waits_since: None,
            forced_at: None,
        }
    }

    fn setbacks(&mut self) -> [&mut Setback; 7] {
        [
            &mut self.apply,
            &mut self.root,
            &mut self.give_up,
            &mut self.prune,
            &mut self.prove,
            &mut self.migrate,
            &mut self.roll_back,
        ]
    }

    pub fn retry_now(&mut self) {
        self.setbacks().into_iter().for_each(Setback::clear);
    }

    pub fn begin_rollout(&mut self) {
        self.retry_now();
        (self.has_synced, self.sync_waits_since) = (false, None);
    }
}

impl Installation {
    /// `None` until there is an applied render.
    pub(super) async fn maintain(&mut self, instances: &Live) -> Option<Verdict> {
        let is_rolled_back = self.state.as_ref()?.rejected.is_some();
        self.applier.keep_newer_crds(if is_rolled_back { KeepNewer::Patch } else { KeepNewer::Minor });
        self.applier.spare_custom_objects(self.changes.root_access < RootAccess::Full);

        let applied = self.apply().await;
        let pruned = if applied.is_ok() { self.prune().await } else { Ok(()) };
        self.watch();
        let controllers = self.main_health(self.state.as_ref()?.is_proven);
        // The sync has no say in whether the controllers are good, and an outage has none either.
        let obstacle = applied.as_ref().err().filter(|failure| !failure.blocker.as_deref().is_some_and(is_flux_object));
        let finished = match obstacle {
            None if controllers.status == Truth::True => self.finish_rollout().await,
            // Just after a restart, the reason to give for a rollback is not known yet.
            None if !self.applier.live.has_listed(&Resource::pods()) => Ok(None),
            None => self.roll_back_if_late(&controllers.message, instances).await.map(|()| None),
            Some(Failure { retry: Retry::Soon, .. } | Failure { reason: Reason::DowngradeRefused, .. }) => Ok(None),
            Some(failure) => self.roll_back_if_late(&failure.message, instances).await.map(|()| None),
        };

        let finished = self.give_up_root_if_late(instances).await.and(finished);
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
        let rest: Vec<_> = self.objects.iter().filter(|desired| !is_flux_object(&desired.id)).collect();
        let is_proven = self.state.as_ref().is_some_and(|state| state.is_proven);
        let mut applied = self.applier.converge_part(&self.objects, &rest, is_proven).await;
        let guarded = self.guard_root(&mut applied).await;
        applied.into_iter().for_each(|applied| self.note_applied(applied));
        match self.applier.first_failure().cloned() {
            Some(error) if is_held => Err(error.into()),
            failure => self.upkeep.apply.note(failure.map_or(Ok(()), |error| Err(error.into()))),
        }
        .and(guarded)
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
        if let Err(failure) = self.release_stranded_pods().await {
            return self.upkeep.prune.note(Err(failure));
        }
        let wanted = Wanted {
            namespace: self.instance.namespace(),
            objects: &self.objects,
            layout: &self.layout,
            foresees_moves: false,
        };
        let mut deleted = Vec::new();
        let result = self.pruner.prune(&self.applier, wanted, &mut self.inventory, &mut deleted).await;
        self.wake_at(self.pruner.next_look());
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
        // An adopted pod may have no other label of Flux's.
        let deployments = self.objects.iter().filter(|desired| desired.id.is_deployment());
        let apps: BTreeSet<String> = deployments
            .map(|desired| desired.id.name.clone())
            .chain(Component::ALL.map(Component::name))
            .filter(|name| is_label_value(name))
            .collect();
        let selector = Selector::labels(format!("app in ({})", Vec::from_iter(apps).join(",")));
        scopes.insert(Scope { resource: Resource::pods(), namespace: namespace.into(), selector });
        self.pruner.watch();
        self.applier.live.watch(scopes);
    }
}
