//! Where the objects of one kind are served.

use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
}

impl Resource {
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

    pub fn crds() -> Self {
        Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
    }

    pub fn deployments() -> Self {
        Self::new("apps/v1", "Deployment", "deployments")
    }

    pub fn pods() -> Self {
        Self::new("v1", "Pod", "pods")
    }

    pub fn cluster_role_bindings() -> Self {
        Self::new("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings")
    }

    pub fn namespaces() -> Self {
        Self::new("v1", "Namespace", "namespaces")
    }

    pub fn nodes() -> Self {
        Self::new("v1", "Node", "nodes")
    }

    pub fn config_maps() -> Self {
        Self::new("v1", "ConfigMap", "configmaps")
    }

    pub fn secrets() -> Self {
        Self::new("v1", "Secret", "secrets")
    }

    /// Secrets for the kind `Secret`, and ConfigMaps for any other.
    pub fn holding_data(kind: &str) -> Self {
        if kind == "Secret" { Self::secrets() } else { Self::config_maps() }
    }

    pub fn api_version(&self) -> String {
        api_version(&self.group, &self.version)
    }

    pub fn holds(&self, id: &ObjectId) -> bool {
        id.is(&self.group, &self.kind)
    }

    /// Items of a list and partial objects do not say what they are.
    pub(crate) fn label(&self, mut object: Object) -> Object {
        flux_operator_manifest::tree::set(&mut object, &[], "apiVersion", self.api_version());
        flux_operator_manifest::tree::set(&mut object, &[], "kind", self.kind.as_str());
        object
    }
}

pub(crate) fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}
