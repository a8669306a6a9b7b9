//! The shards' status and conditions, and what the assigner is told.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::condition::{ConditionDraft, ConditionStatus};
use flux_operator_api::v1::ShardStatus;
use flux_operator_manifest::text::some_of;
use flux_operator_runtime::Severity;

use super::conditions::*;
use super::draft::Draft;
use super::memory::StatusState;
use crate::instance::health;
use crate::instance::observed::Observed;
use crate::instance::state::Stored;
use crate::messages::{AssignmentConfig, AssignmentProgress, Reassignment};
use crate::shards::MAIN;

pub fn describe(stored: &Stored, observed: &Observed, memory: &mut StatusState, draft: &mut Draft) {
    let (ready, report) = (describe_health(stored, observed, memory, draft), &observed.findings.shards);
    if let Some(newest) = &observed.crds_ahead {
        draft.add(CRDS_AHEAD, format!("The CRDs are those of Flux {newest}, for every namespace: they are cluster-wide and cannot be canaried. They stay when the canary goes"));
    }
    let (stranded, examples) = (report.without_shard + report.without_controller, report.stranded_examples.join(", "));
    draft.add_for(
        STRANDED,
        &examples,
        format!("No controller reconciles {stranded} objects, because of their shard label: {examples}"),
    );
    let split = report.broken_references.join("; ");
    draft.add_for(SPLIT, &split, format!("These work only within one shard: {split}"));

    let mut reassigned = BTreeMap::<_, Vec<_>>::new();
    for Reassignment { namespace, from, to } in &observed.reassigned {
        reassigned.entry((from, to)).or_default().push(namespace);
    }
    for ((from, to), namespaces) in reassigned {
        let message = format!("These namespaces go from the shard {from} to {to}: {}", some_of(namespaces));
        draft.alert(Severity::Info, "ShardChanged", message);
    }
    let (inputs, ignored) = (&stored.state.applied.inputs, some_of(&report.ignored_namespaces));
    let assigns = inputs.assigns_namespaces || !inputs.namespaces.is_empty();
    match &observed.findings.assignment {
        AssignmentProgress::UnderWay => draft.add(ASSIGNING, "Objects are moving between shards"),
        AssignmentProgress::Waiting(shard) => {
            draft.add(AWAITING_SHARD, format!("Objects move to {shard} once it is ready"))
        }
        AssignmentProgress::Failed(message) => draft.add(MOVE_FAILED, message),
        AssignmentProgress::Done if !assigns => {}
        AssignmentProgress::Done if ignored.is_empty() => {
            draft.add(ASSIGNED, "Every object is in its namespace's shard")
        }
        AssignmentProgress::Done => {
            draft.add(LABEL_IGNORED, format!("These stay with the main controllers: {ignored}"))
        }
    }
    let has_leftovers = !assigns && report.has_our_labels;
    draft.assignment = observed.shardable_kinds.clone().map(|kinds| AssignmentConfig {
        layout: stored.layout.clone(),
        follows_labels: inputs.assigns_namespaces,
        listed: inputs.namespaces.clone(),
        ready,
        kinds,
        has_leftovers,
    });
}

/// Returns the shards that can take objects now.
fn describe_health(
    Stored { state, layout, .. }: &Stored,
    observed: &Observed,
    memory: &mut StatusState,
    draft: &mut Draft,
) -> BTreeSet<String> {
    let (mut statuses, mut ready, mut worst) = (Vec::new(), BTreeSet::new(), None::<ConditionDraft>);
    for (name, shard) in &layout.shards {
        let health = health::controllers(
            SHARDS_READY.kind,
            shard.controllers.values(),
            observed,
            state.has_been_healthy && !layout.is_canary(shard),
        );
        let (is_ready, counts) = (
            health.status == ConditionStatus::True,
            observed.findings.shards.shards.get(name).cloned().unwrap_or_default(),
        );
        // Until the rollout is done, main controllers that select every object may still run.
        ready.extend(
            (is_ready && (state.has_been_healthy || observed.ready_shards.contains(name))).then(|| name.clone()),
        );
        statuses.push(ShardStatus {
            name: name.clone(),
            version: shard.version.as_ref().map(|version| format!("v{version}")).unwrap_or_default(),
            ready: is_ready,
            namespaces: counts.namespaces.len() as i64,
            objects: counts.objects as i64,
            failing: counts.failing as i64,
        });
        if !is_ready && name != MAIN && worst.as_ref().is_none_or(|worst| worst.status != ConditionStatus::False) {
            worst = Some(health);
        }
    }
    match worst {
        _ if statuses.iter().all(|status| status.name == MAIN) => statuses.clear(),
        Some(worst) => draft.conditions.push((worst, false)),
        None => draft.add(SHARDS_READY, "Every shard is ready"),
    }
    memory.status.shards = statuses;
    ready
}
