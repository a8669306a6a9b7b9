//! The graph around one object: what it reads and waits for on the left, and what it deploys or holds up on the right.

use std::collections::BTreeSet;

use flux_operator_diagnosis::{Finding, is_reconciled};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::text::truncate;
use maud::{Markup, html};

use super::state::State;
use crate::app::Visit;
use crate::hub::{Store, WORKLOADS};
use crate::viewer::Visible;

const MAX_DEPTH: usize = 4;
const MAX_ROWS: usize = 10;
const WIDTH: usize = 200;
const HEIGHT: usize = 46;
const COLUMN: usize = WIDTH + 48;
const ROW: usize = HEIGHT + 12;
/// It leaves room for the edges that go around a box.
const MARGIN: usize = 20;

/// Columns of objects from left to right, and edges from what is relied on to what relies on it.
struct Layout {
    columns: Vec<Vec<ObjectId>>,
    edges: BTreeSet<(ObjectId, ObjectId)>,
    /// How many objects were left out.
    more: usize,
}

/// Its members are all listed as waiting for the first, which is not how they are joined.
fn is_cycle(finding: &Finding) -> bool {
    finding.reason == "Cycle"
}

fn involves(finding: &Finding, id: &ObjectId) -> bool {
    finding.cause.0 == *id || finding.blocks.iter().take(200).any(|one| one.id.0 == *id)
}

fn lay_out(store: &Store, visible: &Visible, subject: &ObjectId, findings: &[&Finding]) -> Layout {
    let above = |id: &ObjectId| {
        let Some(node) = store.graph.get(id).filter(|_| visible.has(id)) else { return Vec::new() };
        let appliers = node.labelled_appliers().take(1).filter(|_| id == subject);
        let waited_for = findings
            .iter()
            .filter(|finding| !is_cycle(finding))
            .flat_map(|finding| &finding.blocks)
            .filter(|one| one.id.0 == *id && !(id == subject && node.inventory.contains(&one.via.0)));
        let all = store
            .upstream
            .get(id)
            .into_iter()
            .flatten()
            .cloned()
            .chain(appliers)
            .chain(waited_for.map(|one| one.via.0.clone()));
        all.filter(|other| other != id).collect()
    };
    let mut layout = Layout { columns: vec![vec![subject.clone()]], edges: BTreeSet::new(), more: 0 };
    let is_involved = |id: &ObjectId| findings.iter().any(|finding| involves(finding, id));
    let column = |layout: &mut Layout, ids: BTreeSet<ObjectId>| {
        let mut ids =
            Vec::from_iter(ids.into_iter().filter(|id| !layout.columns.iter().flatten().any(|placed| placed == id)));
        ids.sort_by_cached_key(|id| {
            (!is_involved(id), !is_reconciled(id), !WORKLOADS.contains(&(&id.group, &id.kind)))
        });
        layout.more += ids.len().saturating_sub(MAX_ROWS);
        ids.truncate(MAX_ROWS);
        ids
    };
    let deployed = store.graph.get(subject).into_iter().flat_map(|node| &node.inventory);
    let readers =
        store.upstream.iter().filter(|(id, above)| above.contains(subject) && visible.has(id)).map(|(id, _)| id);
    let below = column(&mut layout, deployed.chain(readers).cloned().collect());
    layout.edges.extend(below.iter().map(|id| (subject.clone(), id.clone())));
    layout.columns.push(below);
    for _ in 0..MAX_DEPTH {
        let edges = Vec::from_iter(
            layout.columns[0].iter().flat_map(|id| above(id).into_iter().map(|other| (other, id.clone()))),
        );
        let mut further = column(&mut layout, edges.iter().map(|(other, _)| other.clone()).collect());
        // In the order of what they lead to, so that few edges cross.
        further.sort_by_key(|id| {
            edges.iter().find(|(from, _)| from == id).map(|(_, to)| layout.columns[0].iter().position(|own| own == to))
        });
        layout.edges.extend(edges);
        layout.columns.insert(0, further);
    }
    layout.columns.retain(|column| !column.is_empty());
    layout
}

/// The path from one box to another, given their upper left corners. `floor` is below all boxes.
fn route((x1, y1): (usize, usize), (x2, y2): (usize, usize), floor: usize) -> String {
    let (start, y1, y2, bend) = (x1 + WIDTH, y1 + HEIGHT / 2, y2 + HEIGHT / 2, x2.saturating_sub(MARGIN - 4));
    match x2.checked_sub(x1) {
        Some(COLUMN) => format!("M{start} {y1}C{0} {y1} {0} {y2} {1} {y2}H{x2}", start + 22, x2 - 6),
        Some(0) => format!("M{x1} {}H{bend}V{y2}H{x2}", if y1 < y2 { y1 + 14 } else { y1 - 14 }),
        _ => format!("M{start} {y1}H{}V{floor}H{bend}V{y2}H{x2}", start + 14),
    }
}

pub fn graph(visit: &Visit, visible: &Visible, subject: &ObjectId, findings: &[&Finding]) -> Markup {
    let store = visit.app.hub.store();
    let Layout { columns, edges, more } = lay_out(&store, visible, subject, findings);
    let rows = columns.iter().map(Vec::len).max().unwrap_or(1);
    let corner = |id: &ObjectId| {
        let mut places = columns
            .iter()
            .enumerate()
            .filter_map(|(x, column)| Some((x, column.iter().position(|own| own == id)?, column.len())));
        places.next().map(|(x, y, count)| (MARGIN + x * COLUMN, 8 + y * ROW + (rows - count) * ROW / 2))
    };
    let is_blocked = |from: &ObjectId, to: &ObjectId| {
        let joins =
            |one: &flux_operator_diagnosis::Blocked| [(from, to), (to, from)].contains(&(&one.via.0, &one.id.0));
        findings.iter().any(|finding| match is_cycle(finding) {
            true => involves(finding, from) && involves(finding, to),
            false => finding.blocks.iter().any(joins),
        })
    };
    let curve = |(from, to): &(ObjectId, ObjectId)| {
        let (start, end, is_blocked) = (corner(from)?, corner(to)?, is_blocked(from, to));
        // A source that many share would be joined to them all. Only a dependency or a fault is worth a detour.
        let is_drawn = end.0 == start.0 + COLUMN || from.kind == to.kind || is_blocked;
        is_drawn.then(|| (route(start, end, rows * ROW + 6), end, is_blocked))
    };
    let node = |id: &ObjectId| {
        let (x, y) = corner(id).unwrap_or_default();
        let is_cause = findings.iter().any(|finding| finding.cause.0 == *id && finding.reason != "CannotSee");
        let state =
            store.graph.get(id).filter(|_| visible.has(id)).map(State::of).or(is_cause.then_some(State::Failed));
        let note = if is_cause {
            "Root cause".into()
        } else {
            state.filter(|state| *state != State::Ready).map(State::word).unwrap_or_default()
        };
        let is_apart = !id.namespace.is_empty() && id.namespace != subject.namespace;
        let name = Some(format!("{}/{}", id.namespace, id.name)).filter(|name| is_apart && name.len() <= 23);
        let drawn = html! {
            g class={ "node " (state.map(State::class).unwrap_or_default()) @if id == subject { " subject" } @if is_cause { " cause" } } transform={ "translate(" (x) " " (y) ")" } {
                title { (id) " " (state.map(State::word).unwrap_or_default()) }
                rect width=(WIDTH) height=(HEIGHT) rx="7" {}
                text.sign x="16" y="28" { (state.map_or("·", State::sign)) }
                text.kind x="31" y="18" { (truncate(&id.kind, if note.is_empty() { 26 } else { 16 })) }
                text.note x=(WIDTH - 8) y="18" { (note) }
                text x="31" y="35" { (name.unwrap_or_else(|| truncate(&id.name, 23))) }
            }
        };
        html! { @if let Some(page) = visit.page_of(id).filter(|_| id != subject) { a href=(page) { (drawn) } } @else { (drawn) } }
    };
    let curves = Vec::from_iter(edges.iter().filter_map(curve));
    html! {
        .graph tabindex="0" role="group" aria-label="What it relies on, and what relies on it" {
            svg width=(columns.len() * COLUMN - (COLUMN - WIDTH) + 2 * MARGIN) height=(rows * ROW + 10) {
                @for (path, (x, y), is_blocked) in &curves {
                    path.edge.stuck[*is_blocked] d=(path) {}
                    path.arrow d={ "M" (x) " " (y + HEIGHT / 2) "l-7 -4v8z" } {}
                }
                @for id in columns.iter().flatten() { (node(id)) }
            }
        }
        p.legend {
            "An arrow leads to what an object deploys or holds up."
            @if curves.iter().any(|(.., is_blocked)| *is_blocked) { " A thick dashed line marks the blocked path." }
            @if more > 0 { " Left out: " (more) " more." }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{COLUMN, route};

    #[test]
    fn an_edge_goes_around_the_boxes_in_its_way() {
        assert_eq!(route((20, 8), (20 + COLUMN, 66), 130), "M220 31C242 31 242 89 262 89H268");
        assert_eq!(route((20, 8), (20, 66), 130), "M20 45H4V89H20");
        assert_eq!(route((20 + COLUMN, 8), (20, 8), 130), "M468 31H482V130H4V31H20");
    }
}
