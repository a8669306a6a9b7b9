//! From `helm install` to `helm uninstall`.

use super::*;

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn the_charts_bring_flux_up_offline_and_upgrades_lose_nothing() {
    let node = Node::start(&[]);
    node.run("kubectl create namespace gitops");
    node.run("kubectl label namespace gitops pod-security.kubernetes.io/enforce=restricted");
    node.helm("flux-operator", "flux-operator", "gitops", &json!({"image": image()})).unwrap();
    let instance = |version: &str| {
        let spec = json!({
            "distribution": {"version": version, "registry": format!("{REGISTRY}/fluxcd"), "artifact": ""},
            "components": ["source-controller", "helm-controller"],
            "sharding": {"shards": ["blue"]},
        });
        node.helm(
            "flux",
            "flux-instance",
            "gitops",
            &json!({"instance": spec, "healthcheck": {"enabled": true, "image": image()}}),
        )
    };
    // Helm returns only once the hook has seen the instance ready.
    instance("2.x").unwrap();
    assert!(node.list("fluxinstances -A")[0].has_condition("Ready", "True"));
    let operator = &node.list("pods -n gitops -l app.kubernetes.io/name=flux-operator")[0];
    assert_eq!(operator["spec"]["serviceAccountName"], "flux-operator");
    assert_eq!(operator["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    node.run("flux check -n gitops");
    let logs = node.run("flux logs --flux-namespace gitops --all-namespaces");
    assert!(logs.lines().count() >= 4, "{logs}");

    let flux = || -> Vec<String> {
        node.list("pods,crds -n gitops -l app.kubernetes.io/part-of=flux")
            .iter()
            .map(|object| object.uid().into())
            .collect()
    };
    let before = flux();
    assert_mentions(&instance("9.x").unwrap_err(), &["healthcheck"]);
    node.helm(
        "flux-operator",
        "flux-operator",
        "gitops",
        &json!({"image": image(), "replicas": 2, "logLevel": "debug"}),
    )
    .unwrap();
    node.run("kubectl -n gitops rollout status deployment/flux-operator --timeout 3m");
    instance("2.8.x").unwrap();
    assert_eq!(flux(), before);

    node.run("helm uninstall flux-operator -n gitops --wait");
    assert_eq!(flux(), before);
    assert!(!node.list("fluxinstances -A")[0].is_terminating());
}
