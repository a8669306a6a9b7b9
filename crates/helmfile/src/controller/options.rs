//! The controller's flags, and what it has for the life of the process.

use std::sync::Arc;

use flux_operator_cluster::Cluster;
use serde_json::Value;

use super::metrics::Metrics;

/// The name of the Lease, of the field manager and of the source of events.
pub const NAME: &str = "flux-helmfile";

/// The flags of the Helmfile controller.
#[derive(clap::Args, Clone)]
pub struct Options {
    /// The image of the Jobs: this program with helmfile, helm and sops
    #[arg(long, value_name = "IMAGE")]
    pub(super) runner_image: String,
    /// The requests and limits of the Jobs, as JSON
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    #[arg(
        default_value = r#"{"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "2", "memory": "1Gi", "ephemeral-storage": "2Gi"}}"#
    )]
    pub(super) runner_resources: Value,
    /// The ServiceAccount of a Helmfile that names none, in its own namespace
    #[arg(long, default_value = "default", value_name = "NAME")]
    pub(super) default_service_account: String,
    /// The name of this controller's Service and ServiceAccount
    #[arg(long, default_value = NAME, value_name = "NAME")]
    pub(super) own_name: String,
    /// This controller's namespace
    #[arg(long, env = "RUNTIME_NAMESPACE", default_value = flux_operator_api::DEFAULT_NAMESPACE)]
    pub(super) namespace: String,
    /// Where Jobs fetch their artifact and report
    #[arg(long, default_value = ":9090", value_name = "ADDRESS")]
    pub(super) gateway_addr: String,
    /// Where to fetch artifacts, in place of the host in a source's status
    #[arg(long, env = "SOURCE_CONTROLLER_HOST", value_name = "HOST[:PORT]")]
    pub(super) source_host: Option<String>,
    /// A host outside Flux's namespace that artifacts may come from; it may be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub(super) allow_source_host: Vec<String>,
    /// How many Jobs run at once; one namespace gets at most half
    #[arg(long, default_value = "20", value_name = "COUNT")]
    pub(super) max_concurrent_runs: std::num::NonZeroUsize,
    /// Where alerts' events go; empty for nowhere [default: the Service notification-controller]
    #[arg(long, env = "NOTIFICATION_CONTROLLER_ADDRESS", value_name = "URL")]
    pub(super) events_addr: Option<String>,
}

#[derive(Clone)]
pub struct Context {
    pub(super) cluster: Cluster,
    pub(super) metrics: Metrics,
    pub(super) options: Arc<Options>,
}
