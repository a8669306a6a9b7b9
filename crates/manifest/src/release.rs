//! One Flux release, as a distribution hands it to the renderer.

use std::collections::BTreeMap;
use std::fmt;

use semver::Version;

/// The annotation on a CRD that came with a shard's release, which is newer than the main one.
/// Such a CRD never goes back, even by a patch.
pub const CRD_AHEAD: &str = "fluxcd.controlplane.io/aheadOfControllers";

/// The files of one Flux release, unparsed, so that only the components in use cost anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    /// The Flux version.
    pub version: Version,
    /// YAML text by file stem: one for each component, `rbac` and `policies`.
    pub manifests: BTreeMap<String, String>,
    /// YAML text of the image digest lists, by variant.
    pub image_lists: BTreeMap<String, String>,
}

impl Release {
    /// A release with no files yet.
    pub fn empty(version: Version) -> Self {
        Self { version, manifests: BTreeMap::new(), image_lists: BTreeMap::new() }
    }
}

/// A release series such as 2.8. Flux changes APIs only between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor(pub u64, pub u64);

impl From<&Version> for Minor {
    fn from(version: &Version) -> Self {
        Self(version.major, version.minor)
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Reads `2.8.3`, `v2.8.3` or the revision `v2.8.3@sha256:…`.
pub fn parse_version(text: &str) -> Option<Version> {
    let version = text.split('@').next()?;
    Version::parse(version.strip_prefix('v').unwrap_or(version)).ok()
}
