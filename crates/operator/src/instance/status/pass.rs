//! The draft for each kind of pass.

use flux_operator_api::condition::{ConditionDraft, ConditionStatus, PROGRESSING, READY, Readiness};
use flux_operator_api::v1::word;
use flux_operator_api::{NAME, keys};
use flux_operator_apply::{Applied, Effect};
use flux_operator_flux::kustomization;
use flux_operator_manifest::Object;
use flux_operator_manifest::text::{some_of, truncate};
use flux_operator_render::WarningKind;
use flux_operator_runtime::Severity;

use super::conditions::*;
use super::draft::{Draft, Facts, readiness_of};
use super::memory::StatusState;
use super::{host_network, ready, shards};
use crate::failure::{Failure, Reason};
use crate::instance::artifact::ArtifactState;
use crate::instance::policy::Kept;
use crate::instance::results::{Accepted, Departure, Progress};
use crate::instance::state::Stored;

/// The most characters of a list that users can make as long as they like.
const LONGEST_LIST: usize = 4096;

/// The draft of a pass that has reconciled.
pub fn draft(facts: &Facts<'_>, memory: &mut StatusState) -> Draft {
    let progress = &facts.results.change.progress;
    let mut draft = Draft {
        is_polling: progress.as_ref().is_ok_and(|progress| *progress != Progress::Applied),
        ..Draft::default()
    };
    if let Some(requested) = facts.instance.annotation(keys::REQUESTED_AT).filter(|_| !draft.is_polling) {
        memory.status.last_handled_reconcile_at = requested.into();
    }
    describe_inputs(facts, memory, &mut draft);
    facts.results.change.accepted.iter().for_each(|accepted| describe_acceptance(accepted, &mut draft));
    describe_writes(facts, memory, &mut draft);
    let of_render = facts.stored.map(|stored| {
        let readiness = ready::assess(facts, stored, memory, &mut draft);
        describe_render(facts, stored, memory, &mut draft);
        describe_leftovers(facts, stored, &mut draft);
        describe_platform(facts, &mut draft);
        shards::describe(stored, facts.observed, memory, &mut draft);
        readiness
    });
    draft.readiness = Some(match (progress, of_render) {
        (Err(failure), _) => readiness_of(failure),
        (Ok(Progress::Applied | Progress::Checking | Progress::Reading), Some(readiness)) => readiness,
        _ => Readiness::progressing("Fetching the distribution"),
    });
    draft
}

fn describe_inputs(Facts { inputs, results, stored, .. }: &Facts<'_>, memory: &StatusState, draft: &mut Draft) {
    let invalid = Vec::from_iter(inputs.invalid_annotations.iter().map(ToString::to_string)).join("\n");
    draft.add_for(DEFAULT_USED, &invalid, &invalid);
    if !inputs.unknown.is_empty() {
        let list = truncate(&inputs.unknown.join(", "), LONGEST_LIST);
        let message = format!(
            "These have no effect, because this operator does not know them: {list}. Check their spelling, or upgrade the operator"
        );
        if memory.condition(UNKNOWN_FIELDS.kind).is_none_or(|old| old.message != message) {
            draft.alert(Severity::Error, UNKNOWN_FIELDS.reason, &message);
        }
        draft.add(UNKNOWN_FIELDS, message);
    }
    let (Ok(Some(spec)), Some(poll)) = (&inputs.spec, &inputs.poll) else { return };
    let has_copy = matches!(spec.artifact, ArtifactState::Available { .. })
        || matches!(
            results.change.progress,
            Ok(Progress::Applied | Progress::Checking) | Err(Failure { reason: Reason::RolledBack, .. })
        );
    let own = stored.map(|stored| &stored.state.applied).filter(|applied| applied.inputs.artifact.is_empty());
    match poll {
        Ok(digest) => draft.add(FETCHED, format!("Using {digest}")),
        Err(error) if has_copy => {
            if memory.condition(USING_COPY.kind).is_none_or(|old| old.status != USING_COPY.status) {
                draft.record(Severity::Error, NO_COPY.reason, error);
            }
            match own.filter(|_| !matches!(spec.artifact, ArtifactState::Available { .. })) {
                Some(own) => {
                    draft.add(USING_OWN, format!("Using the operator's own copy of Flux {}. {error}", own.version))
                }
                None => draft.add(USING_COPY, format!("Using the last good copy. {error}")),
            }
        }
        Err(error) => draft.add(NO_COPY, error),
    }
}

fn describe_acceptance(accepted: &Accepted, draft: &mut Draft) {
    accepted.helm_notes.iter().for_each(|note| draft.record(Severity::Info, "HelmReleaseAdopted", note));
    if accepted.has_interrupted {
        draft.record(Severity::Info, "HealthCheckCanceled", "A newer change replaces the one that was rolling out");
    }
    draft.record(Severity::Info, PROGRESSING, format!("Applying Flux {}", accepted.revision));
    if !accepted.protections_lost.is_empty() {
        draft.alert(
            Severity::Error,
            "RootSyncWeakened",
            format!("As the instance now asks: {}", accepted.protections_lost.join("; ")),
        );
    }
}

fn describe_writes(Facts { instance, results, now, .. }: &Facts<'_>, memory: &mut StatusState, draft: &mut Draft) {
    let mut note = |change| memory.begin(*now).changes.push(change);
    let mut repaired = |what: String| {
        let suspend =
            format!("kubectl -n {} annotate fluxinstance {NAME} {}=disabled", instance.namespace(), keys::RECONCILE);
        draft.alert(
            Severity::Info,
            "DriftCorrected",
            format!("{what}. To edit by hand, suspend the instance first: {suspend}"),
        );
    };
    for Applied { id, effect } in &results.applied.writes {
        match effect {
            Effect::Created => note(format!("{id} created")),
            Effect::Configured => note(format!("{id} configured")),
            Effect::Recreated => repaired(format!("{id} was deleted, and has been made again")),
            Effect::Reverted { fields, managers } => {
                let who = if managers.is_empty() { "a client that left no name".into() } else { some_of(managers) };
                repaired(format!("{id} was changed by {who}, and has been set back: {}", some_of(fields)));
            }
        }
    }
    results.applied.deleted.iter().for_each(|id| note(format!("{id} deleted")));
}

/// Adds the status fields and the warnings that describe the applied render.
fn describe_render(facts: &Facts<'_>, Stored { state, .. }: &Stored, memory: &mut StatusState, draft: &mut Draft) {
    if state.has_been_healthy || (facts.results.applied.result.is_ok() && !ready::waits(facts.instance)) {
        memory.status.last_applied_revision.clone_from(&state.applied.revision);
    }
    memory.status.components.clone_from(&state.applied.images);
    memory.status.spiffe.clone_from(&state.applied.spiffe);
    if let Some(newer) = &facts.results.change.newer {
        let message = format!("Flux v{} is outdated; the distribution has v{newer}", state.applied.version);
        if memory.outdated.replace(message.clone()).as_ref() != Some(&message) {
            draft.record(Severity::Info, "OutdatedVersion", message);
        }
    }
    state.placement().iter().for_each(|placement| host_network::describe(facts, placement, memory, draft));
    for warning in &state.applied.warnings {
        let (kind, reason) = warning.kind.condition();
        // Most installations from a mirror have no digests, so that is no cause for an event.
        let is_warning = warning.kind != WarningKind::ImagesNotPinned;
        match draft.condition(kind) {
            Some(condition) => condition.message += &format!("\n{}", warning.message),
            None => draft.add(Row { kind, status: ConditionStatus::False, reason, is_warning }, &warning.message),
        }
    }
    if let Some(rejected) = state.rejected.as_ref().filter(|_| draft.condition(ROLLED_BACK.kind).is_none()) {
        draft.add(if rejected.is_root_only() { ROOT_GIVEN_UP } else { ROLLED_BACK }, &rejected.message);
    }
}

/// Adds the conditions about objects that are not as the render has them.
fn describe_leftovers(Facts { observed, .. }: &Facts<'_>, stored: &Stored, draft: &mut Draft) {
    let (mut crds, mut sources, mut shards) = (Vec::new(), Vec::new(), Vec::new());
    for (id, kept) in &observed.kept {
        match kept {
            Kept::InUse(witness) => crds.push(format!("{} (such as {})", id.name, witness.object.id())),
            Kept::Referenced(_) => sources.push(format!("{id} ({kept})")),
            Kept::Draining(_) if id.is_deployment() => shards.push(format!("{}: {kept}", id.name)),
            Kept::Draining(_) | Kept::Newer => {}
        }
    }
    let (crds, sources, shards, finalizer) = (some_of(crds), some_of(sources), shards.join(". "), keys::FLUX_FINALIZER);
    draft.add_for(CRDS_RETAINED, &crds, format!("Kept because they still have objects: {crds}. Each goes once it is empty. Their controller is gone, so to delete an object, also remove its finalizer {finalizer}"));
    draft.add_for(
        SOURCES_RETAINED,
        &sources,
        format!("No longer the root source, and kept as it was: {sources}. Each goes once nothing refers to it"),
    );
    draft.add_for(
        DRAINING,
        &shards,
        format!("Removed from the spec, and still in use. {shards}. Take the label off those that you labelled"),
    );

    let contested = some_of(observed.contests.iter().map(|contest| match some_of(&contest.managers).as_str() {
        "" => contest.id.to_string(),
        managers => format!("{} (by {managers})", contest.id),
    }));
    draft.add_for(CONTESTED, &contested, format!("Repairs are slowed down, because these keep being changed back: {contested}. Stop the other writer, or patch the field out"));
    draft.deadlines.extend(observed.contests.iter().map(|contest| contest.next_look));
    let unlisted = some_of(
        observed.findings.foreign_controllers.iter().filter(|id| !stored.objects.contains(id)).map(|id| &id.name),
    );
    draft.add_for(UNMANAGED, &unlisted, format!("These run and are left alone, with no upgrades or repairs: {unlisted}. Scale to zero any that runs a controller which the instance has too. Add the others to spec.components or spec.sharding, or delete them"));
}

/// Adds the conditions about what the platform makes of the render.
fn describe_platform(Facts { instance, observed, .. }: &Facts<'_>, draft: &mut Draft) {
    let altered = some_of(&observed.altered);
    draft.add_for(ALTERED, &altered, format!("Admission has changed what was applied: {altered}. Put those values into the spec, or exempt Flux from the policy or the webhook"));
    if observed.findings.is_openshift && instance["spec"]["cluster"]["type"] != "openshift" {
        draft.add(WRONG_PLATFORM, "This cluster is OpenShift, which chooses each pod's user and refuses pods that name their own; set spec.cluster.type to openshift");
    }
}

/// The draft of a suspended instance. Ready keeps its status, so that suspending fails nobody's health check.
pub fn suspended(memory: &mut StatusState) -> Draft {
    let (mut draft, ready) = (Draft { is_partial: true, ..Draft::default() }, memory.condition(READY));
    let message = format!("Suspended by the annotation {}; nothing is applied or repaired", keys::RECONCILE);
    if ready.is_none_or(|ready| ready.reason != DISABLED) {
        draft.record(Severity::Info, DISABLED, &message);
    }
    draft.conditions.push((
        ConditionDraft::new(READY, ready.map_or(ConditionStatus::Unknown, |ready| ready.status), DISABLED, message),
        false,
    ));
    memory.reconciliation = None;
    draft
}

/// The draft of an instance that may now go.
pub fn uninstalled(instance: &Object, Departure { policy, cause, was_moving, withheld }: &Departure) -> Draft {
    let (mut draft, policy) = (Draft { is_finalized: true, ..Draft::default() }, word(*policy));
    if let Some(cause) = cause {
        draft.alert(
            Severity::Error,
            "UninstallSkipped",
            format!("What runs of Flux stays, with no instance, because {cause}"),
        );
    }
    if !withheld.is_empty() {
        let names =
            Vec::from_iter(withheld.iter().map(|id| format!("{}/{}", id.kind.to_lowercase(), id.name))).join(" ");
        let message = format!(
            "Git still may not change the root sync. Once any copy of it there matches the cluster: kubectl -n {} annotate {names} {}-",
            instance.namespace(),
            kustomization::SSA,
        );
        draft.alert(Severity::Error, "RootSyncWithheld", message);
    }
    if *was_moving {
        let message = format!(
            "The root sync in {} was moving. Its pruning may stay off, and what it held keeps the label kustomize.toolkit.fluxcd.io/prune",
            instance.namespace()
        );
        draft.alert(Severity::Error, "MoveUnfinished", message);
    }
    draft.record(Severity::Info, "Uninstalled", format!("The instance was deleted with the policy {policy}"));
    draft
}
