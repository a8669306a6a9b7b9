//! Whether a run may start, and starting it.

use std::time::Duration;

use base64::Engine;
use flux_operator_api::condition::READY;
use flux_operator_api::instance::word;
use flux_operator_api::keys;
use flux_operator_cluster::{Error, Patch, Resource};
use flux_operator_manifest::names::is_dns_subdomain;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{ObjectId, digest};
use jiff::Timestamp;
use serde_json::json;

use super::{Next, Pass};
use crate::api::{ACTION, Helmfile, Release};
use crate::artifact::inner_path;
use crate::controller::source::{self, Artifact};
use crate::controller::status::Verdict;
use crate::controller::{job, schedule};
use crate::protocol::{Order, Task};

impl Pass<'_> {
    pub(super) async fn start_if_due(&mut self) -> Next {
        if inner_path(&self.spec.path).is_none() {
            return self.refuse("spec.path: it leaves the artifact; give a folder inside it");
        }
        let artifact = match self.artifact().await? {
            Ok(artifact) => artifact,
            Err(verdict) => return self.hold(verdict),
        };
        let inputs = digest::sha256(json!([self.object.generation(), artifact.revision, artifact.digest]).to_string());
        let (is_same, is_forced) =
            (inputs == self.status.last_attempted_inputs, self.object.label(ACTION) == Some("sync"));
        if is_same && !is_forced && !self.is_requested() && self.status.is_from_a_run() {
            if schedule::is_exhausted(&self.spec, self.status.failures) {
                return Ok(None);
            }
            let left = schedule::time_left(&self.spec, &self.status, Timestamp::now());
            if !left.is_zero() {
                return Ok(Some(left));
            }
        }
        if let Some(other) = self.unready_dependency(&artifact.revision) {
            return self.hold(Verdict::Waiting(
                "DependencyNotReady",
                format!("spec.dependsOn: {other} is missing or not ready"),
            ));
        }
        self.start(Order {
            task: if is_forced { Task::Sync } else { Task::Apply },
            is_repeat: is_same && self.status.failures == 0,
            revision: artifact.revision,
            digest: artifact.digest,
            inputs,
            path: self.spec.path.clone(),
            environment: self.spec.environment.clone(),
            key_secret: self.spec.decryption.as_ref().map(|decryption| decryption.secret_ref.name.clone()),
            removable: if self.spec.options.prune_removed { self.sole_releases() } else { Vec::new() },
            ..Order::default()
        })
        .await
    }

    pub(super) fn is_requested(&self) -> bool {
        self.object
            .annotation(keys::REQUESTED_AT)
            .is_some_and(|request| request != self.status.last_handled_reconcile_at)
    }

    fn refuse(&mut self, message: &str) -> Next {
        self.hold(Verdict::Failed { reason: "InvalidSpec".into(), message: message.into(), is_final: true })
            .map(|_| None)
    }

    async fn artifact(&self) -> Result<Result<Artifact, Verdict>, Error> {
        let reference = &self.spec.source_ref;
        let named = format!("spec.sourceRef: the {} {}", word(reference.kind), reference.name);
        Ok(match source::find(&self.shared.cluster, self.object.namespace(), reference).await? {
            None => Err(Verdict::Waiting("SourceNotFound", format!("{named} does not exist in this namespace"))),
            Some(source) => Artifact::of(&source)
                .ok_or_else(|| Verdict::Waiting("SourceNotReady", format!("{named} has no artifact yet"))),
        })
    }

    /// One that shares our source must also have applied the revision that we are about to.
    fn unready_dependency(&self, revision: &str) -> Option<ObjectId> {
        let mut ids = self.spec.depends_on.iter().map(|other| ObjectId {
            namespace: if other.namespace.is_empty() {
                self.object.namespace().into()
            } else {
                other.namespace.clone()
            },
            name: other.name.clone(),
            ..self.object.id()
        });
        ids.find(|id| {
            self.live.get(id).is_none_or(|other| {
                let shares_source = id.namespace == self.object.namespace()
                    && other["spec"]["sourceRef"] == self.object["spec"]["sourceRef"];
                !other.has_condition(READY, "True")
                    || other["status"]["observedGeneration"].as_i64() != other.generation()
                    || (shares_source && other["status"]["lastAppliedRevision"] != revision)
            })
        })
    }

    /// Our releases, without those that have moved to another Helmfile.
    pub(super) fn sole_releases(&self) -> Vec<Release> {
        let helmfiles = self.live.all(&Resource::of::<Helmfile>());
        let others = helmfiles.iter().filter(|other| other.uid() != self.object.uid() && !other.is_terminating());
        let claims: Vec<_> = others.flat_map(|other| items(&other["status"]["releases"])).collect();
        let is_claimed = |own: &Release| {
            claims.iter().any(|claim| text(&claim["name"]) == own.name && text(&claim["namespace"]) == own.namespace)
        };
        self.status.releases.iter().filter(|own| !is_claimed(own)).cloned().collect()
    }

    /// Fills in what every order has, and makes the Job.
    pub(super) async fn start(&mut self, order: Order) -> Next {
        let (options, cluster, namespace) = (&self.shared.options, &self.shared.cluster, self.object.namespace());
        let account = Some(&self.spec.service_account_name)
            .filter(|name| !name.is_empty())
            .unwrap_or(&options.default_service_account)
            .clone();
        if namespace == options.namespace && account == options.own_name {
            return self.refuse("spec.serviceAccountName: a run may not use the controller's own account");
        }
        let accounts = cluster.collection(Resource::new("v1", "ServiceAccount", "serviceaccounts"), namespace);
        if !is_dns_subdomain(&account) || accounts.get(&account).await?.is_none() {
            let message =
                format!("spec.serviceAccountName: the ServiceAccount {account} does not exist in this namespace");
            return self.hold(Verdict::Waiting("ServiceAccountNotFound", message));
        }
        // The pod of a Job that was deleted may still be stopping.
        if self.pods().await?.iter().any(job::is_alive) {
            return Ok(Some(Duration::from_secs(1)));
        }
        let mut token = [0; 24];
        aws_lc_rs::rand::fill(&mut token).map_err(|_| Error::Config("there is no source of randomness".into()))?;
        let order = Order {
            url: format!("http://{}/{namespace}/{}", self.gateway().await?, self.object.name()),
            token: base64::engine::general_purpose::URL_SAFE.encode(token),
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
                return self.hold(Verdict::Waiting("JobRefused", format!("The run's Job cannot be made: {error}")));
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

    /// By address, so that a run needs neither DNS nor the cluster's domain.
    async fn gateway(&self) -> Result<String, Error> {
        let options = &self.shared.options;
        let service = self
            .shared
            .cluster
            .collection(Resource::new("v1", "Service", "services"), &options.namespace)
            .get(&options.own_name)
            .await?;
        let address = service.and_then(|service| {
            let port =
                items(&service["spec"]["ports"]).iter().find(|port| port["name"] == "gateway")?["port"].as_u64()?;
            Some(std::net::SocketAddr::new(text(&service["spec"]["clusterIP"]).parse().ok()?, port.try_into().ok()?))
        });
        let missing =
            || Error::Config(format!("the Service {} has no cluster IP with a port called gateway", options.own_name));
        address.map(|address| address.to_string()).ok_or_else(missing)
    }
}
