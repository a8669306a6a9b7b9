//! What a controller supplies to the harness.

use flux_operator_api::condition::Readiness;
use flux_operator_api::keys;
use flux_operator_cluster::{Error, View};
use flux_operator_manifest::Object;

use super::pass::{Outcome, Pass};

/// The logic of one controller. An error from a pass is logged, and the pass is retried soon.
pub trait Reconciler: Send + Sync + 'static {
    /// What is kept in memory for one object between passes.
    type Local: Send + 'static;
    /// It is put on an object before its first pass, and taken off once it is finalized.
    const FINALIZER: &'static str;
    /// How many objects are reconciled at once.
    const CONCURRENCY: u16;
    /// The annotations whose change is a request, as an edit of the spec is.
    const REQUESTS: &'static [&'static str] = &[keys::REQUESTED_AT];
    /// Whether every pass starts from a fresh read. One over an object that is being deleted always does.
    const READS_FRESH: bool = false;

    /// As [`Self::CONCURRENCY`], for a controller that has a flag for it.
    fn concurrency(&self) -> u16 {
        Self::CONCURRENCY
    }

    /// The in-memory state for an object that is new to this process, or whose last pass panicked.
    fn start(&self, object: &Object) -> Self::Local;

    /// Runs one pass over an object that is neither suspended nor being deleted.
    fn reconcile(
        &self,
        pass: &mut Pass<'_>,
        local: &mut Self::Local,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send;

    /// Runs one pass over an object that is being deleted, whether or not it is suspended.
    fn finalize(
        &self,
        pass: &mut Pass<'_>,
        local: &mut Self::Local,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send;

    /// The outcome for an object that the annotation `fluxcd.controlplane.io/reconcile` suspends.
    /// `None` means that the kind does not have this annotation.
    fn suspend(&self, _pass: &Pass<'_>, _local: &mut Self::Local) -> Option<Outcome> {
        None
    }

    /// The outcome for a pass that ended in an error.
    fn fail(&self, _pass: &Pass<'_>, _local: &mut Self::Local, _error: Error) -> Outcome {
        Outcome::default()
    }

    /// Why this process does not reconcile the object. It then gets that status, and no finalizer.
    fn refusal(&self, _object: &Object) -> Option<Readiness> {
        None
    }

    /// Runs after any object of the kind has changed or gone, for work that spans all of them, such as metrics.
    fn observe(&self, _view: &View) {}
}
