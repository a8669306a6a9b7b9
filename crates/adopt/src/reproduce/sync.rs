//! The `spec.sync` that reproduces a root source and Kustomization.

use flux_operator_api::v1::Sync;
use flux_operator_flux::source::git_reference;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, text};
use flux_operator_render::{KUSTOMIZATION_FIELDS, SOURCE_FIELDS};
use serde_json::{Value, json};

pub(super) fn section(source: &Object, root: &Object) -> Value {
    let spec = &source["spec"];
    let mut sync = followed(source);
    let basics = json!({
        "kind": source.kind(),
        "url": spec[if source.kind() == "Bucket" { "endpoint" } else { "url" }],
        "path": root["spec"]["path"].as_str().unwrap_or("./"),
        "interval": spec["interval"],
        "pullSecret": spec["secretRef"]["name"],
        "provider": Some(&spec["provider"]).filter(|provider| *provider != "generic"),
    });
    tree::map_at(&mut sync, &[]).extend(basics.as_object().cloned().unwrap_or_default());
    tree::drop_nulls(&mut sync);
    let of_source = SOURCE_FIELDS.map(|field| (field, &spec[field]));
    for (field, value) in of_source.into_iter().chain(KUSTOMIZATION_FIELDS.map(|field| (field, &root["spec"][field]))) {
        let mut longer = sync.clone();
        tree::set(&mut longer, &[], field, value.clone());
        // A value with a part that our field lacks is left to a patch, which keeps all of it.
        let is_carried =
            serde_json::from_value::<Sync>(longer.clone()).is_ok_and(|typed| json!(typed)[field] == *value);
        if is_carried && !value.is_null() && (field != "prune" || value == false) {
            sync = longer;
        }
    }
    sync
}

/// The fields that say what the source follows, by Flux's order of precedence.
fn followed(source: &Object) -> Value {
    let reference = &source["spec"]["ref"];
    let field = |name: &str| reference[name].as_str().filter(|value| !value.is_empty());
    let range = field("semver").map(|range| json!({"semver": range, "semverFilter": field("semverFilter")}));
    let named = match (source.kind(), field("digest"), field("commit")) {
        ("Bucket", ..) => text(&source["spec"]["bucketName"]).into(),
        (_, Some(digest), _) => field("tag").map_or(digest.into(), |tag| format!("{tag}@{digest}")),
        (.., Some(commit)) if *reference == json!({"commit": commit}) => commit.into(),
        (.., None) if field("name").is_none() && range.is_some() => return range.unwrap_or_default(),
        ("OCIRepository", ..) => field("tag").unwrap_or("latest").into(),
        _ => git_reference(reference).unwrap_or("HEAD".into()),
    };
    json!({"ref": named})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_a_field_needs_no_patch() {
        let source = |reference: Value| {
            let verify = json!({"provider": "cosign", "secretRef": {"name": "keys"}});
            Object(
                json!({"kind": "OCIRepository", "spec": {"url": "oci://a", "ref": reference, "verify": verify, "insecure": false}}),
            )
        };
        let root = Object(json!({"spec": {"prune": false, "decryption": {"provider": "sops", "ofALaterFlux": 1}}}));
        let expected = json!({
            "kind": "OCIRepository", "url": "oci://a", "path": "./", "semver": "1.x", "prune": false,
            "verify": {"provider": "cosign", "secretRef": {"name": "keys"}},
        });
        assert_eq!(section(&source(json!({"semver": "1.x"})), &root), expected);
        assert_eq!(section(&source(json!({"tag": "v1", "digest": "sha256:0"})), &root)["ref"], "v1@sha256:0");
    }
}
