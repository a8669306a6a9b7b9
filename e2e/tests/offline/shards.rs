//! Shards of their own shape.

use super::build::arguments;
use super::platforms::{pod, real};
use super::*;

fn with_override(main: &str, own: Value) -> Value {
    merged(version(main), &json!({"sharding": {"shards": ["busy", "plain"], "overrides": {"busy": own}}}))
}

#[test]
fn an_override_reaches_only_its_shard() {
    let own = json!({"components": ["helm-controller"], "size": "large", "controllers": {"helm-controller": {"args": ["--log-level=debug"]}}});
    let spec = merged(
        with_override("2.8.x", own),
        &json!({"controllers": {"helm-controller": {"args": ["--log-level=error", "--kube-api-qps=9"]}}}),
    );
    let objects = real().build(&spec, "--distribution-dir real").unwrap();
    assert_eq!(objects.iter().filter(|object| object.name().ends_with("-busy")).count(), 1);
    let flags = |name| arguments(&objects, name).join(" ");
    assert_mentions(&flags("helm-controller-busy"), &["--concurrent=20", "--log-level=debug", "--kube-api-qps=9"]);
    assert_eq!(pod(&objects, "helm-controller-busy")["containers"][0]["resources"]["limits"]["memory"], "3Gi");
    assert!(
        flags("helm-controller-plain").contains("--log-level=error")
            && !flags("helm-controller").contains("--concurrent")
    );
}

#[test]
fn versions_that_cannot_share_crds_are_refused() {
    let desk = Desk::new();
    mini::write(&desk.path("mini"), &["2.2.0", "2.3.0", "2.7.0"]);
    let build = |spec: Value| desk.build(&spec, "--distribution-dir mini");
    let around = json!({"sharding": {"overrides": {"plain": {"version": "2.7.0"}}}});
    for (spec, words) in [
        (with_override("2.7.0", json!({"version": "2.9.0"})), ["overrides.busy.version", "more than one minor"]),
        (with_override("2.2.0", json!({"version": "2.3.0"})), ["overrides.busy.version", "lose HelmRelease fields"]),
        (
            merged(with_override("2.8.0", json!({"version": "2.9.0"})), &around),
            ["Flux 2.7.0 needs helmreleases", "v2beta1"],
        ),
        (with_override("2.8.0", json!({"version": "2.8.7"})), ["overrides.busy.version", "2.8.7"]),
        (
            with_override("2.8.0", json!({"components": ["notification-controller"]})),
            ["overrides.busy.components", "cannot have shards"],
        ),
        (
            with_override("2.8.0", json!({"components": ["image-reflector-controller"]})),
            ["overrides.busy.components", "spec.components"],
        ),
        (
            json!({"sharding": {"shards": ["a"], "assignNamespaces": true}, "controllers": {"helm-controller": {"args": ["--watch-all-namespaces=false"]}}}),
            ["args[0]", "assignNamespaces"],
        ),
        (json!({"sharding": {"shards": ["a"], "overrides": {"b": {}}}}), ["overrides.b", "spec.sharding.shards"]),
    ] {
        assert_mentions(&build(spec).unwrap_err(), &words);
    }
    let older = Lab::manifest(&with_override("2.8.0", json!({"version": "2.7.x"})));
    let (images, _) = desk.run("distribution images -f - --distribution-dir mini", &older.to_string()).unwrap();
    assert_mentions(&images, &["helm-controller:v1.7.0", "helm-controller:v1.8.0"]);
}
