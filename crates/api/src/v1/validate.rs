//! The rules that a spec must meet whatever the Flux version.
//!
//! Some are the CRD's, repeated for files that never meet an API server. The rest are not in the
//! CRD, because a stricter CRD would lock users out of instances that are already stored.

mod field;
mod identity;
mod platform;
mod sync;

use flux_operator_manifest::names::is_dns_subdomain;

pub use self::field::FieldError;
use self::field::{Checked, at_most, dns_label, label_key, labels, object_name};
use super::{Cluster, CommonMetadata, Component, Distribution, FluxInstance, FluxInstanceSpec, Sharding, Storage};
use crate::{NAME, keys};

const MAX_SHARDS: usize = 100;
const MAX_PATCHES: usize = 500;

impl FluxInstance {
    /// Checks the rules that hold for every Flux version.
    pub fn validate(&self) -> Checked {
        let (name, namespace, spec) = (self.metadata.name.as_deref(), self.namespace(), &self.spec);
        FieldError::unless(name == Some(NAME), "metadata.name", format!("must be {NAME}"))?;
        dns_label("metadata.namespace", namespace)?;
        distribution(&spec.distribution)?;
        cluster(&spec.cluster)?;
        spec.common_metadata.iter().try_for_each(|metadata| common_metadata(metadata, namespace))?;
        spec.sharding.iter().try_for_each(|section| sharding(section, spec, namespace))?;
        spec.storage.iter().try_for_each(storage)?;
        spec.sync.iter().try_for_each(sync::check)?;
        identity::check(spec)?;
        platform::check(spec)?;
        super::Patch::check_count("spec.kustomize.patches", spec.patches().len())
    }
}

impl super::Patch {
    /// The limit counts the patches of the spec and of its ConfigMaps together.
    pub fn check_count(field: &str, count: usize) -> Checked {
        at_most(field, count, MAX_PATCHES)
    }
}

fn distribution(distribution: &Distribution) -> Checked {
    let registry = distribution.registry();
    let is_plain = registry.chars().all(|c| c.is_ascii_alphanumeric() || "./:-_[]".contains(c));
    FieldError::unless(
        !registry.is_empty() && is_plain && !registry.contains("://"),
        "spec.distribution.registry",
        format!("{registry:?} is not a registry; write it with no scheme, spaces or tag, as in ghcr.io/fluxcd"),
    )?;
    let has_scheme = distribution.artifact.as_ref().is_none_or(|artifact| artifact.starts_with("oci://"));
    FieldError::unless(has_scheme, "spec.distribution.artifact", "must start with oci://, or be left out")?;
    FieldError::unless(
        distribution.artifact_provider.is_none()
            || (distribution.artifact_pull_secret.is_empty() && !distribution.insecure),
        "spec.distribution.artifactProvider",
        "cannot stand beside artifactPullSecret or insecure; remove one",
    )?;
    object_name("spec.distribution.imagePullSecret", &distribution.image_pull_secret)?;
    object_name("spec.distribution.artifactPullSecret", &distribution.artifact_pull_secret)
}

fn cluster(cluster: &Cluster) -> Checked {
    let domain = cluster.domain();
    let is_domain = is_dns_subdomain(&domain.to_ascii_lowercase());
    FieldError::unless(
        is_domain,
        "spec.cluster.domain",
        format!("{domain:?} is not a DNS domain such as cluster.local"),
    )?;
    object_name("spec.cluster.tenantDefaultServiceAccount", cluster.tenant_account())?;
    object_name("spec.cluster.tenantDefaultDecryptionServiceAccount", cluster.tenant_decryption_account())?;
    object_name("spec.cluster.tenantDefaultKubeConfigServiceAccount", cluster.tenant_kube_config_account())
}

fn common_metadata(metadata: &CommonMetadata, namespace: &str) -> Checked {
    labels("spec.commonMetadata.labels", &metadata.labels)?;
    for (key, own) in [(keys::OWNER_NAME, NAME), (keys::OWNER_NAMESPACE, namespace)] {
        let field = format!("spec.commonMetadata.labels[{key}]");
        FieldError::unless(
            metadata.labels.get(key).is_none_or(|value| value == own),
            &field,
            "the operator finds its objects by this label; leave it out",
        )?;
    }
    platform::annotation_keys("spec.commonMetadata.annotations", &metadata.annotations)
}

fn sharding(sharding: &Sharding, spec: &FluxInstanceSpec, own_namespace: &str) -> Checked {
    label_key("spec.sharding.key", sharding.key())?;
    FieldError::unless(!sharding.shards.is_empty(), "spec.sharding.shards", "name a shard, or leave sharding out")?;
    at_most("spec.sharding.shards", sharding.shards.len(), MAX_SHARDS)?;
    // `<controller>-<shard>` is a label's value.
    let room = 62 - spec.components().iter().map(|component| component.name().len()).max().unwrap_or_default();
    for (index, shard) in sharding.shards.iter().enumerate() {
        let field = format!("spec.sharding.shards[{index}]");
        dns_label(&field, shard)?;
        FieldError::unless(shard.len() <= room, &field, format!("{shard:?} is longer than {room} characters"))?;
        FieldError::unless(!sharding.shards[..index].contains(shard), &field, format!("{shard:?} is listed twice"))?;
    }
    let listed = sharding.listed_namespaces();
    for (shard, own) in &sharding.overrides {
        let field = format!("spec.sharding.overrides.{shard}");
        FieldError::unless(
            sharding.shards.contains(shard),
            &field,
            "is not in spec.sharding.shards; add it there, or remove this too",
        )?;
        for (index, name) in own.namespaces.iter().enumerate() {
            let (field, other) = (format!("{field}.namespaces[{index}]"), &listed[name]);
            dns_label(&field, name)?;
            FieldError::unless(name != own_namespace, &field, "Flux's own namespace stays with the main controllers")?;
            FieldError::unless(other == shard, &field, format!("{name} is listed for {other} too; keep it in one"))?;
        }
        for component in &own.components {
            let field = format!("{field}.components");
            FieldError::unless(
                *component != Component::Notification,
                &field,
                format!("{component} cannot have shards"),
            )?;
            FieldError::unless(spec.has(*component), &field, format!("{component} is not in spec.components"))?;
        }
        for (name, settings) in &own.controllers {
            let field = format!("{field}.controllers");
            platform::tuning(&field, name, settings, spec)?;
            let problem = "shards share the ServiceAccount; set this in spec.controllers";
            FieldError::unless(
                settings.service_account_annotations.is_empty(),
                &format!("{field}.{name}.serviceAccountAnnotations"),
                problem,
            )?;
        }
    }
    FieldError::unless(
        !sharding.is_persistent() || spec.storage.is_some(),
        "spec.sharding.storage",
        "persistent needs spec.storage",
    )
}

fn storage(storage: &Storage) -> Checked {
    object_name("spec.storage.class", &storage.class)?;
    let is_size = flux_operator_manifest::quantity(&storage.size.as_str().into())
        .is_some_and(|bytes| bytes.is_finite() && bytes > 0.0);
    FieldError::unless(is_size, "spec.storage.size", format!("{:?} is not a size such as 10Gi", storage.size))
}
