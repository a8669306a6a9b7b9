//! Labels, annotations and finalizers that carry meaning.

pub use flux_operator_manifest::CRD_AHEAD;

/// Holds an instance until Flux is uninstalled.
pub const FINALIZER: &str = "fluxcd.controlplane.io/finalizer";
/// What Flux's controllers put on their own objects.
pub const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";

/// With [`OWNER_NAMESPACE`], the labels that mark an object as an instance's.
pub const OWNER_NAME: &str = "fluxcd.controlplane.io/name";
pub const OWNER_NAMESPACE: &str = "fluxcd.controlplane.io/namespace";
/// As a label or an annotation set to `disabled`, stops an object from being deleted.
pub const PRUNE: &str = "fluxcd.controlplane.io/prune";
pub const PROFILE: &str = "fluxcd.controlplane.io/profile";
/// On events: the revision that they are about.
pub const REVISION: &str = "fluxcd.controlplane.io/revision";
/// On pods: a digest of the certificates that they were started with.
pub const TRUST_BUNDLE: &str = "fluxcd.controlplane.io/trustBundle";
pub const SHARD_ROLE: &str = "sharding.fluxcd.io/role";

pub const RECONCILE: &str = "fluxcd.controlplane.io/reconcile";
pub const RECONCILE_EVERY: &str = "fluxcd.controlplane.io/reconcileEvery";
pub const RECONCILE_ARTIFACT_EVERY: &str = "fluxcd.controlplane.io/reconcileArtifactEvery";
pub const RECONCILE_TIMEOUT: &str = "fluxcd.controlplane.io/reconcileTimeout";
pub const DELETION_POLICY: &str = "fluxcd.controlplane.io/deletionPolicy";
/// Lets an adoption go ahead. Its value names the very losses that are accepted.
pub const ACCEPT_LOSSES: &str = "fluxcd.controlplane.io/acceptLosses";
/// Lets a held change of the root sync go ahead. Its value names that one change.
pub const ACCEPT_ROOT_CHANGE: &str = "fluxcd.controlplane.io/acceptRootChange";
pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
pub const FORCE_AT: &str = "reconcile.fluxcd.io/forceAt";

pub const COMPONENT: &str = "app.kubernetes.io/component";
pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const PART_OF: &str = "app.kubernetes.io/part-of";
pub const VERSION: &str = "app.kubernetes.io/version";
