//! What the controller would do with a set. Nothing here changes the cluster.

use std::collections::BTreeSet;

use flux_operator_api::set::{ResourceSet, ResourceSetSpec, ResourceSetStatus};
use flux_operator_api::{GROUP, keys};
use flux_operator_apply::changes::Change;
use flux_operator_apply::{Action, Cause, Desired, Inventory};
use flux_operator_cluster::{Cluster, Error, FIELD_MANAGER, Resource, Selector};
use flux_operator_flux::kustomization::has_mark;
use flux_operator_manifest::{Object, ObjectId};
use serde::{Deserialize, Serialize};

use crate::inputs::Selection;
use crate::prune::Pruner;
use crate::references::Sources;
use crate::wanted::Wanted;
use crate::{Failure, hold, plan, projection, render};

/// What applying a set would do.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    /// The objects that would be written or deleted.
    pub objects: Vec<Write>,
    /// How many would stay as they are.
    pub unchanged: usize,
    /// Why the change would be held, if it would.
    pub held: Option<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
}

/// What would happen to one object.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Write {
    /// The object, as `Kind/namespace/name`.
    pub object: String,
    /// One of `create`, `adopt`, `change`, `replace` and `delete`.
    pub action: &'static str,
    /// The fields that would change. A Secret's values are masked.
    pub changes: Vec<Change>,
}

impl Preview {
    /// It acts with the rights of `cluster`, and not with those of the set's ServiceAccount.
    pub async fn compute(
        cluster: &Cluster,
        set: &Object,
        spec: &ResourceSetSpec,
        selection: &Selection,
    ) -> Result<Self, Failure> {
        let (cluster, mut preview) = (cluster.writing_as(FIELD_MANAGER), Self::default());
        let rendered = render::render(set, spec, selection, jiff::Timestamp::now(), fastrand::u64(..))?;
        let mut wanted = Wanted::new(rendered, &cluster, &mut Sources::new(&cluster)).await?;
        let live = cluster.find(&set.id()).await?.unwrap_or_default();
        let mut shared = BTreeSet::new();
        let note = |other: Object| {
            shared.extend(
                (other.id() != set.id())
                    .then(|| Inventory::of(&other).in_deletion_order())
                    .into_iter()
                    .flatten()
                    .map(|(id, _)| id),
            )
        };
        if let Err(error) =
            cluster.each_of_kind(GROUP, &Resource::of::<ResourceSet>().kind, &Selector::default(), note).await
        {
            preview.warnings.push(format!(
                "An object that another set lists is not deleted, but the other sets cannot be read: {error}"
            ));
        }

        let (planner, mut skipped, mut forced) =
            (plan::planner(cluster.clone(), set, &[]), BTreeSet::new(), BTreeSet::new());
        for id in shared.iter().filter(|id| wanted.objects.contains(id)) {
            if let Some(other) =
                cluster.find(id).await?.as_ref().and_then(projection::owner).filter(|owner| *owner != set.id())
            {
                preview.warnings.push(format!("{id} stays as {other} has applied it"));
                skipped.insert(id.clone());
            }
        }
        let plan =
            loop {
                let may_replace = |desired: &Desired| plan::is_forced(set, desired) || forced.contains(&desired.id);
                let refusal =
                    match plan::plan(&planner, &wanted.objects, |desired| !skipped.contains(&desired.id), may_replace)
                        .await
                    {
                        Ok(plan) => break plan,
                        Err(refusal) => refusal,
                    };
                if matches!(refusal.cause, Cause::Cluster(Error::NotServed(_))) {
                    preview.warnings.push(format!("{refusal}, so it cannot be checked"));
                    preview.add(&refusal.id, "create", Vec::new());
                    skipped.insert(*refusal.id);
                } else if !wanted.drop_unknown_fields(&refusal) {
                    let is_marked =
                        cluster.find(&refusal.id).await?.is_some_and(|live| has_mark(&live, keys::FORCE, "enabled"));
                    if !is_marked || !forced.insert(*refusal.id.clone()) {
                        return Err(refusal.into());
                    }
                }
            };
        preview
            .warnings
            .extend(wanted.unknown_fields.iter().map(|field| format!("{field} does not exist, and is left out")));
        for step in plan.steps {
            match step.action {
                Action::Create => preview.add(&step.id, "create", step.changes),
                Action::Adopt => preview.add(&step.id, "adopt", step.changes),
                Action::Update if !step.changes.is_empty() => preview.add(&step.id, "change", step.changes),
                _ => preview.unchanged += 1,
            }
        }
        plan.replaced.iter().for_each(|id| preview.add(id, "replace", Vec::new()));

        let (inventory, heir_of) = (Inventory::of(&live), |id: &ObjectId| shared.contains(id).then(ObjectId::default));
        let doomed =
            Pruner { planner: &planner, wanted: &wanted.objects, heir_of: &heir_of }.doomed(&inventory).await?;
        doomed.iter().for_each(|object| preview.add(&object.id(), "delete", Vec::new()));
        let status = ResourceSetStatus::deserialize(&live["status"]).unwrap_or_default();
        let same = if live["spec"]["inputsFrom"] == set["spec"]["inputsFrom"] { &live } else { &Object::default() };
        let empty_selectors = hold::new_empty_selectors(same, &status, selection);
        preview.held = hold::check(set, spec, &empty_selectors, &doomed, inventory.entries().count())
            .err()
            .map(|held| held.message);
        Ok(preview)
    }

    fn add(&mut self, id: &ObjectId, action: &'static str, mut changes: Vec<Change>) {
        let is_secret = |change: &&mut Change| {
            id.is("", "Secret") && (change.path.starts_with(".data") || change.path.contains("last-applied"))
        };
        for change in changes.iter_mut().filter(is_secret) {
            for (value, mask) in [(&mut change.before, "(old value)"), (&mut change.after, "(new value)")] {
                if !value.is_null() {
                    *value = mask.into();
                }
            }
        }
        self.objects.push(Write { object: id.to_string(), action, changes });
    }
}
