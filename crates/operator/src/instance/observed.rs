//! The facts about the cluster that the decisions of a pass rest on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use flux_operator_cluster::Resource;
use flux_operator_health::Health;
use flux_operator_manifest::ObjectId;
use semver::Version;

use super::policy::Kept;
use super::root::moves::Decision;
use super::root::pair::RootPair;
use super::volume::VolumeState;
use crate::messages::{Findings, Reassignment};

#[derive(Default)]
pub struct Observed {
    /// The health of each of the render's Deployments that exists.
    pub deployments: BTreeMap<ObjectId, Health>,
    pub has_listed_pods: bool,
    /// Whether a controller that is being replaced may still write, in its old API version.
    pub may_have_old_pods: bool,
    /// What has become of the volume on the host network.
    pub volume: Option<VolumeState>,
    /// The CRDs that still carry API versions which the render has dropped.
    pub bridged_crds: Vec<String>,
    /// The served kinds that shards reconcile. `None` until the CRDs have been listed.
    pub shardable_kinds: Option<Vec<Resource>>,
    /// The release of the CRDs, if they came with a canary.
    pub crds_ahead: Option<Version>,
    /// The root objects in the cluster.
    pub root: RootPair,
    /// The applied render's root objects, if the cluster has them as they are wanted.
    pub written_root: Option<RootPair>,
    /// The last decision about an unfinished move of the root.
    pub root_move: Option<Decision>,
    pub has_config_map_from_flux: bool,
    /// The objects that the render lacks, and why each stays.
    pub kept: BTreeMap<ObjectId, Kept>,
    pub contests: Vec<Contest>,
    /// Each field that admission has changed, in words.
    pub altered: Vec<String>,
    /// The namespaces that have changed shard since the last pass.
    pub reassigned: Vec<Reassignment>,
    /// The shards that the assigner was last told are ready.
    pub ready_shards: BTreeSet<String>,
    pub findings: Findings,
}

/// An object that another writer keeps changing back.
pub struct Contest {
    pub id: ObjectId,
    pub managers: Vec<String>,
    pub next_look: Instant,
}
