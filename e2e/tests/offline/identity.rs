//! Object identity and SPIFFE, before and from Flux 2.10. That release is a stand-in unless a real one is given.

use super::build::{arguments, find};
use super::*;

fn build(release: &str, spec: Value) -> Result<Vec<Object>, String> {
    let components = ["source-controller", "kustomize-controller", "notification-controller", "source-watcher"];
    let spec = merged(merged(version(release), &json!({"components": components})), &spec);
    Desk::new().build(&spec, &format!("--distribution-dir {}", level("FLUX_RELEASES_DIR").display()))
}

fn creates_tokens(objects: &[Object]) -> bool {
    find(objects, "ClusterRole", "crd-controller-flux-system").to_string().contains("serviceaccounts/token")
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn real_releases_get_object_identity_by_either_name() {
    let old = json!({"cluster": {"multitenant": true, "objectLevelWorkloadIdentity": true, "multitenantWorkloadIdentity": true}});
    let new = json!({"cluster": {"multitenant": true, "objectIdentityRBAC": true, "multitenantObjectIdentity": true}});
    for (release, is_gated) in [("2.9.x", true), ("2.x", false)] {
        let objects = build(release, new.clone()).unwrap();
        assert_eq!(objects, build(release, old.clone()).unwrap());
        assert!(creates_tokens(&objects) && !creates_tokens(&build(release, json!({})).unwrap()), "{release}");
        let kustomize = arguments(&objects, "kustomize-controller");
        assert!(kustomize.contains(&"--default-decryption-service-account=default"));
        assert_eq!(kustomize.contains(&"--feature-gates=ObjectLevelWorkloadIdentity=true"), is_gated);
        assert_eq!(arguments(&objects, "source-watcher").contains(&"--default-service-account=default"), !is_gated);
    }
    let canary = json!({"sharding": {"shards": ["next"], "overrides": {"next": {"version": "2.10.x"}}}});
    let objects = build("2.9.x", merged(canary.clone(), &new)).unwrap();
    let is_gated = |name| arguments(&objects, name).concat().contains("ObjectLevelWorkloadIdentity");
    assert!(creates_tokens(&objects) && is_gated("source-controller") && !is_gated("source-controller-next"));
    assert!(!creates_tokens(&build("2.9.x", canary).unwrap()));
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn real_releases_get_spiffe_and_the_namespace_manager_from_2_10() {
    let spiffe = json!({
        "workloadAPI": {"endpoint": "unix:///spiffe-workload-api/agent.sock", "csiDriver": "csi.spiffe.io"},
        "brokerAPI": {"endpoint": "broker:8443", "ids": ["spiffe://t/broker"]},
        "mtls": {
            "enabled": true, "componentIDTemplate": "spiffe://t/{component}", "receivers": ["spiffe://t/gateway"],
            "extraArtifactClients": ["spiffe://t/kustomize-controller", "spiffe://t/ui"],
        },
    });
    let cluster = json!({"multitenantObjectIdentity": true, "sourceWatcher": {"namespaceManager": true}});
    let objects = build("2.10.x", json!({"spiffe": spiffe, "cluster": cluster})).unwrap();
    let flags = |name| {
        let own = arguments(&objects, name).into_iter().filter(|argument| argument.contains("spiffe"));
        own.map(|flag| flag.replace("--authorized-", "").replace("-spiffe-id=spiffe://t/", " ")).collect::<Vec<_>>()
    };
    let broker = ["--spiffe-broker-endpoint=broker:8443", "--spiffe-broker-id=spiffe://t/broker"];
    let clients = ["artifact-client kustomize-controller", "artifact-client source-watcher", "artifact-client ui"];
    let servers = ["artifact-server source-controller", "artifact-server source-watcher"];
    let events = ["event-server notification-controller"];
    assert_eq!(flags("source-controller"), [&broker[..], &clients, &events].concat());
    assert_eq!(flags("kustomize-controller"), [&broker[..], &servers, &events].concat());
    assert_eq!(flags("source-watcher"), [&clients[..], &servers, &events].concat());
    let notifiers = ["source-controller", "kustomize-controller", "notification-controller", "source-watcher"];
    assert_eq!(flags("notification-controller")[2..6], notifiers.map(|name| format!("notifier {name}")));
    assert_eq!(flags("notification-controller")[6..], ["receiver gateway"]);
    let pod = find(&objects, "Deployment", "source-watcher")["spec"]["template"]["spec"].to_string();
    assert_mentions(
        &pod,
        &["SPIFFE_ENDPOINT_SOCKET", r#""driver":"csi.spiffe.io""#, r#""mountPath":"/spiffe-workload-api""#],
    );
    assert!(!creates_tokens(&objects), "the broker stands in for the right to create tokens");

    let name = "source-watcher-namespace-manager-flux-system";
    let binding = find(&objects, "ClusterRoleBinding", name);
    assert_eq!(
        binding["subjects"],
        json!([{"kind": "ServiceAccount", "name": "source-watcher", "namespace": NAMESPACE}])
    );
    assert_eq!(
        find(&objects, "ClusterRole", text(&binding["roleRef"]["name"]))["rules"][0]["resources"],
        json!(["namespaces"])
    );
    for (spec, field) in [
        (json!({"spiffe": spiffe}), "spec.spiffe"),
        (json!({"cluster": {"sourceWatcher": {"namespaceManager": true}}}), "spec.cluster.sourceWatcher"),
    ] {
        assert_mentions(&build("2.9.x", spec).unwrap_err(), &[field, "needs Flux 2.10"]);
    }
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn real_releases_refuse_a_field_of_the_sync_that_they_lack_and_pass_the_strict_check() {
    let directory = format!("--distribution-dir {}", level("FLUX_RELEASES_DIR").display());
    for minor in 2..=10 {
        let sync = json!({"kind": "GitRepository", "url": "https://git.test/a", "ref": "main", "path": "./"});
        let spec =
            merged(version(&format!("2.{minor}.x")), &json!({"sync": sync, "controllers": {"*": {"replicas": 2}}}));
        Desk::new().build(&spec, &format!("--strict {directory}")).unwrap();
        let sparse = Desk::new().build(&merged(spec, &json!({"sync": {"sparseCheckout": ["a"]}})), &directory);
        assert_eq!(sparse.err().map(|error| error.contains("spec.sync.sparseCheckout")), (minor < 6).then_some(true));
    }
}
