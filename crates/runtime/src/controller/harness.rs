//! Running a [`Reconciler`] over every object of its kind.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flux_operator_api::condition::{self, READY, Readiness};
use flux_operator_api::v1::is_suspended;
use flux_operator_cluster::{Cache, Contention, Error, Patch, Projection, Resource, Scope, Selector, View};
use flux_operator_manifest::{Object, ObjectId};
use futures::{FutureExt, StreamExt, stream};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::pass::{Now, Outcome, Pass, Waker, WrittenStatus};
use super::reconciler::Reconciler;
use super::retry::RetryState;
use crate::executor::release_memory_soon;
use crate::{Backoff, Leader, isolate};

const AFTER_PANIC: Duration = Duration::from_secs(5);
const AFTER_FAILED_REFUSAL: Duration = Duration::from_secs(10);

/// The watch of one kind, before its controller starts.
pub struct Harness {
    resource: Resource,
    view: Arc<View>,
    waker: Waker,
    woken: UnboundedReceiver<ObjectId>,
}

struct Running<R: Reconciler> {
    reconciler: R,
    leader: Leader,
    backoff: Backoff,
    resource: Resource,
    view: Arc<View>,
    /// An object's slot is taken out while its pass runs, so a panic drops it.
    slots: Mutex<BTreeMap<ObjectId, Slot<R::Local>>>,
    /// The writes of a refusal into each object's status.
    refusals: Mutex<BTreeMap<ObjectId, Contention>>,
}

struct Slot<Local> {
    uid: String,
    local: Local,
    /// The generation and the request annotations of the last pass that ended without an error.
    handled: Value,
    written: WrittenStatus,
    /// The writes that put the finalizer on.
    finalizing: Contention,
    pass_retry: RetryState<Error>,
    status_retry: RetryState<Error>,
}

impl Harness {
    /// Starts to watch the objects of `resource` in every namespace.
    pub fn new(cache: &Cache, resource: Resource) -> Self {
        Self::with_projection(cache, resource, Projection::default())
    }

    /// As [`Self::new`]. A pass gets what `projection` keeps of its object, which must include the status.
    pub fn with_projection(cache: &Cache, resource: Resource, projection: Projection) -> Self {
        let (sender, woken) = unbounded_channel();
        let (waker, own) = (Waker(sender.clone()), Waker(sender));
        // The end of a list names no object, and is sent as the empty identity.
        let mut view = cache.view(projection, move |object| own.wake(&object.map(Object::id).unwrap_or_default()));
        view.watch([Scope::new(resource.clone(), "", Selector::default())].into());
        Self { resource, view: view.into(), waker, woken }
    }

    /// A handle that asks for a pass, for when something that an object depends on has changed.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Every object of the kind.
    pub fn view(&self) -> Arc<View> {
        self.view.clone()
    }

    /// Runs until it is dropped. No pass starts before every object has been listed.
    pub async fn run<R: Reconciler>(self, reconciler: R, leader: Leader, backoff: Backoff) -> Infallible {
        let Self { resource, view, mut woken, .. } = self;
        let mut early = Vec::new();
        while !view.is_complete() {
            early.extend(woken.recv().await);
        }
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(&resource.group, &resource.version, &resource.kind));
        let running = Arc::new(Running {
            reconciler,
            leader,
            backoff,
            resource,
            view,
            slots: Mutex::default(),
            refusals: Mutex::default(),
        });
        // A watch that is shared may have listed before this harness was told of anything.
        early.extend(running.view.all(&running.resource).iter().map(|object| object.id()));

        // kube's store holds only names. The objects themselves stay in the cache.
        let mut names = Writer::new(kind.clone());
        names.apply_watcher_event(&Event::InitDone);
        let (store, this, own_kind) = (names.as_reader(), running.clone(), kind.clone());
        let batches =
            stream::iter(early).chain(stream::poll_fn(move |context| woken.poll_recv(context))).ready_chunks(1024);
        let triggers = batches.flat_map(move |ids| {
            isolate(async { this.reconciler.observe(&this.view) }).now_or_never();
            let exists = |id: ObjectId| {
                let name = DynamicObject::new(&id.name, &own_kind).within(&id.namespace);
                let exists = this.view.contains(&id);
                if !exists {
                    this.slots().remove(&id);
                    this.refusals().remove(&id);
                }
                let event = if exists { Event::Apply } else { Event::Delete };
                names.apply_watcher_event(&event(name.clone()));
                exists.then_some(Ok(name))
            };
            stream::iter(Vec::from_iter(ids.into_iter().filter_map(exists)))
        });
        let controller = Controller::for_stream_with(triggers, store, kind)
            .with_config(Config::default().concurrency(running.reconciler.concurrency()));
        controller.run(Running::reconcile, |_, never, _| match *never {}, running).for_each(async |_| {}).await;
        std::future::pending().await
    }
}

impl<R: Reconciler> Running<R> {
    fn slots(&self) -> MutexGuard<'_, BTreeMap<ObjectId, Slot<R::Local>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn refusals(&self) -> MutexGuard<'_, BTreeMap<ObjectId, Contention>> {
        self.refusals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_finalizer(object: &Object) -> bool {
        object.finalizers().any(|finalizer| finalizer == R::FINALIZER)
    }

    async fn reconcile(name: Arc<DynamicObject>, this: Arc<Self>) -> Result<Action, Infallible> {
        let [namespace, name] =
            [&name.metadata.namespace, &name.metadata.name].map(|part| part.as_deref().unwrap_or_default());
        let id = ObjectId::new(&this.resource.group, &this.resource.kind, namespace, name);
        let requeue_at = isolate(this.visit(id)).await.unwrap_or_else(|| Some(Instant::now() + AFTER_PANIC));
        release_memory_soon();
        Ok(requeue_at
            .map_or(Action::await_change(), |at| Action::requeue(at.saturating_duration_since(Instant::now()))))
    }

    /// Returns when the next pass is due.
    async fn visit(&self, id: ObjectId) -> Option<Instant> {
        let object = self.view.get(&id)?;
        if let Some(refusal) = self.reconciler.refusal(&object) {
            return self.refuse(&object, &refusal).await.unwrap_or_else(|error| {
                tracing::warn!(%error, object = %id, "cannot write status");
                Some(Instant::now() + AFTER_FAILED_REFUSAL)
            });
        }
        let known = self.slots().remove(&id).filter(|slot| slot.uid == object.uid());
        let mut slot = known.unwrap_or_else(|| Slot {
            uid: object.uid().into(),
            local: self.reconciler.start(&object),
            handled: Value::Null,
            written: WrittenStatus::default(),
            finalizing: Contention::default(),
            pass_retry: RetryState::new(self.backoff),
            status_retry: RetryState::new(self.backoff),
        });
        let objects = self.leader.cluster.collection(self.resource.clone(), &id.namespace);
        let mut pass = Pass {
            object,
            now: Now::read(),
            is_requested: false,
            view: &self.view,
            objects,
            written: &mut slot.written,
        };
        let mut outcome = match slot
            .pass_retry
            .record(self.run_pass(&mut pass, &mut slot.local, &mut slot.handled, &mut slot.finalizing).await)
        {
            Ok(outcome) => outcome?,
            Err(error) => {
                tracing::warn!(%error, object = %id, "cannot reconcile");
                self.reconciler.fail(&pass, &mut slot.local, error)
            }
        };
        if let Some(status) =
            outcome.status.take().filter(|_| !outcome.is_finalized && slot.status_retry.check(pass.now.instant).is_ok())
            && let Err(error) = slot.status_retry.record(pass.write_status(status).await)
        {
            tracing::warn!(%error, object = %id, "the status is out of date");
        }
        let subject = outcome.events_subject.as_ref().unwrap_or(&pass.object);
        outcome.events.into_iter().for_each(|event| self.leader.events.publish(subject, event));
        let began = pass.now.instant;
        let pauses = [slot.written.restores.resumes(), slot.finalizing.resumes()];
        let retries = [slot.pass_retry.retry_at(), slot.status_retry.retry_at()].into_iter().chain(pauses).flatten();
        let requeue_at = retries.filter(|at| *at >= began).chain(outcome.requeue_at).min();
        self.slots().extend(self.view.contains(&id).then_some((id, slot)));
        requeue_at
    }

    /// `None` if the object is gone, or is being deleted and does not have the finalizer.
    async fn run_pass(
        &self,
        pass: &mut Pass<'_>,
        local: &mut R::Local,
        handled: &mut Value,
        finalizing: &mut Contention,
    ) -> Result<Option<Outcome>, Error> {
        // Watches lag, and a deletion policy that was changed just now must count.
        if R::READS_FRESH || pass.object.is_terminating() || !Self::has_finalizer(&pass.object) {
            let fresh = pass.objects.get(pass.object.name()).await?;
            let Some(fresh) = fresh.filter(|fresh| fresh.uid() == pass.object.uid()) else { return Ok(None) };
            // While someone keeps taking the finalizer off, passes go on without it.
            let is_needed = !Self::has_finalizer(&fresh) && !fresh.is_terminating();
            let fresh = if is_needed && finalizing.paused_until(Instant::now()).is_some() {
                fresh
            } else {
                let fresh = pass.objects.add_finalizer(&fresh, R::FINALIZER).await?;
                let Some(fresh) = fresh.filter(Self::has_finalizer) else { return Ok(None) };
                if is_needed {
                    finalizing.record(Instant::now());
                }
                fresh
            };
            self.view.record(fresh.clone());
            pass.object = fresh.into();
        }
        let request = request_of(&pass.object, R::REQUESTS);
        pass.is_requested = *handled != request;
        let outcome = if pass.object.is_terminating() {
            self.reconciler.finalize(pass, local).await?
        } else if let Some(outcome) = is_suspended(&pass.object).then(|| self.reconciler.suspend(pass, local)).flatten()
        {
            *handled = Value::Null;
            return Ok(Some(outcome));
        } else {
            self.reconciler.reconcile(pass, local).await?
        };
        if outcome.is_finalized {
            pass.objects.remove_finalizer(&pass.object, R::FINALIZER).await?;
        }
        *handled = request;
        Ok(Some(outcome))
    }

    /// Writes the refusal into the status, unless the object has the finalizer, which means that another process
    /// reconciles it. Returns when to come back, if the write has to wait.
    async fn refuse(&self, object: &Object, refusal: &Readiness) -> Result<Option<Instant>, Error> {
        let is_current = |ready: &Value| {
            ready["reason"] == refusal.ready.reason.as_str()
                && ready["observedGeneration"].as_i64() == object.generation()
        };
        if object.condition(READY).is_some_and(is_current) || Self::has_finalizer(object) {
            return Ok(None);
        }
        if !self.refusals().entry(object.id()).or_default().admit(Instant::now()) {
            return Ok(self.refusals().get(&object.id()).and_then(Contention::resumes));
        }
        let conditions = condition::stamp(&refusal.conditions(), &[], object.generation(), jiff::Timestamp::now());
        let status = json!({"conditions": conditions, "observedGeneration": object.generation()});
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": object.resource_version()}, "status": status}));
        let objects = self.leader.cluster.collection(self.resource.clone(), object.namespace());
        self.view.record(objects.patch_status(object.name(), patch).await?);
        Ok(None)
    }
}

/// During a deletion any annotation counts, because it may lift what holds the deletion up.
fn request_of(object: &Object, keys: &[&str]) -> Value {
    let annotations = object.is_terminating().then(|| &object["metadata"]["annotations"]);
    let requests = Vec::from_iter(keys.iter().map(|key| object.annotation(key).unwrap_or_default()));
    json!([object.generation(), requests, annotations])
}
