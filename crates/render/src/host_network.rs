//! Controllers on a node's own network, where there may be no CNI, kube-proxy or DNS. They share one node, and talk
//! over loopback. Shards stay on the pod network.

use flux_operator_api::v1::{Component, HostNetwork, Listener, word};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::{Value, json};

use crate::sockets::{ARTIFACTS, LOOPBACK, METRICS, Shared};
use crate::workload::{POD, POD_ANNOTATIONS, manager_mut, set_variable};
use crate::{Context, Node, Warning, WarningKind};

pub(crate) const NODE_IP: &str = "$(NODE_IP)";
/// The name of the pod's volume that `spec.storage` adds.
pub(crate) const VOLUME: &str = "persistent-data";
const NODE_TERMS: &str =
    "/spec/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

/// Where consumers fetch a controller's artifacts.
pub(crate) fn artifact_address(context: Context<'_>, host: &HostNetwork, component: Component) -> String {
    let address = match host.exposes(Listener::Artifacts) {
        true => node_address(context.environment.node.as_ref().is_some_and(|node| node.is_ipv6)),
        false => LOOPBACK.into(),
    };
    format!("{address}:{}", Shared::Node(host).port(&ARTIFACTS, component))
}

fn node_address(is_ipv6: bool) -> String {
    if is_ipv6 { format!("[{NODE_IP}]") } else { NODE_IP.into() }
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
    let (shared, annotations) = (Shared::Node(host), tree::map_at(deployment, POD_ANNOTATIONS));
    if shared.is_open(&METRICS) {
        annotations.insert("prometheus.io/port".into(), shared.port(&METRICS, component).to_string().into());
    } else {
        annotations.retain(|key, _| !key.starts_with("prometheus.io/"));
    }
    let Some(container) = manager_mut(deployment) else { return };
    set_variable(container, json!({"name": "NODE_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}));
    shared.bind(component, container);
}

/// The node that a Deployment on the host network is pinned to.
pub fn pinned_node(deployment: &Object) -> Option<&str> {
    let terms =
        deployment.pointer(NODE_TERMS).filter(|_| deployment["spec"]["template"]["spec"]["hostNetwork"] == true);
    let mut fields = items(terms?).iter().flat_map(|term| items(&term["matchFields"]));
    fields.find(|field| is_pin(field))?["values"][0].as_str()
}

fn is_pin(field: &Value) -> bool {
    field["key"] == "metadata.name" && field["operator"] == "In"
}

/// Moves a rendered Deployment to another node, and gives it the volume of `spec.storage` or an empty folder in its
/// place. It needs no spec and no release, so neither can hold up a failover. Any other object stays as it is.
pub fn place(deployment: &mut Object, node: &Node, has_volume: bool) {
    if pinned_node(deployment).is_none() {
        return;
    }
    for term in items_mut(deployment, NODE_TERMS) {
        for field in items_mut(term, "/matchFields").iter_mut().filter(|field| is_pin(field)) {
            tree::set(field, &[], "values", json!([node.name]));
        }
    }
    let [other, own] =
        [!node.is_ipv6, node.is_ipv6].map(|is_ipv6| format!("--storage-adv-addr={}:", node_address(is_ipv6)));
    for container in items_mut(deployment, "/spec/template/spec/containers") {
        for argument in items_mut(container, "/args") {
            if let Some(port) = text(argument).strip_prefix(&other) {
                *argument = format!("{own}{port}").into();
            }
        }
    }
    let claim = json!({"name": VOLUME, "persistentVolumeClaim": {"claimName": Component::Source}});
    let scratch = json!({"name": VOLUME, "emptyDir": {}});
    for volume in items_mut(deployment, "/spec/template/spec/volumes") {
        if *volume == claim || *volume == scratch {
            *volume = if has_volume { claim.clone() } else { scratch.clone() };
        }
    }
}

/// A warning if a patch has placed a Deployment behind the back of the operator's choice of a node.
pub(crate) fn placement_warning(context: Context<'_>, deployment: &Object) -> Option<Warning> {
    let (host, pod) = (context.spec.cluster.host_network()?, &deployment["spec"]["template"]["spec"]);
    let is_own = |(key, value): (&String, &Value)| {
        key == "kubernetes.io/os" || host.node_selector.get(key).is_some_and(|own| value == own)
    };
    let has_selector = pod["nodeSelector"].as_object().is_some_and(|labels| !labels.iter().all(is_own));
    let has_affinity =
        pinned_node(deployment).is_none() && (context.environment.node.is_some() || !pod["affinity"].is_null());
    let message = format!(
        "spec.kustomize.patches: {} has a nodeSelector or an affinity of its own, so it may not run beside the other controllers or follow a failover; use spec.cluster.hostNetwork.nodeSelector",
        deployment.name()
    );
    (pod["hostNetwork"] == true && (has_selector || has_affinity))
        .then_some(Warning { kind: WarningKind::LostOnHostNetwork, message })
}

pub(crate) fn warnings(context: Context<'_>, host: &HostNetwork) -> Vec<Warning> {
    let (spec, cluster, mut found) = (context.spec, &context.spec.cluster, Vec::new());
    if host.exposes(Listener::Artifacts) {
        found.push(Warning {
            kind: WarningKind::ArtifactsExposed,
            message: "spec.cluster.hostNetwork.expose: whatever reaches the node can read every repository that Flux has fetched; the artifact server has no authentication, and network policies do not cover it".into(),
        });
    }
    let mut lost = |message: String| found.push(Warning { kind: WarningKind::LostOnHostNetwork, message });
    let (serves, notifies) =
        (spec.components().iter().any(|one| one.serves_artifacts()), spec.has(Component::Notification));
    for (listener, applies, loss) in [
        (Listener::Webhooks, notifies, "the Service webhook-receiver, so no Receiver gets a webhook"),
        (Listener::Artifacts, serves, "the Services for artifacts, so no pod can read one"),
        (
            Listener::Events,
            notifies,
            "the Service notification-controller, so only the controllers' own node can send it events",
        ),
        (Listener::Metrics, true, "the controllers' metrics"),
    ] {
        if applies && !host.exposes(listener) {
            lost(format!(
                "spec.cluster.hostNetwork: it takes away {loss}; to keep that, add {} to expose",
                word(listener)
            ));
        }
    }
    if !cluster.allow_from.is_empty() {
        lost(match host.exposes(Listener::Artifacts) {
            true => "spec.cluster.allowFrom: it keeps nobody from the main controllers' artifacts, because network policies do not cover the host network",
            false => "spec.cluster.allowFrom: those pods have no Service to reach; add artifacts to spec.cluster.hostNetwork.expose",
        }.into());
    }
    lost("spec.cluster.hostNetwork: the controllers use the node's DNS, in which no name of a Service resolves".into());
    let names_address =
        |entry: &String| entry.split('/').next().is_some_and(|start| start.parse::<std::net::IpAddr>().is_ok());
    let is_proxied =
        |proxy: &flux_operator_api::v1::Proxy| !proxy.http.is_empty() && !proxy.no_proxy.iter().any(names_address);
    if spec.sharding.is_some() && cluster.proxy.as_ref().is_some_and(is_proxied) {
        lost("spec.cluster.proxy.noProxy: shards would ask the proxy for artifacts at the node's address; add the nodes' CIDR".into());
    }
    found
}
