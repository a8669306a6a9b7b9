//! A Kubernetes object of any kind.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ObjectId;
use crate::tree::{self, items, text};

/// A JSON object with Kubernetes accessors. It dereferences to its [`Value`], and a field that is
/// missing or of the wrong type reads as empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(pub Value);

/// A document that the API server could not address.
#[derive(Debug, thiserror::Error)]
#[error("{0} is missing, or is not a string")]
pub struct InvalidObject(&'static str);

impl Object {
    /// Checks for the three fields that every object needs.
    pub fn validate(&self) -> Result<(), InvalidObject> {
        let required = [("apiVersion", self.api_version()), ("kind", self.kind()), ("metadata.name", self.name())];
        match required.into_iter().find(|(_, value)| value.is_empty()) {
            Some((field, _)) => Err(InvalidObject(field)),
            None => Ok(()),
        }
    }

    /// The group and the version, as in `apps/v1`.
    pub fn api_version(&self) -> &str {
        text(&self["apiVersion"])
    }

    /// The API group. It is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    /// The API version, without the group.
    pub fn version(&self) -> &str {
        let api_version = self.api_version();
        api_version.split_once('/').map_or(api_version, |(_, version)| version)
    }

    /// The kind, such as `Deployment`.
    pub fn kind(&self) -> &str {
        text(&self["kind"])
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.meta("name")
    }

    /// The object's namespace. It is empty if it names none.
    pub fn namespace(&self) -> &str {
        self.meta("namespace")
    }

    /// The UID that the API server gave it.
    pub fn uid(&self) -> &str {
        self.meta("uid")
    }

    /// The version of this copy, for preconditions.
    pub fn resource_version(&self) -> &str {
        self.meta("resourceVersion")
    }

    /// The generation of its spec, for the kinds that count one.
    pub fn generation(&self) -> Option<i64> {
        self["metadata"]["generation"].as_i64()
    }

    /// Whether it is being deleted.
    pub fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_empty()
    }

    /// Of a CRD: the entry of `spec.versions` that objects are stored in, or null.
    pub fn storage_version(&self) -> &Value {
        items(&self["spec"]["versions"]).iter().find(|version| version["storage"] == true).unwrap_or(&Value::Null)
    }

    /// The finalizers that hold up its deletion.
    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        items(&self["metadata"]["finalizers"]).iter().map(text)
    }

    /// Its group, kind, namespace and name.
    pub fn id(&self) -> ObjectId {
        ObjectId::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    /// The value of an annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    /// The entry of `status.conditions` with this type.
    pub fn condition(&self, kind: &str) -> Option<&Value> {
        items(&self["status"]["conditions"]).iter().find(|condition| condition["type"] == kind)
    }

    /// Whether the condition of this type has this status.
    pub fn has_condition(&self, kind: &str, status: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition["status"] == status)
    }

    /// Sets `metadata.name`.
    pub fn set_name(&mut self, name: &str) {
        tree::set(self, &["metadata"], "name", name);
    }

    /// Sets `metadata.namespace`.
    pub fn set_namespace(&mut self, namespace: &str) {
        tree::set(self, &["metadata"], "namespace", namespace);
    }

    /// Sets one label.
    pub fn set_label(&mut self, key: &str, value: &str) {
        tree::set(self, &["metadata", "labels"], key, value);
    }

    /// Sets one annotation.
    pub fn set_annotation(&mut self, key: &str, value: &str) {
        tree::set(self, &["metadata", "annotations"], key, value);
    }

    fn meta(&self, key: &str) -> &str {
        text(&self["metadata"][key])
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}
