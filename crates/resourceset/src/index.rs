//! Which sets list which objects.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flux_operator_api::v1::{DeletionPolicy, deletion_policy};
use flux_operator_apply::Inventory;
use flux_operator_cluster::{Cache, Resource, Scope, Selector, View};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::controller::Waker;
use flux_operator_runtime::{Info, Series};

use crate::projection;

/// What is known of every object of a kind, kept current by its watch: its metric, and the objects that it lists.
pub struct Index {
    view: View,
    /// The objects that the watch has reported since the last look.
    changed: Arc<Mutex<BTreeSet<ObjectId>>>,
    entries: Mutex<BTreeMap<ObjectId, Entry>>,
    hasher: RandomState,
    metric: Info,
    series_of: fn(&Object) -> Series,
    waker: Waker,
}

struct Entry {
    series: Series,
    /// Sorted hashes of the inventory. A collision only keeps an object that could have gone.
    listed: Box<[u64]>,
    /// Sorted hashes of [`contents_of`] the namespaces that the inventory reaches into.
    reached: Box<[u64]>,
    /// Whether it is being deleted along with its objects.
    is_leaving: bool,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a set counts as listing if it lists any object in the namespace.
pub fn contents_of(namespace: &str) -> ObjectId {
    ObjectId::new("", "", namespace, "")
}

impl Index {
    pub fn new(
        cache: &Cache,
        resource: Resource,
        metric: Info,
        series_of: fn(&Object) -> Series,
        waker: Waker,
    ) -> Self {
        let changed = Arc::<Mutex<BTreeSet<_>>>::default();
        let noted = changed.clone();
        let mut view = cache.view(projection::whole(), move |object| lock(&noted).extend(object.map(Object::id)));
        view.watch([Scope::new(resource.clone(), "", Selector::default())].into());
        lock(&changed).extend(view.all(&resource).iter().map(|object| object.id()));
        Self { view, changed, entries: Mutex::default(), hasher: RandomState::new(), metric, series_of, waker }
    }

    /// Takes in what has changed. When a set lets go of an object, the others that list it are woken to take it over.
    pub fn refresh(&self) {
        let (changed, mut entries) = (std::mem::take(&mut *lock(&self.changed)), lock(&self.entries));
        for id in &changed {
            let entry = self.view.get(id).map(|object| self.describe(&object));
            let before = entries.remove(id).map(|entry| entry.listed).unwrap_or_default();
            let is_kept = |hash: &&u64| entry.as_ref().is_some_and(|entry| entry.listed.binary_search(hash).is_ok());
            for hash in before.iter().filter(|hash| !is_kept(hash)) {
                let heirs = entries.iter().filter(|(_, other)| other.listed.binary_search(hash).is_ok());
                heirs.for_each(|(heir, _)| self.waker.wake(heir));
            }
            entries.extend(entry.map(|entry| (id.clone(), entry)));
        }
        if !changed.is_empty() {
            self.metric.set(entries.values().map(|entry| entry.series.clone()).collect());
        }
    }

    fn describe(&self, object: &Object) -> Entry {
        let inventory = Inventory::of(object);
        let listed = BTreeSet::from_iter(inventory.entries().map(|(id, _)| self.hasher.hash_one(id)));
        // A set in the namespace itself goes with it, and so does not hold it.
        let elsewhere = inventory.entries().filter(|(id, _)| id.namespace != object.namespace());
        let reached = BTreeSet::from_iter(elsewhere.map(|(id, _)| self.hasher.hash_one(contents_of(&id.namespace))));
        let is_leaving = object.is_terminating() && deletion_policy(object) == Ok(DeletionPolicy::Uninstall);
        Entry {
            series: (self.series_of)(object),
            listed: listed.into_iter().collect(),
            reached: reached.into_iter().collect(),
            is_leaving,
        }
    }

    /// Wakes the sets that list the object, whatever its labels say now.
    pub fn wake_listers(&self, object: &ObjectId) {
        let (hash, entries) = (self.hasher.hash_one(object), lock(&self.entries));
        entries
            .iter()
            .filter(|(_, entry)| entry.listed.binary_search(&hash).is_ok())
            .for_each(|(set, _)| self.waker.wake(set));
    }

    /// Whether that set lists the object.
    pub fn lists(&self, set: &ObjectId, object: &ObjectId) -> bool {
        self.refresh();
        lock(&self.entries)
            .get(set)
            .is_some_and(|entry| entry.listed.binary_search(&self.hasher.hash_one(object)).is_ok())
    }

    /// A set other than `own` that lists the object, and is staying.
    pub fn heir_of(&self, object: &ObjectId, own: &ObjectId) -> Option<ObjectId> {
        self.refresh();
        let (hash, entries) = (self.hasher.hash_one(object), lock(&self.entries));
        let mut others = entries.iter().filter(|(set, entry)| !entry.is_leaving && *set != own);
        others
            .find(|(_, entry)| [&entry.listed, &entry.reached].iter().any(|all| all.binary_search(&hash).is_ok()))
            .map(|(set, _)| set.clone())
    }

    /// The set that `own` must leave this object to: the one that its labels name, if that lists it. A set of the
    /// object's own namespace does not come before one from outside, or a tenant could take an object from the platform.
    pub fn holder_of(&self, live: &Object, own: &ObjectId) -> Option<ObjectId> {
        let is_tenant = |other: &ObjectId| other.namespace == live.namespace() && own.namespace != other.namespace;
        projection::owner(live).filter(|other| other != own && !is_tenant(other) && self.lists(other, &live.id()))
    }
}
