//! `spec.sync`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    }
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

    /// A full Git reference such as refs/heads/main, an OCI tag, or the bucket's name.
    #[serde(rename = "ref")]
    pub reference: String,

    /// The folder of the source that holds this cluster's manifests.
    pub path: String,

    /// How often the source is checked.
    #[serde(default = "default_interval")]
    #[schemars(pattern(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"))]
    pub interval: String,

    /// A Secret in this namespace with credentials for the source.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pull_secret: String,

    /// Whose workload identity or app credentials sign in to the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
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
    /// The name of the root objects of an instance in `namespace`.
    pub fn name<'a>(&'a self, namespace: &'a str) -> &'a str {
        super::or_default(&self.name, namespace)
    }
}

pub(crate) fn default_interval() -> String {
    "1m".into()
}
