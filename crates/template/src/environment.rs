//! An `Environment` holds what all the templates of one render share.

use crate::functions::RegexCache;
use crate::limits::Budget;
use crate::placeholders::Placeholders;
use crate::time::Time;

/// What all the templates of one render share: the limits on steps and output, the time, and chance.
pub struct Environment {
    pub(crate) budget: Budget,
    pub(crate) now: Time,
    pub(crate) random: fastrand::Rng,
    pub(crate) regexes: RegexCache,
    pub(crate) placeholders: Placeholders,
}

impl Environment {
    /// `now` is for `ago` and `durationRound`, and `seed` for `randInt`.
    pub fn new(now: jiff::Timestamp, seed: u64) -> Self {
        Self {
            budget: Budget::default(),
            now: Time::from_nanoseconds(now.as_nanosecond()),
            random: fastrand::Rng::with_seed(seed),
            regexes: RegexCache::default(),
            placeholders: Placeholders::new(),
        }
    }

    /// Puts the text of [strangers](crate::Origin::Stranger) back into what was read from a template's output.
    pub fn restore(&self, value: &mut serde_json::Value) {
        self.placeholders.restore(value);
    }
}
