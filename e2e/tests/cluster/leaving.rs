//! The ways out: back to Git, back to ControlPlane's operator, and away altogether.

use flux_operator_e2e::api::{INSTANCE, REPLICA_SETS};
use flux_operator_e2e::process::{output, run, streams};
use flux_operator_manifest::yaml::{self, Dialect};

use super::adoption::{bootstrap, export, take_over, wait_for_pods};
use super::*;

const SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";

/// Runs the commands under a heading of `docs/leaving.md` as they stand. Returns what they printed.
fn follow_docs(lab: &Lab, heading: &str, variables: &[(&str, &str)]) -> String {
    let page = std::fs::read_to_string(repository("docs/leaving.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let script = String::from_iter(section.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0));
    let mut shell = lab.tool("bash");
    let path = format!("{}:{}", operator::binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let (code, printed, errors) =
        streams(shell.env("PATH", path).envs(variables.iter().copied()).args(["-ec", &script]), "");
    assert_eq!(code, Some(0), "{errors}");
    printed + &errors
}

#[test]
fn only_a_stated_orphan_lets_git_in_and_a_root_that_may_have_moved_stays_out_of_its_reach() {
    let lab = Lab::with_real_flux();
    bootstrap(&lab, export(&lab, &[]));
    let (instance, _operator) = take_over(&lab);
    let ignored = || {
        let roots = [api::ROOT, api::ROOT_SOURCE].map(|path| lab.api.must_get(path));
        lab.managed().into_values().chain(roots).filter(|object| object.annotation(SSA).is_some()).count()
    };
    let (all, replica_sets) = (ignored(), lab.api.names(REPLICA_SETS));
    cli(&lab, "delete instance --with-suspend --yes", "").unwrap();
    assert_eq!(ignored(), all);

    lab.api.apply(&merged(instance.clone(), &json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "a", "kustomize.toolkit.fluxcd.io/namespace": NAMESPACE}}, "spec": {"deletionPolicy": "Orphan"}})));
    lab.ready();
    lab.uninstall();
    lab.event("UninstallSkipped", "Git still may not change");
    assert_eq!(ignored(), all);

    // This instance cannot know what the earlier ones did to the root.
    lab.api.apply(&merged(instance, &json!({"spec": {"deletionPolicy": "Orphan"}})));
    lab.ready();
    let entries = json!([{"id": "flux-system_flux-system_kustomize.toolkit.fluxcd.io_Kustomization", "v": "v1"}]);
    lab.api.patch(
        "kustomize-controller",
        &format!("{}/status", api::ROOT),
        &json!({"status": {"inventory": {"entries": entries}}}),
    );
    lab.uninstall();
    assert_eq!((ignored(), lab.api.names(REPLICA_SETS)), (2, replica_sets));
    assert!(lab.managed().values().all(|object| object.annotation("kustomize.toolkit.fluxcd.io/prune").is_some()));
    lab.kubectl(lab.event("RootSyncWithheld", "").rsplit_once("kubectl -n flux-system ").unwrap().1);
    assert_eq!(ignored(), 0);
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn with_real_controllers_flux_bootstrap_takes_flux_back_and_git_changes_it() {
    let lab = Lab::with_real_controllers();
    let (git, _operator) = (git::serve(lab.folder.path()), lab.operator());
    let url = format!("http://{}/fleet.git", git.address);
    let in_clone = |arguments: &str| {
        run(lab
            .tool("git")
            .args("-C clone -c user.name=test -c user.email=test@example.com".split(' '))
            .args(arguments.split(' ')))
    };
    run(lab.tool("git").args(["clone", &url, "clone"]));
    std::fs::create_dir_all(lab.path("clone/clusters/prod")).unwrap();
    std::fs::write(
        lab.path("clone/clusters/prod/shop.yaml"),
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    )
    .unwrap();
    let push = || ["add .", "commit -m Change", "push origin HEAD:main"].map(in_clone);
    push();
    let sync = json!({"kind": "GitRepository", "url": url, "ref": "refs/heads/main", "path": "./clusters/prod"});
    lab.converge(&json!({"distribution": {"registry": "ghcr.io/fluxcd"}, "sync": sync}));
    let shop = lab.api.must_get("/api/v1/namespaces/shop");

    let access = "--allow-insecure-http --token-auth --username=git --password=none --silent";
    follow_docs(&lab, "Back to `flux bootstrap`", &[("URL", &url), ("ACCESS", access)]);
    in_clone("pull origin main");
    let file = lab.path("clone/clusters/prod/flux-system/gotk-components.yaml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("--log-level=info", "--log-level=debug"))
        .unwrap();
    push();
    lab.api.patch(
        "test",
        api::ROOT_SOURCE,
        &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "now"}}}),
    );
    until("the commit", || lab.arguments("helm-controller").contains("--log-level=debug"));
    lab.api.wait_for(api::ROOT_SOURCE, |source| source["spec"]["ref"] == json!({"branch": "main"}));
    until("our labels to go", || lab.managed().keys().all(|name| name.starts_with("networkpolicies")));
    assert_eq!(lab.api.must_get("/api/v1/namespaces/shop"), shop);
}

/// An instance with most of the fields that only this operator has.
fn converge_with_our_fields(lab: &Lab) -> Object {
    let patch = adding_argument("helm-controller", "--from-a-config-map")["kustomize"]["patches"].to_string();
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "more", "namespace": NAMESPACE}, "data": {"a": patch}}));
    let tuning = json!({"args": ["--log-level=debug", "--concurrent=9"], "env": [{"name": "A", "value": "no"}], "removeLimits": ["cpu"], "podLabels": {"a/b": "c"}, "serviceAccountAnnotations": {"role": "a"}});
    let on_verify = json!({"target": {"kind": "GitRepository"}, "patch": r#"[{"op": "add", "path": "/spec/verify/mode", "value": "Tag"}]"#});
    let ours = json!({
        "distribution": {"registry": "ghcr.io/fluxcd"},
        "cluster": {"serviceNames": "Short", "proxy": {"https": "http://proxy.test:3128"}},
        "controllers": {"kustomize-controller": tuning, "helm-controller": {"replicas": 2}},
        "sharding": {"shards": ["a"], "overrides": {"a": {"size": "large", "components": ["source-controller"], "namespaces": ["shop"]}}},
        "storage": {"size": "1Gi"},
        "sync": {"ref": "main", "prune": false, "decryption": {"provider": "sops"}, "verify": {"secretRef": {"name": "keys"}}},
        "kustomize": {"patches": [on_verify], "patchesFrom": [{"configMapRef": {"name": "more"}}]},
        "rollback": {"enabled": true},
    });
    lab.converge(&merged(with_sync(), &ours))
}

#[test]
fn a_portable_instance_renders_the_same_and_names_the_rest() {
    let lab = Lab::with_real_flux();
    let _operator = lab.operator();
    converge_with_our_fields(&lab);
    let (code, printed, warnings) = streams(
        lab.tool(operator::binary()).args("export instance --portable --distribution-dir storage".split(' ')),
        "",
    );
    assert_eq!(code, Some(0), "{warnings}");
    let named = Vec::from_iter(warnings.lines().map(|line| line.split(": ").nth(2).unwrap()));
    let budget = "PodDisruptionBudget/flux-system/helm-controller";
    assert_eq!(
        named,
        [
            "spec.rollback.enabled",
            "spec.sharding.overrides.a.namespaces",
            "spec.cluster.proxy",
            "spec.kustomize.patchesFrom",
            budget
        ]
    );
    let portable = yaml::parse(&printed, Dialect::Kubectl).unwrap().remove(0);
    let fields = |section: &Value| Vec::from_iter(section.as_object().unwrap().keys().cloned()).join(" ");
    assert_eq!(fields(&portable["spec"]["sync"]), "interval kind path ref url");
    assert_eq!(fields(&portable["spec"]), "cluster distribution kustomize migrateResources sharding storage sync wait");
    let plan = super::adoption::preview(&lab, &portable);
    assert_eq!([&plan["objects"], &plan["pruned"]], [&json!([]), &json!([budget])]);
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN and FLUX_RELEASES_DIR"]
fn the_peer_renders_a_portable_instance_as_we_did() {
    let lab = Lab::with_every_release();
    let ours = lab.operator();
    converge_with_our_fields(&lab);
    lab.condition("ControllersReady", "True", "Healthy");
    let roots = || [api::ROOT, api::ROOT_SOURCE].map(|path| lab.api.must_get(path)["spec"].clone());
    let before = (lab.api.names(REPLICA_SETS), lab.content(), roots());
    follow_docs(&lab, "Back to ControlPlane's operator", &[("SOURCE", "--distribution-dir=storage")]);
    drop(ours);
    let _theirs = lab.peer();
    lab.api.patch(
        "test",
        INSTANCE,
        &json!({"metadata": {"annotations": {"fluxcd.controlplane.io/reconcile": "enabled"}}}),
    );
    lab.reconcile();
    lab.ready();
    let after = (lab.api.names(REPLICA_SETS), lab.content(), roots());
    assert_eq!((&after.0, &after.2), (&before.0, &before.2));
    assert_eq!(Vec::from_iter(before.1.keys().filter(|name| before.1.get(*name) != after.1.get(*name))), [""; 0]);
}

#[test]
fn suspending_keeps_the_other_conditions() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    lab.api.apply(&mini::flux_object("HelmRelease", NAMESPACE, "app"));
    lab.converge(&json!({"components": ["source-controller"]}));
    let retained = lab.condition("CRDsRetained", "True", "ObjectsRemain");
    drop(operator);
    lab.annotate("reconcile", "disabled");
    let _operator = lab.operator();
    lab.condition("Ready", "True", "ReconciliationDisabled");
    assert_eq!(lab.condition("CRDsRetained", "True", "ObjectsRemain"), retained);
}

#[test]
fn the_two_charts_come_to_an_end_in_either_order() {
    let lab = Lab::bare(false);
    lab.namespace(NAMESPACE);
    mini::write(&lab.storage(), &["2.8.0"]);
    let helm = |arguments: &str| {
        run(lab.tool("helm").current_dir(repository("charts")).args(["-n", NAMESPACE]).args(arguments.split(' ')))
    };
    // The operator stops before the first `helm uninstall`, which is the worst case of no `--wait`.
    let install = || {
        helm(&format!("upgrade --install flux-operator ./flux-operator {SET_IMAGE}"));
        let _operator = lab.operator();
        helm("install flux ./flux-instance");
        assert!(lab.ready()["spec"]["distribution"]["artifact"].is_null());
    };
    install();
    helm("uninstall flux");
    helm("uninstall flux-operator");
    assert!(lab.api.get(INSTANCE).is_none() && lab.managed().is_empty());
    assert!(!lab.kubectl("get clusterrolebindings -o name").contains("flux-operator-detach"));

    install();
    let installed = lab.content();
    helm("uninstall flux-operator");
    helm("uninstall flux");
    assert!(lab.api.get(INSTANCE).is_none() && lab.content() == installed);

    // Without the hook the deletion waits, and a later installation lets Flux be.
    install();
    helm("uninstall flux");
    helm("uninstall flux-operator --no-hooks");
    std::thread::sleep(std::time::Duration::from_secs(1));
    helm(&format!("install flux-operator ./flux-operator {SET_IMAGE}"));
    let operator = lab.operator();
    lab.api.wait_gone(INSTANCE);
    lab.event("UninstallSkipped", "deleted before this operator was installed");
    assert!(lab.content() == installed);

    drop(operator);
    install();
    helm("uninstall flux");
    helm("uninstall flux-operator --no-hooks");
    cli(&lab, "delete instance --yes", "").unwrap();
    assert!(lab.api.get(INSTANCE).is_none() && lab.managed().is_empty());

    install();
    helm("uninstall flux-operator");
    cli(&lab, "uninstall --yes", "").unwrap();
    assert!(lab.api.get(INSTANCE).is_none() && lab.managed().is_empty());
}

#[test]
fn a_release_that_follows_the_old_default_artifact_goes_on_following_it() {
    let lab = Lab::new();
    let old = "oci://ghcr.io/controlplaneio-fluxcd/flux-operator-manifests:latest";
    for helm in [level("HELM3_BIN"), "helm".into()] {
        let upgrade = |artifact: Option<&str>| {
            let values =
                merged(json!({}), &json!({"instance": {"wait": true, "distribution": {"artifact": artifact}}}));
            let mut upgrade = lab.tool(&helm);
            upgrade
                .args(["upgrade", "--install", "flux", "-n", NAMESPACE, "-f", "-"])
                .arg(repository("charts/flux-instance"));
            output(&mut upgrade, &values.to_string()).unwrap();
            lab.api.must_get(INSTANCE)["spec"]["distribution"]["artifact"].as_str().map(String::from)
        };
        let followed = [None, Some(old), None, Some(""), None].map(upgrade);
        assert_eq!(followed.each_ref().map(Option::as_deref), [None, Some(old), Some(old), None, None]);
        run(lab.tool(&helm).args(["uninstall", "flux", "-n", NAMESPACE]));
    }
}

#[test]
fn with_no_operator_running_the_command_line_says_so() {
    let lab = Lab::with_mini_flux();
    let mut operator = lab.operator_as("operator", &lab.api.server, &[]);
    lab.converge(&json!({}));
    lab.refresh_report("now");
    wait_for_pods(&lab);
    assert!(
        cli(&lab, "version", "").unwrap().contains("server") && cli(&lab, "get instance", "").unwrap().contains("True")
    );
    operator.process.signal("TERM");
    operator.process.wait();
    assert!(!cli(&lab, "version", "").unwrap().contains("server"));
    assert_mentions(&cli(&lab, "get instance", "").unwrap(), &["Unknown", "No operator is running"]);
    assert_mentions(&cli(&lab, "wait instance --timeout=2s", "").unwrap_err(), &["No operator is running"]);
}
