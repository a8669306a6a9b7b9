//! Switching between one pod and separate ones, and what reads that pod. `node` runs its containers.

use flux_operator_e2e::api::{DEPLOYMENTS, PODS};
use flux_operator_e2e::web::Ui;

use super::*;

const CONTROLLERS: [&str; 4] =
    ["helm-controller", "kustomize-controller", "notification-controller", "source-controller"];

fn shape(is_single: bool) -> Value {
    json!({"cluster": {"singlePod": is_single}})
}

#[test]
fn no_controller_starts_while_its_old_pod_may_run() {
    let lab = Lab::with_real_flux();
    let mut operator = lab.operator();
    lab.converge(&shape(false));
    let apart = lab.content();
    // Neither of these is one of the instance's controllers, so neither is waited for.
    ["flux", "image-automation-controller"]
        .iter()
        .for_each(|app| drop(lab.kubectl(&format!("run {app} --image a --labels app={app}"))));
    lab.kubectl("annotate deployment helm-controller fluxcd.controlplane.io/prune=disabled");
    lab.set_spec(&shape(true));
    assert_mentions(
        &lab.condition("Ready", "False", "ReconciliationFailed"),
        &["helm-controller", "protected from pruning"],
    );
    assert_eq!(lab.api.names(DEPLOYMENTS), CONTROLLERS);
    lab.converge(&shape(false));
    lab.kubectl("annotate deployment helm-controller fluxcd.controlplane.io/prune-");
    for (is_single, expected) in [(true, &["flux"][..]), (false, &CONTROLLERS)] {
        // A pod on a node stays until its kubelet has ended it, and this one has none.
        let app = if is_single { "helm-controller" } else { "flux" };
        let metadata = json!({"name": "slow", "namespace": NAMESPACE, "labels": {"app": app}});
        let spec = json!({"nodeName": "a", "terminationGracePeriodSeconds": 600, "containers": [{"name": "helm-controller", "image": "a"}]});
        host_network::add_node(&lab, "a", json!([]));
        lab.api.delete(&api::path_of(
            &lab.api.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})),
        ));
        lab.set_spec(&shape(is_single));
        lab.api.wait_for(api::INSTANCE, |instance| {
            instance.condition("Ready").is_some_and(|ready| text(&ready["message"]).contains("slow"))
        });
        drop(operator);
        operator = lab.operator();
        lab.reconcile();
        assert_eq!(lab.api.names(DEPLOYMENTS), [""; 0]);
        lab.kubectl("delete pod slow --force");
        lab.ready();
        assert_eq!(lab.api.names(DEPLOYMENTS), expected);
    }
    assert_eq!(lab.content(), apart);
}

#[test]
fn the_report_the_diagnosis_and_the_ui_know_each_controller() {
    let lab = Lab::with_real_flux();
    let _operator = lab.operator();
    lab.converge(&shape(true));
    assert_mentions(
        &lab.condition("ControllersIsolated", "False", "SinglePod"),
        &["ServiceAccount kustomize-controller"],
    );
    let report = lab.refresh_report("now");
    let components = items(&report["spec"]["components"]);
    assert_eq!(Vec::from_iter(components.iter().map(|one| text(&one["name"]))), CONTROLLERS);
    assert!(components.iter().all(|one| one["ready"] == true && text(&one["image"]).contains(text(&one["name"]))));
    cli(&lab, "why -A", "").unwrap();
    let ui = Ui::start(&lab, Ui::command(&lab, "web", "cluster-admin"));
    CONTROLLERS.iter().for_each(|name| drop(ui.visitor().wait_for("/", &format!(">{name}</td>"))));

    lab.api.apply(&mini::flux_object("HelmRelease", "default", "shop"));
    let crash = json!([{"op": "add", "path": "/spec/template/metadata/annotations", "value": {"test/crash": "yes"}}]);
    lab.set_spec(&merged(shape(true), &patching("flux", crash)));
    until("the crash", || lab.api.list(PODS).iter().any(|pod| pod.to_string().contains("CrashLoopBackOff")));
    eventually("the diagnosis", || {
        let (_, printed, _) = process::streams(lab.tool(operator::binary()).args(["why", "-A", "-o", "json"]), "");
        let first = serde_json::from_str::<Value>(&printed).unwrap()["findings"][0].clone();
        (first["cause"]["name"] == "flux" && first["blocks"].to_string().contains("shop")).then_some(())
    });
}
