//! Keeping the FluxReport and `flux_resource_info` fresh, beside the reconcile and never in its way.

mod census;
mod resource_sets;
mod survey;

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, Finding, READY, Truth};
use flux_operator_api::instance::is_suspended;
use flux_operator_api::report::{FluxReport, FluxReportStatus};
use flux_operator_api::{GROUP, NAME, duration, keys};
use flux_operator_apply::{Live, Scope};
use flux_operator_cluster::{Error, Patch, Resource, Selector};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::release_memory;
use serde_json::json;
use tokio::sync::Notify;

use crate::adoption;
use crate::serve::Shared;
use crate::shards::{Moves, Population};

pub use census::is_failing;

/// A refresh lists every Flux object, so requests for one are spread out.
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(15);

/// What the reconcile and the report tell each other.
#[derive(Default)]
pub struct Link {
    /// Asks for a refresh.
    pub stale: Notify,
    seen: Mutex<Seen>,
}

/// What the last refresh and the assigner found that belongs in the instance's status.
#[derive(Clone, Default, PartialEq)]
pub struct Seen {
    pub resource_sets: Option<Finding>,
    pub foreign_controllers: Vec<ObjectId>,
    pub population: Arc<Population>,
    pub moves: Moves,
}

impl Link {
    pub fn seen(&self) -> Seen {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Asks for a pass if that changes anything.
pub fn note(shared: &Shared, change: impl FnOnce(&mut Seen)) {
    let mut seen = shared.report.seen.lock().unwrap_or_else(PoisonError::into_inner);
    let before = seen.clone();
    change(&mut seen);
    if *seen != before {
        shared.wake.notify_one();
    }
}

pub async fn keep_fresh(shared: Shared) -> Infallible {
    let (resource, changed) = (Resource::of::<FluxReport>(), Arc::new(Notify::new()));
    let mut reports = Live::new(shared.cluster.clone(), changed.clone());
    reports.watch(
        [Scope {
            resource: resource.clone(),
            namespace: shared.options.namespace.clone(),
            selector: Selector::name(NAME),
        }]
        .into(),
    );
    let current = || reports.all(&resource).into_iter().next();
    // Our own writes change none of this.
    let wishes = |report: Option<Arc<Object>>| {
        report.map(|report| (report["metadata"]["annotations"].clone(), report.generation()))
    };
    loop {
        let started = Instant::now();
        let mut pause = shared.options.reporting_interval;
        match refresh(&shared).await {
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
        let handled = wishes(current());
        let edited = async {
            while wishes(current()) == handled {
                changed.notified().await;
            }
        };
        tokio::time::sleep(SHORTEST_PAUSE.max(started.elapsed())).await;
        tokio::select! {
            () = edited => {}
            () = shared.report.stale.notified() => {}
            () = tokio::time::sleep(pause.saturating_sub(SHORTEST_PAUSE)) => {}
        }
    }
}

/// The report as it is stored now, and whether every part of it could be read.
async fn refresh(shared: &Shared) -> Result<(Object, bool), Error> {
    let (started, cluster, namespace) = (Instant::now(), &shared.cluster, &shared.options.namespace);
    if let Ok(warning) = resource_sets::warning(cluster).await {
        note(shared, |seen| seen.resource_sets = warning);
    }
    if let Ok(foreign) = adoption::foreign_controllers(cluster, namespace).await {
        note(shared, |seen| seen.foreign_controllers = foreign);
    }
    let reports = cluster.collection(Resource::of::<FluxReport>(), namespace);
    let stored = reports.get(NAME).await?;
    if let Some(suspended) = stored.as_ref().filter(|report| is_suspended(report)) {
        return Ok((suspended.clone(), true));
    }
    let survey = survey::take(cluster, namespace).await;
    if survey.problems.is_empty() {
        shared.metrics.set_resources(survey.series);
        shared.metrics.set_stranded(&survey.population);
        note(shared, |seen| seen.population = survey.population.into());
    }
    // A merge would keep the parts that are gone, and another operator may own them.
    let report = match stored {
        Some(stored) if stored["spec"] == json!(survey.spec) => stored,
        Some(_) => reports.patch(NAME, Patch::Json(json!([{"op": "add", "path": "/spec", "value": survey.spec}]))).await?,
        None => reports.create(&json!({"apiVersion": format!("{GROUP}/v1"), "kind": "FluxReport", "metadata": {"name": NAME}, "spec": survey.spec})).await?,
    };
    let finding = match survey.problems.as_slice() {
        [] => Finding::new(
            READY,
            Truth::True,
            "Succeeded",
            format!("Reporting finished in {}ms", started.elapsed().as_millis()),
        ),
        problems => Finding::new(READY, Truth::False, "ReportIncomplete", problems.join("; ")),
    };
    let status = FluxReportStatus {
        conditions: condition::stamp(&[finding], &[], report.generation(), jiff::Timestamp::now()),
        last_handled_reconcile_at: report.annotation(keys::REQUESTED_AT).unwrap_or_default().into(),
    };
    let mut written =
        reports.patch_status(NAME, Patch::Json(json!([{"op": "add", "path": "/status", "value": status}]))).await?;
    if written["metadata"]["annotations"] != report["metadata"]["annotations"] {
        // An annotation came meanwhile, and has not been acted on.
        shared.report.stale.notify_one();
    }
    flux_operator_manifest::tree::remove(&mut written, "", "spec");
    Ok((written, survey.problems.is_empty()))
}
