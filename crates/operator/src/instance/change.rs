//! Deciding whether the spec is rendered in this pass. Nothing here does I/O.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::FieldError;
use flux_operator_api::v1::{FluxInstance, Settings};
use flux_operator_cluster::View;
use flux_operator_distribution::oci::Pulled;
use flux_operator_manifest::Object;
use flux_operator_render::Environment;
use flux_operator_runtime::Backoff;
use flux_operator_runtime::controller::RetryState;
use semver::Version;

use super::artifact::ArtifactState;
use super::downgrade::Recent;
use super::results::Progress;
use super::root::guard::RootAccess;
use super::state::{Render, RenderInputs, StoredState};
use crate::failure::{Failure, Reason};

/// What has started a reconciliation. With `None`, a pass only checks health and drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    None,
    Interval,
    /// A start, an edit, a resume or an annotation. Someone waits for the outcome.
    Request,
}

/// What a pass starts from.
pub struct Inputs {
    pub trigger: Trigger,
    pub settings: Settings,
    pub invalid_annotations: Vec<FieldError>,
    /// The fields of the spec, and the values of the chart, that have no effect because they are not known.
    pub unknown: Vec<String>,
    /// `None` until the ConfigMaps and the nodes that it needs have been read.
    pub spec: Result<Option<Spec>, Failure>,
    /// The digest of the artifact's copy, or why its last poll failed.
    pub poll: Option<Result<String, String>>,
    /// The present version of the object that blocked the last try.
    pub blocker_version: Option<String>,
    /// Whether the status says that this generation is ready.
    pub was_ready: bool,
}

/// A valid spec, with all else that it is rendered from.
pub struct Spec {
    pub instance: FluxInstance,
    pub environment: Environment,
    /// The digest of the spec and the environment.
    pub digest: String,
    pub artifact: ArtifactState,
    /// What may stand in for an artifact that is unavailable.
    pub own_release: Option<(Arc<Pulled>, Version)>,
}

/// What is remembered about changes from one pass to the next.
pub struct ChangeState {
    /// The interval that the next routine pass was planned with, and when that pass is due.
    pub next_routine: Option<(Duration, Instant)>,
    /// The inputs of the last try.
    pub tried: Option<RenderInputs>,
    /// Whether that try failed. Unlike `retry`, a request does not clear this.
    pub has_failed: bool,
    pub retry: RetryState<Failure>,
    /// The version that the blocking object had at the last try.
    pub blocker_version: Option<String>,
    pub root_access: RootAccess,
    pub inherited: Recent,
}

impl ChangeState {
    pub fn new(backoff: Backoff, instance: &Object) -> Self {
        let (retry, inherited) = (RetryState::new(backoff), instance.into());
        Self {
            next_routine: None,
            tried: None,
            has_failed: false,
            retry,
            blocker_version: None,
            root_access: RootAccess::default(),
            inherited,
        }
    }

    /// Identifies the version of the object that blocked the last try. Deleting an object with an immutable field
    /// unblocks the change, which must then be retried before the repair makes the old object again.
    pub fn blocker_version_in(&self, view: &View) -> Option<String> {
        view.get(self.retry.failure()?.blocker.as_ref()?)
            .map(|object| format!("{} {}", object.uid(), object.is_terminating()))
    }
}

pub enum Change<'a> {
    Render(Proposal<'a>),
    /// The spec is up to date, waits for its inputs, or has failed and is not due for a retry.
    None(Result<Progress, Failure>),
}

pub struct Proposal<'a> {
    pub spec: &'a Spec,
    pub inputs: RenderInputs,
    pub pulled: Arc<Pulled>,
    pub origin: &'a str,
    /// The version to render in place of the spec's range.
    pub version: Option<&'a Version>,
    /// Whether this is a first try, and not a retry.
    pub is_new: bool,
}

pub fn trigger(is_requested: bool, memory: &ChangeState, now: Instant) -> Trigger {
    match memory.next_routine {
        _ if is_requested => Trigger::Request,
        Some((_, due)) if due <= now => Trigger::Interval,
        _ => Trigger::None,
    }
}

pub fn decide<'a>(inputs: &'a Inputs, memory: &ChangeState, state: Option<&StoredState>, now: Instant) -> Change<'a> {
    let spec = match &inputs.spec {
        Ok(Some(spec)) => spec,
        // After a restart, an instance that was ready is still so.
        Ok(None) => return Change::None(Ok(if inputs.was_ready { Progress::Reading } else { Progress::Fetching })),
        Err(failure) => return Change::None(Err(failure.clone())),
    };
    let (pulled, origin, version) =
        match (&spec.artifact, state.and_then(|state| stored_outcome(&spec.digest, memory, state))) {
            (ArtifactState::Available { pulled, origin }, _) => (pulled.clone(), origin.as_str(), None),
            (ArtifactState::Pending, Some(outcome)) => return Change::None(outcome.map(|()| Progress::Checking)),
            (ArtifactState::Pending, None) => return Change::None(Ok(Progress::Fetching)),
            (ArtifactState::Unavailable(_), Some(outcome)) => return Change::None(outcome.map(|()| Progress::Applied)),
            (ArtifactState::Unavailable(failure), None) => match &spec.own_release {
                Some((pulled, version)) => (pulled.clone(), "the operator's own distribution", Some(version)),
                None => return Change::None(Err(failure.clone())),
            },
        };
    let sharding = spec.instance.spec.sharding.as_ref();
    let render = RenderInputs {
        assigns_namespaces: sharding.is_some_and(|sharding| sharding.assign_namespaces),
        namespaces: sharding.map(|sharding| sharding.listed_namespaces()).unwrap_or_default(),
        spec: spec.digest.clone(),
        artifact: pulled.digest.clone(),
        node: spec.environment.node.clone(),
    };
    // A folder has no digest to tell that it has changed, so each trigger renders it again.
    let is_new = memory.tried.as_ref() != Some(&render)
        || (inputs.trigger != Trigger::None && render.artifact.is_empty())
        || inputs.blocker_version != memory.blocker_version;
    match memory.retry.check(now) {
        Err(failure) if !is_new => Change::None(Err(failure)),
        _ if is_new || memory.has_failed => {
            Change::Render(Proposal { spec, inputs: render, pulled, origin, version, is_new })
        }
        _ => Change::None(Ok(Progress::Applied)),
    }
}

/// The outcome of a spec, if the stored state knows it without a render.
fn stored_outcome(spec: &str, memory: &ChangeState, state: &StoredState) -> Option<Result<(), Failure>> {
    let has_failed = memory.has_failed && memory.tried.as_ref().is_some_and(|tried| tried.spec == spec);
    match &state.rejected {
        Some(rejected) => (rejected.inputs.spec == spec).then(|| Err(Failure::rolled_back(&rejected.message))),
        None => (state.applied.inputs.spec == spec && !has_failed).then_some(Ok(())),
    }
}

/// How a new render relates to the stored state.
#[derive(Debug, PartialEq)]
pub enum Comparison {
    /// It was rolled back, with this message, and is not tried again.
    Rejected(String),
    Same,
    /// Its objects are the applied ones, and only what is stored beside them differs.
    SameObjects,
    Different,
}

pub fn compare(render: &Render, state: Option<&StoredState>, instance: &Object) -> Comparison {
    match state.map(|state| (&state.applied, &state.rejected)) {
        Some((_, Some(rejected)))
            if rejected.inputs == render.inputs && rejected.digest == render.digest && rejected.stands(instance) =>
        {
            Comparison::Rejected(rejected.message.clone())
        }
        Some((applied, None)) if applied.digest == render.digest => {
            let is_same = applied.inputs == render.inputs
                && applied.warnings == render.warnings
                && applied.patch_keys == render.patch_keys
                && applied.host_network == render.host_network
                && applied.events_address == render.events_address;
            if is_same { Comparison::Same } else { Comparison::SameObjects }
        }
        _ => Comparison::Different,
    }
}

/// Which writes to the root sync this progress allows.
pub fn root_access(progress: &Result<Progress, Failure>) -> RootAccess {
    match progress {
        Ok(Progress::Applied | Progress::Checking)
        | Err(Failure { reason: Reason::RolledBack, .. } | Failure { is_rest_applied: true, .. }) => RootAccess::Full,
        Ok(Progress::Reading | Progress::Fetching) => RootAccess::ReadOnly,
        Err(_) => RootAccess::CreateOnly,
    }
}

#[cfg(test)]
mod tests;
