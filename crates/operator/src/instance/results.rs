//! What each step of a pass has done. The status is made from these.

use std::time::Instant;

use flux_operator_api::v1::DeletionPolicy;
use flux_operator_manifest::ObjectId;

use crate::failure::Failure;

pub struct Results {
    pub change: Proposed,
    pub applied: Applied,
    pub rollout: RolloutResult,
    /// When a root sync that does not fetch will be given up. Giving it up is a failure.
    pub root: Result<Option<Instant>, Failure>,
}

/// Where the spec stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The applied render is the spec's.
    Applied,
    /// The applied render is the spec's, unless the poll that is under way finds a new artifact.
    Checking,
    /// The applied render was the spec's before a restart, and its ConfigMaps have not been read since.
    Reading,
    /// The spec cannot be rendered until its artifact and its ConfigMaps are here.
    Fetching,
}

pub struct Proposed {
    pub progress: Result<Progress, Failure>,
    /// Set if a new render has become the applied one.
    pub accepted: Option<Accepted>,
    /// Set by a render: the distribution's newest release, if it is newer than the rendered one.
    pub newer: Option<semver::Version>,
}

impl Proposed {
    pub fn unrendered(progress: Result<Progress, Failure>) -> Self {
        Self { progress, accepted: None, newer: None }
    }
}

#[derive(Default)]
pub struct Accepted {
    pub revision: String,
    /// Whether the render before it was still rolling out.
    pub has_interrupted: bool,
    /// What became of each Helm release that had installed Flux.
    pub helm_notes: Vec<String>,
    /// The protections that the root sync gives up.
    pub protections_lost: Vec<String>,
}

pub struct Applied {
    /// The outcome of applying the render.
    pub result: Result<(), Failure>,
    /// The outcome of pruning, and of the other writes that have no bearing on the controllers.
    pub rest: Result<(), Failure>,
    pub writes: Vec<flux_operator_apply::Applied>,
    pub deleted: Vec<ObjectId>,
    /// The Deployments and pods that must be gone before the main controllers start.
    pub awaited: Vec<ObjectId>,
}

pub enum RolloutResult {
    /// The controllers are not healthy, and nothing was done about it.
    Waiting,
    /// The controllers are healthy, and that could not be stored.
    Failed(Failure),
    /// The controllers are healthy, and this is how far the migration has got.
    Migration(Result<Migration, Failure>),
    RolledBack(Failure),
    RollbackUnsafe(Failure),
}

#[derive(Debug, PartialEq)]
pub enum Migration {
    Done,
    /// `spec.migrateResources` is false, so these CRDs keep their old versions.
    Disabled(String),
    AwaitingOldPods,
    /// Objects are being read, in case an earlier upgrade left stale managedFields.
    Checking,
    /// Objects are being rewritten. The text says how many.
    Rewriting(String),
}

/// How far the deletion of an instance has got.
pub enum Removal {
    Awaiting(String),
    Done(Departure),
}

pub struct Departure {
    pub policy: DeletionPolicy,
    /// Why Flux stays although the policy does not ask for that.
    pub cause: Option<String>,
    pub was_moving: bool,
    /// The root objects that Git still may not write.
    pub withheld: Vec<ObjectId>,
}
