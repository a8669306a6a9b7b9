//! Turns a FluxInstance and a Flux release into Kubernetes objects. Nothing here does I/O.
//!
//! Users' patches address arguments by index, and any change to a pod template restarts its pods.
//! So the order of the steps, and of the arguments that each adds, is part of the API.

mod controller;
mod environment;
mod host_network;
mod images;
mod metadata;
mod network;
mod patches;
mod profile;
mod release;
mod roles;
mod sync;
mod tuning;
pub mod versions;
mod warning;
pub mod workload;

use std::collections::BTreeMap;

use flux_operator_api::instance::ComponentImage;
use flux_operator_api::{FieldError, FluxInstance, FluxInstanceSpec};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::{Minor, Object, Release, digest};
use semver::Version;

pub use environment::{Environment, Node};
pub use host_network::move_to_host;
pub use metadata::admit_host_network;
pub use network::{api_server_of, events_address, proxy_exceptions, set_api_server};
pub use warning::{Warning, WarningKind};

/// The objects of one Flux installation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rendered {
    pub version: Version,
    /// `v<version>@sha256:<digest>`. It leaves out `spec.commonMetadata`.
    pub revision: String,
    /// In an order that `kubectl apply` can follow.
    pub objects: Vec<Object>,
    pub images: Vec<ComponentImage>,
    pub warnings: Vec<Warning>,
    /// By Deployment: the `whileUnchanged` under which a further patch would apply.
    pub pod_marks: BTreeMap<String, String>,
}

/// What every step reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    instance: &'a FluxInstance,
    spec: &'a FluxInstanceSpec,
    namespace: &'a str,
    release: &'a Release,
    environment: &'a Environment,
}

impl Context<'_> {
    fn minor(&self) -> Minor {
        Minor::from(&self.release.version)
    }
}

/// Renders an instance. Choosing the release that `spec.distribution.version` asks for is the
/// caller's part.
pub fn render(instance: &FluxInstance, release: &Release) -> Result<Rendered, FieldError> {
    render_in(&Environment::default(), instance, release)
}

/// As [`render`], for an instance that has `patchesFrom`, a trust bundle or the host network.
pub fn render_in(
    environment: &Environment,
    instance: &FluxInstance,
    release: &Release,
) -> Result<Rendered, FieldError> {
    instance.validate()?;
    let context = Context { instance, spec: &instance.spec, namespace: instance.namespace(), release, environment };
    let mut warnings = Vec::from_iter(versions::check(context)?);

    let mut resources = vec![Resource::from(metadata::namespace(context))];
    resources.extend(roles::shared(context)?);
    for component in context.spec.components() {
        resources.extend(controller::with_shards(context, component)?);
    }
    resources.extend(network::artifact_policy(context, &resources).map(Resource::from));
    if let Some(host) = context.spec.cluster.host_network() {
        resources.extend(host_network::metrics_service(host).map(Resource::from));
        warnings.extend(host_network::warning(host));
    }
    resources.extend(sync::root_objects(context)?.into_iter().map(Resource::from));

    let images = images::choose(context, &resources, &mut warnings)?;
    let (mut objects, pod_marks) = patches::apply(context, resources, &mut warnings)?;
    warnings.extend(objects.iter().filter_map(sync::warning));
    for object in &mut objects {
        images::set(object, &images);
        metadata::add_standard(context, object);
    }
    objects.sort_by_cached_key(|object| (object.id().apply_rank(), object.id()));

    let digest = digest::sha256_of_parts(objects.iter().map(|object| object.to_string()));
    objects.iter_mut().for_each(|object| metadata::add_common(context, object));
    Ok(Rendered {
        version: release.version.clone(),
        revision: format!("v{}@{digest}", release.version),
        objects,
        images,
        warnings,
        pod_marks,
    })
}
