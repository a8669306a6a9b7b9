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
        }
    }
}
