//! Pauses that double after each failure.

use std::time::Duration;

/// The pauses after the failures of one step.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    failures: u32,
}

impl Backoff {
    /// The first pause is `shortest`, and none is longer than `longest`.
    pub fn new(shortest: Duration, longest: Duration) -> Self {
        Self { shortest, longest, failures: 0 }
    }

    /// Counts a failure, and gives the pause after it.
    pub fn fail(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        self.shortest.saturating_mul(1 << (self.failures - 1).min(30)).min(self.longest)
    }

    /// Starts again from the shortest pause.
    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_limit_and_starts_over() {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(5));
        let pauses: Vec<u64> = (0..100).map(|_| backoff.fail().as_secs()).collect();
        assert_eq!((&pauses[..4], pauses[99]), (&[1, 2, 4, 5][..], 5));
        backoff.reset();
        assert_eq!(backoff.fail().as_secs(), 1);
    }
}
