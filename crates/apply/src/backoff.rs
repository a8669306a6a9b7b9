//! Slowing down the repair of an object that another writer keeps changing back.

use std::time::{Duration, Instant};

use crate::takeover::is_hand_edit;

/// Drift that returns within this time of its repair counts as repeated.
const QUIET: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const REPAIRS_AGAINST_A_CONTROLLER: u32 = 4;
/// The limit for kubectl and for unknown writers. It is high because people retry, and a removal names no manager.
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
        let running = previous.filter(|backoff| now < backoff.ends() && backoff.managers == managers);
        Self { repairs: running.map_or(1, |backoff| backoff.repairs + 1), last: now, managers }
    }

    /// When the next repair is allowed, once the limit of repeated repairs is reached. Each pause is twice the one
    /// before.
    pub fn resumes(&self) -> Option<Instant> {
        let is_person = self.managers.iter().all(|manager| is_hand_edit(manager));
        let limit = if is_person { REPAIRS_AGAINST_A_PERSON } else { REPAIRS_AGAINST_A_CONTROLLER };
        let excess = self.repairs.checked_sub(limit)?;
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
        let (mut now, mut backoff, mut pauses) = (Instant::now(), None, Vec::new());
        for _ in 0..14 {
            let next = DriftBackoff::after_repair(backoff, vec!["autoscaler".into()], now);
            pauses.push(next.resumes().map_or(0, |resumes| (resumes - now).as_secs()));
            now = next.resumes().unwrap_or(now);
            backoff = Some(next);
        }
        assert_eq!(pauses, [0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        assert_eq!(DriftBackoff::after_repair(backoff, vec!["autoscaler".into()], now + QUIET).resumes(), None);
    }
}
