//! `spec.controllers.<name>`.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The settings of one controller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Tuning {
    /// Arguments such as --concurrent=20. Each replaces the same flag, and feature gates merge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Environment variables, as in a container. Each replaces one of the same name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<PodField>,
    /// Requests and limits, as in a container. Those that are not named stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<PodField>,
    /// The resources whose limit is removed, such as cpu.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remove_limits: Vec<String>,
    /// How many pods run; one leads. More than one brings a disruption budget and a spread over
    /// nodes. source-controller and source-watcher can have only one, and ignore this under "*".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub replicas: Option<u16>,
    /// Labels for its pods.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_labels: BTreeMap<String, String>,
    /// Annotations for its pods.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_annotations: BTreeMap<String, String>,
    /// Labels that the node must have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// Tolerations, as in a pod.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<PodField>,
    /// Affinity, as in a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<PodField>,
    /// The pod's PriorityClass.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub priority_class_name: String,
    /// Annotations for its ServiceAccount, such as a cloud identity.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub service_account_annotations: BTreeMap<String, String>,
}

impl Tuning {
    /// The key whose settings are for every controller.
    pub const ALL: &str = "*";
}

/// A piece of a pod, passed on as it is. The dry run checks it against the cluster's own schema,
/// which a copy in our CRD would lag behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PodField(pub Map<String, Value>);

impl JsonSchema for PodField {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "PodField".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}
