//! The FluxInstance types as first released, which programs may build with struct literals.
//!
//! They are frozen: new fields go only into their successors in [`crate::v1`], and each converts
//! into its successor with `From`. The other items here are the same as those of [`crate::v1`].

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_manifest::Object;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;
use crate::v1::cluster::DEFAULT_DOMAIN;
use crate::v1::sharding::{DEFAULT_KEY, default_key};
use crate::v1::sync::default_interval;
use crate::v1::{self, enabled, is_false, or_default};
pub use crate::v1::{
    ApiServer, ClusterType, CommonMetadata, Component, ComponentImage, DeletionPolicy, FieldError, HostNetwork,
    Identity, Inventory, InventoryEntry, Kustomize, Listener, Patch, PatchSource, PatchTarget, Peer, PodField,
    Provider, Proxy, Reference, Rollback, ServiceNames, Settings, ShardStatus, ShardStorage, Size, Snapshot,
    SourceKind, Storage, TrustBundle, UnknownFields, Variant, Verify, deletion_policy, is_suspended, word,
};

/// The Flux installation that is wanted.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fluxcd.controlplane.io",
    version = "v1",
    kind = "FluxInstance",
    namespaced,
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
}]))]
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

    /// Settings for single controllers, by name. Their shards inherit them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub controllers: BTreeMap<String, Tuning>,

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

/// What the operator has done, and how it went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct FluxInstanceStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// Ready sums up. The others tell which part is at fault, or warn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,

    /// The Flux version and digest of the newest render.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_attempted_revision: String,

    /// The Flux version and digest of the last render whose controllers became healthy.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_applied_revision: String,

    /// The digest of the artifact in use.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_artifact_revision: String,

    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,

    /// The last value of the annotation reconcile.fluxcd.io/forceAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_force_at: String,

    /// The controllers' images.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<ComponentImage>,

    /// The main controllers and each shard. The counts are those of the last FluxReport.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<ShardStatus>,

    /// The objects that the operator may have created, and so may delete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,

    /// The last five outcomes, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Snapshot>,
}

/// Facts about the cluster, and how tenants share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.objectLevelWorkloadIdentity) && self.objectLevelWorkloadIdentity) || !has(self.multitenantWorkloadIdentity) || !self.multitenantWorkloadIdentity",
    "message": "multitenantWorkloadIdentity needs objectLevelWorkloadIdentity: true"
}]))]
pub struct Cluster {
    /// The kind of cluster. On openshift the pods leave their user and seccomp profile to the
    /// platform.
    #[serde(rename = "type")]
    pub kind: ClusterType,

    /// Presets for concurrency, caches and resources: small for tens of apps, medium for
    /// hundreds, large for up to a thousand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,

    /// The cluster's DNS domain, which the controllers use to reach each other.
    pub domain: String,

    /// Whether network policies shield the controllers from other namespaces.
    pub network_policy: bool,

    /// How the controllers name each other. Full, the default, ends in the domain. Short is
    /// <service>.<namespace>.svc, for a cluster whose domain is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_names: Option<ServiceNames>,

    /// Who may read artifacts, besides the controllers. It has no effect without networkPolicy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_from: Vec<Peer>,

    /// Where the controllers find the API server, in place of its Service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_server: Option<ApiServer>,

    /// Running before, and without, a CNI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_network: Option<HostNetwork>,

    /// A proxy for the controllers, and for the operator's pull of the artifact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,

    /// Certificate authorities to trust beside the system's, for the same two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_bundle: Option<TrustBundle>,

    /// Lock tenants down: no references across namespaces, no remote bases, and no use of the
    /// controllers' own permissions.
    pub multitenant: bool,

    /// The ServiceAccount that a tenant's objects use when they name none. Empty means default.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant_default_service_account: String,

    /// Let each Flux object name the ServiceAccount for its cloud identity. Needs Flux 2.6.
    #[serde(skip_serializing_if = "is_false")]
    pub object_level_workload_identity: bool,

    /// Deny tenants the controllers' own cloud identity. Needs objectLevelWorkloadIdentity and
    /// Flux 2.7.
    pub multitenant_workload_identity: bool,

    /// With multitenantWorkloadIdentity, the ServiceAccount for decryption when an object names
    /// none. Empty means default.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant_default_decryption_service_account: String,

    /// With multitenantWorkloadIdentity, the ServiceAccount for remote clusters when an object
    /// names none. Empty means default.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant_default_kube_config_service_account: String,
}

/// Which Flux to install, and where it comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Distribution {
    /// A Flux version or a range: 2.8.3 is exact, 2.8.x follows patches, 2.x follows minors. A
    /// range stays within the minors that this operator knows, unless it names a newer one.
    pub version: String,

    /// Where the controllers' images are, such as ghcr.io/fluxcd.
    pub registry: String,

    /// Which image digests to pin. Needed only for a mirror; a well-known registry implies it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,

    /// A Secret in this namespace with credentials for the controllers' images.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_pull_secret: String,

    /// An OCI artifact with Flux's manifests, by tag or digest. Without one, the manifests in the
    /// operator's image are used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^oci://.*$"))]
    pub artifact: Option<String>,

    /// A kubernetes.io/dockerconfigjson Secret in this namespace with credentials for the artifact.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub artifact_pull_secret: String,

    /// Use plain HTTP to reach the artifact's registry.
    #[serde(default, skip_serializing_if = "is_false")]
    pub insecure: bool,

    /// A Secret whose ca.crt is trusted for the artifact's registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cert_secret_ref: Option<Reference>,

    /// Whose cosign signature the artifact must have before anything is read from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,

    /// Whether images are named by digest where one is known. Set it to false for side-loaded
    /// images, which have lost their digests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin_digests: Option<bool>,
}

/// Further sets of controllers, and how objects are divided among them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sharding {
    /// The label whose value names an object's shard. Objects without it go to the main
    /// controllers.
    #[serde(default = "default_key")]
    pub key: String,

    /// The shards' names. Each runs its own copy of every controller but notification-controller,
    /// unless overrides says otherwise.
    #[schemars(length(min = 1))]
    pub shards: Vec<String>,

    /// Whether each shard's source-controller gets a volume like the one in spec.storage. The
    /// default is ephemeral.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<ShardStorage>,

    /// Whether the label on a namespace reaches the Flux objects in it. An object's own label wins.
    #[serde(default, skip_serializing_if = "is_false")]
    pub assign_namespaces: bool,

    /// How single shards differ from the main controllers, by shard.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, ShardOverride>,
}

/// How one shard differs from the main controllers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShardOverride {
    /// A Flux version or a range, within one minor of the main one. CRDs cannot be canaried: the
    /// whole cluster gets those of the newest version in use, and keeps them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The controllers to run, from among spec.components. Empty means all that can have shards.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    /// In place of spec.cluster.size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Settings for single controllers, applied over those of spec.controllers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub controllers: BTreeMap<String, Tuning>,
}

/// The root source and Kustomization.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.provider) || self.provider != 'gcp' || self.kind == 'OCIRepository' || self.kind == 'Bucket'",
        "message": "provider gcp needs kind OCIRepository or Bucket"
    },
    {
        "rule": "!has(self.provider) || self.provider != 'github' || self.kind == 'GitRepository'",
        "message": "provider github needs kind GitRepository"
    }
]))]
pub struct Sync {
    /// The name of the source and of the Kustomization. Empty means the namespace's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63), extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "sync.name cannot change"}]))]
    pub name: String,

    /// The kind of source.
    pub kind: SourceKind,

    /// The address of the Git repository, the OCI repository or the bucket's endpoint.
    pub url: String,

    /// A full Git reference such as refs/heads/main, an OCI tag, or the bucket's name.
    #[serde(rename = "ref")]
    pub reference: String,

    /// The folder of the source that holds this cluster's manifests.
    pub path: String,

    /// How often the source is checked.
    #[serde(default = "default_interval")]
    #[schemars(pattern(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"))]
    pub interval: String,

    /// A Secret in this namespace with credentials for the source.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pull_secret: String,

    /// Whose workload identity or app credentials sign in to the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
}

/// The settings of one controller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Tuning {
    /// Arguments such as --concurrent=20. Each replaces the same flag, and feature gates merge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Environment variables, as in a container. Each replaces one of the same name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<PodField>,
    /// Requests and limits, as in a container. Those that are not named stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<PodField>,
    /// Labels that the node must have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// Tolerations, as in a pod.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<PodField>,
    /// Affinity, as in a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<PodField>,
    /// The pod's PriorityClass.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub priority_class_name: String,
    /// Annotations for its ServiceAccount, such as a cloud identity.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub service_account_annotations: BTreeMap<String, String>,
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

impl Cluster {
    /// The domain without a trailing dot.
    pub fn domain(&self) -> &str {
        or_default(self.domain.strip_suffix('.').unwrap_or(&self.domain), DEFAULT_DOMAIN)
    }

    /// The host network's settings, if it is on.
    pub fn host_network(&self) -> Option<&HostNetwork> {
        self.host_network.as_ref().filter(|host| host.enabled)
    }

    /// The default ServiceAccount of tenants' objects.
    pub fn tenant_account(&self) -> &str {
        or_default(&self.tenant_default_service_account, "default")
    }

    /// Their default ServiceAccount for decryption.
    pub fn tenant_decryption_account(&self) -> &str {
        or_default(&self.tenant_default_decryption_service_account, "default")
    }

    /// Their default ServiceAccount for remote clusters.
    pub fn tenant_kube_config_account(&self) -> &str {
        or_default(&self.tenant_default_kube_config_service_account, "default")
    }
}

impl Distribution {
    /// The registry without a trailing slash.
    pub fn registry(&self) -> &str {
        self.registry.trim_end_matches('/')
    }

    /// The variant that was asked for, or else the one that the registry is known to hold.
    pub fn variant(&self) -> Option<Variant> {
        v1::Distribution::from(self).variant()
    }
}

impl Sharding {
    /// The flags whose value differs from shard to shard, and so cannot be set for a whole controller.
    pub const OWN_FLAGS: [&str; 2] = ["--watch-label-selector", "--storage-adv-addr"];

    /// The label whose value names an object's shard.
    pub fn key(&self) -> &str {
        or_default(&self.key, DEFAULT_KEY)
    }

    /// Whether each shard's source-controller has a volume.
    pub fn is_persistent(&self) -> bool {
        self.storage == Some(ShardStorage::Persistent)
    }
}

impl Sync {
    /// The name of the root objects of an instance in `namespace`.
    pub fn name<'a>(&'a self, namespace: &'a str) -> &'a str {
        or_default(&self.name, namespace)
    }
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            kind: ClusterType::Kubernetes,
            size: None,
            domain: DEFAULT_DOMAIN.into(),
            network_policy: true,
            service_names: None,
            allow_from: Vec::new(),
            api_server: None,
            host_network: None,
            proxy: None,
            trust_bundle: None,
            multitenant: false,
            tenant_default_service_account: String::new(),
            object_level_workload_identity: false,
            multitenant_workload_identity: false,
            tenant_default_decryption_service_account: String::new(),
            tenant_default_kube_config_service_account: String::new(),
        }
    }
}

impl FluxInstance {
    /// The namespace that Flux goes into.
    pub fn namespace(&self) -> &str {
        or_default(self.metadata.namespace.as_deref().unwrap_or_default(), crate::DEFAULT_NAMESPACE)
    }

    /// Whether the object claims to be a FluxInstance.
    pub fn describes(object: &Object) -> bool {
        v1::FluxInstance::describes(object)
    }

    /// As [`v1::FluxInstance::read`]. A field that only the successor has counts as unknown.
    pub fn read(object: &Object, unknown: UnknownFields) -> Result<Self, FieldError> {
        let (metadata, spec) = v1::read::read_parts(object, unknown)?;
        let instance = Self { metadata, spec, status: None };
        instance.validate()?;
        deletion_policy(object)?;
        Ok(instance)
    }

    /// As [`v1::FluxInstance::validate`].
    pub fn validate(&self) -> Result<(), FieldError> {
        v1::FluxInstance::from(self).validate()
    }
}

macro_rules! convert_through_serde {
    ($($name:ident),*) => {$(
        impl From<&$name> for v1::$name {
            fn from(released: &$name) -> Self {
                serde_json::from_value(serde_json::json!(released)).expect("a successor only adds optional fields")
            }
        }
    )*};
}

convert_through_serde!(
    FluxInstance,
    FluxInstanceSpec,
    FluxInstanceStatus,
    Cluster,
    Distribution,
    Sharding,
    ShardOverride,
    Sync,
    Tuning
);
