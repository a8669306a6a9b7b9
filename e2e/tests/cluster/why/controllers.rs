//! Incidents that need the controllers set up in another way, or taken away.

use super::stage::{Incident, Scene};
use super::*;

const SHARD: &str = "sharding.fluxcd.io/key";
const INCIDENTS: &[Incident] = &[
    ("d17", no_rights),
    ("d18", source_elsewhere),
    ("d18-chart", chart_elsewhere),
    ("d20", no_such_shard),
    ("d21", shards_apart),
    ("d23-rights", uninstall_refused),
];

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn incidents_of_tenants_and_shards_with_real_controllers() {
    let lab = Lab::with_real_controllers();
    let operator = lab.operator();
    let components = ["source-controller", "kustomize-controller", "helm-controller"];
    lab.converge(
        &json!({"components": components, "cluster": {"multitenant": true}, "sharding": {"shards": ["blue"]}}),
    );
    // It would repair the controllers at once.
    drop(operator);
    let stage = Stage::new(&lab);
    stage.play(INCIDENTS);
    stage.play(&[("d20-down", controller_down)]);

    let scene = stage.scene("d23");
    install(&scene);
    lab.api.delete(&api::deployment("helm-controller"));
    until("helm-controller to stop", || {
        lab.api.list(&format!("{}?labelSelector=app=helm-controller", api::PODS)).is_empty()
    });
    lab.api.delete(&scene.url("HelmRelease/web"));
    let finding =
        scene.finds("controller-gone", "Deployment/flux-system/helm-controller ControllerMissing", &["finalizer"]);
    let _operator = lab.operator();
    lab.api.wait_gone(&scene.url("HelmRelease/web"));
    scene.recovers(&finding);
}

/// Makes an account that may do anything in the namespace, and returns the spec that uses it.
fn account(scene: &Scene) -> Value {
    scene.apply(&scene.object("ServiceAccount/deployer", json!({})));
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"});
    let subject = json!({"kind": "ServiceAccount", "name": "deployer", "namespace": scene.namespace});
    scene.apply(&scene.object("RoleBinding/deployer", json!({"roleRef": role, "subjects": [subject]})));
    json!({"serviceAccountName": "deployer"})
}

fn install(scene: &Scene) {
    scene.add_charts();
    scene.apply(&scene.release("web", account(scene)));
    scene.ready("HelmRelease/web");
}

fn publish(scene: &Scene) {
    scene.fill(&["apps"], "1");
    scene.push();
}

fn no_rights(scene: &Scene) {
    publish(scene);
    scene.apply(&scene.kustomization("apps", json!({})));
    scene.shows("Kustomization/apps", "system:serviceaccount:d17:default");
    let finding = scene.finds(
        "no-rights",
        "Kustomization/apps Forbidden",
        &["d17/default", "configmaps", "spec.serviceAccountName"],
    );
    assert!(!text(&finding["fix"]).contains("cluster-admin"));
    scene.edit("Kustomization/apps", json!({"spec": account(scene)}));
    scene.recovers(&finding);
}

fn source_elsewhere(scene: &Scene) {
    publish(&scene.stage.scene("d18-other"));
    scene
        .apply(&scene.kustomization("apps", merged(account(scene), &json!({"sourceRef": {"namespace": "d18-other"}}))));
    scene.shows("Kustomization/apps", "cross-namespace references have been blocked");
    let finding = scene.finds(
        "source-elsewhere",
        "Kustomization/apps CrossNamespaceReference",
        &["GitRepository/d18-other/fleet"],
    );
    publish(scene);
    scene.edit("Kustomization/apps", json!({"spec": {"sourceRef": {"namespace": null}}}));
    scene.recovers(&finding);
}

fn chart_elsewhere(scene: &Scene) {
    let from = |namespace: &str| json!({"chart": {"spec": {"sourceRef": {"namespace": namespace}}}});
    scene.stage.scene("d18-chart-other").add_charts();
    scene.apply(&scene.release("web", merged(account(scene), &from("d18-chart-other"))));
    let finding =
        scene.finds("chart-elsewhere", "HelmRelease/web CrossNamespaceReference", &["spec.chart.spec.sourceRef"]);
    scene.add_charts();
    scene.edit("HelmRelease/web", json!({"spec": from("d18-chart")}));
    scene.ready("HelmRelease/web");
    scene.recovers(&finding);
}

fn no_such_shard(scene: &Scene) {
    publish(scene);
    scene.apply(&merged(
        scene.kustomization("apps", account(scene)),
        &json!({"metadata": {"labels": {SHARD: "green"}}}),
    ));
    let finding = scene.finds("no-such-shard", "Kustomization/apps NoShard", &["green", "blue"]);
    scene.edit("Kustomization/apps", json!({"metadata": {"labels": null}}));
    scene.ready("Kustomization/apps");
    scene.recovers(&finding);
}

fn shards_apart(scene: &Scene) {
    let blue = json!({"metadata": {"labels": {SHARD: "blue"}}});
    scene.add_charts();
    scene.edit("HelmRepository/charts", blue.clone());
    scene.ready("HelmRepository/charts");
    scene.apply(&merged(scene.release("web", account(scene)), &blue));
    scene.shows("HelmChart/d21-web", "not found");
    let finding =
        scene.finds("shards-apart", "HelmRelease/web ShardMismatch", &["key: blue in its spec.chart.metadata.labels"]);
    scene.edit("HelmRelease/web", json!({"spec": {"chart": blue}}));
    scene.recovers(&finding);
}

fn uninstall_refused(scene: &Scene) {
    install(scene);
    scene.stage.api.delete(&scene.url("RoleBinding/deployer"));
    scene.stage.api.delete(&scene.url("HelmRelease/web"));
    scene.shows("HelmRelease/web", "forbidden");
    let finding = scene.finds("uninstall-refused", "HelmRelease/web DeletionStuck", &["finalizer"]);
    account(scene);
    scene.stage.api.wait_gone(&scene.url("HelmRelease/web"));
    scene.recovers(&finding);
}

fn controller_down(scene: &Scene) {
    let (api, cause) = (&scene.stage.api, "Deployment/flux-system/kustomize-controller ControllerDown");
    let edit = |spec: Value| api.patch("user", &api::deployment("kustomize-controller"), &json!({"spec": spec}));
    let crash = |value: Value| json!({"template": {"metadata": {"annotations": {"test/crash": value}}}});
    publish(scene);
    edit(json!({"replicas": 0}));
    until("the pod to go", || api.list(&format!("{}?labelSelector=app=kustomize-controller", api::PODS)).is_empty());
    scene.apply(&scene.kustomization("apps", account(scene)));
    let scaled = scene.finds("scaled-to-zero", cause, &["scaled to zero", "Kustomization/d20-down/apps"]);
    edit(crash(json!("yes")));
    scene.shell(text(&scaled["commands"][0]));
    scene.stage.report("-n d20-down", |report| text(&report["findings"][0]["message"]).contains("crashes"));
    let finding = scene.finds("crashing", cause, &["CrashLoopBackOff", "kubectl logs"]);
    edit(crash(Value::Null));
    scene.ready("Kustomization/apps");
    scene.recovers(&finding);
}
