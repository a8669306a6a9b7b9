//! Patches that come from a ConfigMap, and what happens when it is empty, gone or not yet read.

use flux_operator_e2e::api::ROOT;
use flux_operator_e2e::proxy::{Fault, Proxy};

use super::fleet::*;
use crate::*;

pub const PATCHES: &str = "/api/v1/namespaces/flux-system/configmaps/patches";

/// The spec's own path is another cluster's, so everything depends on the ConfigMap.
pub fn patched() -> Value {
    json!({"sync": {"path": "./other"}, "kustomize": {"patchesFrom": [{"configMapRef": {"name": "patches"}, "optional": true}]}})
}

pub fn set_patches(lab: &Lab, patches: &[Value]) {
    lab.api.apply(&merged(
        object("v1", "ConfigMap", NAMESPACE, "patches", Value::Null),
        &json!({"data": {"root": json!(patches).to_string()}}),
    ));
}

pub fn path(path: &str) -> Value {
    patch("Kustomization", "path", json!(path))
}

pub fn an_emptied_config_map_neither_moves_nor_weakens_the_root(fleet: Fleet) {
    let lab = &fleet.lab;
    set_patches(lab, &[path("./prod")]);
    let _operator = lab.operator();
    let original = fleet.deploy(patched());
    let protections = [
        path("./prod"),
        patch("OCIRepository", "verify", json!({"provider": "cosign", "secretRef": {"name": "absent"}})),
        patch("Kustomization", "decryption", json!({"provider": "sops"})),
        patch("Kustomization", "prune", json!(false)),
    ];
    set_patches(lab, &protections);
    lab.api.wait_for(SOURCE, |source| source.has_condition("Ready", "False"));
    fleet.publish(
        "main",
        &[files(), vec![("prod", config_map("unsigned")), ("other", config_map("unsigned"))]].concat(),
    );
    let specs = || [ROOT, SOURCE].map(|path| lab.api.must_get(path)["spec"].clone());
    let protected = specs();

    for emptied in [json!({"root": ""}), json!({"root": "# nothing\n"}), Value::Null] {
        lab.api.patch("user", PATCHES, &json!({"data": emptied}));
        let message = lab.condition("Ready", "False", "RootChangeHeld");
        assert_mentions(&message, &["ConfigMap patches", "spec.verify", "spec.decryption", "spec.prune", "spec.path"]);
        lab.reconcile();
        assert!(specs() == protected && !fleet.has("unsigned") && fleet.uids() == original);
    }
    assert_mentions(&fleet.preview(patched()), &["held", "ConfigMap patches"]);

    // Once accepted, the change is an ordinary move, and is guarded as one.
    fleet.accept(&lab.condition("Ready", "False", "RootChangeHeld"));
    lab.condition("Ready", "False", "PruneHeld");
    assert!(fleet.has("unsigned") && fleet.uids() == original);

    // The spec is obeyed when it drops a protection itself.
    let mut strict = fleet.spec(json!({}));
    strict["kustomize"]["patches"].as_array_mut().unwrap().extend(protections);
    let before = lab.events("RootSyncWeakened").len();
    lab.set_spec(&strict);
    lab.api.wait_for(SOURCE, |source| source["spec"]["verify"].is_object());
    assert_eq!(fleet.deploy(json!({})), original);
    let warning = eventually("the warning", || lab.events("RootSyncWeakened").into_iter().nth(before));
    assert_mentions(&warning, &["loses spec.verify", "loses spec.decryption", "loses spec.prune: false"]);
}

pub fn a_replaced_or_unread_config_map_never_shows_on_the_root(fleet: Fleet) {
    let lab = &fleet.lab;
    fleet.publish("main", &[files(), cluster("renamed")].concat());
    set_patches(lab, &[path("./prod")]);
    let operator = lab.operator();
    let original = fleet.deploy(patched());
    let specs = fleet.watch_root();
    lab.api.delete(PATCHES);
    lab.condition("Ready", "False", "RootChangeHeld");
    set_patches(lab, &[path("./prod")]);
    assert_eq!(fleet.settle(), original);
    assert!(specs.try_iter().all(|spec| spec["path"] == "./prod"));

    // The operator starts while it cannot read the ConfigMap, and neither resets nor recreates the root.
    drop(operator);
    let proxy = Proxy::start(lab.api.clone());
    for (folder, deletes_root) in [("./renamed", false), ("./prod", true)] {
        set_patches(lab, &[path(folder)]);
        lab.api.patch("kubectl-edit", ROOT, &json!({"spec": {"path": folder}}));
        let specs = fleet.watch_root();
        if deletes_root {
            lab.kubectl("delete kustomization flux-system");
        }
        proxy.inject(|request| request.path.contains("/configmaps").then_some(Fault::Refuse(503)));
        let start = lab.control_plane.requests("operator").len();
        let _operator = lab.operator_as("operator", &proxy.url(), &["--enable-leader-election=false"]);
        // It starts to watch pods only after it has applied the stored render.
        until("the first pass", || {
            lab.control_plane.requests("operator")[start..].iter().any(|request| request.contains("/pods"))
        });
        proxy.inject(|_| None);
        lab.reconcile();
        assert_eq!(fleet.settle(), original);
        assert_eq!(specs.try_iter().find(|spec| spec["path"] != folder), None);
    }
}
