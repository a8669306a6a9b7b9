//! Turns a FluxInstance and a Flux release into Kubernetes objects. Nothing here does I/O.
//!
//! Users' patches address arguments by index, and any change to a pod template restarts its pods.
//! So the order of the steps, and of the arguments that each adds, is part of the API.

mod controller;
mod images;
mod metadata;
mod patches;
mod profile;
mod release;
mod roles;
mod sync;
pub mod versions;
mod warning;
pub mod workload;

use flux_operator_api::instance::ComponentImage;
use flux_operator_api::{FieldError, FluxInstance, FluxInstanceSpec};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::{Minor, Object, Release, digest};
use semver::Version;

pub use controller::events_address;
pub use warning::{Warning, WarningKind};

/// The objects of one Flux installation.
#[derive(Clone, Debug)]
pub struct Rendered {
    pub version: Version,
    /// `v<version>@sha256:<digest>`. It leaves out `spec.commonMetadata`.
    pub revision: String,
    /// In an order that `kubectl apply` can follow.
    pub objects: Vec<Object>,
    pub images: Vec<ComponentImage>,
    pub warnings: Vec<Warning>,
}

/// What every step reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    instance: &'a FluxInstance,
    spec: &'a FluxInstanceSpec,
    namespace: &'a str,
    release: &'a Release,
}

impl Context<'_> {
    fn minor(&self) -> Minor {
        Minor::from(&self.release.version)
    }
}

/// Renders an instance. Choosing the release that `spec.distribution.version` asks for is the
/// caller's part.
pub fn render(instance: &FluxInstance, release: &Release) -> Result<Rendered, FieldError> {
    instance.validate()?;
    let context = Context { instance, spec: &instance.spec, namespace: instance.namespace(), release };
    let mut warnings = Vec::from_iter(versions::check(context)?);

    let mut resources = vec![Resource::from(metadata::namespace(context))];
    resources.extend(roles::shared(context)?);
    for component in context.spec.components() {
        resources.extend(controller::with_shards(context, component)?);
    }
    resources.extend(sync::root_objects(context)?.into_iter().map(Resource::from));

    let images = images::choose(context, &resources, &mut warnings)?;
    let mut objects = patches::apply(context, resources, &mut warnings)?;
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
    })
}
