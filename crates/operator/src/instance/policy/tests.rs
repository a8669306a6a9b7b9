use serde_json::{Value, json};

use super::*;
use crate::instance::fixtures::*;

fn object(api_version: &str, kind: &str, metadata: Value) -> Object {
    Object(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}))
}

fn wanted<'a>(objects: &'a DesiredSet, layout: &'a Layout, is_preview: bool) -> Wanted<'a> {
    Wanted { objects, layout, is_preview, keeps_old_root: false }
}

#[test]
fn what_users_may_still_need_is_checked_before_it_goes() {
    let (objects, layout) = (render("2.8.0", &[]).1, Layout::default());
    let crd = |version: &str, deleted: Option<&str>| {
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            json!({"labels": {keys::VERSION: version}, "deletionTimestamp": deleted}),
        )
    };
    for (object, keep_newer, expected) in [
        (object("v1", "Service", json!({})), KeepNewer::Minor, PruneDecision::Delete),
        (crd("v2.8.0", None), KeepNewer::Minor, PruneDecision::DeleteIfEmpty),
        (crd("v2.8.1", None), KeepNewer::Minor, PruneDecision::DeleteIfEmpty),
        (crd("v2.8.1", None), KeepNewer::Patch, PruneDecision::KeepNewerCrd),
        (crd("v2.9.0", None), KeepNewer::Minor, PruneDecision::KeepNewerCrd),
        (crd("v2.9.0", Some("2030-01-01T00:00:00Z")), KeepNewer::Minor, PruneDecision::Delete),
        (deployment("helm-controller", Some("blue"), "2.8.0"), KeepNewer::Minor, PruneDecision::DeleteIfDrained),
        (
            object("source.toolkit.fluxcd.io/v1", "Bucket", json!({})),
            KeepNewer::Minor,
            PruneDecision::DeleteIfUnreferenced,
        ),
    ] {
        assert_eq!(wanted(&objects, &layout, false).decide(&object, keep_newer), expected, "{}", *object);
    }
}

#[test]
fn a_shard_is_drained_only_if_the_main_controllers_leave_its_objects_alone() {
    let [helm, source] =
        ["helm-controller", "source-controller"].map(|component| deployment(component, Some("blue"), "2.8.0"));
    let (without, with) = (render("2.8.0", &[]).1, render("2.8.0", std::slice::from_ref(&helm)).1);
    let (sharded, unsharded) = (Layout::of(&without), Layout { key: None, ..Layout::of(&without) });
    for (objects, layout, deployment, expected) in [
        (&without, &sharded, &helm, Some((Component::Helm, "key", "blue"))),
        (&with, &sharded, &helm, None),
        (&without, &unsharded, &helm, None),
        (&without, &sharded, &source, None),
    ] {
        assert_eq!(wanted(objects, layout, false).label_to_drain(deployment), expected);
    }
}

#[test]
fn a_source_stays_for_any_reader_but_one_that_is_going() {
    let (objects, layout, source) =
        (DesiredSet::default(), Layout::default(), ObjectId::new(group::SOURCE, "GitRepository", "n", "a"));
    let ours = json!({"namespace": "n", "labels": {keys::OWNER_NAME: "flux", keys::OWNER_NAMESPACE: "n"}});
    for (metadata, is_preview, expected) in [
        (json!({"namespace": "n"}), false, true),
        (json!({"namespace": "other"}), false, false),
        (json!({"namespace": "n", "deletionTimestamp": "2030-01-01T00:00:00Z"}), false, false),
        (ours.clone(), false, true),
        (ours, true, false),
    ] {
        let mut reader = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", metadata);
        reader["spec"] = json!({"sourceRef": {"kind": "GitRepository", "name": "a"}});
        assert_eq!(wanted(&objects, &layout, is_preview).keeps_source_for(&source, &reader), expected, "{}", *reader);
    }
}
