//! What the settings for platforms and hard networks render to.

use std::collections::BTreeSet;

use super::build::{arguments, find};
use super::distribution::everything;
use super::*;

pub fn real() -> Desk {
    let desk = Desk::new();
    real_flux(desk.0.path(), &desk.path("real"));
    desk
}

pub fn pod<'a>(objects: &'a [Object], name: &str) -> &'a Value {
    &find(objects, "Deployment", name)["spec"]["template"]["spec"]
}

fn variable<'a>(objects: &'a [Object], deployment: &str, name: &str) -> &'a str {
    items(&pod(objects, deployment)["containers"][0]["env"])
        .iter()
        .find(|variable| variable["name"] == name)
        .map_or("", |variable| text(&variable["value"]))
}

pub fn names<'a>(objects: &'a [Object], kind: &str) -> Vec<&'a str> {
    objects.iter().filter(|object| object.kind() == kind).map(Object::name).collect()
}

#[test]
fn on_the_host_network_seven_controllers_use_loopback_and_no_name() {
    let desk = real();
    let build = |host: Value, rest: Value| {
        let cluster = json!({"cluster": {"hostNetwork": merged(json!({"enabled": true}), &host), "apiServer": {"host": "127.0.0.1", "port": 7445}}});
        desk.build(&merged(merged(everything(), &cluster), &rest), "--distribution-dir real")
    };
    let objects = build(json!({}), json!({})).unwrap();
    let mut ports = BTreeSet::new();
    for name in names(&objects, "Deployment") {
        let (container, arguments) = (&pod(&objects, name)["containers"][0], arguments(&objects, name).join(" "));
        assert_eq!(find(&objects, "Deployment", name)["spec"]["strategy"], json!({"type": "Recreate"}));
        assert_eq!(
            (
                variable(&objects, name, "KUBERNETES_SERVICE_PORT"),
                text(&container["readinessProbe"]["httpGet"]["host"])
            ),
            ("7445", "127.0.0.1")
        );
        assert!(!arguments.contains(".svc") && !arguments.contains("=:"), "{arguments}");
        for port in items(&container["ports"]).iter().map(|port| port["containerPort"].as_u64().unwrap()) {
            assert!(ports.insert(port) && arguments.contains(&format!("=127.0.0.1:{port}")), "{name} {port}");
        }
    }
    assert_eq!((ports.len(), names(&objects, "Service")), (18, vec![]));
    assert_eq!(objects[0].label("pod-security.kubernetes.io/enforce"), Some("privileged"));

    let objects = build(json!({"expose": ["webhooks", "artifacts", "metrics"], "basePort": 20000}), json!({})).unwrap();
    assert_eq!(names(&objects, "Service"), ["flux-metrics", "source-controller", "source-watcher", "webhook-receiver"]);
    assert_mentions(
        &arguments(&objects, "source-controller").join(" "),
        &["--storage-addr=:20002", "adv-addr=$(NODE_IP):20002", "http://127.0.0.1:20017/"],
    );

    let sharded = || json!({"sharding": {"shards": ["a"]}, "storage": {"size": "1Gi"}});
    assert_mentions(&build(json!({"expose": ["events"]}), sharded()).unwrap_err(), &["expose", "artifacts"]);
    let objects = build(json!({"expose": ["artifacts", "events"]}), sharded()).unwrap();
    assert_eq!(pod(&objects, "helm-controller")["hostNetwork"], true);
    assert_eq!(pod(&objects, "helm-controller-a")["hostNetwork"], Value::Null);
    assert_mentions(&arguments(&objects, "helm-controller-a").join(" "), &["notification-controller.flux-system.svc"]);
    assert_mentions(&arguments(&objects, "source-controller-a").join(" "), &["adv-addr=source-controller-a."]);
    assert_eq!(names(&objects, "PersistentVolumeClaim"), ["source-controller"]);
}

#[test]
fn what_the_host_network_takes_away_is_said() {
    let desk = real();
    let warnings = |expose: Value| {
        let cluster = json!({"hostNetwork": {"enabled": true, "expose": expose}, "allowFrom": [{"namespace": "ui"}]});
        desk.run(
            "build instance -f - --distribution-dir real",
            &Lab::manifest(&json!({"cluster": cluster})).to_string(),
        )
        .unwrap()
        .1
    };
    assert_mentions(
        &warnings(json!([])),
        &["webhook-receiver", "add webhooks to expose", "allowFrom: those pods have no Service", "DNS"],
    );
    for placing in ["nodeSelector/pool, value: a", "affinity, value: {podAffinity: {}}"] {
        let patch = json!({"target": {"name": "helm-controller", "kind": "Deployment"}, "patch": format!("- {{op: add, path: /spec/template/spec/{placing}}}")});
        let spec = json!({"cluster": {"hostNetwork": {"enabled": true}}, "kustomize": {"patches": [patch]}});
        let (_, said) =
            desk.run("build instance -f - --distribution-dir real", &Lab::manifest(&spec).to_string()).unwrap();
        assert_eq!(
            (said.matches("follow a failover").count(), said.contains("helm-controller has a nodeSelector")),
            (1, true),
            "{said}"
        );
    }
    let exposed = warnings(json!(["webhooks", "artifacts", "events", "metrics"]));
    assert!(!exposed.contains("takes away") && exposed.contains("allowFrom: it keeps nobody"), "{exposed}");
}

#[test]
fn a_controllers_settings_replace_merge_and_reach_its_shards() {
    let desk = real();
    let settings = json!({
        "args": ["--concurrent=33", "--feature-gates=OOMWatch=true,ObjectLevelWorkloadIdentity=true", "--override-manager=a", "--override-manager=b"],
        "env": [{"name": "GOMEMLIMIT", "value": "1GiB"}],
        "resources": {"limits": {"memory": "4Gi"}},
        "nodeSelector": {"pool": "system"},
        "serviceAccountAnnotations": {"example.com/role": "deployer"},
    });
    let spec = json!({"cluster": {"size": "small", "serviceNames": "Short"}, "sharding": {"shards": ["a"]}, "controllers": {"helm-controller": settings}});
    let objects = desk.build(&spec, "--distribution-dir real").unwrap();
    for name in ["helm-controller", "helm-controller-a"] {
        assert_eq!(arguments(&objects, name)[0], "--events-addr=http://notification-controller.flux-system.svc/");
        let gates = ["--feature-gates=ObjectLevelWorkloadIdentity=true", "--feature-gates=OOMWatch=true"];
        assert_eq!(
            arguments(&objects, name)[6..],
            [
                "--concurrent=33",
                "--requeue-dependency=10s",
                gates[0],
                gates[1],
                "--override-manager=a",
                "--override-manager=b"
            ]
        );
        assert_eq!(
            pod(&objects, name)["containers"][0]["resources"]["limits"],
            json!({"cpu": "1000m", "memory": "4Gi"})
        );
        assert_eq!(pod(&objects, name)["nodeSelector"], json!({"kubernetes.io/os": "linux", "pool": "system"}));
        assert_eq!(variable(&objects, name, "GOMEMLIMIT"), "1GiB");
    }
    assert_eq!(find(&objects, "ServiceAccount", "helm-controller").annotation("example.com/role"), Some("deployer"));
    assert!(!json!(objects).to_string().contains("svc.cluster.local"));
    assert_mentions(
        &desk.build(&json!({"controllers": {"helm": {}}}), "--distribution-dir real").unwrap_err(),
        &["spec.controllers.helm", "helm-controller"],
    );
}

#[test]
fn proxy_trust_and_readers_reach_the_objects() {
    let desk = real();
    let mut cluster = json!({
        "domain": "corp.test",
        "proxy": {"https": "http://proxy.test:3128", "noProxy": ["10.0.0.0/8"]},
        "trustBundle": {"configMapRef": {"name": "corp-ca"}},
        "allowFrom": [{"namespace": "dashboard", "podLabels": {"app": "ui"}}],
    });
    let objects =
        desk.build(&json!({"cluster": cluster, "sharding": {"shards": ["a"]}}), "--distribution-dir real").unwrap();
    for name in names(&objects, "Deployment") {
        assert_eq!(
            (variable(&objects, name, "HTTPS_PROXY"), variable(&objects, name, "HTTP_PROXY")),
            ("http://proxy.test:3128", "")
        );
        assert_eq!(
            variable(&objects, name, "NO_PROXY"),
            "$(KUBERNETES_SERVICE_HOST),localhost,127.0.0.1,.svc,.corp.test,.corp.test.,10.0.0.0/8"
        );
        assert_eq!(variable(&objects, name, "SSL_CERT_DIR"), "/etc/ssl/certs:/etc/flux/trust-bundle");
        assert_mentions(&pod(&objects, name)["volumes"].to_string(), &["corp-ca"]);
    }
    assert_eq!(
        names(&objects, "NetworkPolicy"),
        ["allow-artifacts", "allow-egress", "allow-scraping", "allow-webhooks"]
    );
    let policy = &find(&objects, "NetworkPolicy", "allow-artifacts")["spec"];
    assert_eq!(
        policy["podSelector"]["matchExpressions"][0]["values"],
        json!(["source-controller-a", "source-controller"])
    );
    let from = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "dashboard"}}, "podSelector": {"matchLabels": {"app": "ui"}}});
    assert_eq!(policy["ingress"], json!([{"from": [from], "ports": [{"port": 9090, "protocol": "TCP"}]}]));

    cluster["networkPolicy"] = json!(false);
    assert!(
        names(&desk.build(&json!({"cluster": cluster}), "--distribution-dir real").unwrap(), "NetworkPolicy")
            .is_empty()
    );
}

#[test]
fn images_are_listed_with_or_without_their_digests() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("mini/flux-images/v2.8.0")).unwrap();
    std::fs::write(
        desk.path("mini/flux-images/v2.8.0/upstream-alpine.yaml"),
        "images: [{name: a/helm-controller, newTag: v1.8.0, digest: 'sha256:1'}]",
    )
    .unwrap();
    let list = |pins: bool| {
        let spec = json!({"components": ["helm-controller"], "sharding": {"shards": ["a"]}, "distribution": {"variant": "upstream-alpine", "pinDigests": pins}});
        desk.run("distribution images -f - --distribution-dir mini", &Lab::manifest(&spec).to_string()).unwrap()
    };
    assert_eq!(list(true), ("registry.test/flux/helm-controller:v1.8.0@sha256:1\n".into(), String::new()));
    assert_eq!(list(false).0, "registry.test/flux/helm-controller:v1.8.0\n");
    assert_mentions(&list(false).1, &["pinDigests is false"]);
}

#[test]
fn patches_from_are_found_in_the_input() {
    let desk = Desk::new();
    let add = |argument: &str| json!([{"target": {"kind": "Deployment"}, "patch": format!("- {{op: add, path: /spec/template/spec/containers/0/args/-, value: {argument}}}")}]);
    let sources = json!([{"configMapRef": {"name": "absent"}, "optional": true}, {"configMapRef": {"name": "team"}}]);
    let instance = Lab::manifest(&json!({"kustomize": {"patches": add("--own"), "patchesFrom": sources}}));
    let build = |data: Value| {
        let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "team"}, "data": data});
        desk.run("build instance -f - --distribution-dir mini", &format!("{instance}\n---\n{config_map}"))
    };
    let (printed, _) =
        build(json!({"2.yaml": json!({"patches": add("--second")}).to_string(), "1.yaml": add("--first").to_string()}))
            .unwrap();
    assert!(
        arguments(&yaml::parse_objects(&printed, Dialect::Kubectl).unwrap(), "helm-controller")
            .ends_with(&["--own", "--first", "--second"])
    );
    assert_mentions(&build(json!({"a": "- pach: x"})).unwrap_err(), &["patchesFrom[1]: ConfigMap team: a[0].pach"]);
    assert_mentions(
        &desk.run("build instance -f - --distribution-dir mini", &instance.to_string()).unwrap_err(),
        &["ConfigMap team", "not found"],
    );
}
