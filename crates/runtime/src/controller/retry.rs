//! When a step that has failed is tried again.

use std::time::{Duration, Instant};

use crate::Backoff;

/// The longest retry delay after an API server error. It is short so that repairs resume soon after an outage.
const LONGEST_OUTAGE_DELAY: Duration = Duration::from_secs(15);

/// A failure that knows whether, and how soon, its step is worth another try.
pub trait Retryable: Clone {
    /// Whether only an edit can help, so that the step is not retried.
    fn is_stalled(&self) -> bool {
        false
    }

    /// Whether the retry delay stays short however often the step fails.
    fn is_urgent(&self) -> bool {
        true
    }
}

impl Retryable for flux_operator_cluster::Error {}

/// The last failure of one step. A pass runs for every watch event, and without this each would
/// repeat the step at once.
#[derive(Clone, Debug)]
pub struct RetryState<F> {
    backoff: Backoff,
    last: Option<(F, Option<Instant>)>,
}

impl<F: Retryable> RetryState<F> {
    /// A step that has not failed yet.
    pub fn new(backoff: Backoff) -> Self {
        Self { backoff, last: None }
    }

    /// The failure of the last try, if it failed.
    pub fn failure(&self) -> Option<&F> {
        self.last.as_ref().map(|(failure, _)| failure)
    }

    /// When the next try is due, if one is.
    pub fn retry_at(&self) -> Option<Instant> {
        self.last.as_ref().and_then(|(_, retry_at)| *retry_at)
    }

    /// Fails with the last failure until it is time to try again.
    pub fn check(&self, now: Instant) -> Result<(), F> {
        match &self.last {
            Some((failure, retry_at)) if retry_at.is_none_or(|retry_at| now < retry_at) => Err(failure.clone()),
            _ => Ok(()),
        }
    }

    /// Remembers the result of a try that has just ended, and returns it.
    pub fn record<T>(&mut self, result: Result<T, F>) -> Result<T, F> {
        match &result {
            Ok(_) => self.clear(),
            Err(failure) => {
                let longest = if failure.is_urgent() { LONGEST_OUTAGE_DELAY } else { Duration::MAX };
                let retry_at = (!failure.is_stalled()).then(|| Instant::now() + self.backoff.fail().min(longest));
                self.last = Some((failure.clone(), retry_at));
            }
        }
        result
    }

    /// Runs `step` and records its result, unless the last failure is not yet due for a retry.
    pub async fn attempt<T>(&mut self, step: impl Future<Output = Result<T, F>>) -> Result<T, F> {
        self.check(Instant::now())?;
        self.record(step.await)
    }

    /// Forgets the failure, so that the step is tried at once.
    pub fn clear(&mut self) {
        self.backoff.reset();
        self.last = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug, PartialEq)]
    struct Fault {
        is_stalled: bool,
        is_urgent: bool,
    }

    impl Retryable for Fault {
        fn is_stalled(&self) -> bool {
            self.is_stalled
        }

        fn is_urgent(&self) -> bool {
            self.is_urgent
        }
    }

    #[test]
    fn a_failure_stands_for_as_long_as_its_kind_says() {
        for (is_stalled, is_urgent, stands) in
            [(false, true, [true, false, false]), (false, false, [true, true, false]), (true, false, [true; 3])]
        {
            let mut retry = RetryState::new(Backoff::new(Duration::from_mins(1), Duration::from_mins(1)));
            let _ = retry.record::<()>(Err(Fault { is_stalled, is_urgent }));
            assert_eq!(
                [5, 30, 90].map(|seconds| retry.check(Instant::now() + Duration::from_secs(seconds)).is_err()),
                stands
            );
            assert_eq!((retry.record(Ok(())), retry.check(Instant::now())), (Ok(()), Ok(())));
        }
    }
}
