//! From an instance to a running Flux, and what the operator says about it.

use flux_operator_e2e::api::{DEPLOYMENTS, INSTANCE};
use flux_operator_e2e::registry::Registry;

use super::*;

const POLICIES: &str = "/apis/networking.k8s.io/v1/namespaces/flux-system/networkpolicies";

#[test]
fn installs_real_flux_from_a_registry_and_removes_it() {
    let (lab, registry) = (Lab::new(), Registry::start());
    real_flux(lab.folder.path(), &lab.path("release"));
    let digest = registry.push(&lab.path("release"), "flux:latest");
    let mut operator = lab.operator();
    let spec = json!({"distribution": {"version": "2.x", "artifact": registry.url("flux:latest")}});
    let instance = lab.converge(&spec);

    let controllers = ["helm-controller", "kustomize-controller", "notification-controller", "source-controller"];
    assert_eq!(lab.api.names(DEPLOYMENTS), controllers);
    assert_eq!(lab.api.names(POLICIES), ["allow-egress", "allow-scraping", "allow-webhooks"]);
    let status = &instance["status"];
    assert_eq!((applied_version(&instance), text(&status["lastArtifactRevision"])), ("v2.8.8", digest.as_str()));
    assert_eq!(status["lastAttemptedRevision"], status["lastAppliedRevision"]);
    assert_eq!(status["observedGeneration"], 1);
    assert_eq!(status["components"][0]["repository"], "registry.test/flux/source-controller");
    assert!(instance.condition("Reconciling").is_none() && instance.condition("Stalled").is_none());
    let inventory = items(&status["inventory"]["entries"]);
    assert_eq!(inventory.len(), lab.managed().len() + 1);
    assert!(inventory.contains(&json!({"id": "flux-system_source-controller_apps_Deployment", "v": "v1"})));
    assert_eq!(status["history"][0]["metadata"]["flux"], "v2.8.8");
    assert_mentions(
        &lab.event("ReconciliationSucceeded", "Flux v2.8.8 installed"),
        &["CustomResourceDefinition/", "created"],
    );

    lab.converge(&merged(spec, &json!({"cluster": {"domain": "corp.test"}})));
    assert_mentions(
        &lab.arguments("source-controller"),
        &["notification-controller.flux-system.svc.corp.test./", "$(RUNTIME_NAMESPACE).svc.corp.test."],
    );

    lab.uninstall();
    assert_eq!(lab.managed().into_keys().collect::<Vec<_>>(), [""; 0]);
    assert!(!lab.api.must_get("/api/v1/namespaces/flux-system").is_terminating());

    for path in ["healthz", "readyz"] {
        assert_eq!(http::get(&format!("http://{}/{path}", operator.health_address)).as_deref(), Some("ok"));
    }
    assert!(operator.metric("flux_operator_reconcile_duration_seconds_count") >= 2.0);
    operator.process.signal("TERM");
    assert!(operator.process.wait().success());
    for line in operator.log().lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["message"].is_string()), "{line}");
    }
}

#[test]
fn network_policies_are_on_unless_turned_off() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let mut manifest = Lab::manifest(&json!({}));
    for cluster in [None, Some(json!({})), Some(Value::Null)] {
        lab.converge(&json!({"cluster": {"networkPolicy": false}}));
        assert!(lab.api.list(POLICIES).is_empty());
        cluster.into_iter().for_each(|cluster| manifest["spec"]["cluster"] = cluster);
        assert_eq!(lab.api.apply(&manifest)["spec"]["cluster"]["networkPolicy"], true);
        lab.ready();
        assert_eq!(lab.api.names(POLICIES), ["allow-egress"]);
    }
}

#[test]
fn the_api_server_and_the_command_line_refuse_the_same_specs() {
    let lab = Lab::with_mini_flux();
    let sync = |changes: Value| merged(with_sync(), &json!({"sync": changes}));
    let mut renamed = Lab::manifest(&json!({}));
    renamed["metadata"]["name"] = json!("other");
    let specs = [
        json!({"cluster": {"multitenantWorkloadIdentity": true}}),
        json!({"cluster": {"size": "huge"}}),
        json!({"cluster": {"networkpolicy": false}}),
        json!({"sharding": {"shards": ["a"], "storage": "persistent"}}),
        json!({"sharding": {"shards": []}}),
        json!({"distribution": {"artifact": "https://a"}}),
        json!({"distribution": {"version": 2}}),
        sync(json!({"provider": "gcp"})),
        sync(json!({"provider": "github", "kind": "Bucket"})),
        sync(json!({"interval": "1d"})),
        sync(json!({"name": "n".repeat(64)})),
    ];
    for manifest in specs.iter().map(Lab::manifest).chain([renamed]) {
        assert!(lab.api.try_apply("user", &manifest).is_err(), "{manifest}");
        let mut build = lab.tool(operator::binary());
        build.args(["build", "instance", "-f", "-", "--distribution-dir"]).arg(lab.storage());
        assert!(process::output(&mut build, &manifest.to_string()).is_err(), "{manifest}");
    }
    lab.set_spec(&sync(json!({"name": "one"})));
    assert!(lab.api.try_apply("user", &Lab::manifest(&sync(json!({"name": "two"})))).is_err());
    let explain =
        || process::output(lab.tool("kubectl").args(["explain", "fluxinstance.spec.cluster.networkPolicy"]), "").ok();
    assert_mentions(&eventually("the published schema", explain), &["shield the controllers"]);
}

#[test]
fn a_bad_spec_changes_nothing_and_names_the_field() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let before = versions_of(lab.managed());

    let good = adding_argument("helm-controller", "--new")["kustomize"]["patches"][0].clone();
    let bad = patching("source-controller", json!([{"op": "remove", "path": "/spec/paused"}]))["kustomize"]["patches"]
        [0]
    .clone();
    lab.set_spec(&json!({"kustomize": {"patches": [good, good, bad]}}));
    let message = lab.condition("Stalled", "True", "BuildFailed");
    assert_mentions(
        &message,
        &["spec.kustomize.patches[2]", "name: source-controller", "operation 0 (remove /spec/paused)"],
    );
    assert_eq!(lab.condition("Ready", "False", "BuildFailed"), message);
    lab.event("BuildFailed", "patches[2]");

    lab.set_spec(&version("2.4.x"));
    assert_mentions(&lab.condition("Ready", "False", "BuildFailed"), &["spec.distribution.version", "2.9.0"]);
    lab.set_spec(&json!({"distribution": {"version": "2.8.5", "artifact": "oci://127.0.0.1:1/flux"}}));
    assert_mentions(&lab.condition("Ready", "False", "ArtifactFailed"), &["spec.distribution.artifact", "refused"]);
    assert_eq!(versions_of(lab.managed()), before);

    lab.converge(&json!({}));
    lab.annotate("reconcileEvery", "1d");
    assert_mentions(
        &lab.condition("AnnotationsValid", "False", "DefaultUsed"),
        &["reconcileEvery", "\"1d\"", "1h0m0s"],
    );
    lab.event("DefaultUsed", "reconcileEvery");
    assert_eq!(applied_version(&lab.converge(&version("2.9.x"))), "v2.9.0");
    lab.annotate("reconcileEvery", Value::Null);
    lab.api.wait_for(INSTANCE, |instance| instance.condition("AnnotationsValid").is_none());
}

#[test]
fn routine_passes_count_in_history_and_write_nothing_else() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let first = lab.converge(&json!({}));
    lab.reconcile();
    let start = lab.control_plane.requests("operator").len();
    lab.annotate("reconcileEvery", "1s");
    let passes = |instance: &Object| instance["status"]["history"][0]["totalReconciliations"].as_i64().unwrap();
    let later = lab.api.wait_for(INSTANCE, |instance| passes(instance) >= passes(&first) + 4);

    assert_eq!(later.condition("Ready"), first.condition("Ready"), "Ready flapped");
    for request in &lab.control_plane.requests("operator")[start..] {
        assert!(
            ["/fluxinstances/flux/status", "/events", "/fluxreports", "list ", "get "]
                .iter()
                .any(|part| request.contains(part)),
            "{request}"
        );
    }
}

#[test]
fn a_suspended_instance_is_left_alone() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    lab.annotate("reconcile", "Disabled");
    lab.condition("Ready", "True", "ReconciliationDisabled");
    lab.api.delete(&api::deployment("helm-controller"));
    lab.set_spec(&adding_argument("source-controller", "--new"));
    lab.condition("Ready", "True", "ReconciliationDisabled");
    assert!(
        lab.api.get(&api::deployment("helm-controller")).is_none()
            && !lab.arguments("source-controller").contains("--new")
    );

    lab.annotate("reconcile", "enabled");
    lab.ready();
    assert!(
        lab.api.get(&api::deployment("helm-controller")).is_some()
            && lab.arguments("source-controller").contains("--new")
    );
}

#[test]
fn an_instance_in_another_namespace_is_told_why_it_is_not_served() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.namespace("elsewhere");
    let manifest = merged(Lab::manifest(&json!({})), &json!({"metadata": {"namespace": "elsewhere"}}));
    lab.api.apply(&manifest);
    let instance = lab.api.wait_for(&api::path_of(&manifest), |instance| instance.has_condition("Stalled", "True"));
    assert_mentions(&instance.condition("Ready").unwrap().to_string(), &["NotServed", "flux-system"]);
    assert!(lab.managed().is_empty() && instance.finalizers().next().is_none());
}

#[test]
fn a_crd_that_a_restarted_api_server_overlooks_is_still_established() {
    let lab = Lab::with_mini_flux();
    // One of several API servers waits five seconds before it establishes a CRD.
    lab.control_plane.restart_api_server_with("--apiserver-count=2");
    let _operator = lab.operator();
    lab.set_spec(&json!({}));
    let path = api::crd("helmreleases.helm.toolkit.fluxcd.io");
    let created = lab.api.wait_for(&path, |crd| crd.has_condition("NamesAccepted", "True"));
    lab.control_plane.restart_api_server();
    lab.ready();
    assert_eq!(lab.api.must_get(&path)["metadata"]["annotations"], created["metadata"]["annotations"]);
}
