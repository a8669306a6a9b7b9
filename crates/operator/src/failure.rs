//! Why a step failed, and when it is tried again.

use flux_operator_api::FieldError;
use flux_operator_apply::Cause;
use flux_operator_manifest::ObjectId;
use flux_operator_runtime::controller::Retryable;

/// Why a step has failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// The cause, as conditions and metrics name it.
    pub reason: Reason,
    /// The cause, for people.
    pub message: String,
    /// When the step is tried again.
    pub retry: Retry,
    /// The object that caused the failure. When it is replaced or deleted, a failed change is retried at once.
    pub blocker: Option<Box<ObjectId>>,
    /// Whether only the spec's version was refused, and the rest of it is applied.
    pub(crate) is_rest_applied: bool,
}

/// These names are the `reason` of conditions and events, and a label of metrics.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// Taking over would lose settings, and waits for acceptance.
    AdoptionHeld,
    /// The artifact cannot be had, and there is no copy.
    ArtifactFailed,
    /// The spec is invalid, a patch fails, or no release matches.
    BuildFailed,
    /// A newer minor of Flux is running.
    DowngradeRefused,
    /// A controller or the root sync is unhealthy.
    HealthCheckFailed,
    /// Stored objects could not be rewritten in their new API version.
    MigrationFailed,
    /// The API server refused a request, or did not answer.
    ReconciliationFailed,
    /// A change was undone.
    RolledBack,
    /// A step of the deletion failed.
    UninstallFailed,
    /// The new CRDs lack a field that an object uses.
    UpgradeHeld,
    /// A move of the root sync has dropped objects, which stay until that is accepted.
    PruneHeld,
    /// A missing or emptied ConfigMap would change the root sync.
    RootChangeHeld,
    /// The operator's own account may not do all that the instance needs.
    MissingRights,
}

/// When a step that has failed is tried again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// The API server is having trouble.
    Soon,
    /// After a delay that doubles each time.
    WithBackoff,
    /// Only a new spec or artifact can help.
    Stalled,
}

impl Reason {
    /// The word that users see.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::AdoptionHeld => "AdoptionHeld",
            Self::ArtifactFailed => "ArtifactFailed",
            Self::BuildFailed => "BuildFailed",
            Self::DowngradeRefused => "DowngradeRefused",
            Self::HealthCheckFailed => "HealthCheckFailed",
            Self::MigrationFailed => "MigrationFailed",
            Self::MissingRights => "MissingRights",
            Self::PruneHeld => "PruneHeld",
            Self::ReconciliationFailed => "ReconciliationFailed",
            Self::RolledBack => "RolledBack",
            Self::RootChangeHeld => "RootChangeHeld",
            Self::UninstallFailed => "UninstallFailed",
            Self::UpgradeHeld => "UpgradeHeld",
        }
    }
}

impl Failure {
    /// A failure that no one object is the cause of.
    pub fn new(reason: Reason, retry: Retry, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), retry, blocker: None, is_rest_applied: false }
    }

    /// Whether it is the root sync's, and so says nothing about the controllers.
    pub(crate) fn is_about_root(&self) -> bool {
        self.blocker.as_deref().is_some_and(flux_operator_flux::is_flux_object)
    }

    pub(crate) fn rolled_back(message: &str) -> Self {
        Self::new(Reason::RolledBack, Retry::Stalled, message)
    }

    pub(crate) fn of_dry_run(error: flux_operator_apply::Error) -> Self {
        let says = |words: &[&str]| words.iter().any(|words| error.to_string().contains(words));
        let advice = match says(&["immutable", "cannot change", "can not be less"]) {
            true if says(&["spec.selector"]) => {
                ". `flux-operator adopt flux` prints a spec that keeps the selector; or delete that object so that it is made anew"
            }
            true => ". Undo the edit, or delete that object so that it is made anew",
            false => "",
        };
        let failure = Self::from(error).context("nothing was changed, because the dry run failed");
        Self { message: failure.message.trim_end().to_owned() + advice, ..failure }
    }

    /// Prefixes the message with what was being done.
    pub fn context(self, doing: impl std::fmt::Display) -> Self {
        Self { message: format!("{doing}: {}", self.message), ..self }
    }

    /// For `map_err`: converts an error, and says what was being done.
    pub(crate) fn during<E: Into<Self>>(doing: impl std::fmt::Display) -> impl FnOnce(E) -> Self {
        move |error| error.into().context(doing)
    }

    /// The same failure under another reason.
    pub fn because(self, reason: Reason) -> Self {
        Self { reason, ..self }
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
        Self::new(Reason::BuildFailed, Retry::Stalled, error)
    }
}

impl From<flux_operator_cluster::Error> for Failure {
    fn from(error: flux_operator_cluster::Error) -> Self {
        let retry = if error.is_transient() || error.is_conflict() { Retry::Soon } else { Retry::WithBackoff };
        Self::new(Reason::ReconciliationFailed, retry, error)
    }
}

impl From<flux_operator_apply::Error> for Failure {
    fn from(error: flux_operator_apply::Error) -> Self {
        let failure = match error.cause {
            Cause::Cluster(cause) => Self::from(cause),
            cause @ Cause::VersionDropped(_) => Self::new(Reason::DowngradeRefused, Retry::WithBackoff, cause),
            cause => Self::new(Reason::ReconciliationFailed, Retry::WithBackoff, cause),
        };
        Self { blocker: Some(error.id.clone()), ..failure.context(error.id) }
    }
}

impl Retryable for Failure {
    fn is_stalled(&self) -> bool {
        self.retry == Retry::Stalled
    }

    fn is_urgent(&self) -> bool {
        self.retry == Retry::Soon
    }
}
