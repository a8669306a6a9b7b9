//! Who must have signed an artifact. All cryptography is sigstore-verify's and aws-lc's.

use std::sync::Arc;

use aws_lc_rs::signature::{ECDSA_P384_SHA256_ASN1, ECDSA_P521_SHA256_ASN1, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_manifest::digest::sha256;
use flux_operator_manifest::text::{decode, truncate};
use flux_operator_manifest::tree::{self, items, text};
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};
use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Bundle, DerPublicKey, Sha256Hash, SignatureBytes, pae};
use sigstore_verify::{VerificationPolicy, verify};

use crate::Error;

/// What `cosign sign` states. Any other statement, such as a scan's result, approves nothing.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const OF_ANOTHER_ARTIFACT: &str = "a signature is of another artifact";

/// The keys or the identities whose signature is accepted.
#[derive(Clone)]
pub struct Signer(Rule);

#[derive(Clone)]
enum Rule {
    Keys(Vec<DerPublicKey>),
    Keyless(Keyless),
}

#[derive(Clone)]
struct Keyless {
    /// Patterns for an issuer and a subject.
    identities: Vec<(Regex, Regex)>,
    root: Arc<TrustedRoot>,
}

impl Signer {
    /// The holder of any of these PEM public keys. No transparency log is needed.
    pub fn keys(keys: &[Vec<u8>]) -> Result<Self, Error> {
        let read = |pem: &Vec<u8>| DerPublicKey::from_pem(decode(pem).ok()?.trim()).ok();
        let keys = keys
            .iter()
            .map(read)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::Signature("a key is not a PEM public key".into()))?;
        Ok(Self(Rule::Keys(keys)))
    }

    /// Any of these identities, as vouched for by `trusted_root` or else by the public Sigstore.
    pub fn identities<'a>(
        patterns: impl IntoIterator<Item = (&'a str, &'a str)>,
        trusted_root: Option<&[u8]>,
    ) -> Result<Self, Error> {
        let compile = |pattern| {
            RegexBuilder::new(pattern)
                .size_limit(1 << 20)
                .build()
                .map_err(|_| Error::Signature(format!("{pattern:?} is not a regular expression")))
        };
        let identities = patterns
            .into_iter()
            .map(|(issuer, subject)| Ok((compile(issuer)?, compile(subject)?)))
            .collect::<Result<_, Error>>()?;
        Ok(Self(Rule::Keyless(Keyless { identities, root: read_root(trusted_root)? })))
    }

    pub(super) fn check_bundle(&self, bundle: &Value, digest: &str) -> Result<(), String> {
        let envelope = &bundle["dsseEnvelope"];
        let statement = json_in(&envelope["payload"]);
        if statement["predicateType"] != SIGNATURE_PREDICATE {
            return Err("a bundle is an attestation, not a signature".into());
        }
        if !items(&statement["subject"])
            .iter()
            .any(|subject| format!("sha256:{}", text(&subject["digest"]["sha256"])) == digest)
        {
            return Err(OF_ANOTHER_ARTIFACT.into());
        }
        match &self.0 {
            Rule::Keyless(keyless) => keyless.check(bundle, digest),
            // The bundle verifier insists on a log entry or a timestamp, which a key does not need.
            Rule::Keys(keys) => {
                let payload = STANDARD.decode(text(&envelope["payload"])).map_err(describe)?;
                check_keys(
                    keys,
                    &pae(text(&envelope["payloadType"]), &payload),
                    text(&envelope["signatures"][0]["sig"]),
                )
            }
        }
    }

    /// The older form: `payload` names the artifact, and the annotations hold its signature.
    pub(super) fn check_simple_signing(&self, payload: &[u8], annotations: &Value, digest: &str) -> Result<(), String> {
        let statement: Value = serde_json::from_slice(payload).unwrap_or_default();
        if statement["critical"]["image"]["docker-manifest-digest"] != digest {
            return Err(OF_ANOTHER_ARTIFACT.into());
        }
        let (signature, payload_digest) = (text(&annotations["dev.cosignproject.cosign/signature"]), sha256(payload));
        match &self.0 {
            Rule::Keyless(keyless) => {
                keyless.check(&as_bundle(signature, annotations, &payload_digest)?, &payload_digest)
            }
            Rule::Keys(keys) => check_keys(keys, payload, signature),
        }
    }
}

fn check_keys(keys: &[DerPublicKey], message: &[u8], signature: &str) -> Result<(), String> {
    let signature = SignatureBytes::from_base64(signature).map_err(describe)?;
    // cosign has long hashed with SHA-256 whatever the key's curve, and Flux still does.
    let with_sha256 = |key: &VerificationKey| {
        [&ECDSA_P384_SHA256_ASN1, &ECDSA_P521_SHA256_ASN1]
            .into_iter()
            .any(|curve| UnparsedPublicKey::new(curve, key.as_bytes()).verify(message, signature.as_bytes()).is_ok())
    };
    let is_signer = |key| {
        VerificationKey::from_spki(key).is_ok_and(|key| key.verify(message, &signature).is_ok() || with_sha256(&key))
    };
    if keys.iter().any(is_signer) { Ok(()) } else { Err("a signature is by another key".into()) }
}

impl Keyless {
    /// Checks that a bundle is by one of the identities, and is about the content with this digest.
    fn check(&self, bundle: &Value, digest: &str) -> Result<(), String> {
        let bundle = Bundle::from_json(&bundle.to_string()).map_err(describe)?;
        let content = Sha256Hash::from_hex(digest.trim_start_matches("sha256:")).map_err(describe)?;
        // A private Sigstore may run neither log. Each one that the root has is required.
        let mut policy = VerificationPolicy::any_identity();
        if self.root.tlogs.is_empty() {
            policy = policy.skip_tlog_unsafe();
        }
        if self.root.ctlogs.is_empty() {
            policy = policy.skip_sct();
        }
        let verified = verify(content, &bundle, &policy, &self.root).map_err(describe)?;
        let (issuer, subject) = verified.issuer().zip(verified.identity()).ok_or("a certificate names no identity")?;
        let is_listed = self
            .identities
            .iter()
            .any(|(issuers, subjects)| issuers.is_match(issuer) && subjects.is_match(subject.as_str()));
        if is_listed { Ok(()) } else { Err(describe(format!("a signature is by {} of {issuer}", subject.as_str()))) }
    }
}

fn read_root(own: Option<&[u8]>) -> Result<Arc<TrustedRoot>, Error> {
    let json = own.map_or(SIGSTORE_PRODUCTION_TRUSTED_ROOT.into(), |own| decode(own).unwrap_or_default());
    TrustedRoot::from_json(&json)
        .map(Arc::new)
        .map_err(|error| Error::Signature(format!("trusted_root.json: {}", describe(error))))
}

/// The same facts as a keyless signature's annotations, in the form that the verifier reads.
fn as_bundle(signature: &str, annotations: &Value, payload_digest: &str) -> Result<Value, String> {
    let annotation =
        |name: &str| serde_json::from_str::<Value>(text(&annotations[format!("dev.sigstore.cosign/{name}")])).ok();
    let hex_to_base64 =
        |hex: &str| Sha256Hash::from_hex(hex).map(|hash| STANDARD.encode(hash.as_bytes())).map_err(describe);
    let pem = annotations["dev.sigstore.cosign/certificate"]
        .as_str()
        .ok_or("a signature is by a key, and has no identity")?;
    let certificate: String = pem.lines().skip(1).take_while(|line| !line.starts_with("-----")).collect();
    let mut material = json!({"certificate": {"rawBytes": certificate}, "tlogEntries": []});
    let mut media_type = "application/vnd.dev.sigstore.bundle.v0.3+json";
    if let Some(logged) = annotation("bundle") {
        // Only the first version of bundles takes a log's promise in place of its proof.
        media_type = "application/vnd.dev.sigstore.bundle+json;version=0.1";
        material = json!({"x509CertificateChain": {"certificates": [{"rawBytes": certificate}]}});
        let (entry, body) = (&logged["Payload"], json_in(&logged["Payload"]["body"]));
        tree::list_at(&mut material, &[], "tlogEntries").push(json!({
            "logIndex": entry["logIndex"].to_string(),
            "logId": {"keyId": hex_to_base64(text(&entry["logID"]))?},
            "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
            "integratedTime": entry["integratedTime"].to_string(),
            "inclusionPromise": {"signedEntryTimestamp": logged["SignedEntryTimestamp"]},
            "canonicalizedBody": entry["body"],
        }));
    }
    if let Some(stamp) = annotation("rfc3161timestamp") {
        tree::set(
            &mut material,
            &["timestampVerificationData"],
            "rfc3161Timestamps",
            json!([{"signedTimestamp": stamp["SignedRFC3161Timestamp"]}]),
        );
    }
    let digest =
        json!({"algorithm": "SHA2_256", "digest": hex_to_base64(payload_digest.trim_start_matches("sha256:"))?});
    Ok(json!({
        "mediaType": media_type,
        "verificationMaterial": material,
        "messageSignature": {"messageDigest": digest, "signature": signature},
    }))
}

/// The JSON inside a base64 string; null if there is none.
fn json_in(encoded: &Value) -> Value {
    STANDARD.decode(text(encoded)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn describe(problem: impl ToString) -> String {
    truncate(&problem.to_string(), 300)
}
