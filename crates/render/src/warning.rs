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
