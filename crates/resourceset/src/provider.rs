//! The controller of input providers.
//!
//! A listing runs as a task of its own, and wakes its provider when it ends. So no pass waits for a forge.

mod artifacts;
mod rights;
mod run;
mod status;
mod timing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_api::provider::{ProviderType, ResourceSetInputProviderSpec, ResourceSetInputProviderStatus};
use flux_operator_api::v1::{Settings, UnknownFields};
use flux_operator_cluster::{Cache, Error};
use flux_operator_distribution::http::AddressGuard;
use flux_operator_manifest::{Object, digest};
use flux_operator_providers::{Lister, Query, Schedules, Selection, Source};
use flux_operator_runtime::controller::{Outcome, Pass, Reconciler, Waker};
use flux_operator_runtime::{Backoff, Leader};
use serde::Deserialize;
use serde_json::json;

use self::artifacts::ArtifactWatch;
use self::run::{Ended, Run, Services};
use self::status::{Finding, Status};
use self::timing::Cause;
use crate::Options;
use crate::index::Index;
use crate::options::AlertsAddress;
use crate::set::suspended;

const DEFAULTS: Settings =
    Settings { interval: Some(Duration::from_mins(10)), artifact_interval: None, timeout: Duration::from_mins(2) };

pub struct ProviderReconciler {
    services: Arc<Services>,
    cache: Cache,
    index: Index,
    alerts: AlertsAddress,
}

pub struct Local {
    /// A digest of the generation and the annotations at the last pass.
    seen: Option<String>,
    /// Why a listing is to start as soon as none is running.
    owed: Option<Cause>,
    due: Option<Instant>,
    run: Option<Run>,
    /// When the last listing that this provider has used began.
    last_started: Option<Instant>,
    /// While it is held, other providers can share its listing.
    source: Option<Arc<Source>>,
    artifacts: Option<ArtifactWatch>,
    backoff: Backoff,
    /// The status as JSON, kept so that it can be written again if a write fails.
    status: Option<String>,
}

impl ProviderReconciler {
    pub fn new(
        options: Options,
        cache: &Cache,
        leader: &Leader,
        waker: Waker,
        index: Index,
        alerts: AlertsAddress,
    ) -> Self {
        let mut guard = AddressGuard::default();
        guard.refuses_loopback = options.is_locked_down();
        let services = Services { options, cluster: leader.cluster.clone(), lister: Lister::new(guard), waker };
        Self { services: services.into(), cache: cache.clone(), index, alerts }
    }

    /// Takes in a listing that has ended, and starts one that is due.
    fn advance(&self, pass: &Pass<'_>, local: &mut Local, status: &mut Status<'_>) {
        let (provider, now) = (&*pass.object, pass.now);
        local.observe(provider, status.stored(), now.instant);
        let ended = local.run.as_mut().and_then(Run::collect);
        if ended.is_none() && (local.run.is_some() || local.owed.is_none()) {
            return;
        }
        let (settings, mistakes) = DEFAULTS.overridden_by(provider);
        let spec = ResourceSetInputProviderSpec::read(provider, UnknownFields::Ignore).map_err(Finding::invalid_spec);
        let read = spec.and_then(|spec| {
            // A mistake must show at once, even if no window is open.
            Selection::new(&spec).and(Query::new(&spec)).map_err(Finding::invalid_spec)?;
            let schedules = Schedules::new(&spec.schedule, settings.timeout, now.timestamp);
            Ok((spec, schedules.map_err(Finding::invalid_schedule)?))
        });
        let (spec, schedules) = match read {
            Ok(read) => read,
            Err(finding) => {
                (local.owed, local.due, local.run) = (None, None, None);
                return status.conclude(provider, finding);
            }
        };
        let finish = |local: &mut Local, status: &mut Status<'_>, mut ended: Ended| {
            ended.result.iter_mut().for_each(|export| export.warnings.extend(mistakes.iter().map(ToString::to_string)));
            let (due, next) =
                timing::after(&ended.result, ended.attempt.ended, &settings, &schedules, &mut local.backoff, now);
            (local.due, local.last_started, local.run) = (due, Some(ended.attempt.started), None);
            local.source = ended.source.or(local.source.take());
            if let Some(scopes) = ended.scopes {
                let watch = || ArtifactWatch::new(&self.cache, self.services.waker.clone(), provider.id());
                local.artifacts.get_or_insert_with(watch).watch(scopes);
                self.services.waker.wake(&provider.id());
            }
            status.conclude(&ended.served, Finding::of(ended.result, ended.attempt.timestamp, provider));
            status.plan(next);
        };
        ended.into_iter().for_each(|ended| finish(local, status, ended));

        let Some(cause) = local.owed.take() else { return };
        local.due = None;
        if !schedules.allows(now.timestamp) && !status.is_forced() {
            let next = schedules.next(now.timestamp, now.timestamp);
            local.due = next
                .as_ref()
                .and_then(|next| timing::instant_of(next.when, now))
                .filter(|_| settings.interval.is_some());
            status.conclude(provider, Finding::Skipped(next.as_ref().map(|next| next.when)));
            status.plan(next);
        } else if spec.kind == ProviderType::Static {
            finish(local, status, Ended::of_static(&spec, pass.object.clone()));
        } else {
            let interval = settings.interval.filter(|_| spec.schedule.is_empty());
            let not_before = timing::not_before(cause, local.last_started, interval, now.instant);
            let (provider, previous) = (pass.object.clone(), status.stored().exported_inputs.clone());
            local.run = Some(Run::start(self.services.clone(), provider, spec, previous, not_before, settings.timeout));
            status.begin();
        }
    }
}

impl Local {
    /// Notes what has happened since the last pass.
    fn observe(&mut self, provider: &Object, status: &ResourceSetInputProviderStatus, now: Instant) {
        let seen = digest::short(json!([provider.generation(), provider["metadata"]["annotations"]]).to_string());
        let is_unhandled =
            provider.annotation(keys::REQUESTED_AT).is_some_and(|at| at != status.last_handled_reconcile_at);
        let cause = match self.seen.replace(seen.clone()) {
            None if !is_unhandled => Some(Cause::Start),
            before if before != Some(seen) => Some(Cause::Change),
            _ if self.artifacts.as_ref().is_some_and(ArtifactWatch::has_changed) => Some(Cause::Change),
            _ => self.due.take_if(|due| *due <= now).map(|_| Cause::Due),
        };
        self.owed = self.owed.max(cause);
        // A request does not end a listing, or frequent ones could keep a slow one from ever finishing. An edit does.
        self.run.take_if(|run| run.is_outdated_by(provider));
        self.artifacts.take_if(|_| provider["spec"]["type"] != "ExternalArtifact");
    }
}

impl Reconciler for ProviderReconciler {
    type Local = Local;
    const FINALIZER: &str = keys::FINALIZER;
    const CONCURRENCY: u16 = 10;

    fn start(&self, _: &Object) -> Local {
        Local {
            seen: None,
            owed: None,
            due: None,
            run: None,
            last_started: None,
            source: None,
            artifacts: None,
            backoff: self.services.options.flags.backoff(),
            status: None,
        }
    }

    async fn reconcile(&self, pass: &mut Pass<'_>, local: &mut Local) -> Result<Outcome, Error> {
        let kept = local.status.as_deref().and_then(|status| serde_json::from_str(status).ok());
        let stored = kept
            .unwrap_or_else(|| ResourceSetInputProviderStatus::deserialize(&pass.object["status"]).unwrap_or_default());
        let mut status = Status::new(&pass.object, stored, pass.now.timestamp);
        self.advance(pass, local, &mut status);
        let mut outcome = status.into_outcome((self.alerts)());
        local.status = outcome.status.as_ref().map(ToString::to_string);
        outcome.requeue_at = local.due;
        Ok(outcome)
    }

    async fn finalize(&self, _: &mut Pass<'_>, _: &mut Local) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        outcome.is_finalized = true;
        Ok(outcome)
    }

    fn suspend(&self, pass: &Pass<'_>, local: &mut Local) -> Option<Outcome> {
        *local = self.start(&pass.object);
        Some(suspended(pass))
    }

    fn observe(&self, _: &flux_operator_cluster::View) {
        self.index.refresh();
    }
}
