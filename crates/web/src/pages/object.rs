//! The page of one Flux object.

use flux_operator_cluster::Resource;
use flux_operator_diagnosis::{Finding, Node, Report};
use flux_operator_flux::status;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::mask;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::drawing;
use super::layout::Page;
use super::parts::{self, action, empty, link, revision, section};
use super::state::State;
use crate::app::Visit;
use crate::hub::Topic;
use crate::refusal::Refusal;

const MAX_INVENTORY: usize = 500;
const MAX_VALUES: usize = 20;

pub fn findings_about<'a>(report: Option<&'a Report>, id: &ObjectId) -> Vec<&'a Finding> {
    let all = report.iter().flat_map(|report| &report.findings);
    all.filter(|finding| finding.cause.0 == *id || finding.blocks.iter().any(|one| one.id.0 == *id)).take(10).collect()
}

pub async fn page(visit: &Visit, id: &ObjectId) -> Result<Page, Refusal> {
    let (visible, pending) = visit.follow(Topic::Flux).await?;
    let reader = visit.viewer.login.as_ref().map_or(&visit.app.cluster, |login| &login.cluster);
    let mut object = reader
        .find(id)
        .await?
        .ok_or_else(|| Refusal::not_found(format!("{id} does not exist. This page shows it as soon as it does.")))?;
    mask::object(&mut object);
    let (node, report) = (Node::new(object.clone()), visit.diagnosis(&visible, &pending).await?);
    let (findings, is_public) = (findings_about(report.as_deref(), id), visit.viewer.login.is_none());
    let sources = Vec::from_iter(flux_operator_flux::references(&object).into_iter().map(|reference| reference.id));

    let mut actions = Vec::new();
    if node.is_suspended {
        actions.push(action(visit, id, "resume", "Resume").await?);
    } else {
        actions.push(action(visit, id, "reconcile", "Reconcile").await?);
        if let [source] = &sources[..] {
            actions.push(action(visit, source, "reconcile", "Pull its source").await?);
        }
        actions.push(action(visit, id, "suspend", "Suspend").await?);
    }
    let (events, values) = (parts::events_of(visit, id).await, helm_values(visit, &object).await);
    let (mut manifest, mut status) = (object.clone(), object["status"].clone());
    tree::remove(&mut manifest, "", "status");
    // Inputs repeat the spec's default values.
    let inputs = tree::remove(&mut status, "", "exportedInputs")
        .or(object["spec"].get("inputs").cloned())
        .filter(|_| !is_public);
    tree::remove(&mut status, "", "inventory");
    let has_history = object["status"]["history"].is_array();
    let contents = [
        ("inventory-graph", "Graph", true),
        ("reconciler-conditions", "Conditions", true),
        ("reconciler-history", "History", has_history),
        ("reconciler-events", "Events", true),
        ("inventory", "Inventory", !node.inventory.is_empty()),
        ("reconciler-values", "Values", !values.is_null()),
        ("reconciler-inputs", "Inputs", inputs.is_some()),
        ("reconciler-spec", "Spec", !is_public),
        ("reconciler-status", "Status", !status.is_null()),
    ];
    let body = html! {
        (parts::loading(&pending))
        header #title .title {
            div { p.kind { (id.kind) " in " a href=(visit.link(&format!("/resources?namespace={}", id.namespace))) { (id.namespace) } } h1 { (id.name) } }
            (State::of(&node)) (parts::star(id))
            #actions .actions { @for one in actions { (one) } }
        }
        nav #contents .contents aria-label="On this page" {
            @for (anchor, title, _) in contents.iter().filter(|(.., is_there)| *is_there) { a href={ "#" (anchor) } { (title) } }
        }
        #findings { @for finding in &findings { (parts::finding(visit, finding)) } }
        (section("reconciler-overview", "Overview", facts(visit, &node, &object, &sources)))
        (section("inventory-graph", "Graph", drawing::graph(visit, &visible, id, &findings)))
        (section("reconciler-conditions", "Conditions", parts::conditions(&object)))
        @if has_history { (section("reconciler-history", "History", history(&object))) }
        (section("reconciler-events", "Events", events))
        @if !node.inventory.is_empty() { (section("inventory", "Inventory", inventory(visit, &node))) }
        (parts::yaml("reconciler-values", "Helm values", &values))
        (parts::yaml("reconciler-inputs", "Inputs", &inputs.unwrap_or_default()))
        @if !is_public { (parts::yaml("reconciler-spec", "Spec as YAML", &manifest)) }
        (parts::yaml("reconciler-status", "Status as YAML", &status))
    };
    Ok(Page::new(&id.name, "/resources", "events=1", body))
}

fn facts(visit: &Visit, node: &Node, object: &Object, sources: &[ObjectId]) -> Markup {
    let spec = &object["spec"];
    let plain = [
        ("Path", text(&spec["path"])),
        ("Follows", status::followed_reference(object)),
        ("Chart", spec["chart"].as_str().unwrap_or(text(&spec["chart"]["spec"]["chart"]))),
        ("Type", text(&spec["type"])),
        (
            "Interval",
            spec["interval"]
                .as_str()
                .or(object.annotation(flux_operator_api::keys::RECONCILE_EVERY))
                .unwrap_or_default(),
        ),
        ("Acts as", text(&spec["serviceAccountName"])),
    ];
    let related = [
        ("Source", sources.to_vec()),
        ("Depends on", flux_operator_diagnosis::dependencies(object)),
        ("Applied by", node.labelled_appliers().take(1).collect()),
    ];
    let address = status::address(object);
    html! {
        dl.facts {
            dt { "Status" } dd.text { @if let Some(ready) = object.condition("Ready") { (parts::shortened(&parts::message(&ready["message"]))) } @else { "Nothing has been reported." } }
            @if !node.revision.is_empty() { dt { "Revision" } dd { (revision(&node.revision)) } }
            @if !address.is_empty() { dt { "Address" } dd { (parts::address(&address)) } }
            @for (title, ids) in related.iter().filter(|(_, ids)| !ids.is_empty()) { dt { (title) } dd { @for id in ids.iter().take(50) { div { (link(visit, id)) } } } }
            @for (title, value) in plain.iter().filter(|(_, value)| !value.is_empty()) { dt { (title) } dd { (value) } }
        }
    }
}

fn history(object: &Object) -> Markup {
    let first = |entry: &'_ Value, pointers: &[&str]| {
        pointers.iter().find_map(|pointer| entry.pointer(pointer).cloned()).unwrap_or_default()
    };
    html! {
        table.rows {
            thead { tr { th { "Result" } th { "Revision" } th { "Times" } th { "Last" } } }
            tbody { @for entry in items(&object["status"]["history"]).iter().take(20) {
                tr {
                    td { (text(&first(entry, &["/lastReconciledStatus", "/status"]))) }
                    td.text { (revision(text(&first(entry, &["/metadata/revision", "/chartVersion", "/metadata/flux", "/digest"])))) }
                    td.when { (entry["totalReconciliations"].as_u64().unwrap_or(1)) span.narrow { "×" } }
                    td.when { (parts::time(&first(entry, &["/lastReconciled", "/lastDeployed"]))) }
                }
            } }
        }
    }
}

fn inventory(visit: &Visit, node: &Node) -> Markup {
    let (total, mut ids) = (node.inventory.len(), Vec::from_iter(&node.inventory));
    ids.sort_by_key(|id| (&id.kind, &id.namespace, &id.name));
    html! {
        @if node.remote.is_some() { (empty("In another cluster", "Links would lead to this one, so there are none.")) }
        ul.inventory { @for id in ids.into_iter().take(MAX_INVENTORY) { li { @if node.remote.is_some() { (id) } @else { (link(visit, id)) } } } }
        @if total > MAX_INVENTORY { p.legend { "And " (total - MAX_INVENTORY) " more. " code { "flux-operator tree" } " lists them all." } }
    }
}

/// A release's values by where they come from, in the order in which Helm merges them. No Secret is read.
async fn helm_values(visit: &Visit, object: &Object) -> Value {
    let Some(login) = visit.viewer.login.as_ref().filter(|_| object.kind() == "HelmRelease") else {
        return Value::Null;
    };
    let mut all = Vec::new();
    for entry in items(&object["spec"]["valuesFrom"]).iter().take(MAX_VALUES) {
        let (kind, name, key) =
            (text(&entry["kind"]), text(&entry["name"]), entry["valuesKey"].as_str().unwrap_or("values.yaml"));
        let values = match kind {
            "ConfigMap" => {
                match login.cluster.collection(Resource::config_maps(), object.namespace()).get(name).await {
                    Ok(found) => {
                        found.map_or("It does not exist.".into(), |found| mask::manifests(text(&found["data"][key])))
                    }
                    Err(_) => "You may not read it.".into(),
                }
            }
            _ => "Values from a Secret are never shown.".into(),
        };
        all.push(json!({"from": format!("{kind}/{name}"), "values": values}));
    }
    all.extend(object["spec"].get("values").map(|values| json!({"from": "spec.values", "values": values})));
    if all.is_empty() { Value::Null } else { all.into() }
}
