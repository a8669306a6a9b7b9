//! What can go wrong between a name and a release.

use std::path::Path;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0:?} is not a version or a range; write it as 2.8.3, 2.8.x or '>=2.7 <2.9'")]
    Range(String),
    #[error("no Flux release matches {range:?}; {hint}")]
    NoMatch { range: String, hint: String },
    #[error("{0:?} is not an artifact; write it as oci://registry/repository:tag, or with @sha256:…")]
    Reference(String),
    #[error("{path}: {cause}")]
    File { path: String, cause: std::io::Error },
    /// The bytes arrived, but are not a usable distribution.
    #[error("{0}")]
    Content(String),
    #[error("{0}")]
    Registry(String),
    #[error("{0}")]
    Signature(String),
    #[error("the Docker config {0}")]
    Credentials(String),
}

impl Error {
    pub(crate) fn at(path: impl AsRef<Path>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.as_ref().display().to_string(), cause }
    }

    /// Whether `spec.distribution.version` is the field to change.
    pub fn is_about_version(&self) -> bool {
        matches!(self, Self::Range(_) | Self::NoMatch { .. })
    }
}
