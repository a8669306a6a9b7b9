//! The watches that all viewers share. They run only while someone looks, and with the operator's rights, so whatever
//! is read here must be filtered by the viewer's.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flux_operator_api::keys;
use flux_operator_cluster::{Cluster, Resource, Selector};
use flux_operator_diagnosis::{Graph, Want, is_reconciled, reconciled_kinds};
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::mask;
use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::watcher::Event as Change;
use tokio::sync::broadcast;
use tokio::task::JoinHandle;

/// A watch outlives its last viewer by this long, so that going to another page does not list everything again.
const LINGER: Duration = Duration::from_secs(30);
const PAUSE_WITHOUT_CRD: Duration = Duration::from_secs(15);
const MAX_EVENTS: usize = 5000;
/// A visitor chooses the namespaces whose pods are watched. Past this, a page is renewed by its stream's heartbeat.
const MAX_TOPICS: usize = 64;
pub const WORKLOADS: [(&str, &str); 4] =
    [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "CronJob")];

/// What a page needs to have watched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// Flux's objects and its controllers.
    Flux,
    Workloads,
    /// The events about Flux's objects.
    Events,
    /// The pods of a namespace. They only tell when to read again, and are not kept.
    Pods(String),
}

pub struct Event {
    pub about: ObjectId,
    pub time: Option<Timestamp>,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

#[derive(Default)]
pub struct Store {
    /// Flux's objects and its controllers.
    pub graph: Graph,
    /// For each of those: its sources and dependencies.
    pub upstream: HashMap<ObjectId, Vec<ObjectId>>,
    pub workloads: Graph,
    pub events: HashMap<ObjectId, Event>,
    /// The resource of each kind that is watched.
    pub resources: BTreeMap<(String, String), Resource>,
    /// It grows with each change of `graph`.
    pub version: u64,
    /// For each topic, the kinds that have not been listed yet.
    pending: HashMap<Topic, HashSet<&'static str>>,
}

/// When a topic was last needed, and its watches.
type Followed = (Instant, Vec<JoinHandle<()>>);

pub struct Hub {
    cluster: Cluster,
    store: Mutex<Store>,
    topics: Mutex<HashMap<Topic, Followed>>,
    /// Each object that changes. The default identity stands for a change that concerns everyone.
    pub changes: broadcast::Sender<ObjectId>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Event {
    pub fn read(event: &Object) -> Self {
        let about = &event["involvedObject"];
        let group = text(&about["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
        let times = [
            &event["series"]["lastObservedTime"],
            &event["lastTimestamp"],
            &event["eventTime"],
            &event["metadata"]["creationTimestamp"],
        ];
        Self {
            about: ObjectId::new(group, text(&about["kind"]), text(&about["namespace"]), text(&about["name"])),
            time: times.into_iter().find_map(|time| time.as_str()?.parse().ok()),
            is_warning: event["type"] == "Warning",
            reason: text(&event["reason"]).into(),
            message: truncate(&mask::text(text(&event["message"])), 1000),
        }
    }
}

impl Hub {
    pub fn new(cluster: Cluster) -> Arc<Self> {
        Arc::new(Self {
            cluster,
            store: Mutex::default(),
            topics: Mutex::default(),
            changes: broadcast::Sender::new(1024),
        })
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    pub fn announce(&self, id: ObjectId) {
        // With no viewer, nobody needs to know.
        let _ = self.changes.send(id);
    }

    /// Starts a topic's watches, or keeps them going.
    pub fn follow(self: &Arc<Self>, topic: &Topic) {
        let mut topics = lock(&self.topics);
        if let Some((used, _)) = topics.get_mut(topic) {
            *used = Instant::now();
            return;
        }
        let kinds = match topic {
            Topic::Flux => reconciled_kinds().chain([("apps", "Deployment")]).collect(),
            Topic::Workloads => WORKLOADS.to_vec(),
            Topic::Events => vec![("", "Event")],
            Topic::Pods(_) if topics.len() >= MAX_TOPICS => return,
            Topic::Pods(_) => vec![("", "Pod")],
        };
        self.store().pending.insert(topic.clone(), kinds.iter().map(|(_, kind)| *kind).collect());
        let tasks = kinds.into_iter().map(|(group, kind)| tokio::spawn(self.clone().watch(topic.clone(), group, kind)));
        topics.insert(topic.clone(), (Instant::now(), tasks.collect()));
        tokio::spawn(self.clone().expire(topic.clone()));
    }

    /// Follows a topic, and waits a moment for its first lists. Returns the kinds that are still being read.
    pub async fn ready(self: &Arc<Self>, topic: &Topic) -> Vec<&'static str> {
        let (is_new, deadline) = (!lock(&self.topics).contains_key(topic), Instant::now() + Duration::from_secs(2));
        self.follow(topic);
        loop {
            let pending = Vec::from_iter(self.store().pending.get(topic).into_iter().flatten().copied());
            if pending.is_empty() || !is_new || Instant::now() > deadline {
                return pending;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn expire(self: Arc<Self>, topic: Topic) {
        loop {
            let used = lock(&self.topics).get(&topic).map(|(used, _)| *used).filter(|used| used.elapsed() < LINGER);
            let Some(used) = used else { break };
            tokio::time::sleep_until((used + LINGER).into()).await;
        }
        lock(&self.topics).remove(&topic).into_iter().flat_map(|(_, tasks)| tasks).for_each(|task| task.abort());
        let mut store = self.store();
        store.pending.remove(&topic);
        match topic {
            Topic::Flux => {
                (store.graph, store.upstream, store.version) = (Graph::default(), HashMap::new(), store.version + 1)
            }
            Topic::Workloads => store.workloads = Graph::default(),
            Topic::Events => store.events = HashMap::new(),
            Topic::Pods(_) => {}
        }
        flux_operator_runtime::release_memory();
    }

    async fn watch(self: Arc<Self>, topic: Topic, group: &'static str, kind: &'static str) {
        let (namespace, selector) = match &topic {
            Topic::Flux if kind == "Deployment" => ("", Selector::labels(format!("{}=flux", keys::PART_OF))),
            Topic::Pods(namespace) => (namespace.as_str(), Selector::metadata()),
            _ => ("", Selector::default()),
        };
        loop {
            let served = async || self.cluster.any_version(group, kind).await;
            match served().await {
                Ok(Some(resource)) => {
                    self.store().resources.insert((group.into(), kind.into()), resource.clone());
                    let mut changes = self.cluster.collection(resource.clone(), namespace).watch(&selector);
                    let (mut listed, mut check) = (HashSet::new(), tokio::time::interval(2 * PAUSE_WITHOUT_CRD));
                    loop {
                        tokio::select! {
                            Some(change) = changes.next() => self.take(&topic, (group, kind), change, &mut listed),
                            // An upgrade of Flux may drop the version that is watched.
                            _ = check.tick() => if group.contains('.') && served().await.is_ok_and(|now| now.as_ref() != Some(&resource)) { break },
                        }
                        tokio::task::consume_budget().await;
                    }
                }
                Ok(None) => {
                    self.take(&topic, (group, kind), Change::InitDone, &mut HashSet::new());
                    tokio::time::sleep(PAUSE_WITHOUT_CRD).await;
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    }

    /// `listed` holds what a list has brought so far, so that the rest can be dropped at its end.
    fn take(&self, topic: &Topic, (group, kind): (&str, &str), change: Change<Object>, listed: &mut HashSet<ObjectId>) {
        let mut store = self.store();
        let changed = match change {
            Change::Init => return listed.clear(),
            Change::InitApply(object) => {
                listed.insert(object.id());
                store.put(topic, object);
                return;
            }
            Change::Apply(object) => store.put(topic, object),
            Change::Delete(object) => {
                let id = object.id();
                store.remove(topic, &id);
                Some(id).filter(|_| *topic != Topic::Events)
            }
            Change::InitDone => {
                let listed = std::mem::take(listed);
                let known = match topic {
                    Topic::Flux => Vec::from_iter(store.graph.list(group, kind, "").map(|node| node.id.clone())),
                    Topic::Workloads => store.workloads.list(group, kind, "").map(|node| node.id.clone()).collect(),
                    Topic::Events => store.events.keys().cloned().collect(),
                    Topic::Pods(_) => Vec::new(),
                };
                known.iter().filter(|id| !listed.contains(id)).for_each(|id| store.remove(topic, id));
                let was_pending = store.pending.get_mut(topic).is_some_and(|pending| pending.remove(kind));
                if *topic == Topic::Flux {
                    store.graph.record(
                        if kind == "Deployment" { Want::Controllers } else { Want::list(group, kind, "") },
                        true,
                    );
                }
                (was_pending || !known.is_empty()).then(ObjectId::default)
            }
        };
        store.version += u64::from(*topic == Topic::Flux && changed.is_some());
        changed.into_iter().for_each(|id| self.announce(id));
    }
}

impl Store {
    /// Returns the object that has changed, as far as viewers are concerned.
    fn put(&mut self, topic: &Topic, object: Object) -> Option<ObjectId> {
        let id = object.id();
        match topic {
            Topic::Flux => {
                let sources = flux_operator_flux::references(&object).into_iter().map(|reference| reference.id);
                self.upstream
                    .insert(id.clone(), sources.chain(flux_operator_diagnosis::dependencies(&object)).collect());
                self.graph.insert(object);
            }
            Topic::Workloads => self.workloads.insert(object),
            Topic::Events => {
                let event = Some(Event::read(&object)).filter(|event| is_reconciled(&event.about))?;
                self.events.insert(id.clone(), event);
                if self.events.len() > MAX_EVENTS + MAX_EVENTS / 10 {
                    let mut ages = Vec::from_iter(self.events.iter().map(|(id, event)| (event.time, id.clone())));
                    ages.sort();
                    ages.iter().rev().skip(MAX_EVENTS).for_each(|(_, id)| drop(self.events.remove(id)));
                }
            }
            Topic::Pods(_) => {}
        }
        Some(id)
    }

    fn remove(&mut self, topic: &Topic, id: &ObjectId) {
        match topic {
            Topic::Flux => {
                self.graph.remove(id);
                self.upstream.remove(id);
            }
            Topic::Workloads => self.workloads.remove(id),
            Topic::Events => drop(self.events.remove(id)),
            Topic::Pods(_) => {}
        }
    }
}
