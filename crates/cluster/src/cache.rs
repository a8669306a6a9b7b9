//! What the cluster holds, as far as watches and our own writes tell.
//!
//! The cache decides when to look. No write rests on it without a precondition or a fresh read.
//! kube's `Store` is not used, because it cannot take the answer to a write and order it by version.

mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use flux_operator_manifest::{Object, ObjectId, tree};
use futures::{FutureExt, StreamExt};
use tokio::task::JoinHandle;

pub use self::store::Scope;
use self::store::{Entry, Store};
use crate::{Cluster, Resource};

/// A callback that gets each object that changes or is deleted, and `None` when a list has ended.
type Listener = dyn Fn(Option<&Object>) + Send + Sync;

/// The running watches, by scope and by the name of the projection.
type Watches = BTreeMap<(Scope, String), Weak<Watch>>;

/// The watches of one process. Clones share them.
#[derive(Clone)]
pub struct Cache {
    cluster: Cluster,
    watches: Arc<Mutex<Watches>>,
}

/// Which fields of an object are kept.
#[derive(Clone)]
pub struct Projection {
    name: String,
    project: Arc<dyn Fn(Object) -> (Object, String) + Send + Sync>,
    keeps_text: bool,
}

impl Projection {
    /// `project` gives what is kept of an object, and a fingerprint that may cover more. Views share
    /// a watch only if their projections have the same `name`.
    pub fn new(name: impl Into<String>, project: impl Fn(Object) -> (Object, String) + Send + Sync + 'static) -> Self {
        Self { name: name.into(), project: Arc::new(project), keeps_text: false }
    }

    /// Keeps each object as JSON text, which takes a tenth of the memory and is parsed at every read.
    pub fn into_text(self) -> Self {
        Self { name: self.name + " as text", keeps_text: true, ..self }
    }

    fn entry(&self, object: Object) -> Entry {
        let (mut object, fingerprint) = (self.project)(object);
        tree::remove(&mut object, "/metadata", "managedFields");
        Entry::new(object, fingerprint, self.keeps_text)
    }
}

/// Keeps everything but managedFields, which no projection keeps.
impl Default for Projection {
    fn default() -> Self {
        Self::new("", |object| (object, String::new()))
    }
}

/// One running watch. It ends when the last view lets go of it.
struct Watch {
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

struct Shared {
    store: Mutex<Store>,
    listeners: Mutex<Vec<Weak<Listener>>>,
    is_refused: Arc<AtomicBool>,
}

impl Watch {
    fn covers(&self, object: &Object) -> bool {
        lock(&self.shared.store).covers(object)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    fn notify(&self, object: Option<&Object>) {
        lock(&self.listeners).retain(|listener| listener.strong_count() > 0);
        let listeners = lock(&self.listeners).clone();
        listeners.iter().filter_map(Weak::upgrade).for_each(|listener| listener(object));
    }
}

impl Cache {
    /// The watches run with the rights of `cluster`, so what they see grants nobody else a read.
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, watches: Arc::default() }
    }

    /// A view that watches nothing yet. `on_change` is given each object that changes or goes, and
    /// `None` when a list has ended.
    pub fn view(&self, projection: Projection, on_change: impl Fn(Option<&Object>) + Send + Sync + 'static) -> View {
        View {
            cache: self.clone(),
            projection,
            listener: Arc::new(on_change),
            watches: BTreeMap::new(),
            unwatched: Mutex::default(),
        }
    }

    fn subscribe(&self, scope: &Scope, projection: &Projection) -> Arc<Watch> {
        let (key, mut watches) = ((scope.clone(), projection.name.clone()), lock(&self.watches));
        watches.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let shared = Arc::new(Shared {
                store: Store::new(scope).into(),
                listeners: Mutex::default(),
                is_refused: Arc::default(),
            });
            let task = tokio::spawn(follow(self.cluster.clone(), scope.clone(), projection.clone(), shared.clone()));
            let watch = Arc::new(Watch { shared, task });
            watches.retain(|_, watch| watch.strong_count() > 0);
            watches.insert(key, Arc::downgrade(&watch));
            watch
        })
    }
}

async fn follow(cluster: Cluster, scope: Scope, projection: Projection, shared: Arc<Shared>) {
    loop {
        let events = cluster
            .collection(scope.resource.clone(), &scope.namespace)
            .watch_noting(&scope.selector, shared.is_refused.clone());
        let events = events.for_each(|event| {
            let (changed, has_listed) = lock(&shared.store).observe(event, |object| projection.entry(object));
            changed.iter().for_each(|object| shared.notify(Some(object)));
            if has_listed {
                shared.notify(None);
            }
            std::future::ready(())
        });
        // The stream never ends by itself. After a panic it starts again, or the cache would go stale unnoticed.
        let _ = AssertUnwindSafe(events).catch_unwind().await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// One caller's set of watches.
pub struct View {
    cache: Cache,
    projection: Projection,
    listener: Arc<Listener>,
    watches: BTreeMap<Scope, Arc<Watch>>,
    /// Recorded objects that no watch covers yet. An object is applied before its kind is watched.
    unwatched: Mutex<BTreeMap<ObjectId, Entry>>,
}

impl View {
    /// A view with this one's projection and callback, which watches nothing yet. However many siblings share a watch,
    /// the callback gets each change once.
    pub fn sibling(&self) -> Self {
        let (cache, projection, listener) = (self.cache.clone(), self.projection.clone(), self.listener.clone());
        Self { cache, projection, listener, watches: BTreeMap::new(), unwatched: Mutex::default() }
    }

    /// Whether the object is known.
    pub fn contains(&self, id: &ObjectId) -> bool {
        self.entry(id).is_some()
    }

    /// Starts and stops watches so that exactly these run.
    pub fn watch(&mut self, scopes: BTreeSet<Scope>) {
        let ended: Vec<_> = self.watches.extract_if(.., |scope, _| !scopes.contains(scope)).collect();
        let own = Arc::downgrade(&self.listener);
        for (_, watch) in ended.iter().filter(|_| own.strong_count() == 1) {
            lock(&watch.shared.listeners).retain(|listener| !listener.ptr_eq(&own));
        }
        for scope in scopes {
            self.watches.entry(scope).or_insert_with_key(|scope| {
                let watch = self.cache.subscribe(scope, &self.projection);
                lock(&watch.shared.listeners).retain(|listener| !listener.ptr_eq(&own));
                lock(&watch.shared.listeners).push(own.clone());
                // The objects of the ended watches are carried over, so that they stay known until the new watch has
                // listed.
                for (_, old) in ended.iter().filter(|(old, _)| old.resource.kind == scope.resource.kind) {
                    lock(&old.shared.store)
                        .entries()
                        .for_each(|(_, entry)| lock(&watch.shared.store).inherit(entry.clone()));
                }
                for (_, entry) in lock(&self.unwatched).extract_if(.., |_, entry| watch.covers(&entry.object())) {
                    lock(&watch.shared.store).put(entry);
                }
                watch
            });
        }
    }

    /// Whether every watch has seen its first full list.
    pub fn is_complete(&self) -> bool {
        self.watches.values().all(|watch| lock(&watch.shared.store).has_listed)
    }

    /// Whether a watch of this resource has seen its first full list.
    pub fn has_listed(&self, resource: &Resource) -> bool {
        self.watches.iter().any(|(scope, watch)| scope.resource == *resource && lock(&watch.shared.store).has_listed)
    }

    /// Whether the watch of this object's kind is refused for lack of a right, so that its copy may be stale.
    pub fn is_watch_refused(&self, id: &ObjectId) -> bool {
        self.watches.iter().any(|(scope, watch)| scope.resource.holds(id) && watch.shared.is_refused.load(Relaxed))
    }

    /// Notes that a request has found a known object gone.
    pub fn record_deletion(&self, id: &ObjectId) {
        let Some(known) = self.get(id) else { return };
        lock(&self.unwatched).remove(id);
        self.watches.values().for_each(|watch| drop(lock(&watch.shared.store).remove(&known)));
    }

    /// What the projection keeps of an object.
    pub fn get(&self, id: &ObjectId) -> Option<Arc<Object>> {
        self.entry(id).map(|entry| entry.object())
    }

    /// The fingerprint that the projection took of an object.
    pub fn fingerprint(&self, id: &ObjectId) -> Option<String> {
        self.entry(id).map(|entry| entry.fingerprint)
    }

    /// Every known object of a kind, in the order of namespaces and names.
    pub fn all(&self, resource: &Resource) -> Vec<Arc<Object>> {
        self.all_in(resource, "")
    }

    /// As [`Self::all`], in one namespace. An empty one means all of them.
    pub fn all_in(&self, resource: &Resource, namespace: &str) -> Vec<Arc<Object>> {
        let is_wanted = |id: &ObjectId| resource.holds(id) && (namespace.is_empty() || id.namespace == namespace);
        let mut entries = lock(&self.unwatched).clone();
        entries.retain(|id, _| is_wanted(id));
        for (_, watch) in self.watches.iter().filter(|(scope, _)| scope.resource.kind == resource.kind) {
            let store = lock(&watch.shared.store);
            entries
                .extend(store.entries().filter(|(id, _)| is_wanted(id)).map(|(id, entry)| (id.clone(), entry.clone())));
        }
        entries.values().map(Entry::object).collect()
    }

    /// Notes the answer to a request, so that nothing acts on an older copy. It counts as a change,
    /// because it may hold someone's edit that the watch will now not report.
    pub fn record(&self, object: Object) {
        let (id, entry) = (object.id(), self.projection.entry(object));
        lock(&self.unwatched).remove(&id);
        let covering: Vec<_> = self.watches.values().filter(|watch| watch.covers(&entry.object())).collect();
        for watch in &covering {
            let changed = lock(&watch.shared.store).put(entry.clone());
            changed.iter().for_each(|object| watch.shared.notify(Some(object)));
        }
        if covering.is_empty() {
            lock(&self.unwatched).insert(id, entry);
        }
    }

    fn entry(&self, id: &ObjectId) -> Option<Entry> {
        let stores = self.watches.iter().filter(|(scope, _)| scope.resource.holds(id));
        let known = stores
            .filter_map(|(_, watch)| lock(&watch.shared.store).get(id))
            .chain(lock(&self.unwatched).get(id).cloned());
        known.max_by_key(|entry| entry.version)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
