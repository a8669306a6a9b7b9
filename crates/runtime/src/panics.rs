//! Keeping a panic in one reconcile, request or task from stopping the others.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use prometheus_client::metrics::counter::Counter;

const RESTART_PAUSE: Duration = Duration::from_secs(5);

/// Logs and counts every panic from now on. Its message is left out, because it can quote a secret.
pub(crate) fn log_and_count() -> Counter {
    let counter = Counter::default();
    let counted = counter.clone();
    std::panic::set_hook(Box::new(move |panic| {
        counted.inc();
        tracing::error!(location = panic.location().map(ToString::to_string), "panicked; this is a bug");
    }));
    counter
}

/// The result of `work`, or `None` if it panicked. The caller must then drop what `work` was changing.
pub async fn isolate<T>(work: impl Future<Output = T>) -> Option<T> {
    AssertUnwindSafe(work).catch_unwind().await.ok()
}

/// Runs a background task, and starts it again after a panic.
pub async fn supervise<Task: Future<Output = Infallible>>(start: impl Fn() -> Task) -> Infallible {
    loop {
        isolate(start()).await;
        tokio::time::sleep(RESTART_PAUSE).await;
    }
}
