//! How two versions of an object differ, field by field.

use std::collections::BTreeSet;

use flux_operator_manifest::Object;
use serde::Serialize;
use serde_json::Value;

/// What the API server maintains itself.
const IGNORED: [&str; 4] = [".status", ".metadata.managedFields", ".metadata.resourceVersion", ".metadata.generation"];

/// One field's old and new value; null where there is none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Such as `.spec.template.spec.containers[manager].args`.
    pub path: String,
    /// The old value.
    pub before: Value,
    /// The new value.
    pub after: Value,
}

impl Change {
    /// Whether it is to a pod template, which replaces the pods.
    pub fn is_to_pods(&self) -> bool {
        self.path.starts_with(".spec.template.")
    }
}

/// The fields that differ, apart from those that the API server maintains.
pub fn between(before: &Object, after: &Object) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(before, after, "", &mut changes);
    changes
}

fn compare(before: &Value, after: &Value, path: &str, changes: &mut Vec<Change>) {
    if before == after || IGNORED.contains(&path) {
        return;
    }
    let is_map_or_absent = |value: &Value| value.is_null() || value.is_object();
    let keys: BTreeSet<&String> =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
    // An item that comes or goes is one change, not one for each of its fields.
    let is_whole_item = path.ends_with(']') && (before.is_null() || after.is_null());
    if is_map_or_absent(before) && is_map_or_absent(after) && !keys.is_empty() && !is_whole_item {
        keys.into_iter().for_each(|key| compare(&before[key], &after[key], &format!("{path}.{key}"), changes));
    } else if let Some(pairs) = pair_by_name(before, after) {
        pairs.into_iter().for_each(|(name, old, new)| compare(old, new, &format!("{path}[{name}]"), changes));
    } else {
        changes.push(Change { path: path.into(), before: before.clone(), after: after.clone() });
    }
}

/// Matches the items of two lists, if each has a name of its own and the common ones keep their order.
fn pair_by_name<'a>(before: &'a Value, after: &'a Value) -> Option<Vec<(&'a str, &'a Value, &'a Value)>> {
    let names = |list: &'a Value| {
        let names: Vec<&str> = list.as_array()?.iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&names).len() == names.len()).then_some(names)
    };
    let (old, new) = (names(before)?, names(after)?);
    if !old.iter().filter(|name| new.contains(name)).eq(new.iter().filter(|name| old.contains(name))) {
        return None;
    }
    let item = |list: &'a Value, names: &[&str], name| {
        names.iter().position(|other| *other == name).map_or(&Value::Null, |index| &list[index])
    };
    let all = old.iter().chain(new.iter().filter(|name| !old.contains(name)));
    Some(all.map(|name| (*name, item(before, &old, *name), item(after, &new, *name))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn paths(before: Value, after: Value) -> Vec<String> {
        between(&Object(before), &Object(after)).into_iter().map(|change| change.path).collect()
    }

    #[test]
    fn items_are_named_and_status_is_ignored() {
        let before = json!({"env": [{"name": "a", "value": "1"}, {"name": "b"}], "args": ["x"], "status": 1});
        let after = json!({"env": [{"name": "a", "value": "2"}], "args": ["x", "y"], "new": {"key": 1}});
        assert_eq!(paths(before, after), [".args", ".env[a].value", ".env[b]", ".new.key"]);
    }

    #[test]
    fn a_new_order_is_a_change() {
        assert_eq!(
            paths(json!({"env": [{"name": "a"}, {"name": "b"}]}), json!({"env": [{"name": "b"}, {"name": "a"}]})),
            [".env"]
        );
    }
}
