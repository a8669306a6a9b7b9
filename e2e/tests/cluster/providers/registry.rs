//! Tags in a real registry.

use flux_operator_e2e::forges::{Front, delete_tag, paging_proxy, push_tag, spec, tls_front};
use flux_operator_e2e::operator::Operator;
use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::registry::{Gate, PASSWORD, Registry};

use super::listings::*;
use super::*;

const KIND: &str = "OCIArtifactTag";
const APP: &str = "team/app";

#[test]
fn releases_follow_the_tags_of_a_registry() {
    let (lab, registry) = (Lab::new(), Registry::start());
    let _operator = operator_with_docker_config(&lab, &registry);
    releases(&lab, &registry);

    for tag in ["1.0.0", "1.1.0", "1.2.0", "1.3.0"] {
        push_tag(&registry, "team/small", tag, tag, false);
    }
    assert_faults_keep_inputs(&lab, KIND, &paging_proxy(&registry).origin(), "team/small", true);
    transport(&lab, &registry);
    credentials(&lab, &registry);
}

/// The right password is in both places where Docker would look.
fn operator_with_docker_config(lab: &Lab, registry: &Registry) -> Operator {
    std::fs::create_dir(lab.path(".docker")).unwrap();
    std::fs::write(lab.path(".docker/config.json"), registry.docker_config(PASSWORD)).unwrap();
    lab.operator_with(&[], &[("DOCKER_CONFIG", lab.path(".docker").display().to_string())])
}

fn releases(lab: &Lab, registry: &Registry) {
    let tags = ["1.9.0", "1.10.0", "6.0.4", "latest", "v1.11.0-rc.1", "1.0", "sha256-abc.sig"];
    let digests = tags.map(|tag| push_tag(registry, APP, tag, tag, tag == "6.0.4"));
    let proxy = paging_proxy(registry);
    let all = listed(lab, spec(KIND, &proxy.origin(), APP), json!({"filter": {"excludeTag": r"\.sig$"}}));
    assert_eq!(all.values("tag"), ["v1.11.0-rc.1", "latest", "6.0.4", "1.9.0", "1.10.0", "1.0"]);
    assert_eq!(all.inputs()[2], json!({"id": "48955639", "tag": "6.0.4", "digest": digests[2]}), "the index's digest");
    assert_eq!((registry.count("GET", "/manifests/"), registry.count("HEAD", ".sig")), (0, 0), "no pull is counted");

    let filter = json!({"filter": {"semver": "1.x", "limit": 2}});
    let provider = Provider::new(lab, OWN, "releases", &merged(spec(KIND, &proxy.origin(), APP), &filter));
    let metadata = json!({"name": "app-<< inputs.tag >>", "namespace": OWN});
    let resource = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"digest": "<< inputs.digest >>"}});
    lab.api.apply(&json!({
        "apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": "releases", "namespace": OWN},
        "spec": {"inputsFrom": [{"name": "releases"}], "resources": [resource]},
    }));
    let expect = |expected: &[(&str, &String)]| {
        until(&format!("the releases {expected:?}"), || {
            let made = lab.api.list("/api/v1/configmaps?labelSelector=resourceset.fluxcd.controlplane.io/name");
            made.iter()
                .map(|map| (map.name(), text(&map["data"]["digest"])))
                .eq(expected.iter().map(|(name, digest)| (*name, digest.as_str())))
        })
    };
    expect(&[("app-1.10.0", &digests[1]), ("app-1.9.0", &digests[0])]);

    let (moved, new) =
        (push_tag(registry, APP, "1.10.0", "rebuilt", false), push_tag(registry, APP, "1.11.0", "new", true));
    assert!(!provider.reconcile().contains("cut"), "to keep the newest two is what was asked for");
    expect(&[("app-1.10.0", &moved), ("app-1.11.0", &new)]);

    registry.set(Gate::Down);
    assert_mentions(&provider.reconcile(), &[FAILED, "listed at 20"]);
    expect(&[("app-1.10.0", &moved), ("app-1.11.0", &new)]);
    registry.set(Gate::Open);
    provider.says(&[LISTED]);

    tags.iter().chain(&["1.11.0"]).for_each(|tag| delete_tag(registry, APP, tag));
    assert_mentions(&provider.reconcile(), &[LISTED]);
    expect(&[]);
}

fn transport(lab: &Lab, registry: &Registry) {
    let authority = Authority::new(&lab.path("authority"));
    authority.issue("client", &["extendedKeyUsage=clientAuth"]);
    let pair = json!({"ca.crt": authority.read("ca.crt"), "tls.crt": authority.read("client.crt"), "tls.key": authority.read("client.key")});
    secret(lab, OWN, "pair", pair);
    let (plain, paging) = (Front::before(&format!("http://{}", registry.direct)), paging_proxy(registry));
    let origin = tls_front(paging.address(), &authority, true);
    let (with_pair, small) =
        (json!({"certSecretRef": {"name": "pair"}}), |origin: &str| spec(KIND, origin, "team/small"));
    assert_eq!(listed(lab, small(&origin), with_pair.clone()).inputs().len(), 4);
    let refused = [
        (provider(lab, small(&origin), json!({})), "certificate"),
        (provider(lab, small(&plain.origin()), json!({"insecure": null})), "insecure"),
        // A Secret with certificates overrides `insecure`.
        (provider(lab, small(&plain.origin()), with_pair), FAILED),
    ];
    for (provider, word) in refused {
        assert_refused(provider, &[word]);
    }
    assert!(plain.take_calls().is_empty());
}

fn credentials(lab: &Lab, registry: &Registry) {
    for (name, password) in [("right", PASSWORD), ("wrong", "incorrect")] {
        lab.api.apply(&json!({
            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson", "metadata": {"name": name, "namespace": OWN},
            "stringData": {".dockerconfigjson": registry.docker_config(password)},
        }));
    }
    let account = json!({"name": "puller", "namespace": OWN});
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account, "imagePullSecrets": [{"name": "right"}]}));
    for (gate, repository) in [(Gate::Basic, "team/basic"), (Gate::Bearer, "team/bearer")] {
        let digest = push_tag(registry, repository, "1.0.0", repository, false);
        registry.set(gate);
        let spec = || spec(KIND, &format!("http://{}", registry.gated.address), repository);
        let (by_account, by_secret) =
            (json!({"serviceAccountName": "puller"}), |name| json!({"secretRef": {"name": name}}));
        for changes in [by_secret("right"), by_account.clone()] {
            assert_eq!(listed(lab, spec(), changes).values("digest"), [digest.as_str()]);
        }
        // The first would succeed with the operator's own Docker config. In the last, the Secret comes first.
        let refused = [json!({}), by_secret("wrong"), merged(by_account, &by_secret("wrong"))]
            .map(|changes| provider(lab, spec(), changes));
        for provider in refused {
            let said = assert_refused(provider, &[FAILED]);
            // The token service repeats the header that it refuses.
            assert!(!said.contains("incorrect") && !said.contains("cm9ib3Q6"), "{said}");
        }
    }
}
