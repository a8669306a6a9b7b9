//! One pass over one Helmfile. It starts from fresh reads and keeps nothing in memory, so a restart
//! of the controller picks up a running Job like any other pass.

mod deletion;
mod pruning;
mod start;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flux_operator_api::condition::{Readiness, SUCCEEDED};
use flux_operator_runtime::controller::{self, Reconciler, Waker};
use tokio::sync::RwLock;

use flux_operator_api::v1::word;
use flux_operator_cluster::{Collection, Deletion, Error, Resource, Selector, View};
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::{Event, Severity};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::options::Context;
use super::queue::Queue;
use super::{job, schedule, services};
use crate::api::{FINALIZER, Helmfile, HelmfileSpec, HelmfileStatus};
use crate::protocol::{Order, Outcome, Reason, Report, Task};

/// How often pods, ServiceAccounts and namespaces are read again, because no watch covers them.
const POLL: Duration = Duration::from_secs(10);

/// notification-controller shows an event's metadata only if its key starts with the object's API group.
const REVISION: &str = "flux.maibornwolff.de/revision";

/// The time until the next pass, if nothing happens before.
type Next = Result<Option<Duration>, Error>;

struct Pass<'a> {
    context: &'a Context,
    helmfiles: &'a View,
    reconciler: &'a HelmfileReconciler,
    object: Object,
    spec: HelmfileSpec,
    status: HelmfileStatus,
    outcome: controller::Outcome,
}

pub struct HelmfileReconciler {
    context: Context,
    /// A pass that may uninstall asks which releases the other Helmfiles have, so it runs alone.
    pruning: RwLock<()>,
    queue: Mutex<Queue>,
    waker: Waker,
}

impl HelmfileReconciler {
    pub fn new(context: Context, waker: Waker) -> Self {
        let queue = Queue::new(context.options.max_concurrent_runs.get()).into();
        Self { context, pruning: RwLock::default(), queue, waker }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes the Helmfiles that may start now.
    fn wake_next(&self, helmfiles: &View, but: &ObjectId) {
        let next = self.queue().next(&running(helmfiles), Instant::now());
        next.iter().filter(|id| *id != but).for_each(|id| self.waker.wake(id));
    }
}

/// The Helmfiles whose status names a Job.
fn running(helmfiles: &View) -> Vec<ObjectId> {
    let all = helmfiles.all(&Resource::of::<Helmfile>());
    all.iter()
        .filter(|one| one["status"]["job"].as_str().is_some_and(|job| !job.is_empty()))
        .map(|one| one.id())
        .collect()
}

impl Reconciler for HelmfileReconciler {
    type Local = ();
    const FINALIZER: &str = FINALIZER;
    const CONCURRENCY: u16 = 8;
    const READS_FRESH: bool = true;

    fn start(&self, _: &Object) {}

    async fn reconcile(&self, outer: &mut controller::Pass<'_>, (): &mut ()) -> Result<controller::Outcome, Error> {
        let (object, mut outcome) = (Object::clone(&outer.object), controller::Outcome::default());
        let mut spec = object["spec"].clone();
        flux_operator_manifest::tree::drop_nulls(&mut spec);
        // Of what the CRD's schema admits, only an object with no spec at all fails here.
        let Ok(spec) = HelmfileSpec::deserialize(spec) else {
            outcome.is_finalized = object.is_terminating();
            return Ok(outcome);
        };
        let stored = HelmfileStatus::deserialize(&object["status"]).unwrap_or_default();
        let _lock = match object.is_terminating() || stored.releases.iter().any(|release| release.removed) {
            true => (Some(self.pruning.write().await), None),
            false => (None, Some(self.pruning.read().await)),
        };
        let mut pass = Pass {
            context: &self.context,
            helmfiles: outer.view,
            reconciler: self,
            object,
            spec,
            status: stored.clone(),
            outcome,
        };
        let (id, began, helmfiles) = (pass.object.id(), outer.now.instant, outer.view);
        let result = async {
            pass.outcome.requeue_at = pass.advance().await?.map(|pause| Instant::now() + pause);
            // The status is written under the lock, and events are published only once it is stored.
            if pass.status != stored && !pass.outcome.is_finalized {
                pass.status.last_update = format!("{:.0}", Timestamp::now());
                outer.write_status(json!(pass.status)).await?;
            }
            Ok::<_, Error>(())
        };
        let result = result.await;
        self.queue().end_pass(&id, began);
        self.wake_next(helmfiles, &id);
        result?;
        if !pass.outcome.events.is_empty() {
            let url = services::events_url(&self.context).await;
            pass.outcome.events.iter_mut().for_each(|event| event.forward_to.clone_from(&url));
        }
        Ok(pass.outcome)
    }

    /// A run that is under way is followed to its end first, as in any other pass.
    async fn finalize(&self, pass: &mut controller::Pass<'_>, local: &mut ()) -> Result<controller::Outcome, Error> {
        self.reconcile(pass, local).await
    }

    fn observe(&self, helmfiles: &View) {
        self.context.metrics.set_states(&helmfiles.all(&Resource::of::<Helmfile>()));
    }
}

impl Pass<'_> {
    async fn advance(&mut self) -> Next {
        let name = job::name(&self.object, self.status.runs);
        match self.jobs().get(&name).await? {
            Some(job) => self.follow(&job).await,
            None if self.status.job == name => {
                let order = Order { requested_at: self.status.last_handled_reconcile_at.clone(), ..Order::default() };
                self.conclude(
                    &name,
                    &order,
                    &Report::default(),
                    Outcome::Failed(Reason::Interrupted.because("The run's Job was deleted")),
                )
            }
            None if self.object.is_terminating() => self.delete().await,
            None if self.spec.suspend => {
                self.status.observed_generation = self.object.generation();
                Ok(None)
            }
            None => self.start_if_due().await,
        }
    }

    async fn follow(&mut self, job: &Object) -> Next {
        let (order, report, pods) = (job::order(job), job::report(job), self.pods().await?);
        // A routine check leaves Ready as it is, so that nothing that depends on it flaps.
        let is_routine = order.is_repeat
            && order.task != Task::Sync
            && order.generation == self.status.observed_generation
            && self.status.has_succeeded();
        self.status.record_run(job.name(), &order, &report);
        if job::has_ended(job) {
            self.remove_jobs(Some(job.name())).await?;
            let outcome = match report.outcome.clone() {
                Some(outcome @ Outcome::Failed(_)) => outcome,
                Some(outcome) if job.has_condition("Complete", "True") => outcome,
                _ => Outcome::Failed(job::failure_without_report(job, &pods)),
            };
            return self.conclude(job.name(), &order, &report, outcome);
        }
        let obstacle = pods.iter().filter(|pod| job::is_alive(pod)).find_map(health::pod_trouble);
        if let Some(Health::Failing { reason, message }) = obstacle.filter(|_| report.outcome.is_none()) {
            self.set_readiness(
                Readiness::progressing(format!("The Job {} is held up: {reason}: {message}", job.name())),
                order.generation,
            );
        } else if !is_routine {
            self.set_readiness(Readiness::progressing(format!("The Job {} is running", job.name())), order.generation);
        }
        Ok(Some(POLL))
    }

    fn conclude(&mut self, job: &str, order: &Order, report: &Report, outcome: Outcome) -> Next {
        let was_ready = self.status.has_succeeded();
        self.status.record_end(&self.spec, order, report, &outcome, Timestamp::now());
        let readiness = match outcome {
            Outcome::Succeeded(changes) => {
                let message = if order.revision.is_empty() {
                    "The releases are uninstalled".into()
                } else {
                    format!("Applied revision {}", order.revision)
                };
                if !was_ready || !changes.is_empty() {
                    self.record(Severity::Info, SUCCEEDED, [vec![message.clone()], changes].concat().join("\n"));
                }
                Readiness::ready(message)
            }
            Outcome::Failed(failure) => {
                let is_final =
                    !self.object.is_terminating() && schedule::is_exhausted(&self.spec, self.status.failures);
                let logs = format!("kubectl -n {} logs job/{job}", self.object.namespace());
                let end = if is_final { "; no more tries until the spec or the source changes" } else { "" };
                let (reason, message) = (
                    word(failure.reason),
                    format!("{}. Try {}{end}. See: {logs}", failure.message, self.status.failures),
                );
                self.record(Severity::Error, &reason, message.clone());
                Readiness::failed(&reason, message, is_final)
            }
        };
        self.set_readiness(readiness, order.generation.or(self.status.observed_generation));
        self.context.metrics.count_run(self.status.ready_reason());
        Ok(Some(Duration::ZERO))
    }

    fn set_readiness(&mut self, readiness: Readiness, generation: Option<i64>) {
        self.status.set_readiness(readiness, &self.spec, generation, Timestamp::now());
    }

    /// Puts the reason why no run can start into the status, and publishes an event when that reason is new.
    fn report_blocked(&mut self, readiness: Readiness) -> Next {
        let before = self.status.ready_reason().to_owned();
        self.set_readiness(readiness, self.object.generation());
        let (reason, message) = (self.status.ready_reason().to_owned(), self.status.reason.clone());
        if reason != before {
            self.record(Severity::Error, &reason, message);
        }
        Ok(Some(POLL))
    }

    fn record(&mut self, severity: Severity, reason: &str, message: String) {
        let revision = Some(self.status.last_attempted_revision.clone()).filter(|revision| !revision.is_empty());
        self.outcome.events.push(Event {
            severity,
            reason: reason.into(),
            message,
            metadata: revision.into_iter().map(|revision| (REVISION.into(), revision)).collect(),
            forward_to: None,
        });
    }

    fn jobs(&self) -> Collection<'_> {
        self.context.cluster.collection(job::resource(), self.object.namespace())
    }

    fn own(&self) -> Selector {
        Selector::labels(format!("{}={}", job::OWNER, self.object.uid()))
    }

    async fn pods(&self) -> Result<Vec<Object>, Error> {
        self.context.cluster.collection(Resource::pods(), self.object.namespace()).list(&self.own()).await
    }

    /// Deletes the Helmfile's Jobs, except `kept`, whose log stays available.
    async fn remove_jobs(&self, kept: Option<&str>) -> Result<(), Error> {
        for old in self.jobs().list(&Selector { metadata_only: true, ..self.own() }).await? {
            if Some(old.name()) != kept {
                self.jobs().delete(&old, Deletion::SameObject).await?;
            }
        }
        Ok(())
    }
}
