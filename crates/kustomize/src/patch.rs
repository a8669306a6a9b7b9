//! One entry of `patches`: telling its two forms apart, and applying it to its targets.

use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};
use serde_json::Value;

use crate::error::{Error, MAX_PATCH_BYTES};
use crate::merge::merge;
use crate::merge_keys::Shape;
use crate::resource::Address;
use crate::scalars::{drop_spelling, keep_spelling, parse_trimmed, scalar_text};
use crate::size::{Growth, Size};
use crate::{Resource, Target, json6902};

/// What a valid patch did.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// It was applied to at least one object.
    Applied,
    /// The target selects no object, for the reason given.
    MatchedNothing(String),
}

/// Applies one patch. After an error, `resources` is left half patched.
pub fn apply_patch(resources: &mut Vec<Resource>, patch: &str, target: Option<Target<'_>>) -> Result<Outcome, Error> {
    let patch = Patch::parse(patch, target.is_some())?;
    let mut in_all = resources.iter().map(|resource| resource.added).sum();
    let Some(target) = target else {
        let Patch::Merge(documents) = patch else { return Err(Error::NoTarget) };
        for document in &documents {
            let index = find_named(resources, document)?;
            if !merge_into(&mut resources[index], document, &mut in_all)? {
                resources.remove(index);
            }
        }
        return Ok(Outcome::Applied);
    };
    let matcher = target.compile(resources)?;
    if matches!(&patch, Patch::Merge(documents) if documents.len() > 1) {
        return Err(Error::SeveralDocuments);
    }
    if !resources.iter().any(|resource| matcher.matches(resource)) {
        return Ok(Outcome::MatchedNothing(matcher.why_nothing_matches(resources)));
    }
    for mut resource in std::mem::take(resources) {
        if !matcher.matches(&resource) || patch.apply(&mut resource, &mut in_all)? {
            resources.push(resource);
        }
    }
    Ok(Outcome::Applied)
}

enum Patch {
    Json(Vec<Value>),
    Merge(Vec<Object>),
}

impl Patch {
    fn parse(text: &str, has_target: bool) -> Result<Self, Error> {
        if text.len() > MAX_PATCH_BYTES {
            return Err(Error::TooLarge);
        }
        let text = text.trim();
        if text.is_empty() {
            return Err(Error::Empty);
        }
        if text.starts_with('[') {
            // Kustomize takes this for JSON, not for a YAML list.
            serde_json::from_str::<Value>(text).map_err(Error::Json)?;
        }
        let mut documents = parse_trimmed(text, Dialect::Kustomize)?;
        if documents.first().is_some_and(Value::is_array) {
            return match parse_trimmed(text, Dialect::Kubectl)?.into_iter().next() {
                Some(Value::Array(operations)) if operations.iter().all(Value::is_object) => Ok(Self::Json(operations)),
                _ => Err(Error::UnknownForm),
            };
        }
        // Kustomize, too, splits documents by their lines.
        let mut texts = text
            .split("\n---")
            .map(|text| text.trim_start_matches("---"))
            .filter(|text| yaml::parse(text, Dialect::Kustomize).is_ok_and(|read| !read.is_empty()));
        for document in &mut documents {
            let written = texts.next().and_then(|text| yaml::as_written(text, document)).unwrap_or_default();
            keep_spelling(document, &written);
            if has_target {
                metadata_to_text(document, &written);
            }
        }
        let documents = yaml::flatten_lists(documents);
        if documents.iter().any(|document| document.kind().is_empty() || scalar_name(document).is_empty()) {
            return Err(Error::UnknownForm);
        }
        Ok(Self::Merge(documents))
    }

    /// Applies the patch to one object, and returns false if that deletes the object.
    fn apply(&self, resource: &mut Resource, in_all: &mut usize) -> Result<bool, Error> {
        match self {
            Self::Json(operations) => {
                resource.remember_address();
                apply_json(resource, operations, in_all).map(|()| true)
            }
            Self::Merge(documents) => documents.first().map_or(Ok(true), |patch| merge_into(resource, patch, in_all)),
        }
    }
}

fn scalar_name(document: &Object) -> String {
    Some(&document["metadata"]["name"]).filter(|name| !name.is_null()).map(scalar_text).unwrap_or_default()
}

/// With a target, kustomize reads labels and annotations as text, even a null. An empty or null
/// section then changes nothing.
fn metadata_to_text(document: &mut Value, written: &Value) {
    for section in ["labels", "annotations"] {
        if let Some(Value::Object(mut entries)) = tree::remove(document, "/metadata", section)
            && !entries.is_empty()
        {
            for (key, value) in &mut entries {
                let spelled = written["metadata"][section].get(key).filter(|_| value.is_null());
                *value = scalar_text(spelled.unwrap_or(value)).into();
            }
            tree::set(document, &["metadata"], section, entries);
        }
    }
}

fn find_named(resources: &[Resource], patch: &Object) -> Result<usize, Error> {
    let address = Address::of(patch);
    let is_named =
        |resource: &Resource| resource.object.api_version() == patch.api_version() && resource.ever_at(&address);
    let mut found = (0..resources.len()).filter(|&index| is_named(&resources[index]));
    match (found.next(), found.next()) {
        (Some(index), None) => Ok(index),
        (Some(_), Some(_)) => Err(Error::Ambiguous(patch.id())),
        (None, _) if patch.namespace().is_empty() => {
            Err(Error::NoSuchObject(patch.id(), "check its apiVersion and name, or add a target"))
        }
        (None, _) => Err(Error::NoSuchObject(
            patch.id(),
            "controllers get their namespace after the patches, so leave it out or add a target",
        )),
    }
}

/// A merge never changes what an object is called. False where it deletes the object.
fn merge_into(
    Resource { object, added, .. }: &mut Resource,
    patch: &Object,
    in_all: &mut usize,
) -> Result<bool, Error> {
    let (id, api_version, shape) = (object.id(), object.api_version().to_owned(), Shape::of(object));
    Growth { of_object: added, in_all }.add(Size::of(patch)).map_err(|problem| Error::Failed(id.clone(), problem))?;
    let merged = merge(Some(object.take()), Some(patch), shape, None);
    let Some(merged) = merged.map_err(|conflict| Error::Failed(id.clone(), conflict.to_string()))? else {
        return Ok(false);
    };
    *object = Object(merged);
    tree::set(object, &[], "apiVersion", api_version);
    tree::set(object, &[], "kind", id.kind);
    object.set_name(&id.name);
    match id.namespace.as_str() {
        "" => drop(tree::remove(object, "/metadata", "namespace")),
        namespace => object.set_namespace(namespace),
    }
    tidy_annotations(object);
    drop_spelling(object);
    Ok(true)
}

fn apply_json(
    Resource { object, added, .. }: &mut Resource,
    operations: &[Value],
    in_all: &mut usize,
) -> Result<(), Error> {
    let id = object.id();
    // Kustomize keeps its own annotations during a build, so users' patches assume that the map exists.
    tree::map_at(object, &["metadata", "annotations"]);
    json6902::apply(object, operations, &mut Growth { of_object: added, in_all })
        .map_err(|problem| Error::Failed(id.clone(), problem))?;
    object.validate().map_err(|problem| Error::Failed(id, format!("after the patch {problem}")))?;
    tidy_annotations(object);
    Ok(())
}

fn tidy_annotations(object: &mut Object) {
    if let Some(Value::Object(mut annotations)) = tree::remove(object, "/metadata", "annotations")
        && !annotations.is_empty()
    {
        annotations.values_mut().for_each(|value| *value = scalar_text(value).into());
        tree::set(object, &["metadata"], "annotations", annotations);
    }
}
