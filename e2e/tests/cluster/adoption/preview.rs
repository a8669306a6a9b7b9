//! `diff instance`, over an instance's life.

use super::*;

const DIFF: &str = "diff instance -f - --distribution-dir storage";

#[test]
fn the_preview_is_what_then_happens() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let diff = |spec: &Value| read_only(&lab, DIFF, &Lab::manifest(spec).to_string());
    let fresh = apply_as_previewed(&lab, &Lab::manifest(&version("2.7.0")));
    assert_eq!(fresh["objects"][1]["action"], "create");
    let (code, shown, _) = diff(&version("2.7.0"));
    assert_eq!((code, shown.as_str()), (0, ""));
    lab.api.patch(
        "kubectl-patch",
        api::INSTANCE,
        &json!({"spec": {"kustomize": {"patches": [{"patch": "[]", "target": {}}]}}}),
    );
    assert_mentions(&diff(&version("2.7.0")).2, &["It lacks spec.kustomize (from kubectl-patch)\n"]);
    lab.api.patch("kubectl-patch", api::INSTANCE, &json!({"spec": {"kustomize": null}}));
    lab.ready();

    lab.api.apply(&mini::helm_release("v2beta1", NAMESPACE, "app"));
    let upgrade = apply_as_previewed(&lab, &Lab::manifest(&version("2.9.0")));
    assert_eq!(
        upgrade["migrations"],
        json!([{"crd": mini::HELM_RELEASES, "objects": 1, "to": "v2", "removedVersions": ["v2beta1"]}])
    );
    assert_mentions(&upgrade["restarts"][0]["fields"].to_string(), &[".spec.template.spec.containers[manager].image"]);
    let (code, _, error) = diff(&version("2.8.0"));
    assert!(code == 2 && error.contains("would downgrade"), "{error}");

    let patches = &adding_argument("source-controller", "--concurrent=3")["kustomize"]["patches"];
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "team", "namespace": NAMESPACE}, "data": {"a": patches.to_string()}}));
    let smaller = json!({"components": ["source-controller", "kustomize-controller"], "kustomize": {"patchesFrom": [{"configMapRef": {"name": "team"}}]}});
    let smaller = merged(smaller, &version("2.9.0"));
    let (code, shown, errors) = diff(&smaller);
    assert!(code == 1 && !shown.contains('\x1b'), "{errors}");
    assert_mentions(
        &shown,
        &[
            r#"+ .spec.template.spec.containers[manager].args: "--concurrent=3""#,
            "prune    Deployment/flux-system/helm-controller",
            "prune    CustomResourceDefinition/alerts.",
            "keep     CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io: it still has objects, such as HelmRelease/flux-system/app",
            "restart  Deployment/flux-system/source-controller: source-controller-",
        ],
    );
    std::fs::write(lab.path("flux.json"), Lab::manifest(&smaller).to_string()).unwrap();
    let mut terminal = lab.tool("python3");
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(operator::binary());
    assert_mentions(&process::run(terminal.args(DIFF.replace("-f -", "-f flux.json").split(' '))), &["\x1b[31mprune"]);
    apply_as_previewed(&lab, &Lab::manifest(&smaller));
}

/// The two would clash in a plain dry run, because a variable cannot have both.
#[test]
fn a_field_that_the_takeover_removes_blocks_nothing() {
    let lab = Lab::with_real_flux();
    let mut objects = export(&lab, &["--components=source-controller"]);
    container(&mut objects, "source-controller")["env"][0] = json!({"name": "RUNTIME_NAMESPACE", "value": NAMESPACE});
    objects.iter().for_each(|object| drop(lab.api.try_apply("flux", object).unwrap()));
    wait_for_pods(&lab);
    let _operator = lab.operator();
    apply_as_previewed(&lab, &Lab::manifest(&json!({"components": ["source-controller"]})));
}
