//! The address of an artifact in a registry.

use flux_operator_manifest::url::masked;
use oci_client::Reference;

use crate::Error;

/// The address of an artifact.
#[derive(Clone, Debug)]
pub struct Artifact(pub(super) Reference);

impl std::str::FromStr for Artifact {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let reference = url.strip_prefix("oci://").and_then(|reference| reference.parse().ok());
        reference.map(Self).ok_or_else(|| Error::Reference(masked(url)))
    }
}

impl std::fmt::Display for Artifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "oci://{}", self.0)
    }
}

impl Artifact {
    /// The registry's host, and its port if it has one.
    pub fn registry(&self) -> &str {
        self.0.registry()
    }

    /// The same repository under another tag.
    pub fn with_tag(&self, tag: &str) -> Self {
        Self(Reference::with_tag(self.0.registry().into(), self.0.repository().into(), tag.into()))
    }
}
