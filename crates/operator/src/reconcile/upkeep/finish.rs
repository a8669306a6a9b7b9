//! What follows once the controllers are healthy.

use std::time::{Duration, Instant};

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::keys;
use flux_operator_apply::{Migrator, Progress};
use flux_operator_manifest::text::some_of;
use jiff::Timestamp;

use crate::failure::{Failure, Reason};
use crate::readiness;
use crate::reconcile::Installation;

const MIGRATED: &str = "Migrated";

impl Installation {
    /// With healthy controllers: makes this the state to go back to, and migrates. Returns what
    /// is still going on.
    pub(super) async fn finish_rollout(&mut self) -> Result<Option<String>, Failure> {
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
        if self.upkeep.forced_at.is_none() && self.instance["spec"]["migrateResources"] == false {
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
}
