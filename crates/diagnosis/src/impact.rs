//! What each cause blocks.

use std::collections::{BTreeMap, HashMap, VecDeque};

use flux_operator_manifest::ObjectId;

use crate::finding::{Blocked, Finding, Ref};

/// Many causes can each block the same thousands of objects, so all findings together list only this many.
const MAX_BLOCKED: usize = 50_000;
/// Past that, a finding still lists this many.
const LEAST_BLOCKED: usize = 12;

/// The two ways in which an object suffers, which spread along different links.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Harm {
    /// It does not become Ready, so whatever waits for that waits too.
    pub is_unready: bool,
    /// It passes no change on.
    pub is_stale: bool,
}

impl Harm {
    pub const BOTH: Self = Self { is_unready: true, is_stale: true };
    pub const UNREADY: Self = Self { is_unready: true, is_stale: false };
    pub const STALE: Self = Self { is_unready: false, is_stale: true };
    /// It suffers, and nothing beyond it does.
    pub const CONTAINED: Self = Self { is_unready: false, is_stale: false };
}

/// How one object relies on another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// It applies nothing until the other is ready.
    Waits,
    /// It has applied, and is not ready until the other is.
    Checks,
    /// It reads the other, and goes on with the old content.
    Reads,
    /// The other applies it. It goes on with its old spec, so its own objects still get their changes.
    AppliedBy,
}

impl Link {
    fn spread(self, harm: Harm) -> Option<Harm> {
        match self {
            Self::Waits => harm.is_unready.then_some(Harm::BOTH),
            Self::Checks => harm.is_unready.then_some(Harm::UNREADY),
            Self::Reads => harm.is_stale.then_some(Harm::STALE),
            Self::AppliedBy => harm.is_stale.then_some(Harm::CONTAINED),
        }
    }
}

/// The causes, and the links along which they spread.
#[derive(Default)]
pub struct Impact {
    /// For each object, those that rely on it.
    reliers: HashMap<ObjectId, Vec<(ObjectId, Link)>>,
    /// By reason and group: each cause, with the objects that it harms directly.
    causes: BTreeMap<(String, String), Cause>,
}

type Cause = (Finding, Vec<(ObjectId, Harm)>);

impl Impact {
    pub fn link(&mut self, relier: &ObjectId, link: Link, target: &ObjectId) {
        if relier != target {
            self.reliers.entry(target.clone()).or_default().push((relier.clone(), link));
        }
    }

    /// Notes that a cause harms an object, which may be the cause itself.
    pub fn add(&mut self, finding: Finding, victim: &ObjectId, harm: Harm) {
        let key = (finding.reason.clone(), finding.group.clone().unwrap_or_else(|| finding.cause.0.to_inventory()));
        let (known, victims) = self.causes.entry(key).or_insert_with(|| (finding.clone(), Vec::new()));
        // Each victim may need a command of its own, but a fix stays short.
        let room = 5_usize.saturating_sub(known.commands.len());
        let further =
            Vec::from_iter(finding.commands.into_iter().filter(|command| !known.commands.contains(command)).take(room));
        known.commands.extend(further);
        victims.push((victim.clone(), harm));
    }

    /// Follows each cause along the links, and keeps those that reach an object that `matters`.
    pub fn spread(self, matters: impl Fn(&ObjectId, Harm) -> bool) -> Vec<Finding> {
        let mut room = MAX_BLOCKED;
        let spread = |(mut finding, mut victims): Cause| {
            let cause = finding.cause.0.clone();
            // Something that links to the cause suffers from it, even if it has not reported so itself.
            if victims.iter().all(|(victim, _)| *victim != cause) {
                victims.insert(0, (cause.clone(), Harm::UNREADY));
            }
            let mut queue = VecDeque::from_iter(victims.iter().map(|(victim, harm)| (victim, *harm, &cause)));
            let mut reached = HashMap::<&ObjectId, Harm>::new();
            while let Some((id, harm, via)) = queue.pop_front() {
                let before = reached.get(id).copied();
                let known = before.unwrap_or_default();
                let harm =
                    Harm { is_unready: harm.is_unready || known.is_unready, is_stale: harm.is_stale || known.is_stale };
                if before == Some(harm) {
                    continue;
                }
                if before.is_none() && *id != cause && finding.blocks.len() < room.max(LEAST_BLOCKED) {
                    finding.blocks.push(Blocked { id: Ref(id.clone()), via: Ref(via.clone()) });
                }
                let reliers = self.reliers.get(id).into_iter().flatten();
                queue.extend(reliers.filter_map(|(relier, link)| Some((relier, link.spread(harm)?, id))));
                reached.insert(id, harm);
            }
            finding.blocks_count = reached.len() - 1;
            let is_kept = reached.iter().any(|(id, harm)| matters(id, *harm));
            room = room.saturating_sub(if is_kept { finding.blocks.len() } else { 0 });
            is_kept.then_some(finding)
        };
        self.causes.into_values().filter_map(spread).collect()
    }
}
