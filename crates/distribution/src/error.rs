//! What can go wrong between a name and a release.

use std::path::Path;

/// Why a release cannot be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a version or a range.
    #[error("{0:?} is not a version or a range; write it as 2.8.3, 2.8.x or '>=2.7 <2.9'")]
    Range(String),
    /// No release is in the range.
    #[error("no Flux release matches {range:?}; {hint}")]
    NoMatch {
        /// The range that was asked for.
        range: String,
        /// What there is instead.
        hint: String,
    },
    /// The text is not the address of an artifact.
    #[error("{0:?} is not an artifact; write it as oci://registry/repository:tag, or with @sha256:…")]
    Reference(String),
    /// A file cannot be read or written.
    #[error("{path}: {cause}")]
    File {
        /// Its path.
        path: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The bytes arrived, but are not a usable distribution.
    #[error("{0}")]
    Content(String),
    /// The registry failed or refused.
    #[error("{0}")]
    Registry(String),
    /// The registry asks not to be tried again for this long.
    #[error("the registry limits its rate, and asks for a pause of {} s", .0.as_secs())]
    Throttled(std::time::Duration),
    /// The artifact has no acceptable signature.
    #[error("{0}")]
    Signature(String),
    /// The credentials cannot be read.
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

/// For a request to a registry, whose scheme is chosen by `insecure`.
pub(crate) fn registry_error(error: impl std::error::Error + 'static) -> Error {
    network_error(error, "; if the registry has no TLS, set insecure")
}

/// For a request to any other server, whose scheme is part of its URL.
pub(crate) fn server_error(error: impl std::error::Error + 'static) -> Error {
    network_error(error, "; if the server has no TLS, begin its URL with http://")
}

/// The innermost cause, which is the one that tells what happened. The outer ones hold the URL,
/// and after a redirect to storage that is a signed one.
fn network_error(error: impl std::error::Error + 'static, hint_without_tls: &str) -> Error {
    let first: &(dyn std::error::Error + 'static) = &error;
    let cause = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string();
    let hint = match &cause {
        cause if cause.contains("InvalidContentType") => hint_without_tls,
        cause
            if cause.contains("UnknownIssuer")
                || cause.contains("CaUsedAsEndEntity")
                || cause.contains("BadSignature") =>
        {
            "; name its certificate authority in certSecretRef"
        }
        cause if cause.contains("CertificateRequired") => "; give tls.crt and tls.key in certSecretRef",
        _ => "",
    };
    Error::Registry(
        flux_operator_manifest::text::truncate(&flux_operator_manifest::url::without_credentials(&cause), 500) + hint,
    )
}
