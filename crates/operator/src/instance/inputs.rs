//! Reading what a pass starts from: the stored state, the spec, its ConfigMaps and its artifact.

use flux_operator_api::keys;
use flux_operator_api::v1::{FluxInstance, Settings, UnknownFields};
use flux_operator_cluster::Error;
use flux_operator_runtime::controller::Pass;

use super::artifact::{self, ArtifactState};
use super::change::{self, Inputs, Spec, Trigger};
use super::context::Context;
use super::environment;
use super::local::LocalState;
use super::state::{Stored, spec_digest};
use crate::failure::Failure;

/// Fails only if the stored state cannot be read. It starts polls and watches, and waits for neither.
pub async fn read(context: &Context, pass: &Pass<'_>, local: &mut LocalState) -> Result<Inputs, Error> {
    let instance = &*pass.object;
    if !local.is_loaded {
        local.stored = Stored::load(&context.cluster, instance).await?;
        local.stored.iter().for_each(|stored| local.engine.inventory.add(&stored.objects));
        local.is_loaded = true;
    }
    let (settings, invalid_annotations) = Settings::read_with_defaults(instance);
    let trigger = change::trigger(pass.is_requested, &local.change, pass.now.instant);
    if trigger != Trigger::None {
        local.change.next_routine = None;
        local.change.retry.clear();
        local.retries.clear();
        local.status.begin(pass.now);
    }
    let planned = local.change.next_routine.filter(|(interval, _)| Some(*interval) == settings.interval);
    local.change.next_routine = planned.or_else(|| {
        settings.interval.map(|interval| (interval, pass.now.instant + context.options.flags.jitter(interval)))
    });
    let spec = FluxInstance::read(instance, UnknownFields::Ignore)
        .map_err(Failure::from)
        .and_then(|instance| read_spec(context, local, instance, &settings, trigger));
    let chart_values = instance.annotation(keys::UNKNOWN_VALUES).unwrap_or_default().split_whitespace();
    Ok(Inputs {
        trigger,
        settings,
        invalid_annotations,
        unknown: FluxInstance::unknown_fields(instance).into_iter().chain(chart_values.map(String::from)).collect(),
        spec,
        poll: local.artifact.last_poll(),
        blocker_version: local.change.blocker_version_in(local.engine.applier.view()),
        was_ready: local.status.was_ready(instance),
    })
}

fn read_spec(
    context: &Context,
    local: &mut LocalState,
    instance: FluxInstance,
    settings: &Settings,
    trigger: Trigger,
) -> Result<Option<Spec>, Failure> {
    local.needs.of_spec = crate::rights::of_spec(&instance.spec);
    let artifact = local.artifact.poll(context, &instance, settings.artifact_interval, trigger == Trigger::Request)?;
    let node = local.stored.as_ref().and_then(|stored| stored.state.applied.inputs.node.as_ref());
    let Some(environment) = environment::watch(&mut local.environment, &instance, node, &context.options)? else {
        return Ok(None);
    };
    if let ArtifactState::Available { pulled, .. } = &artifact {
        local.status.status.last_artifact_revision.clone_from(&pulled.digest);
    }
    let digest = spec_digest(&instance.spec, &environment);
    let running = local.state().map(|state| &state.applied.version).or(local.change.inherited.last_healthy.as_ref());
    // A canary's range could fall to another release.
    let has_canary = instance
        .spec
        .sharding
        .iter()
        .flat_map(|sharding| sharding.overrides.values())
        .any(|own| !own.version.is_empty());
    let own_release = (matches!(artifact, ArtifactState::Unavailable(_)) && !has_canary)
        .then(|| artifact::own_release(&context.options, &instance.spec.distribution, running))
        .flatten();
    Ok(Some(Spec { instance, environment, digest, artifact, own_release }))
}
