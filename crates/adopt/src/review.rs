//! What a plan means for those who installed the objects before us, and for those who use its CRDs.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_apply::{Action, DesiredSet, Inventory, Policy, Step};
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::items;
use flux_operator_manifest::{Object, ObjectId, digest};
use flux_operator_render::rules::is_token_rule;
use flux_operator_render::workload::SINGLE_POD;

use crate::copies::shared_controller;
use crate::helm::ReleaseName;
use crate::settings::{IDENTITY_GATE, has_identity_by_rbac};
use crate::{Harm, Loss, dropped, switch};

pub(crate) const ADMIN_BINDING: &str = "cluster-reconciler";

/// What a plan would take from earlier installers and from users' objects.
#[derive(Debug, Default)]
pub struct Review {
    /// The settings that would be lost, harmful or not.
    pub losses: Vec<Loss>,
    /// The Helm releases that would still delete objects of the plan.
    pub helm_releases: BTreeSet<ReleaseName>,
    /// HelmReleases that would take those objects back.
    owning_helm_releases: BTreeSet<ObjectId>,
    /// Those of `losses` that hold a switch from another operator, whatever their harm.
    at_switch: Vec<Loss>,
    /// The Deployments of others that run a controller on objects which the plan would give to ours too.
    second_copies: BTreeMap<ObjectId, BTreeSet<Component>>,
}

impl Review {
    /// `is_ours` says which objects are in the inventory already. Any other that exists is adopted.
    pub async fn of(
        cluster: &Cluster,
        plan: &[Step],
        objects: &DesiredSet,
        is_ours: impl Fn(&ObjectId) -> bool,
    ) -> Result<Self, Error> {
        let mut review = Self::default();
        let mut adopts_controllers = false;
        for (step, comparison) in plan.iter().filter_map(|step| Some((step, step.comparison.as_ref()?))) {
            // The inventory is written ahead, so it may list an object that a stuck rollout has not taken over yet.
            let is_untouched = step.action == Action::Adopt && comparison.before.label(keys::OWNER_NAME).is_none();
            let is_adoption = !is_ours(&step.id) || is_untouched;
            review.losses.extend(Loss::all(comparison, is_adoption));
            // The namespace may come from the chart that installs the operator itself.
            if is_adoption && !step.id.is_namespace() {
                review.helm_releases.extend(ReleaseName::of(&comparison.before));
                review.owning_helm_releases.extend(flux_operator_flux::helm_release_of(&comparison.before));
                adopts_controllers |= step.id.is_deployment() && step.action == Action::Adopt;
            }
        }
        for id in std::mem::take(&mut review.owning_helm_releases) {
            if cluster.find(&id).await?.is_some_and(|rival| rival["spec"]["suspend"] != true) {
                review.owning_helm_releases.insert(id);
            }
        }
        let grant = plan.iter().find(|step| step.action == Action::Create && step.id.name.starts_with(ADMIN_BINDING));
        if let Some(grant) = grant.filter(|_| adopts_controllers)
            && !has_other_admin_binding(cluster).await?
        {
            let setting = "its absence: the controllers become cluster-admin".into();
            review.losses.push(Loss { object: grant.id.to_string(), setting, harm: Some(Harm::Lockdown) });
        }
        for step in plan.iter().filter(|step| step.id.is_crd() && step.changes_spec()) {
            if let Some(crd) = objects.find(&step.id) {
                review.losses.extend(dropped::losses(cluster, &crd.object()).await?);
            }
        }
        review.losses.retain(|loss| !is_replaced_gate(loss, objects));
        Ok(review)
    }

    /// Adds the losses of a switch, for an instance whose objects this operator has not applied before.
    pub async fn add_switch(
        &mut self,
        cluster: &Cluster,
        plan: &[Step],
        objects: &DesiredSet,
        (inventory, policy): (&Inventory, &Policy),
    ) -> Result<(), Error> {
        for step in plan.iter().filter(|step| step.action == Action::Update) {
            let Some(comparison) = &step.comparison else { continue };
            let mut lost = Vec::from_iter(Loss::all(comparison, true).into_iter().filter(|loss| loss.harm.is_some()));
            let named = Vec::from_iter(lost.iter().map(|loss| loss.setting.clone()));
            lost.extend(switch::losses(comparison).into_iter().filter(|loss| !named.contains(&loss.setting)));
            self.at_switch.extend(lost.into_iter().filter(|loss| !is_replaced_gate(loss, objects)));
        }
        for (id, _) in inventory.entries().filter(|(id, _)| switch::holds_settings(id) && !objects.contains(id)) {
            let pruned = cluster.find(id).await?.filter(|object| policy.may_delete(object));
            self.at_switch.extend(pruned.as_ref().map(switch::deletion));
        }
        for loss in &self.at_switch {
            self.losses.retain(|known| (&known.object, &known.setting) != (&loss.object, &loss.setting));
            self.losses.push(loss.clone());
        }
        Ok(())
    }

    /// Looks for other copies of the controllers: in Flux's namespace, and elsewhere by Flux's label. An overlap that
    /// exists already is left alone, because holding every edit would not end it.
    pub async fn add_second_copies(
        &mut self,
        cluster: &Cluster,
        plan: &[Step],
        objects: &DesiredSet,
        inventory: &Inventory,
    ) -> Result<(), Error> {
        let written = plan.iter().filter(|step| step.id.is_deployment() && step.action != Action::Unchanged);
        let written = Vec::from_iter(written.filter_map(|step| Some((step, objects.find(&step.id)?.object()))));
        let Some((first, _)) = written.first() else { return Ok(()) };
        let mut inspect = |other: Object| {
            let id = other.id();
            for (step, wanted) in written.iter().filter(|_| !objects.contains(&id) && !inventory.contains(&id)) {
                let already = step.comparison.as_ref().and_then(|both| shared_controller(&both.before, &other));
                if let (Some(component), None) = (shared_controller(wanted, &other), already) {
                    self.second_copies.entry(id.clone()).or_default().insert(component);
                }
            }
        };
        let labelled = Selector::labels(format!("{}=flux", keys::PART_OF));
        for (namespace, selector) in [(first.id.namespace.as_str(), Selector::default()), ("", labelled)] {
            cluster.collection(Resource::deployments(), namespace).each(&selector, &mut inspect).await?;
        }
        Ok(())
    }

    /// Whether the only cause for a hold is that users' objects would lose fields.
    pub fn is_about_objects(&self) -> bool {
        self.owning_helm_releases.is_empty()
            && self.at_switch.is_empty()
            && self.second_copies.is_empty()
            && self.losses.iter().all(|loss| matches!(loss.harm, None | Some(Harm::FieldDropped)))
    }

    /// Why the instance may not take over yet, and what to do about it.
    pub fn hold(&self, instance: &Object, namespace: &str) -> Option<String> {
        if let Some(ObjectId { namespace, name, .. }) = self.owning_helm_releases.first() {
            return Some(format!(
                "The HelmRelease {namespace}/{name} would take Flux back. Suspend it, also in Git, before you delete it: flux -n {namespace} suspend helmrelease {name}"
            ));
        }
        if let Some((id, components)) = self.second_copies.first_key_value() {
            return Some(format!(
                "Nothing was changed, because {id} runs {} already, and two copies would act on the same objects. Stop it, and keep whatever installed it from starting it again: kubectl -n {} scale deployment {} --replicas=0. Then reconcile the instance",
                some_of(components),
                id.namespace,
                id.name,
            ));
        }
        let harmful: Vec<String> = self
            .losses
            .iter()
            .filter(|loss| loss.harm.is_some() || self.at_switch.contains(loss))
            .map(Loss::to_string)
            .collect();
        // An acceptance names its losses, because a general one would stay on the instance and allow the next
        // adoption too.
        let token = format!("losses-{}", digest::short(harmful.join("\n")));
        let (step, advice) = match self.is_about_objects() {
            true => (
                "the upgrade",
                "Move those objects to the fields that replace them, and reconcile the instance. After the upgrade, applying a manifest that still has such a field can fail",
            ),
            false if !self.at_switch.is_empty() => (
                "the takeover",
                "To keep them, put them into spec.controllers or a patch, as `flux-operator adopt flux` does",
            ),
            false => ("taking over", "`flux-operator adopt flux` prints a spec that keeps them"),
        };
        (!harmful.is_empty() && instance.annotation(keys::ACCEPT_LOSSES) != Some(&token)).then(|| {
            format!(
                "Nothing was changed, because {step} would lose settings: {}. {advice}. To accept the losses: kubectl -n {namespace} annotate --overwrite fluxinstance flux {}={token}",
                harmful.join("; "),
                keys::ACCEPT_LOSSES,
            )
        })
    }
}

/// Whether the loss is that of the gate for object identity, in a render that has the rule which replaces it.
fn is_replaced_gate(loss: &Loss, objects: &DesiredSet) -> bool {
    let roles = objects.iter().filter(|desired| desired.id.kind == "ClusterRole").map(|desired| desired.object());
    loss.setting.split(' ').next() == Some(IDENTITY_GATE)
        && roles.filter(has_identity_by_rbac).any(|role| items(&role["rules"]).iter().any(is_token_rule))
}

/// Whether the cluster-admin binding of the community chart or of flux-aio exists. A locked-down install lacks it.
pub(crate) async fn has_other_admin_binding(cluster: &Cluster) -> Result<bool, Error> {
    for name in [ADMIN_BINDING, SINGLE_POD] {
        // The minimal rules allow a list, and no read of someone else's binding.
        let binding =
            cluster.collection(Resource::cluster_role_bindings(), "").list(&Selector::name(name)).await?.pop();
        let is_for_pod = |binding: &Object| items(&binding["subjects"]).iter().any(|one| one["name"] == SINGLE_POD);
        if binding
            .is_some_and(|one| one["roleRef"]["name"] == "cluster-admin" && (name == ADMIN_BINDING || is_for_pod(&one)))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
