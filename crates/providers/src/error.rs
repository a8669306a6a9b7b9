//! Why there is no listing.

use flux_operator_api::FieldError;
use jiff::Timestamp;

/// Why there is no listing. No message quotes a credential or the body of a reply.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Only an edit of the spec can help.
    #[error(transparent)]
    Spec(#[from] FieldError),
    /// The service, the network or the credentials failed.
    #[error("{0}")]
    Failed(String),
    /// The service has asked not to be called before this time.
    #[error("the service limits its rate, so no request is sent until {0:.0}")]
    Limited(Timestamp),
}

impl Error {
    pub(crate) fn failed(problem: impl ToString) -> Self {
        Self::Failed(problem.to_string())
    }

    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Failed(problem) => Self::Failed(format!("{place}: {problem}")),
            other => other,
        }
    }
}

impl From<flux_operator_distribution::Error> for Error {
    fn from(error: flux_operator_distribution::Error) -> Self {
        Self::failed(error)
    }
}
