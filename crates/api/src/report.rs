//! FluxReport: what runs, written by the operator for people and dashboards.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;

/// The state of Flux when the report was last refreshed.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fluxcd.controlplane.io",
    version = "v1",
    kind = "FluxReport",
    namespaced,
    status = "FluxReportStatus",
    category = "fluxcd",
    doc = "FluxReport describes the Flux that runs in its namespace. The operator writes it; it must be named flux.",
    printcolumn = r#"{"name":"Entitlement","type":"string","priority":10,"jsonPath":".spec.distribution.entitlement"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"LastUpdated","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].lastTransitionTime"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct FluxReportSpec {
    /// Whether Flux is installed, and by whom.
    pub distribution: Distribution,
    /// The cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Cluster>,
    /// The operator that wrote this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<Operator>,
    /// The controllers, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    /// Counts of Flux's objects, for each kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reconcilers: Vec<Reconciler>,
    /// The root Kustomization and its source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<Sync>,
}

/// The Flux release that is installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Distribution {
    /// Always Unknown: this operator checks no licence.
    pub entitlement: String,
    /// Installed, Not Installed or Unknown.
    pub status: String,
    /// The Flux version, from the labels of its CRDs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The tool that installed Flux.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub managed_by: String,
}

/// The Kubernetes cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    /// The Kubernetes version.
    pub server_version: String,
    /// The API server's operating system and architecture.
    pub platform: String,
    /// How many nodes there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<usize>,
}

/// The operator that writes the report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operator {
    /// The API that it serves.
    pub api_version: String,
    /// Its version.
    pub version: String,
    /// Its operating system and architecture.
    pub platform: String,
}

/// One Flux controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Component {
    /// The Deployment.
    pub name: String,
    /// Whether its newest pods are available.
    pub ready: bool,
    /// The same, with the cause, for people.
    pub status: String,
    /// The controller's image.
    pub image: String,
}

/// One of Flux's kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reconciler {
    /// The group and storage version.
    pub api_version: String,
    /// The kind.
    pub kind: String,
    /// The counts, over all namespaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<Stats>,
}

/// The counts of one kind's objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    /// Objects that are not suspended.
    pub running: usize,
    /// Objects that are not ready, unless they are suspended or only wait for a dependency.
    pub failing: usize,
    /// Objects that are suspended.
    pub suspended: usize,
    /// The size of their artifacts together.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub total_size: String,
}

/// The state of the root sync.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sync {
    /// kustomization/ and its name.
    pub id: String,
    /// Whether the Kustomization and its source are both ready.
    pub ready: bool,
    /// What they say.
    pub status: String,
    /// The folder that is deployed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// The source's address.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
}

/// How the last refresh went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct FluxReportStatus {
    /// Ready is false if a part could not be read. Its time is that of the last refresh.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,
}

impl Operator {
    /// This program, with its platform named as Go and Kubernetes name it.
    pub fn this() -> Self {
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        Self {
            api_version: format!("{}/v1", crate::GROUP),
            version: concat!("v", env!("CARGO_PKG_VERSION")).into(),
            platform: format!("{}/{architecture}", std::env::consts::OS),
        }
    }
}
