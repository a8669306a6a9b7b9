//! Warns a user who has switched from ControlPlane's operator that this one does not reconcile ResourceSets.

use flux_operator_api::GROUP;
use flux_operator_api::condition::{ConditionDraft, ConditionStatus};
use flux_operator_cluster::{Cluster, Error, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::text::some_of;

const CONDITION: &str = "ResourceSetsIgnored";

pub async fn warning(cluster: &Cluster) -> Result<Option<ConditionDraft>, Error> {
    let (mut installers, mut all) = (Vec::new(), Vec::new());
    let sort = |set: Object| {
        installers.extend(installs_the_other_operator(&set).then(|| set.id()));
        all.push(set.id());
    };
    cluster.each_of_kind(GROUP, "ResourceSet", &Selector::default(), sort).await?;
    if all.is_empty() {
        return Ok(None);
    }
    let ignored =
        format!("This operator does not reconcile ResourceSets, so what they made stays as it is: {}", some_of(all));
    Ok(Some(match some_of(installers).as_str() {
        "" => ConditionDraft::new(CONDITION, ConditionStatus::True, "NotSupported", ignored),
        installers => {
            let danger = format!(
                "{installers} would reinstall ControlPlane's operator over this one, because Flux still reconciles the HelmRelease or Kustomization that it made. Suspend that object"
            );
            ConditionDraft::new(
                CONDITION,
                ConditionStatus::True,
                "WouldReinstallOtherOperator",
                format!("{danger}. {ignored}"),
            )
        }
    }))
}

/// Whether the set names the chart or the manifests of ControlPlane's operator anywhere in its spec.
fn installs_the_other_operator(set: &Object) -> bool {
    let spec = set["spec"].to_string();
    let names = |name: &str| spec.match_indices(name).any(|(at, _)| !spec[at + name.len()..].starts_with('-'));
    ["charts/flux-operator", "flux-operator-manifests", "chart: flux-operator", r#""chart":"flux-operator"#]
        .into_iter()
        .any(names)
}
