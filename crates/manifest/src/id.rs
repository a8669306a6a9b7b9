//! What makes two manifests the same object.

use std::fmt;

/// An object's identity. The API version is no part of it, because an object outlives its versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The form that Flux inventories use: `<namespace>_<name>_<group>_<kind>`.
    pub fn to_inventory(&self) -> String {
        // Only RBAC names may hold a colon.
        let name = self.name.replace(':', "__");
        format!("{}_{name}_{}_{}", self.namespace, self.group, self.kind)
    }

    /// The reverse of [`Self::to_inventory`].
    pub fn from_inventory(text: &str) -> Option<Self> {
        let (namespace, rest) = text.split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        (!name.is_empty() && !kind.is_empty()).then(|| Self::new(group, kind, namespace, &name.replace("__", ":")))
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_deployment(&self) -> bool {
        self.is("apps", "Deployment")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Whether a CRD defines its kind.
    pub fn is_custom(&self) -> bool {
        self.group.contains('.') && !self.group.ends_with(".k8s.io")
    }

    /// Sorts objects so that each comes after what it needs. Custom resources are last.
    pub fn apply_rank(&self) -> u8 {
        match self.kind.as_str() {
            "Namespace" => 0,
            "CustomResourceDefinition" => 1,
            "ClusterRole" => 2,
            "Deployment" => 4,
            _ if self.is_custom() => 5,
            _ => 3,
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inventory_ids_round_trip() {
        for (text, id) in [
            ("_flux-system__Namespace", ObjectId::new("", "Namespace", "", "flux-system")),
            ("a_b_apps_Deployment", ObjectId::new("apps", "Deployment", "a", "b")),
            ("_system__x_y_rbac_ClusterRole", ObjectId::new("rbac", "ClusterRole", "", "system:x_y")),
        ] {
            assert_eq!(id.to_inventory(), text);
            assert_eq!(ObjectId::from_inventory(text), Some(id));
        }
    }

    #[test]
    fn malformed_inventory_ids_name_nothing() {
        for text in ["", "a", "a_b", "a_b_c", "a__apps_Deployment", "a_b_apps_"] {
            assert_eq!(ObjectId::from_inventory(text), None, "{text}");
        }
    }
}
