//! The home page: what is broken and why, and then the state of Flux.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::{GROUP, NAME, keys};
use flux_operator_diagnosis::{Node, Report};
use flux_operator_manifest::ObjectId;
use flux_operator_render::workload;
use maud::{Markup, html};

use super::layout::Page;
use super::parts::{self, empty, link, revision, section};
use super::state::State;
use crate::app::Visit;
use crate::hub::{Store, Topic};
use crate::refusal::Refusal;
use crate::viewer::Visible;

const MAX_FINDINGS: usize = 20;
const MAX_COUNTED: usize = 20;

/// For each kind or namespace, how many objects are in each state.
type Counts<'a> = BTreeMap<&'a String, BTreeMap<State, usize>>;

pub async fn page(visit: &Visit) -> Result<Page, Refusal> {
    let (visible, pending) = visit.follow(Topic::Flux).await?;
    let report = visit.diagnosis(&visible, &pending).await?;
    let store = visit.app.hub.store();
    let (mut kinds, mut namespaces) = (Counts::new(), Counts::new());
    for node in store.graph.nodes().filter(|node| visible.has(&node.id)) {
        for (counts, key) in [(&mut kinds, &node.id.kind), (&mut namespaces, &node.id.namespace)] {
            *counts.entry(key).or_default().entry(State::of(node)).or_default() += 1;
        }
    }
    let body = html! {
        (parts::loading(&pending))
        (headline(report.as_deref(), &visible))
        #board .board {
            #findings {
                @for finding in report.iter().flat_map(|report| &report.findings).take(MAX_FINDINGS) { (parts::finding(visit, finding)) }
                @if let Some(more) = report.as_ref().and_then(|report| report.findings.len().checked_sub(MAX_FINDINGS + 1)) {
                    p.muted { (more + 1) " more. " code { "flux-operator why -A" } " lists them all." }
                }
            }
            @if !kinds.is_empty() {
                #tallies .tallies {
                    (section("counts", "Kinds", counted(visit, "kind", &kinds)))
                    (section("namespaces", "Namespaces", counted(visit, "namespace", &namespaces)))
                    p.key { @for state in BTreeSet::from_iter(kinds.values().flat_map(BTreeMap::keys)) { (state) } }
                }
            }
            @if !pending.contains(&"Deployment") { (section("flux", "Flux", flux(visit, &store, &visible))) }
        }
    };
    let count = report.map_or(0, |report| report.findings.len());
    Ok(Page::new(if count > 0 { format!("({count}) Home") } else { "Home".into() }, "/", "", body))
}

fn headline(report: Option<&Report>, visible: &Visible) -> Markup {
    let plural = |count: usize, word: &str| format!("{count} {word}{}", if count == 1 { "" } else { "s" });
    let (state, title, detail) = match report {
        None => (State::Progressing, "Looking at the cluster".into(), "The first diagnosis takes a moment.".into()),
        Some(report) if !report.findings.is_empty() => {
            let blocked =
                BTreeSet::from_iter(report.findings.iter().flat_map(|finding| &finding.blocks).map(|one| &one.id));
            let state = if report.findings.iter().all(|finding| finding.reason == "Suspended") {
                State::Suspended
            } else {
                State::Failed
            };
            (
                state,
                match state {
                    State::Suspended => format!("{} suspended", plural(report.findings.len(), "object")),
                    _ => format!("{} to mend", plural(report.findings.len(), "root cause")),
                },
                match blocked.len() {
                    0 => "Nothing else is held back.".into(),
                    count => format!("Held back: {}. The widest cause comes first.", plural(count, "object")),
                },
            )
        }
        Some(_) if visible.is_nothing() => (
            State::Unknown,
            "No Flux object is visible to you".into(),
            "Ask an administrator to bind your user or a group of yours to the role flux-web-user.".into(),
        ),
        Some(report) if report.unready > 0 => (
            State::Progressing,
            "Nothing is broken".into(),
            format!("On the way to Ready: {} of {}.", report.unready, plural(report.objects, "Flux object")),
        ),
        Some(report) => {
            (State::Ready, "Nothing is broken".into(), format!("Checked: {}.", plural(report.objects, "Flux object")))
        }
    };
    html! { header #headline class={ "headline " (state.class()) } { i aria-hidden="true" { (state.sign()) } div { h1 { (title) } p { (detail) } } } }
}

fn flux(visit: &Visit, store: &Store, visible: &Visible) -> Markup {
    let seen = |id: &ObjectId| store.graph.get(id).filter(|_| visible.has(id));
    let instance = seen(&ObjectId::new(GROUP, "FluxInstance", &visit.app.options.namespace, NAME));
    let roots = Vec::from_iter(instance.iter().flat_map(|instance| &instance.inventory).filter_map(seen));
    let controllers = Vec::from_iter(store.graph.list("apps", "Deployment", ""));
    html! {
        @if let Some(instance) = instance {
            dl.facts {
                dt { "Version" } dd { a href=[visit.page_of(&instance.id)] { (instance.revision.split('@').next().filter(|version| !version.is_empty()).unwrap_or("Not installed yet")) } " " (State::of(instance)) }
                @for root in &roots {
                    dt { @if root.id.kind == "Kustomization" { "Sync" } @else { "Source" } }
                    dd { (link(visit, &root.id)) " " (State::of(root)) br; span.muted { (parts::address(&flux_operator_flux::status::address(&root.object()))) " " (revision(&root.revision)) } }
                }
            }
        }
        @if controllers.is_empty() { (empty("No controller of Flux was found", "Create a FluxInstance to install Flux.")) } @else {
            table.rows.compact {
                thead { tr { th { "Controller" } th { "Shard" } th { "Version" } th { "Status" } } }
                tbody { @for node in controllers { (controller(node)) } }
            }
        }
    }
}

/// A row for each controller, of which a single pod has several.
fn controller(node: &Node) -> Markup {
    let object = node.object();
    let state = if object["spec"]["replicas"] == 0 { State::Failed } else { State::of_workload(&object).0 };
    html! {
        @for own in workload::separate(&object) {
            @let selector = workload::flag_value(&own, "--watch-label-selector").and_then(|selector| selector.split_once('='));
            @let shard = selector.map(|(_, shard)| shard).or(object.annotation(keys::SHARD_ROLE));
            tr { td.name { (own.name()) } td { (shard.unwrap_or("main")) } td { code { (workload::Image::of(&own).tag) } } td { (state) } }
        }
    }
}

/// `filter` is the list's parameter for what is counted. What is worst comes first.
fn counted(visit: &Visit, filter: &str, counts: &Counts<'_>) -> Markup {
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, states)| states.keys().next().copied());
    html! {
        ul.counts {
            @for (key, states) in rows.iter().take(MAX_COUNTED) {
                @let list = visit.link(&format!("/resources?{filter}={key}"));
                li id={ (filter) "-" (key) } {
                    a href=(list) { (key) }
                    @for (state, count) in *states {
                        a class={ "state " (state.class()) } href={ (list) "&status=" (state.filter().word()) } title={ (count) " " (state.class()) } {
                            i role="img" aria-label=(state.word()) { (state.sign()) } (count)
                        }
                    }
                }
            }
        }
        @if rows.len() > MAX_COUNTED { p.legend { a href=(visit.link("/resources")) { "And " (rows.len() - MAX_COUNTED) " more" } } }
    }
}
