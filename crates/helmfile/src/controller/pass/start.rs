//! Whether a run may start, and starting it.

use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_api::v1::word;
use flux_operator_cluster::{Error, Patch, Resource};
use flux_operator_health as health;
use flux_operator_manifest::names::is_dns_subdomain;
use flux_operator_manifest::{ObjectId, digest};
use jiff::Timestamp;
use serde_json::json;

use super::pruning::has_applied;
use super::{Next, POLL, Pass, running};
use crate::api::{ACTION, Helmfile};
use crate::artifact::inner_path;
use crate::controller::source::{self, Artifact};
use crate::controller::status::waiting;
use crate::controller::{job, schedule, services};
use crate::protocol::{Order, Task};
use flux_operator_api::condition::Readiness;
use flux_operator_flux::dependencies;

impl Pass<'_> {
    pub(super) async fn start_if_due(&mut self) -> Next {
        if inner_path(&self.spec.path).is_none() {
            return self.refuse("spec.path: it leaves the artifact; give a folder inside it");
        }
        let artifact = match self.artifact().await? {
            Ok(artifact) => artifact,
            Err(readiness) => return self.report_blocked(readiness),
        };
        let inputs = digest::sha256(json!([self.object.generation(), artifact.revision, artifact.digest]).to_string());
        let (is_same, is_forced) =
            (inputs == self.status.last_attempted_inputs, self.object.label(ACTION) == Some("sync"));
        let content = digest::sha256(json!([artifact.digest, self.spec.path, self.spec.environment]).to_string());
        let is_repeat = content == self.status.last_applied_content;
        let order = Order {
            is_repeat,
            revision: artifact.revision,
            digest: artifact.digest,
            inputs,
            content,
            ..Order::default()
        };
        if is_same && !is_forced && !self.is_requested() && self.status.is_from_a_run() {
            if schedule::is_exhausted(&self.spec, self.status.failures) {
                return Ok(None);
            }
            let left = schedule::time_left(&self.spec, &self.status, Timestamp::now());
            // Only after a success, so that an uninstall that keeps failing takes turns with the repairs.
            let may_prune = is_repeat && self.spec.options.prune_removed && self.status.has_succeeded();
            let has_removals = may_prune && self.status.releases.iter().any(|own| own.removed);
            if has_removals && self.possible_successor().await?.is_none() {
                let (moved, releases): (Vec<_>, Vec<_>) =
                    self.status.releases.iter().filter(|own| own.removed).cloned().partition(|own| self.has_moved(own));
                self.status.releases.retain(|own| !moved.contains(own));
                return if releases.is_empty() {
                    Ok(Some(Duration::ZERO))
                } else {
                    self.start(Order { task: Task::Uninstall, releases, ..order }).await
                };
            }
            if !left.is_zero() {
                return Ok(Some(if has_removals { left.min(POLL) } else { left }));
            }
        }
        if let Some(other) = self.unready_dependency(&order.revision) {
            return self.report_blocked(waiting(
                "DependencyNotReady",
                format!("spec.dependsOn: {other} is missing or not ready"),
            ));
        }
        self.start(Order {
            task: if is_forced { Task::Sync } else { Task::Apply },
            path: self.spec.path.clone(),
            environment: self.spec.environment.clone(),
            key_secret: self.spec.decryption.as_ref().map(|decryption| decryption.secret_ref.name.clone()),
            releases: self.status.releases.clone(),
            ..order
        })
        .await
    }

    pub(super) fn is_requested(&self) -> bool {
        self.object
            .annotation(keys::REQUESTED_AT)
            .is_some_and(|request| request != self.status.last_handled_reconcile_at)
    }

    fn refuse(&mut self, message: &str) -> Next {
        self.report_blocked(Readiness::failed("InvalidSpec", message, true)).map(|_| None)
    }

    async fn artifact(&self) -> Result<Result<Artifact, Readiness>, Error> {
        let reference = &self.spec.source_ref;
        let named = format!("spec.sourceRef: the {} {}", word(reference.kind), reference.name);
        Ok(match source::find(&self.context.cluster, self.object.namespace(), reference).await? {
            None => Err(waiting("SourceNotFound", format!("{named} does not exist in this namespace"))),
            Some(source) => {
                Artifact::of(&source).ok_or_else(|| waiting("SourceNotReady", format!("{named} has no artifact yet")))
            }
        })
    }

    /// The first dependency that is not ready. One that shares this source must also have applied `revision`.
    fn unready_dependency(&self, revision: &str) -> Option<ObjectId> {
        dependencies(&self.object).find(|id| {
            self.helmfiles.get(id).is_none_or(|other| {
                let shares_source = id.namespace == self.object.namespace()
                    && other["spec"]["sourceRef"] == self.object["spec"]["sourceRef"];
                !has_applied(&other, shares_source.then_some(revision))
            })
        })
    }

    /// Fills in what every order has, and makes the Job.
    pub(super) async fn start(&mut self, order: Order) -> Next {
        let (options, cluster, namespace) = (&self.context.options, &self.context.cluster, self.object.namespace());
        let account = Some(&self.spec.service_account_name)
            .filter(|name| !name.is_empty())
            .unwrap_or(&options.default_service_account)
            .clone();
        if namespace == options.namespace && account == options.own_name {
            return self.refuse("spec.serviceAccountName: a run may not use the controller's own account");
        }
        let accounts = cluster.collection(Resource::new("v1", "ServiceAccount", "serviceaccounts"), namespace);
        if !is_dns_subdomain(&account) || accounts.get(&account).await?.is_none() {
            let way_out = if order.task == Task::Uninstall {
                ". Create it, or turn pruning off to leave the releases"
            } else {
                ""
            };
            let message = format!(
                "spec.serviceAccountName: the ServiceAccount {account} does not exist in this namespace{way_out}"
            );
            return self.report_blocked(waiting("ServiceAccountNotFound", message));
        }
        // The pod of a Job that was deleted may still be stopping.
        if let Some(pod) =
            self.pods().await?.iter().find(|pod| job::is_alive(pod) && !health::is_past_its_end(pod, Timestamp::now()))
        {
            return self.report_blocked(waiting(
                "EarlierRunAlive",
                format!("The pod {} of an earlier run has not ended", pod.name()),
            ));
        }
        if !self.reconciler.queue().admit(&self.object.id(), &running(self.helmfiles), Instant::now()) {
            // A routine check, a retry and an uninstall leave Ready as it is while they wait.
            if order.task != Task::Uninstall && order.inputs != self.status.last_attempted_inputs {
                let message =
                    format!("Waiting for one of the {} Jobs that may run at once", options.max_concurrent_runs);
                self.set_readiness(Readiness::progressing(message), self.object.generation());
            }
            return Ok(Some(POLL));
        }
        let order = Order {
            url: format!("http://{}/{namespace}/{}", self.gateway().await?, self.object.name()),
            namespace: namespace.into(),
            account,
            timeout_seconds: self.spec.timeout().as_secs(),
            generation: self.object.generation(),
            requested_at: self
                .object
                .annotation(keys::REQUESTED_AT)
                .unwrap_or(&self.status.last_handled_reconcile_at)
                .into(),
            ..order
        };
        let manifest = job::manifest(options, &self.object, &job::name(&self.object, self.status.runs), &order);
        let job = match self.jobs().create(&manifest).await {
            Err(error) if error.has_code(403) || error.has_code(422) => {
                return self.report_blocked(waiting("JobRefused", format!("The run's Job cannot be made: {error}")));
            }
            other => other?,
        };
        if order.task == Task::Sync {
            let patch = json!({"metadata": {"labels": {ACTION: null}}});
            cluster
                .collection(Resource::of::<Helmfile>(), namespace)
                .patch(self.object.name(), Patch::Merge(patch))
                .await?;
        }
        self.follow(&job).await
    }

    /// The gateway's IP address and port, so that a run needs neither DNS nor the cluster's domain.
    async fn gateway(&self) -> Result<String, Error> {
        let options = &self.context.options;
        let service =
            self.context.cluster.collection(services::resource(), &options.namespace).get(&options.own_name).await?;
        let address = service.and_then(|service| services::address(&service, "gateway"));
        let missing =
            || Error::Config(format!("the Service {} has no cluster IP with a port called gateway", options.own_name));
        address.map(|address| address.to_string()).ok_or_else(missing)
    }
}
