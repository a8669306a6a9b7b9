//! What the controller and a Job tell each other. The Job itself holds both, so neither is lost
//! with the controller.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::api::Release;

/// The runner's variable with its [`Order`].
pub const ORDER: &str = "FLUX_HELMFILE_ORDER";
pub const WORK_FOLDER: &str = "/work";
/// Holds the token that the run shows to the controller. The kubelet makes it, for this Job alone.
pub const TOKEN_FOLDER: &str = "/pass";
pub const TOKEN_FILE: &str = "token";
pub const KEY_FOLDER: &str = "/keys";
pub const KEY_FILE: &str = "age.agekey";

/// One of the folders above. `FLUX_HELMFILE_ROOT` moves them all, for a run outside a pod.
pub fn folder(path: &str) -> PathBuf {
    let mut whole = std::env::var_os("FLUX_HELMFILE_ROOT").unwrap_or_default();
    whole.push(path);
    whole.into()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Order {
    pub task: Task,
    /// This run's address at the controller: GET for the artifact, POST for a [`Report`].
    pub url: String,
    pub namespace: String,
    pub account: String,
    pub timeout_seconds: u64,
    pub generation: Option<i64>,
    pub requested_at: String,
    pub revision: String,
    pub digest: String,
    /// A digest of the spec and the artifact.
    pub inputs: String,
    /// A digest of the artifact, the path and the environment.
    pub content: String,
    /// Whether that content is what was last applied.
    pub is_repeat: bool,
    pub path: String,
    pub environment: String,
    pub key_secret: Option<String>,
    /// The releases to uninstall, or for another task those that the object has so far.
    pub releases: Vec<Release>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// Upgrade what has changed or drifted.
    #[default]
    Apply,
    /// Upgrade everything.
    Sync,
    Uninstall,
}

/// What a run tells the controller. A tenant's code can forge it, so it affects only the tenant's own object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// After a success, all that the file has. Otherwise only those that the run installs or has
    /// changed: a release that a faulty file merely names is someone else's.
    pub releases: Vec<Release>,
    /// In the file, but turned off.
    pub unmanaged: Vec<Release>,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// With a line for each release that changed.
    Succeeded(Vec<String>),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
}

/// These names are the `reason` of Ready.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    ArtifactFailed,
    DecryptionFailed,
    RenderFailed,
    NoReleases,
    PermissionDenied,
    ApplyFailed,
    UninstallFailed,
    TimedOut,
    Interrupted,
}

impl Reason {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { reason: self, message: message.to_string() }
    }
}
