//! What the reconcile, the report and the shard assigner tell each other. None of them imports another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use flux_operator_cluster::Resource;
use flux_operator_manifest::ObjectId;
use tokio::sync::watch;

use crate::shards::{Layout, ShardReport};

/// What the report and the assigner have found that belongs in the instance's status.
#[derive(Clone, Default, PartialEq)]
pub struct Findings {
    pub foreign_controllers: Vec<ObjectId>,
    pub is_openshift: bool,
    pub shards: Arc<ShardReport>,
    pub assignment: AssignmentProgress,
}

/// Changes a channel's value, and wakes its receivers only if it then differs.
pub fn update<T: Clone + PartialEq>(channel: &watch::Sender<T>, change: impl FnOnce(&mut T)) {
    channel.send_if_modified(|value| {
        let before = value.clone();
        change(value);
        *value != before
    });
}

/// What the reconcile wants of the assigner. There is none while the instance is missing, suspended or being deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct AssignmentConfig {
    pub layout: Layout,
    /// Whether the label on a namespace chooses its shard.
    pub follows_labels: bool,
    /// The shard of each namespace that the spec lists. It wins over the label.
    pub listed: BTreeMap<String, String>,
    /// The shards that can take objects now.
    pub ready: BTreeSet<String>,
    pub kinds: Vec<Resource>,
    /// Whether the last report saw labels of ours.
    pub has_leftovers: bool,
}

impl AssignmentConfig {
    /// The shard label, if namespaces are assigned.
    pub fn key(&self) -> Option<&str> {
        self.layout.key.as_deref().filter(|_| self.follows_labels || !self.listed.is_empty())
    }
}

/// How far the assigner has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AssignmentProgress {
    #[default]
    Done,
    UnderWay,
    /// Objects wait for this shard to become ready.
    Waiting(String),
    Failed(String),
}

/// A namespace that has been given another shard.
#[derive(Debug, PartialEq)]
pub struct Reassignment {
    pub namespace: String,
    pub from: String,
    pub to: String,
}
