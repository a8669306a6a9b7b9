//! The ConfigMaps and the node that a render depends on.

use std::ops::Deref;

use flux_operator_api::FieldError;
use flux_operator_api::v1::{ApiServer, FluxInstance, FluxInstanceSpec};
use flux_operator_cluster::{Projection, Resource, Scope, Selector, View};
use flux_operator_manifest::{Object, tree};
use flux_operator_render::{Environment, Node};

use super::placement;
use crate::failure::Failure;
use crate::options::Options;

/// Keeps ConfigMaps whole, and of a Node only what placement reads.
pub(super) fn projection() -> Projection {
    Projection::new("environment", |mut object| {
        if object.kind() == "Node" {
            tree::remove(&mut object, "/metadata", "annotations");
            tree::map_at(&mut object, &["status"]).retain(|key, _| matches!(key.as_str(), "conditions" | "addresses"));
            tree::list_at(&mut object, &["status"], "conditions").retain(|condition| condition["type"] == "Ready");
        }
        (object, String::new())
    })
}

/// Watches what the spec needs. `None` until those watches have listed. A render keeps the node that the applied one
/// was `rendered_for`, so that a move does not look like a change of the spec.
pub(super) fn watch(
    view: &mut View,
    instance: &FluxInstance,
    rendered_for: Option<&Node>,
    options: &Options,
) -> Result<Option<Environment>, Failure> {
    let spec = &instance.spec;
    let config_maps = spec
        .config_maps()
        .into_iter()
        .map(|name| Scope::new(Resource::config_maps(), instance.namespace(), Selector::name(name)));
    let nodes = spec
        .cluster
        .host_network()
        .filter(|_| rendered_for.is_none())
        .map(|_| Scope::new(Resource::nodes(), "", Selector::default()));
    view.watch(config_maps.chain(nodes).collect());
    if !view.is_complete() {
        return Ok(None);
    }
    let environment = build(
        spec,
        &view.all(&Resource::config_maps()),
        &view.all(&Resource::nodes()),
        rendered_for,
        options.api_server.clone(),
    )?;
    if let Some(name) = spec.cluster.trust_bundle.as_ref().map(|bundle| &bundle.config_map_ref.name) {
        FieldError::unless(
            environment.config_maps.contains_key(name),
            "spec.cluster.trustBundle",
            format!("ConfigMap {name} was not found"),
        )?;
    }
    Ok(Some(environment))
}

/// Builds the environment of a render. `current` is the node that the controllers are on, and `api_server` is the
/// address at which the operator reaches the API server.
pub fn build<O: Deref<Target = Object>>(
    spec: &FluxInstanceSpec,
    config_maps: &[O],
    nodes: &[O],
    current: Option<&Node>,
    api_server: Option<ApiServer>,
) -> Result<Environment, Failure> {
    let mut environment = Environment::from_config_maps(spec, config_maps.iter().map(Deref::deref));
    if let Some(host) = spec.cluster.host_network() {
        environment.node =
            Some(placement::choose(host, nodes, current).or(current.cloned()).ok_or_else(placement::no_node)?);
        environment.api_server = api_server;
    }
    Ok(environment)
}
