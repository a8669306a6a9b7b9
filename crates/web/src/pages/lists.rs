//! The lists of Flux objects, workloads, events and favorites.

use std::collections::{BTreeSet, HashMap};

use flux_operator_cluster::escape;
use flux_operator_diagnosis::{Node, Report, is_reconciled};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::{items, text};
use maud::{Markup, html};

use super::layout::Page;
use super::parts::{self, empty, star};
use super::state::State;
use crate::actions::identify;
use crate::app::Visit;
use crate::hub::Topic;
use crate::refusal::Refusal;

const PAGE: usize = 100;
const MAX_FAVORITES: usize = 200;

/// The filters in a list's address.
struct Filter<'a> {
    visit: &'a Visit,
    path: &'static str,
    parameters: &'a HashMap<String, String>,
    /// The name and the choices of the list's own filter.
    own: (&'static str, Vec<String>),
}

impl Filter<'_> {
    fn get(&self, key: &str) -> &str {
        self.parameters.get(key).map_or("", |value| value.trim())
    }

    /// The rows of the page that was asked for, between the form and the links to the other pages.
    fn list<T>(
        &self,
        title: &str,
        pending: &[&str],
        rows: Vec<(&ObjectId, &str, T)>,
        advice: &str,
        table: impl FnOnce(Vec<T>) -> Markup,
    ) -> Markup {
        let kinds = BTreeSet::from_iter(rows.iter().map(|(id, ..)| id.kind.as_str()));
        let namespaces = BTreeSet::from_iter(rows.iter().map(|(id, ..)| id.namespace.as_str()));
        let (pattern, is_empty) = (self.get("name").to_lowercase(), rows.is_empty());
        let [kind, namespace, own] = ["kind", "namespace", self.own.0]
            .map(|key| move |value: &str| self.get(key).is_empty() || self.get(key).eq_ignore_ascii_case(value));
        let shown = Vec::from_iter(rows.into_iter().filter(|(id, word, _)| {
            kind(&id.kind) && namespace(&id.namespace) && own(word) && matches(&pattern, &id.name)
        }));
        let (total, last) = (shown.len(), shown.len().div_ceil(PAGE).max(1));
        let page = self.get("page").parse().unwrap_or(1).clamp(1, last);
        let at = |page: usize| {
            let kept = ["name", "kind", "namespace", self.own.0].into_iter().filter(|key| !self.get(key).is_empty());
            self.visit.link(&format!(
                "{}?{}page={page}",
                self.path,
                String::from_iter(kept.map(|key| format!("{key}={}&", escape(self.get(key)))))
            ))
        };
        html! {
            (parts::loading(pending))
            header #title .title { h1 { (title) } span #total .muted { (total) } }
            form #filters .filters action=(self.visit.link(self.path)) role="search" {
                input #name type="search" name="name" value=(self.get("name")) placeholder="Name, with * for anything" aria-label="Name" autocomplete="off";
                (self.choice("kind", "All kinds", kinds))
                (self.choice("namespace", "All namespaces", namespaces))
                (self.choice(self.own.0, &format!("Any {}", self.own.0), self.own.1.iter().map(String::as_str)))
                noscript { button { "Filter" } }
            }
            section #results .card {
                @if total == 0 && !pending.is_empty() { (empty("Loading", "Rows appear as they are read.")) }
                @else if is_empty { (empty("Nothing here", advice)) }
                @else if total == 0 { .empty { strong { "Nothing matches" } p { a href=(self.visit.link(self.path)) { "Clear the filters" } } } }
                @else { (table(shown.into_iter().skip((page - 1) * PAGE).take(PAGE).map(|(_, _, row)| row).collect())) }
            }
            @if last > 1 {
                nav.pages aria-label="Pages" {
                    @if page > 1 { a.button href=(at(page - 1)) rel="prev" { "Previous" } }
                    span.muted { "Page " (page) " of " (last) }
                    @if page < last { a.button href=(at(page + 1)) rel="next" { "Next" } }
                }
            }
        }
    }

    fn choice<'b>(&self, key: &str, all: &str, values: impl IntoIterator<Item = &'b str>) -> Markup {
        let (chosen, values) = (self.get(key), Vec::from_iter(values));
        html! {
            select id=(key) name=(key) aria-label=(key) {
                option value="" { (all) }
                @if !chosen.is_empty() && !values.contains(&chosen) { option selected { (chosen) } }
                @for value in values { option selected[value == chosen] { (value) } }
            }
        }
    }
}

/// A pattern with no `*` may match anywhere in the name.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return name.contains(pattern) };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

fn of_states<'a>(visit: &'a Visit, path: &'static str, parameters: &'a HashMap<String, String>) -> Filter<'a> {
    Filter { visit, path, parameters, own: ("status", State::FILTERS.map(State::word).into()) }
}

/// What is wrong comes first.
fn by_state<'a>(
    nodes: impl Iterator<Item = (State, &'a Node)>,
    words: &'a [String],
) -> Vec<(&'a ObjectId, &'a str, (State, &'a Node))> {
    let mut rows = Vec::from_iter(nodes);
    rows.sort_by_key(|(state, _)| *state);
    let word =
        |state: State| State::FILTERS.iter().position(|own| *own == state.filter()).map_or("", |index| &words[index]);
    rows.into_iter().map(|(state, node)| (&node.id, word(state), (state, node))).collect()
}

pub async fn resources(visit: &Visit, parameters: &HashMap<String, String>) -> Result<Page, Refusal> {
    let (visible, pending) = visit.follow(Topic::Flux).await?;
    let (store, filter) = (visit.app.hub.store(), of_states(visit, "/resources", parameters));
    let nodes = store.graph.nodes().filter(|node| visible.has(&node.id)).map(|node| (State::of(node), node));
    let advice = "There is no Flux object, or none that you may list. The role flux-web-user gives that right.";
    let list =
        filter.list("Resources", &pending, by_state(nodes, &filter.own.1), advice, |rows| table(visit, &rows, None));
    Ok(Page::new("Resources", "/resources", "", list).with_filters())
}

pub async fn workloads(visit: &Visit, parameters: &HashMap<String, String>) -> Result<Page, Refusal> {
    let (visible, pending) = visit.follow(Topic::Workloads).await?;
    let (flux, unread) = visit.follow(Topic::Flux).await?;
    let report = visit.diagnosis(&flux, &unread).await?;
    let (store, filter) = (visit.app.hub.store(), of_states(visit, "/workloads", parameters));
    let nodes =
        store.workloads.nodes().filter(|node| visible.has(&node.id) && node.labelled_appliers().next().is_some());
    let advice = "Flux has deployed no workload, or none that you may list. The role flux-web-user gives that right.";
    let rows =
        by_state(nodes.map(|node| (State::of_diagnosed(&node.object(), report.as_deref()).0, node)), &filter.own.1);
    let list = filter.list("Workloads", &pending, rows, advice, |rows| table(visit, &rows, report.as_deref()));
    Ok(Page::new("Workloads", "/workloads", "workloads=1", list).with_filters())
}

pub async fn events(visit: &Visit, parameters: &HashMap<String, String>) -> Result<Page, Refusal> {
    let (visible, pending) = visit.follow(Topic::Events).await?;
    let (store, filter) = (
        visit.app.hub.store(),
        Filter { visit, path: "/events", parameters, own: ("type", vec!["Warning".into(), "Normal".into()]) },
    );
    let mut events = Vec::from_iter(store.events.iter().filter(|(id, _)| visible.has(id)));
    events.sort_by_key(|(id, event)| std::cmp::Reverse((event.time, *id)));
    let rows = events
        .into_iter()
        .map(|(_, event)| (&event.about, if event.is_warning { "Warning" } else { "Normal" }, event))
        .collect();
    let advice = "There is no recent event about a Flux object, or none that you may list. Kubernetes keeps them for about an hour.";
    let list = filter.list("Events", &pending, rows, advice, |rows| parts::event_table(Some(visit), rows.into_iter()));
    Ok(Page::new("Events", "/events", "events=1", list).with_filters())
}

/// The browser keeps the favorites, and its script passes them in as `KIND/NAMESPACE/NAME,…`.
pub async fn favorites(visit: &Visit, listed: &str) -> Result<Page, Refusal> {
    let read = |entry: &str| {
        <[&str; 3]>::try_from(Vec::from_iter(entry.split('/')))
            .ok()
            .and_then(|[kind, namespace, name]| identify(kind, namespace, name).ok())
    };
    let ids = Vec::from_iter(listed.split(',').take(MAX_FAVORITES).filter_map(read));
    let has_workloads = visit.viewer.login.is_some() && ids.iter().any(|id| !is_reconciled(id));
    let (visible, pending) = visit.follow(Topic::Flux).await?;
    let workloads = if has_workloads { Some(visit.follow(Topic::Workloads).await?.0) } else { None };
    let report = if has_workloads { visit.diagnosis(&visible, &pending).await? } else { None };
    let store = visit.app.hub.store();
    let find = |id: &ObjectId| match is_reconciled(id) {
        true => store.graph.get(id).filter(|_| visible.has(id)).map(|node| (State::of(node), node)),
        false => store
            .workloads
            .get(id)
            .filter(|_| workloads.as_ref().is_some_and(|visible| visible.has(id)))
            .map(|node| (State::of_diagnosed(&node.object(), report.as_deref()).0, node)),
    };
    let rows = Vec::from_iter(ids.iter().filter_map(find));
    let body = html! {
        (parts::loading(&pending))
        header #favorites .title { h1 { "Favorites" } span.muted { (rows.len()) } }
        section.card {
            @if rows.is_empty() { (empty("No favorites yet", "Press the star beside an object to keep it here. This browser remembers them.")) } @else { (table(visit, &rows, report.as_deref())) }
        }
        @for id in ids.iter().filter(|id| pending.is_empty() && find(id).is_none()) { p.muted { (star(id)) " " (id) " is gone, or you may not see it." } }
    };
    Ok(Page::new("Favorites", "/favorites", if has_workloads { "workloads=1" } else { "" }, body))
}

fn table(visit: &Visit, rows: &[(State, &Node)], report: Option<&Report>) -> Markup {
    html! {
        table.rows.objects {
            thead { tr { th { span.hidden { "Favorite" } } th { "Status" } th { "Name" } th { "Kind" } th { "Message" } th { "Changed" } } }
            tbody { @for (state, node) in rows { (row(visit, *state, node, report)) } }
        }
    }
}

fn row(visit: &Visit, state: State, node: &Node, report: Option<&Report>) -> Markup {
    let (id, object) = (&node.id, node.object());
    let ready = object.condition("Ready").or(object.condition("Available")).cloned().unwrap_or_default();
    let pod = object.pointer("/spec/jobTemplate/spec/template").unwrap_or(&object["spec"]["template"]);
    let message = match is_reconciled(id) {
        true => parts::message(&ready["message"]),
        false if state == State::Ready => {
            Vec::from_iter(items(&pod["spec"]["containers"]).iter().map(|one| text(&one["image"]))).join(", ")
        }
        false => flux_operator_operations::mask::text(&State::of_diagnosed(&object, report).1),
    };
    let message = flux_operator_manifest::text::truncate(&message, 300);
    html! {
        tr id={ "row-" (id) } {
            td.mark { (star(id)) }
            td.status { (state) }
            td.name { a href=[visit.page_of(id)] { span.namespace { (id.namespace) "/" } (id.name) } }
            td.kind { (id.kind) }
            td.text.line title=(message) { (parts::shortened(&message)) }
            td.when { (parts::time(&ready["lastTransitionTime"])) }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_anything() {
        for (pattern, expected) in [
            ("", true),
            ("od", true),
            ("pod*", true),
            ("od*", false),
            ("*fo", true),
            ("p*i*o", true),
            ("p*x*o", false),
            ("podinfo*o", false),
        ] {
            assert_eq!(super::matches(pattern, "podinfo"), expected, "{pattern}");
        }
    }
}
