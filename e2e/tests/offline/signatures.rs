//! `spec.distribution.verify`, with signatures that the real cosign made.

use flux_operator_e2e::pki::{Authority, cosign, sign};
use flux_operator_e2e::registry::Registry;

use super::*;

/// Builds from `repository:latest`, with one Secret beside the instance.
fn build(desk: &Desk, registry: &Registry, repository: &str, verify: &Value, secret: &Value) -> Result<(), String> {
    let instance = Lab::manifest(&json!({"distribution": {"artifact": registry.url(repository), "verify": verify}}));
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "trust"}, "stringData": secret});
    desk.run("build instance -f -", &format!("{instance}\n---\n{secret}")).map(drop)
}

#[test]
fn a_key_signature_is_required_in_either_form() {
    let (desk, registry) = (Desk::new(), Registry::start());
    let key = |name: &str| {
        cosign(desk.0.path(), &format!("generate-key-pair --output-key-prefix {name}"));
        std::fs::read_to_string(desk.path(&format!("{name}.pub"))).unwrap()
    };
    let (ours, other) = (key("ours"), key("other"));
    let verify = json!({"secretRef": {"name": "trust"}});
    let (trusted, untrusted) = (json!({"a.pub": other, "b.pub": ours}), json!({"a.pub": other}));
    for (repository, as_bundle) in [("bundle", true), ("legacy", false)] {
        let digest = registry.push(&desk.path("mini"), repository);
        let downloads = registry.count("GET", "/blobs/");
        assert_mentions(
            &build(&desk, &registry, repository, &verify, &trusted).unwrap_err(),
            &["has no cosign signature"],
        );
        assert_eq!(registry.count("GET", "/blobs/"), downloads, "an unsigned artifact was read");

        cosign(
            desk.0.path(),
            &format!(
                "{} --tlog-upload=false --key ours.key {}/{repository}@{digest}",
                sign(as_bundle),
                registry.direct
            ),
        );
        build(&desk, &registry, repository, &verify, &trusted).unwrap();
        assert_mentions(
            &build(&desk, &registry, repository, &verify, &untrusted).unwrap_err(),
            &["no cosign signature of", "is accepted"],
        );

        // The signature of one artifact, put where another's would be.
        mini::write(&desk.path("forged"), &["2.8.1"]);
        let forged = registry.push(&desk.path("forged"), repository);
        let tag = |digest: &str| {
            format!(
                "{}/{repository}:{}{}",
                registry.direct,
                digest.replace(':', "-"),
                if as_bundle { "" } else { ".sig" }
            )
        };
        process::run(process::command("crane", desk.0.path()).args(["copy", &tag(&digest), &tag(&forged)]));
        assert_mentions(&build(&desk, &registry, repository, &verify, &trusted).unwrap_err(), &["is accepted"]);
    }

    let digest = registry.push(&desk.path("mini"), "attested");
    std::fs::write(desk.path("scan.json"), "{}").unwrap();
    let attest = sign(true).replacen("sign", "attest", 1);
    cosign(
        desk.0.path(),
        &format!(
            "{attest} --tlog-upload=false --key ours.key --type https://scan.test --predicate scan.json {}/attested@{digest}",
            registry.direct
        ),
    );
    assert_mentions(
        &build(&desk, &registry, "attested", &verify, &trusted).unwrap_err(),
        &["an attestation, not a signature"],
    );
    assert_mentions(
        &build(&desk, &registry, "bundle", &json!({"secretRef": {"name": "absent"}}), &trusted).unwrap_err(),
        &["verify.secretRef: Secret absent"],
    );
}

#[test]
fn a_keyless_signature_needs_the_root_and_the_identity() {
    let (desk, registry) = (Desk::new(), Registry::start());
    let [ours, other] = ["ours", "other"].map(|name| Authority::new(&desk.path(name)));
    let (services, _unused) = (ours.start_services(), other.start_services());
    // What Fulcio would issue.
    ours.issue(
        "signer",
        &[
            "extendedKeyUsage=codeSigning",
            "subjectAltName=URI:https://ci.test/flux/release",
            "1.3.6.1.4.1.57264.1.8=ASN1:UTF8String:https://issuer.test",
        ],
    );
    cosign(desk.0.path(), "import-key-pair --key ours/signer.key --output-key-prefix signer");
    std::fs::write(desk.path("empty.json"), "{}").unwrap();
    let stamped = format!("--tlog-upload=false --timestamp-server-url http://{}/timestamp", services.address);
    let logged = format!("--rekor-url http://{}", services.address);
    for (repository, as_bundle, evidence) in
        [("bundle", true, &stamped), ("stamped", false, &stamped), ("logged", false, &logged)]
    {
        let digest = registry.push(&desk.path("mini"), repository);
        // This cosign cannot timestamp a bundle in `sign`. `attest` makes the same bundle, given its statement.
        let verb = match as_bundle {
            true => sign(true).replacen(
                "sign",
                "attest --type https://sigstore.dev/cosign/sign/v1 --predicate empty.json",
                1,
            ),
            false => sign(false),
        };
        let certificate = "--key signer.key --certificate ours/signer.crt --certificate-chain ours/ca.crt";
        cosign(desk.0.path(), &format!("{verb} {evidence} {certificate} {}/{repository}@{digest}", registry.direct));
        let check = |issuer: &str, subject: &str, root: String| {
            let verify = json!({"matchOIDCIdentity": [{"issuer": issuer, "subject": subject}], "trustedRootSecretRef": {"name": "trust"}});
            build(&desk, &registry, repository, &verify, &json!({"trusted_root.json": root}))
        };
        let (issuer, subject, has_log) =
            (r"^https://issuer\.test$", r"^https://ci\.test/flux/.+$", *evidence == logged);
        check(issuer, subject, ours.trusted_root(has_log)).expect(repository);
        assert_mentions(
            &check(issuer, "^https://ci.test/other", ours.trusted_root(has_log)).unwrap_err(),
            &["is by https://ci.test/flux/release"],
        );
        assert!(check("^https://other", subject, ours.trusted_root(has_log)).is_err());
        assert!(check(issuer, subject, other.trusted_root(has_log)).is_err());
        assert!(
            check(issuer, subject, ours.trusted_root(!has_log)).is_err(),
            "{repository}: the root's log must be the signature's"
        );
        let public = json!({"matchOIDCIdentity": [{"issuer": issuer, "subject": subject}]});
        assert!(build(&desk, &registry, repository, &public, &json!({})).is_err());
    }
}

#[test]
fn any_curve_and_either_place_of_a_signature_is_accepted() {
    let (desk, registry) = (Desk::new(), Registry::start());
    let tool = |program: &str, arguments: &str| {
        let mut command = process::command(program, desk.0.path());
        command.current_dir(desk.0.path()).envs([("COSIGN_PASSWORD", ""), ("COSIGN_EXPERIMENTAL", "1")]);
        process::run(command.args(arguments.split(' ')))
    };
    let mut other = String::new();
    for (curve, mode) in [("prime256v1", "oci-1-1"), ("secp384r1", "legacy"), ("secp521r1", "legacy")] {
        tool("openssl", &format!("ecparam -genkey -noout -name {curve} -out {curve}.pem"));
        cosign(desk.0.path(), &format!("import-key-pair --key {curve}.pem --output-key-prefix {curve}"));
        let artifact = format!("{}/{curve}@{}", registry.direct, registry.push(&desk.path("mini"), curve));
        let flags = format!("--tlog-upload=false --key {curve}.key --registry-referrers-mode={mode}");
        tool("cosign", &format!("{} {flags} {artifact}", sign(false)));
        let check = |key: &str| {
            build(&desk, &registry, curve, &json!({"secretRef": {"name": "trust"}}), &json!({"a.pub": key}))
        };
        let key = std::fs::read_to_string(desk.path(&format!("{curve}.pub"))).unwrap();
        check(&key).expect(curve);
        assert!(check(&std::mem::replace(&mut other, key)).is_err());
    }
}
