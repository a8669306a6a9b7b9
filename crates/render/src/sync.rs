//! The root source and Kustomization.

use flux_operator_api::v1::{Component, SourceKind, Sync, word};
use flux_operator_api::{FieldError, duration};
use flux_operator_flux::group;
use flux_operator_manifest::{Object, tree};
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
        "OCIRepository" if reference["semver"].is_null() && tree::text(&reference["tag"]).ends_with(".x") => {
            "ref: this is taken as a tag; for a range of versions, use spec.sync.semver"
        }
        _ => return None,
    };
    Some(Warning { kind: WarningKind::SuspectSync, message: format!("spec.sync.{problem}") })
}
