//! `spec.kustomize`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Changes to the rendered objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kustomize {
    /// Kustomize patches, applied in order. They run before the namespace, the operator's labels
    /// and the images are set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// ConfigMaps with more patches, applied in order after those above. Whoever can write one has
    /// the operator's power over the cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches_from: Vec<PatchSource>,
}

/// A ConfigMap with patches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PatchSource {
    /// A ConfigMap whose values are each a list like patches. They are read in the order of their keys.
    pub config_map_ref: super::Reference,
    /// Whether it may be missing.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub optional: bool,
}

/// One kustomize patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Patch {
    /// A strategic-merge patch, or a list of JSON 6902 operations, as YAML or JSON.
    pub patch: String,
    /// The objects to patch. A strategic-merge patch without one applies to the object that it
    /// names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<PatchTarget>,
    /// Set by flux-operator adopt flux, on a patch that only keeps running pods as they are. It
    /// stands for the Flux version and the pod of the Deployment that target names. Once either
    /// changes the pods restart anyway, and the patch is skipped.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub while_unchanged: String,
}

/// The objects that a patch applies to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PatchTarget {
    /// A regular expression for the whole API group.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// A regular expression for the whole API version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// A regular expression for the whole kind.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// A regular expression for the whole name. A controller's name also matches its shards.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// A regular expression for the whole namespace. The main controllers have none yet when
    /// patches run, so this is rarely what you want.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// A label selector, such as app.kubernetes.io/component=helm-controller.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label_selector: String,
    /// A selector on annotations, such as sharding.fluxcd.io/role=shard.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub annotation_selector: String,
}
