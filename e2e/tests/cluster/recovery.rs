//! Restarts, lost state, reverts and outages.

use std::time::Duration;

use base64::Engine;
use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::registry::{Gate, Registry};

use super::*;

fn state() -> String {
    api::namespaced("v1", "secrets", "flux-operator-state")
}

/// Restarts the operator with nothing to render from, and checks that it still repairs.
fn assert_repairs_from_its_state(lab: &Lab, operator: operator::Operator) {
    drop(operator);
    std::fs::rename(lab.storage(), lab.path("away")).unwrap();
    lab.api.delete(&api::deployment("helm-controller"));
    let _operator = lab.operator();
    lab.api.wait_for(&api::deployment("helm-controller"), |_| true);
    std::fs::rename(lab.path("away"), lab.storage()).unwrap();
}

#[test]
fn a_state_that_is_deleted_damaged_displaced_or_large_is_there_for_the_next_start() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    lab.api.delete(&state());
    lab.api.wait_for(&state(), |_| true);
    lab.api.patch("test", &state(), &json!({"data": {"state.json": "e30="}}));
    lab.api.wait_for(&state(), |secret| secret["data"]["state.json"] != "e30=");
    assert_repairs_from_its_state(&lab, operator);

    lab.api.delete(&state());
    let metadata = json!({"name": "flux-operator-state", "namespace": NAMESPACE});
    let theirs =
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": "b"}}));
    let (operator, mut random) = (lab.operator(), fastrand::Rng::with_seed(1));
    let mut noise = |name: &str| {
        let bytes = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(120_000));
        let variable = json!([{"name": "A", "value": base64::engine::general_purpose::STANDARD.encode(bytes)}]);
        let operations = json!([{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": variable}]);
        patching(name, operations)["kustomize"]["patches"][0].clone()
    };
    // Each patch reaches a controller and its two shards.
    let patches = ["source-controller", "kustomize-controller", "helm-controller"].map(&mut noise);
    lab.converge(&json!({"sharding": {"shards": ["a", "b"]}, "kustomize": {"patches": patches}}));
    let secrets = || lab.api.names(&api::namespaced("v1", "secrets", ""));
    let part = secrets().into_iter().find(|name| name.contains("-part-")).unwrap();
    lab.api.delete(&api::namespaced("v1", "secrets", &part));
    lab.reconcile();
    until("the part", || secrets().len() == 4);
    assert_repairs_from_its_state(&lab, operator);

    let _operator = lab.operator();
    lab.converge(&json!({}));
    until("the parts to go", || secrets().len() == 2);
    assert_eq!(lab.api.must_get(&state()), theirs);
}

#[test]
fn after_a_restart_with_an_invalid_spec_alerts_are_sent_and_the_timeout_holds() {
    let (lab, (sender, received)) = (Lab::with_mini_flux(), std::sync::mpsc::channel());
    let receiver = http::Server::start(move |request, reply| {
        let _ = sender.send(serde_json::from_slice::<Value>(&request.body).unwrap());
        reply.send(202, &[], "")
    });
    // On the host network events go to a loopback port, which can be the stand-in's.
    let on_host = |base: u16| json!({"cluster": {"hostNetwork": {"enabled": true, "basePort": base}}, "rollback": {"enabled": true}});
    let built = cli(&lab, "build instance -f - --distribution-dir storage", &Lab::manifest(&on_host(2000)).to_string())
        .unwrap();
    let port = |text: &str| text.split_once("127.0.0.1:").unwrap().1.split('/').next().unwrap().parse::<u16>().unwrap();
    let spec = on_host(port(&receiver.address) - (port(built.split_once("--events-addr=http").unwrap().1) - 2000));
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"kubernetes.io/os": "linux"}}}));
    let ready =
        json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("{:.0}", jiff::Timestamp::now())});
    lab.api.patch("kubelet", "/api/v1/nodes/a/status", &json!({"status": {"conditions": [ready]}}));
    let start = || {
        let mut command = lab.tool(operator::binary());
        command.args(["--enable-leader-election=false", "--storage-path=storage"]);
        operator::Operator::start(command, lab.path("operator.log"))
    };
    let operator = start();
    lab.converge(&spec);
    lab.set_spec(&merged(spec.clone(), &json!({"distribution": {"registry": "missing.test"}})));
    lab.condition("ControllersReady", "False", "ImagePullBackOff");

    drop(operator);
    lab.annotate("reconcileTimeout", "1s");
    lab.set_spec(&merged(spec, &json!({"distribution": {"registry": "not a registry"}})));
    let _operator = start();
    until("the alert", || received.try_iter().any(|event| event["reason"] == "BuildFailed"));
    lab.condition("RolledBack", "True", "Unhealthy");
}

#[test]
fn a_reverted_upgrade_blocks_no_other_edit_and_can_be_accepted_once() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    let (old, new) = (merged(with_sync(), &version("2.8.1")), merged(with_sync(), &version("2.9.0")));
    lab.converge(&new);
    let edit = merged(adding_argument("helm-controller", "--new"), &json!({"sync": {"interval": "7m"}}));
    lab.set_spec(&merged(old.clone(), &edit));
    let refused = lab.condition("Ready", "False", "DowngradeRefused");
    assert_mentions(&refused, &["The rest of the spec is applied on Flux 2.9.0", "acceptDowngrade=to-2.8-1"]);
    lab.api.wait_for(api::ROOT_SOURCE, |source| text(&source["spec"]["interval"]).starts_with("7m"));
    assert!(
        lab.arguments("helm-controller").contains("--new") && image_of(&lab, "helm-controller").ends_with("v1.9.0")
    );

    drop(operator);
    let _operator = lab.operator();
    lab.reconcile();
    assert_eq!(lab.condition("Ready", "False", "DowngradeRefused"), refused);
    lab.kubectl(refused.rsplit_once("kubectl -n flux-system ").unwrap().1);
    lab.ready();
    lab.api.wait_for(INSTANCE, |instance| instance.has_condition("ControllersReady", "True"));
    assert!(image_of(&lab, "helm-controller").ends_with("v1.8.1"));
    assert_eq!(api_versions(&lab, mini::HELM_RELEASES).0, ["v2"]);

    lab.converge(&new);
    lab.condition("ControllersReady", "True", "Healthy");
    lab.set_spec(&old);
    assert_mentions(&lab.condition("Ready", "False", "DowngradeRefused"), &["acceptDowngrade=to-2.8-2"]);
    lab.annotate("acceptDowngrade", "to-2.7-2");
    lab.set_spec(&merged(with_sync(), &version("2.7.0")));
    assert_mentions(&lab.condition("Ready", "False", "DowngradeRefused"), &["There is no way back", "v2beta1"]);
}

#[test]
fn a_dead_webhook_on_fluxs_kinds_holds_only_the_sync() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&merged(with_sync(), &version("2.8.0")));
    let webhook = json!({
        "name": "policy.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"name": "gone", "namespace": "default"}},
        "rules": [{"apiGroups": ["kustomize.toolkit.fluxcd.io"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]}],
    });
    let dead = lab.api.apply(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "a"}, "webhooks": [webhook]}));
    until("the webhook", || lab.api.try_patch("probe&dryRun=All", api::ROOT, &json!({"spec": {"a": 1}})).is_err());
    let smaller = json!({"components": ["source-controller", "kustomize-controller"]});
    lab.set_spec(&merged(merged(with_sync(), &smaller), &version("2.8.1")));
    assert_mentions(&lab.condition("SyncReady", "False", "ApplyFailed"), &["policy.example.com"]);
    lab.api.wait_for(INSTANCE, |instance| {
        applied_version(instance) == "v2.8.1" && instance.has_condition("ControllersReady", "True")
    });
    lab.api.wait_gone(&api::deployment("helm-controller"));
    lab.api.delete(&api::path_of(&dead));
    assert_ne!(lab.ready().condition("SyncReady").unwrap()["reason"], "ApplyFailed");
}

#[test]
fn the_operators_own_release_stands_in_for_an_artifact_that_needs_no_signature() {
    let (lab, registry) = (Lab::with_mini_flux(), Registry::start());
    registry.set(Gate::Down);
    let _operator = lab.operator();
    let spec = json!({"distribution": {"artifact": registry.url("flux:latest")}});
    lab.set_spec(&merged(
        spec.clone(),
        &json!({"distribution": {"verify": {"matchOIDCIdentity": [{"issuer": "^a$", "subject": "^b$"}]}}}),
    ));
    lab.condition("Ready", "False", "ArtifactFailed");
    assert_eq!(applied_version(&lab.converge(&spec)), "v2.8.1");
    assert_mentions(&lab.condition("ArtifactReady", "False", "UsingOwnRelease"), &["own copy of Flux 2.8.1"]);
    lab.event("OutdatedVersion", "v2.9.0");

    // An edit during the download does not start it again.
    mini::write(&lab.path("published"), &["2.8.2"]);
    registry.push(&lab.path("published"), "flux:latest");
    registry.set(Gate::Trickling(Duration::from_secs(1)));
    until("the download", || registry.count("GET", "/blobs/") == 1);
    lab.set_spec(&merged(spec, &adding_argument("helm-controller", "--new")));
    lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.8.2");
    assert_eq!(registry.count("GET", "/blobs/"), 1);
}

#[test]
fn a_download_ends_only_when_it_stalls() {
    let registry = Registry::start();
    let home = tempfile::tempdir().unwrap();
    mini::write(home.path(), &["2.8.0"]);
    let noise = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(20_000));
    std::fs::write(home.path().join("flux/v2.8.0/noise.yaml"), noise).unwrap();
    registry.push(home.path(), "flux:latest");
    let artifact: flux_operator_distribution::oci::Artifact = registry.url("flux:latest").parse().unwrap();
    let mut access = flux_operator_distribution::oci::Access::default();
    access.timeout = Duration::from_secs(3);
    let pull = || {
        flux_operator_runtime::block_on(async { Ok::<_, std::io::Error>(artifact.pull(&access, None).await) }).unwrap()
    };
    registry.set(Gate::Trickling(Duration::from_secs(1)));
    let started = std::time::Instant::now();
    assert!(pull().unwrap().is_some() && started.elapsed() > access.timeout);
    registry.set(Gate::Trickling(Duration::from_secs(10)));
    assert_mentions(&pull().unwrap_err().to_string(), &["less than 1024 bytes within 3s"]);
}
