//! What renders, but perhaps not as its author meant.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    /// Starts with the field that it is about.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WarningKind {
    PatchMatchedNothing,
    ImagesNotPinned,
    UnknownMinor,
    ArtifactsExposed,
    SuspectSync,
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
