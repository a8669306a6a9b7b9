//! One pass over one Helmfile. It starts from fresh reads and keeps nothing in memory, so a restart
//! of the controller picks up a running Job like any other pass.

mod deletion;
mod pruning;
mod start;

use std::time::Duration;

use flux_operator_api::instance::word;
use flux_operator_apply::Live;
use flux_operator_apply::health::{self, Health};
use flux_operator_cluster::{Collection, Deletion, Error, Patch, Resource, Selector};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::{Event, Severity};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::status::{SUCCEEDED, Verdict};
use super::{Shared, job, schedule};
use crate::api::{FINALIZER, Helmfile, HelmfileSpec, HelmfileStatus};
use crate::protocol::{Order, Outcome, Reason, Report, Task};

/// For what no watch covers: pods, ServiceAccounts and namespaces.
const POLL: Duration = Duration::from_secs(10);

/// The time until the next pass, if nothing happens before.
type Next = Result<Option<Duration>, Error>;

struct Pass<'a> {
    shared: &'a Shared,
    live: &'a Live,
    object: Object,
    spec: HelmfileSpec,
    status: HelmfileStatus,
    /// Published once the status that they belong to is stored.
    events: Vec<Event>,
}

pub async fn run(shared: &Shared, live: &Live, id: &ObjectId) -> Next {
    let helmfiles = shared.cluster.collection(Resource::of::<Helmfile>(), &id.namespace);
    let Some(object) = helmfiles.get(&id.name).await? else { return Ok(None) };
    let object = helmfiles.add_finalizer(&object, FINALIZER).await?;
    let Some(object) = object.filter(|object| object.finalizers().any(|finalizer| finalizer == FINALIZER)) else {
        return Ok(None);
    };
    let mut spec = object["spec"].clone();
    flux_operator_manifest::tree::drop_nulls(&mut spec);
    // The CRD's schema admits only an object with no spec at all that fails here.
    let Ok(spec) = HelmfileSpec::deserialize(spec) else {
        return if object.is_terminating() {
            helmfiles.remove_finalizer(&object, FINALIZER).await.map(|()| None)
        } else {
            Ok(None)
        };
    };
    let stored = HelmfileStatus::deserialize(&object["status"]).unwrap_or_default();
    let mut pass = Pass { shared, live, object, spec, status: stored.clone(), events: Vec::new() };
    let next = pass.advance().await?;
    if pass.status != stored {
        pass.status.last_update = format!("{:.0}", Timestamp::now());
        let patch = json!([{"op": "test", "path": "/metadata/uid", "value": pass.object.uid()}, {"op": "add", "path": "/status", "value": pass.status}]);
        live.record(helmfiles.patch_status(&id.name, Patch::Json(patch)).await?);
    }
    pass.events.into_iter().for_each(|event| shared.events.publish(&pass.object, event));
    Ok(next)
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
        self.status.note_run(job.name(), &order, &report);
        if job::has_ended(job) {
            self.remove_jobs(Some(job.name())).await?;
            let outcome = match report.outcome.clone() {
                Some(outcome @ Outcome::Failed(_)) => outcome,
                Some(outcome) if job.has_condition("Complete", "True") => outcome,
                _ => Outcome::Failed(job::silent_failure(job, &pods)),
            };
            return self.conclude(job.name(), &order, &report, outcome);
        }
        let obstacle = pods.iter().filter(|pod| job::is_alive(pod)).find_map(health::pod_trouble);
        if let Some(Health::Failing { reason, message }) = obstacle.filter(|_| report.outcome.is_none()) {
            self.tell(
                Verdict::Running(format!("The Job {} is held up: {reason}: {message}", job.name())),
                order.generation,
            );
        } else if !is_routine {
            self.tell(Verdict::Running(format!("The Job {} is running", job.name())), order.generation);
        }
        Ok(Some(POLL))
    }

    fn conclude(&mut self, job: &str, order: &Order, report: &Report, outcome: Outcome) -> Next {
        let was_ready = self.status.has_succeeded();
        self.status.note_end(&self.spec, order, report, &outcome, Timestamp::now());
        let verdict = match outcome {
            Outcome::Succeeded(changes) => {
                let message = if order.revision.is_empty() {
                    "The releases are uninstalled".into()
                } else {
                    format!("Applied revision {}", order.revision)
                };
                if !was_ready || !changes.is_empty() {
                    self.record(Severity::Info, SUCCEEDED, [vec![message.clone()], changes].concat().join("\n"));
                }
                Verdict::Ready(message)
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
                Verdict::Failed { reason, message, is_final }
            }
        };
        self.tell(verdict, order.generation.or(self.status.observed_generation));
        self.shared.metrics.count_run(self.status.ready_reason());
        Ok(Some(Duration::ZERO))
    }

    fn tell(&mut self, verdict: Verdict, generation: Option<i64>) {
        self.status.tell(&verdict, &self.spec, generation, Timestamp::now());
    }

    /// Says why no run starts, with an event the first time.
    fn hold(&mut self, verdict: Verdict) -> Next {
        let before = self.status.ready_reason().to_owned();
        self.tell(verdict, self.object.generation());
        let (reason, message) = (self.status.ready_reason().to_owned(), self.status.reason.clone());
        if reason != before {
            self.record(Severity::Error, &reason, message);
        }
        Ok(Some(POLL))
    }

    fn record(&mut self, severity: Severity, reason: &str, message: String) {
        self.events.push(Event { severity, reason: reason.into(), message, metadata: [].into(), forward_to: None });
    }

    fn jobs(&self) -> Collection<'_> {
        self.shared.cluster.collection(job::resource(), self.object.namespace())
    }

    fn own(&self) -> Selector {
        Selector::labels(format!("{}={}", job::OWNER, self.object.uid()))
    }

    async fn pods(&self) -> Result<Vec<Object>, Error> {
        self.shared.cluster.collection(Resource::pods(), self.object.namespace()).list(&self.own()).await
    }

    /// The newest Job is `kept` for its log.
    async fn remove_jobs(&self, kept: Option<&str>) -> Result<(), Error> {
        for old in self.jobs().list(&Selector { metadata_only: true, ..self.own() }).await? {
            if Some(old.name()) != kept {
                self.jobs().delete(&old, Deletion::SameObject).await?;
            }
        }
        Ok(())
    }
}
