//! Objects that wait for each other. Flux reports none of these.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_manifest::ObjectId;

use crate::finding::Finding;

/// For each object that is not ready, those that must be ready first, and the field that says so.
pub type Waits = BTreeMap<ObjectId, Vec<(ObjectId, &'static str)>>;

/// One finding for each cycle, with its members. Of cycles that share an object, one is found at a time.
pub fn find(waits: &Waits) -> Vec<(Finding, Vec<ObjectId>)> {
    let (mut done, mut found) = (BTreeSet::new(), Vec::new());
    for start in waits.keys() {
        // The search keeps its own stack, because a chain of dependencies can be longer than the thread's.
        let (mut path, mut places) = (vec![(start, 0)], BTreeMap::from([(start, 0)]));
        while let Some((id, next)) = path.last_mut() {
            let edge = waits.get(*id).filter(|_| !done.contains(*id)).and_then(|edges| edges.get(*next));
            *next += 1;
            let Some((target, _)) = edge else {
                done.insert(*id);
                places.remove(*id);
                path.pop();
                continue;
            };
            match places.get(target).filter(|_| !done.contains(target)) {
                Some(place) => {
                    let members = Vec::from_iter(path[*place..].iter().map(|(id, next)| (*id, waits[*id][next - 1].1)));
                    done.extend(members.iter().map(|(id, _)| *id));
                    found.push(describe(members));
                }
                None if done.contains(target) => {}
                None => {
                    places.insert(target, path.len());
                    path.push((target, 0));
                }
            }
        }
    }
    found
}

fn describe(mut members: Vec<(&ObjectId, &str)>) -> (Finding, Vec<ObjectId>) {
    // An entry of dependsOn is the easiest edge to remove, so the cycle starts at one.
    let first =
        (0..members.len()).min_by_key(|index| (members[*index].1 != "spec.dependsOn", members[*index].0)).unwrap_or(0);
    members.rotate_left(first);
    let ((cause, field), next) = (members[0], members[1 % members.len()].0);
    let steps = String::from_iter(members.iter().map(|(id, field)| format!("{id} ({field}) → ")));
    let finding = Finding::new(
        cause,
        "Cycle",
        "It waits for itself through a cycle, so it can never be ready.",
        format!("Break the cycle, such as by removing {next} from its {field}."),
    );
    (finding.evidence(format!("{steps}{cause}")), members.into_iter().map(|(id, _)| id.clone()).collect())
}
