//! Moving, deleting and renaming the root.

use flux_operator_e2e::api::{INSTANCE, ROOT};

use super::fleet::*;
use crate::*;

fn path(path: &str) -> Value {
    json!({"sync": {"path": path}})
}

pub fn another_clusters_folder_prunes_nothing_until_accepted(fleet: Fleet) {
    let lab = &fleet.lab;
    let operator = lab.operator();
    let original = fleet.deploy(json!({}));
    assert!(!fleet.preview(json!({"sync": {"interval": "2s"}})).contains("root sync"));
    let mentioned = [
        "the root sync, by spec.path",
        "holds 4 objects",
        "Namespace/shop",
        "PersistentVolumeClaim/shop/data",
        "The root sync moves",
    ];
    assert_mentions(&fleet.preview(path("./other")), &mentioned);

    lab.set_spec(&fleet.spec(path("./other")));
    let first = lab.condition("Ready", "False", "PruneHeld");
    assert_mentions(
        &first,
        &[
            "Namespace/shop",
            "Kustomization/flux-system/apps",
            "With them would go: PersistentVolumeClaim/shop/data",
            "undo the edit",
            "acceptRootChange=prune-",
        ],
    );
    lab.event("PruneHeld", "Namespace/shop");
    assert!(fleet.has("elsewhere") && fleet.has("one") && fleet.uids() == original);

    drop(operator);
    let _operator = lab.operator();
    lab.reconcile();
    assert_eq!(lab.condition("PruneHeld", "True", "ObjectsDropped"), first);

    // Going back prunes what the wrong folder brought, and leaves no label behind.
    assert_eq!(fleet.deploy(json!({})), original);
    until("the other cluster's object to go", || !fleet.has("elsewhere"));
    assert_eq!(lab.api.must_get(ROOT)["spec"]["prune"], true);
    assert!(
        [SHOP, CLAIM, CHILD].iter().all(|path| lab
            .api
            .must_get(path)
            .label("kustomize.toolkit.fluxcd.io/prune")
            .is_none())
    );

    // The first acceptance does not cover a second move. Its own does, which also shows that this Flux prunes.
    fleet.accept(&first);
    lab.set_spec(&fleet.spec(path("./other")));
    let second = lab.condition("Ready", "False", "PruneHeld");
    assert_eq!(fleet.uids(), original);
    fleet.accept(&second);
    lab.ready();
    until("everything to be pruned", || fleet.uids() == [None, None, None, None] && !fleet.has("one"));
}

pub fn a_child_that_the_move_changes_prunes_nothing_critical(fleet: Fleet) {
    let lab = &fleet.lab;
    let mut sibling = cluster("staging");
    sibling[1].1 = kustomization("apps", "./other");
    fleet.publish("main", &[files(), sibling].concat());
    let without_claim = files().into_iter().filter(|(_, object)| object["kind"] != "PersistentVolumeClaim");
    fleet.publish("old", &without_claim.collect());
    let _operator = lab.operator();
    let original = fleet.deploy(json!({}));
    let mut message = String::new();
    for mistake in [path("./staging"), json!({"sync": {"ref": "old"}})] {
        fleet.deploy(json!({}));
        lab.set_spec(&fleet.spec(mistake));
        message = lab.condition("Ready", "False", "PruneHeld");
        assert_mentions(&message, &["PersistentVolumeClaim/shop/data"]);
        assert_eq!(fleet.uids(), original);
    }
    fleet.accept(&message);
    until("the claim to be pruned", || fleet.uid(CLAIM).is_none());
    lab.ready();
}

/// The child's spec and its source's revision stay the same, so nothing but a request makes it reconcile.
pub fn a_move_that_only_changes_variables_is_seen(fleet: Fleet) {
    let lab = &fleet.lab;
    let mut child = kustomization("tenant", "./tenant");
    child["spec"]["postBuild"] = json!({"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]});
    let variables = |tenant: &str| {
        merged(object("v1", "ConfigMap", NAMESPACE, "variables", Value::Null), &json!({"data": {"tenant": tenant}}))
    };
    let of_cluster = |folder| [cluster(folder), vec![(folder, child.clone()), (folder, variables(folder))]].concat();
    let tenant = vec![("tenant", object("v1", "Namespace", "", "pay-${tenant}", Value::Null))];
    fleet.publish("main", &[files()[4..].to_vec(), of_cluster("prod"), of_cluster("staging"), tenant].concat());
    let _operator = lab.operator();
    fleet.deploy(json!({}));
    lab.api.wait_for(&api::path_of(&child), |child| child.has_condition("Ready", "True"));
    lab.set_spec(&fleet.spec(path("./staging")));
    assert_mentions(&lab.condition("Ready", "False", "PruneHeld"), &["Namespace/pay-prod"]);
    assert!(
        fleet.uid("/api/v1/namespaces/pay-prod").is_some() && fleet.uid("/api/v1/namespaces/pay-staging").is_some()
    );
}

pub fn a_harmless_move_prunes_unaided(fleet: Fleet) {
    let lab = &fleet.lab;
    // A child that never works must not keep the root from pruning.
    let broken =
        vec![("prod", kustomization("broken", "./nowhere")), ("renamed", kustomization("broken", "./nowhere"))];
    let next: Files = [files(), cluster("renamed"), broken.clone()].concat();
    fleet.publish("main", &next);
    let without = |name: &str| {
        next.iter()
            .filter(|(folder, object)| *folder != "renamed" || object["metadata"]["name"] != name)
            .cloned()
            .collect()
    };
    fleet.publish("v2", &without("two"));
    let _operator = lab.operator();
    let original = fleet.deploy(json!({}));
    assert_eq!(fleet.deploy(path("./renamed")), original);
    assert_eq!(fleet.deploy(json!({"sync": {"path": "./renamed", "ref": "v2"}})), original);
    until("the ConfigMap to be pruned", || !fleet.has("two"));
    assert!(fleet.has("one") && lab.events("PruneHeld").is_empty());

    // A commit is no move, and prunes as it always has.
    fleet.publish("v2", &without("apps"));
    until("the child's objects to be pruned", || fleet.uid(CLAIM).is_none());
}

pub fn deleting_a_root_by_hand_loses_nothing(fleet: Fleet) {
    let lab = &fleet.lab;
    let source = json!({"interval": "1s", "insecure": true, "url": fleet.spec(json!({}))["sync"]["url"], "ref": {"tag": "main"}});
    let bootstrapped = vec![
        ("prod", kustomization(NAMESPACE, "./prod")),
        ("prod", object("source.toolkit.fluxcd.io/v1", "OCIRepository", NAMESPACE, NAMESPACE, source)),
    ];
    fleet.publish("main", &[files(), bootstrapped.clone()].concat());
    let _operator = lab.operator();
    let original = fleet.deploy(json!({}));
    let old = fleet.uid(ROOT);
    // The root is made again at once, so its new UID is awaited and not its absence.
    lab.kubectl("delete kustomization flux-system --wait=false");
    lab.api.wait_for(ROOT, |root| Some(root.uid()) != old.as_deref() && root.has_condition("Ready", "True"));
    assert_eq!(fleet.settle(), original);
    assert!(!fleet.preview(json!({})).contains("deletionPolicy"));

    // Under a new name, the root brings the repository's own one back, and that is protected too.
    let (renamed, old) = (json!({"sync": {"name": "fleet"}}), fleet.uid(ROOT));
    lab.converge(&fleet.spec(renamed.clone()));
    until("the old root to go", || lab.api.get(ROOT).is_none_or(|root| Some(root.uid()) != old.as_deref()));
    lab.kubectl("annotate --overwrite kustomization fleet reconcile.fluxcd.io/requestedAt=now");
    lab.api.wait_for(ROOT, |root| root.has_condition("Ready", "True") && root["spec"]["deletionPolicy"] == "Orphan");
    assert_eq!(fleet.settle(), original);
    lab.kubectl("delete kustomization flux-system");
    assert_eq!(fleet.uids(), original);

    // A patch overrules the policy.
    let mut armed = fleet.spec(renamed);
    armed["kustomize"]["patches"].as_array_mut().unwrap().push(patch(
        "Kustomization",
        "deletionPolicy",
        json!("Delete"),
    ));
    lab.converge(&armed);
    lab.reconcile();
    assert_eq!(lab.api.must_get(&api::path_of(&kustomization("fleet", "")))["spec"]["deletionPolicy"], "Delete");
}

pub fn a_source_that_others_use_stays(fleet: Fleet) {
    let lab = &fleet.lab;
    let (_operator, git) = (lab.operator(), fleet.serve_git());
    let original = fleet.deploy(json!({}));
    let source = fleet.uid(SOURCE);
    let by_git = json!({"sync": {"kind": "GitRepository", "url": format!("http://{}/fleet.git", git.address), "ref": "refs/heads/main"}});
    assert_mentions(&fleet.preview(by_git.clone()), &["OCIRepository/flux-system/flux-system: other objects use it"]);
    let renamed = json!({"sync": {"name": "fleet"}});
    for edit in [by_git, renamed] {
        lab.converge(&fleet.spec(edit));
        assert_mentions(
            &lab.condition("SourcesRetained", "True", "StillReferenced"),
            &["OCIRepository/flux-system/flux-system", "Kustomization/flux-system/apps"],
        );
        assert_eq!((fleet.uid(SOURCE), fleet.uids()), (source.clone(), original.clone()));
    }
    lab.api.wait_gone(api::ROOT_SOURCE);

    let mut moved = files();
    moved[1].1["spec"]["sourceRef"]["name"] = json!("fleet");
    fleet.publish("main", &moved);
    lab.api.wait_gone(SOURCE);
    lab.api.wait_for(INSTANCE, |instance| instance.condition("SourcesRetained").is_none());
    assert_eq!(fleet.uids(), original);
}

pub fn a_move_that_cannot_be_guarded_does_not_begin(fleet: Fleet) {
    let lab = &fleet.lab;
    let grant = |rules: Value| {
        minimal::grant(lab, &minimal::roles(lab.folder.path(), &json!({"extraRules": {"cluster": rules}})))
    };
    grant(json!([]));
    let _operator = lab.unprivileged_operator(&[]);
    let (original, root) = (fleet.deploy(json!({})), || lab.api.must_get(ROOT)["spec"].clone());
    let before = root();
    lab.set_spec(&fleet.spec(path("./other")));
    assert_mentions(&lab.condition("Ready", "False", "MissingRights"), &["stays as it is", "cannot get resource"]);
    assert_eq!(root(), before);
    lab.converge(&fleet.spec(json!({})));
    assert_eq!(root(), before);

    grant(json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "patch"]}]));
    lab.set_spec(&fleet.spec(path("./other")));
    lab.condition("Ready", "False", "PruneHeld");
    assert_eq!(fleet.uids(), original);
}
