//! No edit of the spec destroys what users have.

use flux_operator_e2e::api::{INSTANCE, ROOT, ROOT_SOURCE};

use super::*;

#[test]
fn the_old_root_is_disarmed_before_it_is_deleted() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let on_root = |operation: Value| json!({"kustomize": {"patches": [{"target": {"kind": "Kustomization"}, "patch": json!([operation]).to_string()}]}});
    let armed = merged(with_sync(), &on_root(json!({"op": "add", "path": "/spec/deletionPolicy", "value": "Delete"})));
    for edit in [
        json!({}),
        merged(with_sync(), &json!({"sync": {"name": "fleet"}})),
        merged(with_sync(), &on_root(json!({"op": "replace", "path": "/metadata/name", "value": "patched"}))),
    ] {
        lab.converge(&armed);
        // Someone else's finalizer keeps the object as its controller would find it.
        lab.api.set_finalizers(ROOT, &["example.com/hold"]);
        let instance = lab.converge(&edit);
        let old = lab.api.must_get(ROOT);
        assert!(
            old.is_terminating() && old["spec"]["prune"] == false && old["spec"].get("deletionPolicy").is_none(),
            "{}",
            *old
        );
        assert!(!instance["status"]["inventory"].to_string().contains("flux-system_flux-system_kustomize"));

        // Putting the sync back must not arm the object that is on its way out.
        lab.converge(&armed);
        assert_eq!(lab.api.must_get(ROOT)["spec"]["prune"], false);
        lab.api.set_finalizers(ROOT, &[]);
        lab.api.wait_for(ROOT, |root| root.uid() != old.uid() && root["spec"]["prune"] == true);
    }
    lab.api.set_finalizers(ROOT, &["finalizers.fluxcd.io"]);
    lab.converge(&json!({"components": ["source-controller"]}));
    for path in [ROOT, ROOT_SOURCE, &api::crd("kustomizations.kustomize.toolkit.fluxcd.io")] {
        lab.api.wait_gone(path);
    }
}

#[test]
fn a_crd_stays_until_it_is_empty() {
    let lab = Lab::with_mini_flux();
    let mut operator = lab.operator();
    lab.converge(&json!({}));
    let releases = ["one", "two"].map(|name| lab.api.apply(&mini::helm_release("v2", "default", name)));
    let fewer = json!({"components": ["source-controller", "kustomize-controller"]});
    for spec in [&fewer, &json!({}), &fewer] {
        let instance = lab.converge(spec);
        assert_eq!(instance.condition("CRDsRetained").is_some(), *spec == fewer);
        assert_eq!(lab.api.get(&api::deployment("helm-controller")).is_none(), *spec == fewer);
        assert!(releases.iter().all(|release| lab.api.must_get(&api::path_of(release)) == *release));
        drop(operator);
        operator = lab.operator();
    }
    assert_mentions(
        &lab.condition("CRDsRetained", "True", "ObjectsRemain"),
        &[mini::HELM_RELEASES, "HelmRelease/default/one"],
    );
    lab.api.wait_gone(&api::crd("alerts.notification.toolkit.fluxcd.io"));

    for release in &releases {
        lab.reconcile();
        assert!(!lab.api.must_get(&api::crd(mini::HELM_RELEASES)).is_terminating());
        lab.api.set_finalizers(&api::path_of(release), &[]);
        lab.api.delete(&api::path_of(release));
    }
    lab.api.wait_gone(&api::crd(mini::HELM_RELEASES));
    lab.api.wait_for(INSTANCE, |instance| instance.condition("CRDsRetained").is_none());
}

#[test]
fn only_our_own_unprotected_objects_are_pruned() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let on_namespace =
        |patch: &str| json!({"kustomize": {"patches": [{"target": {"kind": "Namespace"}, "patch": patch}]}});
    lab.converge(&on_namespace("- {op: replace, path: /metadata/annotations, value: {}}"));
    let [protected, given_away] =
        ["helm-controller", "notification-controller"].map(|name| api::namespaced("v1", "serviceaccounts", name));
    lab.annotate("reconcile", "disabled");
    lab.condition("Ready", "True", "ReconciliationDisabled");
    lab.api.patch(
        "test",
        &protected,
        &json!({"metadata": {"annotations": {"fluxcd.controlplane.io/prune": "Disabled"}}}),
    );
    lab.api.patch("test", &given_away, &json!({"metadata": {"labels": {"fluxcd.controlplane.io/namespace": "other"}}}));
    lab.set_spec(&merged(
        on_namespace("{$patch: delete, kind: Namespace, metadata: {name: any}}"),
        &json!({"components": ["source-controller"]}),
    ));
    lab.annotate("reconcile", Value::Null);
    lab.ready();
    for path in [&protected, &given_away, "/api/v1/namespaces/flux-system"] {
        assert!(!lab.api.must_get(path).is_terminating());
    }
    assert!(lab.api.get(&api::namespaced("v1", "serviceaccounts", "kustomize-controller")).is_none());
}

#[test]
fn a_failed_prune_is_not_forgotten() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    let path = api::deployment("helm-controller");
    let probe = || is_refused(&lab, &path, json!({"metadata": {"labels": {"probe": "yes"}}}));
    let ban = forbid(
        &lab,
        json!({"apiGroups": ["apps"], "resources": ["deployments"]}),
        "request.operation != 'DELETE' && !('probe' in object.metadata.labels)",
        probe,
    );
    lab.set_spec(&json!({"components": ["source-controller"]}));
    assert_mentions(
        &lab.condition("Ready", "False", "ReconciliationFailed"),
        &["cannot prune Deployment/", "not on my cluster"],
    );
    drop(operator);
    lab.api.delete(&ban);
    let _operator = lab.operator();
    lab.api.wait_gone(&path);
}
