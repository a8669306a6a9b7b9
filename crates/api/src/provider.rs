//! ResourceSetInputProvider: a list of things, such as pull requests, as inputs for ResourceSets.

use flux_operator_manifest::Object;
use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;
use crate::v1::{Reference, UnknownFields};
use crate::values::{DURATION, read_spec};
use crate::{FieldError, LabelTerms, Values};

/// What to list.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fluxcd.controlplane.io",
    version = "v1",
    kind = "ResourceSetInputProvider",
    namespaced,
    attr = "non_exhaustive",
    status = "ResourceSetInputProviderStatus",
    shortname = "rsip",
    category = "all",
    category = "fluxcd",
    category = "fluxcd-sources",
    doc = "ResourceSetInputProvider lists things, such as pull requests or tags, and gives ResourceSets one input set for each.",
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.type != 'Static' || !has(self.url)",
    "message": "a Static provider has no url"
}, {
    "rule": "self.type != 'ExternalArtifact' || !has(self.url)",
    "message": "an ExternalArtifact provider has no url"
}, {
    "rule": "self.type == 'Static' || self.type == 'ExternalArtifact' || has(self.url)",
    "message": "url is required"
}, {
    "rule": "!self.type.startsWith('Git') || self.url.startsWith('http')",
    "message": "url must start with http"
}, {
    "rule": "!self.type.startsWith('AzureDevOps') || self.url.startsWith('http://') || self.url.startsWith('https://')",
    "message": "url must start with http:// or https://"
}, {
    "rule": "!self.type.startsWith('AWSCodeCommit') || self.url.startsWith('https://')",
    "message": "url must start with https://"
}, {
    "rule": "!self.type.endsWith('ArtifactTag') || self.url.startsWith('oci')",
    "message": "url must start with oci://"
}, {
    "rule": "!self.type.endsWith('ArtifactTag') || !self.url.startsWith('oci://') || self.url.substring(6).contains('/')",
    "message": "url must name a repository after the host"
}, {
    "rule": "self.type != 'ExternalService' || self.url.startsWith('http')",
    "message": "url must start with http"
}, {
    "rule": "!has(self.insecure) || !self.insecure || self.type == 'ExternalService' || self.type == 'OCIArtifactTag'",
    "message": "insecure is only for ExternalService and OCIArtifactTag"
}, {
    "rule": "self.type != 'ExternalService' || !self.url.startsWith('http://') || (has(self.insecure) && self.insecure)",
    "message": "an http:// url needs insecure: true"
}, {
    "rule": "!has(self.serviceAccountName) || self.type.startsWith('AzureDevOps') || self.type.startsWith('AWSCodeCommit') || self.type.endsWith('ArtifactTag') || self.type == 'ExternalArtifact'",
    "message": "this type takes no serviceAccountName"
}, {
    "rule": "!has(self.certSecretRef) || !(self.type == 'Static' || self.type == 'ExternalArtifact' || self.type.startsWith('AzureDevOps') || self.type.startsWith('AWSCodeCommit') || (self.type.endsWith('ArtifactTag') && self.type != 'OCIArtifactTag'))",
    "message": "this type takes no certSecretRef"
}, {
    "rule": "!has(self.secretRef) || !(self.type == 'Static' || self.type == 'ExternalArtifact' || self.type.startsWith('AWSCodeCommit') || (self.type.endsWith('ArtifactTag') && self.type != 'OCIArtifactTag'))",
    "message": "this type takes no secretRef"
}, {
    "rule": "self.type != 'ExternalArtifact' || (has(self.selectors) && size(self.selectors) > 0)",
    "message": "selectors is required"
}, {
    "rule": "self.type == 'ExternalArtifact' || !has(self.selectors)",
    "message": "selectors is only for ExternalArtifact"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceSetInputProviderSpec {
    /// What is listed.
    #[serde(rename = "type")]
    pub kind: ProviderType,
    /// The repository or the service.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(pattern(r"^((http|https|oci)://.*){0,1}$"))]
    pub url: String,
    /// Values for the keys that an input set lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_values: Option<Values>,
    /// Which items count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// Which items keep their last values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
    /// When listings may run. By default they always may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedule: Vec<Schedule>,
    /// A Secret with credentials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Reference>,
    /// A Secret with ca.crt, or with tls.crt and tls.key, or with all three.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cert_secret_ref: Option<Reference>,
    /// The ServiceAccount whose cloud identity, pull secrets or rights are used.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_account_name: String,
    /// Whether plain HTTP is used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub insecure: bool,
    /// For ExternalArtifact: which ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selectors: Vec<ArtifactSelector>,
}

/// What a provider lists.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum ProviderType {
    /// One input set: the default values.
    Static,
    /// The branches of a repository on GitHub.
    GitHubBranch,
    /// The tags of a repository on GitHub.
    GitHubTag,
    /// The open pull requests of a repository on GitHub.
    GitHubPullRequest,
    /// The branches of a repository on GitLab.
    GitLabBranch,
    /// The tags of a repository on GitLab.
    GitLabTag,
    /// The open merge requests of a repository on GitLab.
    GitLabMergeRequest,
    /// The environments of a repository on GitLab.
    GitLabEnvironment,
    /// The branches of a repository on Azure DevOps.
    AzureDevOpsBranch,
    /// The tags of a repository on Azure DevOps.
    AzureDevOpsTag,
    /// The open pull requests of a repository on Azure DevOps.
    AzureDevOpsPullRequest,
    /// The branches of a repository on AWS CodeCommit.
    AWSCodeCommitBranch,
    /// The tags of a repository on AWS CodeCommit.
    AWSCodeCommitTag,
    /// The open pull requests of a repository on AWS CodeCommit.
    AWSCodeCommitPullRequest,
    /// The branches of a repository on Gitea.
    GiteaBranch,
    /// The tags of a repository on Gitea.
    GiteaTag,
    /// The open pull requests of a repository on Gitea.
    GiteaPullRequest,
    /// The tags in a registry.
    OCIArtifactTag,
    /// The tags in Azure Container Registry.
    ACRArtifactTag,
    /// The tags in Amazon ECR.
    ECRArtifactTag,
    /// The tags in Google Artifact Registry.
    GARArtifactTag,
    /// What a web service lists.
    ExternalService,
    /// ExternalArtifacts in the cluster.
    ExternalArtifact,
}

/// Which items count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Filter {
    /// A regular expression that a branch must match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub include_branch: String,
    /// A regular expression that a branch must not match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub exclude_branch: String,
    /// A regular expression that a tag must match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub include_tag: String,
    /// A regular expression that a tag must not match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub exclude_tag: String,
    /// A regular expression that an environment must match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub include_environment: String,
    /// A regular expression that an environment must not match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub exclude_environment: String,
    /// Labels that a request must all have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// A range that a tag must be in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub semver: String,
    /// The most input sets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10000), extend("default" = 100))]
    pub limit: Option<i64>,
}

/// Which items keep their last values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Skip {
    /// An item is skipped if it has one of these labels, or lacks one that starts with !.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

/// A time at which listings may run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Schedule {
    /// When, as five fields of cron or a word such as @daily.
    pub cron: String,
    /// The time zone, such as Europe/Berlin.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(extend("default" = "UTC"))]
    pub time_zone: String,
    /// How long after that time a listing may run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(pattern(DURATION), extend("default" = "0s"))]
    pub window: String,
}

/// The next time at which listings may run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NextSchedule {
    /// The entry of the schedule.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// When it next falls due.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub when: Timestamp,
}

impl NextSchedule {
    /// This entry falls due at that time.
    pub fn new(schedule: Schedule, when: Timestamp) -> Self {
        Self { schedule, when }
    }
}

/// One ExternalArtifact by its name, or several by their labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.name) || (!has(self.matchLabels) && !has(self.matchExpressions))",
    "message": "name cannot stand beside matchLabels or matchExpressions"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ArtifactSelector {
    /// The artifact's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The namespace. Empty means the provider's own, and * all of them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The artifacts' labels.
    #[serde(flatten)]
    pub terms: LabelTerms,
}

/// What was last listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceSetInputProviderStatus {
    /// The generation of the spec that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready sums up. The others warn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,
    /// The last value of the annotation reconcile.fluxcd.io/forceAt that was acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_handled_force_at: String,
    /// The input sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exported_inputs: Vec<Values>,
    /// Their digest. It is absent until a listing has succeeded.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_exported_revision: String,
    /// When the listing that they come from was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_listed_at: Option<Timestamp>,
    /// The next scheduled listing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_schedule: Option<NextSchedule>,
}

impl ResourceSetInputProviderSpec {
    /// Reads the spec of a ResourceSetInputProvider.
    pub fn read(provider: &Object, unknown: UnknownFields) -> Result<Self, FieldError> {
        read_spec(provider, unknown)
    }
}
