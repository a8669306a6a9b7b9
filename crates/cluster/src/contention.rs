//! Slowing down a write that another writer keeps undoing.

use std::time::{Duration, Instant};

/// A write that is needed again within this time counts as repeated.
const QUIET: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// The repeats of one write that followed closely on each other.
#[derive(Clone, Copy, Debug)]
pub struct Contention {
    allowed: u32,
    repeats: u32,
    last: Option<Instant>,
}

/// Allows four writes with no pause.
impl Default for Contention {
    fn default() -> Self {
        Self::allowing(4)
    }
}

impl Contention {
    /// Allows this many writes with no pause.
    pub const fn allowing(allowed: u32) -> Self {
        Self { allowed, repeats: 0, last: None }
    }

    /// Counts one write.
    pub fn record(&mut self, now: Instant) {
        self.repeats = if self.ends().is_some_and(|end| now < end) { self.repeats.saturating_add(1) } else { 1 };
        self.last = Some(now);
    }

    /// Counts a write and returns true, unless the write has to wait.
    pub fn admit(&mut self, now: Instant) -> bool {
        let is_free = self.paused_until(now).is_none();
        if is_free {
            self.record(now);
        }
        is_free
    }

    /// When the next write is allowed, once the allowed number is reached. Each pause is twice the one before.
    pub fn resumes(&self) -> Option<Instant> {
        let excess = self.repeats.checked_sub(self.allowed)?;
        Some(self.last? + Duration::from_secs(1 << excess.min(10)).min(LONGEST_PAUSE))
    }

    /// The end of the pause, while one lasts.
    pub fn paused_until(&self, now: Instant) -> Option<Instant> {
        self.resumes().filter(|resumes| now < *resumes)
    }

    /// When the count starts again, if no write comes before.
    pub fn ends(&self) -> Option<Instant> {
        Some(self.resumes().or(self.last)? + QUIET)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_and_a_quiet_spell_ends_them() {
        let (mut now, mut contention, mut pauses) = (Instant::now(), Contention::default(), Vec::new());
        for _ in 0..14 {
            assert!(contention.admit(now));
            let resumes = contention.paused_until(now).unwrap_or(now);
            assert!(resumes == now || !contention.admit(now));
            pauses.push((resumes - now).as_secs());
            now = resumes;
        }
        assert_eq!(pauses, [0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        contention.record(now + QUIET);
        assert_eq!(contention.resumes(), None);
    }
}
