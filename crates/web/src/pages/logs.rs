//! The end of a pod's log. It is always read as the viewer.

use flux_operator_cluster::{Resource, escape};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::{items, text};
use flux_operator_operations::mask;
use maud::html;

use super::layout::Page;
use super::parts::empty;
use crate::app::Visit;
use crate::refusal::Refusal;

const LINES: usize = 500;

pub async fn page(visit: &Visit, id: &ObjectId, container: &str, is_previous: bool) -> Result<Page, Refusal> {
    let pods = visit.viewer.user()?.cluster.collection(Resource::pods(), &id.namespace);
    let pod = pods.get(&id.name).await?.ok_or_else(|| {
        Refusal::not_found(format!("{id} no longer exists. Its workload's page lists the present pods."))
    })?;
    let names = Vec::from_iter(
        ["containers", "initContainers"]
            .iter()
            .flat_map(|list| items(&pod["spec"][list]))
            .map(|one| text(&one["name"])),
    );
    let wanted = [container, pod.annotation("kubectl.kubernetes.io/default-container").unwrap_or_default()];
    let chosen = wanted.into_iter().find(|name| names.contains(name)).or(names.first().copied()).unwrap_or_default();
    let log = match pods.log(&id.name, chosen, LINES, is_previous).await {
        Err(error) if error.has_code(403) => return Err(error.into()),
        Err(error) => {
            let advice = if is_previous {
                "Only a container that has restarted has a previous run."
            } else {
                "It appears here once the container runs."
            };
            empty("The log cannot be read", &format!("{}. {advice}", mask::text(&error.to_string())))
        }
        Ok(log) if log.is_empty() => empty("The log is empty", "New lines appear here by themselves."),
        Ok(log) => html! { pre #log .log tabindex="0" { (mask::text(&log)) } },
    };
    let at = |name: &str, is_previous| {
        visit.link(&format!(
            "/logs/Pod/{}/{}?container={}{}",
            id.namespace,
            id.name,
            escape(name),
            if is_previous { "&previous=1" } else { "" }
        ))
    };
    let body = html! {
        header.title {
            div { p.kind { "The last " (LINES) " lines of a pod in " a href=(visit.link(&format!("/workloads?namespace={}", id.namespace))) { (id.namespace) } } h1 { (id.name) } }
            nav.actions aria-label="Containers" {
                @for name in &names { a.button href=(at(name, false)) aria-current=[(*name == chosen && !is_previous).then_some("page")] { (name) } }
                a.button href=(at(chosen, true)) aria-current=[is_previous.then_some("page")] { "Previous run" }
            }
        }
        section.card data-poll { (log) }
    };
    Ok(Page::new(format!("Log of {}", id.name), "/workloads", "", body))
}
