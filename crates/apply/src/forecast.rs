//! What an apply would make of an object whose fields are first taken from other managers.
//!
//! A dry run cannot follow another, so the API server alone cannot tell. It merges; the fields that
//! the takeover lets go are removed here; and a second dry run adds the defaults and admits the result.

use flux_operator_cluster::{Collection, Error, Patch};
use flux_operator_manifest::{Object, tree};
use serde_json::{Value, json};

use crate::fields;

/// Who owns what, once the takeover is done and before the apply.
pub struct Owners {
    taken: Value,
    others: Value,
    manager: &'static str,
}

impl Owners {
    /// `is_taken` picks the entries of managedFields that are, or become, those of `manager`.
    pub fn new(manager: &'static str, entries: &[Value], is_taken: impl Fn(&Value) -> bool) -> Self {
        // An object's name and UID have no owner, and stay.
        let (mut taken, mut others) = (json!({}), json!({"f:metadata": {}}));
        for entry in entries {
            fields::union(if is_taken(entry) { &mut taken } else { &mut others }, &entry["fieldsV1"]);
        }
        Self { taken, others, manager }
    }

    /// Turns the answer to a dry run of the apply into the result that the real apply would have.
    pub async fn correct(&self, objects: &Collection<'_>, live: &Object, merged: Object) -> Result<Object, Error> {
        let mut held = self.others.clone();
        let applied = fields::entries(&merged).iter().filter(|entry| fields::is_apply_by(entry, self.manager));
        applied.for_each(|entry| fields::union(&mut held, &entry["fieldsV1"]));
        let mut pruned = merged.clone();
        fields::remove_abandoned(&mut pruned, &self.taken, &held);
        if pruned == merged { Ok(merged) } else { admit(objects, live, pruned).await }
    }

    /// The result as far as it can be told with no API server: it has no defaults, and lists are
    /// replaced whole.
    pub(crate) fn estimate(&self, live: &Object, body: &Value) -> Object {
        let mut result = live.clone();
        fields::remove_abandoned(&mut result, &self.taken, &self.others);
        json_patch::merge(&mut result, body);
        result
    }
}

/// A dry run that makes `live` into `wanted`.
pub(crate) async fn admit(objects: &Collection<'_>, live: &Object, mut wanted: Object) -> Result<Object, Error> {
    for key in ["managedFields", "resourceVersion", "generation"] {
        tree::set(&mut wanted, &["metadata"], key, live["metadata"][key].clone());
    }
    objects.clone().dry_run().patch(live.name(), Patch::Merge(merge_patch(live, &wanted))).await
}

fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Some(old), Some(new)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let differing = old.keys().chain(new.keys()).filter(|key| from[key] != to[key]);
    differing.map(|key| (key.clone(), merge_patch(&from[key], &to[key]))).collect()
}
