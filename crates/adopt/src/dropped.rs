//! The fields of users' objects that a new CRD no longer has. The API server would erase them unasked.

use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId};
use serde_json::Value;

use crate::{Harm, Loss};

/// A field of a CRD's schema. Its path has no segment for the items of a list.
#[derive(Debug, PartialEq)]
struct Field<'a> {
    path: Vec<&'a str>,
    default: &'a Value,
}

/// Finds the values that users' objects would lose under the new CRD. The objects are listed only if the schema
/// loses a field, which few upgrades do.
pub(crate) async fn losses(cluster: &Cluster, target: &Object) -> Result<Vec<Loss>, Error> {
    let Some(live) = cluster.collection(Resource::crds(), "").get(target.name()).await? else { return Ok(Vec::new()) };
    let fields = dropped(spec_schema(&live), spec_schema(target), &["spec"]);
    let mut users: Vec<(&Field<'_>, Vec<ObjectId>)> = fields.iter().map(|field| (field, Vec::new())).collect();
    if !fields.is_empty() {
        let inspect = |object: Object| {
            for (field, users) in &mut users {
                users.extend(is_set(&object, &field.path, field.default).then(|| object.id()));
            }
        };
        cluster.collection(Resource::defined_by(&live), "").each(&Selector::default(), inspect).await?;
    }
    let loss = |(field, users): (&Field<'_>, Vec<ObjectId>)| Loss {
        object: some_of(users),
        setting: format!(".{}", field.path.join(".")),
        harm: Some(Harm::FieldDropped),
    };
    Ok(users.into_iter().filter(|(_, users)| !users.is_empty()).map(loss).collect())
}

fn spec_schema(crd: &Object) -> &Value {
    &crd.storage_version()["schema"]["openAPIV3Schema"]["properties"]["spec"]
}

fn dropped<'a>(old: &'a Value, new: &Value, path: &[&'a str]) -> Vec<Field<'a>> {
    if old["items"].is_object() {
        return dropped(&old["items"], &new["items"], path);
    }
    let takes_any = new["x-kubernetes-preserve-unknown-fields"] == true || !new["additionalProperties"].is_null();
    let of_field = |(name, field): (&'a String, &'a Value)| {
        let path = [path, &[name]].concat();
        match new["properties"].get(name) {
            Some(kept) => dropped(field, kept, &path),
            None => Vec::from_iter((!takes_any).then(|| Field { path, default: &field["default"] })),
        }
    };
    old["properties"].as_object().into_iter().flatten().flat_map(of_field).collect()
}

fn is_set(value: &Value, path: &[&str], default: &Value) -> bool {
    match (path.split_first(), value) {
        (None, _) => !value.is_null() && value != default,
        (_, Value::Array(list)) => list.iter().any(|item| is_set(item, path, default)),
        (Some((name, rest)), _) => is_set(&value[name], rest, default),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_chosen_value_that_would_be_erased_counts() {
        let list = |item| json!({"items": {"properties": item}});
        let old = json!({"properties": {"list": list(json!({"gone": {}, "kept": {}})), "mode": {"default": "a"}, "open": {"properties": {"b": {}}}}});
        let new = json!({"properties": {"list": list(json!({"kept": {}})), "open": {"x-kubernetes-preserve-unknown-fields": true}}});
        let lost = |spec: Value| -> Vec<String> {
            let fields = dropped(&old, &new, &[]).into_iter();
            fields.filter(|field| is_set(&spec, &field.path, field.default)).map(|field| field.path.join(".")).collect()
        };
        assert!(lost(json!({"list": [{"kept": 1}], "mode": "a", "open": {"b": 1}})).is_empty());
        assert_eq!(lost(json!({"list": [{}, {"gone": [1]}], "mode": "b"})), ["list.gone", "mode"]);
    }
}
