//! What the cache keeps of sets, of providers, and of the objects that sets have applied.

use flux_operator_api::keys;
use flux_operator_cluster::{FIELD_MANAGER, Projection};
use flux_operator_flux::kustomization::has_mark;
use flux_operator_health::{Health, of_any};
use flux_operator_manifest::{Object, ObjectId, tree};
use serde_json::json;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// For sets and providers.
pub fn whole() -> Projection {
    let keep = |mut object: Object| {
        tree::remove(&mut object, "/metadata/annotations", LAST_APPLIED);
        (object, String::new())
    };
    Projection::new("without last-applied", keep).into_text()
}

/// For the objects that sets have applied.
pub fn applied() -> Projection {
    flux_operator_apply::projection_keeping("of sets", FIELD_MANAGER, summarise).into_text()
}

/// An object's identity, its owner, and the few facts about it that the functions below read.
pub fn summarise(object: Object) -> Object {
    let (metadata, labels) = (&object["metadata"], [keys::SET_NAME, keys::SET_NAMESPACE].map(|key| object.label(key)));
    let (is_failing, trouble) = match of_any(&object) {
        Health::Failing { reason, message } => (Some(true), Some(format!("{reason}: {message}"))),
        Health::Waiting(message) => (None, Some(message)),
        _ => (None, None),
    };
    let mut summary = json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "metadata": {
            "name": metadata["name"], "namespace": metadata["namespace"], "uid": metadata["uid"],
            "resourceVersion": metadata["resourceVersion"], "deletionTimestamp": metadata["deletionTimestamp"],
            "labels": {keys::SET_NAME: labels[0], keys::SET_NAMESPACE: labels[1]},
        },
        "status": object.id().is_crd().then(|| json!({"conditions": object["status"]["conditions"]})),
        "isForced": has_mark(&object, keys::FORCE, "enabled").then_some(true),
        "expires": object["spec"]["ttlSecondsAfterFinished"].is_number().then_some(true),
        "isFailing": is_failing,
        "trouble": trouble.map(|trouble| flux_operator_manifest::text::truncate(&trouble, 500)),
    });
    tree::drop_nulls(&mut summary);
    Object(summary)
}

/// The set that an object's labels name.
pub fn owner(object: &Object) -> Option<ObjectId> {
    Some(ObjectId::new(
        flux_operator_api::GROUP,
        "ResourceSet",
        object.label(keys::SET_NAMESPACE)?,
        object.label(keys::SET_NAME)?,
    ))
}

pub fn is_forced(summary: &Object) -> bool {
    summary["isForced"] == true
}

/// Whether it is a Job that has completed, and will delete itself.
pub fn is_about_to_expire(summary: &Object) -> bool {
    summary["expires"] == true && trouble(summary).is_none()
}

pub fn is_failing(summary: &Object) -> bool {
    summary["isFailing"] == true
}

/// Why the object is not ready, unless it is.
pub fn trouble(summary: &Object) -> Option<&str> {
    summary["trouble"].as_str()
}
