//! Released items whose logic has moved to the `cluster` and `health` crates.

use std::collections::BTreeSet;
use std::sync::Arc;

use flux_operator_cluster::{Cache, Cluster, Resource, Selector, View};
use flux_operator_manifest::{Object, ObjectId};
use tokio::sync::Notify;

/// The objects that one watch covers. Its successor is [`flux_operator_cluster::Scope`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    /// Their kind.
    pub resource: Resource,
    /// Their namespace. Empty means all of them.
    pub namespace: String,
    /// Their labels or their name.
    pub selector: Selector,
}

/// A [`View`] of applied objects. New code makes one with [`crate::Applier::with_cache`].
pub struct Live(pub(crate) View);

impl Live {
    /// A view of a cache of its own. `changed` is notified whenever a watch brings news.
    #[deprecated = "use Cache::view"]
    pub fn new(cluster: Cluster, changed: Arc<Notify>) -> Self {
        let projection = crate::drift::projection(cluster.manager());
        Self(Cache::new(cluster).view(projection, move |_| changed.notify_one()))
    }

    /// See [`View::watch`].
    #[deprecated = "use View::watch"]
    pub fn watch(&mut self, scopes: BTreeSet<Scope>) {
        let convert =
            |scope: Scope| flux_operator_cluster::Scope::new(scope.resource, &scope.namespace, scope.selector);
        self.0.watch(scopes.into_iter().map(convert).collect());
    }

    /// See [`View::is_complete`].
    #[deprecated = "use View::is_complete"]
    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }

    /// See [`View::has_listed`].
    #[deprecated = "use View::has_listed"]
    pub fn has_listed(&self, resource: &Resource) -> bool {
        self.0.has_listed(resource)
    }

    /// See [`View::get`].
    #[deprecated = "use View::get"]
    pub fn get(&self, id: &ObjectId) -> Option<Arc<Object>> {
        self.0.get(id)
    }

    /// See [`View::all`].
    #[deprecated = "use View::all"]
    pub fn all(&self, resource: &Resource) -> Vec<Arc<Object>> {
        self.0.all(resource)
    }

    /// See [`View::record`].
    #[deprecated = "use View::record"]
    pub fn record(&self, object: Object) {
        self.0.record(object)
    }
}

/// Forwards to the crate `flux-operator-health`.
pub mod health {
    use std::ops::Deref;

    use flux_operator_health as successor;
    use flux_operator_manifest::Object;

    /// Whether an object is ready. Its successor is [`successor::Health`].
    #[derive(Clone, Debug, PartialEq)]
    pub enum Health {
        /// It is ready.
        Ready,
        /// It works while a change rolls out.
        Rolling,
        /// It is not ready yet, for the reason given.
        Waiting(String),
        /// It has failed.
        Failing {
            /// The cause, as one word.
            reason: String,
            /// The cause, for people.
            message: String,
        },
    }

    fn convert(health: successor::Health) -> Health {
        match health {
            successor::Health::Ready => Health::Ready,
            successor::Health::Rolling => Health::Rolling,
            successor::Health::Failing { reason, message } => Health::Failing { reason, message },
            successor::Health::Waiting(message) => Health::Waiting(message),
            _ => Health::Waiting(String::new()),
        }
    }

    /// See [`successor::of_deployment`].
    #[deprecated = "use the crate flux-operator-health"]
    pub fn of_deployment(deployment: &Object, pods: &[impl Deref<Target = Object>]) -> Health {
        convert(successor::of_deployment(deployment, pods))
    }

    /// See [`successor::selects`].
    #[deprecated = "use the crate flux-operator-health"]
    pub fn selects(deployment: &Object, pod: &Object) -> bool {
        successor::selects(deployment, pod)
    }

    /// See [`successor::is_past_its_end`].
    #[deprecated = "use the crate flux-operator-health"]
    pub fn is_past_its_end(pod: &Object, now: jiff::Timestamp) -> bool {
        successor::is_past_its_end(pod, now)
    }

    /// See [`successor::pod_trouble`].
    #[deprecated = "use the crate flux-operator-health"]
    pub fn pod_trouble(pod: &Object) -> Option<Health> {
        successor::pod_trouble(pod).map(convert)
    }

    /// See [`successor::of_custom_object`].
    #[deprecated = "use the crate flux-operator-health"]
    pub fn of_custom_object(object: &Object) -> Health {
        convert(successor::of_custom_object(object))
    }
}
