//! Why a process stops.

/// Why a controller process cannot start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A request to the API server failed.
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    /// An address cannot be listened on.
    #[error("{flag}: cannot listen on {address}: {cause}")]
    Listen {
        /// The flag that gave the address.
        flag: &'static str,
        /// The address.
        address: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The handlers for SIGTERM and SIGINT cannot be installed.
    #[error("cannot handle signals: {0}")]
    Signals(#[from] std::io::Error),
    /// The flags for the Lease contradict each other.
    #[error("--leader-election-retry-period, -renew-deadline and -lease-duration must each be shorter than the next")]
    LeaseTiming,
    /// Another replica may now lead.
    #[error("the lease was lost; stopping so that only its new holder writes")]
    LeaseLost,
}
