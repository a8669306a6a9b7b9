//! How the controllers reach each other and the outside, and who else may reach them.

use flux_operator_api::keys;
use flux_operator_api::v1::FluxInstance;
use flux_operator_api::v1::{ApiServer, Cluster, Component, Listener, ServiceNames};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::{Object, digest, tree};
use serde_json::{Value, json};

use crate::sockets::Shared;
use crate::workload::{POD, POD_ANNOTATIONS, manager, manager_mut, set_variable};
use crate::{Context, Warning, WarningKind, host_network};

const TRUST_FOLDER: &str = "/etc/flux/trust-bundle";

/// The DNS name of a Service.
pub(crate) fn service_host(cluster: &Cluster, service: &str, namespace: &str) -> String {
    match cluster.service_names {
        Some(ServiceNames::Short) => format!("{service}.{namespace}.svc"),
        _ => format!("{service}.{namespace}.svc.{}.", cluster.domain()),
    }
}

/// Where the main controllers send events.
pub(crate) fn events_url(instance: &FluxInstance) -> String {
    Shared::of(&instance.spec.cluster).map_or_else(|| events_service(instance), Shared::events_url)
}

/// Where others send events. On the host network with events not exposed, only a sender on the
/// same node gets through.
pub fn events_address(instance: &FluxInstance) -> String {
    let is_closed = instance.spec.cluster.host_network().is_some_and(|host| !host.exposes(Listener::Events));
    if is_closed { events_url(instance) } else { events_service(instance) }
}

fn events_service(instance: &FluxInstance) -> String {
    format!("http://{}/", service_host(&instance.spec.cluster, &Component::Notification.name(), instance.namespace()))
}

/// What is reached without the proxy, apart from the API server.
pub fn proxy_exceptions(cluster: &Cluster) -> Vec<String> {
    let own = [
        "localhost".into(),
        "127.0.0.1".into(),
        ".svc".into(),
        format!(".{}", cluster.domain()),
        format!(".{}.", cluster.domain()),
    ];
    own.into_iter().chain(cluster.proxy.iter().flat_map(|proxy| proxy.no_proxy.clone())).collect()
}

/// Points a container at the API server by the variables that client-go reads.
pub fn set_api_server(container: &mut Value, server: &ApiServer) {
    set_text(container, "KUBERNETES_SERVICE_HOST", &server.host);
    set_text(container, "KUBERNETES_SERVICE_PORT", &server.port.to_string());
}

/// The reverse of [`set_api_server`], for a Deployment.
pub fn api_server_of(deployment: &Object) -> Option<ApiServer> {
    let variables = tree::items(&manager(deployment)?["env"]);
    let value = |name: &str| variables.iter().find(|variable| variable["name"] == name)?["value"].as_str();
    Some(ApiServer {
        host: value("KUBERNETES_SERVICE_HOST")?.into(),
        port: value("KUBERNETES_SERVICE_PORT")?.parse().ok()?,
    })
}

pub(crate) fn configure(context: Context<'_>, is_on_host: bool, deployment: &mut Object) {
    let cluster = &context.spec.cluster;
    if let Some(bundle) = &cluster.trust_bundle {
        let name = &bundle.config_map_ref.name;
        tree::list_at(deployment, POD, "volumes").push(json!({"name": "trust-bundle", "configMap": {"name": name}}));
        // Go reads its roots once, so a new bundle needs new pods.
        if let Some(data) = context.environment.config_maps.get(name) {
            tree::set(deployment, POD_ANNOTATIONS, keys::TRUST_BUNDLE, digest::sha256(json!(data).to_string()));
        }
    }
    let Some(container) = manager_mut(deployment) else { return };
    let api_server = match &cluster.api_server {
        // A shard cannot reach the node's loopback, and has the API server's Service once there is a CNI.
        Some(server) => {
            Some(server).filter(|_| is_on_host || cluster.host_network().is_none() || !server.is_loopback())
        }
        None => context.environment.api_server.as_ref().filter(|_| is_on_host),
    };
    api_server.into_iter().for_each(|server| set_api_server(container, server));
    if let Some(proxy) = &cluster.proxy {
        // A URL is text, and the kubelet would expand `$(NAME)` in it.
        for (name, url) in
            [("HTTP_PROXY", &proxy.http), ("HTTPS_PROXY", &proxy.https)].into_iter().filter(|(_, url)| !url.is_empty())
        {
            set_text(container, name, &url.replace('$', "$$"));
        }
        let mut direct = vec![api_server.map_or("$(KUBERNETES_SERVICE_HOST)", |server| &server.host).to_owned()];
        direct.extend(is_on_host.then(|| host_network::NODE_IP.into()));
        direct.extend(proxy_exceptions(cluster));
        set_text(container, "NO_PROXY", &direct.join(","));
    }
    if cluster.trust_bundle.is_some() {
        tree::list_at(container, &[], "volumeMounts")
            .push(json!({"name": "trust-bundle", "mountPath": TRUST_FOLDER, "readOnly": true}));
        set_text(container, "SSL_CERT_DIR", &format!("/etc/ssl/certs:{TRUST_FOLDER}"));
    }
}

/// Warns of a trust bundle in which Go would find no certificate, which it does not report.
pub(crate) fn bundle_warning(context: Context<'_>) -> Option<Warning> {
    let name = &context.spec.cluster.trust_bundle.as_ref()?.config_map_ref.name;
    let mut texts = context.environment.config_maps.get(name)?.values();
    let message = format!(
        "spec.cluster.trustBundle: the ConfigMap {name} has no PEM certificate under data, so nothing more is trusted"
    );
    (!texts.any(|text| text.contains("-----BEGIN CERTIFICATE-----")))
        .then_some(Warning { kind: WarningKind::EmptyTrustBundle, message })
}

fn set_text(container: &mut Value, name: &str, value: &str) {
    set_variable(container, json!({"name": name, "value": value}));
}

/// The policy for `allowFrom`. Without the default policies there is none: alone, it would cut the
/// controllers off from their own artifacts.
pub(crate) fn artifact_policy(context: Context<'_>, resources: &[Resource]) -> Option<Object> {
    let cluster = &context.spec.cluster;
    let serves_artifacts = |object: &&Object| object.id().is_deployment() && object.name().starts_with("source-");
    let servers: Vec<&str> =
        resources.iter().map(|resource| &resource.object).filter(serves_artifacts).map(Object::name).collect();
    if !cluster.network_policy || cluster.allow_from.is_empty() || servers.is_empty() {
        return None;
    }
    let peers = cluster.allow_from.iter().map(|peer| {
        let mut from = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": peer.namespace}}});
        if !peer.pod_labels.is_empty() {
            tree::set(&mut from, &["podSelector"], "matchLabels", json!(peer.pod_labels));
        }
        from
    });
    let spec = json!({
        "podSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": servers}]},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": peers.collect::<Value>(), "ports": [{"port": 9090, "protocol": "TCP"}]}],
    });
    Some(Object(
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "allow-artifacts"}, "spec": spec}),
    ))
}
