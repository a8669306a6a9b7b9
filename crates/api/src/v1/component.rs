//! Flux's controllers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of Flux's controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Component {
    /// Fetches repositories, artifacts and charts.
    #[serde(rename = "source-controller")]
    Source,
    /// Applies Kustomizations.
    #[serde(rename = "kustomize-controller")]
    Kustomize,
    /// Installs HelmReleases.
    #[serde(rename = "helm-controller")]
    Helm,
    /// Sends alerts and receives webhooks.
    #[serde(rename = "notification-controller")]
    Notification,
    /// Scans image repositories.
    #[serde(rename = "image-reflector-controller")]
    ImageReflector,
    /// Commits image updates to Git.
    #[serde(rename = "image-automation-controller")]
    ImageAutomation,
    /// Composes artifacts from other sources.
    #[serde(rename = "source-watcher")]
    SourceWatcher,
}

impl Component {
    /// The controllers of an instance that lists none.
    pub const DEFAULT: [Self; 4] = [Self::Source, Self::Kustomize, Self::Helm, Self::Notification];
    /// Every controller, in the order in which Flux lists them.
    pub const ALL: [Self; 7] = [
        Self::Source,
        Self::Kustomize,
        Self::Helm,
        Self::Notification,
        Self::ImageReflector,
        Self::ImageAutomation,
        Self::SourceWatcher,
    ];

    /// The name of its Deployment, its ServiceAccount and its image.
    pub fn name(self) -> String {
        word(self)
    }

    /// Whether it serves artifacts. Only the leader of such a controller does, so a second pod never becomes ready.
    pub fn serves_artifacts(self) -> bool {
        matches!(self, Self::Source | Self::SourceWatcher)
    }

    /// The controller with this [`Self::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|component| component.name() == name)
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

/// The word that stands for an enum's variant in the API.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
