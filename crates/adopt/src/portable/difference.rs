//! The JSON patch that leads from one object to another, in a form that lasts through upgrades of Flux.
//!
//! json-patch's own `diff` names list items by position alone, so after an upgrade it would change the wrong argument.
//! Here an item is appended where that will do, and is tested before it is changed.

use flux_operator_manifest::Object;
use serde_json::{Value, json};

use crate::patch::pointer;

pub(super) fn operations(from: &Object, to: &Object) -> Vec<Value> {
    let mut operations = Vec::new();
    compare(from, to, "", &mut operations);
    operations
}

fn compare(from: &Value, to: &Value, path: &str, operations: &mut Vec<Value>) {
    match (from, to) {
        _ if from == to => {}
        (_, Value::Null) => operations.push(json!({"op": "remove", "path": path})),
        // The parts of a source's reference take precedence over each other, so it is replaced whole.
        (Value::Object(old), Value::Object(new)) if path != "/spec/ref" => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                compare(&from[key], &to[key], &pointer(path, key), operations);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() <= new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                let path = format!("{path}/{index}");
                if old["name"].is_string() && old["name"] == new["name"] {
                    operations.push(json!({"op": "test", "path": format!("{path}/name"), "value": old["name"]}));
                    compare(old, new, &path, operations);
                } else {
                    operations.push(json!({"op": "test", "path": path, "value": old}));
                    operations.push(json!({"op": "replace", "path": path, "value": new}));
                }
            }
            let append = |item| json!({"op": "add", "path": format!("{path}/-"), "value": item});
            operations.extend(new[old.len()..].iter().map(append));
        }
        _ => operations.push(json!({"op": "add", "path": path, "value": to})),
    }
}
