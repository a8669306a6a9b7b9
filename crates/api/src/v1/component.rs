//! Flux's controllers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Component {
    #[serde(rename = "source-controller")]
    Source,
    #[serde(rename = "kustomize-controller")]
    Kustomize,
    #[serde(rename = "helm-controller")]
    Helm,
    #[serde(rename = "notification-controller")]
    Notification,
    #[serde(rename = "image-reflector-controller")]
    ImageReflector,
    #[serde(rename = "image-automation-controller")]
    ImageAutomation,
    #[serde(rename = "source-watcher")]
    SourceWatcher,
}

impl Component {
    pub const DEFAULT: [Self; 4] = [Self::Source, Self::Kustomize, Self::Helm, Self::Notification];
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
        super::word(self)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|component| component.name() == name)
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}
