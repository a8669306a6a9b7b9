//! What runs in Flux's own namespace: the servers that an artifact may come from, and notification-controller.

use std::net::{IpAddr, SocketAddr};

use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};

use super::options::Context;

pub fn resource() -> Resource {
    Resource::new("v1", "Service", "services")
}

/// The address of a Service's port of this name.
pub fn address(service: &Object, port_name: &str) -> Option<SocketAddr> {
    let port = items(&service["spec"]["ports"]).iter().find(|port| port["name"] == port_name)?["port"].as_u64()?;
    Some(SocketAddr::new(text(&service["spec"]["clusterIP"]).parse().ok()?, port.try_into().ok()?))
}

/// Where events go for Flux's alerts, if anywhere.
pub async fn events_url(Context { cluster, options, .. }: &Context) -> Option<String> {
    if options.events_addr.is_some() {
        return options.events_addr.clone().filter(|address| !address.is_empty());
    }
    let service = cluster.collection(resource(), &options.namespace).get("notification-controller").await.ok()??;
    Some(format!("http://{}/", address(&service, "http")?))
}

/// Those of these addresses that are of a Service in Flux's namespace, or of one of Flux's own pods. Whoever can write a
/// source's status chooses its artifact's URL, and must not be able to make the controller call anything else.
pub async fn of_flux(
    Context { cluster, options, .. }: &Context,
    mut addresses: Vec<SocketAddr>,
) -> Result<Vec<SocketAddr>, Error> {
    let services = cluster.collection(resource(), &options.namespace).list(&Selector::default()).await?;
    let flux = Selector::labels(format!("{}=flux", flux_operator_api::keys::PART_OF));
    let pods = cluster.collection(Resource::pods(), &options.namespace).list(&flux).await?;
    addresses.retain(|address| is_served_by(*address, &services, &pods));
    Ok(addresses)
}

fn is_served_by(address: SocketAddr, services: &[Object], pods: &[Object]) -> bool {
    let is_it = |own: &str| own.parse::<IpAddr>() == Ok(address.ip());
    let is_service = |service: &Object| items(&service["spec"]["clusterIPs"]).iter().any(|own| is_it(text(own)));
    // On the host network a pod's address is its node's, where much else listens.
    let is_pod = |pod: &Object| {
        let mut ports = items(&pod["spec"]["containers"]).iter().flat_map(|container| items(&container["ports"]));
        items(&pod["status"]["podIPs"]).iter().any(|own| is_it(text(&own["ip"])))
            && ports.any(|port| port["containerPort"] == address.port())
    };
    services.iter().any(is_service) || pods.iter().any(is_pod)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_service_or_a_declared_port_of_a_pod_serves() {
        let services = [Object(json!({"spec": {"clusterIPs": ["10.0.0.1", "fd00::1"]}}))];
        let pods = [Object(
            json!({"spec": {"containers": [{"ports": [{"containerPort": 9090}]}]}, "status": {"podIPs": [{"ip": "10.1.0.1"}]}}),
        )];
        let served = ["10.0.0.1:80", "[fd00::1]:80", "10.1.0.1:9090", "10.1.0.1:10250", "10.0.0.2:80"];
        assert_eq!(
            served.map(|address| is_served_by(address.parse().unwrap(), &services, &pods)),
            [true, true, true, false, false]
        );
    }
}
