//! What the operator would do with an instance, found by its own planner and pruner. It writes nothing.

mod masking;

use std::collections::BTreeSet;

use flux_operator_adopt::{Loss, Review};
use flux_operator_api::{FluxInstance, NAME, keys};
use flux_operator_apply::changes::Change;
use flux_operator_apply::{Action, Desired, DesiredSet, Planner, Step, crd, health};
use flux_operator_cluster::{Cluster, Error, FIELD_MANAGER, Resource, Selector};
use flux_operator_distribution::Distribution;
use flux_operator_flux::{is_flux_object, kustomization};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::Environment;
use serde::Serialize;

use crate::downgrade::Guard;
use crate::failure::Failure;
use crate::inventory::Inventory;
use crate::prune::{Fate, Wanted};
use crate::root::hold;
use crate::root::pair::{RootPair, is_move};
use crate::root::tree::{Tree, is_critical};
use crate::shards::Layout;
use crate::state::State;
use crate::{adoption, placement};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    pub version: String,
    /// Why the operator would not start on it.
    pub held: Option<String>,
    /// What would be written. Unchanged objects are only counted.
    pub objects: Vec<Write>,
    pub unchanged: usize,
    pub pruned: Vec<String>,
    pub kept: Vec<Kept>,
    pub migrations: Vec<Migration>,
    pub restarts: Vec<Restart>,
    pub lost: Vec<Loss>,
    /// The Helm releases that would stop listing these objects.
    pub disarmed: Vec<String>,
    pub warnings: Vec<String>,
    /// Set if the root sync would be given other manifests.
    pub root_move: Option<RootMove>,
}

/// A move of the root sync, and what Flux has deployed from where the root is now.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct RootMove {
    /// The fields that move it, and the root objects that are made anew.
    pub causes: Vec<String>,
    /// How many objects the root Kustomization has applied.
    pub objects: usize,
    /// The critical objects of the root and of the Kustomizations that it reaches.
    pub critical: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Write {
    pub object: String,
    pub action: Action,
    pub changes: Vec<Change>,
}

/// Something that the spec does not have, and that stays.
#[derive(Debug, Serialize)]
pub struct Kept {
    pub object: String,
    pub reason: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Migration {
    pub crd: String,
    pub objects: usize,
    pub to: String,
    pub removed_versions: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Restart {
    pub object: String,
    pub pods: Vec<String>,
    pub fields: Vec<String>,
}

/// An instance as its file has it, and what the operator would render it from.
pub struct Proposal<'a> {
    pub object: &'a Object,
    pub instance: &'a FluxInstance,
    /// The ConfigMaps that the spec names.
    pub referenced: &'a [Object],
    pub distribution: &'a Distribution,
    pub origin: &'a str,
    pub override_managers: Vec<String>,
}

impl Preview {
    pub async fn of(cluster: &Cluster, proposal: Proposal<'_>) -> Result<Self, Failure> {
        let (cluster, namespace) = (&cluster.writing_as(FIELD_MANAGER), proposal.instance.namespace());
        let stored = match cluster.collection(Resource::of::<FluxInstance>(), namespace).get(NAME).await {
            Err(Error::NotServed(_)) => None,
            other => other?,
        };
        let stored = stored.unwrap_or_default();
        let (state, applied) = match stored.uid() {
            "" => (None, None),
            _ => State::load(cluster, &stored).await?.unzip(),
        };
        let environment = environment(cluster, &proposal, state.as_ref(), applied.as_ref()).await?;
        let rendered = crate::build(proposal.instance, &environment, proposal.distribution, proposal.origin)?;
        let objects: DesiredSet = rendered.objects.iter().map(Desired::from).collect();
        let inventory = Inventory::of(&stored);
        let guard = Guard {
            instance: proposal.object,
            state: state.as_ref(),
            inherited: &(&stored).into(),
            inventory: &inventory,
        };
        guard.refuse_downgrade(cluster, namespace, &objects, &rendered.version).await?;
        let planner = Planner::new(cluster.clone(), proposal.override_managers);
        let plan = planner.plan(&objects, |_| true).await.map_err(Failure::of_dry_run)?;
        let review = Review::of(cluster, &plan, &objects, |id| inventory.contains(id)).await?;

        let (old_root, new_root) = RootPair::before_and_after(applied.as_ref(), &objects, &plan, &inventory);
        let patch_keys = hold::patch_keys(&proposal.instance.spec, &environment);
        let root_hold = |instance| State::hold_root(state.as_ref(), instance, (&old_root, &new_root), &patch_keys);

        let mut preview = Self {
            root_move: root_move(cluster, &plan, &inventory).await?,
            version: format!("v{}", rendered.version),
            held: root_hold(&stored)
                .and(root_hold(proposal.object))
                .or(review.hold(&stored, namespace).and(review.hold(proposal.object, namespace))),
            restarts: restarts(cluster, namespace, &plan).await?,
            disarmed: review.helm_releases.iter().map(ToString::to_string).collect(),
            lost: review.losses,
            warnings: rendered.warnings.into_iter().map(|warning| warning.message).collect(),
            ..Self::default()
        };
        let owners = plan.iter().filter_map(|step| step.comparison.as_ref()?.before.label(keys::OWNER_NAMESPACE));
        preview.warnings.extend(owners.filter(|owner| *owner != namespace).take(1).map(|owner| {
            format!("Flux's CRDs belong to the instance in {owner}, and this one is in {namespace}; is metadata.namespace right?")
        }));
        preview
            .add_removals(
                &planner,
                Wanted { namespace, objects: &objects, layout: &Layout::of(&objects), foresees_moves: true },
                &inventory,
            )
            .await?;
        preview.add_migrations(&planner, &objects, proposal.instance.spec.migrate_resources).await?;
        for Step { id, action, mut changes, .. } in plan {
            changes.iter_mut().for_each(|change| masking::mask(&id, change));
            match action {
                Action::Unchanged => preview.unchanged += 1,
                _ => preview.objects.push(Write { object: id.to_string(), action, changes }),
            }
        }
        Ok(preview)
    }

    pub fn has_changes(&self) -> bool {
        !self.objects.is_empty() || !self.pruned.is_empty() || !self.migrations.is_empty()
    }

    async fn add_removals(
        &mut self,
        planner: &Planner,
        wanted: Wanted<'_>,
        inventory: &Inventory,
    ) -> Result<(), Error> {
        for (id, version) in inventory.in_deletion_order().into_iter().filter(|(id, _)| !wanted.objects.contains(id)) {
            match wanted.fate(planner, &id, &version).await? {
                Fate::Gone => {}
                Fate::Deleted(_) => self.pruned.push(id.to_string()),
                Fate::Released => self.keep(&id, "it is protected, or no longer the instance's".into()),
                Fate::Kept(kept) => self.keep(&id, kept.to_string()),
            }
        }
        let foreign = adoption::foreign_controllers(&planner.cluster, wanted.namespace).await?;
        for id in foreign.iter().filter(|id| !wanted.objects.contains(id) && !inventory.contains(id)) {
            self.keep(id, "the spec does not list it, so it is left alone".into());
        }
        Ok(())
    }

    async fn add_migrations(&mut self, planner: &Planner, objects: &DesiredSet, is_enabled: bool) -> Result<(), Error> {
        for desired in objects.iter().filter(|desired| desired.id.is_crd()) {
            let Some(live) = planner.cluster.collection(Resource::crds(), "").get(&desired.id.name).await? else {
                continue;
            };
            if planner.keep_newer.keeps(&live, desired.release.as_ref()) {
                self.keep(&desired.id, "it is newer, and CRDs never go back".into());
                continue;
            }
            let target = desired.object();
            let to = Resource::defined_by(&target).version;
            let removed_versions: Vec<String> = crd::versions(&live)
                .filter(|old| crd::versions(&target).all(|new| new != *old))
                .map(str::to_owned)
                .collect();
            if removed_versions.is_empty() && crd::stored_versions(&live).all(|stored| stored == to) {
                continue;
            }
            if !is_enabled {
                self.keep(&desired.id, "its old API versions stay, because spec.migrateResources is false".into());
                continue;
            }
            let mut count = 0;
            planner
                .cluster
                .collection(Resource::defined_by(&live), "")
                .each(&Selector::metadata(), |_| count += 1)
                .await?;
            self.migrations.push(Migration { crd: desired.id.name.clone(), objects: count, to, removed_versions });
        }
        Ok(())
    }

    fn keep(&mut self, id: &ObjectId, reason: String) {
        self.kept.push(Kept { object: id.to_string(), reason });
    }
}

async fn environment(
    cluster: &Cluster,
    proposal: &Proposal<'_>,
    state: Option<&State>,
    applied: Option<&DesiredSet>,
) -> Result<Environment, Failure> {
    let spec = &proposal.instance.spec;
    let mut environment = Environment::with_config_maps(spec, proposal.referenced);
    if let Some(host) = spec.cluster.host_network() {
        let nodes = cluster.collection(Resource::nodes(), "").list(&Selector::default()).await?;
        let present = state.and_then(|state| state.applied.inputs.node.as_ref());
        environment.node =
            Some(placement::choose(host, &Vec::from_iter(&nodes), present).ok_or_else(placement::no_node)?);
        // The operator passes its own way to the API server on, and its last render shows which that is.
        let controller = applied.and_then(|applied| applied.iter().find(|desired| desired.id.is_deployment()));
        environment.api_server = controller.and_then(|desired| flux_operator_render::api_server_of(&desired.object()));
    }
    Ok(environment)
}

async fn root_move(cluster: &Cluster, plan: &[Step], inventory: &Inventory) -> Result<Option<RootMove>, Error> {
    let steps = || plan.iter().filter(|step| is_flux_object(&step.id));
    let causes_of = |step: &Step| match step.action {
        Action::Create => vec![format!("a new {}", step.id)],
        _ => step
            .changes
            .iter()
            .filter(|change| is_move(change))
            .map(|change| format!("{} of {}", &change.path[1..], step.id))
            .collect(),
    };
    let causes: Vec<String> = steps().flat_map(causes_of).collect();
    if causes.is_empty() {
        return Ok(None);
    }
    let roots = inventory.ids().chain(steps().map(|step| &step.id)).filter(|id| is_flux_object(id));
    let roots: Vec<ObjectId> = roots.cloned().collect();
    let tree = Tree::read(cluster, roots.iter().find(|id| kustomization::is(id)).cloned()).await?;
    let roots = roots.into_iter().collect();
    let held = tree
        .reached_by(&roots)
        .flat_map(|(_, node)| node.inventory.keys())
        .filter_map(|entry| ObjectId::from_inventory(entry));
    let critical: BTreeSet<String> = held.filter(is_critical).map(|id| id.to_string()).collect();
    let root = tree.root.as_ref().and_then(|id| tree.nodes.get(id));
    Ok(root.map(|root| RootMove { causes, objects: root.inventory.len(), critical: critical.into_iter().collect() }))
}

async fn restarts(cluster: &Cluster, namespace: &str, plan: &[Step]) -> Result<Vec<Restart>, Error> {
    let pods = cluster.collection(Resource::pods(), namespace).list(&Selector::metadata()).await?;
    let of_step = |step: &Step| {
        let deployment = &step.comparison.as_ref()?.before;
        let fields: Vec<String> =
            step.changes.iter().filter(|change| change.is_to_pods()).map(|change| change.path.clone()).collect();
        let own = pods.iter().filter(|pod| health::selects(deployment, pod) && !pod.is_terminating());
        let pods = own.map(|pod| pod.name().to_owned()).collect();
        (!fields.is_empty()).then(|| Restart { object: step.id.to_string(), pods, fields })
    };
    Ok(plan.iter().filter_map(of_step).collect())
}
