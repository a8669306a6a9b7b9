//! What a set does when all is well.

use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_set_applies_repairs_prunes_and_reports() {
    let (lab, operator) = start();
    let set = Set::new(&lab, "apps", &named(&["a", "b", "kept"]));
    let first = set.ready();
    assert_eq!(inventory(&first), ["default_a__ConfigMap", "default_b__ConfigMap", "default_kept__ConfigMap"]);
    assert_eq!(first["status"]["history"][0]["metadata"], json!({"inputs": "3", "resources": "3"}));
    set.event("ApplySucceeded", "ConfigMap/default/a created");
    until("the metric", || {
        operator.metrics().contains(r#"ready="True",reason="ReconciliationSucceeded",suspended="False",resources="3""#)
    });
    let report = lab.refresh_report("now");
    assert_eq!(report["spec"]["reconcilers"][1]["stats"]["running"], 1, "{}", report["spec"]);

    let seen = lab.control_plane.requests("operator").len();
    cli(&lab, "reconcile rset apps", "").unwrap();
    let again = set.ready();
    assert_eq!(
        (
            &again["status"]["history"][0]["totalReconciliations"],
            &again["status"]["conditions"][0]["lastTransitionTime"]
        ),
        (&json!(2), &first["status"]["conditions"][0]["lastTransitionTime"])
    );
    assert!(lab.control_plane.requests("operator")[seen..].iter().all(|request| !request.contains("/configmaps")));

    let repair = |harm: &dyn Fn()| {
        let began = Instant::now();
        harm();
        lab.api.wait_for(&config_map_path("a"), |live| live["data"] == json!({"a": "b"}));
        began.elapsed()
    };
    let edit = || drop(lab.api.patch("kubectl-edit", &config_map_path("a"), &json!({"data": {"a": "x", "new": "y"}})));
    // The best of three, because other tests share the machine.
    for harm in [&edit as &dyn Fn(), &|| lab.api.delete(&config_map_path("a"))] {
        assert!((0..3).map(|_| repair(harm)).min().unwrap() < Duration::from_secs(1));
    }

    lab.api.patch("test", &config_map_path("kept"), &annotated("prune", "Disabled"));
    assert_eq!(inventory(&set.edit(&named(&["a"])).ready()), ["default_a__ConfigMap"]);
    assert_eq!(made(&lab), ["a", "kept"]);
    set.event("ApplySucceeded", "ConfigMap/default/b deleted");
    set.annotate("reconcileEvery", "1d").says("AnnotationsValid", &["False", "reconcileEvery"]);

    assert_mentions(&cli(&lab, "get rset -A", "").unwrap(), &["NAMESPACE", "RESOURCES", "default", "apps", "True"]);
    cli(&lab, "suspend rset apps", "").unwrap();
    set.event("ReconciliationDisabled", "Suspended");
    lab.api.delete(&config_map_path("a"));
    assert_mentions(&cli(&lab, "wait rset apps", "").unwrap_err(), &["suspended"]);
    assert_eq!(made(&lab), ["kept"]);
    cli(&lab, "resume rset apps", "").unwrap();
    assert_eq!(made(&lab), ["a", "kept"]);
    cli(&lab, "delete rset apps --with-suspend", "").unwrap();
    assert_eq!(made(&lab), ["a", "kept"]);
    Set::new(&lab, "apps", &named(&["a"])).ready();
    cli(&lab, "delete rset apps", "").unwrap();
    assert_eq!(made(&lab), ["kept"]);
    assert_mentions(&cli(&lab, "delete rset apps", "").unwrap_err(), &["no ResourceSet apps in default"]);
    until("the series to go", || !operator.metrics().contains("flux_resourceset_info{"));
}

#[test]
fn a_controller_that_changes_an_object_back_is_named_and_not_fought() {
    let (lab, _operator) = start();
    let set = Set::new(&lab, "apps", &named(&["a"]));
    set.ready();
    let (began, mut repairs) = (Instant::now(), 0);
    while began.elapsed() < Duration::from_secs(6) {
        if lab.api.must_get(&config_map_path("a"))["data"]["a"] == "b" {
            lab.api.patch("autoscaler", &config_map_path("a"), &json!({"data": {"a": "mine"}}));
            repairs += 1;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(repairs <= 8, "{repairs}");
    set.says("Uncontested", &["False", "ConfigMap/default/a (by autoscaler)"]);
}

#[test]
fn copies_kubeconfigs_and_checksums_follow_their_sources() {
    let (lab, _operator) = start();
    let watched = json!({"metadata": {"labels": {"reconcile.fluxcd.io/watch": "Enabled"}}});
    let secret = |name: &str, data: Value| {
        lab.api.apply(&object(
            "v1",
            "Secret",
            name,
            merged(json!({"type": "example.com/a", "stringData": data}), &watched),
        ))
    };
    let kubeconfig =
        json!({"clusters": [{"cluster": {"server": "https://edge.test", "certificate-authority-data": "UEVN"}}]});
    secret("edge", json!({"value": kubeconfig.to_string()}));
    let mut web = deployment("web", "web", json!({}));
    web["spec"]["template"] =
        merged(web["spec"]["template"].take(), &annotated("checksumFrom", "Secret/default/copy, Secret/default/edge"));
    let resources = [
        object(
            "v1",
            "Secret",
            "copy",
            merged(annotated("copyFrom", "default/source"), &json!({"data": {"own": "YQ=="}})),
        ),
        config_map("edge", annotated("convertKubeConfigFrom", "default/edge")),
        web.clone(),
    ];
    let set = Set::new(&lab, "apps", &json!({"resources": resources}));
    set.says("Ready", &["False", "copyFrom", "Secret/default/source does not exist"]);
    secret("source", json!({"key": "one"}));
    assert_eq!(set.ready()["status"]["externalChecksumRefs"], json!(["Secret/default/edge"]));
    let copy = lab.api.must_get(&api::path_of(&resources[0]));
    assert_eq!((&copy["data"], text(&copy["type"])), (&json!({"key": "b25l", "own": "YQ=="}), "example.com/a"));
    assert_eq!(
        lab.api.must_get(&config_map_path("edge"))["data"],
        json!({"address": "https://edge.test", "ca.crt": "PEM"})
    );
    let checksum = || {
        lab.api.must_get(&api::path_of(&web))["spec"]["template"]["metadata"]["annotations"]["fluxcd.controlplane.io/checksum"].clone()
    };
    let before = checksum();
    secret("source", json!({"key": "two"}));
    until("a new checksum", || checksum() != before);
}

#[test]
fn steps_wait_for_dependencies_and_for_each_other() {
    let (lab, _operator) = start();
    let gate = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gate", "namespace": HOME, "ready": true, "readyExpr": "data.open == 'yes'"});
    let once = job("once", json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let steps = json!([
        {"name": "migrate", "resources": [job("migrate", annotated("recreateOnFailure", "enabled")), once]},
        {"name": "deploy", "resources": [deployment("web", "web", json!({}))]},
    ]);
    let spec = |gate: Value| json!({"dependsOn": [gate], "steps": steps, "wait": true});
    let set = Set::new(&lab, "apps", &spec(merged(gate.clone(), &json!({"readyExpr": "data.open =="}))));
    set.says("Stalled", &["InvalidCELExpression", "spec.dependsOn[0].readyExpr"]);
    set.edit(&spec(gate)).says("Ready", &["DependencyNotReady", "does not exist"]);
    lab.api.apply(&config_map("gate", json!({"data": {"other": "a"}})));
    set.says("Ready", &["DependencyNotReady", "finds no open"]);
    lab.api.apply(&config_map("gate", json!({"data": {"open": "yes"}})));

    set.says("Reconciling", &["The step migrate", "Job/default/migrate"]);
    let failed = end_job(&lab, "migrate", "Failed");
    set.event("ReconciliationFailed", "BackoffLimitExceeded");
    assert!(lab.api.get("/apis/apps/v1/namespaces/default/deployments/web").is_none());
    assert_ne!(end_job(&lab, "migrate", "Succeeded"), failed);
    end_job(&lab, "once", "Succeeded");
    assert_eq!(set.ready()["status"]["history"][0]["metadata"]["steps"], "2");
    assert_eq!(lab.api.must_get("/apis/apps/v1/namespaces/default/deployments/web")["status"]["readyReplicas"], 1);
    // A Job that deletes itself is not run again as if it had drifted.
    lab.api.wait_gone(&api::path_of(&once));
    std::thread::sleep(Duration::from_secs(1));
    assert!(lab.api.get(&api::path_of(&once)).is_none());

    let slow = Set::new(
        &lab,
        "slow",
        &json!({"steps": [{"name": "only", "timeout": "1s", "resources": [job("slow", json!({}))]}], "wait": true}),
    );
    slow.says("Ready", &["False ReconciliationFailed", "after 1s", "Job/default/slow"]);
    end_job(&lab, "slow", "Succeeded");
    slow.ready();
}

#[test]
fn a_crd_its_objects_and_a_flux_object_come_and_go_in_order() {
    let (lab, _operator) = start();
    let group = "kustomize.toolkit.fluxcd.io";
    let applier = object(
        &format!("{group}/v1"),
        "Kustomization",
        "app",
        json!({"metadata": {"finalizers": ["finalizers.fluxcd.io"]}}),
    );
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "a:b", json!({}));
    let account = object("v1", "ServiceAccount", "app", json!({}));
    let set = Set::new(
        &lab,
        "apps",
        &json!({"resources": [applier, account, role, mini::crd(group, "Kustomization", "kustomizations", &["v1"])]}),
    );
    assert_eq!(inventory(&set.ready())[1], "_a__b_rbac.authorization.k8s.io_ClusterRole");
    lab.api.delete(&set.path);
    set.says("Ready", &["Waiting for Kustomization/default/app to go"]);
    assert!(lab.api.get(&api::path_of(&account)).is_some());
    lab.api.set_finalizers(&api::path_of(&applier), &[]);
    lab.api.wait_gone(&set.path);
    assert!(lab.api.get(&api::path_of(&account)).is_none());
}

#[test]
fn a_diff_shows_what_an_edit_would_do_and_does_none_of_it() {
    let (lab, _operator) = start();
    let with = |names: &[&str], password: &str, app: &str| {
        let mut spec = merged(named(names), &json!({"pruneLimit": 0}));
        let secret = object("v1", "Secret", "s", json!({"stringData": {"password": password}}));
        spec["resources"]
            .as_array_mut()
            .unwrap()
            .extend([secret, merged(deployment("web", app, json!({})), &annotated("force", "enabled"))]);
        spec
    };
    Set::new(&lab, "apps", &with(&["a", "b"], "hunter2", "one")).ready();
    let diff = |spec: &Value| {
        process::streams(
            lab.tool(operator::binary()).args(["diff", "rset", "-f", "-"]),
            &manifest("apps", spec).to_string(),
        )
    };
    assert_eq!(diff(&with(&["a", "b"], "hunter2", "one")).0, Some(0));
    let (code, printed, _) = diff(&with(&["a", "c"], "hunter3", "two"));
    let lines = [
        "create   ConfigMap/default/c",
        "change   Secret/default/s",
        ".data.password",
        "replace  Deployment/default/web",
        "delete   ConfigMap/default/b",
        "acceptPrune=",
    ];
    assert_mentions(&printed, &lines);
    assert!(code == Some(1) && !printed.contains("aHVudGVy") && made(&lab) == ["a", "b"], "{printed}");
}

#[test]
fn the_manual_works_as_typed() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let page = std::fs::read_to_string(repository("docs/resourcesets.md")).unwrap();
    let blocks = page.split("```yaml\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    for block in blocks.filter(|block| block.starts_with("apiVersion")) {
        process::output(lab.tool("kubectl").args(["apply", "--server-side", "-f", "-"]), block).unwrap();
        until("every set", || {
            let is_ready = |set: &Object| {
                set.has_condition("Ready", "True") && set["status"]["observedGeneration"].as_i64() == set.generation()
            };
            lab.api.list("/apis/fluxcd.controlplane.io/v1/resourcesets").iter().all(is_ready)
        });
    }
    until("a sync for each tenant", || {
        let fleet = lab.api.list("/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations");
        Vec::from_iter(fleet.iter().map(Object::namespace)) == ["blog", "search", "shop"]
    });
}
