//! Rendering a spec, checking the render against the cluster, and making it the applied one.

use flux_operator_adopt::Review;
use flux_operator_api::keys;
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Action, Applier, DesiredSet, Step};
use flux_operator_cluster::Cluster;
use flux_operator_distribution::VersionRange;
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::Object;
use flux_operator_runtime::controller::Pass;
use jiff::Timestamp;
use semver::Version;

use super::change::{self, Comparison, Proposal};
use super::context::Context;
use super::downgrade::{Baseline, running_minor};
use super::local::LocalState;
use super::results::{Accepted, Progress, Proposed};
use super::root::hold::{self, Patched};
use super::root::pair::{self, RootPair};
use super::state::{Downgrades, Render, RenderInputs, StoredState};
use super::{alerts, commit};
use crate::build::build_instance;
use crate::failure::{Failure, Reason, Retry};

pub(super) async fn propose_and_commit(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    proposal: Proposal<'_>,
) -> Proposed {
    local.status.begin(pass.now);
    if proposal.is_new {
        local.change.retry.clear();
    }
    local.change.tried = Some(proposal.inputs.clone());
    let last_attempted = local.status.status.last_attempted_revision.clone();
    let mut attempt = render_and_accept(context, pass, local, &proposal).await;
    let mut result = attempt.as_ref().map(drop).map_err(Clone::clone);
    if let (Err(refusal), Some(running)) = (&mut result, local.state().map(|state| state.applied.version.clone()))
        && refusal.reason == Reason::DowngradeRefused
        && !proposal
            .spec
            .instance
            .spec
            .distribution
            .version
            .parse()
            .is_ok_and(|range: VersionRange| range.matches(&running))
    {
        // This render is not the spec's, and must not pass for it after a restart.
        let inputs = RenderInputs { spec: format!("{} on {running}", proposal.inputs.spec), ..proposal.inputs };
        attempt =
            render_and_accept(context, pass, local, &Proposal { inputs, version: Some(&running), ..proposal }).await;
        refusal.is_rest_applied = attempt.is_ok();
        refusal.message = match &attempt {
            Ok(_) => format!("The rest of the spec is applied on Flux {running}. {refusal}"),
            Err(failure) => format!("{refusal}\nThe rest of the spec cannot be applied on Flux {running}: {failure}"),
        };
        if let Err(Failure { retry: Retry::Soon, .. }) = attempt {
            refusal.retry = Retry::Soon;
        }
    }
    // While a switch is held, the status keeps the other operator's revisions. One of ours there could make a state
    // from before that operator ran look current at the next start.
    if local.stored.is_none() && !local.status.status.last_applied_revision.is_empty() {
        local.status.status.last_attempted_revision = last_attempted;
    }
    let result = local.change.retry.record(result);
    local.change.has_failed = result.is_err();
    local.change.blocker_version = local.change.blocker_version_in(local.engine.applier.view());
    let (accepted, newer) = attempt.unwrap_or_default();
    Proposed { progress: result.map(|()| Progress::Applied), accepted, newer }
}

/// Returns what was accepted if the render is a new one, and the distribution's newest release if that is newer.
async fn render_and_accept(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    Proposal { spec, inputs, pulled, origin, version, .. }: &Proposal<'_>,
) -> Result<(Option<Accepted>, Option<Version>), Failure> {
    let (mut instance, mut environment) = (spec.instance.clone(), spec.environment.clone());
    let (inputs, pulled, origin) = (inputs.clone(), pulled.clone(), (*origin).to_owned());
    if let Some(version) = version {
        instance.spec.distribution.version = version.to_string();
    }
    environment.running = running_minor(&context.cluster, &pass.object, local.state(), &local.change.inherited).await?;
    // A render can take seconds, and the one async thread also renews the Lease.
    let rendering = tokio::task::spawn_blocking(move || {
        let rendered = build_instance(&instance, &environment, &pulled.distribution, &origin)?;
        let stable = pulled.distribution.versions().into_iter().flatten().filter(|version| version.pre.is_empty());
        let newer = stable.max().filter(|newest| *newest > rendered.version);
        let (mut render, objects) = Render::new(rendered, inputs, hold::patch_keys(&instance.spec, &environment));
        render.events_address = Some(alerts::address_of(&instance).unwrap_or_default());
        render.host_network = instance.spec.cluster.host_network().cloned();
        Ok::<_, Failure>((render, objects, newer))
    });
    let panicked = |_| Failure::new(Reason::BuildFailed, Retry::Stalled, "the render panicked; see the operator's log");
    let (render, objects, newer) = rendering.await.map_err(panicked)??;
    Ok((accept(context, pass, local, render, objects).await?, newer))
}

async fn accept(
    context: &Context,
    pass: &mut Pass<'_>,
    local: &mut LocalState,
    render: Render,
    objects: DesiredSet,
) -> Result<Option<Accepted>, Failure> {
    let (cluster, instance) = (&context.cluster, pass.object.clone());
    local.status.status.last_attempted_revision.clone_from(&render.revision);
    local.needs.note_render(&objects);
    match (change::compare(&render, local.state(), &instance), &mut local.stored) {
        (Comparison::Rejected(message), _) => return Err(Failure::rolled_back(&message)),
        (Comparison::SameObjects, Some(stored)) => {
            return stored.state.update(cluster, &instance, |state| state.applied = render).await.map(|()| None);
        }
        (Comparison::Same, _) => return Ok(None),
        _ => {}
    }
    let mut state = StoredState::starting(render, local.state(), Timestamp::now());
    let objects = state.placed(objects);
    let baseline = Baseline {
        instance: &instance,
        stored: local.stored.as_ref(),
        inherited: &local.change.inherited,
        inventory: &local.engine.inventory,
    };
    let examined = examine(&mut local.engine.applier, &baseline, &state.applied, &objects).await?;
    let previous = baseline.stored.map(|stored| &stored.state);
    examined.hold(&instance, previous, &state.applied)?;
    let accepted = Accepted {
        revision: state.applied.revision.clone(),
        has_interrupted: previous.is_some_and(|state| !state.has_been_healthy),
        // The first write takes Helm's annotations off, so the releases are dealt with before it.
        helm_notes: detach_from_helm(cluster, &examined.review, &objects).await?,
        protections_lost: examined.roots.0.protections_lost(&examined.roots.1),
    };
    state.applied_at = Timestamp::now();
    // A root that an operator has written before may have been moved then.
    let is_untouched =
        |step: &Step| step.comparison.as_ref().is_some_and(|both| both.before.label(keys::OWNER_NAME).is_none());
    let is_first = previous.is_none() && examined.plan.iter().filter(|step| is_flux_object(&step.id)).all(is_untouched);
    let moves = |step: &Step| step.action == Action::Create || pair::moves(step).next().is_some();
    state.root.is_as_adopted = (is_first || state.root.is_as_adopted)
        && !examined.plan.iter().any(|step| is_flux_object(&step.id) && moves(step));
    if examined.is_downgrade {
        state.downgrades = Downgrades { count: state.downgrades.count + 1, is_under_way: true };
    }
    commit::commit(context, pass, local, state, objects, examined.plan).await?;
    Ok(Some(accepted))
}

/// What a render would do. The operator and the preview both start from it.
pub struct Examined {
    pub plan: Vec<Step>,
    pub review: Review,
    /// Whether it goes back to an earlier minor, as the user has accepted.
    is_downgrade: bool,
    /// The root sync now, and under the render.
    roots: (RootPair, RootPair),
}

/// Checks a whole render before any of it is applied. It only reads and dry-runs.
pub async fn examine(
    applier: &mut Applier,
    baseline: &Baseline<'_>,
    render: &Render,
    objects: &DesiredSet,
) -> Result<Examined, Failure> {
    let (plan, is_downgrade) = commit::dry_run(applier, baseline, objects, &render.version, KeepNewer::Minor).await?;
    super::predecessors::refuse_protected(objects, applier, baseline.inventory).await?;
    let planner = &applier.planner;
    let mut review = Review::of(&planner.cluster, &plan, objects, |id| baseline.inventory.contains(id)).await?;
    review.add_second_copies(&planner.cluster, &plan, objects, baseline.inventory).await?;
    if baseline.stored.is_none() {
        review.add_switch(&planner.cluster, &plan, objects, (baseline.inventory, &planner.policy)).await?;
    }
    let roots =
        RootPair::before_and_after(baseline.stored.map(|stored| &stored.objects), objects, &plan, baseline.inventory);
    Ok(Examined { plan, review, is_downgrade, roots })
}

impl Examined {
    /// Fails if the render waits for an acceptance that the instance does not carry.
    pub fn hold(&self, instance: &Object, state: Option<&StoredState>, render: &Render) -> Result<(), Failure> {
        let (keys, occasion) =
            state.map(|state| (state.applied.patch_keys.clone(), state.applied_at.to_string())).unwrap_or_default();
        let (old, new) =
            (Patched { root: &self.roots.0, keys: &keys }, Patched { root: &self.roots.1, keys: &render.patch_keys });
        if let Some(message) = hold::check(instance, old, new, &occasion) {
            return Err(Failure::new(Reason::RootChangeHeld, Retry::Stalled, message));
        }
        let reason = if self.review.is_about_objects() { Reason::UpgradeHeld } else { Reason::AdoptionHeld };
        self.review
            .hold(instance, instance.namespace())
            .map_or(Ok(()), |message| Err(Failure::new(reason, Retry::WithBackoff, message)))
    }
}

/// Takes the objects out of the Helm releases that installed them. Returns a sentence about each release.
async fn detach_from_helm(cluster: &Cluster, review: &Review, objects: &DesiredSet) -> Result<Vec<String>, Failure> {
    let mut notes = Vec::new();
    for release in &review.helm_releases {
        notes.push(match release.disarm(cluster, |id| objects.contains(id)).await {
            Ok(true) => format!("The Helm release {release} no longer lists the instance's objects, so `helm uninstall` leaves them"),
            Ok(false) => format!("The cluster has no record of the Helm release {release}. If Helm keeps it in SQL, delete it there; `helm uninstall` would remove Flux"),
            Err(error) if error.is_passing() => return Err(Failure::new(Reason::ReconciliationFailed, Retry::Soon, error)),
            Err(flux_operator_adopt::Error::Cluster(error)) if error.has_code(403) && error.to_string().contains("cannot list") => {
                let message = format!("`helm uninstall` of {release} would delete Flux, and its record cannot be found: {error}. Adopt with the right to list, get and update Secrets and ConfigMaps");
                return Err(Failure::new(Reason::MissingRights, Retry::WithBackoff, message));
            }
            Err(error) => {
                let command = release.forget_command();
                let message = format!("`helm uninstall` of {release} would delete Flux, and its record cannot be changed: {error}. Make Helm forget it: {command}");
                return Err(Failure::new(Reason::AdoptionHeld, Retry::WithBackoff, message));
            }
        });
    }
    Ok(notes)
}
