//! The released functions that take the frozen types of [`flux_operator_api::instance`].

use flux_operator_api::instance::Cluster;
use flux_operator_api::{FieldError, FluxInstance, FluxInstanceSpec};
use flux_operator_manifest::{Object, Release};

use crate::{Environment, Rendered, ShardReleases, v1};

/// Converts the instance, and calls [`v1::render`].
#[deprecated = "use v1::render"]
pub fn render(instance: &FluxInstance, release: &Release) -> Result<Rendered, FieldError> {
    v1::render(&instance.into(), release)
}

/// Converts the instance, and calls [`v1::render_in`].
#[deprecated = "use v1::render_in"]
pub fn render_in(
    environment: &Environment,
    instance: &FluxInstance,
    release: &Release,
) -> Result<Rendered, FieldError> {
    v1::render_in(environment, &instance.into(), release)
}

/// Converts the instance, and calls [`v1::render_with_shards`].
#[deprecated = "use v1::render_with_shards"]
pub fn render_with_shards(
    environment: &Environment,
    instance: &FluxInstance,
    release: &Release,
    shard_releases: &ShardReleases<'_>,
) -> Result<Rendered, FieldError> {
    v1::render_with_shards(environment, &instance.into(), release, shard_releases)
}

/// Converts the instance, and calls [`v1::events_address`].
#[deprecated = "use v1::events_address"]
pub fn events_address(instance: &FluxInstance) -> String {
    v1::events_address(&instance.into())
}

/// Converts the section, and calls [`v1::proxy_exceptions`].
#[deprecated = "use v1::proxy_exceptions"]
pub fn proxy_exceptions(cluster: &Cluster) -> Vec<String> {
    v1::proxy_exceptions(&cluster.into())
}

impl Environment {
    /// Converts the spec, and calls [`Self::from_config_maps`].
    #[deprecated = "use from_config_maps"]
    pub fn with_config_maps<'a>(spec: &FluxInstanceSpec, objects: impl IntoIterator<Item = &'a Object>) -> Self {
        Self::from_config_maps(&spec.into(), objects)
    }
}
