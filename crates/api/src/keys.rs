//! Labels, annotations and finalizers that carry meaning.

pub use flux_operator_manifest::CRD_AHEAD;

/// Holds an instance until Flux is uninstalled.
pub const FINALIZER: &str = "fluxcd.controlplane.io/finalizer";
/// What Flux's controllers put on their own objects.
pub const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";

/// With [`OWNER_NAMESPACE`], the labels that mark an object as an instance's.
pub const OWNER_NAME: &str = "fluxcd.controlplane.io/name";
/// The label with the namespace of the instance that owns an object.
pub const OWNER_NAMESPACE: &str = "fluxcd.controlplane.io/namespace";
/// As a label or an annotation set to `disabled`, stops an object from being deleted.
pub const PRUNE: &str = "fluxcd.controlplane.io/prune";
/// The annotation with the size that a controller is tuned for.
pub const PROFILE: &str = "fluxcd.controlplane.io/profile";
/// On events: the revision that they are about.
pub const REVISION: &str = "fluxcd.controlplane.io/revision";
/// On events: a value that is new each time, so that notification-controller takes none for a repeat.
pub const TOKEN: &str = "fluxcd.controlplane.io/token";
/// On pods: a digest of the certificates that they were started with.
pub const TRUST_BUNDLE: &str = "fluxcd.controlplane.io/trustBundle";
/// The annotation that marks an object as part of a shard.
pub const SHARD_ROLE: &str = "sharding.fluxcd.io/role";

/// Set to `disabled`, this annotation suspends an object.
pub const RECONCILE: &str = "fluxcd.controlplane.io/reconcile";
/// Who has suspended an object in the web UI.
pub const SUSPENDED_BY: &str = "fluxcd.controlplane.io/suspendedBy";
/// The annotation with the interval between routine reconciliations.
pub const RECONCILE_EVERY: &str = "fluxcd.controlplane.io/reconcileEvery";
/// The annotation with the interval between polls of the artifact.
pub const RECONCILE_ARTIFACT_EVERY: &str = "fluxcd.controlplane.io/reconcileArtifactEvery";
/// The annotation with the time that a change has to become healthy.
pub const RECONCILE_TIMEOUT: &str = "fluxcd.controlplane.io/reconcileTimeout";
/// The annotation that stands in for `spec.deletionPolicy`.
pub const DELETION_POLICY: &str = "fluxcd.controlplane.io/deletionPolicy";
/// The annotation that lets an adoption go ahead. Its value names exactly the losses that are accepted.
pub const ACCEPT_LOSSES: &str = "fluxcd.controlplane.io/acceptLosses";
/// Lets a held change of the root sync go ahead. Its value names that one change.
pub const ACCEPT_ROOT_CHANGE: &str = "fluxcd.controlplane.io/acceptRootChange";
/// Lets Flux go back to an earlier minor. Its value names that one downgrade.
pub const ACCEPT_DOWNGRADE: &str = "fluxcd.controlplane.io/acceptDowngrade";
/// The annotation in which the instance chart lists the values that are no field of the spec.
pub const UNKNOWN_VALUES: &str = "fluxcd.controlplane.io/unknownValues";
/// Lets a ResourceSet delete what it is holding back. Its value names exactly those objects.
pub const ACCEPT_PRUNE: &str = "fluxcd.controlplane.io/acceptPrune";
/// With [`SET_NAMESPACE`], the labels that mark an object as a ResourceSet's.
pub const SET_NAME: &str = "resourceset.fluxcd.controlplane.io/name";
/// The label with the namespace of the ResourceSet that owns an object.
pub const SET_NAMESPACE: &str = "resourceset.fluxcd.controlplane.io/namespace";
/// Set to `enabled`, lets an object be replaced when an immutable field changes.
pub const FORCE: &str = "fluxcd.controlplane.io/force";
/// Set to `enabled`, lets a Job that has failed be run again.
pub const RECREATE_ON_FAILURE: &str = "fluxcd.controlplane.io/recreateOnFailure";
/// Names the ConfigMap or Secret whose data an object gets.
pub const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";
/// Names the Secret with the kubeconfig whose server a ConfigMap describes.
pub const CONVERT_KUBECONFIG_FROM: &str = "fluxcd.controlplane.io/convertKubeConfigFrom";
/// Names the ConfigMaps and Secrets that [`CHECKSUM`] is over.
pub const CHECKSUM_FROM: &str = "fluxcd.controlplane.io/checksumFrom";
/// A digest of data, which restarts pods when it changes.
pub const CHECKSUM: &str = "fluxcd.controlplane.io/checksum";
/// A new value of this annotation asks for a reconciliation.
pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
/// When it equals [`REQUESTED_AT`], this annotation also forces a migration.
pub const FORCE_AT: &str = "reconcile.fluxcd.io/forceAt";

/// The standard label with a controller's name.
pub const COMPONENT: &str = "app.kubernetes.io/component";
/// The standard label with an installation's namespace.
pub const INSTANCE: &str = "app.kubernetes.io/instance";
/// The standard label with the tool that installed an object.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// The standard label by which Flux's objects are found.
pub const PART_OF: &str = "app.kubernetes.io/part-of";
/// The standard label with the Flux release.
pub const VERSION: &str = "app.kubernetes.io/version";
