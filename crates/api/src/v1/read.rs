//! From an untyped object to a valid FluxInstance.

use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};
use kube::core::ObjectMeta;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::settings::stated_policy;
use super::{FieldError, FluxInstance, FluxInstanceSpec, Patch, is_suspended};
use crate::GROUP;

/// What to do with a field that this version does not know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnknownFields {
    /// Refuses the field, as kubectl does. This suits a user's file, where it is a mistake.
    Refuse,
    /// Ignores the field. This suits a stored object, whose CRD may be newer than this program.
    Ignore,
}

impl FluxInstance {
    /// Whether the object claims to be a FluxInstance.
    pub fn describes(object: &Object) -> bool {
        object.id().is(GROUP, "FluxInstance")
    }

    /// Defaults and validates an object as the API server would, and checks what its rules cannot.
    /// The status is left out.
    pub fn read(object: &Object, unknown: UnknownFields) -> Result<Self, FieldError> {
        let (metadata, spec) = read_parts(object, unknown)?;
        let instance = Self { metadata, spec, status: None };
        instance.validate()?;
        if !is_suspended(object) {
            stated_policy(object)?;
        }
        Ok(instance)
    }

    /// The paths of the spec's fields that this version does not know. It stops at a value of the wrong type.
    pub fn unknown_fields(object: &Object) -> Vec<String> {
        let (mut spec, mut found) = (object["spec"].clone(), Vec::new());
        tree::drop_nulls(&mut spec);
        let note = |path: serde_ignored::Path<'_>| found.push(format!("spec{}", spell(&path)));
        let _: Result<FluxInstanceSpec, _> = serde_ignored::deserialize(&spec, note);
        found
    }
}

pub(crate) fn read_parts<Spec: DeserializeOwned>(
    object: &Object,
    unknown: UnknownFields,
) -> Result<(ObjectMeta, Spec), FieldError> {
    FieldError::unless(object.version() == "v1", "apiVersion", format!("must be {GROUP}/v1"))?;
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    let stray = object.as_object().into_iter().flatten().find(|(key, _)| !known.contains(&key.as_str()));
    if let (Some((key, _)), UnknownFields::Refuse) = (stray, unknown) {
        return Err(unknown_field(key));
    }
    Ok((read_section(object, "metadata", unknown)?, read_section(object, "spec", unknown)?))
}

fn read_section<T: DeserializeOwned>(object: &Object, section: &str, unknown: UnknownFields) -> Result<T, FieldError> {
    FieldError::unless(object[section].is_object(), section, "is required, and must be a map")?;
    read_value(object[section].clone(), section, unknown)
}

impl Patch {
    /// Reads a YAML list like `spec.kustomize.patches`, or a map with that list under `patches`.
    pub fn read_list(field: &str, text: &str) -> Result<Vec<Self>, FieldError> {
        let mut patches = Vec::new();
        for document in yaml::parse(text, Dialect::Kubectl).map_err(|error| FieldError::new(field, error))? {
            let list = document.get("patches").cloned().unwrap_or(document);
            FieldError::unless(list.is_array(), field, "must be a list of entries with a patch and a target")?;
            patches.extend(read_value::<Vec<Self>>(list, field, UnknownFields::Refuse)?);
        }
        Ok(patches)
    }
}

fn read_value<T: DeserializeOwned>(mut value: Value, section: &str, unknown: UnknownFields) -> Result<T, FieldError> {
    tree::drop_nulls(&mut value);
    read_with_nulls(&value, section, unknown)
}

pub(crate) fn read_with_nulls<T: DeserializeOwned>(
    value: &Value,
    section: &str,
    unknown: UnknownFields,
) -> Result<T, FieldError> {
    let mut stray = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        stray.get_or_insert_with(|| format!("{section}{}", spell(&path)));
    };
    let result = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note));
    // A misspelt field is the better explanation of a missing one.
    if let (Some(path), UnknownFields::Refuse) = (stray, unknown) {
        return Err(unknown_field(&path));
    }
    result.map_err(|error| {
        let path = format!("{section}.{}", error.path()).replace(".[", "[");
        let problem = error.inner().to_string();
        let hint = if problem.ends_with("expected a string") { "; put the value in quotes" } else { "" };
        FieldError::new(path.trim_end_matches('.'), format!("{problem}{hint}"))
    })
}

fn spell(path: &serde_ignored::Path<'_>) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", spell(parent)),
        Path::Map { parent, key } => format!("{}.{key}", spell(parent)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => spell(parent),
    }
}

fn unknown_field(path: &str) -> FieldError {
    FieldError::new(path, "unknown field; check its spelling, case and indentation")
}
