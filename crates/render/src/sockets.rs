//! The ports of controllers that share one network namespace: a node's, or that of a single pod.
//!
//! Each controller has five ports from the base port on, in the order of [`Component::ALL`]: metrics, health,
//! artifacts or events, webhooks, and one spare.

use flux_operator_api::keys;
use flux_operator_api::v1::{Cluster, Component, HostNetwork, Listener};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items_mut};
use serde_json::{Value, json};

use crate::workload::set_argument;

pub(crate) const LOOPBACK: &str = "127.0.0.1";

/// One socket of a controller.
pub(crate) struct Socket {
    pub port_name: &'static str,
    pub flag: &'static str,
    /// The port that it has in Flux's own manifests.
    pub stock_port: u16,
    offset: u16,
    /// The listener whose exposure opens this socket to other machines. The probes have none.
    listener: Option<Listener>,
}

const fn socket(
    port_name: &'static str,
    flag: &'static str,
    stock_port: u16,
    offset: u16,
    listener: Option<Listener>,
) -> Socket {
    Socket { port_name, flag, stock_port, offset, listener }
}

pub(crate) const METRICS: Socket = socket("http-prom", "--metrics-addr", 8080, 0, Some(Listener::Metrics));
const HEALTH: Socket = socket("healthz", "--health-addr", 9440, 1, None);
pub(crate) const ARTIFACTS: Socket = socket("http", "--storage-addr", 9090, 2, Some(Listener::Artifacts));
const EVENTS: Socket = socket("http", "--events-addr", 9090, 2, Some(Listener::Events));
const WEBHOOKS: Socket = socket("http-webhook", "--receiverAddr", 9292, 3, Some(Listener::Webhooks));

pub(crate) fn of(component: Component) -> &'static [Socket] {
    match component {
        Component::Source | Component::SourceWatcher => &[METRICS, HEALTH, ARTIFACTS],
        Component::Notification => &[METRICS, HEALTH, EVENTS, WEBHOOKS],
        _ => &[METRICS, HEALTH],
    }
}

/// The network namespace that the main controllers share.
#[derive(Clone, Copy)]
pub(crate) enum Shared<'a> {
    Node(&'a HostNetwork),
    Pod,
}

impl<'a> Shared<'a> {
    /// `None` if each controller has a pod network of its own.
    pub fn of(cluster: &'a Cluster) -> Option<Self> {
        cluster.host_network().map(Self::Node).or(cluster.single_pod.then_some(Self::Pod))
    }

    pub fn port(self, socket: &Socket, component: Component) -> u16 {
        let base = if let Self::Node(host) = self { host.base_port } else { HostNetwork::default().base_port };
        base + 5 * component as u16 + socket.offset
    }

    /// A pod's sockets are all open, because network policies guard them as they do in separate pods.
    pub fn is_open(self, socket: &Socket) -> bool {
        match self {
            Self::Node(host) => socket.listener.is_some_and(|listener| host.exposes(listener)),
            Self::Pod => true,
        }
    }

    pub fn events_url(self) -> String {
        format!("http://{LOOPBACK}:{}/", self.port(&EVENTS, Component::Notification))
    }

    /// Moves each of a controller's sockets to its own port.
    pub fn bind(self, component: Component, container: &mut Value) {
        for socket in of(component) {
            let (port, address) = (self.port(socket, component), if self.is_open(socket) { "" } else { LOOPBACK });
            set_argument(container, &format!("{}={address}:{port}", socket.flag));
            for declared in items_mut(container, "/ports").iter_mut().filter(|one| one["name"] == socket.port_name) {
                tree::set(declared, &[], "containerPort", port);
            }
        }
    }

    /// A Service cannot reach a listener on loopback, so only the open ones keep theirs.
    pub fn keeps_service(self, component: Component, service: &Object) -> bool {
        let target: &Value = &service["spec"]["ports"][0]["targetPort"];
        of(component).iter().any(|socket| *target == socket.port_name && self.is_open(socket))
    }

    /// The Service that finds the metrics, which are no longer on the port that scrapers know.
    pub fn metrics_service(self) -> Option<Object> {
        let spec = json!({
            "clusterIP": "None",
            "selector": {keys::PART_OF: "flux"},
            "ports": [{"name": METRICS.port_name, "port": METRICS.stock_port, "targetPort": METRICS.port_name, "protocol": "TCP"}],
        });
        self.is_open(&METRICS).then(|| {
            Object(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": METRICS_SERVICE}, "spec": spec}))
        })
    }
}

pub(crate) const METRICS_SERVICE: &str = "flux-metrics";
