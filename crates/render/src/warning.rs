//! What renders, but perhaps not as its author meant.

use serde::{Deserialize, Serialize};

/// Something that renders, but perhaps not as its author meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// What a warning is about.
    pub kind: WarningKind,
    /// Starts with the field that it is about.
    pub message: String,
}

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WarningKind {
    /// A patch selects no object.
    PatchMatchedNothing,
    /// The release has no digests for the images.
    ImagesNotPinned,
    /// The release is newer than this operator knows.
    UnknownMinor,
    /// Artifacts can be read from outside the node, with no authentication.
    ArtifactsExposed,
    /// Flux would refuse or misread the root source.
    SuspectSync,
    /// A common label hides Flux from the tools that look for it.
    HiddenByLabel,
    /// A common label is not applied.
    LabelIgnored,
    /// A patch changes what a field of the spec has set.
    PatchOverridesField,
    /// Mutual TLS shuts out the operator's events and the Helmfile controller's downloads.
    NoSpiffeIdentity,
    /// A controller has more pods than it can run.
    TooManyReplicas,
    /// The trust bundle holds no certificate.
    EmptyTrustBundle,
    /// Something that works on the pod network does not on the host network.
    LostOnHostNetwork,
    /// The controllers share a pod, and so an account.
    SharedPod,
}

impl WarningKind {
    /// The type and the reason of the condition that reports it. The condition's status is False.
    pub fn condition(self) -> (&'static str, &'static str) {
        match self {
            Self::PatchMatchedNothing => ("PatchesMatched", "NoMatch"),
            Self::ImagesNotPinned => ("ImagesPinned", "NoDigest"),
            Self::UnknownMinor => ("VersionSupported", "UnknownMinor"),
            Self::ArtifactsExposed => ("ArtifactsPrivate", "ExposedOnNode"),
            Self::SuspectSync => ("SyncWellFormed", "LikelyMistake"),
            Self::HiddenByLabel => ("Discoverable", "LabelOverridden"),
            Self::LabelIgnored => ("LabelsApplied", "ReservedLabel"),
            Self::PatchOverridesField => ("FieldsInEffect", "OverriddenByPatch"),
            Self::NoSpiffeIdentity => ("OperatorAdmitted", "MutualTLS"),
            Self::TooManyReplicas => ("ReplicasWorkable", "TooMany"),
            Self::EmptyTrustBundle => ("TrustBundleValid", "NoCertificate"),
            Self::LostOnHostNetwork => ("PodNetworkFeatures", "HostNetwork"),
            Self::SharedPod => ("ControllersIsolated", "SinglePod"),
        }
    }

    /// Whether it points at a mistake in the spec. The other kinds tell the consequence of a choice.
    pub fn is_mistake(self) -> bool {
        use WarningKind::*;
        !matches!(
            self,
            ImagesNotPinned | UnknownMinor | ArtifactsExposed | NoSpiffeIdentity | LostOnHostNetwork | SharedPod
        )
    }
}
