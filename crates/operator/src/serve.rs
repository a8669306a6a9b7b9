//! The loop: a pass for the served instance whenever anything happens.
//!
//! There is only one instance to serve, so there is no work queue. kube's `Controller` would add
//! one, and could neither keep an installation's state between passes nor end its watches.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, Finding, READY, STALLED, Truth};
use flux_operator_api::{FluxInstance, NAME, keys};
use flux_operator_apply::{Live, Scope};
use flux_operator_cluster::{Cluster, Patch, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_runtime::{Events, Leader, release_memory};
use serde_json::json;
use tokio::sync::{Notify, watch};

use crate::metrics::Metrics;
use crate::reconcile::Installation;
use crate::shards::{self, Orders};
use crate::{Options, report};

const NOT_SERVED: &str = "NotServed";

/// What every part of the controller may use.
#[derive(Clone)]
pub struct Shared {
    pub cluster: Cluster,
    pub events: Events,
    pub metrics: Metrics,
    pub options: Arc<Options>,
    /// Asks for a pass.
    pub wake: Arc<Notify>,
    pub report: Arc<report::Link>,
    pub orders: watch::Sender<Option<Orders>>,
}

impl Shared {
    /// Tells the assigner, if anything has changed.
    pub fn order(&self, orders: Option<Orders>) {
        self.orders.send_if_modified(|present| std::mem::replace(present, orders) != *present);
    }
}

pub async fn serve(leader: Leader, options: Options, metrics: Metrics) -> Infallible {
    let shared = Shared {
        cluster: leader.cluster,
        events: leader.events,
        metrics,
        options: options.into(),
        wake: Arc::default(),
        report: Arc::default(),
        orders: watch::Sender::default(),
    };
    tokio::select! {
        never = serve_instances(&shared) => never,
        never = report::keep_fresh(shared.clone()) => never,
        never = shards::assign(shared.clone()) => never,
    }
}

async fn serve_instances(shared: &Shared) -> Infallible {
    let resource = Resource::of::<FluxInstance>();
    let mut instances = Live::new(shared.cluster.clone(), shared.wake.clone());
    instances
        .watch([Scope { resource: resource.clone(), namespace: String::new(), selector: Selector::default() }].into());
    let mut installation: Option<Installation> = None;
    let mut refusals_resume: Option<Instant> = None;
    loop {
        let (served, others): (Vec<_>, Vec<_>) = instances
            .all(&resource)
            .into_iter()
            .partition(|instance| instance.namespace() == shared.options.namespace && instance.name() == NAME);
        if installation.take_if(|known| served.first().is_none_or(|instance| instance.uid() != known.uid())).is_some() {
            shared.order(None);
            shared.report.stale.notify_one();
        }
        shared.metrics.set_instance(served.first().map(Arc::as_ref));
        let mut next = None;
        if let Some(instance) = served.into_iter().next() {
            let installation = installation.get_or_insert_with(|| Installation::new(shared.clone(), instance.clone()));
            next = installation.pass(instance, &instances).await;
        }
        refusals_resume.take_if(|at| *at <= Instant::now());
        for other in others.iter().filter(|other| needs_refusal(other)) {
            if refusals_resume.is_none() && !refuse(shared, other, &instances).await {
                refusals_resume = Some(Instant::now() + Duration::from_secs(10));
            }
        }
        let next = next.into_iter().chain(refusals_resume).min();
        release_memory();
        match next {
            Some(next) => drop(tokio::time::timeout_at(next.into(), shared.wake.notified()).await),
            None => shared.wake.notified().await,
        }
    }
}

/// An instance with the finalizer has an operator of its own.
fn needs_refusal(instance: &Object) -> bool {
    let is_told = instance.condition(READY).is_some_and(|ready| {
        ready["reason"] == NOT_SERVED && ready["observedGeneration"].as_i64() == instance.generation()
    });
    !is_told && !instance.finalizers().any(|finalizer| finalizer == keys::FINALIZER)
}

/// Tells an instance in another namespace why nothing happens. False if that failed.
async fn refuse(shared: &Shared, instance: &Object, instances: &Live) -> bool {
    let namespace = &shared.options.namespace;
    let message =
        format!("The operator serves only the FluxInstance {NAME} in its own namespace, {namespace}; create it there");
    let findings = [
        Finding::new(READY, Truth::False, NOT_SERVED, &message),
        Finding::new(STALLED, Truth::True, NOT_SERVED, &message),
    ];
    let conditions = condition::stamp(&findings, &[], instance.generation(), jiff::Timestamp::now());
    let patch = json!({
        "metadata": {"resourceVersion": instance.resource_version()},
        "status": {"conditions": conditions, "observedGeneration": instance.generation()},
    });
    let written = shared
        .cluster
        .collection(Resource::of::<FluxInstance>(), instance.namespace())
        .patch_status(instance.name(), Patch::Merge(patch))
        .await;
    written
        .map(|written| instances.record(written))
        .inspect_err(|error| tracing::warn!(%error, object = %instance.id(), "cannot write status"))
        .is_ok()
}
