//! The parts of `spec.cluster` that say how the controllers reach things, and are reached.

use std::collections::BTreeMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reference;

/// How the controllers name each other's Services.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")] // The field's own description is kept.
pub enum ServiceNames {
    /// With the cluster's domain.
    Full,
    /// Without the cluster's domain.
    Short,
}

/// Pods that may read artifacts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Peer {
    /// The namespace whose pods may read artifacts.
    pub namespace: String,
    /// Only its pods with these labels. Empty means all.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_labels: BTreeMap<String, String>,
}

/// An address of the API server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApiServer {
    /// A name or an address, such as 127.0.0.1 for Talos's KubePrism.
    pub host: String,
    /// Its port.
    #[serde(default = "default_api_port")]
    #[schemars(range(min = 1))]
    pub port: u16,
}

/// Running the controllers on a node's own network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostNetwork {
    /// Run the controllers on one node's own network, so that they need no CNI, kube-proxy or
    /// cluster DNS.
    #[serde(default)]
    pub enabled: bool,
    /// The listeners to open on the node's address, each with a Service. The rest stay on
    /// loopback. Artifacts and events have no authentication.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expose: Vec<Listener>,
    /// The first of the 35 ports that the controllers use.
    #[serde(default = "default_base_port")]
    #[schemars(range(min = 1024, max = 65500))]
    pub base_port: u16,
    /// Labels that the node must have.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// The keys of further taints that the node may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerate: Vec<String>,
}

/// A port of the controllers that can be opened to other machines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Listener {
    /// Where artifacts are served.
    Artifacts,
    /// Where notification-controller takes events.
    Events,
    /// Where notification-controller takes webhooks.
    Webhooks,
    /// Where each controller serves metrics.
    Metrics,
}

/// An HTTP proxy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Proxy {
    /// The proxy's URL for http:// addresses.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub http: String,
    /// The proxy's URL for https:// addresses.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub https: String,
    /// Hosts, domains and CIDRs to reach directly. The API server and the cluster's own names are
    /// added.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub no_proxy: Vec<String>,
}

/// Certificate authorities to trust.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrustBundle {
    /// A ConfigMap in this namespace whose values are PEM certificates. The controllers restart
    /// when it changes.
    pub config_map_ref: Reference,
}

impl ApiServer {
    /// Whether the address is the node's own loopback, which a pod on the pod network cannot reach.
    pub fn is_loopback(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost") || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

impl Default for HostNetwork {
    fn default() -> Self {
        let (expose, node_selector, tolerate) = Default::default();
        Self { enabled: false, expose, base_port: default_base_port(), node_selector, tolerate }
    }
}

impl HostNetwork {
    /// Every node has one of these until a CNI or a cloud provider runs, and at first there may
    /// be only control-plane nodes.
    pub const BOOTSTRAP_TAINTS: [&str; 5] = [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/network-unavailable",
        "node.cilium.io/agent-not-ready",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node-role.kubernetes.io/control-plane",
    ];

    /// The keys of all taints that the controllers' node may have.
    pub fn tolerated_taints(&self) -> impl Iterator<Item = &str> {
        Self::BOOTSTRAP_TAINTS.into_iter().chain(self.tolerate.iter().map(String::as_str))
    }

    /// Whether this port is open to other machines.
    pub fn exposes(&self, listener: Listener) -> bool {
        self.expose.contains(&listener)
    }
}

fn default_api_port() -> u16 {
    6443
}

/// Below node ports and ephemeral ports.
fn default_base_port() -> u16 {
    9760
}
