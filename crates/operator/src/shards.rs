//! Shards at work: which there are, moving objects to them, and counting what each has.

mod assigner;
mod census;
mod labels;
mod layout;

pub(crate) use assigner::{Moves, Orders, assign};
pub use census::{Census, Population, Tally};
pub(crate) use labels::users_choice;
pub(crate) use layout::selector_of;
pub use layout::{Layout, MAIN, Shard};

use flux_operator_api::instance::Component::{self, *};

const SOURCES: &str = "source.toolkit.fluxcd.io";
const IMAGES: &str = "image.toolkit.fluxcd.io";

/// The group, kind and controller of all that can be in a shard. Each comes after what it reads.
pub(crate) const KINDS: [(&str, &str, Component); 11] = [
    (SOURCES, "GitRepository", Source),
    (SOURCES, "OCIRepository", Source),
    (SOURCES, "Bucket", Source),
    (SOURCES, "HelmRepository", Source),
    (SOURCES, "HelmChart", Source),
    (IMAGES, "ImageRepository", ImageReflector),
    (IMAGES, "ImagePolicy", ImageReflector),
    ("source.extensions.fluxcd.io", "ArtifactGenerator", SourceWatcher),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", Kustomize),
    ("helm.toolkit.fluxcd.io", "HelmRelease", Helm),
    (IMAGES, "ImageUpdateAutomation", ImageAutomation),
];

/// A kind's place in [`KINDS`].
pub(crate) fn rank_of(group: &str, kind: &str) -> Option<usize> {
    KINDS.iter().position(|(own_group, own_kind, _)| (*own_group, *own_kind) == (group, kind))
}
