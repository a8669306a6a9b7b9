//! How the operator runs.

use std::path::PathBuf;
use std::time::Duration;

use flux_operator_api::v1::ApiServer;
use flux_operator_runtime::Flags;

use crate::rights::Monitor;

/// How the operator runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The flags that every controller takes.
    pub flags: Flags,
    /// The one namespace whose instance is served.
    pub namespace: String,
    /// The distribution for an instance that names no artifact.
    pub storage_path: PathBuf,
    /// Field managers whose fields are always taken over.
    pub override_managers: Vec<String>,
    /// Where events go besides Kubernetes.
    pub notifications: Notifications,
    /// The interval between refreshes of the FluxReport.
    pub reporting_interval: Duration,
    /// How the operator itself reaches the API server; passed on to controllers on the host network.
    pub api_server: Option<ApiServer>,
    /// Finds the rights that the operator lacks, while the process runs it.
    pub rights: Monitor,
}

/// Where events go besides Kubernetes.
#[derive(Clone, Debug, Default)]
pub enum Notifications {
    /// To the instance's own notification-controller, if it has one.
    #[default]
    Derived,
    /// To this address.
    To(String),
    /// Nowhere.
    Off,
}

impl Options {
    /// Takes the required options, and gives every other one its default.
    pub fn new(flags: Flags, namespace: String, storage_path: PathBuf) -> Self {
        Self {
            flags,
            namespace,
            storage_path,
            override_managers: Vec::new(),
            notifications: Notifications::default(),
            reporting_interval: Duration::from_mins(5),
            api_server: None,
            rights: Monitor::default(),
        }
    }
}
