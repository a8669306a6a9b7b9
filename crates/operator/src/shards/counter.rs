//! Counts each shard's objects, and finds those that no controller reconciles and the references that must not
//! cross shards.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::NAME;
use flux_operator_api::v1::FluxInstance;
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_flux::status::is_failing;
use flux_operator_flux::{Kind, references};
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

use super::labels;
use super::layout::{Layout, MAIN};
use crate::ownership::is_ours;

/// The most examples that a report keeps, so that it stays small when thousands of objects are wrong.
const EXAMPLES: usize = 8;

/// All that a count reads of one object. The report keeps one for each object.
#[derive(PartialEq)]
pub(crate) struct ShardFacts {
    label: Option<Box<str>>,
    is_users_choice: bool,
    has_our_labels: bool,
    is_failing: bool,
    /// The objects that must be in the same shard as this one.
    references: Box<[String]>,
}

impl ShardFacts {
    /// `key` is the shard label, if there are shards.
    pub fn of(object: &Object, key: Option<&str>) -> Self {
        let bound = key.iter().flat_map(|_| references(object)).filter(|reference| reference.needs_same_shard);
        Self {
            label: key.and_then(|key| object.label(key)).map(Into::into),
            is_users_choice: key.is_some_and(|key| labels::users_choice(object, key).is_some()),
            has_our_labels: !object.is_terminating() && labels::own_keys(object).next().is_some(),
            is_failing: is_failing(object),
            references: bound.map(|reference| reference.id.to_string()).collect(),
        }
    }
}

/// A count in progress.
pub struct ShardCounter {
    report: ShardReport,
    /// The shard of each namespace that is assigned to one.
    assigned: BTreeMap<String, String>,
    /// By `kind/namespace/name`: the shard that an object is in or is about to move to, unless that is the main one.
    placed: BTreeMap<String, String>,
    /// Pairs that must share a shard.
    references: Vec<(String, String)>,
}

/// What each shard reconciles, and what none does.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShardReport {
    /// The shards, and the controllers of each.
    pub layout: Layout,
    /// The counts, by shard.
    pub shards: BTreeMap<String, ShardCounts>,
    /// How many objects are labelled for a shard that does not exist.
    pub without_shard: usize,
    /// How many objects are labelled for a shard that lacks their controller.
    pub without_controller: usize,
    /// A few of the objects that no controller reconciles, each with the reason.
    pub stranded_examples: Vec<String>,
    /// A few of the references that cross shards where they must not.
    pub broken_references: Vec<String>,
    /// Namespaces whose label has no effect, each with the reason.
    pub ignored_namespaces: Vec<String>,
    /// Whether any object has a shard label that the operator has set.
    pub has_our_labels: bool,
}

/// The counts of one shard.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShardCounts {
    /// Whether all its controllers are available.
    pub is_ready: bool,
    /// The namespaces that are assigned to the shard, or have objects in it.
    pub namespaces: BTreeSet<String>,
    /// How many Flux objects it reconciles.
    pub objects: usize,
    /// How many of them are failing.
    pub failing: usize,
}

impl ShardCounter {
    /// Counts the whole cluster.
    pub async fn take(cluster: &Cluster, namespace: &str) -> Result<ShardReport, Error> {
        let mut counter = Self::begin(cluster, namespace).await?;
        for kind in Kind::shardable() {
            let count = |object: Object| counter.count(&object.id(), &ShardFacts::of(&object, counter.key()));
            cluster.each_of_kind(kind.group, kind.name, &Selector::default(), count).await?;
        }
        Ok(counter.finish())
    }

    pub(crate) async fn begin(cluster: &Cluster, namespace: &str) -> Result<Self, Error> {
        let (mut report, mut unready, mut assigned) = (ShardReport::default(), BTreeSet::new(), BTreeMap::new());
        let inspect = |deployment: Object| {
            if is_ours(&deployment, namespace) {
                report.layout.add(&deployment);
                unready.extend((health::of_deployment_alone(&deployment) != Health::Ready).then(|| deployment.id()));
            }
        };
        cluster.collection(Resource::deployments(), namespace).each(&Selector::default(), inspect).await?;
        for (name, shard) in &report.layout.shards {
            let is_ready = !shard.controllers.values().any(|id| unready.contains(id));
            report.shards.insert(name.clone(), ShardCounts { is_ready, ..ShardCounts::default() });
        }
        if let Some(key) = report.layout.key.clone()
            && let Some(instance) = cluster.collection(Resource::of::<FluxInstance>(), namespace).get(NAME).await?
        {
            let (sharding, mut wanted) = (&instance["spec"]["sharding"], BTreeMap::<String, String>::new());
            if sharding["assignNamespaces"] == true {
                let selector = Selector { metadata_only: true, ..Selector::labels(&key) };
                let note =
                    |one: Object| drop(wanted.insert(one.name().into(), one.label(&key).unwrap_or_default().into()));
                cluster.collection(Resource::namespaces(), "").each(&selector, note).await?;
            }
            for (shard, own) in sharding["overrides"].as_object().into_iter().flatten() {
                wanted.extend(items(&own["namespaces"]).iter().map(|name| (text(name).into(), shard.clone())));
            }
            for (name, shard) in wanted {
                match report.shards.get_mut(&shard) {
                    _ if name == namespace => report.ignored_namespaces.push(format!("{name} (Flux's own)")),
                    None => report.ignored_namespaces.push(format!("{name} (there is no shard {shard:?})")),
                    Some(counts) => {
                        counts.namespaces.insert(name.clone());
                        assigned.insert(name, shard);
                    }
                }
            }
        }
        Ok(Self { report, assigned, placed: BTreeMap::new(), references: Vec::new() })
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.report.layout.key.as_deref()
    }

    pub(crate) fn count(&mut self, id: &ObjectId, facts: &ShardFacts) {
        let Some(Kind { controller: component, is_shardable: true, .. }) = Kind::of(&id.group, &id.kind) else {
            return;
        };
        let (layout, shards) = (&self.report.layout, &mut self.report.shards);
        self.report.has_our_labels |= facts.has_our_labels;
        let label = facts.label.as_deref();
        match shards.get_mut(label.unwrap_or(MAIN)) {
            Some(counts) if label.is_none_or(|shard| layout.runs(shard, component)) => {
                counts.namespaces.insert(id.namespace.clone());
                counts.objects += 1;
                counts.failing += usize::from(facts.is_failing);
            }
            None if label.is_none() => {}
            shard => {
                *if shard.is_some() { &mut self.report.without_controller } else { &mut self.report.without_shard } +=
                    1;
                let why = if shard.is_some() { format!("has no {component}") } else { "does not exist".into() };
                if self.report.stranded_examples.len() < EXAMPLES {
                    self.report
                        .stranded_examples
                        .push(format!("{id} (the shard {:?} {why})", label.unwrap_or_default()));
                }
            }
        }
        let by_namespace = || layout.home(self.assigned.get(&id.namespace).map(String::as_str), component);
        let shard = label.filter(|_| facts.is_users_choice).unwrap_or_else(by_namespace);
        if shard != MAIN {
            self.placed.insert(id.to_string(), shard.into());
        }
        self.references.extend(facts.references.iter().map(|reference| (id.to_string(), reference.clone())));
    }

    pub(crate) fn finish(mut self) -> ShardReport {
        let shard = |id: &String| self.placed.get(id).map_or(MAIN, String::as_str);
        let split = self.references.iter().filter(|(from, to)| shard(from) != shard(to));
        self.report.broken_references = split
            .take(EXAMPLES + 1)
            .map(|(from, to)| format!("{from} in {} needs {to} in {}", shard(from), shard(to)))
            .collect();
        self.report
    }
}
