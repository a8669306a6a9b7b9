//! The user's patches: those in the spec, and then those in ConfigMaps.

use std::collections::BTreeMap;

use flux_operator_api::FieldError;
use flux_operator_api::v1::{Patch, PatchSource, PatchTarget};
use flux_operator_kustomize::{Outcome, Resource, Target, apply_patch, finish};
use flux_operator_manifest::{Object, digest};

use crate::overrides::{Setting, Tracker};
use crate::{Context, Warning, WarningKind};

/// The patched objects, and [`crate::Rendered::pod_marks`].
pub(crate) fn apply(
    context: Context<'_>,
    mut resources: Vec<Resource>,
    settings: Vec<Setting>,
    warnings: &mut Vec<Warning>,
) -> Result<(Vec<Object>, BTreeMap<String, String>), FieldError> {
    let own = context
        .spec
        .patches()
        .iter()
        .enumerate()
        .map(|(index, patch)| (format!("spec.kustomize.patches[{index}]"), patch.clone()));
    let mut patches: Vec<(String, Patch)> = own.collect();
    for (index, source) in context.spec.patches_from().iter().enumerate() {
        patches.extend(from_config_map(context, index, source)?);
    }
    Patch::check_count("spec.kustomize.patchesFrom", patches.len())?;
    let mut tracker = Tracker::new(settings, &resources);
    for (field, patch) in patches {
        let target = patch.target.as_ref().map(borrow_target);
        if !patch.while_unchanged.is_empty() {
            let name = target.map(|target| target.name).filter(|name| !name.is_empty());
            let name =
                name.ok_or_else(|| FieldError::new(&field, "whileUnchanged needs the name of a Deployment in target"))?;
            if !deployments(&resources).any(|own| own.name() == name && pod_mark(context, own) == patch.while_unchanged)
            {
                continue;
            }
        }
        let with_target = target.map(|target| format!("with target {target}, ")).unwrap_or_default();
        match apply_patch(&mut resources, &patch.patch, target) {
            Ok(Outcome::Applied) => {
                // A patch with `whileUnchanged` only keeps a pod's old spelling until it restarts.
                let overrides = tracker.after_patch(&field, &resources);
                warnings.extend(overrides.into_iter().filter(|_| patch.while_unchanged.is_empty()));
            }
            Ok(Outcome::MatchedNothing(cause)) => warnings.push(Warning {
                kind: WarningKind::PatchMatchedNothing,
                message: format!("{field}: {with_target}the patch matches nothing, because {cause}"),
            }),
            Err(error) => return Err(FieldError::new(field, format!("{with_target}{error}"))),
        }
    }
    let marks = deployments(&resources).map(|own| (own.name().to_owned(), pod_mark(context, own))).collect();
    let objects =
        finish(resources, context.namespace).map_err(|error| FieldError::new("spec.kustomize.patches", error))?;
    Ok((objects, marks))
}

fn deployments(resources: &[Resource]) -> impl Iterator<Item = &Object> {
    resources.iter().map(|resource| &resource.object).filter(|object| object.kind() == "Deployment")
}

/// The value that `whileUnchanged` has for a Deployment as it is now.
fn pod_mark(context: Context<'_>, deployment: &Object) -> String {
    format!("v{}-{}", context.release.version, digest::short(deployment["spec"]["template"]["spec"].to_string()))
}

/// The patches under each key, in the order of the keys, each with what to call it.
fn from_config_map(
    context: Context<'_>,
    index: usize,
    source: &PatchSource,
) -> Result<Vec<(String, Patch)>, FieldError> {
    let name = &source.config_map_ref.name;
    let field = format!("spec.kustomize.patchesFrom[{index}]: ConfigMap {name}");
    let Some(data) = context.environment.config_maps.get(name) else {
        return FieldError::unless(source.optional, &field, "it was not found; create it, or set optional: true")
            .map(|()| Vec::new());
    };
    let mut patches = Vec::new();
    for (key, text) in data {
        let field = format!("{field}: {key}");
        patches.extend(
            Patch::read_list(&field, text)?
                .into_iter()
                .enumerate()
                .map(|(index, patch)| (format!("{field}[{index}]"), patch)),
        );
    }
    Ok(patches)
}

fn borrow_target(target: &PatchTarget) -> Target<'_> {
    let PatchTarget { group, version, kind, name, namespace, label_selector, annotation_selector } = target;
    Target { group, version, kind, name, namespace, label_selector, annotation_selector }
}
