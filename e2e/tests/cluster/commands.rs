//! The verbs that talk to a cluster.

use flux_operator_e2e::api::INSTANCE;

use super::*;

/// Everything that it prints. The arguments are split at spaces.
#[test]
fn an_instance_is_steered_from_the_command_line() {
    let lab = Lab::with_mini_flux();
    let run = |arguments| cli(&lab, arguments, "");
    assert_mentions(
        &run("wait instance flux -n default --timeout 1s").unwrap_err(),
        &["no FluxInstance flux in default"],
    );
    lab.set_spec(&json!({}));
    assert_mentions(&run("wait instance flux --timeout 1s").unwrap_err(), &["timed out after 1s", "is it running"]);
    let _operator = lab.operator();
    assert_mentions(&run("-n flux-system --context lab wait instance flux").unwrap(), &["Flux v2.8.1 is ready"]);
    assert_mentions(&run("get instance --kube-context other").unwrap_err(), &["other"]);
    assert_mentions(&run("get instance --kube-as nobody").unwrap_err(), &["forbidden"]);

    assert_eq!(
        run("get instance").unwrap(),
        "NAMESPACE     NAME   VERSION   READY   MESSAGE\nflux-system   flux   v2.8.1    True    Flux v2.8.1 is ready\n"
    );
    let json = |arguments| serde_json::from_str::<Value>(&run(arguments).unwrap()).unwrap();
    assert_eq!(json("get instance flux -o json")["kind"], "FluxInstance");
    assert_mentions(&run("get instances -A -o yaml").unwrap(), &["kind: List", "kind: FluxInstance"]);
    lab.api.wait_for(api::REPORT, |report| report["spec"]["distribution"]["version"] == "v2.8.1");
    assert_eq!(json("export report -o json")["spec"]["distribution"]["status"], "Installed");
    assert_eq!(json("version -o json")["distribution"], "v2.8.1");
    assert_mentions(&run("completion bash").unwrap(), &["reconcile"]);

    run("suspend instance flux").unwrap();
    lab.condition("Ready", "True", "ReconciliationDisabled");
    assert_mentions(&run("reconcile instance flux").unwrap_err(), &["suspended"]);
    lab.set_spec(&version("2.9.0"));
    assert_mentions(&run("resume instance flux").unwrap(), &["v2.9.0"]);
    run("reconcile instance flux --force").unwrap();
    let instance = lab.api.must_get(INSTANCE);
    assert_eq!(
        instance["status"]["lastHandledForceAt"].as_str(),
        instance.annotation("reconcile.fluxcd.io/requestedAt")
    );
    lab.set_spec(&version("9.x"));
    assert_mentions(&run("wait instance --timeout 1h").unwrap_err(), &["BuildFailed", "spec.distribution.version"]);

    for answer in ["", "n\n"] {
        assert_mentions(
            &cli(&lab, "delete instance flux", answer).unwrap_err(),
            &["all its objects go", "nothing was changed"],
        );
        assert!(!lab.api.must_get(INSTANCE).is_terminating());
    }
    cli(&lab, "delete instance flux --with-suspend", "y\n").unwrap();
    assert!(lab.api.get(INSTANCE).is_none() && !lab.managed().is_empty());
}

#[test]
fn progress_and_colour_are_for_terminals() {
    let lab = Lab::new();
    lab.set_spec(&json!({}));
    let on_terminal = |no_color: &str| {
        let mut python = lab.tool("python3");
        python
            .env("NO_COLOR", no_color)
            .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"])
            .arg(operator::binary());
        process::run(python.args(["wait", "instance", "--timeout", "5s"]))
    };
    assert_mentions(&on_terminal(""), &["\x1b[", "◎"]);
    let plain = on_terminal("1");
    assert!(plain.contains('◎') && !plain.contains('\x1b'), "{plain}");
}

#[test]
fn install_and_uninstall_need_no_helm() {
    let lab = Lab::bare(false);
    mini::write(&lab.storage(), &["2.8.0"]);
    // The operator's pod is simulated, so a process does its work.
    let _operator = lab.operator();
    assert_mentions(&cli(&lab, "install --instance-cluster-size huge", "").unwrap_err(), &["spec.cluster.size"]);
    assert_mentions(&cli(&lab, "install", "").unwrap_err(), &["--image", "not from a release"]);
    assert!(lab.api.list(api::CRDS).is_empty());
    cli(&lab, "install --image registry.test/operator --instance-components source-controller --instance-components-extra helm-controller", "").unwrap();
    assert_eq!(lab.api.names(api::DEPLOYMENTS), ["flux-operator", "helm-controller", "source-controller"]);
    assert_eq!(image_of(&lab, "flux-operator"), "registry.test/operator");

    std::fs::write(lab.path("flux.json"), Lab::manifest(&with_sync()).to_string()).unwrap();
    assert_mentions(&cli(&lab, "install -f flux.json", "").unwrap_err(), &["has an instance already"]);
    assert_mentions(&cli(&lab, "install -n other", "").unwrap_err(), &["installed in flux-system"]);
    cli(&lab, "install -f flux.json --yes --instance-sync-creds git:to:ken", "").unwrap();
    assert_eq!(lab.api.must_get(api::ROOT_SOURCE)["spec"]["secretRef"]["name"], "flux-system");

    let edited = json!({"sync": {"path": "clusters/prod", "ref": "refs/heads/live"}, "cluster": {"multitenant": true}});
    let before = lab.api.patch("user", INSTANCE, &json!({"spec": edited}))["spec"].clone();
    cli(&lab, "install --yes --instance-sync-url https://git.test/moved --instance-components source-controller,kustomize-controller", "").unwrap();
    let changed =
        json!({"sync": {"url": "https://git.test/moved"}, "components": ["source-controller", "kustomize-controller"]});
    assert_eq!(lab.api.must_get(INSTANCE)["spec"], merged(before, &changed), "flags change only what they name");
    assert_eq!(image_of(&lab, "flux-operator"), "registry.test/operator");
    cli(&lab, "install --yes --instance-sync-gha-app-id 1 --instance-sync-gha-private-key-file -", "key").unwrap();
    assert_eq!(
        lab.api.must_get(&api::namespaced("v1", "secrets", "flux-system"))["data"]["githubAppPrivateKey"],
        "a2V5"
    );
    cli(&lab, "suspend instance flux", "").unwrap();
    assert_mentions(&cli(&lab, "install -f flux.json --yes", "").unwrap(), &["is suspended"]);
    let spec = lab.api.must_get(INSTANCE)["spec"].clone();
    assert!(
        spec["components"].is_null() && spec["cluster"]["multitenant"] == true,
        "the flag's field goes, the user's stays: {spec}"
    );
    cli(&lab, "resume instance flux", "").unwrap();

    assert!(cli(&lab, "uninstall", "").is_err() && lab.api.get(INSTANCE).is_some());
    cli(&lab, "uninstall --keep-namespace --yes", "").unwrap();
    until("the CRDs to go", || lab.api.list(api::CRDS).is_empty());
    assert!(lab.api.list(api::DEPLOYMENTS).is_empty());
    assert_eq!(lab.api.must_get(&api::namespaced("v1", "secrets", "flux-system"))["data"]["password"], "dG86a2Vu");

    // The placeholder of the plain manifests is not an image to keep.
    lab.kubectl(&format!("apply --server-side -f {}", repository("config/operator.yaml").display()));
    assert_mentions(&cli(&lab, "install", "").unwrap_err(), &["--image", "not from a release"]);
}
