//! How a call fails.

/// Why a request has failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no usable kubeconfig or other setting.
    #[error("cannot load the Kubernetes configuration: {0}")]
    Config(String),
    /// The API server said no.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        code: u16,
        /// The API server's own message.
        message: String,
    },
    /// The kind, or this version of it, does not exist.
    #[error("the API server does not serve {0}")]
    NotServed(String),
    /// There was no answer, or none that could be read.
    #[error("no usable answer from the API server: {0}")]
    Unreachable(String),
    /// The name cannot be part of a request, so none was sent.
    #[error("{0:?} cannot be the name of an object")]
    BadName(String),
    /// The write was not sent, because the Lease may have been lost.
    #[error("this replica is no longer the leader")]
    Fenced,
}

impl Error {
    /// Whether the API server refused with this HTTP status.
    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    /// Whether someone else has written first.
    pub fn is_conflict(&self) -> bool {
        self.has_code(409)
    }

    /// Whether the same call may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Refused { code: 429 | 500.., .. })
    }

    pub(crate) fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::Unreachable(cause.to_string())
    }
}
