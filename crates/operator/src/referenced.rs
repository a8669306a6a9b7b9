//! From the Secrets and the ConfigMap that a spec names to the settings of a pull. The operator
//! finds those objects in the cluster, and the command line in its input.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_api::FieldError;
use flux_operator_api::v1::{FluxInstanceSpec, Reference, TrustBundle, Verify};
use flux_operator_distribution::oci::{Access, Artifact, Credentials, Proxy, Signer};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;

#[allow(deprecated)]
pub use crate::compat::{access, needed};

const PULL_SECRET: &str = "spec.distribution.artifactPullSecret";
const CERTIFICATES: &str = "spec.distribution.certSecretRef";
const BUNDLE: &str = "spec.cluster.trustBundle";
const KEYS: &str = "spec.distribution.verify.secretRef";
const ROOT: &str = "spec.distribution.verify.trustedRootSecretRef";

/// The field, the kind and the name of each object that a pull needs.
pub fn objects_needed(spec: &FluxInstanceSpec) -> Vec<(&'static str, &'static str, &str)> {
    let distribution = &spec.distribution;
    list(
        &distribution.artifact_pull_secret,
        distribution.cert_secret_ref.as_ref(),
        spec.cluster.trust_bundle.as_ref(),
        distribution.verify.as_ref(),
    )
}

pub(crate) fn list<'a>(
    pull_secret: &'a str,
    certificates: Option<&'a Reference>,
    bundle: Option<&'a TrustBundle>,
    verify: Option<&'a Verify>,
) -> Vec<(&'static str, &'static str, &'a str)> {
    let name = |reference: Option<&'a Reference>| reference.map_or("", |reference| &reference.name);
    let all = [
        (PULL_SECRET, "Secret", pull_secret),
        (CERTIFICATES, "Secret", name(certificates)),
        (BUNDLE, "ConfigMap", name(bundle.map(|bundle| &bundle.config_map_ref))),
        (KEYS, "Secret", name(verify.and_then(|verify| verify.secret_ref.as_ref()))),
        (ROOT, "Secret", name(verify.and_then(|verify| verify.trusted_root_secret_ref.as_ref()))),
    ];
    all.into_iter().filter(|(_, _, name)| !name.is_empty()).collect()
}

/// Builds the settings of a pull. Credentials and certificates that `objects` lacks are left out. A missing key or
/// trust root is an error, because the signature could not be checked.
pub fn pull_access(spec: &FluxInstanceSpec, artifact: &Artifact, objects: &[Object]) -> Result<Access, FieldError> {
    let found = Found { needed: objects_needed(spec), objects };
    let mut access = Access::default();
    access.insecure = spec.distribution.insecure;
    access.proxy = spec.cluster.proxy.as_ref().map(|proxy| Proxy {
        http: proxy.http.clone(),
        https: proxy.https.clone(),
        exceptions: flux_operator_render::v1::proxy_exceptions(&spec.cluster).join(","),
    });
    if let Some(configs) =
        found.values(PULL_SECRET, "is .dockerconfigjson", |key| matches!(key, ".dockerconfigjson" | ".dockercfg"))?
    {
        access.credentials =
            Credentials::from_docker_config(&configs[0], artifact).map_err(|error| found.refuse(PULL_SECRET, error))?;
    }
    let optional = |is_wanted| found.values(CERTIFICATES, "", is_wanted).ok().flatten().unwrap_or_default();
    match (&optional(|key| key == "tls.crt")[..], &optional(|key| key == "tls.key")[..]) {
        ([certificate, ..], [key, ..]) => {
            access.identify(certificate, key).map_err(|error| found.refuse(CERTIFICATES, error))?
        }
        ([], []) => drop(found.values(CERTIFICATES, "is ca.crt, or tls.crt and tls.key", |key| key == "ca.crt")?),
        _ => return Err(found.refuse(CERTIFICATES, "it needs both tls.crt and tls.key, or neither")),
    }
    // The controllers skip a key of the bundle that holds something else, and the render warns if all do.
    let mut bundle = found.values(BUNDLE, "", |_| true).ok().flatten().unwrap_or_default();
    bundle.retain(|text| String::from_utf8_lossy(text).contains("-----BEGIN CERTIFICATE-----"));
    for (field, texts) in [(CERTIFICATES, optional(|key| key == "ca.crt")), (BUNDLE, bundle)] {
        texts.iter().try_for_each(|pem| access.trust(pem)).map_err(|error| found.refuse(field, error))?;
    }
    access.signer = spec.distribution.verify.as_ref().map(|verify| signer(verify, &found)).transpose()?;
    Ok(access)
}

fn signer(verify: &Verify, found: &Found<'_>) -> Result<Signer, FieldError> {
    let required = |field, described, is_wanted| {
        found.values(field, described, is_wanted)?.ok_or_else(|| found.refuse(field, "it was not found"))
    };
    if verify.secret_ref.is_some() {
        return Signer::keys(&required(KEYS, "ends in .pub", |key: &str| key.ends_with(".pub"))?)
            .map_err(|error| found.refuse(KEYS, error));
    }
    let root = verify
        .trusted_root_secret_ref
        .as_ref()
        .map(|_| required(ROOT, "is trusted_root.json", |key| key == "trusted_root.json"))
        .transpose()?;
    let identities =
        verify.match_oidc_identity.iter().map(|identity| (identity.issuer.as_str(), identity.subject.as_str()));
    Signer::identities(identities, root.as_ref().map(|root| root[0].as_slice()))
        .map_err(|error| FieldError::new("spec.distribution.verify", error))
}

struct Found<'a> {
    needed: Vec<(&'static str, &'static str, &'a str)>,
    objects: &'a [Object],
}

impl Found<'_> {
    fn named_by(&self, field: &str) -> Option<(&str, &str)> {
        self.needed.iter().find(|(own, ..)| *own == field).map(|(_, kind, name)| (*kind, *name))
    }

    /// The values of the wanted keys, at least one; `None` if the object is not there.
    fn values(
        &self,
        field: &str,
        described: &str,
        is_wanted: fn(&str) -> bool,
    ) -> Result<Option<Vec<Vec<u8>>>, FieldError> {
        let object = self.objects.iter().find(|object| self.named_by(field) == Some((object.kind(), object.name())));
        let Some(object) = object else { return Ok(None) };
        let mut values = Vec::new();
        for (section, is_encoded) in [("stringData", false), ("data", object.kind() == "Secret")] {
            for (_, value) in object[section].as_object().into_iter().flatten().filter(|(key, _)| is_wanted(key)) {
                values.extend(if is_encoded { STANDARD.decode(text(value)).ok() } else { Some(text(value).into()) });
            }
        }
        if values.is_empty() {
            Err(self.refuse(field, format!("it needs a key that {described}")))
        } else {
            Ok(Some(values))
        }
    }

    fn refuse(&self, field: &str, problem: impl std::fmt::Display) -> FieldError {
        let (kind, name) = self.named_by(field).unwrap_or_default();
        FieldError::new(field, format!("{kind} {name}: {problem}"))
    }
}
