//! The page of one workload, with its pods. All of it is read as the viewer.

use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_diagnosis::Node;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::mask;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::Page;
use super::object::findings_about;
use super::parts::{self, action, empty, link, section};
use super::state::State;
use crate::app::Visit;
use crate::hub::Topic;
use crate::refusal::Refusal;

const MAX_PODS: usize = 100;

pub async fn page(visit: &Visit, id: &ObjectId) -> Result<Page, Refusal> {
    let cluster = &visit.viewer.user()?.cluster;
    let mut object = cluster
        .find(id)
        .await?
        .ok_or_else(|| Refusal::not_found(format!("{id} does not exist. This page shows it as soon as it does.")))?;
    mask::object(&mut object);
    let (visible, pending) = visit.follow(Topic::Flux).await?;
    let (report, node) = (visit.diagnosis(&visible, &pending).await?, Node::new(object.clone()));
    let applier = node.labelled_appliers().next();
    let mut findings = findings_about(report.as_deref(), id);
    if findings.is_empty() {
        findings.extend(applier.iter().flat_map(|applier| findings_about(report.as_deref(), applier)));
    }
    let pods = match pods_of(cluster, &object).await {
        Ok(pods) if pods.is_empty() => empty("No pods", "Its events say why, if it should have some."),
        Ok(pods) => table(visit, &pods).await?,
        Err(error) => empty("Pods are not shown", &Refusal::from(error).advice),
    };
    let restart = action(visit, id, "restart", if id.kind == "CronJob" { "Run now" } else { "Restart" }).await?;
    let (events, (state, awaited)) =
        (parts::events_of(visit, id).await, State::of_diagnosed(&object, report.as_deref()));
    let mut manifest = object.clone();
    let status = tree::remove(&mut manifest, "", "status").unwrap_or_default();
    let pod = object.pointer("/spec/jobTemplate/spec/template").unwrap_or(&object["spec"]["template"]);
    let facts = html! {
        dl.facts {
            @if !awaited.is_empty() { dt { "Status" } dd { (mask::text(&awaited)) } }
            @if let Some(schedule) = object["spec"]["schedule"].as_str() { dt { "Schedule" } dd { code { (schedule) } } }
            @if let Some(wanted) = object["spec"]["replicas"].as_i64() { dt { "Ready pods" } dd { (status["readyReplicas"].as_i64().unwrap_or(0)) " of " (wanted) } }
            dt { "Images" } dd { @for container in items(&pod["spec"]["containers"]) { div { code { (text(&container["image"])) } } } }
            dt { "Applied by" } dd { @if let Some(applier) = &applier { (link(visit, applier)) } @else { "Not by Flux" } }
        }
    };
    let body = html! {
        header.title {
            div { p.kind { (id.kind) " in " a href=(visit.link(&format!("/workloads?namespace={}", id.namespace))) { (id.namespace) } } h1 { (id.name) } }
            (state) (parts::star(id))
            #actions .actions { (restart) }
        }
        #findings { @for finding in &findings { (parts::finding(visit, finding)) } }
        (section("workload-overview", "Overview", facts))
        (section("workload-pods", "Pods", pods))
        (section("workload-events", "Events", events))
        (parts::yaml("workload-spec", "Spec as YAML", &manifest))
        (parts::yaml("workload-status", "Status as YAML", &status))
    };
    Ok(Page::new(&id.name, "/workloads", &format!("workloads=1&pods={}", id.namespace), body))
}

async fn pods_of(cluster: &Cluster, workload: &Object) -> Result<Vec<Object>, Error> {
    let labels = if workload.kind() == "CronJob" {
        let mut names = Vec::new();
        let keep = |job: Object| {
            names.extend(
                items(&job["metadata"]["ownerReferences"])
                    .iter()
                    .any(|owner| owner["uid"] == workload.uid())
                    .then(|| job.name().to_owned()),
            )
        };
        cluster
            .collection(Resource::new("batch/v1", "Job", "jobs"), workload.namespace())
            .each(&Selector::metadata(), keep)
            .await?;
        names.truncate(MAX_PODS);
        (!names.is_empty()).then(|| format!("job-name in ({})", names.join(",")))
    } else {
        flux_operator_api::LabelTerms::deserialize(&workload["spec"]["selector"])
            .ok()
            .and_then(|terms| terms.to_text().ok())
    };
    let Some(labels) = labels.filter(|labels| !labels.is_empty()) else { return Ok(Vec::new()) };
    Ok(cluster
        .collection(Resource::pods(), workload.namespace())
        .page(&Selector::labels(labels), MAX_PODS, None)
        .await?
        .items)
}

async fn table(visit: &Visit, pods: &[Object]) -> Result<Markup, Error> {
    let mut rows = Vec::new();
    for pod in pods {
        let (id, (state, message)) = (pod.id(), State::of_workload(pod));
        let restarts: i64 =
            items(&pod["status"]["containerStatuses"]).iter().filter_map(|one| one["restartCount"].as_i64()).sum();
        let delete = action(visit, &id, "delete", "Delete").await?;
        rows.push(html! {
            tr id={ "row-" (id) } {
                td { (state) }
                td.name { (id.name) }
                td.text { (mask::text(&message)) }
                td.when { (restarts) span.narrow { " restarts" } }
                td.when { (parts::time(&pod["metadata"]["creationTimestamp"])) }
                td.buttons { .actions { a.button href=(visit.link(&format!("/logs/Pod/{}/{}", id.namespace, id.name))) { "Logs" } (delete) } }
            }
        });
    }
    Ok(html! {
        table.rows {
            thead { tr { th { "Status" } th { "Pod" } th { "Message" } th { "Restarts" } th { "Created" } th { span.hidden { "Actions" } } } }
            tbody { @for row in rows { (row) } }
        }
    })
}
