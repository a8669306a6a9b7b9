//! The values that the API server stores in place of the ones that were applied.
//!
//! Applying again changes nothing, so this is no drift. It is found by comparing the answer with the request.

use flux_operator_manifest::tree::items;
use flux_operator_manifest::{Object, ObjectId, quantity};
use serde_json::Value;

use crate::Desired;
use crate::changes::Change;

/// The fields of `desired` that `stored` has with another value, or lacks. What it has beyond them does not count.
pub fn altered(desired: &Desired, stored: &Object) -> Vec<Change> {
    let mut changes = Vec::new();
    // A CRD may be a newer one that is kept, and a Secret's text is stored encoded.
    if !desired.id.is_crd() && !desired.id.is("", "Secret") && !stored.is_terminating() {
        compare(&desired.object(), stored, "", &mut changes);
    }
    changes
}

fn compare(wanted: &Value, stored: &Value, path: &str, changes: &mut Vec<Change>) {
    let mut differs = || changes.push(Change { path: path.into(), before: wanted.clone(), after: stored.clone() });
    match wanted {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !path.is_empty() || *key != "status")
            .for_each(|(key, value)| compare(value, &stored[key], &format!("{path}.{key}"), changes)),
        Value::Array(list) if list.iter().all(|item| item["name"].is_string()) => {
            // Two items can share a name, as two mounts of one volume do.
            for item in list.iter().filter(|item| !items(stored).iter().any(|other| holds(other, item, path))) {
                let namesake = items(stored).iter().find(|other| other["name"] == item["name"]);
                let name = item["name"].as_str().unwrap_or_default();
                compare(item, namesake.unwrap_or(&Value::Null), &format!("{path}[{name}]"), changes);
            }
        }
        Value::Array(list) if list.iter().all(|item| items(stored).iter().any(|other| holds(other, item, path))) => {}
        // The API server leaves out, or gives a default to, what Go takes for empty.
        Value::Null => {}
        _ if wanted == stored || wanted == "" || (stored.is_null() && (wanted == false || wanted == 0)) => {}
        _ if has_amounts(path) && is_same_amount(wanted, stored) => {}
        _ => differs(),
    }
}

fn holds(stored: &Value, wanted: &Value, path: &str) -> bool {
    let mut changes = Vec::new();
    compare(wanted, stored, path, &mut changes);
    changes.is_empty()
}

fn has_amounts(path: &str) -> bool {
    [".resources.", ".spec.hard.", ".sizeLimit", ".divisor"].iter().any(|part| path.contains(part))
}

fn is_same_amount(one: &Value, other: &Value) -> bool {
    quantity(one).zip(quantity(other)).is_some_and(|(one, other)| (one - other).abs() <= one.abs() * 1e-9)
}

/// One altered field, for people. Only values that cannot be secret are shown.
pub fn describe(id: &ObjectId, Change { path, before, after }: &Change) -> String {
    let field = path.replace(".spec.template.spec.", "");
    match after {
        Value::Null => format!("{id} lacks {field}"),
        _ if has_amounts(path) || path.ends_with(".replicas") || path.ends_with(".image") => {
            format!("{id} has {after} for {field}, and not {before}")
        }
        _ => format!("{id} has another value for {field}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_another_value_counts_and_not_a_default_or_a_spelling() {
        let cpu = |amount: Value| json!({"list": [{"name": "a", "resources": {"cpu": amount}}]});
        let mounts = json!({"list": [{"name": "a", "at": 1}, {"name": "a", "at": 2}]});
        for (wanted, stored, expected) in [
            (cpu(json!("1000m")), cpu(json!("1")), &[][..]),
            (cpu(json!(0.1)), cpu(json!("100m")), &[]),
            (cpu(json!("20m")), cpu(json!("50m")), &[".list[a].resources.cpu"]),
            (json!({"a": false, "b": "", "c": {}, "d": [], "status": {"e": 1}}), json!({"f": 1}), &[]),
            (json!({"a": false}), json!({"a": true}), &[".a"]),
            (json!({"a": [{"b": 1}]}), json!({"a": [{"c": 1}, {"b": 1, "d": 1}]}), &[]),
            (json!({"a": ["x", "y"]}), json!({"a": ["x"]}), &[".a"]),
            (json!({"a": "b"}), json!({}), &[".a"]),
            (mounts.clone(), mounts, &[]),
        ] {
            let mut changes = Vec::new();
            compare(&wanted, &stored, "", &mut changes);
            assert_eq!(Vec::from_iter(changes.iter().map(|change| change.path.as_str())), expected, "{wanted}");
        }
    }
}
