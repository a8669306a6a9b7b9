//! The rules for one object that Flux or the operator reconciles.
//!
//! Flux reports only the first gate that fails. So every reference is followed, whatever the status says, and an
//! object's own failure counts as a cause only if nothing that it waits for explains it.

use flux_operator_api::keys;
use flux_operator_flux::status::readiness;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

use crate::commands::{self, kubectl, reconcile, reset};
use crate::controllers::{Controllers, SHARD};
use crate::cycles::Waits;
use crate::errors::Case;
use crate::failure::Failure;
use crate::finding::{Finding, clean};
use crate::impact::{Harm, Impact, Link};
use crate::inquiry::{Inquiry, Lookup};
use crate::node::{Node, is_reconciled, time};
use crate::references::{self, cross_namespace, hidden, missing, unwatched_values};
use crate::workloads;

/// A controller with a free worker acts well within this many seconds.
const PATIENCE: i64 = 300;
const SOURCE_WAITS: [&str; 6] = [
    "SourceNotReady",
    "SourceUnavailable",
    "NoSourceArtifact",
    "SourceFetchFailed",
    "InputsNotReady",
    "IncludeUnavailable",
];

pub struct Examination<'a, 'b> {
    inquiry: &'a Inquiry<'a>,
    controllers: &'a Controllers<'a>,
    impact: &'b mut Impact,
    waits: &'b mut Waits,
    node: &'a Node,
    object: Object,
    failure: Option<Failure>,
}

pub fn examine<'a>(
    inquiry: &'a Inquiry<'a>,
    controllers: &'a Controllers<'a>,
    impact: &mut Impact,
    waits: &mut Waits,
    node: &'a Node,
) {
    let object = node.object();
    let failure = Failure::of(inquiry, node, &object);
    // A release keeps its own chart up to date even while it fails.
    if inquiry.release_of(&node.id).is_none() {
        inquiry.appliers(node).into_iter().for_each(|applier| impact.link(&node.id, Link::AppliedBy, &applier.id));
    }
    Examination { inquiry, controllers, impact, waits, node, object, failure }.run();
}

impl Examination<'_, '_> {
    fn run(&mut self) {
        // Nothing reports on these, so only their references can be wrong.
        let is_static = readiness(&self.object) == ("True", "") && self.node.ready.is_none();
        let has_controller = !is_static && self.node.id.kind != "ExternalArtifact";
        if let Some(absence) = self.controllers.absence(self.node, &self.object).filter(|_| has_controller) {
            return self.blame(absence);
        }
        if self.object.is_terminating() {
            return self.check_deletion();
        }
        if self.node.is_suspended {
            return self.blame(self.suspension());
        }
        // Each runs, because each also finds causes that the status does not show.
        let explanations = [self.check_sources(), self.check_dependencies(), self.check_health()];
        match &self.failure {
            Some(_) if explanations.contains(&true) => {}
            Some(failure) => {
                let Self { inquiry, controllers, node, ref object, .. } = *self;
                let finding = Case { inquiry, controllers, node, object, failure }.explain();
                self.blame(finding);
            }
            None if has_controller && !explanations.contains(&true) => self.check_progress(),
            None => {}
        }
    }

    fn blame(&mut self, finding: Finding) {
        self.impact.add(finding, &self.node.id, Harm::BOTH);
    }

    /// Blames something that the object's own failure, if it has one, is evidence of.
    fn blame_proven(&mut self, finding: Finding) {
        self.blame(self.failure.iter().fold(finding, |finding, failure| failure.prove(finding)));
    }

    fn fails_for(&self, reasons: &[&str]) -> bool {
        self.failure.as_ref().is_some_and(|failure| reasons.contains(&&*failure.reason))
    }

    fn suspension(&self) -> Finding {
        let (id, object) = (&self.node.id, &self.object);
        let kept =
            if self.node.revision.is_empty() { String::new() } else { format!(" It stays at {}.", self.node.revision) };
        let who = ["fluxcd.controlplane.io/suspendedBy", crate::node::SUSPENDER]
            .into_iter()
            .find_map(|key| object.annotation(key));
        Finding::new(
            id,
            "Suspended",
            format!("It is suspended, so no change gets through it.{kept}"),
            "If it need not stay suspended, resume it:",
        )
        .evidence(who.map_or(String::new(), |who| format!("It was suspended by {who}")))
        .since(object.annotation(crate::node::SUSPENDED_AT).and_then(|at| at.parse().ok()))
        .command(commands::verb("resume", id))
    }

    fn check_deletion(&mut self) {
        let (id, since) = (&self.node.id, time(&self.object["metadata"]["deletionTimestamp"]));
        let has_failed = self.fails_for(&["UninstallFailed", "PruneFailed"]);
        if !has_failed && !self.inquiry.is_older(since, PATIENCE) {
            return;
        }
        let fix = "Give its account the right to delete its objects, or fix the error in the evidence. \
                   As a last resort remove the finalizer, which leaves behind all that it has deployed.";
        let finding = Finding::new(
            id,
            "DeletionStuck",
            "It is being deleted, and its controller cannot remove what it has deployed.",
            fix,
        )
        .evidence(if has_failed { "" } else { self.inquiry.warning(id).unwrap_or_default() })
        .since(since);
        let finding = self.failure.iter().fold(finding, |finding, failure| failure.prove(finding));
        self.blame(finding.evidence(format!("Finalizers: {}", Vec::from_iter(self.object.finalizers()).join(", "))));
    }

    /// Returns whether its sources explain its state.
    fn check_sources(&mut self) -> bool {
        let (inquiry, id) = (self.inquiry, &self.node.id);
        let lacks_artifact = self.failure.as_ref().is_some_and(|failure| {
            failure.reason == "ArtifactFailed"
                && failure.mentions(&["artifact not found", "source not ready", "source is not ready"])
        });
        let is_waiting = lacks_artifact
            || self.fails_for(&SOURCE_WAITS)
            || self.object.has_condition("IncludeUnavailable", "True")
            || (id.kind == "ImagePolicy" && self.fails_for(&["DependencyNotReady"]));
        let (own, chart) = (self.controllers.serving(self.node), references::chart_of(inquiry, &self.object));
        let mut is_explained = is_waiting;
        for (target, field) in references::sources(inquiry, &self.object) {
            let is_blocked = own.is_some_and(|own| own.blocks_other_namespaces) || self.fails_for(&["AccessDenied"]);
            match inquiry.get(&target) {
                _ if is_blocked && target.namespace != id.namespace => {
                    self.blame_proven(cross_namespace(id, field, &target))
                }
                // The reference of a release's own chart is mended in the release.
                Lookup::Missing if inquiry.release_of(id).is_some() => {
                    inquiry.release_of(id).into_iter().for_each(|release| {
                        self.blame(missing(inquiry, &release.id, "spec.chart.spec.sourceRef", &target))
                    });
                }
                Lookup::Missing => self.blame_proven(missing(inquiry, id, field, &target)),
                Lookup::Hidden if is_waiting && chart.is_none() => self.blame_proven(hidden(&target)),
                Lookup::Hidden => continue,
                Lookup::Found(source) => {
                    is_explained |= self.check_source(chart.unwrap_or(source), is_waiting);
                    continue;
                }
            }
            is_explained = true;
        }
        is_explained
    }

    fn check_source(&mut self, source: &Node, is_waiting: bool) -> bool {
        let id = &self.node.id;
        let (own, its) = (self.controllers.serving(self.node), self.controllers.serving(source));
        let is_local = flux_operator_flux::references(&self.object)
            .iter()
            .any(|reference| reference.needs_same_shard && reference.id == source.id);
        let is_apart = match own.zip(its) {
            Some((own, its)) => own.component == its.component && own.node.id != its.node.id,
            None => {
                self.node.label(SHARD) != source.label(SHARD)
                    && self.failure.as_ref().is_some_and(|failure| failure.mentions(&["not found"]))
            }
        };
        if is_local && is_apart {
            let release = self.inquiry.release_of(id);
            let (cause, field) =
                release.map_or((id, "metadata.labels"), |release| (&release.id, "spec.chart.metadata.labels"));
            let fix = match source.label(SHARD) {
                Some(shard) => format!("Set {SHARD}: {shard} in its {field}."),
                None => format!("Remove {SHARD} from its {field}."),
            };
            self.blame_proven(Finding::new(
                cause,
                "ShardMismatch",
                format!("{id} and {} are on different shards, so one cannot read the other.", source.id),
                fix,
            ));
            return true;
        }
        // An old index lacks new versions, and a controller that is down serves no artifact.
        let is_downstream = (self.fails_for(&["InvalidChartReference"])
            && source.ready.as_ref().is_some_and(|ready| ready.status == Some(false)))
            || (self.fails_for(&["ArtifactFailed"]) && its.is_some_and(|its| its.trouble.is_some()));
        self.impact.link(id, Link::Reads, &source.id);
        if is_waiting || is_downstream {
            self.impact.link(id, Link::Waits, &source.id);
        }
        if is_waiting && source.ready.as_ref().is_some_and(|ready| ready.reason == "SkippedDueToSchedule") {
            let finding = Finding::new(
                &source.id,
                "OutsideSchedule",
                "It has never listed, and no window of its schedule is open.",
                "Wait for the window, or list now:",
            );
            self.blame(finding.command(reconcile(&source.id) + " --force"));
        }
        is_downstream
    }

    /// Returns whether its dependencies explain its state.
    fn check_dependencies(&mut self) -> bool {
        let (inquiry, id, is_waiting) = (self.inquiry, &self.node.id, self.fails_for(&["DependencyNotReady"]));
        let mut is_explained = is_waiting;
        for dependency in references::dependencies(&self.object) {
            let target = &dependency.id;
            // Most kinds that a set can wait for are worth a request only once it does wait.
            if !is_waiting && !is_reconciled(target) {
                continue;
            }
            match inquiry.get(target) {
                Lookup::Missing => {
                    self.blame_proven(missing(inquiry, id, &dependency.field, target));
                    is_explained = true;
                }
                Lookup::Hidden if is_waiting => self.blame_proven(hidden(target)),
                Lookup::Hidden => {}
                Lookup::Found(other)
                    if !dependency.expression.is_empty()
                        && is_waiting
                        && (other.is_ready() || !is_reconciled(target)) =>
                {
                    let Some(failure) = self.failure.as_ref().filter(|failure| {
                        failure.message.contains(&target.name) && inquiry.is_older(failure.since, PATIENCE)
                    }) else {
                        continue;
                    };
                    let message = format!("{target} does not meet the expression in its {}.", dependency.field);
                    let finding = failure.prove(Finding::new(
                        id,
                        "ExpressionNotMet",
                        message,
                        "Correct the expression, or what it asks for.",
                    ));
                    self.blame(finding.evidence(&dependency.expression));
                }
                Lookup::Found(other) if !is_reconciled(target) => {
                    let is_overdue =
                        inquiry.is_older(self.failure.as_ref().and_then(|failure| failure.since), PATIENCE);
                    workloads::trouble(inquiry, other, is_overdue)
                        .filter(|_| dependency.needs_ready)
                        .into_iter()
                        .for_each(|finding| self.blame(finding));
                }
                Lookup::Found(other) => {
                    if is_waiting || (dependency.needs_ready && !other.is_ready()) {
                        self.impact.link(id, Link::Waits, target);
                    }
                    if dependency.needs_ready && !self.node.is_ready() {
                        self.waits.entry(id.clone()).or_default().push((target.clone(), "spec.dependsOn"));
                    }
                }
            }
        }
        is_explained
    }

    /// Returns whether what it has applied explains its state.
    fn check_health(&mut self) -> bool {
        let (inquiry, id) = (self.inquiry, &self.node.id);
        let has_timed_out = self.failure.as_ref().is_some_and(|failure| match &*failure.reason {
            "InstallFailed" | "UpgradeFailed" | "ReconciliationFailed" => {
                id.kind != "Kustomization"
                    && failure.mentions(&[
                        "deadline",
                        "timed out",
                        "timeout waiting",
                        "not ready",
                        "stalled resources",
                        "hooks failed",
                        "job failed",
                    ])
            }
            reason => reason == "HealthCheckFailed",
        });
        let is_under_way =
            self.failure.is_none() && self.node.ready.as_ref().is_some_and(|ready| ready.status.is_none());
        if self.node.remote.is_some() && has_timed_out {
            let message = "What it has applied to another cluster is not ready, and I cannot see that cluster.";
            self.blame_proven(Finding::new(
                id,
                "RemoteNotReady",
                message,
                "Look at the objects in the evidence there.",
            ));
        }
        if self.node.remote.is_some() || !(has_timed_out || is_under_way) {
            return has_timed_out;
        }
        let (mut is_explained, mut is_all_ready) = (false, true);
        for (target, field) in self.health_targets() {
            let is_named = self.failure.as_ref().is_some_and(|failure| failure.message.contains(&format!("{target} ")));
            // Of an inventory, only these can be unready without being named.
            if !is_named && !is_reconciled(&target) && !workloads::runs_pods(&target) && field == "spec.wait" {
                continue;
            }
            let finding = match inquiry.get(&target) {
                Lookup::Found(other) if is_reconciled(&target) => {
                    if other.ready.is_some() && !other.is_ready() {
                        self.impact.link(id, Link::Checks, &target);
                        self.waits.entry(id.clone()).or_default().push((target, field));
                        (is_explained, is_all_ready) = (true, false);
                    } else if other.ready.is_none() && readiness(&other.object()).0 != "True" {
                        self.impact.link(id, Link::Checks, &target);
                        (is_explained, is_all_ready) = (true, false);
                    }
                    continue;
                }
                Lookup::Found(other) => workloads::trouble(inquiry, other, has_timed_out),
                Lookup::Missing if has_timed_out && field != "spec.wait" => Some(missing(inquiry, id, field, &target)),
                Lookup::Hidden if is_named => Some(hidden(&target)),
                other => {
                    is_all_ready &= !matches!(other, Lookup::Hidden);
                    None
                }
            };
            if let Some(finding) = finding {
                self.impact.add(self.with_reset(finding), id, Harm::UNREADY);
                is_explained = true;
            }
        }
        // A Kustomization that is trying again right now needs no one to tell it to.
        let is_failed = self.node.ready.as_ref().is_some_and(|ready| ready.status == Some(false));
        if let Some(failure) = self.failure.as_ref().filter(|_| !is_explained && id.kind == "Kustomization") {
            let finding = match (is_all_ready && self.object["spec"]["healthCheckExprs"].is_null(), is_failed) {
                (true, false) => return true,
                (true, true) => Finding::new(
                    id,
                    "AwaitingRetry",
                    "Its health check timed out, and all that it checks is ready now.",
                    "It tries again by itself, or at once with:",
                ),
                (false, _) => Finding::new(
                    id,
                    "HealthCheckFailed",
                    "What it has applied does not pass its health checks.",
                    "Look at the objects in the evidence. Then:",
                ),
            };
            self.impact.add(failure.prove(finding).command(reconcile(id)), id, Harm::UNREADY);
            return true;
        }
        is_explained
    }

    /// Mending a workload does not wake a release that has given up on it.
    fn with_reset(&self, finding: Finding) -> Finding {
        if !self.failure.as_ref().is_some_and(|failure| failure.is_out_of_retries) {
            return finding;
        }
        let (advice, watch) = (finding.fix.trim_end_matches([':', '.']), unwatched_values(self.inquiry, &self.object));
        let fix = clean(&format!("{advice}.{watch} Then reset the release, which has no retries left:"));
        Finding { fix, ..finding }.command(reset(&self.node.id))
    }

    /// What must be ready before the object is, with the field that asks for it.
    fn health_targets(&self) -> Vec<(ObjectId, &'static str)> {
        let (id, spec) = (&self.node.id, &self.object["spec"]);
        let mut targets = self.node.inventory.clone();
        if id.kind == "HelmRelease" {
            // A first install that fails leaves no inventory.
            let namespace = spec["targetNamespace"].as_str().unwrap_or(&id.namespace);
            for (group, kind) in workloads::KINDS {
                self.inquiry.has(crate::Want::list(group, kind, namespace));
            }
            let labelled = self.inquiry.labelled.get(id).into_iter().flatten();
            targets.extend(
                labelled.filter(|own| workloads::KINDS.contains(&(&own.group, &own.kind))).map(|own| (*own).clone()),
            );
            targets.sort();
            targets.dedup();
        } else if id.kind == "Kustomization" && spec["wait"] != true {
            let target = |check: &serde_json::Value| {
                let group = text(&check["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
                let group = if check["apiVersion"].is_null() { "apps" } else { group };
                (
                    ObjectId::new(group, text(&check["kind"]), text(&check["namespace"]), text(&check["name"])),
                    "spec.healthChecks",
                )
            };
            return items(&spec["healthChecks"]).iter().map(target).collect();
        } else if id.kind == "ResourceSet" && spec["wait"] != true && self.failure.is_none() {
            targets.clear();
        }
        targets
            .into_iter()
            .filter(|target| target != id || id.kind == "Kustomization")
            .map(|target| (target, "spec.wait"))
            .collect()
    }

    /// An object that says nothing is wrong may still not be reached by its controller.
    fn check_progress(&mut self) {
        let (inquiry, node, object) = (self.inquiry, self.node, &self.object);
        let request =
            object.annotation(keys::REQUESTED_AT).filter(|at| object["status"]["lastHandledReconcileAt"] != **at);
        let sources =
            (node.is_ready() && node.id.kind == "Kustomization").then(|| flux_operator_flux::references(object));
        let source = sources.iter().flatten().find_map(|reference| inquiry.graph.get(&reference.id));
        let ahead = source.filter(|source| !node.revision.is_empty() && source.revision != node.revision);
        let (what, since) = match (request.filter(|_| node.is_ready()), ahead) {
            _ if node.ready.is_none() => {
                ("No controller has looked at it".into(), time(&object["metadata"]["creationTimestamp"]))
            }
            (_, Some(source)) => {
                (format!("It has not applied {}, which {} has fetched", source.revision, source.id), source.fetched_at)
            }
            (Some(at), _) => ("A request to reconcile it has gone unanswered".into(), at.parse().ok()),
            (None, None) => return,
        };
        if inquiry.is_older(since, PATIENCE) {
            let controller = self.controllers.serving(node).map(|controller| &controller.node.id);
            let fix = "Check that its controller runs. If so, its workers may all be in long health checks: raise --concurrent, or shorten their timeouts.";
            let finding =
                Finding::new(controller.unwrap_or(&node.id), "NotReconciled", format!("{}: {what}.", node.id), fix)
                    .since(since);
            self.blame(finding.command(controller.map(|controller| kubectl("logs", controller, "--tail=50"))));
        }
    }
}
