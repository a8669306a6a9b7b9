//! One row for each of Flux's kinds.

use flux_operator_api::v1::Component::{self, *};
use flux_operator_manifest::{Object, ObjectId};

use crate::group::{HELM, IMAGE, KUSTOMIZE, NOTIFICATION, SOURCE, SOURCE_EXTENSIONS};

/// One of Flux's kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kind {
    /// Its API group.
    pub group: &'static str,
    /// Its name, as in an object's `kind`.
    pub name: &'static str,
    /// The short names that its CRD declares.
    pub aliases: &'static [&'static str],
    /// The controller whose release carries its CRD.
    pub controller: Component,
    /// Whether a shard can reconcile its objects.
    pub is_shardable: bool,
}

const fn kind(
    group: &'static str,
    name: &'static str,
    aliases: &'static [&'static str],
    controller: Component,
) -> Kind {
    Kind { group, name, aliases, controller, is_shardable: true }
}

const fn unsharded(kind: Kind) -> Kind {
    Kind { is_shardable: false, ..kind }
}

/// Every kind. Among the shardable ones, each comes after the kinds that it reads.
pub const KINDS: [Kind; 15] = [
    kind(SOURCE, "GitRepository", &["gitrepo"], Source),
    kind(SOURCE, "OCIRepository", &["ocirepo"], Source),
    kind(SOURCE, "Bucket", &[], Source),
    kind(SOURCE, "HelmRepository", &["helmrepo"], Source),
    kind(SOURCE, "HelmChart", &["hc"], Source),
    kind(IMAGE, "ImageRepository", &["imgrepo", "imagerepo"], ImageReflector),
    kind(IMAGE, "ImagePolicy", &["imgpol", "imagepol"], ImageReflector),
    kind(SOURCE_EXTENSIONS, "ArtifactGenerator", &["ag"], SourceWatcher),
    kind(KUSTOMIZE, "Kustomization", &["ks"], Kustomize),
    kind(HELM, "HelmRelease", &["hr"], Helm),
    kind(IMAGE, "ImageUpdateAutomation", &["iua", "imgupd", "imgauto"], ImageAutomation),
    unsharded(kind(SOURCE, "ExternalArtifact", &["ea"], Source)),
    unsharded(kind(NOTIFICATION, "Alert", &[], Notification)),
    unsharded(kind(NOTIFICATION, "Provider", &[], Notification)),
    unsharded(kind(NOTIFICATION, "Receiver", &[], Notification)),
];

impl Kind {
    /// The row of a group and a kind.
    pub fn of(group: &str, name: &str) -> Option<Self> {
        KINDS.into_iter().find(|kind| kind.group == group && kind.name == name)
    }

    /// The row for a kind's name or one of its aliases, in any case.
    pub fn named(word: &str) -> Option<Self> {
        KINDS.into_iter().find(|kind| kind.aliases.iter().chain([&kind.name]).any(|own| own.eq_ignore_ascii_case(word)))
    }

    /// The place of a kind among those that shards reconcile, which is its index in [`KINDS`].
    pub fn shard_order(group: &str, name: &str) -> Option<usize> {
        KINDS.iter().position(|kind| kind.is_shardable && kind.group == group && kind.name == name)
    }

    /// The kinds that shards reconcile, each after the kinds that it reads.
    pub fn shardable() -> impl Iterator<Item = Self> {
        KINDS.into_iter().filter(|kind| kind.is_shardable)
    }
}

/// Whether the object is in one of the groups under `toolkit.fluxcd.io`, whether or not its kind is known.
pub fn is_flux_object(id: &ObjectId) -> bool {
    id.group.ends_with(".toolkit.fluxcd.io")
}

/// Whether the object's controller has been told to leave it alone.
pub fn is_suspended(object: &Object) -> bool {
    match object.group() {
        SOURCE_EXTENSIONS => object
            .annotation("source.extensions.fluxcd.io/reconcile")
            .is_some_and(|value| value.eq_ignore_ascii_case("disabled")),
        _ => object["spec"]["suspend"] == true || flux_operator_api::v1::is_suspended(object),
    }
}
