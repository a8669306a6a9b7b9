//! Noticing from a watch that an applied object may have drifted.

use flux_operator_cluster::Projection;
use flux_operator_manifest::tree::{self, items_mut};
use flux_operator_manifest::{Object, digest};

use crate::fields;

/// What the cache keeps of the objects that `manager` applies: a fingerprint, and each object
/// without its bulk, such as schemas and pod specs.
pub fn projection(manager: &'static str) -> Projection {
    projection_keeping(manager, manager, slim)
}

/// What an [`Applier`](crate::Applier) needs of its view: a fingerprint of each object that `manager` applies. `keep`
/// must keep an object's identity, UID and resource version, and a CRD's conditions.
pub fn projection_keeping(name: &str, manager: &'static str, keep: fn(Object) -> Object) -> Projection {
    Projection::new(name, move |object| {
        let fingerprint = fingerprint(&object, manager);
        (keep(object), fingerprint)
    })
}

/// A digest that changes when an object may have drifted. It leaves out the status and others' labels.
pub(crate) fn fingerprint(object: &Object, manager: &str) -> String {
    let metadata = &object["metadata"];
    let mut parts: Vec<String> = ["uid", "generation", "deletionTimestamp", "ownerReferences", "finalizers"]
        .map(|key| metadata[key].to_string())
        .into();
    if object.kind() == "Deployment" {
        // A Deployment's generation also rises when an annotation changes, so its spec is hashed instead.
        parts[1] = object["spec"].to_string();
    } else if object.generation().is_none() {
        let content =
            object.as_object().into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status"));
        parts.extend(content.map(|(key, value)| format!("{key}{value}")));
    }
    for entry in fields::entries(object).iter().filter(|entry| fields::is_apply_by(entry, manager)) {
        for section in ["labels", "annotations"] {
            let owned = entry["fieldsV1"]["f:metadata"][format!("f:{section}")].as_object().into_iter().flatten();
            parts.extend(
                owned
                    .filter_map(|(key, _)| key.strip_prefix("f:"))
                    .map(|key| format!("{key}{}", metadata[section][key])),
            );
        }
    }
    digest::sha256_of_parts(parts)
}

fn slim(mut object: Object) -> Object {
    match object.kind() {
        "CustomResourceDefinition" => {
            for version in items_mut(&mut object, "/spec/versions") {
                tree::map_at(version, &[]).retain(|key, _| matches!(key.as_str(), "name" | "served" | "storage"));
            }
        }
        "Deployment" => drop(tree::remove(&mut object, "/spec", "template")),
        "Pod" => tree::map_at(&mut object, &["spec"]).retain(|key, _| key == "nodeName"),
        "ClusterRole" => drop(tree::remove(&mut object, "", "rules")),
        // A root Kustomization lists all that it deployed.
        "Kustomization" => drop(tree::remove(&mut object, "/status", "inventory")),
        _ => {}
    }
    object
}
