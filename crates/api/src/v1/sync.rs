//! `spec.sync`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Identity, Reference, is_false};

const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

/// The root source and Kustomization.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.provider) || self.provider != 'gcp' || self.kind == 'OCIRepository' || self.kind == 'Bucket'",
        "message": "provider gcp needs kind OCIRepository or Bucket"
    },
    {
        "rule": "!has(self.provider) || self.provider != 'github' || self.kind == 'GitRepository'",
        "message": "provider github needs kind GitRepository"
    },
    {"rule": "has(self.ref) || has(self.semver)", "message": "ref or semver is required"}
]))]
#[non_exhaustive]
pub struct Sync {
    /// The name of the source and of the Kustomization. Empty means the namespace's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63), extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "sync.name cannot change"}]))]
    pub name: String,

    /// The kind of source.
    pub kind: SourceKind,

    /// The address of the Git repository, the OCI repository or the bucket's endpoint.
    pub url: String,

    /// A Git reference such as refs/heads/main, an OCI tag or digest, or the bucket's name.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,

    /// In place of ref: a range of versions, whose newest tag is followed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub semver: String,

    /// With semver and an OCIRepository: a regular expression that the tags must match. Needs Flux 2.3.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub semver_filter: String,

    /// The folder of the source that holds this cluster's manifests.
    pub path: String,

    /// How often the source is checked.
    #[serde(default = "default_interval")]
    #[schemars(pattern(DURATION))]
    pub interval: String,

    /// A Secret in this namespace with credentials for the source.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pull_secret: String,

    /// Whose workload identity or app credentials sign in to the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,

    /// Whose signature the source's content must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<SourceVerify>,

    /// A Secret with certificates for an OCI registry or a bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cert_secret_ref: Option<Reference>,

    /// A Secret with the proxy through which the source is fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy_secret_ref: Option<Reference>,

    /// Use plain HTTP for an OCI registry or a bucket.
    #[serde(default, skip_serializing_if = "is_false")]
    pub insecure: bool,

    /// The files that the source leaves out, in the format of .gitignore.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore: Option<String>,

    /// The only folders of a Git repository to check out. Needs Flux 2.6.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sparse_checkout: Vec<String>,

    /// How the Kustomization decrypts Secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decryption: Option<Decryption>,

    /// Whether the Kustomization deletes what the source no longer has. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<bool>,

    /// Whether the Kustomization waits for all that it applies to be healthy.
    #[serde(default, skip_serializing_if = "is_false")]
    pub wait: bool,

    /// How long the Kustomization may take to build, apply and wait.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(pattern(DURATION))]
    pub timeout: String,

    /// The variables that the Kustomization substitutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_build: Option<PostBuild>,

    /// The ServiceAccount with whose rights the Kustomization applies.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_account_name: String,
}

/// The `verify` of a GitRepository or an OCIRepository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SourceVerify {
    /// For an OCIRepository: cosign, the default, or notation.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub provider: String,
    /// For a GitRepository: HEAD, the default, Tag or TagAndHEAD.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub mode: String,
    /// A Secret with the trusted public keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Reference>,
    /// For an OCIRepository: the identities that may sign without a key.
    #[serde(rename = "matchOIDCIdentity", default, skip_serializing_if = "Vec::is_empty")]
    pub match_oidc_identity: Vec<Identity>,
    /// For an OCIRepository: a Secret with the root of a private Sigstore. Needs Flux 2.9.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_root_secret_ref: Option<Reference>,
}

/// The `decryption` of a Kustomization.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decryption {
    /// The tool that encrypted the Secrets, which is sops.
    pub provider: String,
    /// A Secret with the private keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Reference>,
    /// The ServiceAccount whose cloud identity reaches the key service. Needs Flux 2.6.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_account_name: String,
}

/// The `postBuild` of a Kustomization.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PostBuild {
    /// Variables and their values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub substitute: BTreeMap<String, String>,
    /// ConfigMaps and Secrets with more variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub substitute_from: Vec<Substitution>,
    /// When substitution runs, as in a Kustomization. Needs Flux 2.9.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub substitute_strategy: String,
}

/// An object with variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Substitution {
    /// ConfigMap or Secret.
    pub kind: String,
    /// Its name, in the instance's namespace.
    pub name: String,
    /// Whether it may be missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}

/// The kind of the root source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum SourceKind {
    /// An artifact in an OCI registry.
    #[serde(rename = "OCIRepository")]
    Oci,
    /// A Git repository.
    #[serde(rename = "GitRepository")]
    Git,
    /// A bucket of an object store.
    Bucket,
}

/// Whose identity signs in to the root source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")] // The field's own description is kept.
pub enum Provider {
    /// Credentials from a Secret, or none.
    Generic,
    /// Workload identity on AWS.
    Aws,
    /// Workload identity on Azure.
    Azure,
    /// Workload identity on Google Cloud.
    Gcp,
    /// A GitHub App.
    Github,
}

impl Sync {
    /// The value of `ref`. It is empty if there is none.
    pub fn reference(&self) -> &str {
        self.reference.as_deref().unwrap_or_default()
    }

    /// The name of the root objects of an instance in `namespace`.
    pub fn name<'a>(&'a self, namespace: &'a str) -> &'a str {
        super::or_default(&self.name, namespace)
    }
}

pub(crate) fn default_interval() -> String {
    "1m".into()
}
