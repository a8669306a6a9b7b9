//! What makes two manifests the same object.

use std::fmt;

/// The groups under `k8s.io` that the API server serves itself. Others, such as Gateway API's, are CRDs.
const BUILT_IN: [&str; 18] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// An object's identity. The API version is no part of it, because an object outlives its versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    /// Empty for the core group.
    pub group: String,
    /// The kind, such as `Deployment`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

impl ObjectId {
    /// The identity with these four parts.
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

    /// Whether it is of this group and kind.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    /// Whether it is a CustomResourceDefinition.
    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether it is a Deployment.
    pub fn is_deployment(&self) -> bool {
        self.is("apps", "Deployment")
    }

    /// Whether it is a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Whether its kind is defined by a CRD or an extension server, and not by Kubernetes itself.
    pub fn is_custom(&self) -> bool {
        self.group.contains('.') && !self.group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN.contains(&group))
    }

    /// The object's place in a render. It orders the objects under the revision and under the
    /// stored state's digest, so its values must never change. The apply crate has its own order.
    pub fn apply_rank(&self) -> u8 {
        match self.kind.as_str() {
            "Namespace" => 0,
            "CustomResourceDefinition" => 1,
            "ClusterRole" => 2,
            "Deployment" => 4,
            _ if self.group.contains('.') && !self.group.ends_with(".k8s.io") => 5,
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
    fn kinds_under_k8s_io_can_be_custom_and_their_rank_is_frozen() {
        for (group, kind, is_custom, rank) in [
            ("", "Namespace", false, 0),
            ("apiextensions.k8s.io", "CustomResourceDefinition", false, 1),
            ("rbac.authorization.k8s.io", "ClusterRole", false, 2),
            ("networking.k8s.io", "NetworkPolicy", false, 3),
            ("gateway.networking.k8s.io", "HTTPRoute", true, 3),
            ("snapshot.storage.k8s.io", "VolumeSnapshot", true, 3),
            ("apps", "Deployment", false, 4),
            ("source.toolkit.fluxcd.io", "GitRepository", true, 5),
        ] {
            let id = ObjectId::new(group, kind, "", "a");
            assert_eq!((id.is_custom(), id.apply_rank()), (is_custom, rank), "{kind}");
        }
    }

    #[test]
    fn malformed_inventory_ids_name_nothing() {
        for text in ["", "a", "a_b", "a_b_c", "a__apps_Deployment", "a_b_apps_"] {
            assert_eq!(ObjectId::from_inventory(text), None, "{text}");
        }
    }
}
