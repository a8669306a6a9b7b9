//! Rendering a FluxInstance of [`flux_operator_api::v1`].

use flux_operator_api::v1::{ComponentImage, FluxInstance, Spiffe};
use flux_operator_api::{FieldError, keys};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::{Object, Release, digest};

use crate::context::Context;
pub use crate::network::{events_address, proxy_exceptions};
use crate::sockets::Shared;
use crate::{Environment, Rendered, ShardReleases};
use crate::{
    controller, host_network, images, metadata, network, overrides, patches, reference, roles, shards, single_pod,
    spiffe, sync, tuning, versions,
};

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
    render_with_shards(environment, instance, release, &ShardReleases::new())
}

/// As [`render_in`], for an instance whose shards have versions of their own.
pub fn render_with_shards(
    environment: &Environment,
    instance: &FluxInstance,
    release: &Release,
    shard_releases: &ShardReleases<'_>,
) -> Result<Rendered, FieldError> {
    instance.validate()?;
    let spec = &instance.spec;
    let context =
        Context { instance, spec, namespace: instance.namespace(), release, environment, size: spec.cluster.size };
    let mut warnings = Vec::from_iter(versions::check(context)?);
    let shards = shards::resolve(context, shard_releases, &mut warnings)?;
    let newest = shards::newest(context, &shards);

    let mut resources = vec![Resource::from(metadata::namespace(context))];
    resources.extend(roles::shared(context, newest, &shards)?);
    for component in spec.components() {
        resources.extend(controller::with_shards(context, &shards, component)?);
    }
    resources.extend(network::artifact_policy(context, &resources).map(Resource::from));
    resources.extend(Shared::of(&spec.cluster).and_then(Shared::metrics_service).map(Resource::from));
    warnings.extend(spec.cluster.host_network().into_iter().flat_map(|host| host_network::warnings(context, host)));
    resources.extend(sync::root_objects(context)?.into_iter().map(Resource::from));
    warnings.extend(spiffe::warning(context).into_iter().chain(network::bundle_warning(context)));

    // From here on, each object is finished for the release that it came from.
    let canaries: Vec<_> = shards.iter().filter(|shard| shard.has_own_release(context)).collect();
    let canary_of = |object: &Object| canaries.iter().position(|shard| shard.owns(object));
    let stock_of = |canary| {
        resources
            .iter()
            .map(|resource| &resource.object)
            .filter(|object| canary_of(object) == canary)
            .collect::<Vec<_>>()
    };
    let mut images = images::choose(context, &spec.components(), &stock_of(None), &mut warnings)?;
    let choose = |(index, shard): (usize, &&shards::Shard<'_>)| {
        images::choose(shard.context, &shard.components, &stock_of(Some(index)), &mut warnings)
    };
    let canary_images: Vec<_> = canaries.iter().enumerate().map(choose).collect::<Result<_, _>>()?;
    let (mut objects, pod_marks) =
        patches::apply(context, resources, overrides::typed(context, &shards), &mut warnings)?;
    if spec.cluster.single_pod {
        single_pod::grant_roles(&mut objects);
        warnings.extend(single_pod::warning(&objects));
    }
    objects.iter_mut().try_for_each(|object| reference::interpret(context, object))?;
    warnings.extend(objects.iter().filter_map(sync::warning).chain(metadata::warnings(context)));
    warnings.extend(objects.iter().filter_map(tuning::replicas_warning));
    warnings.extend(objects.iter().filter_map(|object| host_network::placement_warning(context, object)));
    for object in &mut objects {
        let (origin, images) = match canary_of(object) {
            Some(index) => (canaries[index].context, &canary_images[index]),
            None if object.id().is_crd() || object.kind().starts_with("ClusterRole") => (newest, &images),
            None => (context, &images),
        };
        images::set(object, images);
        metadata::add_standard(origin, object);
        if object.id().is_crd() && newest.release.version != release.version {
            object.set_annotation(keys::CRD_AHEAD, "true");
        }
    }
    for (shard, own) in canaries.iter().zip(canary_images) {
        images.extend(
            own.into_iter().map(|image| ComponentImage { name: format!("{}-{}", image.name, shard.name), ..image }),
        );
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
        spiffe: spec.spiffe.as_ref().and_then(Spiffe::status),
    })
}
