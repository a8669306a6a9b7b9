//! `spec.sharding`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Component, Size, Tuning};

pub(crate) const DEFAULT_KEY: &str = "sharding.fluxcd.io/key";

/// Further sets of controllers, and how objects are divided among them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Sharding {
    /// The label whose value names an object's shard. Objects without it go to the main
    /// controllers.
    #[serde(default = "default_key")]
    pub key: String,

    /// The shards' names. Each runs its own copy of every controller but notification-controller,
    /// unless overrides says otherwise.
    #[schemars(length(min = 1))]
    pub shards: Vec<String>,

    /// Whether each shard's source-controller gets a volume like the one in spec.storage. The
    /// default is ephemeral.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<ShardStorage>,

    /// Whether the label on a namespace reaches the Flux objects in it. An object's own label wins.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub assign_namespaces: bool,

    /// How single shards differ from the main controllers, by shard.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, ShardOverride>,
}

/// How one shard differs from the main controllers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ShardOverride {
    /// A Flux version or a range, within one minor of the main one. CRDs cannot be canaried: the
    /// whole cluster gets those of the newest version in use, and keeps them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The controllers to run, from among spec.components. Empty means all that can have shards.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Component>,
    /// The namespaces whose Flux objects go to this shard, whatever label each namespace has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// In place of spec.cluster.size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Settings for single controllers, applied over those of spec.controllers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub controllers: BTreeMap<String, Tuning>,
}

/// Where a shard's source-controller keeps its artifacts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")] // The field's own description is kept.
pub enum ShardStorage {
    /// In a folder that goes with the pod.
    Ephemeral,
    /// On a volume of its own.
    Persistent,
}

impl Sharding {
    /// The flags whose value differs from shard to shard, and so cannot be set for a whole controller.
    pub const OWN_FLAGS: [&str; 2] = ["--watch-label-selector", "--storage-adv-addr"];

    /// The label whose value names an object's shard.
    pub fn key(&self) -> &str {
        super::or_default(&self.key, DEFAULT_KEY)
    }

    /// The shard of each namespace that is listed under `overrides`.
    pub fn listed_namespaces(&self) -> BTreeMap<String, String> {
        let listed =
            self.overrides.iter().flat_map(|(shard, own)| own.namespaces.iter().map(move |name| (name, shard)));
        listed.map(|(name, shard)| (name.clone(), shard.clone())).collect()
    }

    /// Whether each shard's source-controller has a volume.
    pub fn is_persistent(&self) -> bool {
        self.storage == Some(ShardStorage::Persistent)
    }
}

pub(crate) fn default_key() -> String {
    DEFAULT_KEY.into()
}
