//! Ready tells the truth about the controllers and about the sync.

use flux_operator_e2e::api::{INSTANCE, PODS, ROOT, ROOT_SOURCE};

use super::*;

#[test]
fn a_later_crash_turns_ready_false_with_the_pods_reason() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let pod = format!("{PODS}/{}", lab.api.names(&format!("{PODS}?labelSelector=app=helm-controller"))[0]);
    lab.api.patch("test", &pod, &json!({"metadata": {"annotations": {"test/crash": "now"}}}));
    assert_mentions(
        &lab.condition("ControllersReady", "False", "CrashLoopBackOff"),
        &["helm-controller", "back-off restarting"],
    );
    assert_mentions(&lab.condition("Ready", "False", "HealthCheckFailed"), &["CrashLoopBackOff"]);
    lab.event("HealthCheckFailed", "helm-controller");

    lab.api.delete(&pod);
    let history = lab.ready()["status"]["history"].clone();
    assert_eq!(
        [0, 1].map(|index| text(&history[index]["lastReconciledStatus"])),
        ["ReconciliationSucceeded", "HealthCheckFailed"]
    );
}

#[test]
fn an_edit_interrupts_a_wait_and_a_timeout_ends_one() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    lab.annotate("reconcileTimeout", "1h");
    lab.set_spec(&json!({"distribution": {"registry": "missing.test/flux"}}));
    lab.condition("ControllersReady", "False", "ImagePullBackOff");
    lab.condition("Reconciling", "True", "Progressing");
    lab.condition("Ready", "Unknown", "Progressing");

    lab.set_spec(&patching(
        "helm-controller",
        json!([{"op": "add", "path": "/spec/template/spec/nodeSelector/test~1absent", "value": "x"}]),
    ));
    lab.condition("ControllersReady", "False", "Unschedulable");
    lab.event("HealthCheckCanceled", "");
    lab.annotate("reconcileTimeout", "1s");
    assert_mentions(&lab.condition("Ready", "False", "HealthCheckFailed"), &["0/1 nodes"]);
    lab.condition("Reconciling", "True", "ProgressingWithRetry");

    let unwatched = lab.converge(&json!({"wait": false, "distribution": {"registry": "missing.test/flux"}}));
    assert_eq!(unwatched["status"]["lastAppliedRevision"], unwatched["status"]["lastAttemptedRevision"]);
}

#[test]
fn a_broken_git_server_holds_up_no_upgrade() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let spec = |release| merged(merged(with_sync(), &version(release)), &json!({"wait": true}));
    // The test plays the controllers' part.
    let report = |path: &str, status: &str, reason: &str| {
        let generation = lab.api.wait_for(path, |_| true).generation();
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "message": "https://token@git.test: no route", "observedGeneration": generation});
        lab.api.patch(
            "controller",
            &format!("{path}/status"),
            &json!({"status": {"observedGeneration": generation, "conditions": [ready]}}),
        );
    };
    lab.set_spec(&spec("2.7.0"));
    lab.annotate("reconcileTimeout", "1s");
    report(ROOT_SOURCE, "False", "GitOperationFailed");
    lab.condition("ControllersReady", "True", "Healthy");
    assert_mentions(
        &lab.condition("SyncReady", "False", "GitOperationFailed"),
        &["GitRepository/", "https://***@git.test: no route"],
    );
    lab.condition("Ready", "False", "HealthCheckFailed");

    lab.api.apply(&mini::helm_release("v2beta1", "default", "app"));
    lab.set_spec(&spec("2.9.0"));
    lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.9.0");
    until("the migration", || api_versions(&lab, mini::HELM_RELEASES) == (vec!["v2".into()], vec!["v2".into()]));

    report(ROOT_SOURCE, "True", "Succeeded");
    report(ROOT, "True", "Succeeded");
    let ready = lab.ready();
    report(ROOT, "Unknown", "Progressing");
    assert_eq!(lab.reconcile().condition("Ready"), ready.condition("Ready"), "a routine pass of Flux made Ready flap");
}
