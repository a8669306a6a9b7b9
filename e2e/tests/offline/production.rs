//! The fields that make patches needless, and `build instance` as a gate in CI.

use super::build::{arguments, find};
use super::*;

fn desk() -> Desk {
    let desk = Desk::new();
    real_flux(desk.0.path(), &desk.path("real"));
    desk
}

fn syncing(fields: Value) -> Value {
    json!({"sync": merged(json!({"kind": "OCIRepository", "url": "oci://r.test/a", "ref": "main", "path": "./"}), &fields)})
}

fn patching(kind: &str, path: &str, value: Value) -> Value {
    let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
    json!({"kustomize": {"patches": [{"target": {"kind": kind}, "patch": patch}]}})
}

fn warnings(desk: &Desk, spec: &Value) -> String {
    desk.run("build instance -f - --distribution-dir real", &Lab::manifest(spec).to_string()).unwrap().1
}

#[test]
fn each_field_of_the_sync_reaches_its_object_under_the_name_that_flux_gives_it() {
    let desk = desk();
    let secret = json!({"name": "a"});
    let of_source = json!({"verify": {"secretRef": secret}, "certSecretRef": secret, "proxySecretRef": secret, "insecure": true, "ignore": "*.md\n"});
    let of_root = json!({
        "decryption": {"provider": "sops", "secretRef": secret}, "prune": false, "wait": true, "timeout": "3m", "serviceAccountName": "root",
        "postBuild": {"substitute": {"empty": ""}, "substituteFrom": [{"kind": "Secret", "name": "a", "optional": false}]},
    });
    let range = json!({"semver": "1.x", "semverFilter": "-rc"});
    let spec = syncing([&of_source, &of_root, &range].into_iter().fold(json!({"ref": ""}), merged));
    let objects = desk
        .build(&merged(spec, &json!({"cluster": {"multitenant": true}})), "--strict --distribution-dir real")
        .unwrap();
    let basics = json!({"url": "oci://r.test/a", "interval": "1m0s", "ref": range});
    assert_eq!(find(&objects, "OCIRepository", NAMESPACE)["spec"], merged(basics, &of_source));
    let root = &find(&objects, "Kustomization", NAMESPACE)["spec"];
    assert_eq!(merged(root.clone(), &of_root), *root);

    for (fields, words) in [
        (json!({"sparseCheckout": ["a"]}), ["spec.sync.sparseCheckout", "OCIRepository of Flux 2.8.8"]),
        (
            json!({"verify": {"trustedRootSecretRef": secret}}),
            ["spec.sync.verify.trustedRootSecretRef", "no such field"],
        ),
        (json!({"decryption": {"provider": "age"}}), ["spec.sync.decryption.provider", "one of sops"]),
        (json!({"kind": "GitRepository", "verify": {"mode": "HEAD"}}), ["spec.sync.verify.secretRef", "required"]),
        (json!({"ref": "refs/heads/main"}), ["spec.sync.ref", "spec.sync.semver"]),
    ] {
        assert_mentions(&desk.build(&syncing(fields), "--distribution-dir real").unwrap_err(), &words);
    }
    let reference = |spec: Value| {
        find(&desk.build(&spec, "--distribution-dir real").unwrap(), "OCIRepository", NAMESPACE)["spec"]["ref"].clone()
    };
    assert_eq!(reference(syncing(json!({"ref": ">=1.0.0"}))), json!({"semver": ">=1.0.0"}));
    let mended = patching("OCIRepository", "/spec/ref", json!({"tag": "v1"}));
    assert_eq!(reference(merged(syncing(json!({"ref": "no tag"})), &mended)), json!({"tag": "v1"}));
}

#[test]
fn the_entry_for_all_controllers_comes_before_the_entry_of_one() {
    let all = json!({"replicas": 2, "args": ["--log-level=debug"], "removeLimits": ["cpu"], "podLabels": {"team": "a"}, "podAnnotations": {"note": "b"}});
    let controllers = json!({"*": all, "helm-controller": {"replicas": 1, "args": ["--log-level=error"], "resources": {"limits": {"cpu": "2"}}}});
    let spec = json!({"controllers": controllers, "sharding": {"shards": ["blue"]}});
    let objects = desk().build(&spec, "--strict --distribution-dir real").unwrap();
    for (name, replicas, level, limit) in [
        ("source-controller", 1, "debug", Value::Null),
        ("kustomize-controller", 2, "debug", Value::Null),
        ("kustomize-controller-blue", 2, "debug", Value::Null),
        ("helm-controller", 1, "error", json!("2")),
    ] {
        let spec = &find(&objects, "Deployment", name)["spec"];
        let (metadata, pod) = (&spec["template"]["metadata"], &spec["template"]["spec"]);
        assert!(arguments(&objects, name).contains(&format!("--log-level={level}").as_str()), "{name}");
        assert_eq!(
            pod["containers"][0]["resources"]["limits"],
            merged(json!({"memory": "1Gi"}), &json!({"cpu": limit}))
        );
        assert_eq!(
            json!([spec["replicas"], metadata["labels"]["team"], metadata["annotations"]["note"]]),
            json!([replicas, "a", "b"])
        );
        let budget = objects.iter().find(|object| object.kind() == "PodDisruptionBudget" && object.name() == name);
        let selector = (replicas > 1).then_some(&spec["selector"]);
        assert_eq!(budget.map(|budget| &budget["spec"]["selector"]), selector, "{name}");
        assert_eq!(pod["topologySpreadConstraints"][0].get("labelSelector"), selector, "{name}");
    }
}

#[test]
fn a_patch_that_overrides_a_field_is_named_with_it() {
    let (desk, container) = (desk(), "/spec/template/spec/containers/0");
    let all = json!({"args": ["--concurrent=9", "--feature-gates=A=true"], "resources": {"limits": {"memory": "2Gi"}}});
    let typed = merged(
        syncing(json!({"prune": false, "postBuild": {"substitute": {"a": "1"}}})),
        &json!({"controllers": {"*": all}}),
    );
    for (kind, path, value, field) in [
        ("Kustomization", "/spec/prune".into(), json!(true), Some("spec.sync.prune")),
        ("Kustomization", "/spec/postBuild/substitute/b".into(), json!("2"), None),
        ("OCIRepository", "/spec/ref/semver".into(), json!("1.x"), Some("spec.sync.ref")),
        ("Deployment", format!("{container}/args/-"), json!("--concurrent=2"), Some("spec.controllers.*.args")),
        ("Deployment", format!("{container}/args/-"), json!("--feature-gates=B=true"), None),
        ("Deployment", format!("{container}/resources"), json!({}), Some("spec.controllers.*.resources")),
    ] {
        let printed = warnings(&desk, &merged(typed.clone(), &patching(kind, &path, value)));
        let named =
            printed.split_once("spec.kustomize.patches[0]: it overrides ").and_then(|(_, rest)| rest.split(';').next());
        assert_eq!(named, field, "{printed}");
    }
}

#[test]
fn what_the_api_server_would_refuse_is_a_warning_and_fails_a_strict_build() {
    let desk = desk();
    let tuning = |settings: Value| json!({"controllers": {"helm-controller": settings}});
    for (spec, words) in [
        (tuning(json!({"resources": {"limit": {"cpu": 1}}})), "containers[0].resources.limit: there is no such field"),
        (tuning(json!({"resources": {"limits": {"memory": "2GB"}}})), "limits.memory: it must be a quantity"),
        (tuning(json!({"affinity": {"podAntiAfinity": {}}})), "affinity.podAntiAfinity: there is no such field"),
        (
            tuning(json!({"resources": {"requests": {"memory": "1.5Gi"}}})),
            "requests.memory: it is above the limit of 1Gi",
        ),
        (tuning(json!({"replicas": 2, "args": ["--enable-leader-election=false"]})), "every pod would act"),
        (patching("Deployment", "/spec/replicas", json!("2")), "spec.replicas: it must be a whole number"),
        (merged(syncing(json!({})), &patching("Kustomization", "/spec/decription", json!({}))), "spec.decription"),
        (json!({"commonMetadata": {"labels": {"app.kubernetes.io/version": "9"}}}), "it is ignored"),
    ] {
        assert_mentions(&warnings(&desk, &spec), &[words]);
        assert_mentions(&desk.build(&spec, "--strict --distribution-dir real").unwrap_err(), &[words, "--strict"]);
    }
    let mut chart = process::command("helm", desk.0.path());
    chart.args(["template", "--set=instance.sync.verfy.provider=cosign"]).arg(repository("charts/flux-instance"));
    let refusal =
        desk.run("build instance -f - --strict -n default --distribution-dir real", &process::run(&mut chart));
    assert_mentions(&refusal.unwrap_err(), &["instance.sync.verfy", "--strict"]);
    let fine = tuning(json!({"resources": {"requests": {"cpu": 0.5, "memory": "1000Mi"}}}));
    desk.build(&fine, "--strict --operator-web-ui-enabled --distribution-dir real").unwrap();
}
