//! `spec.spiffe` and `status.spiffe`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A trust domain, an exact ID, or with a trailing slash a prefix of IDs.
const ID: &str = r"^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$";

/// SPIFFE identities for the controllers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Spiffe {
    /// Where each controller gets its own identity.
    #[serde(rename = "workloadAPI")]
    pub workload_api: WorkloadApi,
    /// Where the controllers get the identities of Flux objects.
    #[serde(rename = "brokerAPI", skip_serializing_if = "Option::is_none")]
    pub broker_api: Option<BrokerApi>,
    /// Mutual TLS between the controllers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtls: Option<MutualTls>,
}

/// The SPIFFE Workload API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorkloadApi {
    /// Its address, such as unix:///spiffe-workload-api/agent.sock.
    #[schemars(length(min = 1, max = 1024), pattern(r"^(unix:/|tcp://)[!-~]+$"))]
    pub endpoint: String,
    /// A CSI driver that mounts its socket at /spiffe-workload-api.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub csi_driver: String,
}

/// The SPIFFE Broker API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BrokerApi {
    /// Its address.
    #[schemars(length(min = 1, max = 1024))]
    pub endpoint: String,
    /// The SPIFFE IDs that its server may have.
    #[schemars(length(min = 1, max = 64), inner(pattern(ID)))]
    pub ids: Vec<String>,
}

/// Mutual TLS between the controllers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MutualTls {
    /// Whether it is on.
    pub enabled: bool,
    /// A controller's SPIFFE ID, with {component} in place of its name.
    #[serde(rename = "componentIDTemplate")]
    #[schemars(length(max = 2048), pattern(r"^spiffe://.*\{component\}"))]
    pub component_id_template: String,
    /// The IDs that may send webhooks to Receivers. With none, webhooks need no mutual TLS.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(pattern(ID)))]
    pub receivers: Vec<String>,
    /// Further IDs that may download artifacts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(pattern(ID)))]
    pub extra_artifact_clients: Vec<String>,
    /// Further IDs that artifacts may be downloaded from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(pattern(ID)))]
    pub extra_artifact_servers: Vec<String>,
    /// Further IDs that may send events to notification-controller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(pattern(ID)))]
    pub extra_notifiers: Vec<String>,
}

/// The SPIFFE settings that the controllers have been given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SpiffeStatus {
    /// Those of mutual TLS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtls: Option<MutualTlsStatus>,
}

/// What a client needs to know of mutual TLS.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MutualTlsStatus {
    /// Whether it is on.
    pub enabled: bool,
    /// A controller's SPIFFE ID, with {component} in place of its name.
    #[serde(rename = "componentIDTemplate", default, skip_serializing_if = "String::is_empty")]
    pub component_id_template: String,
    /// Further IDs that artifacts may be downloaded from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_artifact_servers: Vec<String>,
}

impl Spiffe {
    /// Where the volume of the CSI driver is mounted.
    pub const MOUNT_PATH: &str = "/spiffe-workload-api";

    /// The settings of mutual TLS, if it is on.
    pub fn mutual_tls(&self) -> Option<&MutualTls> {
        self.mtls.as_ref().filter(|mtls| mtls.enabled)
    }

    /// What the status says once these settings are applied.
    pub fn status(&self) -> Option<SpiffeStatus> {
        let mtls = self.mutual_tls().map(|mtls| MutualTlsStatus {
            enabled: true,
            component_id_template: mtls.component_id_template.clone(),
            extra_artifact_servers: mtls.extra_artifact_servers.clone(),
        });
        mtls.is_some().then_some(SpiffeStatus { mtls })
    }
}
