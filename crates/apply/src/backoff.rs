//! Slowing down the repair of an object that another writer keeps changing back.

use std::time::{Duration, Instant};

use crate::takeover::is_hand_edit;

/// Drift that returns within this time of its repair continues a streak.
const QUIET: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const REPAIRS_AGAINST_A_CONTROLLER: u32 = 4;
/// People retry too, and the API server records no name for a removal.
const REPAIRS_AGAINST_A_PERSON: u32 = 100;

/// The repairs of one object that followed closely on each other.
#[derive(Clone, Debug)]
pub(crate) struct DriftBackoff {
    repairs: u32,
    last: Instant,
    pub managers: Vec<String>,
}

impl DriftBackoff {
    pub fn after_repair(previous: Option<Self>, managers: Vec<String>, now: Instant) -> Self {
        let running = previous.filter(|streak| now < streak.ends() && streak.managers == managers);
        Self { repairs: running.map_or(1, |streak| streak.repairs + 1), last: now, managers }
    }

    /// When the next repair may be, if this is a fight. Each pause is twice the one before.
    pub fn resumes(&self) -> Option<Instant> {
        let is_person = self.managers.iter().all(|manager| is_hand_edit(manager));
        let excess = self.repairs.checked_sub(if is_person {
            REPAIRS_AGAINST_A_PERSON
        } else {
            REPAIRS_AGAINST_A_CONTROLLER
        })?;
        Some(self.last + Duration::from_secs(1 << excess.min(10)).min(LONGEST_PAUSE))
    }

    pub fn ends(&self) -> Instant {
        self.resumes().unwrap_or(self.last) + QUIET
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_and_a_quiet_spell_ends_them() {
        let (mut now, mut streak, mut pauses) = (Instant::now(), None, Vec::new());
        for _ in 0..14 {
            let next = DriftBackoff::after_repair(streak, vec!["autoscaler".into()], now);
            pauses.push(next.resumes().map_or(0, |resumes| (resumes - now).as_secs()));
            now = next.resumes().unwrap_or(now);
            streak = Some(next);
        }
        assert_eq!(pauses, [0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        assert_eq!(DriftBackoff::after_repair(streak, vec!["autoscaler".into()], now + QUIET).resumes(), None);
    }
}
