//! What each shard has, what no controller has, and which references cross shards where they must not.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::{FluxInstance, NAME};
use flux_operator_apply::health::{self, Health};
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

use super::{KINDS, Layout, MAIN, labels, rank_of};
use crate::removal::is_ours;
use crate::report::is_failing;

/// Enough to name some, and to stay small when thousands are wrong.
const EXAMPLES: usize = 8;

/// A count in progress. The report feeds it the objects that it lists anyway.
pub struct Census {
    population: Population,
    /// The shard of each namespace that is assigned to one.
    assigned: BTreeMap<String, String>,
    /// By `kind/namespace/name`: the shard that an object is in or is about to move to, unless that is the main one.
    placed: BTreeMap<String, String>,
    /// Pairs that must share a shard.
    references: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Population {
    pub layout: Layout,
    pub shards: BTreeMap<String, Tally>,
    /// Objects labelled for a shard that does not exist.
    pub without_shard: usize,
    /// And for one that lacks their controller.
    pub without_controller: usize,
    pub stranded_examples: Vec<String>,
    pub broken_references: Vec<String>,
    /// Namespaces whose label has no effect, each with the reason.
    pub ignored_namespaces: Vec<String>,
    pub has_our_labels: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    pub is_ready: bool,
    /// Those that are assigned to it, or have objects in it.
    pub namespaces: BTreeSet<String>,
    pub objects: usize,
    pub failing: usize,
}

impl Census {
    /// Counts the whole cluster.
    pub async fn take(cluster: &Cluster, namespace: &str) -> Result<Population, Error> {
        let mut census = Self::begin(cluster, namespace).await?;
        for (group, kind, _) in KINDS {
            if let Some(resource) = cluster.any_version(group, kind).await? {
                cluster.collection(resource, "").each(&Selector::default(), |object| census.count(&object)).await?;
            }
        }
        Ok(census.finish())
    }

    pub(crate) async fn begin(cluster: &Cluster, namespace: &str) -> Result<Self, Error> {
        let (mut population, mut unready, mut assigned) = (Population::default(), BTreeSet::new(), BTreeMap::new());
        let inspect = |deployment: Object| {
            if is_ours(&deployment, namespace) {
                population.layout.add(&deployment);
                unready.extend(
                    (health::of_deployment(&deployment, &[] as &[&Object]) != Health::Ready).then(|| deployment.id()),
                );
            }
        };
        cluster.collection(Resource::deployments(), namespace).each(&Selector::default(), inspect).await?;
        for (name, shard) in &population.layout.shards {
            let is_ready = !shard.controllers.values().any(|id| unready.contains(id));
            population.shards.insert(name.clone(), Tally { is_ready, ..Tally::default() });
        }
        if let Some(key) = population.layout.key.clone()
            && let Some(instance) = cluster.collection(Resource::of::<FluxInstance>(), namespace).get(NAME).await?
            && instance["spec"]["sharding"]["assignNamespaces"] == true
        {
            let assign = |labelled: Object| {
                let (name, shard) = (labelled.name(), labelled.label(&key).unwrap_or_default());
                match population.shards.get_mut(shard) {
                    _ if name == namespace => population.ignored_namespaces.push(format!("{name} (Flux's own)")),
                    None => population.ignored_namespaces.push(format!("{name} (there is no shard {shard:?})")),
                    Some(tally) => {
                        tally.namespaces.insert(name.into());
                        assigned.insert(name.into(), shard.into());
                    }
                }
            };
            let selector = Selector { metadata_only: true, ..Selector::labels(&key) };
            cluster.collection(Resource::namespaces(), "").each(&selector, assign).await?;
        }
        Ok(Self { population, assigned, placed: BTreeMap::new(), references: Vec::new() })
    }

    pub(crate) fn count(&mut self, object: &Object) {
        let Some((_, _, component)) = rank_of(object.group(), object.kind()).map(|rank| KINDS[rank]) else { return };
        let (layout, shards) = (&self.population.layout, &mut self.population.shards);
        self.population.has_our_labels |= !object.is_terminating() && labels::own_keys(object).next().is_some();
        let label = layout.key.as_ref().and_then(|key| object.label(key));
        match shards.get_mut(label.unwrap_or(MAIN)) {
            Some(tally) if label.is_none_or(|shard| layout.runs(shard, component)) => {
                tally.namespaces.insert(object.namespace().into());
                tally.objects += 1;
                tally.failing += usize::from(is_failing(object));
            }
            None if label.is_none() => {}
            shard => {
                *if shard.is_some() {
                    &mut self.population.without_controller
                } else {
                    &mut self.population.without_shard
                } += 1;
                let why = if shard.is_some() { format!("has no {component}") } else { "does not exist".into() };
                if self.population.stranded_examples.len() < EXAMPLES {
                    self.population.stranded_examples.push(format!(
                        "{} (the shard {:?} {why})",
                        object.id(),
                        label.unwrap_or_default()
                    ));
                }
            }
        }
        let Some(key) = &layout.key else { return };
        let by_namespace = || layout.home(self.assigned.get(object.namespace()).map(String::as_str), component);
        let shard = labels::users_choice(object, key).unwrap_or_else(by_namespace);
        if shard != MAIN {
            self.placed.insert(object.id().to_string(), shard.into());
        }
        self.references.extend(companions(object).into_iter().map(|companion| (object.id().to_string(), companion)));
    }

    pub(crate) fn finish(mut self) -> Population {
        let shard = |id: &String| self.placed.get(id).map_or(MAIN, String::as_str);
        let split = self.references.iter().filter(|(from, to)| shard(from) != shard(to));
        self.population.broken_references = split
            .take(EXAMPLES + 1)
            .map(|(from, to)| format!("{from} in {} needs {to} in {}", shard(from), shard(to)))
            .collect();
        self.population
    }
}

/// What a controller looks up in its own filtered cache, or on its own disk. Kustomizations and
/// HelmReleases fetch their sources by URL, from any shard.
fn companions(object: &Object) -> Vec<String> {
    let spec = &object["spec"];
    let (references, default_kind): (Vec<&Value>, _) = match object.kind() {
        "HelmChart" => (vec![&spec["sourceRef"]], "HelmRepository"),
        "GitRepository" => {
            (items(&spec["include"]).iter().map(|include| &include["repository"]).collect(), "GitRepository")
        }
        "ImagePolicy" => (vec![&spec["imageRepositoryRef"]], "ImageRepository"),
        "ImageUpdateAutomation" => (vec![&spec["sourceRef"]], "GitRepository"),
        "ArtifactGenerator" => {
            (items(&spec["sources"]).iter().filter(|source| source["kind"] != "ExternalArtifact").collect(), "")
        }
        _ => return Vec::new(),
    };
    let name = |reference: &Value| {
        let namespace =
            reference["namespace"].as_str().filter(|namespace| !namespace.is_empty()).unwrap_or(object.namespace());
        format!("{}/{namespace}/{}", reference["kind"].as_str().unwrap_or(default_kind), text(&reference["name"]))
    };
    references.into_iter().filter(|reference| reference["name"].is_string()).map(name).collect()
}
