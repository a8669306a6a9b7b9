//! Reading and writing JSON trees of unknown shape, without panics.

use serde_json::{Map, Value};

/// The string in `value`, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of `value`; none unless it is a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of the list at a JSON pointer; none if there is no list.
pub fn items_mut<'a>(root: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    root.pointer_mut(pointer).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// The map at `path`. Whatever is missing or not a map on the way becomes one.
pub fn map_at<'a>(root: &'a mut Value, path: &[&str]) -> &'a mut Map<String, Value> {
    path.iter().fold(as_map(root), |map, key| as_map(map.entry(*key).or_insert(Value::Null)))
}

/// The list under `key` in the map at `path`, made if it is missing.
pub fn list_at<'a>(root: &'a mut Value, path: &[&str], key: &str) -> &'a mut Vec<Value> {
    as_list(map_at(root, path).entry(key).or_insert(Value::Null))
}

/// Sets `key` in the map at `path`.
pub fn set(root: &mut Value, path: &[&str], key: &str, value: impl Into<Value>) {
    map_at(root, path).insert(key.into(), value.into());
}

/// Removes `key` from the map at a JSON pointer, if both exist.
pub fn remove(root: &mut Value, pointer: &str, key: &str) -> Option<Value> {
    root.pointer_mut(pointer)?.as_object_mut()?.remove(key)
}

/// Drops every map entry whose value is null, as the API server does for a custom resource.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, child| !child.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn as_map(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(map) => map,
        other => {
            *other = Value::Object(Map::new());
            as_map(other)
        }
    }
}

fn as_list(value: &mut Value) -> &mut Vec<Value> {
    match value {
        Value::Array(list) => list,
        other => {
            *other = Value::Array(Vec::new());
            as_list(other)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn writes_through_values_of_the_wrong_shape() {
        let mut value = json!({"a": "text", "b": {"c": 1}});
        set(&mut value, &["a", "x"], "y", true);
        list_at(&mut value, &["b"], "c").push(json!(2));
        assert_eq!(value, json!({"a": {"x": {"y": true}}, "b": {"c": [2]}}));
    }
}
