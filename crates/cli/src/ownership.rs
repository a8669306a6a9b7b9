//! Who set which part of a stored instance, by its managedFields.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use serde_json::{Map, Value, json};

use crate::target::MANAGER;

/// Returns the object to apply so that `live` gets the spec of `instance`. It holds the changes, and the fields
/// that the command line has applied before. Sending more would claim other writers' fields, and sending less would
/// remove ours.
pub fn amendment(live: &Object, instance: &Object) -> Object {
    let mut wanted = live.0.clone();
    json_patch::merge(&mut wanted, instance);
    let mut entries = items(&live["metadata"]["managedFields"]).iter();
    let own = entries.find(|entry| entry["manager"] == MANAGER && entry["operation"] == "Apply");
    let mut body = own_or_changed(live, &wanted, &own.unwrap_or(&Value::Null)["fieldsV1"]).unwrap_or_default();
    json_patch::merge(
        &mut body,
        &json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": instance["metadata"]}),
    );
    Object(body)
}

fn own_or_changed(live: &Value, wanted: &Value, own: &Value) -> Option<Value> {
    let Some(map) = wanted.as_object().filter(|_| live.is_object()) else {
        return (!own.is_null() || wanted != live).then(|| wanted.clone());
    };
    let part =
        |(key, value): (&String, _)| Some((key.clone(), own_or_changed(&live[key], value, &own[format!("f:{key}")])?));
    Some(Map::from_iter(map.iter().filter_map(part))).filter(|parts| !parts.is_empty()).map(Value::Object)
}

/// Lists the stored sections and fields that `spec` lacks, each with its writer. The list is empty if a person is
/// the only writer, because the file is then taken to be theirs.
pub fn left_out(live: &Object, spec: &Value) -> Vec<String> {
    let entries = items(&live["metadata"]["managedFields"]).iter();
    let writers: Vec<&Value> = entries.filter(|entry| entry["fieldsV1"].get("f:spec").is_some()).collect();
    let of_writer = |entry: &&Value| {
        let paths = missing(&entry["fieldsV1"]["f:spec"], spec, "spec", 2).into_iter();
        paths.map(|path| format!("{path} (from {})", text(&entry["manager"]))).collect::<Vec<_>>()
    };
    let is_person = |entry: &Value| entry["manager"] == MANAGER || text(&entry["manager"]).starts_with("kubectl");
    if matches!(writers[..], [only] if is_person(only)) {
        Vec::new()
    } else {
        writers.iter().flat_map(of_writer).collect()
    }
}

fn missing(owned: &Value, value: &Value, path: &str, depth: usize) -> Vec<String> {
    let of_field = |(key, inner): (&String, &Value)| match key.strip_prefix("f:").filter(|_| depth > 0) {
        Some(name) if value[name].is_null() => vec![format!("{path}.{name}")],
        Some(name) => missing(inner, &value[name], &format!("{path}.{name}"), depth - 1),
        None => Vec::new(),
    };
    owned.as_object().into_iter().flatten().flat_map(of_field).collect()
}
