//! Bringing an application under Flux.

use flux_operator_e2e::process::{output, run};
use flux_operator_e2e::registry::Registry;

use super::*;
use crate::real_controllers::{publish_chart, publish_fleet};

fn app(name: &str) -> Value {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "registry.test/app:1"}]}});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

fn kubectl_apply(lab: &Lab, objects: &[Value]) {
    output(
        lab.tool("kubectl").args(["apply", "-f", "-"]),
        &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    )
    .unwrap();
}

/// The exit code, and each object's verdict with its detail.
fn check(lab: &Lab, objects: &[Value]) -> (i32, Vec<String>) {
    let (code, results, errors) =
        read_only(lab, "adopt check -f - -o json", &json!({"kind": "List", "items": objects}).to_string());
    let results: Value = serde_json::from_str(&results).expect(&errors);
    (code, items(&results).iter().map(|result| format!("{} {}", text(&result["verdict"]), result["detail"])).collect())
}

/// A release whose pods depend on its values and on the chart's version, as most charts' do.
fn helm_install(lab: &Lab, registry: &Registry) -> String {
    let annotations = json!({"chart": "v{{ .Chart.Version }}", "password": "is {{ .Values.password }}"});
    publish_chart(
        lab,
        registry,
        &merged(app("by-helm"), &json!({"spec": {"template": {"metadata": {"annotations": annotations}}}})),
    );
    run(lab.tool("helm").args(["install", "shop", "app-1.0.0.tgz", "--set", "password=hunter2"]));
    format!("adopt helm-release shop -n default --insecure --chart-url oci://{}/charts/app", registry.direct)
}

#[test]
fn each_object_gets_its_verdict() {
    let lab = Lab::bare(false);
    let secret = |text: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "namespace": "default"}, "stringData": {"a": text}});
    let mut synced = app("synced");
    synced["metadata"]["labels"] =
        json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "a"});
    lab.api.try_apply("kustomize-controller", &synced).unwrap();
    kubectl_apply(&lab, &[app("plain"), app("edited"), app("restarted"), secret("old")]);
    run(lab.tool("kubectl").args(["set", "env", "deploy/edited", "DEBUG=1"]));
    run(lab.tool("kubectl").args(["rollout", "restart", "deploy/restarted"]));

    let harmless = [app("synced"), app("plain"), app("new"), secret("hunter2")];
    assert_eq!(
        check(&lab, &harmless),
        (0, ["unchanged []", "metadataOnly []", "created []", r#"changed [".data.a"]"#].map(String::from).into())
    );
    let relabelled = merged(app("plain"), &json!({"spec": app("other")["spec"]}));
    let unknown = json!({"apiVersion": "a.test/v1", "kind": "Thing", "metadata": {"name": "a"}});
    let homeless = merged(app("new"), &json!({"metadata": {"namespace": null}}));
    for (objects, words) in [
        (vec![app("edited")], ["restarts", ".spec.template.spec.containers[app].env"]),
        (vec![app("restarted")], ["restarts", "restartedAt"]),
        (vec![relabelled], ["refused", "immutable"]),
        (vec![app("plain"), app("plain")], ["refused", "twice"]),
        (vec![unknown], ["refused", "does not serve"]),
        (vec![homeless.clone()], ["refused", "no namespace"]),
        (vec![merged(secret(""), &json!({"stringData": {"a": 31337}}))], ["refused", "not shown"]),
    ] {
        let (code, results) = check(&lab, &objects);
        assert_eq!(code, 1);
        assert_mentions(results.last().unwrap(), &words);
    }

    std::fs::create_dir_all(lab.path("shop/more")).unwrap();
    std::fs::write(lab.path("shop/more/app.yml"), homeless.to_string()).unwrap();
    let (code, table, _) = read_only(&lab, "adopt check -f shop -n default", "");
    assert_eq!(
        (code, table.as_str()),
        (0, "OBJECT                   RESULT    DETAIL\nDeployment/default/new   created\n")
    );
    std::fs::write(lab.path("edited.json"), app("edited").to_string()).unwrap();
    assert_eq!(read_only(&lab, "adopt check -f edited.json -f shop -n default", "").0, 1);
    std::fs::write(lab.path("shop/kustomization.yaml"), "resources: [more/app.yml]").unwrap();
    let (code, _, error) = read_only(&lab, "adopt check -f shop", "");
    assert!(code == 2 && error.contains("kustomize build shop |"), "{error}");
}

#[test]
fn a_helm_release_is_described_with_its_values() {
    let (lab, registry) = (Lab::bare(false), Registry::start());
    let adopt = helm_install(&lab, &registry);
    let (_, printed, warnings) = read_only(&lab, &adopt, "");
    assert_mentions(&warnings, &["may hold secrets"]);
    let [source, release] = &parse(&printed)[..] else { panic!("{printed}") };
    assert_eq!(source["spec"]["url"], format!("oci://{}/charts", registry.direct));
    let expected = json!({"releaseName": "shop", "storageNamespace": "default", "targetNamespace": "default", "values": {"password": "hunter2"}, "chart": {"spec": {"version": "1.0.0"}}});
    assert_eq!(merged(release["spec"].clone(), &expected), release["spec"]);

    let objects = parse(&read_only(&lab, &format!("{adopt} --values-secret"), "").1);
    assert_eq!(
        objects.iter().map(|object| object.to_string().contains("hunter2")).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert_mentions(&read_only(&lab, &adopt.replace("shop", "other"), "").2, &["no Helm release other in default"]);
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn real_controllers_take_applications_over_with_the_same_pods() {
    let (lab, registry) = (Lab::with_real_controllers(), Registry::start());
    let adopt = helm_install(&lab, &registry);
    kubectl_apply(&lab, &[app("by-kubectl"), app("restarted")]);
    run(lab.tool("kubectl").args(["rollout", "restart", "deploy/restarted"]));
    let pods = || lab.api.names("/api/v1/namespaces/default/pods");
    run(lab.tool("kubectl").args(["rollout", "status", "deploy"]));
    let before = eventually("the pods", || Some(pods()).filter(|pods| pods.len() == 3));
    let _operator = lab.operator();
    lab.converge(&json!({}));

    let mut fleet = vec![app("by-kubectl"), app("restarted")];
    let (_, verdicts) = check(&lab, &fleet);
    assert!(verdicts[0].starts_with("metadataOnly") && verdicts[1].starts_with("restarts"));
    fleet.extend(parse(&read_only(&lab, &format!("{adopt} --values-secret"), "").1).into_iter().map(|object| object.0));
    lab.converge(&publish_fleet(&lab, &registry, &fleet));
    lab.api.wait_for("/apis/helm.toolkit.fluxcd.io/v2/namespaces/default/helmreleases/shop", |release| {
        release.has_condition("Ready", "True")
    });
    for (name, label) in
        [("by-helm", "helm.toolkit.fluxcd.io/name"), ("by-kubectl", "kustomize.toolkit.fluxcd.io/name")]
    {
        assert!(lab.api.must_get(&api::path_of(&app(name))).label(label).is_some());
    }
    run(lab.tool("kubectl").args(["rollout", "status", "deploy"]));
    // The third is the control: the check said that it would restart.
    until("the predicted restart", || !pods().contains(&before[2]));
    assert_eq!(pods()[..2], before[..2]);
}
