//! Whether a change must wait for the user's word before it deletes anything. Nothing here does I/O.

use flux_operator_api::keys;
use flux_operator_api::set::{ResourceSetSpec, ResourceSetStatus};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, digest};

use crate::Failure;
use crate::failure::PRUNE_HELD;
use crate::inputs::Selection;

/// The selectors that match nothing, and were not in the last render that was applied.
pub fn new_empty_selectors<'a>(set: &Object, status: &ResourceSetStatus, selection: &'a Selection) -> Vec<&'a str> {
    // ControlPlane's operator records no selectors, but its Ready says that it has applied the present ones.
    let is_applied = set.condition("Ready").is_some_and(|ready| {
        ready["reason"] == flux_operator_api::condition::SUCCEEDED
            && ready["observedGeneration"].as_i64() == set.generation()
    });
    let is_new = |selector: &String| !is_applied && !status.last_applied_selectors.contains(selector);
    selection
        .selectors
        .iter()
        .filter(|(selector, matches)| !**matches && is_new(selector))
        .map(|(selector, _)| selector.as_str())
        .collect()
}

/// `doomed` is what the change would delete, of the `listed` objects in the inventory.
pub fn check(
    set: &Object,
    spec: &ResourceSetSpec,
    empty_selectors: &[&str],
    doomed: &[Object],
    listed: usize,
) -> Result<(), Failure> {
    let cause = match (empty_selectors, spec.most_deletions(listed)?) {
        _ if doomed.is_empty() => return Ok(()),
        ([selector, ..], _) => format!("The new selector {selector:?} of spec.inputsFrom matches no provider"),
        (_, Some(most)) if doomed.len() > most => format!("spec.pruneLimit allows {most} deletions"),
        _ => return Ok(()),
    };
    // With the UIDs in it, the token cannot accept a later deletion of objects with the same names.
    let token =
        digest::short(Vec::from_iter(std::collections::BTreeSet::from_iter(doomed.iter().map(Object::uid))).join(" "));
    if set.annotation(keys::ACCEPT_PRUNE) == Some(&token) {
        return Ok(());
    }
    let (count, names) = (doomed.len(), some_of(doomed.iter().map(Object::id)));
    let accept = format!(
        "kubectl -n {} annotate resourceset {} --overwrite {}={token}",
        set.namespace(),
        set.name(),
        keys::ACCEPT_PRUNE
    );
    let message = format!(
        "{cause}, and the change would delete {count} of {listed} objects: {names}. None of it is applied. To go ahead: {accept}"
    );
    Err(Failure::new(PRUNE_HELD, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_is_held_past_its_limit_or_by_a_new_empty_selector() {
        for (limit, selectors, count, is_held) in [
            (json!(null), &[][..], 10, false),
            (json!(2), &[], 2, false),
            (json!(2), &[], 3, true),
            (json!(0), &[], 0, false),
            (json!("25%"), &[], 2, false),
            (json!("25%"), &[], 3, true),
            (json!("100%"), &[], 10, false),
            (json!(null), &["a in (b)"], 1, true),
            (json!(null), &["a in (b)"], 0, false),
        ] {
            let spec = serde_json::from_value(json!({"pruneLimit": limit})).unwrap();
            let doomed = Vec::from_iter((0..count).map(|uid| Object(json!({"metadata": {"uid": uid.to_string()}}))));
            let mut set = Object::default();
            let held = check(&set, &spec, selectors, &doomed, 10).err();
            assert_eq!(held.is_some(), is_held, "{limit} {selectors:?} {count}");
            if let Some(held) = held {
                set.set_annotation(keys::ACCEPT_PRUNE, held.message.rsplit('=').next().unwrap());
                assert_eq!(check(&set, &spec, selectors, &doomed, 10), Ok(()));
                let others = vec![Object::default(); count];
                assert!(check(&set, &spec, selectors, &others, 10).is_err());
            }
        }
    }
}
