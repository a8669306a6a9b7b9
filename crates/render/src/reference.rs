//! Understanding a `spec.sync.ref` that is no OCI tag and no full Git reference.

use flux_operator_api::FieldError;
use flux_operator_api::v1::{SourceKind, word};
use flux_operator_manifest::{Object, parse_version, tree};
use serde_json::{Value, json};

use crate::Context;

/// Rewrites the reference of the root source. It runs after the patches, and leaves a reference that one has changed,
/// because users have always mended these with a patch.
pub(crate) fn interpret(context: Context<'_>, source: &mut Object) -> Result<(), FieldError> {
    let Some(sync) = context.spec.sync.as_ref().filter(|sync| source.kind() == word(sync.kind)) else { return Ok(()) };
    let (text, field) = (sync.reference(), if sync.kind == SourceKind::Git { "name" } else { "tag" });
    if source["spec"]["ref"] == json!({field: text}) && !text.is_empty() {
        let meant = if sync.kind == SourceKind::Git { of_git(text) } else { of_oci(text) };
        tree::set(source, &["spec"], "ref", meant.map_err(|problem| FieldError::new("spec.sync.ref", problem))?);
    }
    Ok(())
}

fn of_oci(text: &str) -> Result<Value, String> {
    let is_digest = |text: &str| text.strip_prefix("sha256:").is_some_and(|hex| is_hex(hex, 64));
    Ok(match text.split_once('@') {
        None if is_tag(text) => json!({"tag": text}),
        None if is_digest(text) => json!({"digest": text}),
        None if is_range(text) => json!({"semver": text}),
        Some(("", digest)) if is_digest(digest) => json!({"digest": digest}),
        // Renovate pins in this form. Flux follows the digest, and the tag is for people.
        Some((tag, digest)) if is_tag(tag) && is_digest(digest) => json!({"tag": tag, "digest": digest}),
        _ => {
            return Err(format!(
                "{text:?} cannot be an OCI tag; write one such as v1.2.0, a digest such as sha256:…, or a range in spec.sync.semver"
            ));
        }
    })
}

fn of_git(text: &str) -> Result<Value, String> {
    let is_commit = |text: &str| is_hex(text, 40) || is_hex(text, 64);
    let is_name = !text.contains(|c: char| c.is_whitespace() || "~^:?*[\\".contains(c)) && !text.ends_with('/');
    // Flux prints a revision as <name>@sha1:<commit>.
    let last = text.rsplit('@').next().unwrap_or_default();
    Ok(match last.strip_prefix("sha1:").unwrap_or(last) {
        commit if is_commit(commit) => json!({"commit": commit}),
        _ if is_range(text) => json!({"semver": text}),
        _ if !is_name => {
            return Err(format!(
                "{text:?} cannot be a Git reference; write one such as refs/heads/main, a commit, or a range in spec.sync.semver"
            ));
        }
        _ if text == "HEAD" || text.starts_with("refs/") => json!({"name": text}),
        _ if text.starts_with("heads/") || text.starts_with("tags/") => json!({"name": format!("refs/{text}")}),
        // A branch such as v1.2 is usual, and one such as v1.2.0 is not.
        _ if text.split('.').count() >= 3 && parse_version(text).is_some() => json!({"tag": text}),
        _ => json!({"branch": text}),
    })
}

/// The OCI distribution specification's form of a tag.
fn is_tag(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether the text has an operator or a wildcard that only a range of versions has.
fn is_range(text: &str) -> bool {
    let bare = text.trim_start_matches(['<', '>', '=', '!', '~', '^', ' ']);
    let has_operator = bare.len() < text.len() || text.contains('*') || text.contains("||") || text.contains(" - ");
    has_operator
        && bare.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit() || c == '*')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "<>=!~^*|, .+-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oci_reference_is_never_a_tag_that_cannot_exist() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, expected) in [
            ("1.x", Some(json!({"tag": "1.x"}))),
            (">=1.0.0 <2", Some(json!({"semver": ">=1.0.0 <2"}))),
            ("*", Some(json!({"semver": "*"}))),
            (&digest, Some(json!({"digest": digest}))),
            (&format!("@{digest}"), Some(json!({"digest": digest}))),
            (&format!("v1@{digest}"), Some(json!({"tag": "v1", "digest": digest}))),
            ("sha256:abc", None),
            ("refs/heads/main", None),
            ("v1.0.0+build", None),
            ("latest ", None),
        ] {
            assert_eq!(of_oci(text).ok(), expected, "{text}");
        }
    }

    #[test]
    fn a_git_reference_is_read_as_people_write_it() {
        let commit = "b".repeat(40);
        for (text, expected) in [
            ("refs/pull/1/head", Some(json!({"name": "refs/pull/1/head"}))),
            ("main", Some(json!({"branch": "main"}))),
            ("v1.2", Some(json!({"branch": "v1.2"}))),
            ("v1.2.0", Some(json!({"tag": "v1.2.0"}))),
            ("~1.2", Some(json!({"semver": "~1.2"}))),
            (&commit, Some(json!({"commit": commit}))),
            (&format!("main@sha1:{commit}"), Some(json!({"commit": commit}))),
            (&format!("v1.2.0@{commit}"), Some(json!({"commit": commit}))),
            ("tags/v1", Some(json!({"name": "refs/tags/v1"}))),
            ("refs/heads/", None),
            ("refs/tags/v1.*", None),
            ("my branch", None),
        ] {
            assert_eq!(of_git(text).ok(), expected, "{text}");
        }
    }
}
