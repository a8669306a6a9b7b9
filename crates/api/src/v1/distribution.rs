//! `spec.distribution`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Reference, is_false};

/// Which Flux to install, and where it comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Distribution {
    /// A Flux version or a range: 2.8.3 is exact, 2.8.x follows patches, 2.x follows minors. A
    /// range stays within the minors that this operator knows, unless it names a newer one.
    pub version: String,

    /// Where the controllers' images are, such as ghcr.io/fluxcd.
    pub registry: String,

    /// Which image digests to pin. Needed only for a mirror; a well-known registry implies it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,

    /// A Secret in this namespace with credentials for the controllers' images.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image_pull_secret: String,

    /// An OCI artifact with Flux's manifests, by tag or digest. Without one, the manifests in the
    /// operator's image are used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^oci://.*$"))]
    pub artifact: Option<String>,

    /// A kubernetes.io/dockerconfigjson Secret in this namespace with credentials for the artifact.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub artifact_pull_secret: String,

    /// The cloud whose registry holds the artifact. The operator signs in there with its pod's own identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact_provider: Option<Cloud>,
    /// Use plain HTTP to reach the artifact's registry.
    #[serde(default, skip_serializing_if = "is_false")]
    pub insecure: bool,

    /// A Secret for the artifact's registry: ca.crt is trusted, and tls.crt and tls.key are the
    /// client's certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cert_secret_ref: Option<Reference>,

    /// Whose cosign signature the artifact must have before anything is read from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,

    /// Whether images are named by digest where one is known. Set it to false for side-loaded
    /// images, which have lost their digests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin_digests: Option<bool>,
}

/// A cloud that gives pods an identity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")] // The field's own description is kept.
#[non_exhaustive]
pub enum Cloud {
    /// Amazon Web Services.
    Aws,
    /// Microsoft Azure.
    Azure,
    /// Google Cloud.
    Gcp,
}

/// Whose signature an artifact must have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verify {
    /// A Secret with public keys, each under a name that ends in .pub. Any one of them will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Reference>,

    /// Identities that may sign without a key. Any one of them will do.
    #[serde(rename = "matchOIDCIdentity", default, skip_serializing_if = "Vec::is_empty")]
    pub match_oidc_identity: Vec<Identity>,

    /// A Secret with the trusted_root.json of a private Sigstore, in place of the public one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_root_secret_ref: Option<Reference>,
}

/// An identity that signs without a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// A regular expression for the OIDC issuer. Anchor it with ^ and $.
    pub issuer: String,
    /// A regular expression for the certificate's subject. Anchor it with ^ and $.
    pub subject: String,
}

/// A build of Flux's images.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(description = "")] // The field's own description is kept.
pub enum Variant {
    /// The Flux project's images.
    UpstreamAlpine,
    /// ControlPlane's images on Alpine.
    EnterpriseAlpine,
    /// ControlPlane's distroless images.
    EnterpriseDistroless,
    /// ControlPlane's distroless images with FIPS cryptography.
    EnterpriseDistrolessFips,
}

impl Distribution {
    /// The registry without a trailing slash.
    pub fn registry(&self) -> &str {
        self.registry.trim_end_matches('/')
    }

    /// The variant that was asked for, or else the one that the registry is known to hold.
    pub fn variant(&self) -> Option<Variant> {
        self.variant.or(match self.registry() {
            "fluxcd" | "ghcr.io/fluxcd" => Some(Variant::UpstreamAlpine),
            "ghcr.io/controlplaneio-fluxcd/alpine" => Some(Variant::EnterpriseAlpine),
            "ghcr.io/controlplaneio-fluxcd/distroless"
            | "709825985650.dkr.ecr.us-east-1.amazonaws.com/controlplane/fluxcd" => Some(Variant::EnterpriseDistroless),
            "ghcr.io/controlplaneio-fluxcd/distroless-fips" => Some(Variant::EnterpriseDistrolessFips),
            _ => None,
        })
    }
}
