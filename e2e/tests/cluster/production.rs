//! A production instance, with no patch.

use flux_operator_e2e::pki::{cosign, sign};
use flux_operator_e2e::process::run;
use flux_operator_e2e::registry::Registry;

use super::*;

#[test]
fn replicas_come_and_go_with_their_disruption_budget() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&json!({"controllers": {"*": {"replicas": 2, "podLabels": {"example.com/team": "platform"}}}}));
    let (pods, budgets) =
        (format!("{}?labelSelector=example.com/team=platform", api::PODS), "/apis/policy/v1/poddisruptionbudgets");
    assert_eq!(lab.api.list(&pods).len(), 7);
    assert_eq!(lab.api.names(budgets), ["helm-controller", "kustomize-controller", "notification-controller"]);
    lab.converge(&json!({}));
    assert!(lab.api.list(budgets).is_empty());
}

#[test]
fn a_value_that_the_chart_does_not_know_is_reported_by_the_instance() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let mut install = lab.tool("helm");
    install.args(["upgrade", "--install", "flux", "-n", NAMESPACE, "--set=instance.distribution.artifact="]);
    run(install.arg(repository("charts/flux-instance")).arg("--set=instance.sync.verfy.provider=cosign"));
    assert_mentions(&lab.condition("Ready", "True", "ReconciliationSucceeded"), &["instance.sync.verfy"]);
    assert_mentions(&lab.condition("SpecUnderstood", "False", "UnknownFields"), &["instance.sync.verfy"]);
    lab.event("UnknownFields", "instance.sync.verfy");
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn real_controllers_deploy_a_secret_that_is_signed_encrypted_and_found_by_a_range() {
    let (lab, registry) = (Lab::with_real_controllers(), Registry::start());
    let tool = |program: &str, arguments: &str| run(lab.tool(program).args(arguments.split(' ')));
    tool("age-keygen", "-o identity.agekey");
    cosign(lab.folder.path(), "generate-key-pair");
    lab.kubectl("create secret generic sops-age --from-file=identity.agekey");
    lab.kubectl("create secret generic cosign-pub --from-file=cosign.pub");
    let recipient = tool("age-keygen", "-y identity.agekey");
    std::fs::create_dir(lab.path("fleet")).unwrap();
    let publish = |tag: &str, is_signed: bool| {
        let secret = tool(
            "kubectl",
            &format!("-n default create secret generic app --from-literal=tag={tag} --dry-run=client -o yaml"),
        );
        std::fs::write(lab.path("fleet/secret.yaml"), secret).unwrap();
        tool(
            "sops",
            &format!("encrypt --age {} --encrypted-regex ^data$ --in-place fleet/secret.yaml", recipient.trim()),
        );
        registry.push_with_flux(&lab.path("fleet"), &format!("fleet:{tag}"));
        if is_signed {
            let artifact = format!("{}/fleet:{tag}", registry.direct);
            cosign(lab.folder.path(), &format!("{} --tlog-upload=false --key cosign.key {artifact}", sign(false)));
        }
    };
    ["1.0.0", "1.1.0", "2.0.0"].into_iter().for_each(|tag| publish(tag, true));

    let _operator = lab.operator();
    let sync = json!({
        "kind": "OCIRepository", "url": format!("oci://{}/fleet", registry.direct), "path": "./", "interval": "1s", "insecure": true,
        "semver": "1.x",
        "verify": {"provider": "cosign", "secretRef": {"name": "cosign-pub"}},
        "decryption": {"provider": "sops", "secretRef": {"name": "sops-age"}},
    });
    let mut spec = json!({"components": ["source-controller", "kustomize-controller"], "sync": sync});
    lab.converge(&spec);
    let deployed = || tool("kubectl", "-n default get secret app -o go-template={{.data.tag|base64decode}}");
    assert_eq!(deployed(), "1.1.0");

    publish("1.2.0", false);
    lab.condition("SyncReady", "False", "VerificationError");
    assert_eq!(deployed(), "1.1.0");
    spec["sync"]["verify"].take();
    lab.set_spec(&spec);
    lab.event("RootSyncWeakened", "spec.verify");
}
