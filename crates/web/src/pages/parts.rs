//! What several pages show.

use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_diagnosis::{Finding, Ref};
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId, yaml};
use flux_operator_operations::mask;
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value;

use crate::actions;
use crate::app::Visit;
use crate::hub::Event;
use crate::refusal::Refusal;

const MAX_BLOCKED: usize = 12;
const MAX_YAML: usize = 256 << 10;

/// An object's kind and name, as a link if it has a page.
pub fn link(visit: &Visit, id: &ObjectId) -> Markup {
    let label = html! { span.kind { (id.kind) } " " @if !id.namespace.is_empty() { span.namespace { (id.namespace) "/" } } (id.name) };
    html! { @if let Some(page) = visit.page_of(id) { a.object href=(page) { (label) } } @else { span.object { (label) } } }
}

pub fn ago(time: Option<Timestamp>) -> Markup {
    html! {
        @if let Some(time) = time {
            time datetime=(time) title=(format!("{time:.0}")) { (flux_operator_diagnosis::ago(time, Timestamp::now())) }
        }
    }
}

pub fn time(value: &Value) -> Markup {
    ago(value.as_str().and_then(|time| time.parse().ok()))
}

pub fn message(value: &Value) -> String {
    truncate(&mask::text(text(value)), 2000)
}

/// Text with each hash cut to what people compare.
pub fn shortened(text: &str) -> String {
    let cut = |part: &str| match part.bytes().take_while(u8::is_ascii_hexdigit).count() {
        length @ 40.. => format!("{}{}", &part[..8], &part[length..]),
        _ => part.into(),
    };
    Vec::from_iter(text.split(':').map(cut)).join(":")
}

pub fn revision(whole: &str) -> Markup {
    html! { @if !whole.is_empty() { code title=(whole) { (shortened(whole)) } } }
}

/// Only an address on the web becomes a link.
pub fn address(url: &str) -> Markup {
    let is_web =
        (url.starts_with("https://") || url.starts_with("http://")) && !url.contains(flux_operator_manifest::url::MASK);
    html! { @if is_web { a href=(url) rel="noreferrer noopener" { (url) } } @else { (url) } }
}

pub fn star(id: &ObjectId) -> Markup {
    html! { button.star type="button" data-favorite=(id) aria-pressed="false" aria-label={ "Favorite " (id) } {} }
}

pub fn empty(what: &str, advice: &str) -> Markup {
    html! { .empty { strong { (what) } p { (advice) } } }
}

pub fn loading(pending: &[&str]) -> Markup {
    let pending = Vec::from_iter(std::collections::BTreeSet::from_iter(pending.iter().copied()));
    html! {
        @if !pending.is_empty() {
            p.banner role="status" { "Still reading " (flux_operator_manifest::text::some_of(&pending)) ". The page fills in by itself; if it does not, check that the operator may list these kinds." }
        }
    }
}

pub fn finding(visit: &Visit, finding: &Finding) -> Markup {
    let is_hidden = finding.reason == "CannotSee";
    let tone = if finding.reason == "Suspended" || is_hidden { "quiet" } else { "loud" };
    html! {
        article class={ "finding " (tone) } id={ "finding-" (finding.reason) "-" (flux_operator_manifest::digest::short(finding.cause.0.to_string())) } {
            header {
                span.reason { i aria-hidden="true" { @if tone == "loud" { "✕" } @else if is_hidden { "?" } @else { "‖" } } @if is_hidden { "Hidden" } @else { (finding.reason) } }
                h3 { @if is_hidden { "An object you cannot see" } @else { (link(visit, &finding.cause.0)) } }
                span.since { (ago(finding.since)) }
            }
            p.what { @if is_hidden { "The objects below wait for something that you may not read." } @else { (shortened(&mask::text(&finding.message))) } }
            dl {
                dt { "Fix" }
                dd {
                    @if is_hidden && visit.viewer.login.is_none() { "Run " code { "flux-operator why -A" } " with your own rights, or set up a login with the chart's value " code { "web.config" } "." }
                    @else if is_hidden { "Ask someone with wider rights to open this page." }
                    @else { (mask::text(finding.advice())) }
                    @for command in &finding.commands { .command { code { (mask::text(command)) } button.copy type="button" aria-label="Copy the command" { "Copy" } } }
                }
                @if !finding.evidence.is_empty() {
                    dt { "Evidence" }
                    dd { @for line in &finding.evidence { samp { (mask::text(line)) } } }
                }
                @if !finding.blocks.is_empty() {
                    dt { "Blocks " (finding.blocks_count) }
                    dd {
                        (blocked(visit, finding, &finding.cause))
                        @if finding.blocks_count > MAX_BLOCKED { span.muted { "and " (finding.blocks_count - MAX_BLOCKED) " more" } }
                    }
                }
            }
        }
    }
}

fn blocked(visit: &Visit, finding: &Finding, parent: &Ref) -> Markup {
    let children = Vec::from_iter(finding.blocks.iter().take(MAX_BLOCKED).filter(|one| one.via == *parent));
    html! { @if !children.is_empty() { ul.tree { @for child in children { li { (link(visit, &child.id.0)) (blocked(visit, finding, &child.id)) } } } } }
}

/// A button for an action, if the viewer may carry it out.
pub async fn action(visit: &Visit, id: &ObjectId, verb: &str, label: &str) -> Result<Markup, Error> {
    let Some(login) = visit.viewer.login.as_ref().filter(|_| actions::verbs(id).contains(&verb)) else {
        return Ok(html! {});
    };
    let Some(resource) = login.cluster.any_version(&id.group, &id.kind).await? else { return Ok(html! {}) };
    let is_allowed = login.may(verb, &resource, &id.namespace, "").await?
        || login.may(verb, &resource, &id.namespace, &id.name).await?;
    let question = ["restart", "delete"].contains(&verb).then(|| format!("{label} {id}?"));
    // An update then keeps the focus on a button, and hands it from one that suspends to the one that resumes.
    let anchor = format!("{}-{id}", if verb == "resume" { "suspend" } else { verb });
    Ok(html! {
        @if is_allowed {
            form.action id=(anchor) method="post" action=(visit.link("/action")) data-confirm=[question] {
                @for (name, value) in [("verb", verb), ("kind", &id.kind), ("namespace", &id.namespace), ("name", &id.name), ("back", &visit.here)] {
                    input type="hidden" name=(name) value=(value);
                }
                button { (label) }
            }
        }
    })
}

/// An object's events, read as the viewer.
pub async fn events_of(visit: &Visit, id: &ObjectId) -> Markup {
    let selector = Selector {
        fields: format!("involvedObject.kind={},involvedObject.name={}", id.kind, id.name),
        ..Selector::default()
    };
    let read = async {
        Ok::<_, Refusal>(
            visit
                .viewer
                .user()?
                .cluster
                .collection(Resource::new("v1", "Event", "events"), &id.namespace)
                .page(&selector, 500, None)
                .await?,
        )
    };
    match read.await {
        Err(refusal) => empty("Events are not shown", &refusal.advice),
        Ok(page) if page.items.is_empty() => empty("No recent events", "Kubernetes keeps them for about an hour."),
        Ok(page) => {
            let mut events = Vec::from_iter(page.items.iter().map(Event::read));
            events.sort_by_key(|event| std::cmp::Reverse(event.time));
            event_table(None, events.iter().take(30))
        }
    }
}

/// With a visit, each row also names its object.
pub fn event_table<'a>(visit: Option<&Visit>, events: impl Iterator<Item = &'a Event>) -> Markup {
    html! {
        table.rows {
            thead { tr { th { "Reason" } @if visit.is_some() { th { "Object" } } th { "Message" } th { "When" } } }
            tbody {
                @for event in events {
                    tr {
                        td { span.state.failed[event.is_warning].unknown[!event.is_warning] { i role="img" aria-label=(if event.is_warning { "Warning" } else { "Normal" }) { @if event.is_warning { "!" } @else { "i" } } (event.reason) } }
                        @if let Some(visit) = visit { td.name { (link(visit, &event.about)) } }
                        td.text { (shortened(&event.message)) }
                        td.when { (ago(event.time)) }
                    }
                }
            }
        }
    }
}

pub fn conditions(object: &Object) -> Markup {
    let all = flux_operator_manifest::tree::items(&object["status"]["conditions"]);
    html! {
        @if all.is_empty() { (empty("No conditions", "No controller has reported on it.")) } @else {
            table.rows {
                thead { tr { th { "Condition" } th { "Reason" } th { "Message" } th { "Changed" } } }
                tbody { @for one in all.iter().take(50) {
                    tr { td.condition { strong { (text(&one["type"])) } " " (text(&one["status"])) } td { (text(&one["reason"])) } td.text { (shortened(&message(&one["message"]))) } td.when { (time(&one["lastTransitionTime"])) } }
                } }
            }
        }
    }
}

/// A value that has been masked already, as YAML that opens on request.
pub fn yaml(anchor: &str, title: &str, value: &Value) -> Markup {
    html! {
        @if !value.is_null() {
            details.card id=(anchor) { summary { (title) } pre tabindex="0" { (truncate(&yaml::print(value).unwrap_or_default(), MAX_YAML)) } }
        }
    }
}

pub fn section(anchor: &str, title: &str, body: Markup) -> Markup {
    html! { section.card id=(anchor) { h2 { (title) } (body) } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_hashes_are_shortened() {
        let hash = "0123456789".repeat(4);
        for (text, expected) in [
            (format!("main@sha1:{hash}"), "main@sha1:01234567"),
            (format!("stored 'v1@sha256:{hash}abc': é"), "stored 'v1@sha256:01234567': é"),
            ("image:1234 é:".into(), "image:1234 é:"),
        ] {
            assert_eq!(super::shortened(&text), expected);
        }
    }
}
