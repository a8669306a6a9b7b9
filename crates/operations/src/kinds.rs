//! From the word that someone types for a kind to its resource.

use flux_operator_api::GROUP;
use flux_operator_cluster::{Cluster, Error, Resource};
use flux_operator_flux::{KINDS, group};

const OTHERS: [(&str, &str, &[&str]); 5] = [
    (GROUP, "FluxInstance", &["instance", "instances"]),
    (GROUP, "FluxReport", &["report"]),
    (GROUP, "ResourceSet", &["rset"]),
    (GROUP, "ResourceSetInputProvider", &["rsip", "inputprovider", "inputproviders"]),
    (group::HELMFILE, "Helmfile", &[]),
];

/// The group and the name of a kind of Flux's or the operator's, by its name, plural or short name in any case.
pub fn own(word: &str) -> Option<(&'static str, &'static str)> {
    let word = word.to_lowercase();
    let mut all = KINDS.iter().map(|kind| (kind.group, kind.name, kind.aliases)).chain(OTHERS);
    all.find(|(_, name, aliases)| aliases.contains(&&*word) || is_spelled(name, &word))
        .map(|(group, name, _)| (group, name))
}

/// The group and the name of every kind of Flux's and the operator's.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    OTHERS.iter().map(|(group, name, _)| (*group, *name)).chain(KINDS.iter().map(|kind| (kind.group, kind.name)))
}

/// Whether a word in lower case is this kind or its plural.
pub fn is_spelled(kind: &str, word: &str) -> bool {
    let kind = kind.to_lowercase();
    word.strip_prefix(&kind).is_some_and(|end| ["", "s", "es"].contains(&end))
        || word.strip_suffix("ies").is_some_and(|stem| Some(stem) == kind.strip_suffix('y'))
}

/// Any kind that the cluster serves. Flux's own come first, because other projects also have a `Provider` or a `Bucket`.
pub async fn resolve(cluster: &Cluster, word: &str) -> Result<Option<Resource>, Error> {
    match own(word) {
        Some((group, kind)) => cluster.any_version(group, kind).await,
        None => cluster.resource_named(word).await,
    }
}
