//! One thing that a service has listed.

use std::borrow::Cow;

use flux_operator_manifest::tree::{items, text};
use flux_operator_template::adler32;
use serde_json::{Map, Value};

/// One thing that a service has listed, such as a pull request.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What a filter is matched against.
    pub(crate) name: String,
    /// A list is a fraction of the size of a map, and listings stay in memory.
    values: Vec<(Cow<'static, str>, Value)>,
}

impl Item {
    /// An item with exactly these values. Without an `id` among them, its `id` is the checksum of its name.
    pub fn new(name: impl Into<String>, values: Map<String, Value>) -> Self {
        Self { name: name.into(), values: values.into_iter().map(|(key, value)| (key.into(), value)).collect() }
    }

    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), values: Vec::new() }
    }

    /// Adds a value, unless it is empty.
    pub(crate) fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)) {
            self.values.push((key.into(), value));
        }
        self
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.values.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// What tells it from the others. Unlike an `id`, it is never shared.
    pub(crate) fn key(&self) -> &str {
        self.get("id").map_or(&self.name, text)
    }

    pub(crate) fn id(&self) -> String {
        self.get("id").map_or_else(|| adler32(self.name.as_bytes()).to_string(), |id| text(id).into())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn has_label(&self, label: &str) -> bool {
        self.get("labels").is_some_and(|labels| items(labels).iter().any(|own| own == label))
    }

    pub(crate) fn values(&self) -> Map<String, Value> {
        let values = self.values.iter().map(|(key, value)| (key.to_string(), value.clone()));
        values.chain([("id".into(), self.id().into())]).collect()
    }
}
