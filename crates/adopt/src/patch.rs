//! Entries of `spec.kustomize.patches` that are for one object.

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_manifest::{Object, tree, yaml};
use serde_json::{Value, json};

/// A strategic-merge patch of this one object.
pub(crate) fn patch_for(object: &Object, mut content: Value) -> Value {
    tree::set(&mut content, &[], "kind", object.kind());
    tree::set(&mut content, &["metadata"], "name", object.name());
    json!({"target": target(object), "patch": print(&content)})
}

pub(crate) fn target(object: &Object) -> Value {
    let mut target = json!({"kind": object.kind(), "name": object.name().replace('.', "\\.")});
    // A controller's name matches its shards too.
    if Component::from_name(object.name()).is_some() && object.kind() != "ServiceAccount" {
        tree::set(&mut target, &[], "annotationSelector", format!("!{}", keys::SHARD_ROLE));
    }
    target
}

pub(crate) fn print(value: &Value) -> String {
    yaml::print(value).unwrap_or_else(|_| value.to_string())
}

/// The JSON pointer to a key of the map at `parent`.
pub(crate) fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}
