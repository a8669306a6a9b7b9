//! Which of other managers' fields become ours. Server-side apply removes only what we own, so
//! taking a field over is how it is reverted, now or when the render drops it.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, text};
use serde_json::{Value, json};

use crate::Policy;
use crate::fields::{self, entries, is_empty, split_off, union};

const LABELS_AND_ANNOTATIONS: [&[&str]; 4] = [
    &["f:metadata", "f:labels"],
    &["f:metadata", "f:annotations"],
    &["f:spec", "f:template", "f:metadata", "f:labels"],
    &["f:spec", "f:template", "f:metadata", "f:annotations"],
];
/// `spec.suspend` is never taken over, so that an emergency stop stays in force whichever tool set it.
const SUSPEND: &[&str] = &["f:spec", "f:suspend"];
const FINALIZERS: &[&str] = &["f:metadata", "f:finalizers"];

/// The managedFields that the object should have before we apply it, if they differ from its own.
pub(crate) fn claim(live: &Object, manager: &str, policy: &Policy, override_managers: &[String]) -> Option<Vec<Value>> {
    let is_ours = |entry: &Value| fields::is_apply_by(entry, manager);
    let is_adoption = !entries(live).iter().any(is_ours);
    let mut taken = json!({});
    let mut result = Vec::new();
    for entry in entries(live) {
        let other = text(&entry["manager"]);
        let is_replaced =
            (is_adoption && policy.installers.contains(&other)) || override_managers.iter().any(|name| name == other);
        // What we have set by a plain patch must go like the rest, once it is no longer wanted.
        let is_taken = is_replaced || is_hand_edit(other) || other == manager;
        if !is_taken || is_ours(entry) || !entry["subresource"].is_null() {
            result.push(entry.clone());
            continue;
        }
        let (mut fields, mut kept) = (entry["fieldsV1"].clone(), json!({}));
        spared_paths(live, is_replaced)
            .iter()
            .filter_map(|path| split_off(&mut fields, path))
            .for_each(|part| union(&mut kept, &part));
        union(&mut taken, &fields);
        if !is_empty(&kept) {
            let mut entry = entry.clone();
            tree::set(&mut entry, &[], "fieldsV1", kept);
            result.push(entry);
        }
    }
    if is_empty(&taken) {
        return None;
    }
    match result.iter_mut().find(|entry| is_ours(entry)).and_then(|ours| ours.get_mut("fieldsV1")) {
        Some(ours) => union(ours, &taken),
        None => {
            result.push(json!({"manager": manager, "operation": "Apply", "fieldsType": "FieldsV1", "fieldsV1": taken}))
        }
    }
    Some(fields::in_version(&result, live.api_version()))
}

/// The object without the entries of those hand edits that a forced apply of `body` takes over by itself, because it
/// sets each of their fields to another value. Claiming them first would only delay the repair by a write.
pub(crate) fn without_overwritten(live: &Object, body: &Value) -> Object {
    let is_left =
        |entry: &&Value| !is_hand_edit(text(&entry["manager"])) || !is_overwritten(&entry["fieldsV1"], live, body);
    let mut rest = live.clone();
    tree::set(&mut rest, &["metadata"], "managedFields", Vec::from_iter(entries(live).iter().filter(is_left).cloned()));
    rest
}

fn is_overwritten(fields: &Value, live: &Value, body: &Value) -> bool {
    let Some(fields) = fields.as_object().filter(|fields| !fields.is_empty()) else {
        return !body.is_null() && !body.is_object() && body != live;
    };
    fields.iter().all(|(key, below)| match key.split_once(':') {
        Some(("f", name)) => is_overwritten(below, &live[name], &body[name]),
        Some(("k", _)) => {
            let [live, body] = [live, body].map(|list| items(list).iter().find(|item| fields::names_item(key, item)));
            live.zip(body).is_some_and(|(live, body)| is_overwritten(below, live, body))
        }
        _ => false,
    })
}

/// The managedFields in which what `manager` has applied belongs to `heir`. `None` if it has applied nothing.
pub fn hand_over(live: &Object, manager: &str, heir: &str) -> Option<Vec<Value>> {
    let mut all = entries(live).to_vec();
    tree::set(all.iter_mut().find(|entry| fields::is_apply_by(entry, manager))?, &[], "manager", heir);
    Some(fields::in_version(&all, live.api_version()))
}

/// The parts of a manager's entry that it keeps. One that `is_replaced` keeps less than a hand edit does.
fn spared_paths(live: &Object, is_replaced: bool) -> Vec<&'static [&'static str]> {
    let mut spared = vec![SUSPEND];
    // A namespace's labels, such as its Pod Security level, matter to more than Flux.
    if !is_replaced || live.id().is_namespace() {
        spared.extend(LABELS_AND_ANNOTATIONS);
    }
    if is_replaced {
        spared.push(FINALIZERS);
    }
    spared
}

/// Whether a manager is kubectl. That includes `rollout pause`; `rollout restart` only sets an annotation, which stays.
pub(crate) fn is_hand_edit(manager: &str) -> bool {
    manager == "kubectl" || manager.starts_with("kubectl-")
}

#[cfg(test)]
mod tests {
    use flux_operator_cluster::FIELD_MANAGER;

    use super::*;

    fn entry(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": fields})
    }

    fn claimed(entries: &[Value]) -> Option<Vec<Value>> {
        claim(
            &Object(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"managedFields": entries}})),
            FIELD_MANAGER,
            &Policy::flux_installation(),
            &[],
        )
    }

    #[test]
    fn a_hand_edit_keeps_only_its_labels() {
        let ours = entry(FIELD_MANAGER, "Apply", json!({"f:spec": {"f:replicas": {}}}));
        let label = json!({"f:labels": {"f:a": {}}});
        let edit = entry("kubectl-edit", "Update", json!({"f:metadata": label, "f:spec": {"f:paused": {}}}));
        let expected = vec![
            entry(FIELD_MANAGER, "Apply", json!({"f:spec": {"f:replicas": {}, "f:paused": {}}})),
            entry("kubectl-edit", "Update", json!({"f:metadata": label})),
        ];
        assert_eq!(claimed(&[ours, edit]), Some(expected.clone()));
        assert_eq!(claimed(&expected), None);
    }

    #[test]
    fn an_installer_is_taken_over_only_at_adoption() {
        let fields = json!({"f:metadata": {"f:labels": {"f:chart": {}}}, "f:spec": {"f:replicas": {}}});
        let (helm, ours) = (entry("helm", "Update", fields.clone()), entry(FIELD_MANAGER, "Apply", fields));
        assert_eq!(claimed(std::slice::from_ref(&helm)), Some(vec![ours.clone()]));
        assert_eq!(claimed(&[ours, helm]), None);
    }

    #[test]
    fn suspensions_and_controllers_are_left_alone() {
        for (manager, field) in [("kubectl-patch", "f:suspend"), ("flux", "f:suspend"), ("vpa", "f:paused")] {
            assert_eq!(claimed(&[entry(manager, "Update", json!({"f:spec": {field: {}}}))]), None, "{manager}");
        }
    }

    #[test]
    fn only_an_edit_that_the_apply_sets_back_whole_needs_no_claim() {
        let live = json!({"replicas": 0, "paused": true, "minReadySeconds": 5, "containers": [{"name": "a", "image": "new"}, {"name": "b"}]});
        let body = json!({"replicas": 1, "minReadySeconds": 5, "containers": [{"name": "a", "image": "old"}]});
        for (fields, expected) in [
            (json!({"f:replicas": {}}), true),
            (json!({"f:containers": {r#"k:{"name":"a"}"#: {"f:image": {}}}}), true),
            (json!({"f:replicas": {}, "f:paused": {}}), false),
            (json!({"f:minReadySeconds": {}}), false),
            (json!({"f:containers": {r#"k:{"name":"b"}"#: {".": {}, "f:name": {}}}}), false),
        ] {
            assert_eq!(is_overwritten(&fields, &live, &body), expected, "{fields}");
        }
    }
}
