//! From an instance and a distribution to objects. The operator and the command line both use it.

use flux_operator_api::{FieldError, FluxInstance};
use flux_operator_distribution::{Distribution, Error};
use flux_operator_render::versions::NEWEST_KNOWN;
use flux_operator_render::{Environment, Rendered, render_in};

/// Chooses the release and renders it. `origin` names the distribution in errors.
pub fn build(
    instance: &FluxInstance,
    environment: &Environment,
    distribution: &Distribution,
    origin: &str,
) -> Result<Rendered, FieldError> {
    let release =
        instance.spec.distribution.version.parse().and_then(|range| distribution.select(&range, NEWEST_KNOWN));
    render_in(environment, instance, &release.map_err(|error| blame(&error, origin))?)
}

/// Lays a distribution's error at the version, or else at `origin`.
pub fn blame(error: &Error, origin: &str) -> FieldError {
    FieldError::new(if error.is_about_version() { "spec.distribution.version" } else { origin }, error)
}
