//! The operator and a real registry with TLS from a private authority.

use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::process::{Process, output, run};
use flux_operator_e2e::registry::docker_registry;
use flux_operator_e2e::relay::Relay;

use super::*;

/// Publishes Flux 2.8.0 in a registry, and starts that again with these further TLS settings.
fn mirror(lab: &Lab, authority: &Authority, more: &Value) -> (String, Process) {
    authority.issue("registry", &["subjectAltName=DNS:registry.test,IP:127.0.0.1"]);
    let tls = json!({"certificate": authority.path("registry.crt"), "key": authority.path("registry.key")});
    let (address, _first) = docker_registry(&lab.path(""), &json!({"http": {"tls": tls}}));
    mini::write(&lab.path("published"), &["2.8.0"]);
    let push = ["distribution", "push", &format!("oci://{address}/flux"), "--dir", "published"];
    run(lab.tool(operator::binary()).env("SSL_CERT_FILE", authority.path("ca.crt")).args(push));
    docker_registry(&lab.path(""), &json!({"http": {"tls": merged(tls, more)}}))
}

#[test]
#[ignore = "needs DOCKER_REGISTRY_BIN"]
fn docker_registry_gets_the_client_certificate_that_it_asks_for() {
    let lab = Lab::new();
    let authority = Authority::new(&lab.path("pki"));
    authority.issue("client", &["extendedKeyUsage=clientAuth"]);
    let (address, _registry) = mirror(&lab, &authority, &json!({"clientcas": [authority.path("ca.crt")]}));
    // crane has no flag for a client's certificate.
    let curl = |flags: &str| {
        let arguments = format!("--fail --cacert pki/ca.crt https://{address}/v2/flux/tags/list {flags}");
        output(lab.tool("curl").args(arguments.split_whitespace()), "").is_ok()
    };
    assert_eq!([curl(""), curl("--cert pki/client.crt --key pki/client.key")], [false, true]);

    let operator = lab.operator();
    let set_secret = |certificate: &str, key: &str| {
        let file = |name: &str| Some(name).filter(|name| !name.is_empty()).map(|name| authority.read(name));
        let data = json!({"ca.crt": file("ca.crt"), "tls.crt": file(certificate), "tls.key": file(key)});
        let metadata = json!({"name": "mirror", "namespace": NAMESPACE});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
        lab.api.apply(&merged(secret, &json!({"stringData": data})));
    };
    lab.set_spec(
        &json!({"distribution": {"artifact": format!("oci://{address}/flux"), "certSecretRef": {"name": "mirror"}}}),
    );
    for (certificate, key, problem) in [
        ("", "", "alert"),
        ("client.crt", "", "both tls.crt and tls.key"),
        ("client.crt", "registry.key", "not that of the certificate"),
    ] {
        set_secret(certificate, key);
        lab.api.wait_for(api::INSTANCE, |instance| instance["status"]["conditions"].to_string().contains(problem));
    }
    set_secret("client.crt", "client.key");
    assert_eq!(applied_version(&lab.ready()), "v2.8.0");
    assert!(!operator.log().contains("PRIVATE KEY"));
}

#[test]
#[ignore = "needs DOCKER_REGISTRY_BIN"]
fn docker_registry_is_reached_through_the_proxy_and_trusted_by_its_authority() {
    let lab = Lab::new();
    let authority = Authority::new(&lab.path("pki"));
    let (address, _registry) = mirror(&lab, &authority, &json!({}));
    // Only the proxy knows where registry.test is.
    let proxy = Relay::start(&address);
    let _operator = lab.operator();
    let direct = json!({"distribution": {"artifact": "oci://registry.test/flux"}});
    lab.set_spec(&direct);
    assert_mentions(&lab.condition("Ready", "False", "ArtifactFailed"), &["refused"]);
    let proxied = merged(direct, &json!({"cluster": {"proxy": {"https": format!("http://{}", proxy.address)}}}));
    lab.set_spec(&proxied);
    assert_mentions(&lab.condition("Ready", "False", "ArtifactFailed"), &["UnknownIssuer", "certSecretRef"]);

    lab.kubectl("create secret generic mirror-ca --from-file pki/ca.crt");
    lab.converge(&merged(proxied.clone(), &json!({"distribution": {"certSecretRef": {"name": "mirror-ca"}}})));

    let set_bundle = |pem: String| {
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "corp", "namespace": NAMESPACE}, "data": {"roots.pem": pem}}))
    };
    assert_eq!(proxy.take_requests()[0], "CONNECT registry.test:443");
    set_bundle("to be filled in".into());
    lab.set_spec(&merged(proxied, &json!({"cluster": {"trustBundle": {"configMapRef": {"name": "corp"}}}})));
    assert_mentions(
        &lab.condition("TrustBundleValid", "False", "NoCertificate"),
        &["spec.cluster.trustBundle", "corp"],
    );
    let other = Authority::new(&lab.path("other")).read("ca.crt");
    set_bundle(other.clone());
    lab.api.wait_for(api::INSTANCE, |instance| instance.condition("TrustBundleValid").is_none());
    assert_mentions(&lab.condition("ArtifactReady", "False", "UsingLastGoodCopy"), &["invalid peer certificate"]);
    let template = || lab.api.must_get(&api::deployment("source-controller"))["spec"]["template"].clone();
    lab.ready();
    let before = template();
    set_bundle(other + &authority.read("ca.crt"));
    lab.condition("ArtifactReady", "True", "Fetched");
    until("the controllers to get the new bundle", || template() != before);
}
