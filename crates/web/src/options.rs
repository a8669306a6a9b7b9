//! How the server runs.

use std::sync::Arc;

use flux_operator_manifest::Object;

use crate::Config;

/// Where the configuration comes from.
#[derive(Clone)]
#[non_exhaustive]
pub enum ConfigSource {
    /// It never changes.
    Fixed(Arc<Config>),
    /// The key `config.yaml` of this Secret in the operator's namespace. An edit takes effect with no restart.
    Secret(String),
}

type AlertsAddress = dyn Fn(&Object) -> Option<String> + Send + Sync;

/// How the server runs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The operator's own namespace.
    pub namespace: String,
    /// The name of the Service in front of the server.
    pub service: String,
    /// Where the configuration comes from.
    pub config: ConfigSource,
    /// Says where events go for Flux's alerts, given the FluxInstance.
    pub alerts: Arc<AlertsAddress>,
}

impl Options {
    /// A server with no login, which sends no alerts.
    pub fn new(namespace: &str) -> Self {
        let config = ConfigSource::Fixed(Arc::default());
        Self { namespace: namespace.into(), service: "flux-operator".into(), config, alerts: Arc::new(|_| None) }
    }
}
