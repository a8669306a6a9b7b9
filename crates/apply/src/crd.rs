//! Upgrading a CRD without stranding its objects.

use flux_operator_cluster::Resource;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{CRD_AHEAD, Minor, Object, parse_version};
use semver::Version;

use crate::Cause;

const VERSION_LABEL: &str = "app.kubernetes.io/version";

/// When an installed CRD stays as it is, although the render has another. Objects may already use
/// fields that an older schema would drop.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum KeepNewer {
    /// It stays if it is from a later minor.
    #[default]
    Minor,
    /// It stays if it is from any later release.
    Patch,
}

impl KeepNewer {
    /// Whether the installed CRD stays, when the wanted one is from the release `target`.
    pub fn keeps(self, live: &Object, target: Option<&Version>) -> bool {
        release(live).zip(target).is_some_and(|(installed, target)| match self {
            // Another operator lets users overwrite the label, with a version of their own.
            _ if installed.major != target.major => false,
            Self::Minor if live.annotation(CRD_AHEAD).is_none() => Minor::from(&installed) > Minor::from(target),
            _ => installed > *target,
        })
    }
}

/// The release that an object's label says it is from.
pub fn release(object: &Object) -> Option<Version> {
    object.label(VERSION_LABEL).and_then(parse_version)
}

/// The names of a CRD's API versions.
pub fn versions(crd: &Object) -> impl Iterator<Item = &str> {
    items(&crd["spec"]["versions"]).iter().map(|version| text(&version["name"]))
}

/// The API versions that its objects may be stored in.
pub fn stored_versions(crd: &Object) -> impl Iterator<Item = &str> {
    items(&crd["status"]["storedVersions"]).iter().map(text)
}

/// Whether the API server serves its kind.
pub fn is_established(crd: &Object) -> bool {
    crd.has_condition("Established", "True")
}

/// What to apply over an installed CRD.
///
/// Versions that the target drops are carried over, as a bridge. Objects may be stored in them,
/// managedFields may name them, and the old controllers use them until the new ones run.
pub(crate) fn next_step(live: &Object, mut target: Object, keep: KeepNewer) -> Result<Object, Cause> {
    let installed = items(&live["spec"]["versions"]);
    if keep.keeps(live, release(&target).as_ref()) {
        let needed = Resource::defined_by(&target).version;
        let is_served = installed.iter().any(|version| version["name"] == needed.as_str() && version["served"] == true);
        return if is_served { Ok(with_schema_of(live, target)) } else { Err(Cause::VersionDropped(needed)) };
    }
    let list = tree::list_at(&mut target, &["spec"], "versions");
    for version in installed {
        if !list.iter().any(|own| own["name"] == version["name"]) {
            let mut carried = version.clone();
            tree::set(&mut carried, &[], "storage", false);
            list.push(carried);
        }
    }
    Ok(target)
}

/// A newer CRD keeps its schema and what tells its release. It still gets the other labels and
/// annotations, which are what protects it from deletion.
fn with_schema_of(live: &Object, mut target: Object) -> Object {
    tree::set(&mut target, &[], "spec", live["spec"].clone());
    target.set_label(VERSION_LABEL, live.label(VERSION_LABEL).unwrap_or_default());
    for key in [CRD_AHEAD, "controller-gen.kubebuilder.io/version"] {
        live.annotation(key).into_iter().for_each(|value| target.set_annotation(key, value));
    }
    target
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// The last version is the one stored.
    fn crd(release: &str, versions: &[&str]) -> Object {
        let versions: Vec<_> = versions
            .iter()
            .map(|name| json!({"name": name, "served": true, "storage": Some(name) == versions.last()}))
            .collect();
        Object(json!({"metadata": {"labels": {VERSION_LABEL: release}}, "spec": {"versions": versions}}))
    }

    #[test]
    fn dropped_versions_are_bridged() {
        let bridge = next_step(&crd("v2.2.0", &["v1beta1"]), crd("v2.9.0", &["v1"]), KeepNewer::Minor).unwrap();
        assert_eq!(versions(&bridge).collect::<Vec<_>>(), ["v1", "v1beta1"]);
        assert_eq!(bridge["spec"]["versions"][1]["storage"], false);
    }

    #[test]
    fn a_newer_crd_stays_if_it_serves_the_older_controllers() {
        let protected = |mut crd: Object| {
            crd.set_annotation("prune", "disabled");
            crd
        };
        let step = |live: &Object, keep| next_step(live, protected(crd("v2.8.0", &["v1beta1"])), keep);
        let [serving, dropping, patched] =
            [crd("v2.9.0", &["v1beta1", "v1"]), crd("v2.9.0", &["v1"]), crd("v2.8.1", &["v1beta1"])];
        assert_eq!(step(&serving, KeepNewer::Minor), Ok(protected(serving.clone())));
        assert_eq!(step(&dropping, KeepNewer::Minor), Err(Cause::VersionDropped("v1beta1".into())));
        assert_eq!(step(&patched, KeepNewer::Minor), Ok(protected(crd("v2.8.0", &["v1beta1"]))));
        assert_eq!(step(&patched, KeepNewer::Patch), Ok(protected(patched.clone())));
    }
}
