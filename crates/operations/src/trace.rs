//! From any object to the applier that manages it, and on to that applier's source.

use flux_operator_api::{GROUP, keys};
use flux_operator_cluster::Cluster;
use flux_operator_flux::{helm_release_of, kustomization, references, status};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::url::masked;
use flux_operator_manifest::{Object, ObjectId};

use crate::Error;
use crate::list::Row;
use crate::tree::inventory;

/// Owner references can form a ring.
const MAX_OWNERS: usize = 16;

/// How an object is delivered.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The owners between the object and its applier, nearest first, such as a pod's ReplicaSet and Deployment.
    pub owners: Vec<ObjectId>,
    /// The applier and its state.
    pub applier: Row,
    /// The revision that the applier last applied, or else last tried.
    pub revision: String,
    /// Where the applier reads from, if it has a source.
    pub source: Option<Source>,
}

/// An applier's source. What is unknown is empty, as when the caller may not read the source.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// The source. A HelmChart is followed to its own.
    pub id: ObjectId,
    /// Its address, without a password.
    pub url: String,
    /// The repository that its artifact was built from.
    pub origin_url: String,
    /// The revision in that repository.
    pub origin_revision: String,
}

/// Follows owner labels, and then owner references. `None` if Flux does not manage the object.
pub async fn trace(cluster: &Cluster, id: &ObjectId) -> Result<Option<Trace>, Error> {
    let (mut current, mut owners) = (id.clone(), Vec::new());
    while owners.len() <= MAX_OWNERS {
        // Only metadata is read, so a Secret's data stays in the API server.
        let object = match cluster.any_version(&current.group, &current.kind).await? {
            Some(resource) => {
                if !cluster.is_namespaced(&resource).await? {
                    current.namespace.clear();
                }
                cluster.collection(resource, &current.namespace).get_metadata(&current.name).await?
            }
            None => None,
        };
        let object = object.ok_or_else(|| Error::Missing(current.clone()))?;
        if let Some(last) = owners.last_mut() {
            *last = current.clone();
        }
        if let Some(applier) = applier_of(cluster, &object, &current).await? {
            let applied = applier["status"]["lastAppliedRevision"].as_str();
            let revision = applied.unwrap_or(status::revision(&applier)).to_owned();
            let source = source_of(cluster, &applier).await?;
            return Ok(Some(Trace { owners, applier: Row::of(&applier), revision, source }));
        }
        let Some(owner) = owner_of(&object) else { break };
        owners.push(owner.clone());
        current = owner;
    }
    Ok(None)
}

/// An object that has moved keeps the labels of its old applier, so one whose inventory lists it comes first.
async fn applier_of(cluster: &Cluster, object: &Object, id: &ObjectId) -> Result<Option<Object>, Error> {
    let by_labels =
        |kind, namespace, name| Some(ObjectId::new(GROUP, kind, object.label(namespace)?, object.label(name)?));
    let named = [
        helm_release_of(object),
        kustomization::owner_of(object),
        by_labels("ResourceSet", keys::SET_NAMESPACE, keys::SET_NAME),
        by_labels("FluxInstance", keys::OWNER_NAMESPACE, keys::OWNER_NAME),
    ];
    let mut found = Vec::new();
    for applier in named.iter().flatten() {
        found.extend(cluster.find(applier).await?);
    }
    match (found.into_iter().min_by_key(|applier| !inventory(applier).contains(id)), named.into_iter().flatten().next())
    {
        (None, Some(gone)) => Err(Error::Unsuitable(gone, "applied the object, and no longer exists")),
        (applier, _) => Ok(applier),
    }
}

fn owner_of(object: &Object) -> Option<ObjectId> {
    let owner = items(&object["metadata"]["ownerReferences"]).iter().min_by_key(|owner| owner["controller"] != true)?;
    let group = text(&owner["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
    Some(ObjectId::new(group, text(&owner["kind"]), object.namespace(), text(&owner["name"])))
}

async fn source_of(cluster: &Cluster, applier: &Object) -> Result<Option<Source>, Error> {
    let first = |reader: &Object| references(reader).into_iter().next().map(|reference| reference.id);
    let Some(mut id) = first(applier) else { return Ok(None) };
    let mut source = if_readable(cluster, &id).await?;
    if let Some(repository) = first(&source).filter(|_| id.kind == "HelmChart") {
        source = if_readable(cluster, &repository).await?;
        id = repository;
    }
    let origin = |key| text(&source["status"]["artifact"]["metadata"][format!("org.opencontainers.image.{key}")]);
    let (origin_url, origin_revision) = (masked(origin("source")), origin("revision").into());
    Ok(Some(Source { id, url: status::address(&source), origin_url, origin_revision }))
}

/// An empty object stands for one that is missing or forbidden.
async fn if_readable(cluster: &Cluster, id: &ObjectId) -> Result<Object, Error> {
    match cluster.find(id).await {
        Err(error) if error.has_code(403) => Ok(Object::default()),
        other => Ok(other?.unwrap_or_default()),
    }
}
