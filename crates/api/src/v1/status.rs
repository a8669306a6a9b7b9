//! `status`.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SpiffeStatus;
use crate::condition::{Condition, whole_seconds};
use crate::duration;

const HISTORY_LENGTH: usize = 5;

/// What the operator has done, and how it went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct FluxInstanceStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// Ready sums up. The others tell which part is at fault, or warn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,

    /// The Flux version and digest of the newest render.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_attempted_revision: String,

    /// The Flux version and digest of the last render whose controllers became healthy.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_applied_revision: String,

    /// The digest of the artifact in use.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_artifact_revision: String,

    /// The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_reconcile_at: String,

    /// The last value of the annotation reconcile.fluxcd.io/forceAt that was acted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_handled_force_at: String,

    /// The controllers' images.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<ComponentImage>,

    /// The SPIFFE settings that the controllers have been given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spiffe: Option<SpiffeStatus>,

    /// The main controllers and each shard. The counts are those of the last FluxReport.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<ShardStatus>,

    /// The objects that the operator may have created, and so may delete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,

    /// The last five outcomes, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Snapshot>,
}

/// The image of one controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ComponentImage {
    /// The controller.
    pub name: String,
    /// The image without tag or digest.
    pub repository: String,
    /// The image's tag.
    pub tag: String,
    /// The image's digest, where it is pinned.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

/// The state of one shard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShardStatus {
    /// Its name, or (main).
    pub name: String,
    /// Its Flux version.
    pub version: String,
    /// Whether all its controllers are available.
    pub ready: bool,
    /// How many namespaces are assigned to it, or have objects in it.
    pub namespaces: i64,
    /// How many Flux objects it reconciles.
    pub objects: i64,
    /// How many of them are failing.
    pub failing: i64,
}

/// The objects that the operator may have created.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inventory {
    /// One entry for each object.
    pub entries: Vec<InventoryEntry>,
}

/// One object of the inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InventoryEntry {
    /// The namespace, name, group and kind, joined by underscores.
    pub id: String,
    /// The API version, without the group.
    pub v: String,
}

/// One outcome of one render.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// The digest of the render.
    pub digest: String,
    /// When this render first had this outcome.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first_reconciled: Timestamp,
    /// When it last did.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_reconciled: Timestamp,
    /// How long that took.
    pub last_reconciled_duration: String,
    /// The outcome: the reason of the Ready condition.
    pub last_reconciled_status: String,
    /// How often this render had this outcome.
    pub total_reconciliations: i64,
    /// For an instance the Flux version, and for a set how many inputs, resources and steps it had.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
}

impl Snapshot {
    /// An outcome that has happened once, at `now`.
    pub fn new(
        digest: &str,
        outcome: &str,
        took: Duration,
        now: Timestamp,
        metadata: BTreeMap<String, String>,
    ) -> Self {
        Self {
            digest: digest.into(),
            first_reconciled: whole_seconds(now),
            last_reconciled: whole_seconds(now),
            last_reconciled_duration: duration::format(Duration::new(took.as_secs(), took.subsec_millis() * 1_000_000)),
            last_reconciled_status: outcome.into(),
            total_reconciliations: 1,
            metadata,
        }
    }

    /// Puts it at the front of a history, joined with the entry of the same render and outcome.
    pub fn count_in(mut self, history: &mut Vec<Self>) {
        let is_same =
            |entry: &Self| entry.digest == self.digest && entry.last_reconciled_status == self.last_reconciled_status;
        if let Some(earlier) = history.iter().position(is_same).map(|index| history.remove(index)) {
            self.first_reconciled = earlier.first_reconciled;
            self.total_reconciliations = earlier.total_reconciliations.saturating_add(1);
        }
        history.insert(0, self);
        history.truncate(HISTORY_LENGTH);
    }
}

impl ComponentImage {
    /// `repository:tag`, and `@digest` where it is pinned.
    pub fn reference(&self) -> String {
        match self.digest.as_str() {
            "" => format!("{}:{}", self.repository, self.tag),
            digest => format!("{}:{}@{digest}", self.repository, self.tag),
        }
    }
}
