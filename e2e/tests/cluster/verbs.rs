//! The verbs on Flux's own objects, and `create secret`. No controller runs: the tests write each status in its place.

use super::*;

const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";
const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";

/// Makes a Flux object in `default`, and returns its path.
fn make(lab: &Lab, kind: &str, name: &str, changes: Value) -> String {
    api::path_of(&lab.api.apply(&merged(mini::flux_object(kind, "default", name), &changes)))
}

fn report(lab: &Lab, path: &str, ready: &str, status: Value) {
    let generation = lab.api.must_get(path).generation();
    let ready = json!({"type": "Ready", "status": ready, "reason": "Reason", "message": "as it says", "observedGeneration": generation, "lastTransitionTime": "2026-01-02T03:04:05Z"});
    let status = merged(json!({"conditions": [ready]}), &status);
    lab.api.patch("controller", &format!("{path}/status"), &json!({"status": status}));
}

fn inventory(ids: &[&str]) -> Value {
    json!({"inventory": {"entries": Value::from_iter(ids.iter().map(|id| json!({"id": id, "v": "v1"})))}})
}

/// Starts a verb that prints no result.
fn start(lab: &Lab, arguments: &str) -> std::thread::JoinHandle<Result<String, String>> {
    let mut verb = lab.tool(operator::binary());
    verb.args(arguments.split(' '));
    std::thread::spawn(move || match process::streams(&mut verb, "") {
        (Some(0), _, said) => Ok(said),
        (_, _, said) => Err(said),
    })
}

/// Runs a verb that waits, and answers its request.
fn answered(lab: &Lab, arguments: &str, path: &str, ready: &str) -> Result<String, String> {
    let before = lab.api.must_get(path);
    let verb = start(lab, arguments);
    let asked = lab.api.wait_for(path, |object| object.annotation(REQUESTED_AT) != before.annotation(REQUESTED_AT));
    report(lab, path, ready, json!({"lastHandledReconcileAt": asked.annotation(REQUESTED_AT)}));
    verb.join().unwrap()
}

#[test]
fn flux_objects_are_listed_steered_traced_and_migrated() {
    let lab = Lab::new();
    for crd in [
        mini::crd(KUSTOMIZE, "Kustomization", "kustomizations", &["v1"]),
        mini::crd("source.toolkit.fluxcd.io", "GitRepository", "gitrepositories", &["v1"]),
        mini::crd("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", &["v2beta1", "v2"]),
    ] {
        lab.api.wait_for(&api::path_of(&lab.api.apply(&crd)), |crd| crd.has_condition("Established", "True"));
    }
    let run = |arguments: &str| cli(&lab, arguments, "");
    assert_mentions(&run("get all").unwrap_err(), &["no object matches in default"]);
    let owned = json!({format!("{KUSTOMIZE}/name"): "apps", format!("{KUSTOMIZE}/namespace"): "default"});
    let source = make(&lab, "GitRepository", "apps", json!({"spec": {"url": "https://me:hidden@git.test/app"}}));
    let apps = make(&lab, "Kustomization", "apps", json!({}));
    let web = make(&lab, "HelmRelease", "web", json!({"metadata": {"labels": merged(json!({"team": "a"}), &owned)}}));
    let listed = [
        "default_web_helm.toolkit.fluxcd.io_HelmRelease",
        "default_apps_kustomize.toolkit.fluxcd.io_Kustomization",
        "default_settings__ConfigMap",
    ];
    report(&lab, &apps, "True", merged(inventory(&listed), &json!({"lastAppliedRevision": "main@sha1:abc"})));
    report(&lab, &web, "False", inventory(&["default_web_apps_Deployment", "_web__Namespace"]));
    report(&lab, &source, "True", json!({"artifact": {"metadata": {"org.opencontainers.image.revision": "v1"}}}));

    assert_eq!(run("get all -A").unwrap().lines().count(), 4);
    let failing = json!([{"kind": "HelmRelease", "name": "default/web", "lastReconciled": "2026-01-02T03:04:05Z", "ready": "False", "message": "as it says"}]);
    assert_eq!(
        run("get resources --kind ks,HR --ready-status false -o json").unwrap().parse::<Value>().unwrap(),
        failing
    );
    assert_mentions(&run("get all --kind pod").unwrap_err(), &["\"pod\" is not a kind"]);
    assert_mentions(&run("get all --kube-as nobody").unwrap_err(), &["may not list", "Kustomization"]);
    let tree = "Kustomization/default/apps
├── HelmRelease/default/web
│   ├── Deployment/default/web
│   └── Namespace/web
├── Kustomization/default/apps (shown above)
└── ConfigMap/default/settings
";
    assert_eq!(run("tree ks apps").unwrap(), tree);

    let config_map = |name: &str, metadata| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": merged(json!({"name": name, "namespace": "default"}), &metadata), "data": {"a": "b"}});
    let settings = config_map("settings", json!({"labels": owned}));
    let [_, _, made] = ["kustomize-controller", "helm-controller", "someone"]
        .map(|manager| lab.api.try_apply(manager, &settings).unwrap());
    lab.api.apply(&config_map(
        "child",
        json!({"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "uid": made.uid()}]}),
    ));
    let trace = run("trace cm child").unwrap();
    assert_mentions(
        &trace,
        &[
            "ConfigMap/default/child",
            "Kustomization/default/apps",
            "main@sha1:abc",
            "GitRepository/default/apps",
            "git.test/app",
            "Origin Revision:",
        ],
    );
    assert!(!trace.contains("hidden") && !trace.contains("Origin URL"), "{trace}");
    assert_mentions(&run("trace ns/default").unwrap_err(), &["Namespace/default is not managed by Flux"]);
    assert_mentions(&run("trace cm/absent").unwrap_err(), &["no ConfigMap absent in default"]);

    assert_mentions(&run("reconcile resource ks/apps --timeout 1s").unwrap_err(), &["timed out"]);
    assert_mentions(&answered(&lab, "reconcile resource ks/apps", &apps, "True").unwrap(), &["as it says"]);
    assert_mentions(
        &answered(&lab, "reconcile resource hr/web --force", &web, "False").unwrap_err(),
        &["Reason: as it says"],
    );
    let forced = lab.api.must_get(&web);
    assert_eq!(forced.annotation("reconcile.fluxcd.io/forceAt"), forced.annotation(REQUESTED_AT));
    let exported = run("export resource hr/web -o json").unwrap().parse::<Value>().unwrap();
    assert_eq!(
        exported,
        merged(mini::flux_object("HelmRelease", "default", "web"), &json!({"metadata": {"labels": {"team": "a"}}}))
    );
    run("suspend resource Kustomization/apps").unwrap();
    assert_eq!(lab.api.must_get(&apps)["spec"]["suspend"], true);
    assert_mentions(&run("reconcile resource ks/apps").unwrap_err(), &["suspended"]);
    assert_mentions(&run("reconcile all --kind ks").unwrap_err(), &["suspended", "no reconciliation"]);
    answered(&lab, "resume resource ks/apps", &apps, "True").unwrap();
    assert_eq!(lab.api.must_get(&apps)["spec"].get("suspend"), None);
    assert_mentions(&run("reconcile all --kind gitrepo -A").unwrap(), &["triggered for default/apps"]);
    assert!(lab.api.must_get(&source).annotation(REQUESTED_AT).is_some());
    assert_mentions(&run("suspend resource ks/absent").unwrap_err(), &["no Kustomization absent in default"]);

    let entries = |path: &str, field: &str| {
        let object = lab.api.must_get(path);
        let mut all = Vec::from_iter(
            items(&object["metadata"]["managedFields"]).iter().map(|entry| text(&entry[field]).to_owned()),
        );
        all.sort();
        all
    };
    let path = api::path_of(&settings);
    assert_eq!(
        run("migrate owner ks/apps --dry-run").unwrap(),
        "ConfigMap/default/settings: without helm-controller\n"
    );
    assert_eq!(entries(&path, "manager").len(), 3);
    run("migrate owner ks/apps").unwrap();
    assert_eq!(entries(&path, "manager"), ["kustomize-controller", "someone"]);
    assert_eq!(lab.api.must_get(&path)["data"], settings["data"]);
    let old = api::path_of(&lab.api.apply(&mini::helm_release("v2beta1", "default", "old")));
    let migrate = "migrate resources --api-version helm.toolkit.fluxcd.io/v2 --kind HelmRelease";
    assert_mentions(&run(&format!("{migrate} --dry-run")).unwrap(), &["HelmRelease/default/old"]);
    assert_eq!(entries(&old, "apiVersion"), ["helm.toolkit.fluxcd.io/v2beta1"]);
    run(&format!("{migrate} -A")).unwrap();
    assert_eq!(entries(&old, "apiVersion"), ["helm.toolkit.fluxcd.io/v2"]);
    assert_mentions(&run(migrate).unwrap(), &["0 of 2"]);
}

#[test]
fn waits_outlast_a_missing_object_and_secrets_are_replaced_with_care() {
    let lab = Lab::with_mini_flux();
    let run = |arguments: &str| cli(&lab, arguments, "");
    assert_mentions(&run("wait rset apps --timeout 1s").unwrap_err(), &["timed out", "no ResourceSet apps in default"]);
    let waits = ["wait instance flux", "wait rset apps"].map(|verb| start(&lab, verb));
    let _operator = lab.operator();
    assert!(!waits.iter().any(|wait| wait.is_finished()));
    lab.set_spec(&json!({}));
    let made = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "made", "namespace": "default"}});
    lab.api.apply(&json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": "apps", "namespace": "default"}, "spec": {"resources": [made]}}));
    for wait in waits {
        wait.join().unwrap().unwrap();
    }
    assert_eq!(run("tree rset apps").unwrap(), "ResourceSet/default/apps\n└── ConfigMap/default/made\n");
    assert_mentions(&run("trace configmap/made").unwrap(), &["ResourceSet/default/apps"]);
    assert_mentions(&run("trace deploy/helm-controller -n flux-system").unwrap(), &["FluxInstance/flux-system/flux"]);
    for object in ["rset/apps", "instance/flux -n flux-system", "report/flux -n flux-system"] {
        run(&format!("reconcile resource {object}")).unwrap();
    }
    let stats = run("stats").unwrap();
    assert!(stats.lines().any(|line| line.split_whitespace().eq(["ResourceSet", "1", "0", "0", "-"])), "{stats}");

    let secret = || lab.api.must_get("/api/v1/namespaces/default/secrets/a");
    assert_mentions(&run("create secret proxy a --address x --username u").unwrap(), &["Secret default/a applied"]);
    let first = secret();
    run("create secret proxy a --address x --immutable").unwrap();
    run("create secret proxy a --address x --immutable").unwrap();
    assert_eq!((secret().uid(), &secret()["data"]), (first.uid(), &json!({"address": "eA=="})));
    run("create secret proxy a --address y").unwrap();
    assert_eq!(secret()["data"], json!({"address": "eQ=="}));
    run("create secret basic-auth a --username u --password p").unwrap();
    let last = secret();
    assert_eq!((text(&last["type"]), last["data"].get("address")), ("kubernetes.io/basic-auth", None));
    let rule = json!({"apiGroups": [""], "resources": ["secrets"], "operations": ["CREATE"]});
    forbid(&lab, rule, "object.metadata.namespace != 'default'", || {
        run(&format!("create secret proxy p{} --address x", fastrand::u32(..))).is_err()
    });
    assert_mentions(
        &run("create secret proxy a --address x").unwrap_err(),
        &["the old one stays", "not on my cluster"],
    );
    assert_eq!(secret(), last);
}
