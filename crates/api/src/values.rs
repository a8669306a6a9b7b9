//! The parts that ResourceSets and their input providers share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use flux_operator_manifest::names::{is_label_key, is_label_value};
use flux_operator_manifest::{LabelSelector, Object, tree};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::FieldError;
use crate::v1::UnknownFields;
use crate::v1::read::read_with_nulls;

/// The pattern of a duration in a field.
pub(crate) const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

/// One input set: any values, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct Values(pub Map<String, Value>);

/// A key whose value is null is left out, as the API server leaves it out.
impl From<Map<String, Value>> for Values {
    fn from(mut values: Map<String, Value>) -> Self {
        values.retain(|_, value| !value.is_null());
        Self(values)
    }
}

impl JsonSchema for Values {
    fn schema_name() -> Cow<'static, str> {
        "Values".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": {"x-kubernetes-preserve-unknown-fields": true}})
    }
}

/// A label selector. With no term it matches everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct LabelTerms {
    /// Labels that must have these values.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Vec<LabelRequirement>,
}

/// A requirement on one label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LabelRequirement {
    /// The label.
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: String,
    /// The values, for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Vec<String>,
}

impl LabelTerms {
    /// The selector as kubectl takes it. The error says what is wrong with a term.
    pub fn to_text(&self) -> Result<String, String> {
        let equal = self.match_labels.iter().map(|(key, value)| (key, "In", std::slice::from_ref(value)));
        let further = self.match_expressions.iter().map(|term| (&term.key, term.operator.as_str(), &term.values[..]));
        let write = |(key, operator, values): (&String, &str, &[String])| match (operator, values.join(",")) {
            _ if !is_label_key(key) => Err(format!("{key:?} is not a label key")),
            _ if !values.iter().all(|value| is_label_value(value)) => {
                Err(format!("{key} has a value that no label may have"))
            }
            ("In" | "NotIn", set) if !values.is_empty() => Ok(format!("{key} {} ({set})", operator.to_lowercase())),
            ("Exists", _) if values.is_empty() => Ok(key.clone()),
            ("DoesNotExist", _) if values.is_empty() => Ok(format!("!{key}")),
            _ => Err(format!("{key} needs In or NotIn with values, or Exists or DoesNotExist with none")),
        };
        Ok(equal.chain(further).map(write).collect::<Result<Vec<_>, _>>()?.join(","))
    }

    /// A test of whether an object's labels match.
    pub fn matcher(&self) -> Result<impl Fn(&Object) -> bool + use<>, String> {
        let selector = LabelSelector::parse(&self.to_text()?)?;
        Ok(move |object: &Object| selector.matches(|key| object.label(key).map(Into::into)))
    }
}

/// Reads a spec. A null counts as absent, except inside the user's own values and templates.
pub(crate) fn read_spec<T: DeserializeOwned>(object: &Object, unknown: UnknownFields) -> Result<T, FieldError> {
    fn drop_nulls(value: &mut Value) {
        let Some(fields) = value.as_object_mut() else {
            return tree::items_mut(value, "").iter_mut().for_each(drop_nulls);
        };
        fields.retain(|_, field| !field.is_null());
        let is_ours = |name: &str| !["inputs", "resources", "defaultValues"].contains(&name);
        fields.iter_mut().filter(|(name, _)| is_ours(name)).for_each(|(_, field)| drop_nulls(field));
    }
    FieldError::unless(object["spec"].is_object(), "spec", "is required, and must be a map")?;
    let mut spec = object["spec"].clone();
    drop_nulls(&mut spec);
    read_with_nulls(&spec, "spec", unknown)
}
