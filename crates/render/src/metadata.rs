//! The namespace, and the labels and annotations on every object.

use flux_operator_api::v1::ClusterType;
use flux_operator_api::{NAME, keys};
use flux_operator_flux::kustomization;
use flux_operator_manifest::Object;
use serde_json::json;

use crate::{Context, Warning, WarningKind};

pub(crate) fn namespace(context: Context<'_>) -> Object {
    let mut namespace = Object(json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": context.namespace, "labels": {}, "annotations": {keys::PRUNE: "disabled"}},
    }));
    if context.spec.cluster.host_network().is_some() {
        admit_host_network(&mut namespace);
    } else if context.spec.cluster.kind != ClusterType::Openshift {
        // OpenShift manages these labels itself.
        namespace.set_label("pod-security.kubernetes.io/warn", "restricted");
        namespace.set_label("pod-security.kubernetes.io/warn-version", "latest");
    }
    namespace
}

/// Sets the namespace's Pod Security level to `privileged`, because no stricter one allows the host network.
pub fn admit_host_network(namespace: &mut Object) {
    namespace.set_label("pod-security.kubernetes.io/enforce", "privileged");
}

/// Adds the standard metadata. `context` must have the release that the object is from.
pub(crate) fn add_standard(context: Context<'_>, object: &mut Object) {
    for (key, value) in [
        (keys::MANAGED_BY, "flux-operator"),
        (keys::INSTANCE, context.namespace),
        (keys::PART_OF, "flux"),
        (keys::VERSION, &format!("v{}", context.release.version).replace('+', "_")),
        (keys::OWNER_NAME, NAME),
        (keys::OWNER_NAMESPACE, context.namespace),
    ] {
        object.set_label(key, value);
    }
    // A repository that still holds Flux's own manifests must neither overwrite nor prune ours.
    object.set_annotation(kustomization::SSA, "Ignore");
    object.set_annotation(kustomization::PRUNE, "Disabled");
}

pub(crate) fn warnings(context: Context<'_>) -> impl Iterator<Item = Warning> {
    let labels = context.spec.common_metadata.iter().flat_map(|common| &common.labels);
    labels.filter_map(|(key, value)| {
        let (kind, problem) = match key.as_str() {
            keys::PART_OF if value != "flux" => (
                WarningKind::HiddenByLabel,
                "the report, the metrics and the flux command find Flux by this label, and will see none",
            ),
            keys::VERSION => {
                (WarningKind::LabelIgnored, "it is ignored, because the operator prevents downgrades by this label")
            }
            _ => return None,
        };
        Some(Warning { kind, message: format!("spec.commonMetadata.labels[{key}]: {problem}; leave it out") })
    })
}

pub(crate) fn add_common(context: Context<'_>, object: &mut Object) {
    if let Some(common) = &context.spec.common_metadata {
        common
            .labels
            .iter()
            .filter(|(key, _)| *key != keys::VERSION)
            .for_each(|(key, value)| object.set_label(key, value));
        common.annotations.iter().for_each(|(key, value)| object.set_annotation(key, value));
    }
}
