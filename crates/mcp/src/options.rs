//! What the server is started with.

use std::time::Duration;

use flux_operator_cluster::Connection;

/// The settings of a server. The default is read-only, on the kubeconfig's current context.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Which cluster to talk to at first, and as whom.
    pub connection: Connection,
    /// Whether the tools that write are neither listed nor callable.
    pub is_read_only: bool,
    /// Where the FluxInstance is. With `None` it is searched for.
    pub namespace: Option<String>,
    /// How long one call of a tool may take.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { connection: Connection::default(), is_read_only: true, namespace: None, timeout: Duration::from_mins(1) }
    }
}
