//! `metadata.managedFields`: who set which field. A set of fields is a tree of maps whose keys
//! are `f:<name>`, `k:<list keys>`, `v:<list value>`, or `.` for the node itself.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, text};
use serde_json::{Value, json};

pub(crate) fn entries(object: &Object) -> &[Value] {
    items(&object["metadata"]["managedFields"])
}

pub(crate) fn is_apply_by(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

/// Removes the fields in `abandoned` that are not in `held`, as an apply does. A field goes whole,
/// with its defaults, once nobody holds any part of it.
pub(crate) fn remove_abandoned(value: &mut Value, abandoned: &Value, held: &Value) {
    let stays = |child: &mut Value, key: &str| {
        remove_abandoned(child, &abandoned[key], &held[key]);
        abandoned.get(key).is_none() || held.get(key).is_some()
    };
    let Some(keys) = abandoned.as_object() else { return };
    match value {
        Value::Object(map) => map.retain(|name, child| stays(child, &format!("f:{name}"))),
        Value::Array(list) => {
            list.retain_mut(|item| keys.keys().find(|key| names_item(key, item)).is_none_or(|key| stays(item, key)))
        }
        _ => {}
    }
}

pub(crate) fn names_item(key: &str, item: &Value) -> bool {
    let read = |prefix| serde_json::from_str::<Value>(key.strip_prefix(prefix)?).ok();
    match read("k:") {
        Some(Value::Object(keys)) => keys.iter().all(|(name, value)| item[name] == *value),
        _ => read("v:").is_some_and(|value| value == *item),
    }
}

pub(crate) fn union(into: &mut Value, from: &Value) {
    for (key, fields) in from.as_object().into_iter().flatten() {
        union(tree::map_at(into, &[]).entry(key).or_insert(json!({})), fields);
    }
}

/// Cuts the fields at `path` out of a set, and returns them as a set of their own.
pub(crate) fn split_off(fields: &mut Value, path: &[&str]) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    let map = fields.as_object_mut()?;
    if rest.is_empty() {
        return Some(json!({*key: map.remove(*key)?}));
    }
    let inner = split_off(map.get_mut(*key)?, rest)?;
    // An empty map would claim the parent itself.
    if is_empty(&map[*key]) {
        map.remove(*key);
    }
    Some(json!({*key: inner}))
}

pub(crate) fn is_empty(fields: &Value) -> bool {
    fields.as_object().is_none_or(|map| map.keys().all(|key| key == "."))
}

/// The entries, all in one API version. An entry in a version that the CRD no longer has makes
/// every server-side apply of the object fail.
pub(crate) fn in_version(entries: &[Value], api_version: &str) -> Vec<Value> {
    let mut moved: Vec<Value> = Vec::new();
    for entry in entries {
        let is_same_manager =
            |other: &&mut Value| ["manager", "operation", "subresource"].iter().all(|key| other[key] == entry[key]);
        match moved.iter_mut().find(is_same_manager).and_then(|same| same.get_mut("fieldsV1")) {
            Some(fields) => union(fields, &entry["fieldsV1"]),
            None => moved.push(entry.clone()),
        }
    }
    moved.iter_mut().for_each(|entry| tree::set(entry, &[], "apiVersion", api_version));
    moved
}

/// The other managers that own less after a write of ours than before it.
pub(crate) fn overruled(before: &Object, after: &Object, manager: &str) -> Vec<String> {
    let survives = |old: &Value| {
        entries(after).iter().any(|new| new["manager"] == old["manager"] && new["fieldsV1"] == old["fieldsV1"])
    };
    let lost = entries(before)
        .iter()
        .filter(|old| old["manager"] != manager && old["subresource"] != "status" && !survives(old));
    let mut managers: Vec<String> = lost.map(|entry| text(&entry["manager"]).to_owned()).collect();
    managers.sort();
    managers.dedup();
    managers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nobody_holds_is_removed() {
        let mut value = json!({"env": [{"name": "a", "value": "1"}, {"name": "b"}], "probe": {"path": "/", "default": 1}, "unowned": 1});
        let (a, b) = (r#"k:{"name":"a"}"#, r#"k:{"name":"b"}"#);
        let abandoned = json!({"f:env": {a: {".": {}, "f:value": {}}, b: {".": {}}}, "f:probe": {"f:path": {}}});
        remove_abandoned(&mut value, &abandoned, &json!({"f:env": {a: {"f:name": {}}}}));
        assert_eq!(value, json!({"env": [{"name": "a"}], "unowned": 1}));
    }

    #[test]
    fn entries_that_differ_only_in_version_are_joined() {
        let entry =
            |version, fields| json!({"manager": "m", "operation": "Update", "apiVersion": version, "fieldsV1": fields});
        let entries =
            [entry("g/v1beta1", json!({"f:spec": {"f:a": {}}})), entry("g/v1", json!({"f:spec": {"f:b": {}}}))];
        assert_eq!(in_version(&entries, "g/v1"), [entry("g/v1", json!({"f:spec": {"f:a": {}, "f:b": {}}}))]);
    }
}
