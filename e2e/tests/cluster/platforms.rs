//! Embedding in a platform, and signed artifacts.

use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::pki::{cosign, sign};
use flux_operator_e2e::process::run;
use flux_operator_e2e::registry::Registry;

use super::*;

#[test]
fn a_platform_embeds_both_charts_with_values_only() {
    let lab = Lab::bare(false);
    real_flux(lab.folder.path(), &lab.storage());
    let (namespace, in_it) = ("cozy-fluxcd", |path: &str| path.replace(NAMESPACE, "cozy-fluxcd"));
    std::fs::create_dir_all(lab.path("platform/charts")).unwrap();
    std::fs::write(lab.path("platform/Chart.yaml"), "{apiVersion: v2, name: platform, version: 1.0.0}").unwrap();
    run(lab
        .tool("cp")
        .arg("-r")
        .args(["charts/flux-operator", "charts/flux-instance"].map(repository))
        .arg("platform/charts"));
    let release = |concurrency: u32| {
        let server = json!({"host": "192.0.2.1", "port": 6443});
        let instance = json!({
            "distribution": {"artifact": ""},
            "cluster": {"domain": "cozy.local", "serviceNames": "Short", "apiServer": server, "allowFrom": [{"namespace": "cozy-dashboard"}]},
            "controllers": {"helm-controller": {"args": [format!("--concurrent={concurrency}")], "resources": {"limits": {"memory": "2Gi"}}}},
            "kustomize": {"patchesFrom": [{"configMapRef": {"name": "user-patches"}, "optional": true}]},
        });
        let operator = json!({"image": {"repository": "registry.test/flux-operator"}, "fullnameOverride": "flux-operator", "hostNetwork": true, "apiServer": server, "installCRDs": false});
        let values = json!({"flux-operator": operator, "flux-instance": {"instance": instance}});
        process::output(
            lab.tool("helm").args([
                "upgrade",
                "--install",
                "fluxcd",
                "./platform",
                "-n",
                namespace,
                "--create-namespace",
                "-f",
                "-",
            ]),
            &values.to_string(),
        )
        .unwrap();
    };
    // Helm installs what is in crds/ before it looks up the kinds of the rest.
    run(lab.tool("cp").args(["-r", "platform/charts/flux-operator/definitions", "platform/crds"]));
    release(20);
    let _operator = lab.operator_as("operator", &lab.api.server, &["--enable-leader-election=false", "-n", namespace]);
    let wait_for = |words: &[&str]| {
        lab.api.wait_for(&in_it(&api::deployment("helm-controller")), |deployment| {
            words.iter().all(|word| deployment.to_string().contains(word))
        })
    };
    wait_for(&["--concurrent=20", "192.0.2.1", "2Gi", "notification-controller.cozy-fluxcd.svc/"]);
    lab.api.wait_for(&in_it(INSTANCE), |instance| instance.has_condition("Ready", "True"));
    assert_eq!(lab.api.list(&in_it(&api::namespaced("networking.k8s.io/v1", "networkpolicies", ""))).len(), 4);

    let set_patches = |patches: String| {
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "user-patches", "namespace": namespace}, "data": {"mine.yaml": patches}}))
    };
    lab.api.patch("kubectl-patch", &in_it(INSTANCE), &json!({"spec": adding_argument("helm-controller", "--inline")}));
    set_patches(adding_argument("helm-controller", "--from-map")["kustomize"].to_string());
    wait_for(&[r#""--inline","--from-map""#]);
    release(30);
    wait_for(&["--concurrent=30", r#""--inline","--from-map""#]);
    set_patches("- patch: '[}'".into());
    let failing = lab.api.wait_for(&in_it(INSTANCE), |instance| instance.has_condition("Stalled", "True"));
    assert_mentions(text(&failing.condition("Ready").unwrap()["message"]), &["ConfigMap user-patches: mine.yaml[0]"]);
}

#[test]
fn an_artifact_without_the_signature_changes_nothing() {
    let (lab, registry) = (Lab::new(), Registry::start());
    let publish = |release| {
        mini::write(&lab.path("published"), &[release]);
        registry.push(&lab.path("published"), "flux")
    };
    let sign = |digest: &str| {
        cosign(
            lab.folder.path(),
            &format!("{} --tlog-upload=false --key cosign.key {}/flux@{digest}", sign(true), registry.direct),
        )
    };
    cosign(lab.folder.path(), "generate-key-pair");
    lab.kubectl("create secret generic keys --from-file cosign.pub");
    let first = publish("2.8.0");
    let _operator = lab.operator();
    let unverified = json!({"distribution": {"artifact": registry.url("flux")}});
    lab.converge(&unverified);

    // The copy that was pulled unchecked does not count.
    lab.set_spec(&merged(unverified, &json!({"distribution": {"verify": {"secretRef": {"name": "keys"}}}})));
    assert_mentions(&lab.condition("Ready", "False", "ArtifactFailed"), &["has no cosign signature"]);
    sign(&first);
    lab.ready();

    let second = publish("2.8.1");
    lab.reconcile();
    assert_mentions(&lab.condition("ArtifactReady", "False", "UsingLastGoodCopy"), &[&second, "no cosign signature"]);
    assert_eq!(applied_version(&lab.ready()), "v2.8.0");
    sign(&second);
    lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.8.1");
}
