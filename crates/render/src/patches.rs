//! The user's patches.

use flux_operator_api::FieldError;
use flux_operator_api::instance::PatchTarget;
use flux_operator_kustomize::{Outcome, Resource, Target, apply_patch, finish};
use flux_operator_manifest::Object;

use crate::{Context, Warning, WarningKind};

pub(crate) fn apply(
    context: Context<'_>,
    mut resources: Vec<Resource>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Object>, FieldError> {
    for (index, patch) in context.spec.patches().iter().enumerate() {
        let field = format!("spec.kustomize.patches[{index}]");
        let target = patch.target.as_ref().map(borrow_target);
        let with_target = target.map(|target| format!("with target {target}, ")).unwrap_or_default();
        match apply_patch(&mut resources, &patch.patch, target) {
            Ok(Outcome::Applied) => {}
            Ok(Outcome::MatchedNothing(cause)) => warnings.push(Warning {
                kind: WarningKind::PatchMatchedNothing,
                message: format!("{field}: {with_target}the patch matches nothing, because {cause}"),
            }),
            Err(error) => return Err(FieldError::new(field, format!("{with_target}{error}"))),
        }
    }
    finish(resources, context.namespace).map_err(|error| FieldError::new("spec.kustomize.patches", error))
}

fn borrow_target(target: &PatchTarget) -> Target<'_> {
    let PatchTarget { group, version, kind, name, namespace, label_selector, annotation_selector } = target;
    Target { group, version, kind, name, namespace, label_selector, annotation_selector }
}
