//! What any Flux object says about itself.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::url::masked;

use crate::is_suspended;

/// The status and the reason of its `Ready` condition.
pub fn readiness(object: &Object) -> (&str, &str) {
    // These kinds have no controller that would report on them.
    let is_static = matches!(object.kind(), "Alert" | "Provider")
        || (object.kind() == "HelmRepository" && object["spec"]["type"] == "oci");
    match object.condition("Ready") {
        _ if is_static => ("True", ""),
        Some(ready) => (text(&ready["status"]), text(&ready["reason"])),
        None => ("Unknown", ""),
    }
}

/// Whether it fails for a reason of its own, and not only because a dependency does.
pub fn is_failing(object: &Object) -> bool {
    !is_suspended(object) && matches!(readiness(object), ("False", reason) if reason != "DependencyNotReady")
}

/// Where it fetches from, without a password. A Receiver's path is left out, because that is the
/// secret which lets a caller in.
pub fn address(object: &Object) -> String {
    masked(first(object, &["/spec/url", "/spec/endpoint", "/spec/image"]))
}

/// The revision that it has fetched or last tried to apply.
pub fn revision(object: &Object) -> &str {
    first(object, &["/status/artifact/revision", "/status/lastAttemptedRevision"])
}

/// The Git reference, tag, version range or bucket that a source follows.
pub fn followed_reference(object: &Object) -> &str {
    first(object, &["/spec/ref/name", "/spec/ref/semver", "/spec/ref/tag", "/spec/ref/branch", "/spec/bucketName"])
}

/// The name of the one source that it reads.
pub fn source_name(object: &Object) -> &str {
    first(
        object,
        &[
            "/spec/sourceRef/name",
            "/spec/chartRef/name",
            "/spec/chart/spec/sourceRef/name",
            "/spec/imageRepositoryRef/name",
        ],
    )
}

fn first<'a>(object: &'a Object, pointers: &[&str]) -> &'a str {
    pointers
        .iter()
        .filter_map(|pointer| object.pointer(pointer)?.as_str())
        .find(|value| !value.is_empty())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_lose_their_credentials() {
        let source = Object(serde_json::json!({"spec": {"url": "https://user:pass@charts.test/a?sig=1"}}));
        assert_eq!(address(&source), "https://***@charts.test/a?***");
    }
}
