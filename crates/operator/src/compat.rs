//! Released items that have been renamed, or that take the frozen types of [`flux_operator_api::instance`].

use flux_operator_api::{FieldError, FluxInstance, FluxInstanceSpec};
use flux_operator_cluster::Cluster;
use flux_operator_distribution::Distribution;
use flux_operator_distribution::oci::{Access, Artifact};
use flux_operator_manifest::Object;
use flux_operator_render::{Environment, Rendered};

use crate::preview::{Preview, Request};
use crate::{Failure, Reason};

/// Converts the instance, and calls [`crate::build_instance`].
#[deprecated = "use build_instance"]
pub fn build(
    instance: &FluxInstance,
    environment: &Environment,
    distribution: &Distribution,
    origin: &str,
) -> Result<Rendered, FieldError> {
    crate::build_instance(&instance.into(), environment, distribution, origin)
}

/// The released name of [`crate::to_field_error`].
#[deprecated = "use to_field_error"]
pub fn blame(error: &flux_operator_distribution::Error, origin: &str) -> FieldError {
    crate::to_field_error(error, origin)
}

/// As [`crate::referenced::objects_needed`]. The names are borrowed, so the spec cannot be converted.
#[deprecated = "use objects_needed"]
pub fn needed(spec: &FluxInstanceSpec) -> Vec<(&'static str, &'static str, &str)> {
    let distribution = &spec.distribution;
    let (secret, certificates) = (&distribution.artifact_pull_secret, distribution.cert_secret_ref.as_ref());
    crate::referenced::list(secret, certificates, spec.cluster.trust_bundle.as_ref(), distribution.verify.as_ref())
}

/// Converts the spec, and calls [`crate::referenced::pull_access`].
#[deprecated = "use pull_access"]
pub fn access(spec: &FluxInstanceSpec, artifact: &Artifact, objects: &[Object]) -> Result<Access, FieldError> {
    crate::referenced::pull_access(&spec.into(), artifact, objects)
}

/// An instance as its file has it, and what the operator would render it from. Its successor is [`Request`].
pub struct Proposal<'a> {
    /// The instance as its file has it.
    pub object: &'a Object,
    /// The same, validated.
    pub instance: &'a FluxInstance,
    /// The ConfigMaps that the spec names.
    pub referenced: &'a [Object],
    /// The releases to choose from.
    pub distribution: &'a Distribution,
    /// What to call the distribution in an error.
    pub origin: &'a str,
    /// As the operator's `--override-manager`.
    pub override_managers: Vec<String>,
}

impl Preview {
    /// Converts the instance, and calls [`Self::compute`].
    #[deprecated = "use compute"]
    pub async fn of(cluster: &Cluster, proposal: Proposal<'_>) -> Result<Self, Failure> {
        let Proposal { object, instance, referenced, distribution, origin, override_managers } = proposal;
        Self::compute(
            cluster,
            Request { object, instance: &instance.into(), referenced, distribution, origin, override_managers },
        )
        .await
    }
}

impl Reason {
    /// Returns [`Self::as_str`] as a `String`.
    #[deprecated = "use as_str"]
    pub fn name(self) -> String {
        self.as_str().into()
    }
}
