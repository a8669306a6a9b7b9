//! FluxInstance: one installation of Flux.
//!
//! The types that gain fields are `#[non_exhaustive]`. Build them with serde, or from their
//! predecessors in [`crate::instance`].

pub(crate) mod cluster;
mod component;
mod distribution;
mod kustomize;
mod network;
pub(crate) mod read;
mod settings;
pub(crate) mod sharding;
mod spiffe;
mod status;
pub(crate) mod sync;
mod tuning;
mod validate;

use std::collections::{BTreeMap, BTreeSet};

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cluster::{Cluster, ClusterType, Size, SourceWatcher};
pub use component::{Component, word};
pub use distribution::{Cloud, Distribution, Identity, Variant, Verify};
pub use kustomize::{Kustomize, Patch, PatchSource, PatchTarget};
pub use network::{ApiServer, HostNetwork, Listener, Peer, Proxy, ServiceNames, TrustBundle};
pub use read::UnknownFields;
pub use settings::{Settings, deletion_policy, is_suspended};
pub use sharding::{ShardOverride, ShardStorage, Sharding};
pub use spiffe::{BrokerApi, MutualTls, MutualTlsStatus, Spiffe, SpiffeStatus, WorkloadApi};
pub use status::{ComponentImage, FluxInstanceStatus, Inventory, InventoryEntry, ShardStatus, Snapshot};
pub use sync::{Decryption, PostBuild, Provider, SourceKind, SourceVerify, Substitution, Sync};
pub use tuning::{PodField, Tuning};
pub use validate::FieldError;

/// The Flux installation that is wanted.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fluxcd.controlplane.io",
    version = "v1",
    kind = "FluxInstance",
    namespaced,
    attr = "non_exhaustive",
    status = "FluxInstanceStatus",
    category = "fluxcd",
    category = "fluxcd-appliers",
    doc = "FluxInstance installs, configures, upgrades and removes Flux in its own namespace. It must be named flux.",
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Revision","type":"string","jsonPath":".status.lastAttemptedRevision"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.sharding) || !has(self.sharding.storage) || self.sharding.storage != 'persistent' || has(self.storage)",
    "message": "sharding.storage: persistent needs spec.storage"
}, {
    "rule": "!has(self.cluster) || !has(self.cluster.multitenantObjectIdentity) || !self.cluster.multitenantObjectIdentity || (has(self.cluster.objectIdentityRBAC) && self.cluster.objectIdentityRBAC) || (has(self.cluster.objectLevelWorkloadIdentity) && self.cluster.objectLevelWorkloadIdentity) || (has(self.spiffe) && has(self.spiffe.brokerAPI))",
    "message": "cluster.multitenantObjectIdentity needs cluster.objectIdentityRBAC: true, or spiffe.brokerAPI"
}]))]
#[non_exhaustive]
pub struct FluxInstanceSpec {
    /// Which Flux to install, and where its manifests and images come from.
    pub distribution: Distribution,

    /// The controllers to run. Empty means source-controller, kustomize-controller,
    /// helm-controller and notification-controller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,

    /// Facts about the cluster, and how tenants share it.
    #[serde(default)]
    pub cluster: Cluster,

    /// Settings for single controllers by name, and for all of them under "*". Their shards inherit them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub controllers: BTreeMap<String, Tuning>,

    /// SPIFFE identities for the controllers. Needs Flux 2.10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spiffe: Option<Spiffe>,

    /// Labels and annotations for the top-level metadata of every object. They win over the
    /// operator's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub common_metadata: Option<CommonMetadata>,

    /// Extra sets of controllers, each reconciling the objects that carry its label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharding: Option<Sharding>,

    /// A persistent volume for source-controller's artifacts. Without one they are fetched again
    /// after a restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,

    /// Changes to the rendered objects. The operator never writes this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kustomize: Option<Kustomize>,

    /// The root source and Kustomization, from which Flux deploys the cluster. Removing it leaves
    /// all that it deployed in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<Sync>,

    /// Further kinds that an Alert may name as a source of events, such as Helmfile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_alert_kinds: Vec<String>,

    /// Whether Ready waits for the controllers and the root sync to be healthy.
    #[serde(default = "enabled")]
    pub wait: bool,

    /// Whether stored Flux objects are rewritten to the newest API version after an upgrade. When
    /// false, the CRDs keep the API versions that the new release drops.
    #[serde(default = "enabled")]
    pub migrate_resources: bool,

    /// What deleting this instance removes. Uninstall, the default, removes the controllers, the
    /// CRDs and all Flux objects. KeepResources removes the controllers only. Orphan removes
    /// nothing. Deployed workloads always stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,

    /// What happens when new controllers do not become healthy in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
}

/// Labels and annotations for every object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommonMetadata {
    /// Labels to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

/// A persistent volume for artifacts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Storage {
    /// The StorageClass. Empty means the cluster's default.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub class: String,
    /// The size of the volume, such as 10Gi.
    pub size: String,
}

/// What deleting an instance removes. The policies are ordered by how much they keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")] // The field's own description is kept.
pub enum DeletionPolicy {
    /// The controllers, the CRDs and every Flux object go.
    Uninstall,
    /// Only the controllers go.
    KeepResources,
    /// Nothing goes.
    Orphan,
}

/// What happens when a change does not become healthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rollback {
    /// Go back to the last healthy state, and stay there until the spec or the artifact changes.
    /// The time allowed is the annotation fluxcd.controlplane.io/reconcileTimeout.
    #[serde(default)]
    pub enabled: bool,
}

/// An object in the instance's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    /// Its name, in the instance's namespace.
    pub name: String,
}

impl FluxInstanceSpec {
    /// The controllers to run, each once, in the order that Flux lists them.
    pub fn components(&self) -> Vec<Component> {
        let listed = if self.components.is_empty() { &Component::DEFAULT[..] } else { &self.components };
        Component::ALL.into_iter().filter(|component| listed.contains(component)).collect()
    }

    /// Whether this controller runs.
    pub fn has(&self, component: Component) -> bool {
        self.components().contains(&component)
    }

    /// The patches in the spec itself.
    pub fn patches(&self) -> &[Patch] {
        self.kustomize.as_ref().map_or(&[], |kustomize| &kustomize.patches)
    }

    /// The ConfigMaps with further patches.
    pub fn patches_from(&self) -> &[PatchSource] {
        self.kustomize.as_ref().map_or(&[], |kustomize| &kustomize.patches_from)
    }

    /// The names of the ConfigMaps that a render reads.
    pub fn config_maps(&self) -> BTreeSet<&str> {
        let bundle = self.cluster.trust_bundle.iter().map(|bundle| &bundle.config_map_ref);
        self.patches_from()
            .iter()
            .map(|source| &source.config_map_ref)
            .chain(bundle)
            .map(|reference| reference.name.as_str())
            .collect()
    }
}

impl FluxInstance {
    /// The namespace that Flux goes into.
    pub fn namespace(&self) -> &str {
        or_default(self.metadata.namespace.as_deref().unwrap_or_default(), crate::DEFAULT_NAMESPACE)
    }
}

pub(crate) fn enabled() -> bool {
    true
}

pub(crate) fn is_false(value: &bool) -> bool {
    !value
}

/// Charts and Go clients write an empty string for a field that is not set.
pub(crate) fn or_default<'a>(value: &'a str, default: &'a str) -> &'a str {
    if value.is_empty() { default } else { value }
}
