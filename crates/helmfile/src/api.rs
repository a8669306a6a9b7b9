//! `Helmfile`, `flux.maibornwolff.de/v1alpha1`. The group and the older fields are those of
//! flux-helmfile-controller, whose objects are accepted as they are.

use std::time::Duration;

use flux_operator_api::condition::Condition;
use flux_operator_api::duration;
use flux_operator_api::v1::Reference;
use flux_operator_manifest::Object;
use jiff::{Span, SpanRelativeTo, Timestamp};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Holds a Helmfile until its releases are dealt with.
pub const FINALIZER: &str = "flux.maibornwolff.de";
/// With the value `sync`, this label forces one run that upgrades every release.
pub const ACTION: &str = "controller/action";
/// The API group of Flux's sources.
pub const SOURCE_GROUP: &str = flux_operator_flux::group::SOURCE;

/// The Helm releases that are wanted.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "flux.maibornwolff.de",
    version = "v1alpha1",
    kind = "Helmfile",
    namespaced,
    status = "HelmfileStatus",
    category = "fluxcd",
    doc = "Helmfile applies a helmfile from a Flux source, in a Job under a ServiceAccount of its own namespace.",
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Revision","type":"string","priority":1,"jsonPath":".status.lastAppliedRevision"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct HelmfileSpec {
    /// The source with the helmfile, in this namespace.
    pub source_ref: SourceReference,
    /// The folder of the source that helmfile runs in. Empty means its root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// helmfile's --environment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub environment: String,
    /// How often the releases are checked for drift. The default is 5m.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub interval: String,
    /// The ServiceAccount that everything in the helmfile runs as. Empty means the controller's default.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_account_name: String,
    /// The key for secrets: files and ref+sops:// values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decryption: Option<Decryption>,
    /// Time-outs, retries and pruning.
    #[serde(default)]
    pub options: Options,
    /// Start no run. Deleting a suspended Helmfile leaves its releases.
    #[serde(default)]
    pub suspend: bool,
    /// Helmfiles that must be Ready first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependency>,
}

/// A Flux source in the Helmfile's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceReference {
    /// Its kind.
    pub kind: SourceKind,
    /// Its name.
    pub name: String,
}

/// The kinds of source that a Helmfile can read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum SourceKind {
    /// A Git repository.
    GitRepository,
    /// An artifact in an OCI registry.
    OCIRepository,
    /// A bucket of an object store.
    Bucket,
    /// An artifact that another controller publishes.
    ExternalArtifact,
}

/// How the helmfile's secrets are decrypted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decryption {
    /// The kind of key.
    pub provider: DecryptionProvider,
    /// A Secret with the key under age.agekey.
    pub secret_ref: Reference,
}

/// The tool and the kind of key that decrypt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum DecryptionProvider {
    /// SOPS with an age key.
    #[serde(rename = "sops-age")]
    SopsAge,
}

/// How runs are retried, and what is uninstalled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    /// How long one run may take. The default is 10m.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub timeout: String,
    /// How many runs may fail in a row before the next waits for a new spec, revision or request.
    /// 0 and 1 both mean no second try. Absent or negative means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<i64>,
    /// Uninstall the releases when this object is deleted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prune: bool,
    /// Uninstall a release when it leaves the helmfile.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prune_removed: bool,
}

/// Another Helmfile that must be ready first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// Its name.
    pub name: String,
    /// Its namespace. Empty means this one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
}

/// What has been run, and how it went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HelmfileStatus {
    /// Ready in a word: pending, successful or failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
    /// Why, unless it is successful.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// When this status was last written.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_update: String,
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready sums up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The source's revision in the last run that succeeded.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_applied_revision: String,
    /// The source's revision in the newest run.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_attempted_revision: String,
    /// A digest of the spec and the artifact in the newest run.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_attempted_inputs: String,
    /// A digest of the artifact, the path and the environment in the last run that succeeded.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_applied_content: String,
    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,
    /// The Job that is running.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub job: String,
    /// How many runs have ended.
    pub runs: i64,
    /// When the last one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_run_time: Option<Timestamp>,
    /// How many runs in a row have failed with this spec and revision.
    pub failures: i64,
    /// How many times the uninstall of removed releases has failed. The checks between them do not reset it.
    pub failed_uninstalls: i64,
    /// The releases that this object may have installed, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<Release>,
}

/// A Helm release that a Helmfile has installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Release {
    /// Its name.
    pub name: String,
    /// Its namespace.
    pub namespace: String,
    /// The chart and its version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub chart: String,
    /// Helm's revision; 0 if it is not installed yet.
    pub revision: i64,
    /// Helm's word for its state.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
    /// It has left the helmfile, and is about to be uninstalled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub removed: bool,
}

impl Release {
    /// Whether both have the same name and namespace.
    pub fn is(&self, other: &Self) -> bool {
        (&self.namespace, &self.name) == (&other.namespace, &other.name)
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl HelmfileSpec {
    /// The time between checks for drift.
    pub fn interval(&self) -> Duration {
        lenient_duration(&self.interval).unwrap_or(Duration::from_mins(5))
    }

    /// The time that one run may take.
    pub fn timeout(&self) -> Duration {
        lenient_duration(&self.options.timeout).unwrap_or(Duration::from_mins(10))
    }

    /// The fields whose text is no duration, and which therefore have their default.
    pub fn unreadable_durations(&self) -> Vec<&'static str> {
        let fields = [("spec.interval", &self.interval), ("spec.options.timeout", &self.options.timeout)];
        fields
            .into_iter()
            .filter(|(_, text)| !text.is_empty() && lenient_duration(text).is_none())
            .map(|(field, _)| field)
            .collect()
    }
}

/// Existing objects also have such spellings as `5min` and `1 day`.
fn lenient_duration(text: &str) -> Option<Duration> {
    let in_words = || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok();
    let duration = duration::parse(text).ok().or_else(in_words).filter(|duration| !duration.is_zero())?;
    Some(duration.clamp(Duration::from_secs(1), Duration::from_hours(365 * 24)))
}

/// The CustomResourceDefinition of Helmfiles.
pub fn crd() -> Object {
    flux_operator_api::crd::unobserved_at_first(flux_operator_api::crd::generate::<Helmfile>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_existing_objects_spell_them() {
        let seconds = ["1h30m", "5min", "1 day", "1ms", "0s", "soon", "-5m"]
            .map(|text| lenient_duration(text).map(|time| time.as_secs()));
        assert_eq!(seconds, [Some(5400), Some(300), Some(86_400), Some(1), None, None, None]);
    }
}
