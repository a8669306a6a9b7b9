//! Keeping Flux from uninstalling itself when it is Flux that delivers the instance.
//!
//! Unless the user has stated a deletion policy, the instance carries the marks that stop a
//! Kustomization and a Helm upgrade from pruning it. Where Flux deletes it regardless, the deletion
//! is treated as `Orphan`.

use std::collections::BTreeMap;
use std::time::Instant;

use flux_operator_api::v1::{DeletionPolicy, FluxInstance, deletion_policy};
use flux_operator_api::{GROUP, keys};
use flux_operator_cluster::{Cluster, Contention, Error, Patch, Resource, Selector};
use flux_operator_flux::{helm_release_of, kustomization};
use flux_operator_manifest::Object;
use flux_operator_manifest::names::is_label_value;
use flux_operator_manifest::tree::text;
use serde_json::json;

use crate::failure::Failure;
use crate::presence;

/// The field manager of the protections that the operator adds to objects outside the render.
pub const GUARD_MANAGER: &str = "flux-operator-guard";
const HELM_POLICY: &str = "helm.sh/resource-policy";

/// Annotations and their values.
type Marks = BTreeMap<&'static str, String>;

/// What has been done to mark the instance.
#[derive(Default)]
pub struct Marking {
    /// The last marks. They are remembered because the cache does not say who owns an annotation.
    sent: Option<Marks>,
    pub contention: Contention,
}

/// Whether a Kustomization or a HelmRelease applies the object.
pub fn is_delivered_by_flux(object: &Object) -> bool {
    kustomization::owner_of(object).is_some() || helm_release_of(object).is_some()
}

fn states_policy(instance: &Object) -> bool {
    !instance["spec"]["deletionPolicy"].is_null() || instance.annotation(keys::DELETION_POLICY).is_some()
}

/// The marks that the instance needs. A value that is there already is kept, so its writer is not fought.
fn wanted_marks(instance: &Object) -> Marks {
    let owners = [
        (kustomization::owner_of(instance), kustomization::PRUNE, "disabled"),
        (helm_release_of(instance), HELM_POLICY, "keep"),
    ];
    let needed = owners.into_iter().filter(|(owner, ..)| owner.is_some() && !states_policy(instance));
    needed.map(|(_, key, value)| (key, instance.annotation(key).unwrap_or(value).to_owned())).collect()
}

/// Sets the marks, or removes those that are no longer wanted.
pub async fn mark(
    cluster: &Cluster,
    instance: &Object,
    Marking { sent, contention }: &mut Marking,
) -> Result<(), Failure> {
    let wanted = wanted_marks(instance);
    let is_present = |key: &&str| instance.annotation(key).is_some();
    let has_others = [kustomization::PRUNE, HELM_POLICY].iter().any(|key| is_present(key) && !wanted.contains_key(key));
    let is_marked = wanted.keys().all(is_present) && (!has_others || sent.as_ref() == Some(&wanted));
    if is_marked || contention.paused_until(Instant::now()).is_some() {
        return Ok(());
    }
    let metadata = json!({"name": instance.name(), "uid": instance.uid(), "annotations": wanted});
    let body = json!({"apiVersion": instance.api_version(), "kind": instance.kind(), "metadata": metadata}).to_string();
    let cluster = cluster.writing_as(GUARD_MANAGER);
    let written = cluster
        .collection(Resource::of::<FluxInstance>(), instance.namespace())
        .patch(instance.name(), Patch::Apply(&body))
        .await;
    written.map_err(Failure::during("cannot protect the instance from Flux's pruning"))?;
    if sent.as_ref() == Some(&wanted) {
        contention.record(Instant::now());
    }
    *sent = Some(wanted);
    Ok(())
}

/// What can show that a person did not delete the instance. Kubernetes does not record who did.
#[derive(Default)]
struct Evidence {
    is_crd_deleted: bool,
    kustomization: Option<Object>,
    helm_release: Option<Object>,
    /// The metadata of the newest Secret in which Helm records the release.
    helm_record: Option<Object>,
}

/// The policy for an instance that is being deleted, and why it is `Orphan` if the user did not say so.
pub async fn policy(cluster: &Cluster, instance: &Object) -> Result<(DeletionPolicy, Option<String>), Failure> {
    let policy = deletion_policy(instance)?;
    let cause = match policy {
        DeletionPolicy::Orphan => None,
        _ if predates_operator(instance, &presence::deployments(cluster, instance.namespace()).await?) => {
            Some("it was deleted before this operator was installed".into())
        }
        _ if states_policy(instance) => None,
        _ => indirect_cause(instance, &gather(cluster, instance).await?)
            .map(|cause| format!("{cause} and no spec.deletionPolicy was stated")),
    };
    Ok((if cause.is_some() { DeletionPolicy::Orphan } else { policy }, cause))
}

/// Why Git does not get Flux back from an instance that states `Orphan`, if a person may not have deleted it.
pub async fn why_not_handed_over(cluster: &Cluster, instance: &Object) -> Result<Option<String>, Failure> {
    let cause = indirect_cause(instance, &gather(cluster, instance).await?);
    Ok(cause.map(|cause| format!("{cause}; Git still may not change Flux's objects")))
}

/// Whoever installs the operator again does not expect it to finish a deletion from an earlier time.
fn predates_operator(instance: &Object, operators: &[Object]) -> bool {
    let installed = operators.iter().map(|operator| text(&operator["metadata"]["creationTimestamp"])).min();
    installed.is_some_and(|installed| installed > text(&instance["metadata"]["deletionTimestamp"]))
}

async fn gather(cluster: &Cluster, instance: &Object) -> Result<Evidence, Error> {
    let crd = cluster.collection(Resource::crds(), "").get(&format!("fluxinstances.{GROUP}")).await?;
    let mut evidence = Evidence { is_crd_deleted: crd.is_some_and(|crd| crd.is_terminating()), ..Evidence::default() };
    for (owner, slot) in [
        (kustomization::owner_of(instance), &mut evidence.kustomization),
        (helm_release_of(instance), &mut evidence.helm_release),
    ] {
        if let Some(id) = owner.filter(|id| !id.namespace.is_empty()) {
            *slot = cluster.find(&id).await?;
        }
    }
    let name = instance.annotation("meta.helm.sh/release-name").filter(|name| is_label_value(name));
    if let (Some(release), Some(name)) = (&evidence.helm_release, name) {
        let home = release["spec"]["storageNamespace"].as_str().unwrap_or(release.namespace());
        let selector = Selector { metadata_only: true, ..Selector::labels(format!("owner=helm,name={name}")) };
        // With no record the release may have deleted the instance, so Flux stays.
        let records = match cluster.collection(Resource::secrets(), home).list(&selector).await {
            Err(error) if error.has_code(403) => Vec::new(),
            other => other?,
        };
        evidence.helm_record = records
            .into_iter()
            .max_by_key(|record| record.label("version").and_then(|number| number.parse::<u64>().ok()));
    }
    Ok(evidence)
}

fn indirect_cause(instance: &Object, evidence: &Evidence) -> Option<String> {
    if evidence.is_crd_deleted {
        return Some("its CRD is being deleted".into());
    }
    // With `force`, kustomize-controller deletes an object whose new spec is refused, whatever its marks.
    let may_be_replacing = evidence.kustomization.as_ref().is_some_and(|owner| {
        (owner["spec"]["force"] == true || kustomization::has_mark(instance, kustomization::FORCE, "enabled"))
            && !owner.has_condition("Ready", "True")
    });
    if let Some(owner) = kustomization::owner_of(instance)
        .filter(|_| may_be_replacing || !kustomization::is_exempt_from_pruning(instance))
    {
        return Some(format!("{owner} may have deleted it"));
    }
    // An uninstall reads the marks from Helm's record and not from the object, so they cannot stop it.
    let is_at_rest = |record: &Object| {
        matches!(record.label("status"), Some("deployed" | "failed"))
            && text(&record["metadata"]["creationTimestamp"]) < text(&instance["metadata"]["deletionTimestamp"])
    };
    let is_installed = evidence.helm_release.as_ref().is_some_and(|release| !release.is_terminating())
        && evidence.helm_record.as_ref().is_some_and(is_at_rest);
    helm_release_of(instance).filter(|_| !is_installed).map(|release| format!("{release} may have deleted it"))
}

#[cfg(test)]
mod tests {
    use flux_operator_flux::group;
    use serde_json::Value;

    use super::*;

    fn instance(owner_group: &str, annotations: Value) -> Object {
        let labels = json!({format!("{owner_group}/name"): "a", format!("{owner_group}/namespace"): "n"});
        Object(
            json!({"metadata": {"labels": labels, "annotations": annotations, "deletionTimestamp": "2030-01-01T00:00:05Z"}}),
        )
    }

    #[test]
    fn marks_are_for_a_delivered_instance_with_no_stated_policy() {
        for (owner, annotations, expected) in [
            (group::KUSTOMIZE, json!({}), json!({kustomization::PRUNE: "disabled"})),
            (group::KUSTOMIZE, json!({kustomization::PRUNE: "Disabled"}), json!({kustomization::PRUNE: "Disabled"})),
            (group::HELM, json!({}), json!({HELM_POLICY: "keep"})),
            (group::HELM, json!({keys::DELETION_POLICY: "Uninstall"}), json!({})),
            ("example.com", json!({}), json!({})),
        ] {
            assert_eq!(json!(wanted_marks(&instance(owner, annotations))), expected);
        }
    }

    #[test]
    fn only_a_deletion_that_flux_cannot_have_made_uninstalls() {
        let marked = instance(group::KUSTOMIZE, json!({kustomization::PRUNE: "disabled"}));
        let (by_hand, by_helm) = (instance("example.com", json!({})), instance(group::HELM, json!({})));
        let forcing = |ready| Evidence {
            kustomization: Some(Object(
                json!({"spec": {"force": true}, "status": {"conditions": [{"type": "Ready", "status": ready}]}}),
            )),
            ..Evidence::default()
        };
        let helm = |deleted: Option<&str>, status: &str, second: u8| Evidence {
            helm_release: Some(Object(json!({"metadata": {"deletionTimestamp": deleted}}))),
            helm_record: Some(Object(
                json!({"metadata": {"labels": {"status": status}, "creationTimestamp": format!("2030-01-01T00:00:0{second}Z")}}),
            )),
            ..Evidence::default()
        };
        for (row, (instance, evidence, is_kept)) in [
            (&by_hand, Evidence::default(), false),
            (&by_hand, Evidence { is_crd_deleted: true, ..Evidence::default() }, true),
            (&marked, Evidence::default(), false),
            (&instance(group::KUSTOMIZE, json!({})), Evidence::default(), true),
            (&marked, forcing("True"), false),
            (&marked, forcing("Unknown"), true),
            (&by_helm, helm(None, "deployed", 1), false),
            (&by_helm, helm(None, "uninstalling", 1), true),
            (&by_helm, helm(None, "deployed", 9), true),
            (&by_helm, helm(Some("2030-01-01T00:00:04Z"), "deployed", 1), true),
            (&by_helm, Evidence::default(), true),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(indirect_cause(instance, &evidence).is_some(), is_kept, "row {row}");
        }
    }
}
