//! From any object up to the Flux objects that deliver it.

use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::text;

use crate::finding::Finding;
use crate::inquiry::{Inquiry, Lookup};
use crate::node::{Node, is_reconciled};
use crate::references;

/// The object, and all that owns, applies or feeds it, the nearest first. One that cannot be seen has no node.
pub fn chain<'a>(inquiry: &Inquiry<'a>, subject: &'a Node) -> Vec<(ObjectId, Option<&'a Node>)> {
    let (mut chain, mut next) = (vec![(subject.id.clone(), Some(subject))], 0);
    while let Some((_, node)) = chain.get(next) {
        next += 1;
        let Some(node) = *node else { continue };
        let mut above = Vec::new();
        if is_reconciled(&node.id) {
            let object = node.object();
            let chart = references::chart_of(inquiry, &object).map(|chart| vec![chart.id.clone()]);
            above =
                chart.unwrap_or_else(|| references::sources(inquiry, &object).into_iter().map(|(id, _)| id).collect());
        }
        let appliers = inquiry.appliers(node);
        above.extend(appliers.iter().map(|applier| applier.id.clone()));
        if appliers.is_empty() {
            let unseen = node.labelled_appliers().find(|id| matches!(inquiry.get(id), Lookup::Hidden));
            above.extend(node.owner.clone().or(unseen));
        }
        for id in above {
            let lookup = inquiry.get(&id);
            if !matches!(lookup, Lookup::Missing) && chain.iter().all(|(known, _)| *known != id) {
                chain.push((id, lookup.found()));
            }
        }
    }
    chain
}

/// A chart in Git is packed again only when its version changes. That is no fault, so it is told only to someone who
/// asks about what the chart delivers.
pub fn unchanged_chart(inquiry: &Inquiry<'_>, chart: &Node) -> Option<Finding> {
    let object = Some(chart).filter(|node| node.id.kind == "HelmChart" && node.is_ready())?.object();
    let source = inquiry
        .graph
        .get(&flux_operator_flux::references(&object).pop()?.id)
        .filter(|source| source.id.kind != "HelmRepository")?;
    let is_behind = object["spec"]["reconcileStrategy"] != "Revision"
        && source.fetched_at > chart.fetched_at
        && text(&object["status"]["observedSourceArtifactRevision"]) == source.revision;
    let (cause, field) =
        inquiry.release_of(&chart.id).map_or((&chart.id, "spec"), |release| (&release.id, "spec.chart.spec"));
    let message = format!(
        "{} has new commits, but the chart's version is still {}. If they edit the chart, that is not deployed.",
        source.id, chart.revision
    );
    let fix = format!("Raise the version in Chart.yaml, or set {field}.reconcileStrategy to Revision.");
    is_behind.then(|| Finding::new(cause, "ChartVersionUnchanged", message, fix).since(source.fetched_at))
}
