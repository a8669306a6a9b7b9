//! A second copy of a controller, and the lines of a preview.

use super::*;

#[test]
fn an_instance_over_a_one_pod_flux_is_held_until_that_has_stopped() {
    let lab = Lab::with_mini_flux();
    let container = |name: &str| json!({"name": name, "image": format!("ghcr.io/fluxcd/{name}:v1.0.0"), "args": ["--enable-leader-election=false"]});
    let pod = json!({"metadata": {"labels": {"app": "flux"}}, "spec": {"containers": [container("source-controller"), container("helm-controller")]}});
    let spec = json!({"selector": {"matchLabels": {"app": "flux"}}, "template": pod});
    lab.api.apply(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "flux", "namespace": NAMESPACE}, "spec": spec}));
    let _operator = lab.operator();
    lab.set_spec(&json!({}));
    let held = lab.condition("Ready", "False", "AdoptionHeld");
    assert_mentions(&held, &["Deployment/flux-system/flux runs source-controller, helm-controller"]);
    assert_eq!((lab.managed().len(), &preview(&lab, &Lab::manifest(&json!({})))["held"]), (0, &json!(held)));

    lab.kubectl(held.split_once("kubectl -n flux-system ").unwrap().1.split_once(". ").unwrap().0);
    lab.ready();
    lab.kubectl("scale deployment flux --replicas=1");
    assert_mentions(&lab.condition("UnmanagedControllers", "True", "NotListed"), &["Scale to zero"]);
    lab.converge(&adding_argument("helm-controller", "--concurrent=2"));
}

#[test]
fn every_change_in_a_preview_has_a_field_and_a_controller_that_git_would_put_back_is_named() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&with_sync());
    let entries = json!([{"id": "flux-system_helm-controller_apps_Deployment", "v": "v1"}]);
    lab.api.patch(
        "kustomize-controller",
        &format!("{}/status", api::ROOT),
        &json!({"status": {"inventory": {"entries": entries}}}),
    );
    let edit = json!({"components": ["source-controller", "kustomize-controller"], "commonMetadata": {"labels": {"team": "a"}}});
    let instance = Lab::manifest(&merged(with_sync(), &edit)).to_string();
    let (_, printed, warnings) = read_only(&lab, "diff instance -f - --distribution-dir storage", &instance);
    let lines = Vec::from_iter(printed.lines());
    let fields = Vec::from_iter(lines.windows(2).filter(|pair| pair[0].starts_with("change")).map(|pair| pair[1]));
    assert!(fields.len() > 5 && fields.iter().all(|line| line.starts_with("    ")), "{printed}");
    assert_mentions(&warnings, &["Kustomization/flux-system/flux-system has pruned objects in its repository"]);
}
