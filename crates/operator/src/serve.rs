//! Starting the controller and its two background tasks, and connecting them.

use std::convert::Infallible;
use std::sync::Arc;

use flux_operator_api::v1::FluxInstance;
use flux_operator_api::{GROUP, NAME};
use flux_operator_cluster::{Cache, Connection, Projection, Resource, Scope, Selector};
use flux_operator_manifest::ObjectId;
use flux_operator_runtime::controller::Harness;
use flux_operator_runtime::{Error, Leader, supervise};
use futures::future::LocalBoxFuture;
use prometheus_client::registry::Registry;
use tokio::sync::{Notify, watch};

use crate::assigner::{self, Assigner};
use crate::instance::{Context, InstanceReconciler, alerts};
use crate::messages::Findings;
use crate::metrics::Metrics;
use crate::options::Options;
use crate::report::{self, Reporter};

/// Runs a process with only this controller, until SIGTERM or until the Lease is lost.
pub async fn run(options: Options, connection: Connection) -> Result<(), Error> {
    let mut registry = Registry::default();
    let work = serve(options.clone(), &mut registry);
    let work = |leader: Leader| work(Cache::new(leader.cluster.clone()), leader);
    run_process(&options, connection, registry, work).await
}

/// Runs the operator's process around `work`, which starts once this replica leads. Every replica checks its rights.
pub async fn run_process<Work: Future<Output = Infallible>>(
    options: &Options,
    connection: Connection,
    registry: Registry,
    work: impl FnOnce(Leader) -> Work,
) -> Result<(), Error> {
    let Options { namespace, flags, rights, .. } = options;
    flux_operator_runtime::check_lease_timing(flags)?;
    let cluster = connection.open(flags.kube_api_timeout).await?;
    let probe = rights.probe().clone();
    let process = flux_operator_runtime::run_with_probe(
        "flux-operator",
        namespace,
        flags,
        cluster.clone(),
        registry,
        probe,
        work,
    );
    tokio::select! {
        // The process sets the log up.
        biased;
        result = process => result,
        never = supervise(|| rights.run(&cluster, namespace, flags.enable_leader_election)) => match never {},
    }
}

/// Registers the controller's metrics, and returns the work to start once this replica leads. A
/// process with further controllers gives all of them the same cache.
pub fn serve(
    options: Options,
    registry: &mut Registry,
) -> impl FnOnce(Cache, Leader) -> LocalBoxFuture<'static, Infallible> + use<> {
    let metrics = Metrics::register(registry);
    move |cache, leader| Box::pin(lead(options, metrics, cache, leader))
}

/// Returns a function that says where events go for alerts, for the other controllers of the process.
pub fn alerts_address(options: &Options, cache: &Cache) -> impl Fn() -> Option<String> + Send + Sync + use<> {
    let mut instances = cache.view(Projection::default(), |_| {});
    instances.watch([Scope::new(Resource::of::<FluxInstance>(), "", Selector::default())].into());
    let (notifications, id) =
        (options.notifications.clone(), ObjectId::new(GROUP, "FluxInstance", &options.namespace, NAME));
    move || alerts::address(&notifications, None, &instances.get(&id).unwrap_or_default())
}

/// As [`alerts_address`], for a caller that reads the instance itself.
pub fn alerts_address_for(
    options: &Options,
) -> impl Fn(&flux_operator_manifest::Object) -> Option<String> + Send + Sync + use<> {
    let notifications = options.notifications.clone();
    move |instance| alerts::address(&notifications, None, instance)
}

async fn lead(options: Options, metrics: Metrics, cache: Cache, leader: Leader) -> Infallible {
    let (cluster, namespace, backoff) = (leader.cluster.clone(), options.namespace.clone(), options.flags.backoff());
    let (findings, assignment) = (watch::Sender::new(Findings::default()), watch::Sender::new(None));
    let report_is_stale = Arc::new(Notify::new());
    let harness = Harness::new(&cache, Resource::of::<FluxInstance>());
    let (waker, served) = (harness.waker(), ObjectId::new(GROUP, "FluxInstance", &namespace, NAME));
    let wake = Arc::new(move || waker.wake(&served));

    let reporter = Reporter {
        cluster: cluster.clone(),
        cache: cache.clone(),
        metrics: metrics.clone(),
        namespace: namespace.clone(),
        interval: options.reporting_interval,
        findings: findings.clone(),
        is_stale: report_is_stale.clone(),
    };
    let ((announcer, reassignments), woken) = (std::sync::mpsc::channel(), wake.clone());
    let assigner = Assigner {
        announce: Box::new(move |change| {
            let _ = announcer.send(change);
            woken();
        }),
        cluster: cluster.clone(),
        namespace,
        config: assignment.subscribe(),
        findings: findings.clone(),
        report_is_stale: report_is_stale.clone(),
    };
    let mut rights = options.rights.probe().subscribe();
    let context = Context {
        cluster,
        cache,
        metrics,
        options,
        wake: wake.clone(),
        findings: findings.subscribe(),
        assignment,
        reassignments: reassignments.into(),
        report_is_stale,
    };
    let wake_on_findings = async {
        let mut changes = findings.subscribe();
        loop {
            tokio::select! {
                _ = changes.changed() => {}
                _ = rights.changed() => {}
            }
            wake();
        }
    };
    tokio::select! {
        never = harness.run(InstanceReconciler(context), leader, backoff) => never,
        never = supervise(|| report::keep_fresh(&reporter)) => never,
        never = supervise(|| assigner::assign(&assigner)) => never,
        never = wake_on_findings => never,
    }
}
