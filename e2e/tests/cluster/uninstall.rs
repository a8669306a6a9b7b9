//! Deleting the instance.

use flux_operator_e2e::api::{INSTANCE, PODS, ROOT};
use flux_operator_e2e::proxy::{Fault, Proxy};
use flux_operator_e2e::registry::{Gate, Registry};

use super::*;

fn wait_for_message(lab: &Lab, words: &str) -> String {
    let message = |instance: &Object| {
        instance.condition("Ready").map(|ready| text(&ready["message"]).to_owned()).unwrap_or_default()
    };
    message(&lab.api.wait_for(INSTANCE, |instance| message(instance).contains(words)))
}

#[test]
fn nothing_goes_until_the_pods_have_and_only_fluxs_finalizer_is_cleared() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&with_sync());
    lab.condition("ControllersReady", "True", "Healthy");
    let secret = lab.api.apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "deploy-key", "namespace": NAMESPACE}}),
    );
    let release = api::path_of(&lab.api.apply(&mini::helm_release("v2", "default", "app")));
    lab.api.set_finalizers(&release, &["finalizers.fluxcd.io", "example.com/backup"]);
    // This pod's Deployment is pruned, so it is no longer in the inventory.
    let pod = format!("{PODS}/{}", lab.api.names(&format!("{PODS}?labelSelector=app=helm-controller"))[0]);
    lab.api.set_finalizers(&pod, &["test/shutting-down"]);
    lab.converge(&merged(with_sync(), &json!({"components": ["source-controller", "kustomize-controller"]})));

    lab.api.delete(INSTANCE);
    wait_for_message(&lab, "Waiting for the controllers to stop: Pod/flux-system/helm-controller");
    until("the other controllers to go", || lab.api.list(api::DEPLOYMENTS).is_empty());
    assert_eq!(lab.api.must_get(&release).finalizers().count(), 2);
    assert!(!lab.api.must_get(ROOT).is_terminating());

    lab.api.set_finalizers(&pod, &[]);
    assert_mentions(&wait_for_message(&lab, "held by"), &["HelmRelease/default/app", "example.com/backup"]);
    assert_eq!(lab.api.must_get(&release).finalizers().collect::<Vec<_>>(), ["example.com/backup"]);
    lab.api.set_finalizers(&release, &[]);
    lab.api.wait_gone(INSTANCE);
    assert!(lab.managed().is_empty());
    assert_eq!(lab.api.must_get(&api::path_of(&secret)), secret);
}

#[test]
fn each_policy_keeps_what_it_says() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&with_sync());
    let everything: Vec<String> = lab.managed().into_keys().collect();
    let definitions: Vec<String> =
        everything.iter().filter(|name| name.starts_with("customresource")).cloned().collect();
    let release = lab.api.apply(&mini::helm_release("v2", "default", "app"));
    let root = lab.api.must_get(ROOT);
    for (field, annotation, kept) in [
        (Some("Orphan"), None, &everything),
        (None, Some(("deletionPolicy", "Orphan")), &everything),
        (None, Some(("reconcile", "disabled")), &everything),
        (Some("KeepResources"), None, &definitions),
        (Some("Uninstall"), Some(("deletionPolicy", "KeepResources")), &definitions),
    ] {
        lab.converge(&merged(with_sync(), &json!({"deletionPolicy": field})));
        annotation.into_iter().for_each(|(key, value)| lab.annotate(key, value));
        lab.uninstall();
        assert_eq!(lab.managed().into_keys().collect::<Vec<_>>(), *kept, "{field:?} {annotation:?}");
        assert_eq!(lab.api.must_get(&api::path_of(&release)), release);
        let left = lab.api.must_get(ROOT);
        assert_eq!((left.uid(), &left["spec"], left.is_terminating()), (root.uid(), &root["spec"], false));
    }

    lab.converge(&with_sync());
    lab.annotate("deletionPolicy", "keep");
    lab.api.delete(INSTANCE);
    assert_mentions(&lab.condition("Ready", "False", "UninstallFailed"), &["deletionPolicy", "KeepResources"]);
    assert_eq!(lab.managed().len(), everything.len());
    lab.annotate("deletionPolicy", Value::Null);
    lab.api.wait_gone(INSTANCE);
    assert!(lab.managed().is_empty());
}

#[test]
fn a_controller_outside_the_inventory_stops_the_uninstall() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let mut spec = lab.api.must_get(&api::deployment("helm-controller"))["spec"].clone();
    spec["template"]["spec"]["containers"][0]["image"] = json!("mirror.test/fluxcd-helm-controller-fips:1");
    let metadata =
        json!({"name": "hand-made-shard", "namespace": "default", "labels": {"app.kubernetes.io/part-of": "flux"}});
    let stray =
        lab.api.apply(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}));
    let before = lab.managed().len();
    lab.api.delete(INSTANCE);
    assert_mentions(
        &lab.condition("Ready", "False", "UninstallFailed"),
        &["Deployment/default/hand-made-shard", "KeepResources"],
    );
    assert_eq!(lab.managed().len(), before);
    lab.api.delete(&api::path_of(&stray));
    lab.api.wait_gone(INSTANCE);
}

#[test]
fn a_half_finished_install_goes_with_the_registry_down_and_a_failing_step_retries() {
    let (lab, registry) = (Lab::new(), Registry::start());
    mini::write(&lab.path("published"), &["2.8.0"]);
    registry.push(&lab.path("published"), "flux:latest");
    let proxy = Proxy::start(lab.api.clone());
    let start = || lab.operator_as("operator", &proxy.url(), &["--enable-leader-election=false"]);
    let operator = start();
    proxy.inject(|request| {
        (request.method == "PATCH" && request.path.contains("/deployments/helm") && !request.path.contains("dryRun"))
            .then_some(Fault::Refuse(403))
    });
    lab.set_spec(&json!({"distribution": {"artifact": registry.url("flux:latest")}}));
    assert_mentions(&lab.condition("Ready", "False", "ReconciliationFailed"), &["helm-controller"]);

    drop(operator);
    registry.set(Gate::Down);
    proxy.inject(|request| {
        (request.method == "DELETE" && request.path.contains("/deployments/")).then_some(Fault::Refuse(403))
    });
    lab.api.delete(INSTANCE);
    let _operator = start();
    assert_mentions(&lab.condition("Ready", "False", "UninstallFailed"), &["cannot delete Deployment/"]);
    assert!(!lab.api.must_get(&api::crd(mini::HELM_RELEASES)).is_terminating());
    proxy.inject(|_| None);
    lab.api.wait_gone(INSTANCE);
    assert!(lab.managed().is_empty());
}
