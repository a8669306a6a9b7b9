//! The objects that we may have created, and so may delete.

use std::collections::BTreeMap;

use flux_operator_api::instance::{self, InventoryEntry};
use flux_operator_apply::DesiredSet;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

/// Each object's API version. An object enters before it is applied and leaves after it is
/// deleted, so being killed in between loses track of nothing.
#[derive(Clone, Debug, Default)]
pub struct Inventory(BTreeMap<ObjectId, String>);

impl Inventory {
    pub fn of(instance: &Object) -> Self {
        let entry = |entry: &serde_json::Value| {
            Some((ObjectId::from_inventory(text(&entry["id"]))?, text(&entry["v"]).to_owned()))
        };
        Self(items(&instance["status"]["inventory"]["entries"]).iter().filter_map(entry).collect())
    }

    pub fn add(&mut self, objects: &DesiredSet) {
        self.0.extend(objects.iter().map(|desired| (desired.id.clone(), desired.version.clone())));
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.0.contains_key(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &ObjectId> {
        self.0.keys()
    }

    pub fn remove(&mut self, id: &ObjectId) {
        self.0.remove(id);
    }

    /// Each object and its version, those that need others first.
    pub fn in_deletion_order(&self) -> Vec<(ObjectId, String)> {
        let mut entries: Vec<_> = self.0.clone().into_iter().collect();
        // The root Kustomization goes before its source.
        entries.sort_by_key(|(id, _)| (std::cmp::Reverse(id.apply_rank()), id.kind != "Kustomization"));
        entries
    }

    pub fn to_status(&self) -> Option<instance::Inventory> {
        let entries = self.0.iter().map(|(id, version)| InventoryEntry { id: id.to_inventory(), v: version.clone() });
        (!self.0.is_empty()).then(|| instance::Inventory { entries: entries.collect() })
    }
}
