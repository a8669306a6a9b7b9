//! A controller process from start to stop.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use flux_operator_cluster::{Cluster, Connection, Fence};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

use crate::lease::Lease;
use crate::{Error, Events, Flags, Probe, logging, panics, server};

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

/// What the work gets once this replica leads.
#[derive(Clone)]
pub struct Leader {
    /// Refuses to write once the lease may have been lost.
    pub cluster: Cluster,
    /// Where to publish events.
    pub events: Events,
}

/// Serves probes and metrics, waits for the Lease called `name`, and runs `work` until a signal
/// comes or the Lease is lost. `work` is dropped wherever it stands, so it must be safe to kill.
pub async fn run<Work: Future<Output = Infallible>>(
    name: &'static str,
    namespace: &str,
    flags: &Flags,
    connection: Connection,
    registry: Registry,
    work: impl FnOnce(Leader) -> Work,
) -> Result<(), Error> {
    check_lease_timing(flags)?;
    run_on(name, namespace, flags, connection.open(flags.kube_api_timeout).await?, registry, work).await
}

/// As [`run`], for a caller that needs the client first, such as for a server on every replica.
pub async fn run_on<Work: Future<Output = Infallible>>(
    name: &'static str,
    namespace: &str,
    flags: &Flags,
    cluster: Cluster,
    registry: Registry,
    work: impl FnOnce(Leader) -> Work,
) -> Result<(), Error> {
    run_with_probe(name, namespace, flags, cluster, registry, Probe::default(), work).await
}

/// As [`run_on`], for a caller that knows when the process is not ready.
pub async fn run_with_probe<Work: Future<Output = Infallible>>(
    name: &'static str,
    namespace: &str,
    flags: &Flags,
    cluster: Cluster,
    mut registry: Registry,
    probe: Probe,
    work: impl FnOnce(Leader) -> Work,
) -> Result<(), Error> {
    logging::init(flags);
    check_lease_timing(flags)?;
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (tokio::signal::windows::ctrl_close()?, tokio::signal::windows::ctrl_c()?);
    let leading = Gauge::<i64>::default();
    let prefix = name.replace('-', "_");
    registry.register(format!("{prefix}_leader"), "Whether this replica holds the lease", leading.clone());
    registry.register(
        format!("{prefix}_panics"),
        "Panics in a reconcile, a request or a task",
        panics::log_and_count(),
    );
    for (flag, address, router) in [
        ("--metrics-addr", &flags.metrics_addr, server::metrics(registry)),
        ("--health-addr", &flags.health_addr, server::probes(probe)),
    ] {
        if let Some(listener) = server::bind(flag, address).await? {
            listener.serve_router(router, Some(PAGE_TIMEOUT));
        }
    }

    let fence = Fence::default();
    let mut lease = Lease::new(&cluster, namespace, name, flags, fence.clone());
    let lead = async {
        if flags.enable_leader_election {
            lease.acquire().await;
        } else {
            fence.open_until(Instant::now() + Duration::from_hours(100 * 365 * 24));
        }
        leading.set(1);
        let cluster = cluster.behind(fence.clone());
        let work = work(Leader { events: Events::start(cluster.clone(), name), cluster });
        tokio::select! {
            () = lease.keep(), if flags.enable_leader_election => Error::LeaseLost,
            never = work => match never {},
        }
    };
    tokio::select! {
        error = lead => return Err(error),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    let was_leading = fence.is_open();
    fence.close();
    if was_leading && flags.enable_leader_election && flags.leader_election_release_on_cancel {
        // If this is cut short, the Lease runs out by itself.
        let _ = tokio::time::timeout(RELEASE_TIMEOUT, lease.release()).await;
    }
    Ok(())
}

/// Fails unless the retry period, the renew deadline and the duration of the Lease each exceed the one before.
pub fn check_lease_timing(flags: &Flags) -> Result<(), Error> {
    let timing = [
        flags.leader_election_retry_period,
        flags.leader_election_renew_deadline,
        flags.leader_election_lease_duration,
    ];
    timing.is_sorted_by(|shorter, longer| shorter < longer).then_some(()).ok_or(Error::LeaseTiming)
}
