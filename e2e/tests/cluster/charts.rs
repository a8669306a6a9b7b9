//! The charts and the plain manifests against a real API server. `node` runs their pods.

use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::process::{output, run};
use flux_operator_manifest::yaml::{self, Dialect};

use super::*;

pub fn template(lab: &Lab, chart: &str, values: &str) -> Result<String, String> {
    output(
        lab.tool("helm")
            .args(["template", "flux-operator", "-n", NAMESPACE, SET_IMAGE, "-f", "-"])
            .arg(repository(&format!("charts/{chart}"))),
        values,
    )
}

pub fn objects(lab: &Lab, chart: &str, values: &Value) -> Vec<Object> {
    yaml::parse_objects(&template(lab, chart, &values.to_string()).unwrap(), Dialect::Kubectl).unwrap()
}

/// Warnings count as errors, so this also checks the restricted Pod Security level where it is on.
pub fn dry_run(lab: &Lab, manifests: &str) -> Result<String, String> {
    output(
        lab.tool("kubectl").args([
            "apply",
            "--server-side",
            "--force-conflicts",
            "--dry-run=server",
            "--warnings-as-errors",
            "-f",
            "-",
        ]),
        manifests,
    )
}

fn add_foreign_kinds(lab: &Lab) {
    let mut routes = mini::crd("gateway.networking.k8s.io", "HTTPRoute", "httproutes", &["v1"]);
    routes.set_annotation("api-approved.kubernetes.io", "unapproved, a stand-in");
    lab.api.apply(&routes);
    lab.api.wait_for(&api::path_of(&routes), |crd| crd.has_condition("Established", "True"));
    lab.stand_in_crd("monitoring.coreos.com", "ServiceMonitor");
}

#[test]
fn everything_on_is_valid_namespaced_and_restricted() {
    let lab = Lab::new();
    add_foreign_kinds(&lab);
    lab.kubectl("label namespace flux-system pod-security.kubernetes.io/warn=restricted");
    let operator = json!({
        "replicas": 2, "serviceMonitor": {"create": true, "labels": {"release": "prometheus"}}, "apiPriority": {"enabled": true},
        "commonLabels": {"team": "1", "app.kubernetes.io/name": "other"}, "commonAnnotations": {"note": "a: b"}, "unknown": {"key": 1},
        "spiffe": {"workloadAPI": {"endpoint": "unix:///spiffe-workload-api/a", "csiDriver": "csi.spiffe.io"}, "brokerAPI": {"endpoint": "b", "ids": ["spiffe://t"]}},
        "web": {
            "config": {"baseURL": "https://flux.test"}, "rbac": {"createAggregation": true},
            "ingress": {"enabled": true, "className": "a", "hosts": [{"host": "flux.test"}], "tls": [{"hosts": ["flux.test"], "secretName": "b"}]},
            "httpRoute": {"enabled": true, "parentRefs": [{"name": "c"}], "hostnames": ["flux.test"]},
        },
        "marketplace": {"type": "aws"},
    });
    let instance = json!({"healthcheck": {"enabled": true, "serviceAccount": {"create": true, "name": "check"}}});
    let mut kinds = Vec::new();
    for (chart, values) in [("flux-operator", &operator), ("flux-instance", &instance)] {
        dry_run(&lab, &template(&lab, chart, &values.to_string()).unwrap()).unwrap();
        for object in objects(&lab, chart, values) {
            let is_cluster_wide = ["CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "FlowSchema"]
                .contains(&object.kind());
            assert_eq!(object.namespace(), if is_cluster_wide { "" } else { NAMESPACE }, "{}", object.id());
            assert_eq!(object.annotation("helm.sh/resource-policy"), object.id().is_crd().then_some("keep"));
            if object.id().is_deployment() {
                let selector =
                    json!({"app.kubernetes.io/name": "flux-operator", "app.kubernetes.io/instance": "flux-operator"});
                assert_eq!((object.name(), &object["spec"]["selector"]["matchLabels"]), ("flux-operator", &selector));
                assert_mentions(
                    &object.to_string(),
                    &["SPIFFE_ENDPOINT_SOCKET", "csi.spiffe.io", "--spiffe-broker-id=spiffe://t"],
                );
            }
            kinds.push(object.kind().to_owned());
        }
    }
    for kind in ["PodDisruptionBudget", "ServiceMonitor", "Job", "Ingress", "HTTPRoute", "NetworkPolicy", "Secret"] {
        assert!(kinds.contains(&kind.to_owned()), "{kind}");
    }
    super::web::chart::check_values(&lab);

    std::fs::write(lab.path("values.json"), operator.to_string()).unwrap();
    let mut install = lab.tool("helm");
    install
        .args(["install", "x", "--dry-run=client", SET_IMAGE, "-f", "values.json"])
        .arg(repository("charts/flux-operator"));
    assert_mentions(&run(&mut install), &["The marketplace values have no effect", "port-forward"]);
    dry_run(&lab, &run(lab.tool("kubectl").arg("kustomize").arg(repository("config")))).unwrap();
    for sample in std::fs::read_dir(repository("config/samples")).unwrap() {
        dry_run(&lab, &std::fs::read_to_string(sample.unwrap().path()).unwrap()).unwrap();
    }
}

#[test]
fn the_instance_chart_sets_every_field_and_renders_no_null() {
    /// A value for every field of a schema.
    fn example(schema: &Value) -> Value {
        match text(&schema["type"]) {
            _ if schema["enum"].is_array() => schema["enum"][0].clone(),
            "object" if schema["properties"].is_object() => {
                schema["properties"].as_object().unwrap().iter().map(|(name, field)| (name, example(field))).collect()
            }
            "object" => json!({"key": example(&schema["additionalProperties"])}),
            "array" => json!([example(&schema["items"])]),
            "boolean" => json!(false),
            "integer" => json!(1024),
            _ => json!(if text(&schema["pattern"]).contains("oci") { "oci://a" } else { "1s" }),
        }
    }
    let lab = Lab::new();
    let crd = lab.api.must_get(&api::crd("fluxinstances.fluxcd.controlplane.io"));
    let spec = example(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    assert_eq!(objects(&lab, "flux-instance", &json!({"instance": spec}))[0]["spec"], spec);

    assert_mentions(
        &template(&lab, "flux-instance", "instance: {deletionpolicy: Orphan}").unwrap_err(),
        &["write it as deletionPolicy"],
    );

    let unset = "instance: {distribution: {verify: {secretRef: {name: ''}}}}";
    assert_mentions(&template(&lab, "flux-instance", unset).unwrap_err(), &["nothing would be verified"]);
    let deep = objects(&lab, "flux-instance", &json!({"instance": {"controllers": {"*": {"replica": 2}}}})).remove(0);
    assert_eq!(deep.annotation("fluxcd.controlplane.io/unknownValues"), Some("instance.controllers.*.replica"));
    let mut install = lab.tool("helm");
    install.args(["install", "x", "--dry-run=client", "--set=instance.deletePolicy=Orphan,instance.sync.secretRef=a"]);
    assert_mentions(
        &run(install.arg(repository("charts/flux-instance"))),
        &["no effect: instance.deletePolicy instance.sync.secretRef\n"],
    );

    let empties = json!({"instance": {
        "distribution": {"artifact": "", "variant": null}, "cluster": {"size": "", "networkPolicy": false, "tenantDefaultServiceAccount": null},
        "commonMetadata": {"labels": {"empty": ""}, "annotations": {}}, "kustomize": {"patches": [{"patch": "[]", "target": null}]}, "rollback": null,
    }});
    let instance = objects(&lab, "flux-instance", &empties).remove(0);
    assert!(!instance.to_string().contains("null"), "{}", *instance);
    let spec = &lab.api.apply(&instance)["spec"];
    assert_eq!(
        (&spec["cluster"]["networkPolicy"], &spec["commonMetadata"]),
        (&json!(false), &json!({"labels": {"empty": ""}}))
    );
}

#[test]
fn a_users_patches_survive_helm_upgrade() {
    let lab = Lab::new();
    lab.namespace("platform");
    std::fs::create_dir_all(lab.path("umbrella/charts")).unwrap();
    std::fs::write(lab.path("umbrella/Chart.yaml"), "{apiVersion: v2, name: umbrella, version: 1.0.0}").unwrap();
    run(lab.tool("cp").arg("-r").arg(repository("charts/flux-instance")).arg("umbrella/charts"));
    for helm in [level("HELM3_BIN"), "helm".into()] {
        for (chart, namespace, prefix) in
            [(repository("charts/flux-instance"), NAMESPACE, ""), (lab.path("umbrella"), "platform", "flux-instance.")]
        {
            let path = INSTANCE.replace(NAMESPACE, namespace);
            let upgrade = |size: &str| {
                run(lab
                    .tool(&helm)
                    .args([
                        "upgrade",
                        "--install",
                        "other-name",
                        "-n",
                        namespace,
                        "--set",
                        &format!("{prefix}instance.cluster.size={size}"),
                    ])
                    .arg(&chart));
                lab.api.must_get(&path)["spec"].clone()
            };
            assert!(upgrade("small").get("kustomize").is_none());
            let mine = adding_argument("helm-controller", "--mine");
            lab.api.patch("kubectl-patch", &path, &json!({"spec": mine}));
            let spec = upgrade("large");
            assert_eq!(
                (&spec["kustomize"], text(&spec["cluster"]["size"])),
                (&mine["kustomize"], "large"),
                "{helm:?} {chart:?}"
            );
            run(lab.tool(&helm).args(["uninstall", "other-name", "-n", namespace]));
        }
    }
}

#[test]
#[ignore = "needs CHART_VALUES_DIR"]
fn values_written_for_the_other_operators_charts_are_accepted() {
    let lab = Lab::new();
    add_foreign_kinds(&lab);
    for chart in ["operator", "instance"] {
        for file in std::fs::read_dir(level("CHART_VALUES_DIR").join(chart)).unwrap().map(|file| file.unwrap().path()) {
            let values = std::fs::read_to_string(&file).unwrap();
            let result =
                template(&lab, &format!("flux-{chart}"), &values).and_then(|manifests| dry_run(&lab, &manifests));
            assert!(result.is_ok(), "{file:?}: {result:?}");
        }
    }
}
