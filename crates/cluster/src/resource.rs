//! Where the objects of one kind are served.

use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};

/// A kind in one API version, with its name in URLs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    /// The API group. It is empty for the core group.
    pub group: String,
    /// The API version, without the group.
    pub version: String,
    /// The kind, such as `Deployment`.
    pub kind: String,
    /// The name in URLs, such as `deployments`.
    pub plural: String,
}

impl Resource {
    /// The resource of an `apiVersion` such as `apps/v1`.
    pub fn new(api_version: &str, kind: &str, plural: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural: plural.into() }
    }

    /// The resource of a typed object.
    pub fn of<K: kube::Resource<DynamicType = ()>>() -> Self {
        Self::new(&K::api_version(&()), &K::kind(&()), &K::plural(&()))
    }

    /// What a CRD defines, in its storage version.
    pub fn defined_by(crd: &Object) -> Self {
        let spec = &crd["spec"];
        Self {
            group: text(&spec["group"]).into(),
            version: text(&crd.storage_version()["name"]).into(),
            kind: text(&spec["names"]["kind"]).into(),
            plural: text(&spec["names"]["plural"]).into(),
        }
    }

    /// CustomResourceDefinitions.
    pub fn crds() -> Self {
        Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
    }

    /// Deployments.
    pub fn deployments() -> Self {
        Self::new("apps/v1", "Deployment", "deployments")
    }

    /// Pods.
    pub fn pods() -> Self {
        Self::new("v1", "Pod", "pods")
    }

    /// ClusterRoleBindings.
    pub fn cluster_role_bindings() -> Self {
        Self::new("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings")
    }

    /// Namespaces.
    pub fn namespaces() -> Self {
        Self::new("v1", "Namespace", "namespaces")
    }

    /// Nodes.
    pub fn nodes() -> Self {
        Self::new("v1", "Node", "nodes")
    }

    /// ConfigMaps.
    pub fn config_maps() -> Self {
        Self::new("v1", "ConfigMap", "configmaps")
    }

    /// Secrets.
    pub fn secrets() -> Self {
        Self::new("v1", "Secret", "secrets")
    }

    /// Secrets for the kind `Secret`, and ConfigMaps for any other.
    pub fn holding_data(kind: &str) -> Self {
        if kind == "Secret" { Self::secrets() } else { Self::config_maps() }
    }

    /// The group and the version, as in `apps/v1`.
    pub fn api_version(&self) -> String {
        api_version(&self.group, &self.version)
    }

    /// Whether the object is of this group and kind.
    pub fn holds(&self, id: &ObjectId) -> bool {
        id.is(&self.group, &self.kind)
    }

    /// Sets `apiVersion` and `kind`, which the items of a list and partial objects lack.
    pub(crate) fn label(&self, mut object: Object) -> Object {
        flux_operator_manifest::tree::set(&mut object, &[], "apiVersion", self.api_version());
        flux_operator_manifest::tree::set(&mut object, &[], "kind", self.kind.as_str());
        object
    }
}

pub(crate) fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}
