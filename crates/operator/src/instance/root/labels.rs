//! The label that keeps Flux from pruning an object while the root sync moves.
//!
//! It is applied under a field manager of its own. So Flux's applies leave it in place, and taking
//! it off cannot remove the same label where a user has set it.

use std::collections::BTreeMap;

use flux_operator_apply::PruneCandidate;
use flux_operator_cluster::{Cluster, Error, Patch};
use flux_operator_flux::kustomization::{self, PRUNE};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::moves::Entry;
use crate::failure::{Failure, Reason, Retry};

const MANAGER: &str = "flux-operator-root-move";
const CONCURRENCY: usize = 8;

/// Fails if the operator may not read the `watched` objects, or label the `labelled` ones. One object of each kind and
/// namespace is tried. This comes before a move is stored, because a stored one cannot be undone without these rights.
pub async fn check_rights(cluster: &Cluster, watched: &[Entry], labelled: &[Entry]) -> Result<(), Failure> {
    let mut samples = BTreeMap::new();
    for (entry, is_labelled) in
        [(watched, false), (labelled, true)].iter().flat_map(|(all, mark)| all.iter().map(move |one| (one, *mark)))
    {
        samples.insert((&entry.id.group, &entry.id.kind, &entry.id.namespace), (entry, is_labelled));
    }
    let try_one = |(entry, is_labelled): (&'_ Entry, bool)| {
        let (id, version) = (entry.id.clone(), entry.version.clone());
        async move {
            match PruneCandidate::read(cluster, &id, &version).await?.filter(|_| is_labelled) {
                Some(found) => found.objects.dry_run().patch(&id.name, Patch::Merge(json!({}))).await.map(drop),
                None => Ok(()),
            }
        }
    };
    let tries = Vec::from_iter(samples.into_values().map(try_one));
    let results: Vec<_> = stream::iter(tries).buffered(CONCURRENCY).collect().await;
    let Some(refusal) = results.into_iter().filter_map(Result::err).find(|error| error.has_code(403)) else {
        return Ok(());
    };
    let message = format!(
        "The root sync stays as it is, because the operator may not protect what it has deployed: {refusal}. Grant get and patch on those kinds, or undo the edit"
    );
    Err(Failure::new(Reason::MissingRights, Retry::WithBackoff, message))
}

/// Puts the label on the objects, or takes it off.
pub async fn set(cluster: &Cluster, entries: Vec<Entry>, is_wanted: bool) -> Result<(), Failure> {
    let cluster = &cluster.writing_as(MANAGER);
    let set_one = |entry: Entry| async move {
        let doing = if is_wanted { "protect" } else { "end the protection of" };
        write(cluster, &entry, is_wanted).await.map_err(Failure::during(format!("cannot {doing} {}", entry.id)))
    };
    stream::iter(entries).map(set_one).buffer_unordered(CONCURRENCY).try_collect().await
}

async fn write(cluster: &Cluster, entry: &Entry, is_wanted: bool) -> Result<(), Error> {
    let Some(PruneCandidate { objects, object, .. }) = PruneCandidate::read(cluster, &entry.id, &entry.version).await?
    else {
        return Ok(());
    };
    let is_needless = is_wanted && kustomization::is_exempt_from_pruning(&object);
    if is_needless || is_labelled_by_us(&object) == is_wanted {
        return Ok(());
    }
    // The UID stops the apply from creating an object that has gone in the meantime.
    let mut body = json!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": {"name": object.name(), "uid": object.uid()}});
    if is_wanted {
        tree::set(&mut body, &["metadata", "labels"], PRUNE, "disabled");
    }
    objects.patch(object.name(), Patch::Apply(&body.to_string())).await.map(drop)
}

/// Whether Flux would delete the object if it had no label of ours.
pub async fn would_be_pruned(cluster: &Cluster, entry: &Entry) -> Result<bool, Error> {
    let Some(PruneCandidate { mut object, .. }) = PruneCandidate::read(cluster, &entry.id, &entry.version).await?
    else {
        return Ok(false);
    };
    if is_labelled_by_us(&object) {
        tree::remove(&mut object, "/metadata/labels", PRUNE);
    }
    Ok(kustomization::owner_of(&object).as_ref() == Some(&entry.owner)
        && !kustomization::is_exempt_from_pruning(&object))
}

fn is_labelled_by_us(object: &Object) -> bool {
    items(&object["metadata"]["managedFields"]).iter().any(|entry| entry["manager"] == MANAGER)
}
