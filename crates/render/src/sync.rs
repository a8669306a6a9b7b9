//! The root source and Kustomization.

use flux_operator_api::v1::{Component, SourceKind, Sync, word};
use flux_operator_api::{FieldError, duration};
use flux_operator_flux::group;
use flux_operator_manifest::{Object, tree};
use regex::Regex;
use serde_json::{Value, json};

use crate::{Context, Warning, WarningKind, schema, versions};

/// The fields of `spec.sync` that the source has under the same name, apart from `semver` and its filter.
pub const SOURCE_FIELDS: [&str; 6] =
    ["verify", "certSecretRef", "proxySecretRef", "insecure", "ignore", "sparseCheckout"];
/// The fields of `spec.sync` that the Kustomization has under the same name.
pub const KUSTOMIZATION_FIELDS: [&str; 6] =
    ["decryption", "prune", "wait", "timeout", "postBuild", "serviceAccountName"];

pub(crate) fn root_objects(context: Context<'_>) -> Result<Vec<Object>, FieldError> {
    let Some(sync) = &context.spec.sync else { return Ok(Vec::new()) };
    for component in [Component::Source, Component::Kustomize] {
        let problem = format!("needs {component}; add it to spec.components, or remove spec.sync");
        FieldError::unless(context.spec.has(component), "spec.sync", problem)?;
    }
    let name = sync.name(context.namespace);
    let metadata = json!({"name": name, "namespace": context.namespace});
    let interval = duration::parse(&sync.interval).map_err(|error| FieldError::new("spec.sync.interval", error))?;

    let mut spec = match sync.kind {
        SourceKind::Bucket => json!({"endpoint": sync.url, "bucketName": sync.reference()}),
        _ if !sync.semver.is_empty() => json!({"url": sync.url}),
        SourceKind::Git => json!({"url": sync.url, "ref": {"name": sync.reference()}}),
        SourceKind::Oci => json!({"url": sync.url, "ref": {"tag": sync.reference()}}),
    };
    tree::set(&mut spec, &[], "interval", duration::format(interval));
    if let Some(provider) = sync.provider {
        tree::set(&mut spec, &[], "provider", json!(provider));
    }
    if !sync.pull_secret.is_empty() {
        tree::set(&mut spec, &["secretRef"], "name", sync.pull_secret.as_str());
    }
    let version =
        if sync.kind == SourceKind::Git || context.minor() >= versions::SOURCES_V1 { "v1" } else { "v1beta2" };
    let source = json!({
        "apiVersion": format!("{}/{version}", group::SOURCE),
        "kind": sync.kind,
        "metadata": metadata,
        "spec": spec,
    });

    let mut kustomization = json!({
        "apiVersion": format!("{}/v1", group::KUSTOMIZE),
        "kind": "Kustomization",
        "metadata": metadata,
        "spec": {"interval": "10m0s", "path": sync.path, "prune": true, "sourceRef": {"kind": sync.kind, "name": name}},
    });
    if context.spec.cluster.multitenant {
        // The tenants' default account could not deploy the cluster.
        tree::set(&mut kustomization, &["spec"], "serviceAccountName", Component::Kustomize.name());
    }
    let (mut source, mut kustomization) = (Object(source), Object(kustomization));
    pass_on(context, sync, &["semver", "semverFilter"], &mut source, &["spec", "ref"])?;
    pass_on(context, sync, &SOURCE_FIELDS, &mut source, &["spec"])?;
    pass_on(context, sync, &KUSTOMIZATION_FIELDS, &mut kustomization, &["spec"])?;
    Ok(vec![source, kustomization])
}

/// Copies those of `fields` that are set to `path` in a root object. The release's CRD must take each one,
/// or the API server would drop it, or the controller ignore it.
fn pass_on(
    context: Context<'_>,
    sync: &Sync,
    fields: &[&str],
    root: &mut Object,
    path: &[&str],
) -> Result<(), FieldError> {
    let given = json!(sync);
    let set: Vec<(&str, &Value)> = fields.iter().filter_map(|field| Some((*field, given.get(field)?))).collect();
    if set.is_empty() {
        return Ok(());
    }
    let component = if root.kind() == word(sync.kind) { Component::Source } else { Component::Kustomize };
    let crds = context.objects(&component.name())?;
    let whole = schema::of_custom_object(root, &crds).unwrap_or(&Value::Null);
    let parent = path.iter().fold(whole, |parent, step| &parent["properties"][step]);
    let optional = json!({"properties": parent["properties"]});
    for (field, value) in set {
        if let Some((inner, problem)) = schema::problems(&json!({field: value}), &optional).into_iter().next() {
            let problem = format!("in the {} of Flux {}, {problem}", root.kind(), context.release.version);
            return Err(FieldError::new(format!("spec.sync{inner}"), problem));
        }
        tree::set(root, path, field, value.clone());
    }
    Ok(())
}

/// Warns of a root source that Flux would refuse or misread. It takes the patched source, because a patch may fix
/// the mistake.
pub(crate) fn warning(source: &Object) -> Option<Warning> {
    let (url, reference) = (tree::text(&source["spec"]["url"]), &source["spec"]["ref"]);
    let problem = match source.kind() {
        "GitRepository" if !["http://", "https://", "ssh://"].iter().any(|scheme| url.starts_with(scheme)) => {
            "url: Flux needs https://host/path or ssh://git@host/path"
        }
        "GitRepository"
            if reference["name"].as_str().is_some_and(|name| name != "HEAD" && !name.starts_with("refs/")) =>
        {
            "ref: Flux needs a full reference, such as refs/heads/main"
        }
        "OCIRepository" if !url.starts_with("oci://") => "url: Flux needs oci://registry/repository",
        "GitRepository" | "OCIRepository" => doubt_about(reference)?,
        _ => return None,
    };
    Some(Warning { kind: WarningKind::SuspectSync, message: format!("spec.sync.{problem}") })
}

/// A reference that is valid, and is unlikely to be what was meant.
fn doubt_about(reference: &Value) -> Option<&'static str> {
    let field = |name: &str| tree::text(&reference[name]);
    let is_short_hash =
        (7..40).contains(&field("branch").len()) && field("branch").bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version = |part: &str| {
        part.trim_start_matches(['<', '>', '=', '!', '~', '^', 'v'])
            .chars()
            .next()
            .is_none_or(|c| c.is_ascii_digit() || "xX*-".contains(c))
    };
    Some(match field("semver") {
        "" if field("tag").ends_with(".x") || (field("branch").ends_with(".x") && is_version(field("branch"))) => {
            "ref: this is not taken as a range of versions; for one, use spec.sync.semver, and for a branch refs/heads/…"
        }
        "" if is_short_hash => "ref: this is taken as a branch; for a commit, write its whole hash",
        "" if *reference == json!({"tag": ""}) || *reference == json!({"name": ""}) => {
            "ref: it is empty, so Flux follows its default"
        }
        range if !range.split([' ', ',', '|']).all(is_version) => {
            "semver: this is no range such as 1.x or '>=1.2.0 <2'"
        }
        _ if !field("semverFilter").is_empty() && Regex::new(field("semverFilter")).is_err() => {
            "semverFilter: this is not a regular expression"
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubtful_reference_names_the_field_to_look_at() {
        for (reference, field) in [
            (json!({"branch": "main"}), None),
            (json!({"branch": "release-1.x"}), None),
            (json!({"tag": "latest", "semver": ">= 1.2.0-0, <2 || 3.x - v4", "semverFilter": ".*-rc.*"}), None),
            (json!({"tag": "1.x"}), Some("ref")),
            (json!({"branch": "1.2.x"}), Some("ref")),
            (json!({"branch": "a1b2c3d"}), Some("ref")),
            (json!({"tag": ""}), Some("ref")),
            (json!({"semver": "banana"}), Some("semver")),
            (json!({"semver": "1.x", "semverFilter": "(["}), Some("semverFilter")),
        ] {
            assert_eq!(doubt_about(&reference).and_then(|doubt| doubt.split(':').next()), field, "{reference}");
        }
    }
}
