//! How a call fails.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot load the Kubernetes configuration: {0}")]
    Config(String),
    /// The API server said no.
    #[error("{message}")]
    Refused { code: u16, message: String },
    #[error("the API server does not serve {0}")]
    NotServed(String),
    #[error("no usable answer from the API server: {0}")]
    Unreachable(String),
    #[error("{0:?} cannot be the name of an object")]
    BadName(String),
    #[error("this replica is no longer the leader")]
    Fenced,
}

impl Error {
    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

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
