//! The diagnosis for each viewer.
//!
//! It is made from only what that viewer may read, so no sentence of it can tell of anything else. Those who may read
//! everything share one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use flux_operator_cluster::Error;
use flux_operator_diagnosis::{Finding, Graph, Report, Scope, Want, reconciled_kinds};
use flux_operator_manifest::ObjectId;
use flux_operator_operations::why;
use tokio::sync::{Semaphore, watch};

use crate::hub::{Hub, lock};
use crate::viewer::{Viewer, Visible};

/// Pods and rights change without a change of any Flux object.
const OLDEST: Duration = Duration::from_secs(5);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);
/// A page waits this long for a fresh diagnosis. After that it shows the last one, and is updated.
const PATIENCE: Duration = Duration::from_millis(80);
const FIRST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Diagnosis {
    report: Result<Arc<Report>, Error>,
    version: u64,
    at: Instant,
    took: Duration,
}

impl Diagnosis {
    fn findings(&self) -> Option<&[Finding]> {
        Some(&self.report.as_ref().ok()?.findings)
    }
}

#[derive(Default)]
struct Slot {
    latest: watch::Sender<Option<Diagnosis>>,
    is_running: bool,
}

pub struct Diagnoses {
    slots: Mutex<HashMap<String, Slot>>,
    /// Each diagnosis holds a copy of the graph's index while it runs.
    running: Semaphore,
}

impl Diagnoses {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { slots: Mutex::default(), running: Semaphore::new(2) })
    }

    /// `None` while the first one is being made.
    pub async fn of(
        self: &Arc<Self>,
        hub: &Arc<Hub>,
        viewer: &Viewer,
        visible: &Arc<Visible>,
    ) -> Result<Option<Arc<Report>>, Error> {
        let key = match &viewer.login {
            None => "public".into(),
            Some(login) if login.reads_everything().await? => "everything".into(),
            Some(login) => login.key.clone(),
        };
        let (mut latest, patience) = {
            let mut slots = lock(&self.slots);
            let slot = slots.entry(key.clone()).or_default();
            let (last, latest) = (slot.latest.borrow().clone(), slot.latest.subscribe());
            let is_stale =
                last.as_ref().is_none_or(|last| last.version != hub.store().version || last.at.elapsed() > OLDEST);
            if is_stale && !std::mem::replace(&mut slot.is_running, true) {
                // Diagnoses take at most a third of the time, however fast the cluster changes.
                let start = last.as_ref().map_or_else(Instant::now, |last| last.at + 2 * last.took);
                tokio::spawn(self.clone().renew(hub.clone(), key, viewer.clone(), visible.clone(), start));
            }
            let is_slow = last.as_ref().is_some_and(|last| last.took > PATIENCE);
            (
                latest,
                if last.is_none() {
                    FIRST_PATIENCE
                } else if is_stale && !is_slow {
                    PATIENCE
                } else {
                    Duration::ZERO
                },
            )
        };
        if !patience.is_zero() {
            let _ = tokio::time::timeout(patience, latest.changed()).await;
        }
        let report = latest.borrow().as_ref().map(|diagnosis| diagnosis.report.clone());
        report.transpose()
    }

    async fn renew(self: Arc<Self>, hub: Arc<Hub>, key: String, viewer: Viewer, visible: Arc<Visible>, start: Instant) {
        tokio::time::sleep_until(start.into()).await;
        let permit = self.running.acquire().await;
        let (began, version) = (Instant::now(), hub.store().version);
        let graph = restricted(hub.store().graph.clone(), &visible);
        let reader = viewer.login.as_ref().map(|login| &login.cluster);
        let report = flux_operator_runtime::isolate(why::complete(reader, graph, &Scope::All))
            .await
            .unwrap_or_else(|| Err(Error::Unreachable("the diagnosis failed".into())));
        drop(permit);
        let at = Instant::now();
        let new = Diagnosis { report: report.map(Arc::new), version, at, took: began.elapsed() };
        if let Some(slot) = lock(&self.slots).get_mut(&key) {
            slot.is_running = false;
            let old = slot.latest.send_replace(Some(new.clone()));
            // A page that came meanwhile has shown the old one, or one that is old already.
            if old.is_none_or(|old| old.findings() != new.findings()) || version != hub.store().version {
                hub.announce(ObjectId::new("", "", "", &key));
            }
        }
        drop((new, viewer, visible));
        tokio::time::sleep(FORGOTTEN_AFTER).await;
        lock(&self.slots).retain(|own, slot| {
            *own != key || slot.is_running || slot.latest.borrow().as_ref().is_some_and(|last| last.at != at)
        });
    }
}

/// Everyone may see whether Flux's controllers are ready.
fn restricted(mut graph: Graph, visible: &Visible) -> Graph {
    graph.retain(|id| id.is_deployment() || visible.has(id));
    for (group, kind) in reconciled_kinds().filter(|(group, kind)| !visible.has_everywhere(group, kind)) {
        graph.record(Want::list(group, kind, ""), false);
    }
    graph
}
