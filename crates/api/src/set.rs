//! ResourceSet: objects that are made from templates, once for each set of inputs.

use flux_operator_manifest::Object;
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::condition::Condition;
use crate::v1::{CommonMetadata, Inventory, Snapshot, UnknownFields};
use crate::values::{DURATION, read_spec};
use crate::{FieldError, LabelTerms, Values};

/// The templates, and where their inputs come from.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fluxcd.controlplane.io",
    version = "v1",
    kind = "ResourceSet",
    namespaced,
    attr = "non_exhaustive",
    status = "ResourceSetStatus",
    shortname = "rset",
    category = "all",
    category = "fluxcd",
    category = "fluxcd-appliers",
    doc = "ResourceSet makes objects from templates, keeps them as they were made, and deletes those that it no longer makes.",
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.steps) || (!has(self.resources) && !has(self.resourcesTemplate))",
    "message": "steps cannot stand beside resources or resourcesTemplate"
}, {
    "rule": "has(self.steps) || has(self.resources) || has(self.resourcesTemplate)",
    "message": "one of resources, resourcesTemplate and steps is required"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceSetSpec {
    /// Input sets. Every template runs once for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Values>,
    /// Input providers in the set's namespace, whose inputs are used too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs_from: Vec<ProviderReference>,
    /// How the inputs of several sources are combined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_strategy: Option<InputStrategy>,
    /// Objects, each of which is a template that runs once for each input set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "templates")]
    pub resources: Vec<Value>,
    /// A template of any number of YAML documents, which runs once for each input set.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub resources_template: String,
    /// In place of resources and resourcesTemplate: groups of objects, each applied once the one before is ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 20), extend("x-kubernetes-validations" = [{
        "rule": "self.all(s, self.exists_one(t, t.name == s.name))",
        "message": "each step needs a name of its own"
    }]))]
    pub steps: Vec<Step>,
    /// Labels and annotations for every object. They are not templates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub common_metadata: Option<CommonMetadata>,
    /// Objects that must exist, or be ready, before anything is applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependency>,
    /// The ServiceAccount in the set's namespace whose rights it has.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service_account_name: String,
    /// Whether Ready waits for the objects to be ready.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
    /// A change that would delete more objects than this number, or this percentage of them, waits until it is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "number_or_percentage")]
    pub prune_limit: Option<Value>,
}

/// One provider by its name, or several by their labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.name) || has(self.selector)",
    "message": "name or selector is required"
}, {
    "rule": "!has(self.name) || !has(self.selector)",
    "message": "set only one of name and selector"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProviderReference {
    /// The provider's API version.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(extend("enum" = ["fluxcd.controlplane.io/v1"]))]
    pub api_version: String,
    /// The provider's kind.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(extend("enum" = ["ResourceSetInputProvider"]))]
    pub kind: String,
    /// The provider's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The providers' labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub selector: Option<LabelTerms>,
}

/// How the inputs of several sources are combined.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.includeEmptyProviders) || self.name == 'Permute'",
    "message": "includeEmptyProviders needs Permute"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InputStrategy {
    /// Flatten puts the sources' input sets one after another. Permute makes every combination of them.
    pub name: Strategy,
    /// With Permute, whether a provider with no inputs leaves no combination. By default it is skipped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_empty_providers: bool,
}

/// A way to combine inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Strategy {
    /// One after another.
    #[default]
    Flatten,
    /// Every combination.
    Permute,
}

/// Objects that are applied together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.resources) || has(self.resourcesTemplate)",
    "message": "resources or resourcesTemplate is required"
}]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// The step's name.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// Objects, each of which is a template that runs once for each input set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "templates")]
    pub resources: Vec<Value>,
    /// A template of any number of YAML documents, which runs once for each input set.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub resources_template: String,
    /// How long its objects may take to be ready. By default the annotation reconcileTimeout says.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(pattern(DURATION))]
    pub timeout: String,
}

/// An object that must be there first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Dependency {
    /// Its API version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its namespace, if its kind has them. There is no default.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Whether it must be ready too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ready: bool,
    /// With ready, a CEL expression over the object's fields that says whether it is.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ready_expr: String,
}

/// What the operator has done, and how it went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceSetStatus {
    /// The generation of the spec that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready sums up. The others warn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,
    /// The digest of the last render that was applied whole.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_applied_revision: String,
    /// The selectors of inputsFrom in that render.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_applied_selectors: Vec<String>,
    /// The objects that the set may have created, and so may delete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,
    /// The ConfigMaps and Secrets outside the set that its checksums are over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub external_checksum_refs: Vec<String>,
    /// The last five outcomes, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Snapshot>,
}

fn templates(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}})
}

fn number_or_percentage(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-int-or-string": true, "minimum": 0, "pattern": "^(100|[0-9]{1,2})%$"})
}

impl ResourceSetSpec {
    /// Reads the spec of a ResourceSet.
    pub fn read(set: &Object, unknown: UnknownFields) -> Result<Self, FieldError> {
        let spec: Self = read_spec(set, unknown)?;
        let has_both = !spec.steps.is_empty() && (!spec.resources.is_empty() || !spec.resources_template.is_empty());
        FieldError::unless(!has_both, "spec.steps", "cannot stand beside resources or resourcesTemplate")?;
        let has_templates =
            ["steps", "resources", "resourcesTemplate"].iter().any(|field| !set["spec"][field].is_null());
        FieldError::unless(has_templates, "spec", "needs resources, resourcesTemplate or steps")?;
        spec.most_deletions(0)?;
        Ok(spec)
    }

    /// How many of this many objects one change may delete without being accepted. `None` means all.
    pub fn most_deletions(&self, objects: usize) -> Result<Option<usize>, FieldError> {
        let read = |limit: &Value| match limit.as_str() {
            Some(text) => text
                .strip_suffix('%')?
                .parse()
                .ok()
                .filter(|share| *share <= 100)
                .map(|share: usize| objects * share / 100),
            None => limit.as_u64()?.try_into().ok(),
        };
        let unreadable =
            || FieldError::new("spec.pruneLimit", "must be a number such as 10, or a percentage such as 25%");
        self.prune_limit.as_ref().map(|limit| read(limit).ok_or_else(unreadable)).transpose()
    }
}
