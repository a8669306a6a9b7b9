//! The conditions of an instance, beside `Ready`, health and the warnings of a render.

use flux_operator_api::condition::ConditionStatus::{self, False, True, Unknown};

use crate::failure::Reason;
use crate::rights;

/// A condition without its message.
#[derive(Clone, Copy)]
pub struct Row {
    pub kind: &'static str,
    pub status: ConditionStatus,
    pub reason: &'static str,
    /// Whether a Warning event is recorded when a condition of this type first appears.
    pub is_warning: bool,
}

const fn note(kind: &'static str, status: ConditionStatus, reason: &'static str) -> Row {
    Row { kind, status, reason, is_warning: false }
}

const fn warning(kind: &'static str, status: ConditionStatus, reason: &'static str) -> Row {
    Row { kind, status, reason, is_warning: true }
}

pub const DEFAULT_USED: Row = warning("AnnotationsValid", False, "DefaultUsed");
pub const UNKNOWN_FIELDS: Row = note("SpecUnderstood", False, "UnknownFields");
pub const FETCHED: Row = note("ArtifactReady", True, "Fetched");
pub const USING_COPY: Row = note("ArtifactReady", False, "UsingLastGoodCopy");
pub const USING_OWN: Row = note("ArtifactReady", False, "UsingOwnRelease");
pub const NO_COPY: Row = note("ArtifactReady", False, Reason::ArtifactFailed.as_str());
pub const PINNED: Row = note("HostNetwork", True, "Pinned");
pub const VOLUME_MOUNTED: Row = note("VolumeReady", True, "Mounted");
pub const VOLUME_NOT_BOUND: Row = note("VolumeReady", False, "NotBound");
pub const VOLUME_ELSEWHERE: Row = note("VolumeReady", False, "OnAnotherNode");
pub const VOLUME_NOT_MOUNTED: Row = note("VolumeReady", False, "NotMounted");
pub const RIGHTS_MISSING: Row = warning(rights::CONDITION, False, Reason::MissingRights.as_str());
pub const MIGRATING: Row = note("Migrated", False, "Migrating");
pub const MIGRATION_OFF: Row = note("Migrated", False, "MigrationDisabled");
pub const MIGRATION_FAILED: Row = note("Migrated", False, Reason::MigrationFailed.as_str());
pub const ROLLED_BACK: Row = note("RolledBack", True, "Unhealthy");
pub const ROOT_GIVEN_UP: Row = note("RolledBack", True, "SourceNotFetched");
pub const ROLLBACK_UNSAFE: Row = note("RolledBack", False, "RollbackUnsafe");
pub const PRUNE_HELD: Row = note("PruneHeld", True, "ObjectsDropped");
pub const ROOT_MOVING: Row = note("PruneHeld", Unknown, "Moving");
pub const CRDS_RETAINED: Row = warning("CRDsRetained", True, "ObjectsRemain");
pub const SOURCES_RETAINED: Row = warning("SourcesRetained", True, "StillReferenced");
pub const DRAINING: Row = note("ShardsDraining", True, "ObjectsRemain");
pub const CONTESTED: Row = warning("DriftContested", True, "RepeatedDrift");
pub const ALTERED: Row = warning("AppliedAsWritten", False, "ChangedByAdmission");
pub const WRONG_PLATFORM: Row = warning("PlatformMatched", False, "OpenShift");
pub const UNMANAGED: Row = warning("UnmanagedControllers", True, "NotListed");
pub const SHARDS_READY: Row = note("ShardsReady", True, "Healthy");
pub const CRDS_AHEAD: Row = note("CRDsAhead", True, "Canary");
pub const STRANDED: Row = warning("ObjectsStranded", True, "NoController");
pub const SPLIT: Row = warning("ReferencesSplit", True, "DifferentShards");
pub const ASSIGNED: Row = note("NamespacesAssigned", True, "Assigned");
pub const ASSIGNING: Row = note("NamespacesAssigned", Unknown, "Moving");
pub const AWAITING_SHARD: Row = note("NamespacesAssigned", False, "ShardNotReady");
pub const MOVE_FAILED: Row = note("NamespacesAssigned", False, "MoveFailed");
pub const LABEL_IGNORED: Row = note("NamespacesAssigned", False, "LabelIgnored");

/// The reason of `Ready` while the instance is suspended.
pub const DISABLED: &str = "ReconciliationDisabled";
