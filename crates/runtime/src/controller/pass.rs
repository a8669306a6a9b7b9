//! What a controller is given for one pass over one object, and what it gives back.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_cluster::{Collection, Contention, Error, Patch, View};
use flux_operator_manifest::{Object, ObjectId};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::Event;

/// One moment by both clocks. Deadlines use the monotonic one, and what is stored uses the other.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Now {
    /// The monotonic time.
    pub instant: Instant,
    /// The time of day.
    pub timestamp: Timestamp,
}

impl Now {
    /// Reads both clocks.
    pub fn read() -> Self {
        Self { instant: Instant::now(), timestamp: Timestamp::now() }
    }

    /// When `timeout` will have passed since `start`, or `None` if it has already.
    pub fn deadline(self, start: Timestamp, timeout: Duration) -> Option<Instant> {
        let elapsed = self.timestamp.duration_since(start).try_into().unwrap_or_default();
        Some(self.instant + timeout.checked_sub(elapsed)?)
    }
}

/// Asks for a pass over an object. Several requests before the pass starts count as one.
#[derive(Clone)]
pub struct Waker(pub(super) UnboundedSender<ObjectId>);

impl Waker {
    /// Asks for a pass over this object, if it exists.
    pub fn wake(&self, id: &ObjectId) {
        // The receiver goes only when the controller stops.
        let _ = self.0.send(id.clone());
    }
}

/// One pass over one object.
pub struct Pass<'a> {
    /// The object as the pass began, with the finalizer on it.
    pub object: Arc<Object>,
    /// When the pass began.
    pub now: Now,
    /// Whether this pass follows a start of the process, an edit, a resume or a request by annotation.
    pub is_requested: bool,
    /// Every object of the kind.
    pub view: &'a View,
    pub(super) objects: Collection<'a>,
    pub(super) written: &'a mut WrittenStatus,
}

#[derive(Default)]
pub(super) struct WrittenStatus {
    /// Digests of the last status that was sent, and of what the API server made of it. An older CRD drops fields.
    last: Option<(u64, u64)>,
    /// The writes that only undid someone else's.
    pub restores: Contention,
}

impl Pass<'_> {
    /// Replaces the status now, unless the API server has it already. The harness does this with
    /// the outcome's status; a controller calls it to write ahead.
    pub async fn write_status(&mut self, status: Value) -> Result<(), Error> {
        let stored = self.view.get(&self.object.id()).unwrap_or_default();
        let is_due = match &self.written.last {
            Some((sent, _)) if *sent != digest(&status) => true,
            Some((_, answer)) => digest(&stored["status"]) != *answer && self.written.restores.admit(Instant::now()),
            None => stored["status"] != status,
        };
        if is_due {
            let patch = json!([{"op": "test", "path": "/metadata/uid", "value": self.object.uid()}, {"op": "add", "path": "/status", "value": status}]);
            let answer = self.objects.patch_status(self.object.name(), Patch::Json(patch)).await?;
            self.written.last = Some((digest(&status), digest(&answer["status"])));
            self.view.record(answer);
        }
        Ok(())
    }
}

fn digest(status: &Value) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(status)
}

/// What a pass has found. The default changes nothing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The whole new status, if there is one.
    pub status: Option<Value>,
    /// The events to publish.
    pub events: Vec<Event>,
    /// The object that the events are about, if it is not the reconciled one.
    pub events_subject: Option<Object>,
    /// When the next pass is due, if nothing happens before.
    pub requeue_at: Option<Instant>,
    /// Whether an object that is being deleted may now go.
    pub is_finalized: bool,
}
