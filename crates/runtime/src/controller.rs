//! The one reconcile loop, on kube-runtime's `Controller`.
//!
//! A controller implements [`Reconciler`]. The harness keeps its finalizer, notices suspension and
//! requests, writes its status, publishes its events, retries after errors, and keeps each object's
//! in-memory state until the object goes or a pass panics.

mod harness;
mod pass;
mod reconciler;
mod retry;

pub use harness::Harness;
pub use pass::{Now, Outcome, Pass, Waker};
pub use reconciler::Reconciler;
pub use retry::{RetryState, Retryable};
