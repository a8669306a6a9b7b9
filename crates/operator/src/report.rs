//! The task that refreshes the FluxReport and `flux_resource_info`. It never blocks the reconcile.

mod counter;
mod summaries;
mod survey;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, ConditionDraft, ConditionStatus, READY};
use flux_operator_api::report::{FluxReport, FluxReportStatus};
use flux_operator_api::v1::is_suspended;
use flux_operator_api::{GROUP, NAME, duration, keys};
use flux_operator_cluster::{Cache, Cluster, Error, Patch, Projection, Resource, Scope, Selector, View};
use flux_operator_manifest::Object;
use flux_operator_runtime::release_memory;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Notify, watch};

use self::summaries::Summaries;
use self::survey::Installation;
use crate::messages::{self, Findings};
use crate::metrics::Metrics;
use crate::ownership::{foreign_controllers, part_of_flux};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a change of an object waits for others, so that a busy cluster causes few refreshes.
const GATHERING: Duration = Duration::from_secs(3);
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
    let (mut summaries, mut installation) = (Summaries::new(reporter.cluster.clone(), &reporter.namespace), None);
    let _views = [
        notify_of(reporter, Resource::crds(), "", part_of_flux(), reporter.is_stale.clone()),
        notify_of(
            reporter,
            Resource::deployments(),
            &reporter.namespace,
            Selector::default(),
            summaries.changed.clone(),
        ),
    ];
    let mut last_full = Instant::now();
    loop {
        let started = Instant::now();
        last_full = if installation.is_none() { started } else { last_full };
        let mut pause = reporter.interval;
        let result = refresh(reporter, &mut summaries, &mut installation).await;
        installation.take_if(|_| !matches!(result, Ok((_, true))));
        match result {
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
        let gathered = async {
            summaries.changed.notified().await;
            tokio::time::sleep(GATHERING).await;
        };
        tokio::select! {
            () = edited => installation = None,
            () = reporter.is_stale.notified() => installation = None,
            () = tokio::time::sleep_until((last_full + pause).into()) => installation = None,
            () = gathered => {}
        }
    }
}

/// Watches the metadata of some objects, only to notify `changed`.
fn notify_of(reporter: &Reporter, kind: Resource, namespace: &str, selector: Selector, changed: Arc<Notify>) -> View {
    let slim = Projection::new("identity", |mut object| {
        flux_operator_manifest::tree::remove(&mut object, "/metadata", "annotations");
        (object, String::new())
    });
    let mut view = reporter.cache.view(slim, move |object| object.iter().for_each(|_| changed.notify_one()));
    view.watch([Scope::new(kind, namespace, Selector { metadata_only: true, ..selector })].into());
    view
}

/// The report as it is stored now, and whether every part of it could be read.
async fn refresh(
    reporter: &Reporter,
    summaries: &mut Summaries,
    installation: &mut Option<Installation>,
) -> Result<(Object, bool), Error> {
    let (started, cluster, namespace) = (Instant::now(), &reporter.cluster, &reporter.namespace);
    let is_full = installation.is_none();
    if is_full && let Ok(served) = cluster.any_version("security.openshift.io", "SecurityContextConstraints").await {
        messages::update(&reporter.findings, |findings| findings.is_openshift = served.is_some());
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
    let survey = survey::take(cluster, namespace, summaries, installation).await;
    if survey.problems.is_empty() {
        reporter.metrics.set_resources(survey.series);
        reporter.metrics.set_stranded(&survey.shards);
        messages::update(&reporter.findings, |findings| findings.shards = survey.shards.into());
    }
    // The spec is replaced whole. A merge would keep the parts that are gone, and another operator may own them.
    let mut report = match stored {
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
    let before = FluxReportStatus::deserialize(&report["status"]).unwrap_or_default();
    let status = FluxReportStatus {
        conditions: condition::stamp(&[ready], &before.conditions, report.generation(), jiff::Timestamp::now()),
        last_handled_reconcile_at: annotations[keys::REQUESTED_AT].as_str().unwrap_or_default().into(),
    };
    let is_current =
        report.condition(READY).is_some_and(|ready| ready["observedGeneration"].as_i64() == report.generation())
            && before.last_handled_reconcile_at == status.last_handled_reconcile_at;
    if is_full || !is_current || !survey.problems.is_empty() {
        report =
            reports.patch_status(NAME, Patch::Json(json!([{"op": "add", "path": "/status", "value": status}]))).await?;
    }
    if report["metadata"]["annotations"] != annotations {
        // An annotation came meanwhile, and has not been acted on.
        reporter.is_stale.notify_one();
    }
    flux_operator_manifest::tree::remove(&mut report, "", "spec");
    Ok((report, survey.problems.is_empty()))
}
