//! What `cluster.singlePod` renders to.

use std::collections::BTreeSet;

use super::build::find;
use super::distribution::everything;
use super::platforms::{names, pod, real};
use super::*;

fn build(desk: &Desk, spec: &Value) -> Result<Vec<Object>, String> {
    desk.build(&merged(json!({"cluster": {"singlePod": true}}), spec), "--distribution-dir real")
}

fn container<'a>(objects: &'a [Object], name: &str) -> &'a Value {
    items(&pod(objects, "flux")["containers"]).iter().find(|container| container["name"] == name).unwrap()
}

#[test]
fn seven_controllers_share_a_pod_on_either_network_and_every_service_finds_its_port() {
    let desk = real();
    let host = json!({"enabled": true, "expose": ["artifacts", "events", "webhooks", "metrics"]});
    for cluster in [json!({}), json!({"hostNetwork": host})] {
        let objects = build(&desk, &merged(everything(), &json!({"cluster": cluster}))).unwrap();
        assert_eq!((names(&objects, "Deployment"), names(&objects, "Service").len()), (vec!["flux"], 5));
        let containers = items(&pod(&objects, "flux")["containers"]);
        let ports = Vec::from_iter(containers.iter().flat_map(|container| items(&container["ports"])));
        let distinct = |field: &str| BTreeSet::from_iter(ports.iter().map(|port| port[field].to_string()));
        assert_eq!((containers.len(), distinct("name").len(), distinct("containerPort").len()), (7, 18, 18));
        let labels = &find(&objects, "Deployment", "flux")["spec"]["template"]["metadata"]["labels"];
        for service in objects.iter().filter(|object| object.kind() == "Service") {
            assert_eq!(&merged(labels.clone(), &service["spec"]["selector"]), labels, "{}", service.name());
            // The stock metrics port stays for shards.
            for port in items(&service["spec"]["ports"]).iter().filter(|port| port["name"] != "http-prom") {
                assert!(distinct("name").contains(&port["targetPort"].to_string()), "{} {port}", service.name());
            }
        }
        assert_mentions(
            &container(&objects, "helm-controller")["args"].to_string(),
            &["events-addr=http://127.0.0.1:9777"],
        );
    }
}

#[test]
fn each_setting_and_patch_reaches_its_container() {
    let desk = real();
    let patches = json!([
        {"target": {"name": "helm-controller", "kind": "Deployment"}, "patch": "- {op: add, path: /spec/template/spec/containers/0/args/-, value: --mine}"},
        {"patch": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: source-controller}, spec: {template: {spec: {containers: [{name: manager, env: [{name: MINE, value: a}]}]}}}}"},
        {"target": {"name": "flux", "kind": "Deployment"}, "patch": "- {op: add, path: /spec/template/spec/schedulerName, value: mine}"},
    ]);
    let cluster = json!({
        "size": "large", "multitenant": true,
        "proxy": {"https": "http://proxy.test:3128"}, "trustBundle": {"configMapRef": {"name": "corp-ca"}},
    });
    let spec = json!({
        "cluster": cluster, "storage": {"size": "1Gi"}, "kustomize": {"patches": patches},
        "controllers": {"kustomize-controller": {"resources": {"limits": {"memory": "5Gi"}}}},
    });
    let (together, apart) = (build(&desk, &spec).unwrap(), desk.build(&spec, "--distribution-dir real").unwrap());
    for name in names(&apart, "Deployment") {
        let (own, alone) = (container(&together, name), &pod(&apart, name)["containers"][0]);
        let settings = |container: &Value| {
            let arguments = items(&container["args"]).iter().filter(|one| !text(one).to_lowercase().contains("addr="));
            let mounts = items(&container["volumeMounts"]).iter().map(|mount| &mount["mountPath"]);
            let variables = items(&container["env"]).iter().map(|variable| [&variable["name"], &variable["value"]]);
            json!([
                Vec::from_iter(arguments),
                Vec::from_iter(mounts),
                Vec::from_iter(variables),
                container["resources"],
                container["image"]
            ])
        };
        assert_eq!(settings(own), settings(alone), "{name}");
    }
    assert_mentions(
        &pod(&together, "flux").to_string(),
        &["--mine", "MINE", "5Gi", "corp-ca", "claimName", r#""schedulerName":"mine""#],
    );
}

#[test]
fn a_patch_that_one_pod_cannot_have_is_refused_by_name() {
    let desk = real();
    let patch = |name: &str, operation: &str| json!({"target": {"kind": "Deployment", "name": name}, "patch": format!("- {operation}")});
    let pool =
        |name: &str| patch(name, &format!("{{op: add, path: /spec/template/spec/nodeSelector/pool, value: {name}}}"));
    for (second, words) in [
        (pool("helm-controller"), "nodeSelector.pool"),
        (
            patch("helm-controller", "{op: replace, path: /spec/template/spec/serviceAccountName, value: weak}"),
            "serviceAccountName",
        ),
        (
            patch("helm-controller", "{op: add, path: /spec/template/spec/priorityClassName, value: low}"),
            "priorityClassName",
        ),
        (patch("flux", "{op: replace, path: /spec/replicas, value: 2}"), "run twice"),
        (patch("helm-controller", "{op: remove, path: /spec/template/spec/nodeSelector}"), "nodeSelector"),
        (patch("helm-controller", "{op: replace, path: /spec/replicas, value: 0}"), "replicas"),
        (
            patch(
                "helm-controller",
                "{op: add, path: /spec/template/spec/containers/0/args/-, value: '--health-addr=:9761'}",
            ),
            "same port",
        ),
    ] {
        let refusal =
            build(&desk, &json!({"kustomize": {"patches": [pool("source-controller"), second]}})).unwrap_err();
        assert_mentions(&refusal, &["patches[1]", words]);
    }
}

#[test]
fn the_policy_for_webhooks_opens_no_other_controller() {
    let objects = build(&real(), &json!({})).unwrap();
    let policy = &find(&objects, "NetworkPolicy", "allow-webhooks")["spec"];
    let open = Vec::from_iter(items(&policy["ingress"][0]["ports"]).iter().map(|port| &port["port"]));
    for container in items(&pod(&objects, "flux")["containers"]) {
        for port in items(&container["ports"]) {
            assert_eq!(
                open.contains(&&port["containerPort"]),
                container["name"] == "notification-controller",
                "{port}"
            );
        }
    }
}
