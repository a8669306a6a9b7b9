//! The FluxInstance controller. Start reading at `reconcile.rs`.

mod adoption;
mod build;
mod delivery;
mod downgrade;
mod failure;
mod inventory;
mod metrics;
mod placement;
pub mod preview;
mod prune;
mod readiness;
mod reconcile;
pub mod referenced;
mod removal;
mod report;
mod root;
mod serve;
pub mod shards;
mod source;
mod state;
mod status;
mod uninstall;

use std::path::PathBuf;
use std::time::Duration;

use flux_operator_api::instance::ApiServer;
use flux_operator_cluster::Connection;
use flux_operator_runtime::{Error, Flags};
use prometheus_client::registry::Registry;

pub use build::{blame, build};
pub use failure::{Failure, Reason, Retry};

/// The name of the Lease, and the source of our events.
const NAME: &str = "flux-operator";

/// How the operator runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub flags: Flags,
    /// The one namespace whose instance is served.
    pub namespace: String,
    /// The distribution for an instance that names no artifact.
    pub storage_path: PathBuf,
    /// Field managers whose fields are always taken over.
    pub override_managers: Vec<String>,
    pub notifications: Notifications,
    /// Between refreshes of the FluxReport.
    pub reporting_interval: Duration,
    /// How the operator itself reaches the API server; passed on to controllers on the host network.
    pub api_server: Option<ApiServer>,
}

/// Where events go besides Kubernetes.
#[derive(Clone, Debug, Default)]
pub enum Notifications {
    /// To the instance's own notification-controller, if it has one.
    #[default]
    Derived,
    To(String),
    Off,
}

impl Options {
    pub fn new(flags: Flags, namespace: String, storage_path: PathBuf) -> Self {
        Self {
            flags,
            namespace,
            storage_path,
            override_managers: Vec::new(),
            notifications: Notifications::default(),
            reporting_interval: Duration::from_mins(5),
            api_server: None,
        }
    }
}

/// Runs until SIGTERM, or until the Lease is lost.
pub async fn run(options: Options, connection: Connection) -> Result<(), Error> {
    let mut registry = Registry::default();
    let metrics = metrics::Metrics::register(&mut registry);
    let work = |leader| serve::serve(leader, options.clone(), metrics);
    flux_operator_runtime::run(NAME, &options.namespace, &options.flags, connection, registry, work).await
}
