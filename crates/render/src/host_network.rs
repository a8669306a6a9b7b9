//! Controllers on a node's own network, where there may be no CNI, kube-proxy or DNS.
//!
//! They share one node and talk over loopback. Each has five ports from `basePort` on, in the
//! order of [`Component::ALL`]: metrics, health, artifacts or events, webhooks, and one spare.

use flux_operator_api::keys;
use flux_operator_api::v1::{Component, HostNetwork, Listener};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items_mut};
use serde_json::{Value, json};

use crate::workload::{POD, POD_ANNOTATIONS, manager_mut, set_argument, set_variable};
use crate::{Context, Warning, WarningKind};

const LOOPBACK: &str = "127.0.0.1";
pub(crate) const NODE_IP: &str = "$(NODE_IP)";

/// One socket of a controller.
struct Socket {
    port_name: &'static str,
    flag: &'static str,
    offset: u16,
    /// The listener whose exposure opens this socket to other machines. The probes have none.
    listener: Option<Listener>,
}

const METRICS: Socket =
    Socket { port_name: "http-prom", flag: "--metrics-addr", offset: 0, listener: Some(Listener::Metrics) };
const HEALTH: Socket = Socket { port_name: "healthz", flag: "--health-addr", offset: 1, listener: None };
const ARTIFACTS: Socket =
    Socket { port_name: "http", flag: "--storage-addr", offset: 2, listener: Some(Listener::Artifacts) };
const EVENTS: Socket = Socket { port_name: "http", flag: "--events-addr", offset: 2, listener: Some(Listener::Events) };
const WEBHOOKS: Socket =
    Socket { port_name: "http-webhook", flag: "--receiverAddr", offset: 3, listener: Some(Listener::Webhooks) };

fn sockets(component: Component) -> &'static [Socket] {
    match component {
        Component::Source | Component::SourceWatcher => &[METRICS, HEALTH, ARTIFACTS],
        Component::Notification => &[METRICS, HEALTH, EVENTS, WEBHOOKS],
        _ => &[METRICS, HEALTH],
    }
}

impl Socket {
    fn port(&self, host: &HostNetwork, component: Component) -> u16 {
        host.base_port + 5 * component as u16 + self.offset
    }

    fn is_exposed(&self, host: &HostNetwork) -> bool {
        self.listener.is_some_and(|listener| host.exposes(listener))
    }
}

pub(crate) fn events_url(host: &HostNetwork) -> String {
    format!("http://{LOOPBACK}:{}/", EVENTS.port(host, Component::Notification))
}

/// Where consumers fetch a controller's artifacts.
pub(crate) fn artifact_address(context: Context<'_>, host: &HostNetwork, component: Component) -> String {
    let port = ARTIFACTS.port(host, component);
    match &context.environment.node {
        _ if !ARTIFACTS.is_exposed(host) => format!("{LOOPBACK}:{port}"),
        Some(node) if node.is_ipv6 => format!("[{NODE_IP}]:{port}"),
        _ => format!("{NODE_IP}:{port}"),
    }
}

/// Puts any Deployment on the host network, even on a node that is not ready.
pub fn move_to_host(deployment: &mut Object, host: &HostNetwork) {
    // The new pod needs the old one's ports.
    tree::set(deployment, &["spec"], "strategy", json!({"type": "Recreate"}));
    tree::set(deployment, POD, "hostNetwork", true);
    tree::set(deployment, POD, "dnsPolicy", "Default");
    tree::list_at(deployment, POD, "tolerations")
        .extend(host.tolerated_taints().map(|key| json!({"key": key, "operator": "Exists"})));
    for probe in ["/livenessProbe/httpGet", "/readinessProbe/httpGet", "/startupProbe/httpGet"] {
        if let Some(request) = manager_mut(deployment).and_then(|container| container.pointer_mut(probe)) {
            tree::set(request, &[], "host", LOOPBACK);
        }
    }
}

pub(crate) fn configure(context: Context<'_>, host: &HostNetwork, component: Component, deployment: &mut Object) {
    move_to_host(deployment, host);
    if let Some(node) = &context.environment.node {
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node.name]}]});
        tree::set(
            deployment,
            POD,
            "affinity",
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}),
        );
    }
    let annotations = tree::map_at(deployment, POD_ANNOTATIONS);
    if METRICS.is_exposed(host) {
        annotations.insert("prometheus.io/port".into(), METRICS.port(host, component).to_string().into());
    } else {
        annotations.retain(|key, _| !key.starts_with("prometheus.io/"));
    }
    let Some(container) = manager_mut(deployment) else { return };
    set_variable(container, json!({"name": "NODE_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}));
    for socket in sockets(component) {
        let port = socket.port(host, component);
        set_argument(
            container,
            &format!("{}={}:{port}", socket.flag, if socket.is_exposed(host) { "" } else { LOOPBACK }),
        );
        for declared in
            items_mut(container, "/ports").iter_mut().filter(|declared| declared["name"] == socket.port_name)
        {
            tree::set(declared, &[], "containerPort", port);
        }
    }
}

/// A Service cannot reach a listener on loopback, so only the exposed ones keep theirs.
pub(crate) fn keeps_service(host: &HostNetwork, component: Component, service: &Object) -> bool {
    let target: &Value = &service["spec"]["ports"][0]["targetPort"];
    sockets(component).iter().any(|socket| *target == socket.port_name && socket.is_exposed(host))
}

pub(crate) fn metrics_service(host: &HostNetwork) -> Option<Object> {
    let spec = json!({
        "clusterIP": "None",
        "selector": {keys::PART_OF: "flux"},
        "ports": [{"name": METRICS.port_name, "port": 8080, "targetPort": METRICS.port_name, "protocol": "TCP"}],
    });
    METRICS.is_exposed(host).then(|| {
        Object(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "flux-metrics"}, "spec": spec}))
    })
}

pub(crate) fn warning(host: &HostNetwork) -> Option<Warning> {
    ARTIFACTS.is_exposed(host).then(|| Warning {
        kind: WarningKind::ArtifactsExposed,
        message: "spec.cluster.hostNetwork.expose: whatever reaches the node can read every repository that Flux has fetched; the artifact server has no authentication, and network policies do not cover it".into(),
    })
}
