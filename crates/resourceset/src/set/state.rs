//! What is kept of a set between passes, and what one pass works with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_api::set::{ResourceSetSpec, ResourceSetStatus};
use flux_operator_api::v1::Settings;
use flux_operator_apply::{Applier, Inventory};
use flux_operator_cluster::{Cache, Cluster, Resource, Scope, Selector, View};
use flux_operator_manifest::{Object, ObjectId, digest};
use flux_operator_runtime::controller::{Outcome, Pass, RetryState, Waker};

use crate::index::{Index, lock};
use crate::options::AlertsAddress;
use crate::wanted::Wanted;
use crate::{Failure, Options, projection};

pub struct Context {
    pub options: Options,
    /// The operator's own client.
    pub cluster: Cluster,
    pub index: Arc<Index>,
    pub alerts: AlertsAddress,
    /// Each Job that deletes itself and was last seen complete, after its set. It may be gone before a pass can look.
    pub completed: Arc<Mutex<BTreeSet<(ObjectId, ObjectId)>>>,
}

pub struct Local {
    pub applier: Applier,
    pub reads: Reads,
    /// The last render that was accepted. It is still repaired while a newer one fails or is held.
    pub wanted: Option<Wanted>,
    pub rollout: Option<Rollout>,
    pub next_rollout: Option<Instant>,
    pub retry: RetryState<Failure>,
    /// A digest of the set's annotations at the last pass.
    pub annotations: String,
    /// The wanted objects that another set has applied and still lists, each with that set.
    pub shared: BTreeMap<ObjectId, ObjectId>,
    /// The providers of the last render.
    pub providers: Vec<String>,
    /// Until when nothing is pruned, and why.
    pub grace: Option<(Instant, &'static str)>,
    /// A status that the API server has not taken yet, and that the next pass starts from.
    pub unsaved: Option<serde_json::Value>,
}

pub struct Rollout {
    pub began: Instant,
    /// The step that is being applied or waited for.
    pub step: usize,
    /// Since when the step has been applied whole.
    pub applied_at: Option<Instant>,
    /// Since when the step waits for an old object to go.
    pub blocked_at: Option<Instant>,
    pub is_pruned: bool,
    /// Whether it has failed once, and goes on only in case its objects become ready after all.
    pub has_failed: bool,
    /// What it waits for, if it does.
    pub progress: Option<String>,
    /// The lines of the step's event.
    pub changes: Vec<String>,
    pub selectors: Vec<String>,
    /// The metadata of its entry in the history.
    pub counts: BTreeMap<String, String>,
}

/// One pass.
pub struct Work<'a, 'p> {
    pub context: &'a Context,
    pub pass: &'a mut Pass<'p>,
    pub local: &'a mut Local,
    pub set: Arc<Object>,
    pub account: Option<String>,
    pub settings: Settings,
    pub status: ResourceSetStatus,
    pub inventory: Inventory,
    pub outcome: Outcome,
}

impl Local {
    pub fn new(applier: Applier, reads: Reads, retry: RetryState<Failure>) -> Self {
        Self {
            applier,
            reads,
            retry,
            wanted: None,
            rollout: None,
            next_rollout: None,
            annotations: String::new(),
            shared: BTreeMap::new(),
            providers: Vec::new(),
            grace: None,
            unsaved: None,
        }
    }
}

impl Rollout {
    pub fn new(began: Instant) -> Self {
        Self {
            began,
            step: 0,
            applied_at: None,
            blocked_at: None,
            is_pruned: false,
            has_failed: false,
            progress: None,
            changes: Vec::new(),
            selectors: Vec::new(),
            counts: BTreeMap::new(),
        }
    }
}

/// The watches of what a render reads: providers, and the ConfigMaps and Secrets that ask to be watched.
pub struct Reads {
    view: View,
    namespace: String,
    interest: Arc<Mutex<Interest>>,
    /// A digest of what the last render has read.
    seen: String,
}

#[derive(Default)]
struct Interest {
    /// The providers' names. An empty name stands for all those of the namespace.
    providers: BTreeSet<String>,
    /// Each source, with the version that was read.
    sources: BTreeMap<ObjectId, String>,
    may_have_changed: bool,
}

fn providers() -> Resource {
    Resource::of::<ResourceSetInputProvider>()
}

impl Reads {
    pub fn new(cache: &Cache, set: ObjectId, waker: Waker) -> Self {
        let (interest, namespace) = (Arc::<Mutex<Interest>>::default(), set.namespace.clone());
        let shared = interest.clone();
        let view = cache.view(projection::whole(), move |object| {
            let mut interest = lock(&shared);
            let matters = object.is_none_or(|object| match object.kind() {
                "ConfigMap" | "Secret" => interest.sources.contains_key(&object.id()),
                _ => {
                    object.namespace() == set.namespace
                        && ["", object.name()].iter().any(|name| interest.providers.contains(*name))
                }
            });
            if matters {
                interest.may_have_changed = true;
                waker.wake(&set);
            }
        });
        Self { view, namespace, interest, seen: String::new() }
    }

    /// The providers that the spec may choose, which are watched from now on. `None` until they have been listed.
    pub fn watch_providers(&mut self, spec: &ResourceSetSpec, labels: &str) -> Option<Vec<Arc<Object>>> {
        lock(&self.interest).providers = spec.inputs_from.iter().map(|reference| reference.name.clone()).collect();
        self.watch(labels);
        self.seen = self.digest();
        (spec.inputs_from.is_empty() || self.view.has_listed(&providers())).then(|| self.candidates())
    }

    pub fn watch_sources(&mut self, mut sources: BTreeMap<ObjectId, String>, labels: &str) {
        // A source that could not be read counts as seen in the version that the watch has, or it would be news for ever.
        for (id, read) in sources.iter_mut().filter(|(_, read)| read.is_empty()) {
            *read = self.view.get(id).unwrap_or_default().resource_version().into();
        }
        let mut interest = lock(&self.interest);
        // One may have changed between its read and now. The status that this pass writes brings the next look.
        interest.may_have_changed |= !sources.is_empty();
        interest.sources = sources;
        drop(interest);
        self.watch(labels);
    }

    /// Whether anything that the last render has read has changed since.
    pub fn take_change(&mut self) -> bool {
        if !std::mem::take(&mut lock(&self.interest).may_have_changed) {
            return false;
        }
        let is_newer = |(id, read): (&ObjectId, &String)| {
            self.view.get(id).is_some_and(|source| source.resource_version().parse::<u64>().ok() > read.parse().ok())
        };
        let has_newer_source = lock(&self.interest).sources.iter().any(is_newer);
        has_newer_source || self.seen != self.digest()
    }

    fn watch(&mut self, labels: &str) {
        let interest = lock(&self.interest);
        let labelled = Selector { labels: labels.into(), ..Selector::metadata() };
        let sources =
            interest.sources.keys().map(|id| Scope::new(Resource::holding_data(&id.kind), "", labelled.clone()));
        let scopes = sources
            .chain((!interest.providers.is_empty()).then(|| Scope::new(providers(), "", Selector::default())))
            .collect();
        drop(interest);
        self.view.watch(scopes);
    }

    fn candidates(&self) -> Vec<Arc<Object>> {
        let (names, kind) = (lock(&self.interest).providers.clone(), providers());
        if names.contains("") {
            return self.view.all_in(&kind, &self.namespace);
        }
        names
            .iter()
            .filter_map(|name| self.view.get(&ObjectId::new(&kind.group, &kind.kind, &self.namespace, name)))
            .collect()
    }

    fn digest(&self) -> String {
        let describe = |one: &Arc<Object>| {
            format!("{}{}{}", one.name(), one["metadata"]["labels"], one["status"]["lastExportedRevision"])
        };
        digest::sha256_of_parts(
            self.candidates().iter().map(describe).chain([self.view.has_listed(&providers()).to_string()]),
        )
    }
}
