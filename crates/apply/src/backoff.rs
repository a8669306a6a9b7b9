//! Slowing down the repair of an object that other writers keep changing back.

use std::time::Instant;

use flux_operator_cluster::Contention;

use crate::takeover::is_hand_edit;

/// The limit for kubectl and for unknown writers. It is high because people retry, and a removal names no manager.
const REPAIRS_AGAINST_ANYONE: u32 = 100;
/// A writer may take a new name each time, so only a few are remembered.
const MOST_MANAGERS: usize = 8;

/// The repairs of one object that followed closely on each other, whoever caused them.
#[derive(Clone, Debug)]
pub(crate) struct DriftBackoff {
    against_controllers: Contention,
    against_anyone: Contention,
    pub managers: Vec<String>,
}

impl DriftBackoff {
    pub fn after_repair(previous: Option<Self>, managers: Vec<String>, now: Instant) -> Self {
        let mut backoff = previous.filter(|backoff| Some(now) < backoff.ends()).unwrap_or(Self {
            against_controllers: Contention::default(),
            against_anyone: Contention::allowing(REPAIRS_AGAINST_ANYONE),
            managers: Vec::new(),
        });
        backoff.against_anyone.record(now);
        if !managers.iter().all(|manager| is_hand_edit(manager)) {
            backoff.against_controllers.record(now);
        }
        backoff.managers.retain(|known| !managers.contains(known));
        backoff.managers.truncate(MOST_MANAGERS);
        backoff.managers.extend(managers);
        backoff.managers.sort();
        backoff
    }

    /// When the next repair is allowed, once a limit of repeated repairs is reached.
    pub fn resumes(&self) -> Option<Instant> {
        self.against_controllers.resumes().max(self.against_anyone.resumes())
    }

    pub fn ends(&self) -> Option<Instant> {
        self.against_controllers.ends().max(self.against_anyone.ends())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_take_turns_are_counted_together() {
        for (turns, expected) in
            [(&["a"][..], 4), (&["a", "b"], 4), (&["a", "kubectl-edit"], 7), (&["kubectl-edit", "kubectl-set"], 100)]
        {
            let (now, mut backoff) = (Instant::now(), None);
            let first_pause = turns.iter().cycle().take(200).position(|manager| {
                let next = DriftBackoff::after_repair(backoff.take(), vec![(*manager).into()], now);
                backoff.insert(next).resumes().is_some()
            });
            assert_eq!(first_pause, Some(expected - 1), "{turns:?}");
            assert_eq!(backoff.unwrap().managers, turns);
        }
    }
}
