//! What a source reports.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;

/// The revision that the source has fetched for its present spec. Flux writes conditions before the
/// rest of a status, so `Ready` alone could be paired with the artifact of an older spec.
pub fn fetched_revision(source: &Object) -> Option<&str> {
    let ready = source.condition("Ready")?;
    // An ExternalArtifact has the generation only in its condition, and its producer may leave even that out.
    let observed = source["status"]["observedGeneration"].as_i64().or(ready["observedGeneration"].as_i64());
    (observed.is_none_or(|observed| Some(observed) == source.generation()) && ready["status"] == "True")
        .then(|| text(&source["status"]["artifact"]["revision"]))
}

/// The full name of what a GitRepository follows, by Flux's order of precedence. A range of
/// versions has none, and beside a commit a branch means something else.
pub fn git_reference(reference: &serde_json::Value) -> Option<String> {
    let field = |name: &str| reference[name].as_str().filter(|value| !value.is_empty());
    match (field("name"), field("semver").or(field("commit")), field("tag")) {
        (Some(name), ..) => Some(name.into()),
        (_, Some(_), _) => None,
        (.., Some(tag)) => Some(format!("refs/tags/{tag}")),
        _ => Some(format!("refs/heads/{}", field("branch").unwrap_or("master"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_artifact_counts_once_the_present_spec_is_observed() {
        for (in_status, in_condition, status, expected) in [
            (Some(2), Some(2), "True", true),
            (Some(1), Some(2), "True", false),
            (Some(2), Some(2), "False", false),
            (None, Some(2), "True", true),
            (None, Some(1), "True", false),
            (None, None, "True", true),
        ] {
            let conditions = json!([{"type": "Ready", "status": status, "observedGeneration": in_condition}]);
            let source = Object(
                json!({"metadata": {"generation": 2}, "status": {"observedGeneration": in_status, "conditions": conditions}}),
            );
            assert_eq!(fetched_revision(&source).is_some(), expected, "{}", *source);
        }
    }

    #[test]
    fn references_follow_the_precedence_of_flux() {
        for (reference, name) in [
            (json!(null), Some("refs/heads/master")),
            (json!({"branch": "main", "tag": "v1"}), Some("refs/tags/v1")),
            (json!({"branch": "main", "semver": "1.x"}), None),
            (json!({"branch": "main", "commit": "abc"}), None),
            (json!({"name": "refs/pull/1/head", "semver": "1.x"}), Some("refs/pull/1/head")),
        ] {
            assert_eq!(git_reference(&reference).as_deref(), name, "{reference}");
        }
    }
}
