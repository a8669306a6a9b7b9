//! An `Environment` holds what all the templates of one render share.

use crate::functions::RegexCache;
use crate::limits::Budget;
use crate::time::Time;

/// What all the templates of one render share: the limits on steps and output, the time, and chance.
pub struct Environment {
    pub(crate) budget: Budget,
    pub(crate) now: Time,
    pub(crate) random: fastrand::Rng,
    pub(crate) regexes: RegexCache,
}

impl Environment {
    /// `now` is for `ago` and `durationRound`, and `seed` for `randInt`.
    pub fn new(now: jiff::Timestamp, seed: u64) -> Self {
        Self {
            budget: Budget::default(),
            now: Time::from_nanoseconds(now.as_nanosecond()),
            random: fastrand::Rng::with_seed(seed),
            regexes: RegexCache::default(),
        }
    }
}
