//! From an instance and a distribution to objects. The operator and the command line both use it.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::FieldError;
use flux_operator_api::v1::FluxInstance;
use flux_operator_distribution::{Distribution, Error, VersionRange};
use flux_operator_render::v1::render_with_shards;
use flux_operator_render::versions::NEWEST_KNOWN;
use flux_operator_render::{Environment, Rendered};

/// Chooses the releases and renders them. `origin` names the distribution in errors.
pub fn build_instance(
    instance: &FluxInstance,
    environment: &Environment,
    distribution: &Distribution,
    origin: &str,
) -> Result<Rendered, FieldError> {
    let versions = distribution.versions().map_err(|error| to_field_error(&error, origin))?;
    let newest = environment.running.map_or(NEWEST_KNOWN, |running| running.max(NEWEST_KNOWN));
    let choose = |range: &str| range.parse::<VersionRange>()?.select(&versions, newest);
    let main = choose(&instance.spec.distribution.version).map_err(|error| match error {
        Error::NoMatch { .. } if instance.spec.distribution.artifact.is_none() => FieldError::new(
            "spec.distribution.version",
            format!("{error}. For other releases, set spec.distribution.artifact"),
        ),
        error => to_field_error(&error, origin),
    })?;
    let mut chosen = BTreeMap::new();
    for (shard, own) in instance
        .spec
        .sharding
        .iter()
        .flat_map(|sharding| &sharding.overrides)
        .filter(|(_, own)| !own.version.is_empty())
    {
        let version = choose(&own.version)
            .map_err(|error| FieldError::new(format!("spec.sharding.overrides.{shard}.version"), error))?;
        chosen.insert(shard.as_str(), version);
    }
    let read = |version| Ok((version, distribution.release(version).map_err(|error| to_field_error(&error, origin))?));
    let releases: BTreeMap<_, _> =
        BTreeSet::from_iter(chosen.values().chain([&main])).into_iter().map(read).collect::<Result<_, FieldError>>()?;
    let of_shards = chosen.iter().map(|(shard, version)| (*shard, &releases[version])).collect();
    render_with_shards(environment, instance, &releases[&main], &of_shards)
}

/// Names the field that a distribution's error is about: the version, or else `origin`.
pub fn to_field_error(error: &Error, origin: &str) -> FieldError {
    FieldError::new(if error.is_about_version() { "spec.distribution.version" } else { origin }, error)
}
