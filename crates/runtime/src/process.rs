//! A controller process from start to stop.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use flux_operator_cluster::{Cluster, Connection, Fence};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};

use crate::lease::Lease;
use crate::{Events, Flags, logging, server};

const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    #[error("{flag}: cannot listen on {address}: {cause}")]
    Listen { flag: &'static str, address: String, cause: std::io::Error },
    #[error("cannot handle signals: {0}")]
    Signals(#[from] std::io::Error),
    #[error("--leader-election-retry-period, -renew-deadline and -lease-duration must each be shorter than the next")]
    LeaseTiming,
    #[error("the lease was lost; stopping so that only its new holder writes")]
    LeaseLost,
}

/// What the work gets once this replica leads.
#[derive(Clone)]
pub struct Leader {
    /// Refuses to write once the lease may have been lost.
    pub cluster: Cluster,
    pub events: Events,
}

/// Serves probes and metrics, waits for the Lease called `name`, and runs `work` until a signal
/// comes or the Lease is lost. `work` is dropped wherever it stands, so it must be safe to kill.
pub async fn run<Work: Future<Output = Infallible>>(
    name: &'static str,
    namespace: &str,
    flags: &Flags,
    connection: Connection,
    mut registry: Registry,
    work: impl FnOnce(Leader) -> Work,
) -> Result<(), Error> {
    logging::init(flags);
    let timing = [
        flags.leader_election_retry_period,
        flags.leader_election_renew_deadline,
        flags.leader_election_lease_duration,
    ];
    if !timing.is_sorted_by(|shorter, longer| shorter < longer) {
        return Err(Error::LeaseTiming);
    }
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let cluster = connection.open(flags.kube_api_timeout).await?;
    let leading = Gauge::<i64>::default();
    registry.register(
        format!("{}_leader", name.replace('-', "_")),
        "Whether this replica holds the lease",
        leading.clone(),
    );
    server::serve_metrics(&flags.metrics_addr, registry).await?;
    server::serve_probes(&flags.health_addr).await?;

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

/// Runs a program's work on one thread, which is plenty for waiting on servers and keeps memory low.
pub fn block_on<T, E: From<std::io::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

pub(crate) fn hostname() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| std::env::var("HOSTNAME"));
    name.map_or_else(|_| "unknown".into(), |name| name.trim().into())
}

/// Hands freed memory back. A render takes megabytes for a moment, and glibc would keep them.
#[allow(unsafe_code)]
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            // It takes the allocator's own locks and touches no live allocation.
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
