//! The objects that an owner may have created, and so may delete.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

use crate::DesiredSet;
use crate::order::stage;

/// Each object's API version. An object enters before it is applied and leaves after it is
/// deleted, so being killed in between loses track of nothing.
#[derive(Clone, Debug, Default)]
pub struct Inventory(BTreeMap<ObjectId, String>);

impl Inventory {
    /// Reads `status.inventory` of an owner.
    pub fn of(owner: &Object) -> Self {
        let entry = |entry: &serde_json::Value| {
            Some((ObjectId::from_inventory(text(&entry["id"]))?, text(&entry["v"]).to_owned()))
        };
        Self(items(&owner["status"]["inventory"]["entries"]).iter().filter_map(entry).collect())
    }

    /// Lists these objects too.
    pub fn add(&mut self, objects: &DesiredSet) {
        self.0.extend(objects.iter().map(|desired| (desired.id.clone(), desired.version.clone())));
    }

    /// Whether the object is listed.
    pub fn contains(&self, id: &ObjectId) -> bool {
        self.0.contains_key(id)
    }

    /// Stops listing the object.
    pub fn remove(&mut self, id: &ObjectId) {
        self.0.remove(id);
    }

    /// Each object and its API version, in the order of their identities.
    pub fn entries(&self) -> impl Iterator<Item = (&ObjectId, &String)> {
        self.0.iter()
    }

    /// Each object and its API version, with dependents before the objects that they need.
    pub fn in_deletion_order(&self) -> Vec<(ObjectId, String)> {
        let mut entries: Vec<_> = self.0.clone().into_iter().collect();
        // A Kustomization goes before its source.
        entries.sort_by_key(|(id, _)| (Reverse(stage(id)), id.kind != "Kustomization"));
        entries
    }
}
