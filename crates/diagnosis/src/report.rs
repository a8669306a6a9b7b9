//! One diagnosis of a whole graph.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use flux_operator_manifest::ObjectId;
use jiff::Timestamp;

use crate::controllers::Controllers;
use crate::cycles::{self, Waits};
use crate::examine::examine;
use crate::finding::{Finding, Ref, clean};
use crate::graph::{Graph, Want};
use crate::impact::{Harm, Impact, Link};
use crate::inquiry::Inquiry;
use crate::node::is_reconciled;
use crate::{delivery, owners, workloads};

/// What to ask about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scope {
    /// Every object.
    All,
    /// The objects of one namespace. Their causes may be elsewhere.
    Namespace(String),
    /// One object of any kind, and all that delivers it.
    Object(ObjectId),
}

/// The result of a diagnosis.
#[derive(Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The root causes, the widest first.
    pub findings: Vec<Finding>,
    /// How many reconciled objects are in scope.
    pub objects: usize,
    /// How many of those are not ready.
    pub unready: usize,
    /// For one object: it and what delivers it, the nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delivery: Vec<Step>,
    /// What the graph lacks for a better answer.
    #[serde(skip)]
    pub wanted: BTreeSet<Want>,
}

/// One object on the way from a source to a workload.
#[derive(Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// The object.
    #[serde(flatten)]
    pub id: Ref,
    /// Whether it could be read.
    pub is_seen: bool,
    /// The revision that it has applied or fetched.
    pub revision: String,
    /// When a source fetched that revision.
    pub fetched_at: Option<Timestamp>,
}

/// Finds the root causes that bear on `scope`. An object that is only on its way to being ready is none.
pub fn diagnose(graph: &Graph, scope: &Scope, now: Timestamp) -> Report {
    let inquiry = Inquiry::new(graph, now);
    let controllers = Controllers::find(&inquiry);
    let (mut impact, mut waits) = (Impact::default(), Waits::new());
    let reconciled = || graph.nodes().filter(|node| is_reconciled(&node.id));
    reconciled().for_each(|node| examine(&inquiry, &controllers, &mut impact, &mut waits, node));
    for finding in controllers.all.iter().filter_map(|controller| controller.trouble.clone()) {
        impact.add(finding.clone(), &finding.cause.0, Harm::UNREADY);
    }
    for (finding, members) in cycles::find(&waits) {
        let applies_nothing = |member| waits[member].iter().any(|(_, field)| *field == "spec.dependsOn");
        members.iter().for_each(|member| {
            impact.add(finding.clone(), member, if applies_nothing(member) { Harm::BOTH } else { Harm::UNREADY })
        });
    }
    for (finding, pair) in owners::find(&inquiry) {
        pair.iter().for_each(|owner| impact.add(finding.clone(), owner, Harm::CONTAINED));
    }

    let subject = if let Scope::Object(id) = scope { inquiry.get(id).found() } else { None };
    let chain = subject.map(|subject| delivery::chain(&inquiry, subject)).unwrap_or_default();
    for node in chain.iter().filter_map(|(_, node)| *node) {
        delivery::unchanged_chart(&inquiry, node)
            .into_iter()
            .for_each(|finding| impact.add(finding, &node.id, Harm::STALE));
    }
    // The highest object below Flux is the workload that someone would mend, such as a pod's Deployment.
    if let Some(workload) =
        chain.iter().filter_map(|(_, node)| *node).take_while(|node| !is_reconciled(&node.id)).last()
    {
        inquiry
            .appliers(workload)
            .into_iter()
            .for_each(|applier| impact.link(&workload.id, Link::AppliedBy, &applier.id));
        let is_controller =
            controllers.all.iter().any(|controller| controller.node.id == workload.id && controller.trouble.is_some());
        let trouble = workloads::trouble(&inquiry, workload, false).filter(|_| !is_controller);
        trouble.into_iter().for_each(|finding| impact.add(finding, &workload.id, Harm::UNREADY));
    }

    let is_in_scope = |id: &ObjectId| match scope {
        Scope::All => true,
        Scope::Namespace(namespace) => id.namespace == *namespace,
        Scope::Object(_) => chain.iter().any(|(own, _)| own == id),
    };
    // A parent that only waits for some other child is not in the way of this one.
    let matters = |id: &ObjectId, harm: Harm| {
        let is_parent = matches!(scope, Scope::Object(subject) if subject != id && is_reconciled(id));
        is_in_scope(id) && !(is_parent && harm == Harm::UNREADY)
    };
    let mut findings = impact.spread(matters);
    findings.sort_by_cached_key(|finding| {
        (Reverse(finding.blocks_count), finding.reason == "Suspended", finding.cause.clone())
    });
    for finding in &mut findings {
        // A command that follows advice is the step after it.
        if !finding.commands.is_empty() && !finding.fix.ends_with(':') {
            finding.fix += " Then:";
        }
        finding.fix.extend(finding.commands.iter().map(|command| format!("\n{command}")));
    }
    let step = |(id, node): &(ObjectId, Option<&crate::Node>)| Step {
        id: Ref(id.clone()),
        is_seen: node.is_some(),
        revision: node.map_or(String::new(), |node| clean(&node.revision)),
        fetched_at: node.and_then(|node| node.fetched_at),
    };
    let own = || reconciled().filter(|node| is_in_scope(&node.id));
    Report {
        findings,
        objects: own().count(),
        unready: own().filter(|node| node.ready.is_some() && !node.is_ready()).count(),
        delivery: chain.iter().map(step).collect(),
        wanted: inquiry.wanted.take(),
    }
}
