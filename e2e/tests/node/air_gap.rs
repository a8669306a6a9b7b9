//! A real registry with TLS from a private authority, which only a proxy can reach. It is here
//! because Debian's docker-registry is among the node's programs; it starts no node.

use std::net::TcpStream;

use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::process::{Process, free_address};

use super::*;

#[test]
#[ignore = "needs docker-registry; hack/test --node runs it"]
fn the_pull_goes_through_the_proxy_and_trusts_the_private_authority() {
    let lab = Lab::new();
    let (authority, address) = (Authority::new(&lab.path("pki")), free_address());
    authority.issue("registry", &["subjectAltName=DNS:registry.test,IP:127.0.0.1"]);
    let tls = json!({"certificate": authority.path("registry.crt"), "key": authority.path("registry.key")});
    let config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": address, "tls": tls}});
    std::fs::write(lab.path("registry.yaml"), config.to_string()).unwrap();
    let _registry =
        Process::start(lab.tool("docker-registry").args(["serve", "registry.yaml"]), &lab.path("registry.log"));
    until("the registry", || TcpStream::connect(&address).is_ok());
    mini::write(&lab.path("published"), &["2.8.0"]);
    run(lab.tool(operator::binary()).env("SSL_CERT_FILE", authority.path("ca.crt")).args([
        "distribution",
        "push",
        &format!("oci://{address}/flux"),
        "--dir",
        "published",
    ]));

    // A stand-in proxy, and the only one who knows where registry.test is.
    let proxy = http::Server::start(move |request, mut reply| {
        assert_eq!(format!("{} {}", request.method, request.path), "CONNECT registry.test:443");
        let mut upstream = TcpStream::connect(&address)?;
        reply.start(200, &[])?;
        let (mut from_client, mut to_registry) = (reply.0.try_clone()?, upstream.try_clone()?);
        std::thread::spawn(move || std::io::copy(&mut from_client, &mut to_registry));
        std::io::copy(&mut upstream, &mut reply.0).map(drop)
    });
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
    let other = Authority::new(&lab.path("other")).read("ca.crt");
    set_bundle(other.clone());
    lab.set_spec(&merged(proxied, &json!({"cluster": {"trustBundle": {"configMapRef": {"name": "corp"}}}})));
    assert_mentions(&lab.condition("ArtifactReady", "False", "UsingLastGoodCopy"), &["invalid peer certificate"]);
    let template = || lab.api.must_get(&api::deployment("source-controller"))["spec"]["template"].clone();
    lab.ready();
    let before = template();
    set_bundle(other + &authority.read("ca.crt"));
    lab.condition("ArtifactReady", "True", "Fetched");
    until("the controllers to get the new bundle", || template() != before);
}
