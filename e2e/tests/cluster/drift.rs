//! What is set back, what is left alone, and what is said about it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use flux_operator_e2e::api::{REPLICA_SETS, ROOT};
use flux_operator_e2e::proxy::Proxy;

use super::*;

#[test]
fn hand_edits_are_reverted_and_named() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    let original = lab.content();
    let append = |object, path, value| {
        format!(r#"patch {object} --type=json -p [{{"op":"add","path":"{path}/-","value":{value}}}]"#)
    };
    let rule = r#"{"apiGroups":["*"],"resources":["*"],"verbs":["*"]}"#;
    let service = r#"{"apiVersion":"v1","kind":"Service","metadata":{"name":"webhook-receiver"},"spec":{"externalIPs":["192.0.2.1"]}}"#;
    std::fs::write(lab.path("service.json"), service).unwrap();
    for (edit, words) in [
        (
            append("deploy/helm-controller", "/spec/template/spec/containers/0/args", r#""--extra""#),
            &["kubectl-patch", "containers[manager].args"][..],
        ),
        ("set env deploy/source-controller EXTRA=1".into(), &["kubectl-set", "env[EXTRA]"]),
        (
            append("clusterrole/crd-controller-flux-system", "/rules", rule),
            &["ClusterRole/crd-controller-flux-system", ".rules"],
        ),
        ("scale deploy/kustomize-controller --replicas=0".into(), &["kustomize-controller", ".spec.replicas"]),
        ("rollout pause deploy/helm-controller".into(), &["kubectl-rollout", ".spec.paused"]),
        ("apply --server-side -f service.json".into(), &["by kubectl,", ".spec.externalIPs"]),
        (
            "label serviceaccount/helm-controller fluxcd.controlplane.io/name-".into(),
            &["ServiceAccount/", "labels.fluxcd.controlplane.io/name"],
        ),
        ("delete networkpolicy/allow-egress --wait=false".into(), &["allow-egress was deleted"]),
        ("delete deploy/notification-controller --wait=false".into(), &["notification-controller was deleted"]),
        (
            "delete crd/buckets.source.toolkit.fluxcd.io --wait=false".into(),
            &["buckets.source.toolkit.fluxcd.io was deleted"],
        ),
    ] {
        lab.kubectl(&edit);
        let event = lab.event("DriftCorrected", words.last().unwrap());
        assert_mentions(&event, words);
        assert_mentions(&event, &["annotate fluxinstance flux fluxcd.controlplane.io/reconcile=disabled"]);
        assert!(lab.content() == original, "{edit} was not undone");
    }
    lab.ready();
    assert_eq!(lab.events("DriftCorrected").len(), 10);
    assert_eq!(operator.metric(r#"flux_operator_drift_repairs_total{kind="Deployment"}"#), 5.0);
}

#[test]
fn a_repair_takes_under_a_second() {
    let lab = Lab::with_real_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let path = api::deployment("kustomize-controller");
    let mut waits: Vec<Duration> = (0..50)
        .map(|round| {
            let start = Instant::now();
            if round % 2 == 0 {
                lab.api.patch("kubectl-edit", &path, &json!({"spec": {"replicas": 0}}));
            } else {
                lab.api.delete(&path);
            }
            lab.api.wait_for(&path, |deployment| deployment["spec"]["replicas"] == 1);
            start.elapsed()
        })
        .collect();
    waits.sort();
    println!("drift to repair: median {:?}, 95th percentile {:?}, worst {:?}", waits[24], waits[47], waits[49]);
    // The median, because other tests share the machine.
    assert!(waits[24] < Duration::from_secs(1), "{waits:?}");
}

#[test]
fn labels_restarts_and_suspensions_stay() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    lab.converge(&with_sync());
    lab.condition("ControllersReady", "True", "Healthy");
    lab.kubectl("label namespace flux-system pod-security.kubernetes.io/enforce=privileged");
    lab.kubectl("annotate deploy/helm-controller example.com/note=kept");
    lab.kubectl(
        r#"patch deploy/source-controller -p {"metadata":{"labels":{"team":"a"}},"spec":{"minReadySeconds":3}}"#,
    );
    lab.kubectl("rollout restart deploy/kustomize-controller");
    process::run(lab.tool("flux").args(["suspend", "kustomization", "flux-system"]));
    lab.event("DriftCorrected", "minReadySeconds");

    // A new process and a new render both apply every object again.
    drop(operator);
    let _operator = lab.operator();
    lab.converge(&merged(with_sync(), &json!({"commonMetadata": {"labels": {"new": "label"}}})));

    let deployment = |name| lab.api.must_get(&api::deployment(name));
    assert_eq!(
        lab.api.must_get("/api/v1/namespaces/flux-system").label("pod-security.kubernetes.io/enforce"),
        Some("privileged")
    );
    assert_eq!(deployment("helm-controller").annotation("example.com/note"), Some("kept"));
    assert_eq!(deployment("source-controller").label("team"), Some("a"));
    assert!(deployment("kustomize-controller")["spec"]["template"].to_string().contains("restartedAt"));
    assert_eq!(lab.api.list(REPLICA_SETS).len(), 5, "one restart, and only one");
    assert_eq!(lab.api.must_get(ROOT)["spec"]["suspend"], true);
    lab.condition("SyncReady", "Unknown", "Suspended");
}

#[test]
fn repair_goes_on_while_the_spec_is_broken_and_across_a_restart() {
    let lab = Lab::with_mini_flux();
    let mut operator = lab.operator();
    lab.converge(&adding_argument("helm-controller", "--good"));
    lab.set_spec(&version("9.9.9"));
    for _ in 0..2 {
        lab.condition("Stalled", "True", "BuildFailed");
        lab.api.delete(&api::deployment("helm-controller"));
        lab.api.wait_for(&api::deployment("helm-controller"), |deployment| deployment.to_string().contains("--good"));
        drop(operator);
        operator = lab.operator();
    }
}

#[test]
fn a_fight_backs_off_and_is_reported() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let (api, path) = (lab.api.clone(), api::deployment("helm-controller"));
    let (is_over, rounds) = (AtomicBool::new(false), AtomicU32::new(0));
    let started = std::time::Instant::now();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until("the fight to end", || {
                if api.must_get(&path)["spec"]["replicas"] == 1 {
                    api.patch("autoscaler", &path, &json!({"spec": {"replicas": 2}}));
                    rounds.fetch_add(1, Ordering::Relaxed);
                }
                is_over.load(Ordering::Relaxed)
            });
        });
        assert_mentions(&lab.condition("DriftContested", "True", "RepeatedDrift"), &["helm-controller", "autoscaler"]);
        // Other objects are still repaired meanwhile.
        lab.api.delete(&api::deployment("source-controller"));
        lab.event("DriftCorrected", "source-controller was deleted");
        until("three slowed repairs", || rounds.load(Ordering::Relaxed) >= 8);
        is_over.store(true, Ordering::Relaxed);
    });
    assert!(started.elapsed().as_secs() >= 1 + 2 + 4, "the repairs did not slow down");
    lab.api.wait_for(&path, |deployment| deployment["spec"]["replicas"] == 1);
}

#[test]
fn resuming_never_sets_the_root_back_to_an_older_spec() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&with_sync());
    lab.annotate("reconcile", "disabled");
    lab.condition("Ready", "True", "ReconciliationDisabled");
    let edited = lab.api.patch("kubectl-edit", ROOT, &json!({"spec": {"path": "./moved"}}));
    // The spec has the new path too, but cannot be rendered yet. With the old path, Flux would prune.
    let moved = merged(with_sync(), &json!({"sync": {"path": "./moved"}}));
    lab.set_spec(&merged(
        moved.clone(),
        &json!({"distribution": {"artifact": "oci://127.0.0.1:1/flux", "version": "2.8.5"}}),
    ));
    lab.annotate("reconcile", Value::Null);
    lab.condition("Ready", "False", "ArtifactFailed");
    lab.converge(&moved);
    assert_eq!(lab.api.must_get(ROOT).generation(), edited.generation());
}

#[test]
fn one_refused_object_stops_no_other_repair_after_a_restart() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    drop(operator);
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crd-controller-flux-system";
    forbid(&lab, json!({"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"]}), "false", || {
        is_refused(&lab, role, json!({}))
    });
    lab.api.delete(&api::deployment("helm-controller"));
    let _operator = lab.operator();
    lab.condition("Ready", "False", "ReconciliationFailed");
    lab.api.wait_for(&api::deployment("helm-controller"), |_| true);
}

#[test]
fn a_hand_edit_in_the_middle_of_a_repair_is_reverted_too() {
    let lab = Lab::with_real_flux();
    let proxy = Proxy::start(lab.api.clone());
    let _operator = lab.operator_as("operator", &proxy.url(), &["--enable-leader-election=false"]);
    lab.converge(&json!({}));
    let original = lab.content();
    let (api, controller) = (lab.api.clone(), api::deployment("helm-controller"));
    let (path, mut edit) = (controller.clone(), Some(json!({"spec": {"minReadySeconds": 7}})));
    proxy.inject(move |request| {
        let is_repair =
            request.method == "PATCH" && request.path.starts_with(&path) && !request.path.contains("dryRun");
        if let Some(edit) = edit.take_if(|_| is_repair) {
            api.patch("kubectl-patch", &path, &edit);
        }
        None
    });
    lab.api.patch("kubectl-edit", &controller, &json!({"spec": {"replicas": 0}}));
    assert_mentions(&lab.event("DriftCorrected", ".spec.replicas"), &["helm-controller"]);
    until("both edits to be undone", || lab.content() == original);
}
