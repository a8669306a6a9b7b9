//! The task that refreshes the FluxReport and `flux_resource_info`. It never blocks the reconcile.

mod counter;
mod resource_sets;
mod survey;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, ConditionDraft, ConditionStatus, READY};
use flux_operator_api::report::{FluxReport, FluxReportStatus};
use flux_operator_api::v1::is_suspended;
use flux_operator_api::{GROUP, NAME, duration, keys};
use flux_operator_cluster::{Cache, Cluster, Error, Patch, Projection, Resource, Scope, Selector};
use flux_operator_manifest::Object;
use flux_operator_runtime::release_memory;
use serde_json::json;
use tokio::sync::{Notify, watch};

use crate::messages::{self, Findings};
use crate::metrics::Metrics;
use crate::ownership::foreign_controllers;

/// A refresh lists every Flux object, so requests for one are spread out.
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(15);

/// The report's client and settings, and its ends of the channels.
pub struct Reporter {
    pub cluster: Cluster,
    pub cache: Cache,
    pub metrics: Metrics,
    pub namespace: String,
    pub interval: Duration,
    pub findings: watch::Sender<Findings>,
    /// Is notified to ask for a refresh.
    pub is_stale: Arc<Notify>,
}

pub async fn keep_fresh(reporter: &Reporter) -> Infallible {
    let (resource, changed) = (Resource::of::<FluxReport>(), Arc::new(Notify::new()));
    let notified = changed.clone();
    let mut reports = reporter.cache.view(Projection::default(), move |_| notified.notify_one());
    reports.watch([Scope::new(resource.clone(), &reporter.namespace, Selector::name(NAME))].into());
    let current = || reports.all(&resource).into_iter().next();
    // A change to the report's annotations or generation after our own write asks for a refresh.
    let requests = |report: Option<Arc<Object>>| {
        report.map(|report| (report["metadata"]["annotations"].clone(), report.generation()))
    };
    loop {
        let started = Instant::now();
        let mut pause = reporter.interval;
        match refresh(reporter).await {
            Ok((report, is_whole)) => {
                let wanted = report.annotation(keys::RECONCILE_EVERY).and_then(|every| duration::parse(every).ok());
                pause = wanted.filter(|every| !every.is_zero()).unwrap_or(pause);
                pause = if is_whole { pause } else { pause.min(PAUSE_AFTER_ERROR) };
                reports.record(report);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot write the FluxReport");
                pause = pause.min(PAUSE_AFTER_ERROR);
            }
        }
        release_memory();
        let handled = requests(current());
        let edited = async {
            while requests(current()) == handled {
                changed.notified().await;
            }
        };
        tokio::time::sleep(SHORTEST_PAUSE.max(started.elapsed())).await;
        tokio::select! {
            () = edited => {}
            () = reporter.is_stale.notified() => {}
            () = tokio::time::sleep(pause.saturating_sub(SHORTEST_PAUSE)) => {}
        }
    }
}

/// The report as it is stored now, and whether every part of it could be read.
async fn refresh(reporter: &Reporter) -> Result<(Object, bool), Error> {
    let (started, cluster, namespace) = (Instant::now(), &reporter.cluster, &reporter.namespace);
    if let Ok(warning) = resource_sets::warning(cluster).await {
        messages::update(&reporter.findings, |findings| findings.resource_sets = warning);
    }
    if let Ok(foreign) = foreign_controllers(cluster, namespace).await {
        messages::update(&reporter.findings, |findings| findings.foreign_controllers = foreign);
    }
    let reports = cluster.collection(Resource::of::<FluxReport>(), namespace);
    let stored = reports.get(NAME).await?;
    if let Some(suspended) = stored.as_ref().filter(|report| is_suspended(report)) {
        return Ok((suspended.clone(), true));
    }
    // Only a request that came before the survey is answered by it.
    let annotations = stored.as_ref().map(|report| report["metadata"]["annotations"].clone()).unwrap_or_default();
    let survey = survey::take(cluster, namespace).await;
    if survey.problems.is_empty() {
        reporter.metrics.set_resources(survey.series);
        reporter.metrics.set_stranded(&survey.shards);
        messages::update(&reporter.findings, |findings| findings.shards = survey.shards.into());
    }
    // The spec is replaced whole. A merge would keep the parts that are gone, and another operator may own them.
    let report = match stored {
        Some(stored) if stored["spec"] == json!(survey.spec) => stored,
        Some(_) => reports.patch(NAME, Patch::Json(json!([{"op": "add", "path": "/spec", "value": survey.spec}]))).await?,
        None => reports.create(&json!({"apiVersion": format!("{GROUP}/v1"), "kind": "FluxReport", "metadata": {"name": NAME}, "spec": survey.spec})).await?,
    };
    let ready = match survey.problems.as_slice() {
        [] => ConditionDraft::new(
            READY,
            ConditionStatus::True,
            "Succeeded",
            format!("Reporting finished in {}ms", started.elapsed().as_millis()),
        ),
        problems => ConditionDraft::new(READY, ConditionStatus::False, "ReportIncomplete", problems.join("; ")),
    };
    let status = FluxReportStatus {
        conditions: condition::stamp(&[ready], &[], report.generation(), jiff::Timestamp::now()),
        last_handled_reconcile_at: annotations[keys::REQUESTED_AT].as_str().unwrap_or_default().into(),
    };
    let mut written =
        reports.patch_status(NAME, Patch::Json(json!([{"op": "add", "path": "/status", "value": status}]))).await?;
    if written["metadata"]["annotations"] != annotations {
        // An annotation came meanwhile, and has not been acted on.
        reporter.is_stale.notify_one();
    }
    flux_operator_manifest::tree::remove(&mut written, "", "spec");
    Ok((written, survey.problems.is_empty()))
}
