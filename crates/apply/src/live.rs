//! What the cluster holds, as far as watches and our own writes tell. It decides when to look;
//! no write rests on it without a precondition or a fresh read.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flux_operator_cluster::{Cluster, Event, Resource, Selector};
use flux_operator_manifest::tree::{self, items_mut};
use flux_operator_manifest::{Object, ObjectId, digest};
use futures::StreamExt;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::fields;

const REMEMBERED_DELETIONS: usize = 64;

/// The objects that one watch covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub resource: Resource,
    pub namespace: String,
    pub selector: Selector,
}

impl Scope {
    fn covers(&self, id: &ObjectId) -> bool {
        self.resource.holds(id)
            && (self.selector.fields.is_empty() || self.selector.fields == Selector::name(&id.name).fields)
    }
}

pub struct Live {
    cluster: Cluster,
    store: Store,
    watches: BTreeMap<Scope, Watch>,
}

#[derive(Clone)]
struct Store {
    objects: Arc<Mutex<BTreeMap<ObjectId, Seen>>>,
    listed: Arc<Mutex<BTreeSet<Scope>>>,
    /// The latest deletions. The answer to a write may be recorded after its object has gone.
    deleted: Arc<Mutex<VecDeque<Object>>>,
    changed: Arc<Notify>,
}

struct Seen {
    object: Arc<Object>,
    fingerprint: String,
}

struct Watch(JoinHandle<()>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Live {
    /// `changed` is notified whenever a watch brings news.
    pub fn new(cluster: Cluster, changed: Arc<Notify>) -> Self {
        Self {
            cluster,
            store: Store { objects: Arc::default(), listed: Arc::default(), deleted: Arc::default(), changed },
            watches: BTreeMap::new(),
        }
    }

    /// Starts and stops watches so that exactly these run. Two may share a kind only by name.
    pub fn watch(&mut self, scopes: BTreeSet<Scope>) {
        for (ended, _) in self.watches.extract_if(.., |scope, _| !scopes.contains(scope)) {
            lock(&self.store.listed).remove(&ended);
            lock(&self.store.objects).retain(|id, _| !ended.covers(id) || scopes.iter().any(|scope| scope.covers(id)));
        }
        for scope in scopes {
            let start =
                |scope: &Scope| Watch(tokio::spawn(self.store.clone().follow(self.cluster.clone(), scope.clone())));
            self.watches.entry(scope).or_insert_with_key(start);
        }
    }

    /// Whether every watch has seen its first full list.
    pub fn is_complete(&self) -> bool {
        lock(&self.store.listed).len() == self.watches.len()
    }

    pub fn has_listed(&self, resource: &Resource) -> bool {
        lock(&self.store.listed).iter().any(|scope| scope.resource == *resource)
    }

    /// The object without its bulk: no managedFields, schemas or pod specs.
    pub fn get(&self, id: &ObjectId) -> Option<Arc<Object>> {
        lock(&self.store.objects).get(id).map(|seen| seen.object.clone())
    }

    pub fn all(&self, resource: &Resource) -> Vec<Arc<Object>> {
        let first = ObjectId::new(&resource.group, &resource.kind, "", "");
        lock(&self.store.objects)
            .range(first..)
            .take_while(|(id, _)| resource.holds(id))
            .map(|(_, seen)| seen.object.clone())
            .collect()
    }

    /// Notes the answer to a request, so that nothing acts on an older copy. It counts as news,
    /// because it may hold someone's edit that the watch will now not report.
    pub fn record(&self, object: Object) {
        if self.store.put(object) {
            self.store.changed.notify_one();
        }
    }

    pub(crate) fn fingerprint(&self, id: &ObjectId) -> Option<String> {
        lock(&self.store.objects).get(id).map(|seen| seen.fingerprint.clone())
    }
}

impl Store {
    async fn follow(self, cluster: Cluster, scope: Scope) {
        let mut events = cluster.collection(scope.resource.clone(), &scope.namespace).watch(&scope.selector);
        // What was known when a list began, and has not turned up in it yet.
        let mut unconfirmed: BTreeMap<ObjectId, Arc<Object>> = BTreeMap::new();
        while let Some(event) = events.next().await {
            let is_news = match event {
                Event::Init => {
                    let known = lock(&self.objects);
                    unconfirmed = known
                        .iter()
                        .filter(|(id, _)| scope.covers(id))
                        .map(|(id, seen)| (id.clone(), seen.object.clone()))
                        .collect();
                    false
                }
                Event::InitApply(object) => {
                    unconfirmed.remove(&object.id());
                    self.put(object)
                }
                Event::InitDone => {
                    std::mem::take(&mut unconfirmed).values().for_each(|object| self.remove(object));
                    lock(&self.listed).insert(scope.clone());
                    true
                }
                Event::Apply(object) => self.put(object),
                Event::Delete(object) => {
                    self.remove(&object);
                    self.note_deletion(&object);
                    true
                }
            };
            if is_news {
                self.changed.notify_one();
            }
        }
    }

    fn put(&self, object: Object) -> bool {
        let (id, mut objects) = (object.id(), lock(&self.objects));
        let is_known = |seen: &Seen| {
            seen.object.resource_version() == object.resource_version() || is_newer(&seen.object, &object)
        };
        let is_gone = |deleted: &Object| deleted.uid() == object.uid() && is_newer(deleted, &object);
        if objects.get(&id).is_some_and(is_known) || lock(&self.deleted).iter().any(is_gone) {
            return false;
        }
        objects.insert(id, Seen { fingerprint: fingerprint(&object), object: Arc::new(slim(object)) });
        true
    }

    fn note_deletion(&self, object: &Object) {
        let mut deleted = lock(&self.deleted);
        deleted.truncate(REMEMBERED_DELETIONS - 1);
        deleted.push_front(Object(
            serde_json::json!({"metadata": {"uid": object.uid(), "resourceVersion": object.resource_version()}}),
        ));
    }

    fn remove(&self, object: &Object) {
        let (id, mut objects) = (object.id(), lock(&self.objects));
        if objects.get(&id).is_some_and(|seen| !is_newer(&seen.object, object)) {
            objects.remove(&id);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Resource versions of one resource are increasing numbers. If they are not, the latest to arrive wins.
fn is_newer(one: &Object, other: &Object) -> bool {
    let number = |object: &Object| object.resource_version().parse::<u128>().ok();
    number(one).zip(number(other)).is_some_and(|(one, other)| one > other)
}

/// Changes when an object may have drifted, and not for its status or for others' labels.
pub(crate) fn fingerprint(object: &Object) -> String {
    let metadata = &object["metadata"];
    let mut parts: Vec<String> = ["uid", "generation", "deletionTimestamp", "ownerReferences", "finalizers"]
        .map(|key| metadata[key].to_string())
        .into();
    if object.kind() == "Deployment" {
        // Its generation also counts changes of annotations.
        parts[1] = object["spec"].to_string();
    } else if object.generation().is_none() {
        let content =
            object.as_object().into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status"));
        parts.extend(content.map(|(key, value)| format!("{key}{value}")));
    }
    for entry in fields::entries(object).iter().filter(|entry| fields::is_ours(entry)) {
        for section in ["labels", "annotations"] {
            let owned = entry["fieldsV1"]["f:metadata"][format!("f:{section}")].as_object().into_iter().flatten();
            parts.extend(
                owned
                    .filter_map(|(key, _)| key.strip_prefix("f:"))
                    .map(|key| format!("{key}{}", metadata[section][key])),
            );
        }
    }
    digest::sha256_of_parts(parts)
}

fn slim(mut object: Object) -> Object {
    tree::remove(&mut object, "/metadata", "managedFields");
    match object.kind() {
        "CustomResourceDefinition" => {
            for version in items_mut(&mut object, "/spec/versions") {
                tree::map_at(version, &[]).retain(|key, _| matches!(key.as_str(), "name" | "served" | "storage"));
            }
        }
        "Deployment" => drop(tree::remove(&mut object, "/spec", "template")),
        "Pod" => tree::map_at(&mut object, &["spec"]).retain(|key, _| key == "nodeName"),
        "Node" => {
            tree::remove(&mut object, "/metadata", "annotations");
            tree::map_at(&mut object, &["status"]).retain(|key, _| matches!(key.as_str(), "conditions" | "addresses"));
            tree::list_at(&mut object, &["status"], "conditions").retain(|condition| condition["type"] == "Ready");
        }
        "ClusterRole" => drop(tree::remove(&mut object, "", "rules")),
        // A root Kustomization lists all that it deployed.
        "Kustomization" => drop(tree::remove(&mut object, "/status", "inventory")),
        _ => {}
    }
    object
}
