//! The reverse of a strategic merge: the patch that leads from one object to another.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items};
use serde_json::{Map, Value};

use crate::merge_keys::Shape;

/// A patch without the object's name, or `None` if the two differ at most in the order of merged lists.
pub fn strategic_difference(from: &Object, to: &Object) -> Option<Value> {
    of_values(from, to, Shape::of(from))
}

fn of_values(from: &Value, to: &Value, shape: Shape) -> Option<Value> {
    let (Some(old), Some(new)) = (from.as_object(), to.as_object()) else { return (from != to).then(|| to.clone()) };
    let of_field = |name: &String| {
        let (from, to) = (&from[name], &to[name]);
        let patch = match shape.field(name) {
            (shape, Some(keys @ [_, ..])) if from.is_array() && to.is_array() => {
                of_lists(items(from), items(to), shape, keys)
            }
            (shape, _) => of_values(from, to, shape),
        };
        Some((name.clone(), patch?))
    };
    let patch: Map<String, Value> = old.keys().chain(new.keys()).filter_map(of_field).collect();
    (!patch.is_empty()).then_some(patch.into())
}

fn of_lists(from: &[Value], to: &[Value], shape: Shape, keys: &[&str]) -> Option<Value> {
    let is_same = |one: &Value, other: &Value| keys.iter().all(|key| one[key] == other[key]);
    let keyed = |item: &Value, mut patch: Value| {
        keys.iter()
            .filter(|key| !item[key].is_null())
            .for_each(|key| tree::set(&mut patch, &[], key, item[key].clone()));
        patch
    };
    let mut patches: Vec<Option<Value>> = to
        .iter()
        .map(|new| match from.iter().find(|old| is_same(old, new)) {
            Some(old) => of_values(old, new, shape),
            None => Some(new.clone()),
        })
        .collect();
    // A merge moves the items that a patch names to the front. Naming the first container keeps it at index 0.
    if shape == Shape::Container && patches.iter().any(Option::is_some) {
        patches[0].get_or_insert_default();
    }
    let kept = to.iter().zip(patches).filter_map(|(item, patch)| Some(keyed(item, patch?)));
    let gone = from.iter().filter(|old| !to.iter().any(|new| is_same(old, new)));
    let patch: Vec<Value> = kept.chain(gone.map(|old| keyed(old, serde_json::json!({"$patch": "delete"})))).collect();
    (!patch.is_empty()).then_some(patch.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Resource, apply_patch};

    #[test]
    fn the_difference_leads_from_one_to_the_other() {
        let deployment = |pod| {
            Object(
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {"template": {"spec": pod}}}),
            )
        };
        let from = deployment(json!({
            "containers": [{"name": "manager", "image": "a"}],
            "volumes": [{"name": "data", "emptyDir": {}}, {"name": "old", "emptyDir": {}}],
            "priorityClassName": "high",
        }));
        let to = deployment(json!({
            "containers": [{"name": "manager", "image": "a"}, {"name": "sidecar", "image": "b"}],
            "volumes": [{"name": "data", "secret": {"secretName": "s"}}],
        }));
        let mut patch = deployment(json!({}));
        patch["spec"] = strategic_difference(&from, &to).unwrap()["spec"].clone();
        let mut resources = vec![Resource::from(from)];
        apply_patch(&mut resources, &patch.to_string(), None).unwrap();
        assert_eq!(resources[0].object, to);
        assert_eq!(strategic_difference(&to, &to), None);
    }
}
