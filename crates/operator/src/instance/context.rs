//! What the controller has for the life of the process.

use std::sync::{Arc, Mutex, mpsc};

use flux_operator_cluster::{Cache, Cluster, Projection, View};
use tokio::sync::{Notify, watch};

use crate::messages::{self, AssignmentConfig, Findings, Reassignment};
use crate::metrics::Metrics;
use crate::options::Options;

pub struct Context {
    pub cluster: Cluster,
    pub cache: Cache,
    pub metrics: Metrics,
    pub options: Options,
    /// Asks for a pass over the served instance.
    pub wake: Arc<dyn Fn() + Send + Sync>,
    pub findings: watch::Receiver<Findings>,
    pub assignment: watch::Sender<Option<AssignmentConfig>>,
    pub reassignments: Mutex<mpsc::Receiver<Reassignment>>,
    pub report_is_stale: Arc<Notify>,
}

impl Context {
    /// A view whose changes each ask for a pass.
    pub fn view(&self, projection: Projection) -> View {
        let wake = self.wake.clone();
        self.cache.view(projection, move |_| wake())
    }

    pub fn take_reassignments(&self) -> Vec<Reassignment> {
        self.reassignments.lock().map(|receiver| receiver.try_iter().collect()).unwrap_or_default()
    }

    /// Tells the assigner what to do. `None` stops it.
    pub fn assign(&self, config: Option<AssignmentConfig>) {
        messages::update(&self.assignment, |present| *present = config);
    }
}
