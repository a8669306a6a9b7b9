//! The user's patches: those in the spec, and then those in ConfigMaps.

use std::collections::BTreeMap;

use flux_operator_api::FieldError;
use flux_operator_api::v1::{Patch, PatchSource, PatchTarget};
use flux_operator_kustomize::{Outcome, Resource, Target, apply_patch, finish};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, digest};

use crate::overrides::{Setting, Tracker};
use crate::single_pod::{self, Unpatched};
use crate::workload::SINGLE_POD;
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
    let unpatched = context.spec.cluster.single_pod.then(|| Unpatched::of(&resources));
    let (for_pod, for_parts): (Vec<_>, Vec<_>) =
        patches.into_iter().partition(|(_, patch)| unpatched.is_some() && is_for_single_pod(patch));
    let mut tracker = Tracker::new(settings, &resources);
    // A later patch may bring the controllers back into agreement, so the blame is only kept until then.
    let mut blamed =
        unpatched.iter().find_map(|all| all.check(&resources).err()).map(|_| "spec.controllers".to_owned());
    for (field, patch) in for_parts {
        if apply_one(context, &mut resources, &field, &patch, warnings)? {
            // A patch with `whileUnchanged` only keeps a pod's old spelling until it restarts.
            let overrides = tracker.after_patch(&field, &resources);
            warnings.extend(overrides.into_iter().filter(|_| patch.while_unchanged.is_empty()));
            blamed = unpatched.iter().find_map(|all| all.check(&resources).err()).map(|_| blamed.unwrap_or(field));
        }
    }
    if let Some(unpatched) = unpatched {
        let refuse =
            |problem| FieldError::new(blamed.unwrap_or_default(), format!("with spec.cluster.singlePod, {problem}"));
        unpatched.combine(&mut resources).map_err(refuse)?;
        single_pod::check_alone(&resources).map_err(|problem| FieldError::new("spec.kustomize.patches", problem))?;
    }
    for (field, patch) in for_pod {
        apply_one(context, &mut resources, &field, &patch, warnings)?;
        single_pod::check_alone(&resources).map_err(|problem| FieldError::new(field, problem))?;
    }
    let marks = deployments(&resources).map(|own| (own.name().to_owned(), pod_mark(context, own))).collect();
    let objects =
        finish(resources, context.namespace).map_err(|error| FieldError::new("spec.kustomize.patches", error))?;
    Ok((objects, marks))
}

/// Returns whether the patch has matched anything.
fn apply_one(
    context: Context<'_>,
    resources: &mut Vec<Resource>,
    field: &str,
    patch: &Patch,
    warnings: &mut Vec<Warning>,
) -> Result<bool, FieldError> {
    let target = patch.target.as_ref().map(borrow_target);
    if !patch.while_unchanged.is_empty() {
        let name = target.map(|target| target.name).filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| FieldError::new(field, "whileUnchanged needs the name of a Deployment in target"))?;
        if !deployments(resources).any(|own| own.name() == name && pod_mark(context, own) == patch.while_unchanged) {
            return Ok(false);
        }
    }
    let with_target = target.map(|target| format!("with target {target}, ")).unwrap_or_default();
    match apply_patch(resources, &patch.patch, target) {
        Ok(Outcome::Applied) => Ok(true),
        Ok(Outcome::MatchedNothing(cause)) => {
            let message = format!("{field}: {with_target}the patch matches nothing, because {cause}");
            warnings.push(Warning { kind: WarningKind::PatchMatchedNothing, message });
            Ok(false)
        }
        Err(error) => Err(FieldError::new(field, format!("{with_target}{error}"))),
    }
}

/// Whether a patch names the single pod's own Deployment, which exists only after the other patches.
fn is_for_single_pod(patch: &Patch) -> bool {
    let names_it = |kind: &str, name: &str| kind == "Deployment" && name == SINGLE_POD;
    match &patch.target {
        Some(target) => names_it(&target.kind, &target.name),
        None => yaml::parse(&patch.patch, Dialect::Kustomize)
            .is_ok_and(|all| all.iter().any(|one| names_it(text(&one["kind"]), text(&one["metadata"]["name"])))),
    }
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
