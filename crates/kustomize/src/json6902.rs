//! JSON patch (RFC 6902) with kustomize's leniencies: negative indices count from the end, and a
//! missing key reads as null, so `replace` may create one.

use flux_operator_manifest::yaml::{MAX_DEPTH, MAX_NODES};
use serde_json::Value;

use crate::size::{Growth, Size};

const MAX_ADDED: usize = MAX_NODES / 10;

static NULL: Value = Value::Null;

/// Applies the operations in order. The error names the one that failed.
pub(crate) fn apply(document: &mut Value, operations: &[Value], growth: &mut Growth<'_>) -> Result<(), String> {
    // `copy` can double a document in each step.
    let mut nodes_left = MAX_ADDED;
    for (index, operation) in operations.iter().enumerate() {
        apply_one(document, operation, &mut nodes_left, growth).map_err(|problem| {
            let field = |key| operation[key].as_str().unwrap_or("?");
            format!("operation {index} ({} {}): {problem}", field("op"), field("path"))
        })?;
    }
    Ok(())
}

fn apply_one(
    document: &mut Value,
    operation: &Value,
    nodes_left: &mut usize,
    growth: &mut Growth<'_>,
) -> Result<(), String> {
    let field = |key| operation[key].as_str().ok_or_else(|| format!("`{key}` must be a string"));
    let (op, path, value) = (field("op")?, field("path")?, &operation["value"]);
    let mut admit = |value: Value| {
        let size = Size::of(&value);
        if size.depth + path.matches('/').count() > MAX_DEPTH {
            return Err(format!("the result is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        *nodes_left = nodes_left
            .checked_sub(size.values)
            .ok_or_else(|| format!("the patch adds more than the limit of {MAX_ADDED} values"))?;
        growth.add(size).map(|()| value)
    };
    match op {
        "replace" if path.is_empty() => *document = admit(value.clone())?,
        "test" if path.is_empty() => expect(document, value)?,
        "add" => Slot::find(document, path)?.add(admit(value.clone())?)?,
        "replace" => Slot::find(document, path)?.replace(admit(value.clone())?)?,
        "remove" => drop(Slot::find(document, path)?.remove()?),
        "test" => expect(Slot::find(document, path)?.get()?, value)?,
        "copy" => {
            let copy = admit(Slot::find(document, field("from")?)?.get()?.clone())?;
            Slot::find(document, path)?.add(copy)?;
        }
        "move" => {
            let moved = admit(Slot::find(document, field("from")?)?.remove()?)?;
            Slot::find(document, path)?.add(moved)?;
        }
        _ => return Err("`op` must be add, remove, replace, move, copy or test".into()),
    }
    Ok(())
}

fn expect(found: &Value, expected: &Value) -> Result<(), String> {
    if found == expected { Ok(()) } else { Err("the test failed: the object holds another value".into()) }
}

/// The place that a pointer names: a key in a map, or an index in a list.
enum Slot<'a> {
    Map(&'a mut serde_json::Map<String, Value>, String),
    List(&'a mut Vec<Value>, String),
}

impl<'a> Slot<'a> {
    fn find(document: &'a mut Value, pointer: &str) -> Result<Self, String> {
        let (parents, last) = pointer.rsplit_once('/').ok_or("the path must start with /")?;
        let missing = || {
            format!(
                "{parents} does not exist, or is not a map or a list; add it first, and write a / inside a key as ~1"
            )
        };
        let mut parent = document;
        // Kustomize ignores whatever stands before the first slash.
        for step in parents.split('/').skip(1) {
            parent = match parent {
                Value::Object(map) => map.get_mut(&unescape(step)),
                Value::Array(list) => position(step, list.len()).ok().and_then(|index| list.get_mut(index)),
                _ => None,
            }
            .ok_or_else(missing)?;
        }
        match parent {
            Value::Object(map) => Ok(Self::Map(map, unescape(last))),
            Value::Array(list) => Ok(Self::List(list, last.to_owned())),
            _ => Err(missing()),
        }
    }

    fn get(self) -> Result<&'a Value, String> {
        match self {
            Self::Map(map, key) => Ok(map.get(&key).unwrap_or(&NULL)),
            Self::List(list, index) => Ok(&list[position(&index, list.len())?]),
        }
    }

    fn add(self, value: Value) -> Result<(), String> {
        match self {
            Self::Map(map, key) => drop(map.insert(key, value)),
            Self::List(list, index) if index == "-" => list.push(value),
            Self::List(list, index) => list.insert(position(&index, list.len() + 1)?, value),
        }
        Ok(())
    }

    fn replace(self, value: Value) -> Result<(), String> {
        match self {
            Self::Map(map, key) => drop(map.insert(key, value)),
            Self::List(list, index) => {
                let index = position(&index, list.len())?;
                list[index] = value;
            }
        }
        Ok(())
    }

    fn remove(self) -> Result<Value, String> {
        match self {
            Self::Map(map, key) => map.remove(&key).ok_or_else(|| format!("there is no key {key:?}")),
            Self::List(list, index) => Ok(list.remove(position(&index, list.len())?)),
        }
    }
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// Parses a list index, which may count from the end, and checks that it is below `places`.
fn position(index: &str, places: usize) -> Result<usize, String> {
    let index: isize = index.parse().map_err(|_| format!("{index:?} is not a list index"))?;
    let from_start = if index < 0 { places.checked_add_signed(index) } else { Some(index.unsigned_abs()) };
    from_start.filter(|index| *index < places).ok_or_else(|| format!("index {index} is outside the list"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn apply(document: &mut Value, operations: &[Value]) -> Result<(), String> {
        super::apply(document, operations, &mut Growth { of_object: &mut 0, in_all: &mut 0 })
    }

    #[test]
    fn copying_cannot_exhaust_memory_or_the_stack() {
        let doubling: Vec<Value> =
            (0..60).map(|n| json!({"op": "copy", "from": "/a", "path": format!("/a/{n}")})).collect();
        assert!(apply(&mut json!({"a": {}}), &doubling).unwrap_err().contains("limit"));
        let nesting = vec![json!({"op": "copy", "from": "/a", "path": "/a/a"}); 100];
        assert!(apply(&mut json!({"a": {}}), &nesting).unwrap_err().contains("nested deeper"));
    }

    #[test]
    fn an_error_names_the_operation() {
        let operations = [json!({"op": "add", "path": "/a", "value": []}), json!({"op": "remove", "path": "/a/0"})];
        let error = apply(&mut json!({}), &operations).unwrap_err();
        assert_eq!(error, "operation 1 (remove /a/0): index 0 is outside the list");
    }
}
