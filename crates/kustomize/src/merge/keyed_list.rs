//! Lists that merge item by item. The patch's items come first, which is why a sidecar lands at
//! index 0. In a list with two keys, the items that were there before come last instead.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::directive::{Conflict, DIRECTIVE, Directive};
use crate::scalars::{is_plain_word, scalar_text};

/// An item's value for each key; empty where it has none.
type Identity = Vec<String>;

/// Merges one item of the patch into its counterpart.
type MergeItem<'a> = &'a dyn Fn(Option<Value>, Option<&Value>) -> Result<Option<Value>, Conflict>;

pub(super) fn merge(
    base: Option<Vec<Value>>,
    patch: &[Value],
    keys: &[&str],
    merge_item: MergeItem<'_>,
) -> Result<Option<Value>, Conflict> {
    let mut patch = patch.to_vec();
    let base = match base {
        None => patch.clone(),
        Some(base) => {
            let is_same = base == patch;
            match take_directive(&mut patch)? {
                Directive::Delete => return Ok(None),
                Directive::Merge if !is_same => base,
                _ => patch.clone(),
            }
        }
    };
    let merged = match keys {
        [] => merge_scalars(&base, &patch),
        _ => match counterparts(&base, &patch, keys) {
            Some(counterparts) => merge_pairs(base, &patch, counterparts, keys, merge_item)?,
            None => merge_items(base, &patch, keys, merge_item)?,
        },
    };
    Ok(Some(merged.into()))
}

/// A directive for the whole list is an item that holds nothing else.
fn take_directive(patch: &mut Vec<Value>) -> Result<Directive, Conflict> {
    let first = patch.iter().filter_map(Value::as_object).find(|item| item.contains_key(DIRECTIVE));
    let Some(value) = first.filter(|item| item.len() == 1).map(|item| item[DIRECTIVE].clone()) else {
        return Ok(Directive::Merge);
    };
    patch.retain(|item| item[DIRECTIVE] != value);
    Directive::parse(&value)
}

fn merge_scalars(base: &[Value], patch: &[Value]) -> Vec<Value> {
    let mut merged: Vec<Value> = Vec::new();
    for item in patch.iter().chain(base) {
        if !item.is_null() && !merged.contains(item) {
            merged.push(item.clone());
        }
    }
    merged
}

/// The position in `base` of each item of the patch, if it has one. It is `None` unless the items are ordinary: each
/// has every key, no two in one list share the first key, and none has a directive.
fn counterparts(base: &[Value], patch: &[Value], keys: &[&str]) -> Option<Vec<Option<usize>>> {
    fn first_key<'a>(item: &'a Value, keys: &[&str]) -> Option<&'a Value> {
        let is_set = |key: &&str| item[key].is_number() || item[key].as_str().is_some_and(is_plain_word);
        // A port written as a string is the same key as the number.
        let has_usual_type = item[keys[0]].is_number() == matches!(keys[0], "port" | "containerPort");
        (keys.iter().all(is_set) && has_usual_type && item.get(DIRECTIVE).is_none()).then(|| &item[keys[0]])
    }
    let mut positions = HashMap::with_capacity(base.len());
    for (position, item) in base.iter().enumerate() {
        positions.insert(first_key(item, keys)?, position).is_none().then_some(())?;
    }
    let mut seen = HashSet::new();
    let find = |item| {
        let position = positions.get(first_key(item, keys).filter(|key| seen.insert(*key))?).copied();
        position.is_none_or(|position| keys.iter().all(|key| base[position][key] == item[key])).then_some(position)
    };
    patch.iter().map(find).collect()
}

/// Does what [`merge_items`] does, for ordinary items and in linear time.
fn merge_pairs(
    base: Vec<Value>,
    patch: &[Value],
    counterparts: Vec<Option<usize>>,
    keys: &[&str],
    merge_item: MergeItem<'_>,
) -> Result<Vec<Value>, Conflict> {
    let mut base: Vec<_> = base.into_iter().map(|item| (Some(item), None)).collect();
    let mut merged = Vec::with_capacity(base.len() + patch.len());
    for (change, position) in patch.iter().zip(counterparts) {
        match position {
            Some(position) if keys.len() > 1 => base[position].1 = Some(change),
            _ => merged.extend(merge_item(position.and_then(|position| base[position].0.take()), Some(change))?),
        }
    }
    for (old, change) in base.into_iter().filter(|(old, _)| old.is_some()) {
        merged.extend(merge_item(old, change)?);
    }
    Ok(merged)
}

fn merge_items(
    mut base: Vec<Value>,
    patch: &[Value],
    keys: &[&str],
    merge_item: MergeItem<'_>,
) -> Result<Vec<Value>, Conflict> {
    let (keys, identities) = identities(patch.iter().chain(&base), keys);
    let mut merged = Vec::new();
    for identity in &identities {
        let found = |item: &Value| is_found_by(item, &keys, identity);
        let position = base.iter().position(found);
        let change = patch.iter().find(|item| found(item));
        let old = position.map(|position| base[position].clone());
        let Some(mut new) = merge_item(old, change)?.filter(|new| !is_blank(new)) else {
            base.retain(|item| !is_blank(item) && !has_identity(item, &keys, identity));
            continue;
        };
        for (key, value) in keys.iter().zip(identity).filter(|(_, value)| !value.is_empty()) {
            if let Some(map) = new.as_object_mut() {
                map.entry(*key).or_insert_with(|| value.as_str().into());
            }
        }
        // Kustomize ignores `$patch: replace` on an item that exists: the old one wins below.
        if let Some(position) = position
            && change.is_none_or(|change| change[DIRECTIVE] != "replace" || base[position] == *change)
        {
            base[position] = new.clone();
        }
        put(&mut merged, &keys, identity, new);
    }
    for item in base.into_iter().filter(|item| !is_blank(item)) {
        if item.get(keys[0]).is_none() {
            // An item without its key displaces all before it. The API server refuses the result.
            merged = vec![item];
            continue;
        }
        let identity: Identity = keys.iter().filter_map(|key| item.get(key)).map(scalar_text).collect();
        if keys.len() > 1 {
            merged.retain(|other| !has_identity(other, &keys, &identity));
        }
        put(&mut merged, &keys, &identity, item);
    }
    Ok(merged)
}

/// The keys that any item uses, and each distinct identity in order of appearance. An identity
/// that lacks a key borrows it from one that agrees on the other.
fn identities<'a, 'k>(items: impl Iterator<Item = &'a Value>, keys: &[&'k str]) -> (Vec<&'k str>, Vec<Identity>) {
    let mut all: Vec<Identity> = Vec::new();
    for item in items {
        let value = |key: &&str| item.get(key).filter(|value| !value.is_null()).map(scalar_text).unwrap_or_default();
        let identity = keys.iter().map(value).collect();
        if !all.contains(&identity) {
            all.push(identity);
        }
    }
    if keys.len() > 1 {
        for first in 0..all.len() {
            let original = all[first].clone();
            for second in 0..all.len() {
                if let Some(joined) = join(&original, &all[second]) {
                    all[first].clone_from(&joined);
                    all[second] = joined;
                }
            }
        }
    }
    let mut used: Vec<usize> =
        (0..keys.len()).filter(|&key| all.iter().any(|identity| !identity[key].is_empty())).collect();
    if used.is_empty() {
        used = (0..keys.len()).collect();
    }
    let narrow = |identity: &Identity| used.iter().map(|&key| identity[key].clone()).collect();
    (used.iter().map(|&key| keys[key]).collect(), all.iter().map(narrow).collect())
}

fn join(first: &Identity, second: &Identity) -> Option<Identity> {
    let pairs = || first.iter().zip(second);
    let compatible = pairs().any(|(a, b)| a == b) && pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty());
    compatible.then(|| pairs().map(|(a, b)| if a.is_empty() { b } else { a }).cloned().collect())
}

/// The item has every key; an empty value matches any.
fn has_identity(item: &Value, keys: &[&str], identity: &[String]) -> bool {
    keys.iter()
        .zip(identity)
        .all(|(key, value)| item.get(key).is_some_and(|own| value.is_empty() || scalar_text(own) == *value))
}

/// As [`has_identity`], but a key that the identity lacks need not be there.
fn is_found_by(item: &Value, keys: &[&str], identity: &[String]) -> bool {
    // So a patch item with no key finds nothing, and wipes the old items as a deletion would.
    if identity.iter().all(String::is_empty) {
        return keys.iter().all(|key| item[key] == "");
    }
    keys.iter()
        .zip(identity)
        .all(|(key, value)| value.is_empty() || item.get(key).is_some_and(|own| scalar_text(own) == *value))
}

fn put(list: &mut Vec<Value>, keys: &[&str], identity: &[String], item: Value) {
    let mut replaced = false;
    for other in list.iter_mut().filter(|other| has_identity(other, keys, identity)) {
        other.clone_from(&item);
        replaced = true;
    }
    if !replaced {
        list.push(item);
    }
}

fn is_blank(item: &Value) -> bool {
    item.is_null() || item.as_object().is_some_and(serde_json::Map::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::merge_keys::Shape;

    #[test]
    fn ordinary_items_merge_as_any_others_do() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
        let merge_item = |old, new: Option<&Value>| crate::merge::merge(old, new, Shape::Opaque, None);
        for keys in [&["name"][..], &["port", "protocol"]].repeat(2000) {
            let mut list = || {
                let length = random.usize(..5);
                let item = |_| {
                    let (number, protocol) = (random.u8(..9), ["TCP", "TCP", "TCP", "UDP"][random.usize(..4)]);
                    json!({"name": format!("n{number}"), "port": number, "protocol": protocol, "value": random.u8(..)})
                };
                Vec::from_iter((0..length).map(item))
            };
            let (base, patch) = (list(), list());
            let Some(counterparts) = counterparts(&base, &patch, keys) else { continue };
            let quick = merge_pairs(base.clone(), &patch, counterparts, keys, &merge_item).unwrap();
            assert_eq!(quick, merge_items(base.clone(), &patch, keys, &merge_item).unwrap(), "{base:?} {patch:?}");
            compared += 1;
        }
        assert!(compared > 1000);
    }
}
