use std::time::Duration;

use flux_operator_api::{FieldError, keys};
use flux_operator_apply::{Applied as Write, Effect};
use flux_operator_cluster::Resource;
use flux_operator_flux::kustomization;
use flux_operator_health::Health;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::{Node, Warning, WarningKind};
use flux_operator_runtime::controller::{Now, Outcome};
use serde_json::json;

use super::*;
use crate::failure::{Failure, Reason, Retry};
use crate::instance::artifact::ArtifactState;
use crate::instance::change::Inputs;
use crate::instance::fixtures::*;
use crate::instance::observed::{Contest, Observed};
use crate::instance::policy::{Kept, Witness};
use crate::instance::results::*;
use crate::instance::root::moves::Decision;
use crate::instance::root::tree::{self, Tree};
use crate::instance::state::{Rejected, Stored};
use crate::messages::AssignmentProgress;
use crate::shards::ShardReport;

/// A healthy instance that has nothing to do, for a row to change.
struct Case {
    instance: Object,
    inputs: Inputs,
    stored: Stored,
    observed: Observed,
    results: Results,
    memory: StatusState,
    now: Now,
}

type Edit = fn(&mut Case);

impl Case {
    fn new(edit: Edit) -> Self {
        let (now, instance) = (Now::read(), instance(json!({})));
        let applied =
            Applied { result: Ok(()), rest: Ok(()), writes: Vec::new(), deleted: Vec::new(), awaited: Vec::new() };
        let mut case = Self {
            inputs: inputs("2.8.0", available("a")),
            stored: healthy("2.8.0", &[], minutes_ago(now, 60)),
            observed: observed(Health::Ready),
            results: Results {
                change: Proposed::unrendered(Ok(Progress::Applied)),
                applied,
                rollout: RolloutResult::Migration(Ok(Migration::Done)),
                root: Ok(None),
            },
            memory: StatusState::new(&instance, Some("alerts".into())),
            instance,
            now,
        };
        case.memory.status.last_attempted_revision = "v2.8.0@sha256:0".into();
        edit(&mut case);
        case
    }

    fn pass(&mut self) -> Outcome {
        let Self { instance, inputs, stored, observed, results, memory, now } = self;
        let draft = draft(&Facts { instance, inputs, stored: Some(stored), observed, results, now: *now }, memory);
        conclude(draft, instance, memory, *now, *now).outcome
    }

    /// Each as `type=status/reason`.
    fn conditions(&self) -> Vec<String> {
        self.memory
            .status
            .conditions
            .iter()
            .map(|one| format!("{}={:?}/{}", one.kind, one.status, one.reason))
            .collect()
    }

    fn roll_out(&mut self, minutes: i64, health: Health) {
        self.stored = rolling_out(&self.stored, "2.9.0", &[], minutes_ago(self.now, minutes));
        (self.observed, self.results.rollout) = (observed(health), RolloutResult::Waiting);
    }

    fn sync(&mut self, minutes: i64, ready: (&str, &str)) {
        self.stored = healthy("2.8.0", &root("main"), minutes_ago(self.now, minutes));
        self.observed.root = live_root(&self.stored.root, ready);
    }

    fn move_root(&mut self) {
        self.sync(0, ("True", ""));
        let id = kustomization::id("n", "r");
        let tree = Tree {
            root: Some(id.clone()),
            nodes: [(id.clone(), tree::Node { size: 1, ..Default::default() })].into(),
            ..Tree::default()
        };
        self.stored.state.root.moving.begin(&tree, &[id].into(), true, self.now.timestamp);
    }

    fn reject(&mut self, requested_at: Option<String>) {
        self.stored.state.rejected =
            Some(Rejected { inputs: Default::default(), digest: String::new(), message: String::new(), requested_at });
    }

    fn warn(&mut self, kind: WarningKind) {
        self.stored.state.applied.warnings.push(Warning { kind, message: String::new() });
    }

    fn keep(&mut self, kept: fn(Witness) -> Kept) {
        self.observed
            .kept
            .insert(helm_controller(), kept(Witness { resource: Resource::pods(), object: Default::default() }));
    }

    fn shard(&mut self, health: Health) {
        let canary = deployment("helm-controller", Some("blue"), "2.9.0");
        self.observed.deployments.insert(canary.id(), health);
        self.stored = healthy("2.8.0", &[canary], self.now.timestamp);
    }

    fn report(&mut self, edit: fn(&mut ShardReport)) {
        edit(std::sync::Arc::make_mut(&mut self.observed.findings.shards));
    }
}

fn refused() -> Failure {
    failure(Reason::ReconciliationFailed, Retry::WithBackoff)
}

fn reasons(outcome: &Outcome) -> Vec<&str> {
    outcome.events.iter().map(|event| event.reason.as_str()).collect()
}

#[test]
fn ready_says_the_first_thing_that_is_wrong() {
    const READY: &str = "Ready=True/ReconciliationSucceeded";
    const WAITING: &str = "Ready=Unknown/Progressing Reconciling=True/Progressing";
    const UNHEALTHY: &str = "Ready=False/HealthCheckFailed Reconciling=True/ProgressingWithRetry";
    const REFUSED: &str = "Ready=False/ReconciliationFailed Reconciling=True/ProgressingWithRetry";
    const UNDONE: &str = "Ready=False/RolledBack Stalled=True/RolledBack";
    let rows: &[(Edit, &str, Option<u64>)] = &[
        (|_| {}, READY, None),
        (|case| case.results.change.progress = Ok(Progress::Reading), READY, None),
        (|case| case.results.change.progress = Ok(Progress::Fetching), WAITING, None),
        (
            |case| case.results.change.progress = Err(failure(Reason::UpgradeHeld, Retry::Stalled)),
            "Ready=False/UpgradeHeld Stalled=True/UpgradeHeld",
            None,
        ),
        (|case| case.results.applied.result = Err(refused()), REFUSED, None),
        (|case| case.results.applied.rest = Err(refused()), REFUSED, None),
        (|case| case.results.rollout = RolloutResult::Failed(refused()), REFUSED, None),
        (|case| case.results.rollout = RolloutResult::RolledBack(Failure::rolled_back("")), UNDONE, Some(0)),
        (|case| case.results.root = Err(Failure::rolled_back("")), UNDONE, Some(0)),
        (|case| case.results.root = Ok(Some(case.now.instant + Duration::from_secs(7))), READY, Some(7)),
        (|case| case.results.rollout = RolloutResult::Migration(Ok(Migration::Rewriting("".into()))), WAITING, Some(0)),
        (|case| case.results.rollout = RolloutResult::Migration(Ok(Migration::AwaitingOldPods)), WAITING, Some(10)),
        (|case| case.results.rollout = RolloutResult::Migration(Ok(Migration::Checking)), READY, Some(0)),
        (|case| case.roll_out(1, crashing()), WAITING, Some(240)),
        (|case| case.roll_out(6, crashing()), UNHEALTHY, None),
        (
            |case| {
                case.roll_out(1, crashing());
                case.instance["spec"]["wait"] = json!(false)
            },
            READY,
            Some(240),
        ),
        (|case| case.observed = observed(crashing()), UNHEALTHY, None),
        (|case| case.shard(crashing()), READY, None),
        (|case| case.sync(1, ("False", "BuildFailed")), WAITING, Some(240)),
        (|case| case.sync(6, ("False", "BuildFailed")), UNHEALTHY, None),
        (|case| case.sync(6, ("Unknown", "")), WAITING, Some(300)),
        (
            |case| {
                case.sync(1, ("False", "BuildFailed"));
                case.memory.sync_wait.has_been_ready = true
            },
            UNHEALTHY,
            None,
        ),
        (
            |case| {
                case.sync(6, ("False", "BuildFailed"));
                case.observed.root.source.as_mut().unwrap()["spec"]["suspend"] = json!(true)
            },
            READY,
            None,
        ),
        (Case::move_root, WAITING, None),
        (
            |case| case.observed.root_move = Some(Decision { held: vec![helm_controller()], ..Decision::default() }),
            "Ready=False/PruneHeld Stalled=True/PruneHeld",
            None,
        ),
    ];
    for (row, (edit, expected, requeue)) in rows.iter().enumerate() {
        let mut case = Case::new(*edit);
        let seconds = case.pass().requeue_at.map(|at| (at - case.now.instant).as_secs());
        let summary: Vec<String> = case
            .conditions()
            .into_iter()
            .filter(|one| ["Ready=", "Reconciling=", "Stalled="].iter().any(|kind| one.starts_with(kind)))
            .collect();
        assert_eq!((summary.join(" ").as_str(), seconds), (*expected, *requeue), "row {row}");
    }
}

#[test]
fn each_condition_appears_for_its_cause_and_a_warning_is_an_event_once() {
    let rows: &[(Edit, &str, bool)] = &[
        (
            |case| case.inputs.invalid_annotations.push(FieldError::new("a", "b")),
            "AnnotationsValid=False/DefaultUsed",
            true,
        ),
        (|case| case.inputs.poll = Some(Ok("a".into())), "ArtifactReady=True/Fetched", false),
        (|case| case.inputs.poll = Some(Err("down".into())), "ArtifactReady=False/UsingLastGoodCopy", true),
        (
            |case| {
                case.inputs = Inputs { poll: Some(Err("down".into())), ..inputs("", ArtifactState::Pending) };
                case.results.change.progress = Ok(Progress::Fetching)
            },
            "ArtifactReady=False/ArtifactFailed",
            false,
        ),
        (
            |case| case.stored.state.applied.inputs.node = Some(Node { name: "a".into(), is_ipv6: false }),
            "HostNetwork=True/Pinned",
            false,
        ),
        (
            |case| case.results.rollout = RolloutResult::Migration(Ok(Migration::AwaitingOldPods)),
            "Migrated=False/Migrating",
            false,
        ),
        (
            |case| case.results.rollout = RolloutResult::Migration(Ok(Migration::Disabled("a".into()))),
            "Migrated=False/MigrationDisabled",
            false,
        ),
        (
            |case| case.results.rollout = RolloutResult::Migration(Err(refused())),
            "Migrated=False/MigrationFailed",
            false,
        ),
        (
            |case| case.results.rollout = RolloutResult::RollbackUnsafe(refused()),
            "RolledBack=False/RollbackUnsafe",
            false,
        ),
        (|case| case.reject(None), "RolledBack=True/Unhealthy", false),
        (|case| case.reject(Some(String::new())), "RolledBack=True/SourceNotFetched", false),
        (Case::move_root, "PruneHeld=Unknown/Moving", false),
        (
            |case| case.observed.root_move = Some(Decision { held: vec![helm_controller()], ..Decision::default() }),
            "PruneHeld=True/ObjectsDropped",
            false,
        ),
        (|case| case.roll_out(1, crashing()), "ControllersReady=False/CrashLoopBackOff", false),
        (|case| case.roll_out(1, Health::Rolling), "ControllersReady=Unknown/Progressing", false),
        (|case| case.roll_out(6, Health::Rolling), "ControllersReady=False/Unavailable", false),
        (|case| case.sync(0, ("True", "")), "SyncReady=True/Healthy", false),
        (|case| case.sync(0, ("False", "BuildFailed")), "SyncReady=False/BuildFailed", false),
        (|case| case.warn(WarningKind::PatchMatchedNothing), "PatchesMatched=False/NoMatch", true),
        (|case| case.warn(WarningKind::ImagesNotPinned), "ImagesPinned=False/NoDigest", false),
        (|case| case.warn(WarningKind::UnknownMinor), "VersionSupported=False/UnknownMinor", true),
        (|case| case.warn(WarningKind::ArtifactsExposed), "ArtifactsPrivate=False/ExposedOnNode", true),
        (|case| case.warn(WarningKind::SuspectSync), "SyncWellFormed=False/LikelyMistake", true),
        (|case| case.warn(WarningKind::HiddenByLabel), "Discoverable=False/LabelOverridden", true),
        (|case| case.keep(Kept::InUse), "CRDsRetained=True/ObjectsRemain", true),
        (|case| case.keep(Kept::Referenced), "SourcesRetained=True/StillReferenced", true),
        (|case| case.keep(|_| Kept::Draining(Vec::new())), "ShardsDraining=True/ObjectsRemain", false),
        (
            |case| {
                case.observed.contests.push(Contest {
                    id: helm_controller(),
                    managers: Vec::new(),
                    next_look: case.now.instant,
                })
            },
            "DriftContested=True/RepeatedDrift",
            true,
        ),
        (
            |case| case.observed.findings.foreign_controllers.push(ObjectId::new("apps", "Deployment", "n", "other")),
            "UnmanagedControllers=True/NotListed",
            true,
        ),
        (|case| case.shard(Health::Ready), "ShardsReady=True/Healthy", false),
        (|case| case.shard(crashing()), "ShardsReady=False/CrashLoopBackOff", false),
        (|case| case.observed.crds_ahead = Some(semver::Version::new(2, 9, 0)), "CRDsAhead=True/Canary", false),
        (
            |case| case.report(|report| report.stranded_examples.push("a".into())),
            "ObjectsStranded=True/NoController",
            true,
        ),
        (
            |case| case.report(|report| report.broken_references.push("a".into())),
            "ReferencesSplit=True/DifferentShards",
            true,
        ),
        (|case| case.stored.state.applied.inputs.assigns_namespaces = true, "NamespacesAssigned=True/Assigned", false),
        (
            |case| {
                case.stored.state.applied.inputs.assigns_namespaces = true;
                case.report(|report| report.ignored_namespaces.push("a".into()))
            },
            "NamespacesAssigned=False/LabelIgnored",
            false,
        ),
        (
            |case| case.observed.findings.assignment = AssignmentProgress::UnderWay,
            "NamespacesAssigned=Unknown/Moving",
            false,
        ),
        (
            |case| case.observed.findings.assignment = AssignmentProgress::Waiting("a".into()),
            "NamespacesAssigned=False/ShardNotReady",
            false,
        ),
        (
            |case| case.observed.findings.assignment = AssignmentProgress::Failed("a".into()),
            "NamespacesAssigned=False/MoveFailed",
            false,
        ),
    ];
    let mut quiet = Case::new(|_| {});
    quiet.pass();
    assert_eq!(quiet.conditions(), ["Ready=True/ReconciliationSucceeded", "ControllersReady=True/Healthy"]);
    for (edit, expected, is_warning) in rows {
        let mut case = Case::new(*edit);
        let warnings = case
            .pass()
            .events
            .iter()
            .filter(|event| event.forward_to.is_none() && event.severity == flux_operator_runtime::Severity::Error)
            .count();
        assert!(case.conditions().contains(&expected.to_string()), "{expected}: {:?}", case.conditions());
        assert_eq!((warnings, case.pass().events.len()), (usize::from(*is_warning), 0), "{expected}");
    }
}

#[test]
fn a_reconciliation_spans_passes_and_is_announced_at_its_end() {
    let mut case = Case::new(|case| {
        case.roll_out(0, Health::Rolling);
        case.instance.set_annotation(keys::REQUESTED_AT, "now");
        case.results.change.accepted =
            Some(Accepted { has_interrupted: true, protections_lost: vec!["verify".into()], ..Accepted::default() });
        case.results.applied.writes.push(Write { id: helm_controller(), effect: Effect::Created });
    });
    assert_eq!(reasons(&case.pass()), ["HealthCheckCanceled", "Progressing", "RootSyncWeakened"]);
    assert!(case.memory.status.history.is_empty() && case.memory.status.last_applied_revision.is_empty());
    assert_eq!(case.memory.status.last_handled_reconcile_at, "now");

    case.stored.state.mark_healthy();
    (case.results.change, case.results.applied.writes) = (Proposed::unrendered(Ok(Progress::Checking)), Vec::new());
    assert!(case.pass().events.is_empty(), "it stays open while a poll is awaited");
    case.results.change.progress = Ok(Progress::Applied);
    assert_eq!(case.pass().events[0].message, "Flux v2.9.0 installed\nDeployment/n/helm-controller created");

    case.results.applied.writes.push(Write { id: helm_controller(), effect: Effect::Recreated });
    assert_eq!(reasons(&case.pass()), ["DriftCorrected"]);
    (case.results.applied.writes, case.results.applied.result) = (Vec::new(), Err(refused()));
    assert_eq!(reasons(&case.pass()), ["ReconciliationFailed"]);
    case.memory.begin(case.now);
    assert!(case.pass().events.is_empty(), "the same failure is not announced again");
    assert_eq!(case.memory.status.history.iter().map(|entry| entry.total_reconciliations).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn suspending_keeps_the_status_of_ready() {
    let mut case = Case::new(|_| {});
    case.pass();
    for expected in [&["ReconciliationDisabled"][..], &[]] {
        let draft = suspended(&mut case.memory);
        assert_eq!(reasons(&conclude(draft, &case.instance, &mut case.memory, case.now, case.now).outcome), expected);
        assert_eq!(case.conditions(), ["Ready=True/ReconciliationDisabled", "ControllersReady=True/Healthy"]);
    }
}

#[test]
fn an_error_during_a_deletion_is_a_failed_uninstall() {
    for (deleted_at, expected) in [(None, "ReconciliationFailed"), (Some("2030-01-01T00:00:00Z"), "UninstallFailed")] {
        let instance = Object(json!({"metadata": {"deletionTimestamp": deleted_at}}));
        assert_eq!(Draft::of_error(&instance, refused()).readiness.unwrap().ready.reason, expected);
    }
}
