//! Which Helmfile may start a Job next. Nothing here does I/O or reads a clock.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use flux_operator_manifest::ObjectId;

/// A Helmfile that has not asked again for this long no longer waits.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);

pub struct Queue {
    limit: usize,
    /// When each waiting Helmfile first asked, and when it last did.
    waiting: BTreeMap<ObjectId, (Instant, Instant)>,
    /// Those that have been let in, and whose status may not show their Job yet.
    admitted: BTreeSet<ObjectId>,
}

impl Queue {
    pub fn new(limit: usize) -> Self {
        Self { limit, waiting: BTreeMap::new(), admitted: BTreeSet::new() }
    }

    /// Whether this Helmfile may start now. `running` are those whose status names a Job.
    pub fn admit(&mut self, id: &ObjectId, running: &[ObjectId], now: Instant) -> bool {
        self.waiting.entry(id.clone()).or_insert((now, now)).1 = now;
        let is_next = self.next(running, now).contains(id);
        if is_next {
            self.waiting.remove(id);
            self.admitted.insert(id.clone());
        }
        is_next
    }

    /// Ends a Helmfile's pass. It keeps its place only if it has asked since `began`.
    pub fn end_pass(&mut self, id: &ObjectId, began: Instant) {
        self.admitted.remove(id);
        if self.waiting.get(id).is_some_and(|(_, asked)| *asked < began) {
            self.waiting.remove(id);
        }
    }

    /// The Helmfiles that get the free slots. Each goes to the namespace with the fewest runs, and there to the one
    /// that has waited longest. No namespace gets more than half, because a run may last for hours.
    pub fn next(&mut self, running: &[ObjectId], now: Instant) -> Vec<ObjectId> {
        self.waiting.retain(|_, (_, asked)| now.duration_since(*asked) < FORGOTTEN_AFTER);
        let (active, mut counts) = (BTreeSet::from_iter(running.iter().chain(&self.admitted)), BTreeMap::new());
        active.iter().for_each(|id| *counts.entry(id.namespace.as_str()).or_insert(0) += 1);
        let mut chosen = Vec::new();
        while active.len() + chosen.len() < self.limit {
            let count = |id: &ObjectId| counts.get(id.namespace.as_str()).copied().unwrap_or(0);
            let eligible =
                self.waiting.iter().filter(|(id, _)| !chosen.contains(*id) && count(id) < self.limit.div_ceil(2));
            let Some((id, _)) = eligible.min_by_key(|(id, (since, _))| (count(id), *since)) else { break };
            *counts.entry(id.namespace.as_str()).or_insert(0) += 1;
            chosen.push(id.clone());
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(names: &str) -> Vec<ObjectId> {
        names.split_whitespace().map(|name| ObjectId::new("", "", &name[..1], name)).collect()
    }

    #[test]
    fn a_free_slot_goes_to_the_namespace_with_the_fewest_runs_and_none_gets_more_than_half() {
        for (running, waiting, expected) in [
            ("", "a1 a2 a3", "a1 a2"),
            ("a1", "a2 a3 b1 b2 b3", "b1 a2 b2"),
            ("a1 b1 b2", "a2 c1", "c1"),
            ("a1 a2 b1 b2", "c1", ""),
        ] {
            let (mut queue, start) = (Queue::new(4), Instant::now());
            for (index, id) in ids(waiting).iter().enumerate() {
                assert!(!queue.admit(id, &ids("x1 x2 y1 y2"), start + Duration::from_millis(index as u64)));
            }
            assert_eq!(queue.next(&ids(running), start), ids(expected), "{running}");
            assert_eq!(queue.next(&[], start + 2 * FORGOTTEN_AFTER), []);
        }
    }
}
