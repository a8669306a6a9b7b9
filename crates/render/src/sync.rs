//! The root source and Kustomization.

use flux_operator_api::v1::{Component, SourceKind};
use flux_operator_api::{FieldError, duration};
use flux_operator_flux::group;
use flux_operator_manifest::{Object, tree};
use serde_json::json;

use crate::{Context, Warning, WarningKind, versions};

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
        SourceKind::Git => json!({"url": sync.url, "ref": {"name": sync.reference}}),
        SourceKind::Oci => json!({"url": sync.url, "ref": {"tag": sync.reference}}),
        SourceKind::Bucket => json!({"endpoint": sync.url, "bucketName": sync.reference}),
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
    Ok(vec![Object(source), Object(kustomization)])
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
        "OCIRepository" if tree::text(&reference["tag"]).contains(':') => {
            "ref: this is a tag; set a digest with a patch of /spec/ref"
        }
        _ => return None,
    };
    Some(Warning { kind: WarningKind::SuspectSync, message: format!("spec.sync.{problem}") })
}
