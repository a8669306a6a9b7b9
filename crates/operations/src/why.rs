//! Reading from a cluster what a diagnosis asks for. It only reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use flux_operator_api::keys;
use flux_operator_cluster::{Cluster, Error, Selector};
use flux_operator_diagnosis::{Graph, Report, Scope, Want, diagnose, reconciled_kinds};
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

/// Each round follows references one step further.
const MAX_ROUNDS: usize = 40;
/// For more objects of one kind in one namespace, a list is quicker.
const MAX_GETS: usize = 5;
const PAGE: usize = 250;

/// Diagnoses the cluster. Also gives the kinds of Flux that the caller may not list in that scope.
pub async fn ask(cluster: &Cluster, scope: &Scope) -> Result<(Report, Vec<&'static str>), Error> {
    let namespace = match scope {
        Scope::Namespace(namespace) => namespace,
        Scope::Object(id) => &id.namespace,
        _ => "",
    };
    let list = |(group, kind)| Want::list(group, kind, namespace);
    let mut graph = Graph::default();
    read(cluster, &mut graph, reconciled_kinds().map(list).chain([Want::Controllers]).collect()).await?;
    let hidden =
        reconciled_kinds().filter(|kind| graph.has_read(&list(*kind)) == Some(false)).map(|(_, kind)| kind).collect();
    Ok((complete(Some(cluster), graph, scope).await?, hidden))
}

/// Diagnoses a graph, and adds to it until the diagnosis asks for nothing more. With no cluster, it adds nothing.
pub async fn complete(cluster: Option<&Cluster>, mut graph: Graph, scope: &Scope) -> Result<Report, Error> {
    let mut rounds = 1..MAX_ROUNDS;
    loop {
        // A large graph takes long enough to hold up a controller that shares the thread.
        let scope = scope.clone();
        let work = tokio::task::spawn_blocking(move || (diagnose(&graph, &scope, Timestamp::now()), graph));
        let mut report;
        (report, graph) =
            work.await.map_err(|_| Error::Unreachable("the diagnosis has failed; this is a bug".into()))?;
        match cluster.filter(|_| !report.wanted.is_empty() && rounds.next().is_some()) {
            Some(cluster) => read(cluster, &mut graph, std::mem::take(&mut report.wanted)).await?,
            None => return Ok(report),
        }
    }
}

/// Replaces many single objects by their list, unless that has been refused.
fn as_lists(graph: &Graph, wanted: BTreeSet<Want>) -> BTreeSet<Want> {
    let list_of = |want: &Want| match want {
        Want::Object(id) if !holds_data(id) => {
            Some(Want::list(&id.group, &id.kind, &id.namespace)).filter(|list| graph.has_read(list).is_none())
        }
        _ => None,
    };
    let mut counts = BTreeMap::<Want, usize>::new();
    wanted.iter().filter_map(list_of).for_each(|list| *counts.entry(list).or_default() += 1);
    wanted.into_iter().map(|want| list_of(&want).filter(|list| counts[list] > MAX_GETS).unwrap_or(want)).collect()
}

fn holds_data(id: &ObjectId) -> bool {
    id.is("", "Secret") || id.is("", "ConfigMap")
}

/// Adds these to the graph. What the caller may not read is recorded as such, and is no error.
async fn read(cluster: &Cluster, graph: &mut Graph, wanted: BTreeSet<Want>) -> Result<(), Error> {
    let wanted = as_lists(graph, wanted);
    let graph = Mutex::new(graph);
    let lock = || graph.lock().unwrap_or_else(PoisonError::into_inner);
    let one = |want: Want| async move {
        let has_succeeded = match fetch(cluster, &want, |object| lock().insert(object)).await {
            Ok(()) | Err(Error::NotServed(_) | Error::BadName(_)) => true,
            // An extension server that is down must not hide the rest.
            Err(error) if error.has_code(403) || error.has_code(503) => false,
            Err(error) => return Err(error),
        };
        lock().record(want, has_succeeded);
        Ok(())
    };
    stream::iter(Vec::from_iter(wanted.into_iter().map(one))).buffer_unordered(4).try_collect().await
}

async fn fetch(cluster: &Cluster, want: &Want, mut insert: impl FnMut(Object)) -> Result<(), Error> {
    let (id, selector) = match want {
        Want::Object(id) | Want::List(id) => (id.clone(), Selector::default()),
        Want::Warnings(namespace) => (
            ObjectId::new("", "Event", namespace, ""),
            Selector { fields: "type=Warning".into(), ..Selector::default() },
        ),
        _ => (ObjectId::new("apps", "Deployment", "", ""), Selector::labels(format!("{}=flux", keys::PART_OF))),
    };
    let Some(resource) = cluster.any_version(&id.group, &id.kind).await? else { return Ok(()) };
    let objects = cluster.collection(resource, &id.namespace);
    if matches!(want, Want::Object(_)) {
        let found = if holds_data(&id) { objects.get_metadata(&id.name).await? } else { objects.get(&id.name).await? };
        found.into_iter().for_each(insert);
        return Ok(());
    }
    let mut from = None;
    loop {
        let page = objects.page(&selector, PAGE, from.as_deref()).await?;
        page.items.into_iter().for_each(&mut insert);
        from = page.next;
        if from.is_none() {
            return Ok(());
        }
    }
}
