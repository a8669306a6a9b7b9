//! All that differs between Flux versions. A newer minor is treated as the newest known one.

use flux_operator_api::FieldError;
use flux_operator_api::v1::{Component, Provider, SourceKind};
use flux_operator_manifest::Minor;

use crate::{Context, Warning, WarningKind};

/// The oldest minor that can be rendered.
pub const OLDEST_KNOWN: Minor = Minor(2, 2);
/// A version range does not go past this minor unless it names a newer one, or a newer one runs.
pub const NEWEST_KNOWN: Minor = Minor(2, 10);

/// Older controllers lose HelmRelease fields when they run on the CRDs of this minor or a later one.
pub const HELM_RELEASE_V2: Minor = Minor(2, 3);
/// The first minor whose Kustomizations have `spec.deletionPolicy`.
pub const DELETION_POLICY: Minor = Minor(2, 5);
pub(crate) const SOURCES_V1: Minor = Minor(2, 6);
pub(crate) const OBJECT_IDENTITY: Minor = Minor(2, 6);
/// From here helm-controller has the object identity gate too, and the gate is always spelled out.
pub(crate) const TENANT_IDENTITY: Minor = Minor(2, 7);
pub(crate) const SOURCE_WATCHER: Minor = Minor(2, 7);
pub(crate) const SOURCE_WATCHER_SHARDS: Minor = Minor(2, 9);
const GIT_ON_AWS: Minor = Minor(2, 9);
/// From here object identity has no gate, and is on wherever the controllers may create tokens. Flux's
/// own role no longer allows that.
pub const IDENTITY_BY_RBAC: Minor = Minor(2, 10);
/// From here source-watcher acts with a tenant's account, and can create namespaces.
pub(crate) const SOURCE_WATCHER_TENANTS: Minor = Minor(2, 10);
const SPIFFE: Minor = Minor(2, 10);

/// Refuses what the release cannot do, and warns of a release that we do not know.
pub(crate) fn check(context: Context<'_>) -> Result<Option<Warning>, FieldError> {
    let (spec, version) = (context.spec, &context.release.version);
    let git_on_aws =
        spec.sync.as_ref().is_some_and(|sync| sync.kind == SourceKind::Git && sync.provider == Some(Provider::Aws));
    for (is_used, field, feature, floor) in [
        (true, "spec.distribution.version", "this operator", OLDEST_KNOWN),
        (spec.has(Component::SourceWatcher), "spec.components", "source-watcher", SOURCE_WATCHER),
        (
            spec.cluster.object_level_workload_identity,
            "spec.cluster.objectLevelWorkloadIdentity",
            "this",
            OBJECT_IDENTITY,
        ),
        (
            spec.cluster.multitenant_workload_identity,
            "spec.cluster.multitenantWorkloadIdentity",
            "this",
            TENANT_IDENTITY,
        ),
        (spec.cluster.object_identity_rbac, "spec.cluster.objectIdentityRBAC", "this", OBJECT_IDENTITY),
        (spec.cluster.multitenant_object_identity, "spec.cluster.multitenantObjectIdentity", "this", TENANT_IDENTITY),
        (
            spec.cluster.has_namespace_manager(),
            "spec.cluster.sourceWatcher",
            "namespaceManager",
            SOURCE_WATCHER_TENANTS,
        ),
        (spec.spiffe.is_some(), "spec.spiffe", "this", SPIFFE),
        (git_on_aws, "spec.sync.provider", "aws with a GitRepository", GIT_ON_AWS),
    ] {
        let problem = format!("{feature} needs Flux {floor} or later, and the version is {version}");
        FieldError::unless(!is_used || context.minor() >= floor, field, problem)?;
    }
    Ok((context.minor() > NEWEST_KNOWN).then(|| Warning {
        kind: WarningKind::UnknownMinor,
        message: format!(
            "spec.distribution.version: Flux {version} is newer than {NEWEST_KNOWN}, the newest minor that this operator knows; it is configured as that one"
        ),
    }))
}
