//! An instance that Flux itself delivers.

use flux_operator_e2e::api::{DEPLOYMENTS, INSTANCE, ROOT};
use flux_operator_e2e::process::run;

use super::fleet::*;
use crate::real_controllers::publish_chart;
use crate::*;

/// Commits the fleet with the instance's file in it.
fn commit(fleet: &Fleet, changes: Value) {
    fleet.publish("main", &[files(), vec![("prod", Lab::manifest(&fleet.spec(changes)))]].concat());
}

fn is_marked(instance: &Object) -> bool {
    instance.annotation("kustomize.toolkit.fluxcd.io/prune") == Some("disabled")
}

pub fn a_root_that_never_fetches_is_given_up(fleet: Fleet) {
    let lab = &fleet.lab;
    let operator = lab.operator();
    let original = fleet.deploy(json!({}));
    lab.annotate("reconcileTimeout", "3s");

    // An instance that is applied by hand can be mended by hand, so its root goes back only if rollback is on.
    let mut unverifiable = fleet.spec(json!({}));
    let verify = patch("OCIRepository", "verify", json!({"provider": "cosign", "secretRef": {"name": "absent"}}));
    unverifiable["kustomize"]["patches"].as_array_mut().unwrap().push(verify);
    lab.set_spec(&unverifiable);
    lab.condition("Ready", "False", "HealthCheckFailed");
    lab.reconcile();
    assert!(lab.api.must_get(SOURCE)["spec"]["verify"].is_object());
    lab.set_spec(&merged(unverifiable, &json!({"rollback": {"enabled": true}})));
    assert_mentions(&lab.condition("Ready", "False", "RolledBack"), &["VerificationError", "spec.verify"]);
    lab.api.wait_for(SOURCE, |source| source["spec"]["verify"].is_null());
    assert_eq!(fleet.deploy(json!({})), original);

    commit(&fleet, json!({}));
    lab.api.wait_for(INSTANCE, is_marked);
    let mut operator = Some(operator);
    for (field, typo) in [("ref", "mian"), ("path", "./prdo")] {
        commit(&fleet, json!({"sync": {field: typo}}));
        lab.api.wait_for(INSTANCE, |instance| instance["spec"]["sync"][field] == typo);
        assert_mentions(
            &lab.condition("Ready", "False", "RolledBack"),
            &["last source that fetched", &format!("spec.{field}")],
        );
        lab.condition("RolledBack", "True", "SourceNotFetched");
        drop(operator.take());
        operator = Some(lab.operator());
        commit(&fleet, json!({}));
        lab.api.wait_for(INSTANCE, |instance| instance["spec"]["sync"][field] != typo);
        assert_eq!(fleet.settle(), original);
    }

    // A tag that comes late is picked up on request.
    let early = json!({"sync": {"ref": "late"}});
    commit(&fleet, early.clone());
    lab.condition("Ready", "False", "RolledBack");
    fleet.publish("late", &[files(), vec![("prod", Lab::manifest(&fleet.spec(early)))]].concat());
    lab.annotate("reconcileTimeout", Value::Null);
    lab.reconcile();
    assert_eq!(fleet.settle(), original);
    assert_eq!(lab.api.must_get(SOURCE)["spec"]["ref"]["tag"], "late");
}

pub fn pruning_the_instance_does_not_uninstall_flux(fleet: Fleet) {
    let lab = &fleet.lab;
    commit(&fleet, json!({}));
    let _operator = lab.operator();
    let original = fleet.deploy(json!({}));
    let instance = lab.api.wait_for(INSTANCE, is_marked);
    fleet.publish("main", &files());
    lab.api.wait_for(ROOT, |root| !root["status"]["inventory"].to_string().contains("FluxInstance"));
    assert_eq!((fleet.uid(INSTANCE).as_deref(), fleet.uids()), (Some(instance.uid()), original));

    lab.uninstall();
    assert!(lab.api.list(DEPLOYMENTS).is_empty() && lab.api.get(ROOT).is_none(), "deleting by hand uninstalls");

    commit(&fleet, json!({}));
    fleet.deploy(json!({}));
    lab.api.wait_for(INSTANCE, is_marked);
    commit(&fleet, json!({"deletionPolicy": "Uninstall"}));
    lab.api.wait_for(INSTANCE, |instance| !is_marked(instance));
    fleet.publish("main", &files());
    lab.api.wait_gone(INSTANCE);
    assert!(lab.api.list(DEPLOYMENTS).is_empty(), "a stated policy is obeyed");
    assert!(fleet.uid(CLAIM).is_some(), "an uninstall leaves workloads");
}

pub fn deleting_the_plain_manifests_leaves_flux(fleet: Fleet) {
    let lab = &fleet.lab;
    let _operator = lab.operator();
    let original = fleet.deploy(json!({}));
    let root = fleet.uid(ROOT);
    run(lab.tool("kubectl").args(["apply", "--server-side", "--force-conflicts", "-k"]).arg(repository("config")));
    run(lab.tool("kubectl").args(["delete", "-k"]).arg(repository("config")));
    lab.event("UninstallSkipped", "its CRD is being deleted");
    assert!(fleet.uid("/api/v1/namespaces/flux-system").is_some());
    assert_eq!(
        (lab.api.names(DEPLOYMENTS), fleet.uid(ROOT), fleet.uids()),
        (vec!["kustomize-controller".into(), "source-controller".into()], root, original)
    );
}

#[test]
fn the_documented_commands_end_a_terminating_namespace() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&with_sync());
    lab.api.set_finalizers(ROOT, &["finalizers.fluxcd.io"]);
    drop(operator);
    lab.api.delete("/api/v1/namespaces/flux-system");
    lab.api.wait_for(ROOT, Object::is_terminating);
    let page = std::fs::read_to_string(repository("docs/in-git.md")).unwrap();
    let commands = page.split("```").find(|block| block.contains("namespace/flux-system")).unwrap();
    run(lab.tool("bash").args(["-euo", "pipefail", "-c", commands.trim_start_matches("sh")]));
    assert!(lab.api.get("/api/v1/namespaces/flux-system").is_none());
}

/// Real Helm plays helm-controller, with the labels that the controller adds.
#[test]
fn helm_removing_a_helm_releases_instance_does_not_uninstall_flux() {
    let (lab, registry) = (Lab::with_mini_flux(), registry::Registry::start());
    let labels = json!({"helm.toolkit.fluxcd.io/name": "flux", "helm.toolkit.fluxcd.io/namespace": NAMESPACE});
    publish_chart(&lab, &registry, &merged(Lab::manifest(&json!({})), &json!({"metadata": {"labels": labels}})));
    let helm = |arguments: &str| run(lab.tool("helm").args(["-n", NAMESPACE]).args(arguments.split(' ')));
    let _operator = lab.operator();
    helm("install flux app-1.0.0.tgz");
    let instance = lab.ready();
    lab.api.apply(&mini::flux_object("HelmRelease", NAMESPACE, "flux"));
    let everything = lab.managed().len();

    std::fs::write(lab.path("app/templates/object.yaml"), config_map("instead").to_string()).unwrap();
    helm("upgrade flux app");
    assert!(!lab.api.must_get(INSTANCE).is_terminating() && lab.api.must_get(INSTANCE).uid() == instance.uid());
    helm("upgrade flux app-1.0.0.tgz");
    helm("uninstall flux");
    lab.event("UninstallSkipped", "HelmRelease/flux-system/flux");
    lab.api.wait_gone(INSTANCE);
    assert_eq!(lab.managed().len(), everything);

    helm("install flux app-1.0.0.tgz");
    let installed = jiff::Timestamp::now().as_second();
    lab.ready();
    until("the next second, as timestamps have no fractions", || jiff::Timestamp::now().as_second() > installed);
    lab.uninstall();
    assert!(lab.managed().is_empty(), "deleting by hand uninstalls");
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn real_controllers_pruning_the_instances_helm_release_leave_flux() {
    let fleet = Fleet::with_real_controllers();
    let (lab, with_helm) =
        (&fleet.lab, json!({"components": ["source-controller", "kustomize-controller", "helm-controller"]}));
    publish_chart(lab, &fleet.registry, &Lab::manifest(&fleet.spec(with_helm.clone())));
    let chart = json!({"interval": "1m", "insecure": true, "url": format!("oci://{}/charts/app", fleet.registry.direct), "ref": {"tag": "1.0.0"}});
    let release = json!({"interval": "1m", "chartRef": {"kind": "OCIRepository", "name": "chart"}});
    let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", NAMESPACE, "flux", release);
    let delivery = vec![
        ("prod", object("source.toolkit.fluxcd.io/v1", "OCIRepository", NAMESPACE, "chart", chart)),
        ("prod", release.clone()),
    ];
    fleet.publish("main", &[files(), delivery].concat());
    let _operator = lab.operator();
    let original = fleet.deploy(with_helm);
    lab.api.wait_for(&api::path_of(&release), |release| release.has_condition("Ready", "True"));
    fleet.publish("main", &files());
    lab.event("UninstallSkipped", "HelmRelease/flux-system/flux");
    lab.api.wait_gone(&api::path_of(&release));
    assert_eq!((lab.api.list(DEPLOYMENTS).len(), fleet.uids()), (3, original));
}
