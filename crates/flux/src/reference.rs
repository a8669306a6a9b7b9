//! The sources and other inputs that an object reads.

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use serde_json::Value;

use crate::{Kind, group};

/// An object that another one reads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reference {
    /// The object that is read.
    pub id: ObjectId,
    /// Whether the reader finds it in its own filtered cache or on its own disk, and so only within
    /// one shard. Kustomizations and HelmReleases fetch their sources by URL, from any shard.
    pub needs_same_shard: bool,
}

/// What a Flux object or a Helmfile reads. A reference with no name or of an unknown kind is left out.
pub fn references(object: &Object) -> Vec<Reference> {
    let spec = &object["spec"];
    let (written, default_kind, is_local): (Vec<&Value>, _, _) = match object.kind() {
        "Kustomization" | "Helmfile" => (vec![&spec["sourceRef"]], "", false),
        "HelmRelease" => (vec![&spec["chartRef"], &spec["chart"]["spec"]["sourceRef"]], "HelmRepository", false),
        "HelmChart" => (vec![&spec["sourceRef"]], "HelmRepository", true),
        "GitRepository" => {
            (items(&spec["include"]).iter().map(|include| &include["repository"]).collect(), "GitRepository", true)
        }
        "ImagePolicy" => (vec![&spec["imageRepositoryRef"]], "ImageRepository", true),
        "ImageUpdateAutomation" => (vec![&spec["sourceRef"]], "GitRepository", true),
        "ArtifactGenerator" => (items(&spec["sources"]).iter().collect(), "", true),
        _ => return Vec::new(),
    };
    let read = |reference: &Value| {
        let kind = Kind::named(reference["kind"].as_str().unwrap_or(default_kind))?;
        let namespace = reference["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(object.namespace());
        let id = ObjectId::new(kind.group, kind.name, namespace, reference["name"].as_str()?);
        Some(Reference { id, needs_same_shard: is_local && kind.is_shardable })
    };
    written.into_iter().filter_map(read).collect()
}

/// The objects of its own kind that an object's `spec.dependsOn` names.
pub fn dependencies(object: &Object) -> impl Iterator<Item = ObjectId> {
    items(&object["spec"]["dependsOn"]).iter().map(|other| {
        let namespace = other["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(object.namespace());
        ObjectId::new(object.group(), object.kind(), namespace, text(&other["name"]))
    })
}

/// The HelmRelease whose chart last applied an object.
pub fn helm_release_of(object: &Object) -> Option<ObjectId> {
    let label = |key| object.label(&format!("{}/{key}", group::HELM));
    Some(ObjectId::new(group::HELM, "HelmRelease", label("namespace")?, label("name")?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_way_of_naming_a_source_is_found() {
        let git = json!({"kind": "GitRepository", "name": "a"});
        for (kind, spec, expected) in [
            ("Kustomization", json!({"sourceRef": git}), Some(("GitRepository/n/a", false))),
            ("Helmfile", json!({"sourceRef": git}), Some(("GitRepository/n/a", false))),
            ("HelmRelease", json!({"chart": {"spec": {"sourceRef": git}}}), Some(("GitRepository/n/a", false))),
            (
                "HelmRelease",
                json!({"chartRef": {"kind": "OCIRepository", "name": "a", "namespace": "m"}}),
                Some(("OCIRepository/m/a", false)),
            ),
            ("HelmChart", json!({"sourceRef": git}), Some(("GitRepository/n/a", true))),
            ("GitRepository", json!({"include": [{"repository": {"name": "a"}}]}), Some(("GitRepository/n/a", true))),
            (
                "ImageUpdateAutomation",
                json!({"sourceRef": {"name": "a", "namespace": ""}}),
                Some(("GitRepository/n/a", true)),
            ),
            (
                "ArtifactGenerator",
                json!({"sources": [{"kind": "ExternalArtifact", "name": "a"}]}),
                Some(("ExternalArtifact/n/a", false)),
            ),
            ("Kustomization", json!({"sourceRef": {"kind": "GitRepository"}}), None),
            ("Kustomization", json!("text"), None),
        ] {
            let found = references(&Object(json!({"kind": kind, "metadata": {"namespace": "n"}, "spec": spec})));
            let found: Vec<_> = found.iter().map(|one| (one.id.to_string(), one.needs_same_shard)).collect();
            assert_eq!(
                found,
                Vec::from_iter(expected.map(|(id, is_local)| (id.to_owned(), is_local))),
                "{kind} {spec}"
            );
        }
    }
}
