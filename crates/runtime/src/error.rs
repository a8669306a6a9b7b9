//! Why a process stops.

/// Why a controller process cannot start or go on.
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
