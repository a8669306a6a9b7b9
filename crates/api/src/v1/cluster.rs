//! `spec.cluster`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiServer, HostNetwork, Peer, Proxy, ServiceNames, TrustBundle, is_false, or_default};

pub(crate) const DEFAULT_DOMAIN: &str = "cluster.local";

/// Facts about the cluster, and how tenants share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.objectLevelWorkloadIdentity) && self.objectLevelWorkloadIdentity) || (has(self.objectIdentityRBAC) && self.objectIdentityRBAC) || !has(self.multitenantWorkloadIdentity) || !self.multitenantWorkloadIdentity",
    "message": "multitenantWorkloadIdentity needs objectLevelWorkloadIdentity: true"
}, {
    "rule": "!(has(self.objectLevelWorkloadIdentity) && has(self.objectIdentityRBAC))",
    "message": "objectIdentityRBAC is the new name of objectLevelWorkloadIdentity; set only one"
}, {
    "rule": "!(has(self.multitenantWorkloadIdentity) && self.multitenantWorkloadIdentity && has(self.multitenantObjectIdentity) && self.multitenantObjectIdentity)",
    "message": "multitenantObjectIdentity is the new name of multitenantWorkloadIdentity; set only one"
}]))]
#[non_exhaustive]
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

    /// Run the controllers as the containers of one Deployment, called flux, in which they talk
    /// over loopback. They then share one ServiceAccount. Shards keep their own pods.
    #[serde(skip_serializing_if = "is_false")]
    pub single_pod: bool,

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

    /// The new name of objectLevelWorkloadIdentity. Set only one of the two.
    #[serde(rename = "objectIdentityRBAC", skip_serializing_if = "is_false")]
    pub object_identity_rbac: bool,

    /// The new name of multitenantWorkloadIdentity. Set only one of the two.
    #[serde(skip_serializing_if = "is_false")]
    pub multitenant_object_identity: bool,

    /// Further rights for source-watcher.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_watcher: Option<SourceWatcher>,

    /// With multitenantWorkloadIdentity, the ServiceAccount for decryption when an object names
    /// none. Empty means default.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant_default_decryption_service_account: String,

    /// With multitenantWorkloadIdentity, the ServiceAccount for remote clusters when an object
    /// names none. Empty means default.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant_default_kube_config_service_account: String,
}

// The schema takes its defaults from here, so the API server and the code cannot disagree.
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
            single_pod: false,
            proxy: None,
            trust_bundle: None,
            multitenant: false,
            tenant_default_service_account: String::new(),
            object_level_workload_identity: false,
            multitenant_workload_identity: false,
            object_identity_rbac: false,
            multitenant_object_identity: false,
            source_watcher: None,
            tenant_default_decryption_service_account: String::new(),
            tenant_default_kube_config_service_account: String::new(),
        }
    }
}

/// Further rights for source-watcher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct SourceWatcher {
    /// Let it create and delete namespaces for ArtifactGenerators. Needs Flux 2.10.
    #[serde(skip_serializing_if = "is_false")]
    pub namespace_manager: bool,
}

/// The platform that the cluster is on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClusterType {
    /// Any Kubernetes.
    Kubernetes,
    /// OpenShift, which chooses the pods' user and seccomp profile itself.
    Openshift,
    /// Amazon EKS.
    Aws,
    /// Azure Kubernetes Service.
    Azure,
    /// Google Kubernetes Engine.
    Gcp,
}

/// A preset for concurrency, caches and resources.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")] // The field's own description is kept.
pub enum Size {
    /// For tens of apps.
    Small,
    /// For hundreds of apps.
    Medium,
    /// For up to a thousand apps.
    Large,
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

    /// Whether Flux objects may name their own cloud identity, by either name of the field.
    pub fn has_object_identity(&self) -> bool {
        self.object_level_workload_identity || self.object_identity_rbac
    }

    /// Whether tenants are denied the controllers' own cloud identity, by either name of the field.
    pub fn has_tenant_identity(&self) -> bool {
        self.multitenant_workload_identity || self.multitenant_object_identity
    }

    /// Whether source-watcher may create and delete namespaces.
    pub fn has_namespace_manager(&self) -> bool {
        self.source_watcher.as_ref().is_some_and(|watcher| watcher.namespace_manager)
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
