//! `spec.sharding`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_KEY: &str = "sharding.fluxcd.io/key";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sharding {
    /// The label whose value names an object's shard. Objects without it go to the main
    /// controllers.
    #[serde(default = "default_key")]
    pub key: String,

    /// The shards' names. Each runs its own copy of every controller but notification-controller.
    #[schemars(length(min = 1))]
    pub shards: Vec<String>,

    /// Whether each shard's source-controller gets a volume like the one in spec.storage. The
    /// default is ephemeral.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<ShardStorage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ShardStorage {
    Ephemeral,
    Persistent,
}

impl Sharding {
    pub fn key(&self) -> &str {
        super::or_default(&self.key, DEFAULT_KEY)
    }

    pub fn is_persistent(&self) -> bool {
        self.storage == Some(ShardStorage::Persistent)
    }
}

fn default_key() -> String {
    DEFAULT_KEY.into()
}
