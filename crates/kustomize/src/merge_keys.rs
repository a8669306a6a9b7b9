//! Which lists merge, and by which keys. Kustomize takes this from Kubernetes 1.21's schema, so a
//! list that became mergeable later is replaced, as is every list of a custom resource.

use flux_operator_manifest::Object;

/// A place in an object, as far as merging cares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// Holds no list that merges.
    Opaque,
    Workload,
    WorkloadSpec,
    PodTemplate,
    PodSpec,
    Container,
    EphemeralContainer,
    Volume,
    EphemeralVolume,
    Service,
    ServiceSpec,
    ServiceAccount,
    OtherBuiltIn,
    Metadata,
    Status,
}

impl Shape {
    pub fn of(object: &Object) -> Self {
        match (object.api_version(), object.kind()) {
            ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet") => Self::Workload,
            ("v1", "Service") => Self::Service,
            ("v1", "ServiceAccount") => Self::ServiceAccount,
            ("v1" | "rbac.authorization.k8s.io/v1" | "networking.k8s.io/v1" | "apiextensions.k8s.io/v1", _) => {
                Self::OtherBuiltIn
            }
            _ => Self::Opaque,
        }
    }

    /// The shape of a field's value (of its items, for a list), and the keys of a list that
    /// merges. A list of scalars merges with no keys.
    pub fn field(self, name: &str) -> (Self, Option<&'static [&'static str]>) {
        use Shape::*;
        match (self, name) {
            (Workload | PodTemplate | Service | ServiceAccount | OtherBuiltIn, "metadata") => (Metadata, None),
            (Workload | Service, "status") => (Status, None),
            (Workload, "spec") => (WorkloadSpec, None),
            (WorkloadSpec, "template") => (PodTemplate, None),
            (PodTemplate, "spec") => (PodSpec, None),
            (Service, "spec") => (ServiceSpec, None),
            (Volume, "ephemeral") => (EphemeralVolume, None),
            (EphemeralVolume, "volumeClaimTemplate") => (OtherBuiltIn, None),
            (Metadata, "finalizers") => (Opaque, Some(&[])),
            (Metadata, "ownerReferences") => (Opaque, Some(&["uid"])),
            (Status, "conditions") => (Opaque, Some(&["type"])),
            (PodSpec, "containers" | "initContainers") => (Container, Some(&["name"])),
            (PodSpec, "ephemeralContainers") => (EphemeralContainer, Some(&["name"])),
            (PodSpec, "volumes") => (Volume, Some(&["name"])),
            (PodSpec, "hostAliases") => (Opaque, Some(&["ip"])),
            (PodSpec, "topologySpreadConstraints") => (Opaque, Some(&["topologyKey", "whenUnsatisfiable"])),
            (PodSpec, "imagePullSecrets") | (ServiceAccount, "secrets") => (Opaque, Some(&["name"])),
            (Container | EphemeralContainer, "env") => (Opaque, Some(&["name"])),
            (Container | EphemeralContainer, "volumeMounts") => (Opaque, Some(&["mountPath"])),
            (Container | EphemeralContainer, "volumeDevices") => (Opaque, Some(&["devicePath"])),
            (Container, "ports") => (Opaque, Some(&["containerPort", "protocol"])),
            (ServiceSpec, "ports") => (Opaque, Some(&["port", "protocol"])),
            _ => (Opaque, None),
        }
    }
}
