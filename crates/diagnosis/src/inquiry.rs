//! Looking things up in a graph, and noting what it lacks.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use flux_operator_flux::group;
use flux_operator_manifest::ObjectId;
use jiff::Timestamp;

use crate::graph::{Graph, Want};
use crate::node::{Node, is_reconciled};

#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    Found(&'a Node),
    Missing,
    /// It has not been looked for, or may not be read.
    Hidden,
}

impl<'a> Lookup<'a> {
    pub fn found(self) -> Option<&'a Node> {
        if let Self::Found(node) = self { Some(node) } else { None }
    }
}

pub struct Inquiry<'a> {
    pub graph: &'a Graph,
    pub now: Timestamp,
    /// The objects of this cluster that an inventory lists, with those whose inventory it is.
    pub listed: HashMap<&'a ObjectId, Vec<&'a Node>>,
    pub wanted: RefCell<BTreeSet<Want>>,
    /// By a missing object, since thousands may refer to one.
    pub near_matches: RefCell<HashMap<ObjectId, [Vec<ObjectId>; 3]>>,
    /// The objects that are not Flux's own, by each applier that their labels name.
    pub labelled: HashMap<ObjectId, Vec<&'a ObjectId>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(graph: &'a Graph, now: Timestamp) -> Self {
        let mut listed = HashMap::<_, Vec<_>>::new();
        for node in graph.nodes().filter(|node| node.remote.is_none()) {
            node.inventory.iter().filter(|id| **id != node.id).for_each(|id| listed.entry(id).or_default().push(node));
        }
        let mut labelled = HashMap::<_, Vec<_>>::new();
        for node in graph.nodes().filter(|node| !is_reconciled(&node.id)) {
            node.labelled_appliers().for_each(|applier| labelled.entry(applier).or_default().push(&node.id));
        }
        Self { graph, now, listed, wanted: RefCell::default(), near_matches: RefCell::default(), labelled }
    }

    /// Whether the graph has all of this. If nobody has tried to read it, it is asked for.
    pub fn has(&self, want: Want) -> bool {
        self.graph.has_read(&want).unwrap_or_else(|| {
            self.wanted.borrow_mut().insert(want);
            false
        })
    }

    pub fn get(&self, id: &ObjectId) -> Lookup<'a> {
        match self.graph.get(id) {
            Some(node) => Lookup::Found(node),
            None if self.has(Want::Object(id.clone())) => Lookup::Missing,
            None => Lookup::Hidden,
        }
    }

    pub fn list(&self, group: &str, kind: &str, namespace: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.has(Want::list(group, kind, namespace));
        self.graph.list(group, kind, namespace)
    }

    /// The newest warning event about an object.
    pub fn warning(&self, id: &ObjectId) -> Option<&'a str> {
        self.has(Want::Warnings(id.namespace.clone()));
        self.graph.warning(id)
    }

    /// What has applied an object. Labels count only for an applier that keeps no inventory, as before Flux 2.8.
    pub fn appliers(&self, node: &Node) -> Vec<&'a Node> {
        if let Some(listing) = self.listed.get(&node.id) {
            return listing.clone();
        }
        let labelled = node.labelled_appliers().filter(|id| *id != node.id).filter_map(|id| self.get(&id).found());
        labelled.filter(|applier| applier.inventory.is_empty() && applier.remote.is_none()).take(1).collect()
    }

    /// The HelmRelease that a HelmChart was made for. The chart's name joins its namespace and its name by a dash.
    pub fn release_of(&self, chart: &ObjectId) -> Option<&'a Node> {
        let mut dashes = chart.name.match_indices('-').filter(|_| chart.kind == "HelmChart");
        dashes.find_map(|(at, _)| {
            self.graph.get(&ObjectId::new(group::HELM, "HelmRelease", &chart.name[..at], &chart.name[at + 1..]))
        })
    }

    pub fn is_older(&self, time: Option<Timestamp>, seconds: i64) -> bool {
        time.is_some_and(|time| self.now.as_second() - time.as_second() > seconds)
    }
}
