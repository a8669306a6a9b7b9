//! Tells our shard labels from a user's. A label is ours only while our field manager alone owns it. That record is
//! on the objects themselves, so it survives a restart of the operator.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::items;
use serde_json::Value;

/// The assigner's field manager. Under the operator's usual one, applying the root sync would remove the label.
pub const MANAGER: &str = "flux-operator-shards";

/// The keys of the labels that are ours.
pub fn own_keys(object: &Object) -> impl Iterator<Item = &str> {
    fn labels(entry: &Value) -> &Value {
        &entry["fieldsV1"]["f:metadata"]["f:labels"]
    }
    let entries = items(&object["metadata"]["managedFields"]);
    let owned =
        entries.iter().filter(|entry| entry["manager"] == MANAGER).filter_map(|entry| labels(entry).as_object());
    owned
        .flat_map(|fields| fields.keys())
        .filter(|field| entries.iter().all(|entry| entry["manager"] == MANAGER || labels(entry).get(field).is_none()))
        .filter_map(|field| field.strip_prefix("f:"))
}

/// The shard that a user has chosen for the object.
pub fn users_choice<'a>(object: &'a Object, key: &str) -> Option<&'a str> {
    object.label(key).filter(|_| own_keys(object).all(|own| own != key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_label_that_anyone_else_owns_too_is_theirs() {
        let owned_by = |managers: &[&str]| {
            let entry = |manager| json!({"manager": manager, "fieldsV1": {"f:metadata": {"f:labels": {"f:key": {}}}}});
            Object(
                json!({"metadata": {"labels": {"key": "a"}, "managedFields": managers.iter().map(entry).collect::<Value>()}}),
            )
        };
        assert_eq!(users_choice(&owned_by(&[MANAGER]), "key"), None);
        for managers in [&[MANAGER, "kustomize-controller"][..], &["kubectl-label"], &[]] {
            assert_eq!(users_choice(&owned_by(managers), "key"), Some("a"));
        }
    }
}
