//! What the operator would do with an instance, found by its own planner and pruner. It writes nothing.

mod masking;

use flux_operator_adopt::Loss;
use flux_operator_api::v1::FluxInstance;
use flux_operator_api::{GROUP, NAME, keys};
use flux_operator_apply::changes::Change;
use flux_operator_apply::{Action, Applier, DesiredSet, Inventory, Planner, PruneCandidate, Step, admission, crd};
use flux_operator_cluster::{Cache, Cluster, Error, FIELD_MANAGER, Resource, Selector};
use flux_operator_distribution::Distribution;
use flux_operator_flux::{is_flux_object, kustomization};
use flux_operator_health as health;
use flux_operator_manifest::tree::items;
use flux_operator_manifest::{Minor, Object, ObjectId};
use flux_operator_render::Environment;
use flux_operator_render::versions::DELETION_POLICY;
use flux_operator_render::workload::{Image, separate};
use serde::Serialize;

use crate::build::build_instance;
pub use crate::compat::Proposal;
use crate::failure::Failure;
use crate::instance::downgrade::{Baseline, running_minor};
use crate::instance::placement::Placement;
use crate::instance::policy::Wanted;
use crate::instance::root::hold;
use crate::instance::root::pair::{self, RootPair};
use crate::instance::root::tree::Tree;
use crate::instance::state::{Render, Stored};
use crate::instance::{environment, propose};
use crate::ownership;
use crate::shards::Layout;

/// What the operator would do with an instance.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    /// The Flux version.
    pub version: String,
    /// Why the operator would not start on it.
    pub held: Option<String>,
    /// What would be written. Unchanged objects are only counted.
    pub objects: Vec<Write>,
    /// How many objects need no write.
    pub unchanged: usize,
    /// The objects that would be deleted.
    pub pruned: Vec<String>,
    /// The objects that the spec lacks, and that would stay.
    pub kept: Vec<Kept>,
    /// The CRDs whose objects would be rewritten.
    pub migrations: Vec<Migration>,
    /// The Deployments whose pods would be replaced.
    pub restarts: Vec<Restart>,
    /// The live settings that the spec lacks.
    pub lost: Vec<Loss>,
    /// The fields of the live instance that this operator does not know, and so would not act on.
    pub unknown_fields: Vec<String>,
    /// The Helm releases that would stop listing these objects.
    pub disarmed: Vec<String>,
    /// What renders, but perhaps not as it was meant.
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

/// One object that would be written.
#[derive(Debug, Serialize)]
pub struct Write {
    /// The object's kind, namespace and name.
    pub object: String,
    /// What would be done to it.
    pub action: Action,
    /// The fields that would change.
    pub changes: Vec<Change>,
}

/// Something that the spec does not have, and that stays.
#[derive(Debug, Serialize)]
pub struct Kept {
    /// The object's kind, namespace and name.
    pub object: String,
    /// Why it stays.
    pub reason: String,
}

/// One CRD whose objects would be rewritten.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Migration {
    /// The CRD's name.
    pub crd: String,
    /// How many objects it has.
    pub objects: usize,
    /// The API version that they would be stored in.
    pub to: String,
    /// The API versions that would no longer be served.
    pub removed_versions: Vec<String>,
}

/// One Deployment whose pods would be replaced.
#[derive(Debug, Serialize)]
pub struct Restart {
    /// The Deployment.
    pub object: String,
    /// The names of its pods.
    pub pods: Vec<String>,
    /// The fields whose change replaces them.
    pub fields: Vec<String>,
}

/// An instance as its file has it, and what the operator would render it from.
#[non_exhaustive]
pub struct Request<'a> {
    /// The instance as its file has it.
    pub object: &'a Object,
    /// The same, validated.
    pub instance: &'a FluxInstance,
    /// The ConfigMaps that the spec names.
    pub referenced: &'a [Object],
    /// The releases to choose from.
    pub distribution: &'a Distribution,
    /// What to call the distribution in an error.
    pub origin: &'a str,
    /// As the operator's `--override-manager`.
    pub override_managers: Vec<String>,
}

impl<'a> Request<'a> {
    /// A request with no ConfigMaps and no managers to override.
    pub fn new(
        object: &'a Object,
        instance: &'a FluxInstance,
        distribution: &'a Distribution,
        origin: &'a str,
    ) -> Self {
        Self { object, instance, referenced: &[], distribution, origin, override_managers: Vec::new() }
    }
}

impl Preview {
    /// Runs the operator's own checks against the cluster. It only reads and dry-runs.
    pub async fn compute(cluster: &Cluster, request: Request<'_>) -> Result<Self, Failure> {
        let (cluster, namespace, spec) =
            (&cluster.writing_as(FIELD_MANAGER), request.instance.namespace(), &request.instance.spec);
        let (mut object, live) =
            (request.object.clone(), cluster.find(&ObjectId::new(GROUP, "FluxInstance", namespace, NAME)).await?);
        object.set_namespace(namespace);
        let (stored, live) = match live {
            Some(live) => (Stored::load(cluster, &live).await?, live),
            None => (None, Object::default()),
        };
        if let Some(token) =
            live.annotation(keys::ACCEPT_DOWNGRADE).filter(|_| object.annotation(keys::ACCEPT_DOWNGRADE).is_none())
        {
            object.set_annotation(keys::ACCEPT_DOWNGRADE, token);
        }
        let mut environment = read_environment(cluster, &request, stored.as_ref()).await?;
        environment.running =
            running_minor(cluster, &object, stored.as_ref().map(|stored| &stored.state), &(&live).into()).await?;
        let rendered = build_instance(request.instance, &environment, request.distribution, request.origin)?;
        let (render, objects) = Render::new(rendered, Default::default(), hold::patch_keys(spec, &environment));
        let present = stored.as_ref().and_then(|stored| stored.state.placement());
        let placement = environment
            .node
            .as_ref()
            .map(|node| present.filter(|old| old.node == *node).unwrap_or(Placement::first(node)));
        let objects = placement.map(|placement| placement.apply_to(&objects)).unwrap_or(objects);
        let (inventory, mut planner) =
            (Inventory::of(&live), Planner::with_policy(cluster.clone(), ownership::policy(namespace)));
        planner.override_managers = request.override_managers;
        let mut applier = Applier::with_cache(planner.clone(), &Cache::new(cluster.clone()), || {});
        let baseline =
            Baseline { instance: &object, stored: stored.as_ref(), inherited: &(&live).into(), inventory: &inventory };
        let examined = propose::examine(&mut applier, &baseline, &render, &objects).await?;
        // An acceptance counts whether it is in the file or on the live instance.
        let hold = |instance| examined.hold(instance, stored.as_ref().map(|stored| &stored.state), &render).err();
        let (held, review, mut plan) = (hold(&live).and(hold(&object)), examined.review, examined.plan);
        add_deletion_policy(cluster, &mut plan, &objects, &render).await?;

        let mut preview = Self {
            version: format!("v{}", render.version),
            held: held.map(|failure| failure.message),
            root_move: root_move(cluster, &plan, &inventory).await?,
            restarts: restarts(cluster, namespace, &plan).await?,
            disarmed: review.helm_releases.iter().map(ToString::to_string).collect(),
            lost: review.losses,
            unknown_fields: FluxInstance::unknown_fields(&live),
            warnings: render.warnings.into_iter().map(|warning| warning.message).collect(),
            ..Self::default()
        };
        let owners = plan.iter().filter_map(|step| step.comparison.as_ref()?.before.label(keys::OWNER_NAMESPACE));
        preview.warnings.extend(owners.filter(|owner| *owner != namespace).take(1).map(|owner| {
            format!("Flux's CRDs belong to the instance in {owner}, and this one is in {namespace}; is metadata.namespace right?")
        }));
        let wanted =
            Wanted { objects: &objects, layout: &Layout::of(&objects), is_preview: true, keeps_old_root: false };
        preview.add_removals(&planner, namespace, wanted, &inventory).await?;
        preview.warnings.extend(plan.iter().flat_map(|step| {
            step.altered.iter().map(|change| format!("after admission, {}", admission::describe(&step.id, change)))
        }));
        preview.lost.extend(plan.iter().flat_map(|step| lost_images(step, &live)));
        preview.add_migrations(&planner, &objects, spec.migrate_resources).await?;
        for Step { id, action, mut changes, .. } in plan {
            changes.iter_mut().for_each(|change| masking::mask(&id, change));
            match action {
                // A write that only changes who owns a field changes nothing that a user sees.
                Action::Unchanged | Action::Update if changes.is_empty() => preview.unchanged += 1,
                _ => preview.objects.push(Write { object: id.to_string(), action, changes }),
            }
        }
        Ok(preview)
    }

    /// Whether anything would be written, deleted or migrated.
    pub fn has_changes(&self) -> bool {
        !self.objects.is_empty() || !self.pruned.is_empty() || !self.migrations.is_empty()
    }

    async fn add_removals(
        &mut self,
        planner: &Planner,
        namespace: &str,
        wanted: Wanted<'_>,
        inventory: &Inventory,
    ) -> Result<(), Error> {
        let mut pruned = Vec::new();
        for (id, version) in inventory.in_deletion_order().into_iter().filter(|(id, _)| !wanted.objects.contains(id)) {
            let Some(PruneCandidate { object, .. }) = PruneCandidate::read(&planner.cluster, &id, &version).await?
            else {
                continue;
            };
            if !planner.policy.may_delete(&object) {
                self.keep(&id, "it is protected, or no longer the instance's".into());
            } else if let Some(kept) = wanted.why_keep(planner, &object).await? {
                self.keep(&id, kept.to_string());
            } else {
                pruned.push(id);
            }
        }
        self.pruned = pruned.iter().map(ObjectId::to_string).collect();
        let applying = ownership::kustomizations_listing(&planner.cluster, &pruned).await?;
        self.warnings.extend(applying.iter().map(|id| {
            format!(
                "{id} has pruned objects in its repository, and will put them back; delete Flux's manifests there first"
            )
        }));
        let foreign = ownership::foreign_controllers(&planner.cluster, namespace).await?;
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

/// The image tags of the user's own that controllers would lose. The status lists the tags of the applied release.
fn lost_images(step: &Step, instance: &Object) -> Vec<Loss> {
    let Some(both) = step.comparison.as_ref().filter(|_| step.id.is_deployment() && step.action == Action::Update)
    else {
        return Vec::new();
    };
    let (wanted, stock) = (separate(&both.after), items(&instance["status"]["components"]));
    let lost = |live: &Object| {
        let (before, after) = (Image::of(live), Image::of(wanted.iter().find(|one| one.name() == live.name())?));
        let is_lost =
            before.tag != after.tag && !stock.is_empty() && stock.iter().all(|image| image["tag"] != before.tag);
        is_lost.then(|| Loss {
            object: step.id.to_string(),
            setting: format!("its image tag {}", before.tag),
            harm: None,
        })
    };
    separate(&both.before).iter().filter_map(lost).collect()
}

/// What the operator would render an instance with, besides its spec and its distribution.
pub async fn environment_of(cluster: &Cluster, request: &Request<'_>) -> Result<Environment, Failure> {
    read_environment(cluster, request, Stored::load(cluster, request.object).await?.as_ref()).await
}

async fn read_environment(
    cluster: &Cluster,
    request: &Request<'_>,
    stored: Option<&Stored>,
) -> Result<Environment, Failure> {
    let nodes = match request.instance.spec.cluster.host_network() {
        Some(_) => cluster.collection(Resource::nodes(), "").list(&Selector::default()).await?,
        None => Vec::new(),
    };
    let current = stored.and_then(|stored| stored.state.placement()).map(|placement| placement.node);
    // The operator passes its own way to the API server on, and its last render shows which that is.
    let mut controllers = stored.iter().flat_map(|stored| stored.objects.iter()).filter(|one| one.id.is_deployment());
    let api_server = controllers.find_map(|desired| flux_operator_render::api_server_of(&desired.object()));
    environment::build(
        &request.instance.spec,
        &Vec::from_iter(request.referenced),
        &Vec::from_iter(&nodes),
        current.as_ref(),
        api_server,
    )
}

/// The guard sets `deletionPolicy` on the root apart from the render, so the dry run does not show it.
async fn add_deletion_policy(
    cluster: &Cluster,
    plan: &mut [Step],
    objects: &DesiredSet,
    render: &Render,
) -> Result<(), Error> {
    let is_unset = |root: &Object| root["spec"]["deletionPolicy"].is_null();
    let wanted = RootPair::of(objects)
        .kustomization
        .filter(|root| is_unset(root) && Minor::from(&render.version) >= DELETION_POLICY);
    if let Some(step) = plan.iter_mut().find(|step| wanted.as_ref().is_some_and(|root| root.id() == step.id))
        && cluster.find(&step.id).await?.as_ref().is_some_and(is_unset)
    {
        step.changes.push(Change {
            path: ".spec.deletionPolicy".into(),
            before: Default::default(),
            after: "Orphan".into(),
        });
        step.action = if step.action == Action::Unchanged { Action::Update } else { step.action };
    }
    Ok(())
}

async fn root_move(cluster: &Cluster, plan: &[Step], inventory: &Inventory) -> Result<Option<RootMove>, Error> {
    let steps = || plan.iter().filter(|step| is_flux_object(&step.id));
    let causes_of = |step: &Step| match step.action {
        Action::Create => vec![format!("a new {}", step.id)],
        _ => pair::moves(step).map(|change| format!("{} of {}", &change.path[1..], step.id)).collect(),
    };
    let causes: Vec<String> = steps().flat_map(causes_of).collect();
    if causes.is_empty() {
        return Ok(None);
    }
    let roots =
        inventory.entries().map(|(id, _)| id).chain(steps().map(|step| &step.id)).filter(|id| is_flux_object(id));
    let roots: Vec<ObjectId> = roots.cloned().collect();
    let tree = Tree::read(cluster, roots.iter().find(|id| kustomization::is(id)).cloned(), false).await?;
    let critical = tree.critical_below(&roots.into_iter().collect()).iter().map(ObjectId::to_string).collect();
    let root = tree.root.as_ref().and_then(|id| tree.nodes.get(id));
    Ok(root.map(|root| RootMove { causes, objects: root.inventory.len(), critical }))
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
