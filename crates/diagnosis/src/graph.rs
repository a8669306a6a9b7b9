//! The objects that are known, and how much of the cluster they cover.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use jiff::Timestamp;

use crate::node::{Node, is_reconciled, time};

/// Something that can be read from a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Want {
    /// One object. Of a Secret or a ConfigMap, its metadata is enough.
    Object(ObjectId),
    /// Every object with this group, kind and namespace. The name is empty, and so is the namespace for all of them.
    List(ObjectId),
    /// The Deployments with the label `app.kubernetes.io/part-of: flux`, in every namespace.
    Controllers,
    /// The events of the type Warning in a namespace.
    Warnings(String),
}

impl Want {
    /// Every object of a kind in a namespace, or in all of them.
    pub fn list(group: &str, kind: &str, namespace: &str) -> Self {
        Self::List(ObjectId::new(group, kind, namespace, ""))
    }
}

/// Objects of any kind. One that it lacks counts as missing only if it has been looked for.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: BTreeMap<ObjectId, Arc<Node>>,
    /// Whether each read has succeeded.
    reads: BTreeMap<Want, bool>,
    /// The time and the message of the newest warning about each kind, namespace and name.
    warnings: BTreeMap<[String; 3], (Option<Timestamp>, String)>,
}

impl Graph {
    /// The graph of a dump, and the latest time in it, which stands for when it was made.
    ///
    /// A dump is taken to hold all objects of a kind in a namespace if it holds one. For Flux's kinds, one object of the
    /// kind and one of the namespace are enough.
    pub fn of_dump(objects: impl IntoIterator<Item = Object>) -> (Self, Timestamp) {
        let (mut graph, mut latest) = (Self::default(), Timestamp::UNIX_EPOCH);
        for object in objects {
            let changes =
                items(&object["status"]["conditions"]).iter().map(|condition| &condition["lastTransitionTime"]);
            let others =
                [&object["metadata"]["creationTimestamp"], &object["lastTimestamp"], &object["spec"]["renewTime"]];
            latest = changes.chain(others).filter_map(time).fold(latest, Timestamp::max);
            graph.insert(object);
        }
        let reconciled = || graph.nodes.keys().filter(|id| is_reconciled(id));
        let kinds = BTreeSet::from_iter(reconciled().map(|id| (&id.group, &id.kind)));
        let namespaces = BTreeSet::from_iter(reconciled().map(|id| &id.namespace));
        let crossed = kinds
            .iter()
            .flat_map(|(group, kind)| namespaces.iter().map(|namespace| Want::list(group, kind, namespace)));
        let own = graph
            .nodes
            .keys()
            .filter(|id| !id.namespace.is_empty())
            .map(|id| Want::list(&id.group, &id.kind, &id.namespace));
        graph.reads = crossed.chain(own).map(|want| (want, true)).collect();
        (graph, latest)
    }

    /// Adds an object, or replaces it.
    pub fn insert(&mut self, object: Object) {
        if !object.id().is("", "Event") {
            self.nodes.insert(object.id(), Node::new(object).into());
        } else if object["type"] == "Warning" {
            let about = ["kind", "namespace", "name"].map(|field| text(&object["involvedObject"][field]).to_owned());
            let warning =
                (time(&object["lastTimestamp"]).or(time(&object["eventTime"])), text(&object["message"]).to_owned());
            let newest = self.warnings.entry(about).or_default();
            *newest = warning.max(std::mem::take(newest));
        }
    }

    /// Takes an object out.
    pub fn remove(&mut self, id: &ObjectId) {
        self.nodes.remove(id);
    }

    /// Keeps the objects that pass the test.
    pub fn retain(&mut self, mut keeps: impl FnMut(&ObjectId) -> bool) {
        self.nodes.retain(|id, _| keeps(id));
    }

    /// Notes that all of `want` has been inserted, or that it could not be read.
    pub fn record(&mut self, want: Want, has_succeeded: bool) {
        self.reads.insert(want, has_succeeded);
    }

    /// The object, if it is known.
    pub fn get(&self, id: &ObjectId) -> Option<&Node> {
        self.nodes.get(id).map(Arc::as_ref)
    }

    /// Every object, in the order of their identities.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().map(Arc::as_ref)
    }

    /// The known objects of a kind in a namespace, or in all of them.
    pub fn list(&self, group: &str, kind: &str, namespace: &str) -> impl Iterator<Item = &Node> + use<'_> {
        let first = ObjectId::new(group, kind, namespace, "");
        let nodes = self.nodes.range(first.clone()..).map(|(_, node)| &**node);
        nodes.take_while(move |node| {
            node.id.is(&first.group, &first.kind)
                && (first.namespace.is_empty() || node.id.namespace == first.namespace)
        })
    }

    /// Whether this has been read in full. `None` if it has not been tried.
    pub fn has_read(&self, want: &Want) -> Option<bool> {
        let is_listed = |id: &ObjectId| {
            [&id.namespace, ""]
                .iter()
                .any(|namespace| self.reads.get(&Want::list(&id.group, &id.kind, namespace)) == Some(&true))
        };
        match want {
            Want::Object(id) | Want::List(id) if is_listed(id) => Some(true),
            _ => self.reads.get(want).copied(),
        }
    }

    pub(crate) fn warning(&self, id: &ObjectId) -> Option<&str> {
        let about = [&id.kind, &id.namespace, &id.name].map(String::clone);
        self.warnings.get(&about).map(|(_, message)| message.as_str())
    }
}
