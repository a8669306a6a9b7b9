//! Why a set is not ready.

use flux_operator_api::FieldError;
use flux_operator_api::condition::Readiness;
use flux_operator_apply::Cause;
use flux_operator_runtime::controller::Retryable;

pub(crate) const BUILD_FAILED: &str = "BuildFailed";
pub(crate) const DEPENDENCY_NOT_READY: &str = "DependencyNotReady";
pub(crate) const FAILED: &str = "ReconciliationFailed";
pub(crate) const INPUTS_NOT_READY: &str = "InputsNotReady";
pub(crate) const INVALID_EXPRESSION: &str = "InvalidCELExpression";
pub(crate) const PRUNE_HELD: &str = "PruneHeld";

/// Why a set is not ready.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// The reason of `Ready`.
    pub reason: &'static str,
    /// What is wrong, for people.
    pub message: String,
    is_outage: bool,
}

impl Failure {
    pub(crate) fn new(reason: &'static str, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), is_outage: false }
    }

    pub(crate) fn of_build(message: impl ToString) -> Self {
        Self::new(BUILD_FAILED, message)
    }

    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Whether the set only waits for something else, and has tried nothing.
    pub(crate) fn is_waiting(&self) -> bool {
        [DEPENDENCY_NOT_READY, INPUTS_NOT_READY].contains(&self.reason)
    }

    pub(crate) fn readiness(&self) -> Readiness {
        Readiness::failed(self.reason, &self.message, self.is_stalled())
    }
}

impl Retryable for Failure {
    fn is_stalled(&self) -> bool {
        [BUILD_FAILED, INVALID_EXPRESSION, PRUNE_HELD].contains(&self.reason)
    }

    fn is_urgent(&self) -> bool {
        self.is_outage
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<FieldError> for Failure {
    fn from(error: FieldError) -> Self {
        Self::of_build(error)
    }
}

impl From<flux_operator_cluster::Error> for Failure {
    fn from(error: flux_operator_cluster::Error) -> Self {
        // The API server answers 500 to an object that does not fit its schema.
        let is_outage = error.is_transient() && !error.to_string().contains("typed patch object");
        Self { is_outage, ..Self::new(FAILED, error) }
    }
}

impl From<flux_operator_apply::Error> for Failure {
    fn from(error: flux_operator_apply::Error) -> Self {
        match error.cause {
            Cause::Cluster(cause) => Self::from(cause).within(error.id),
            _ => Self::new(FAILED, error),
        }
    }
}
