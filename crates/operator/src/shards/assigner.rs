//! Carrying a namespace's shard label to its Flux objects, beside the reconcile and never in its way.

mod roster;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use flux_operator_api::instance::Component;
use flux_operator_cluster::{Cluster, Error, Event, Patch, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::Backoff;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::sync::watch;

use self::roster::{Move, Roster};
use super::{KINDS, Layout, labels, rank_of};
use crate::report::note;
use crate::serve::Shared;

/// Every move makes a controller reconcile, so a namespace's objects go in batches with pauses.
const BATCH: usize = 50;
const PAUSE: Duration = Duration::from_millis(100);
const CONCURRENCY: usize = 8;
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LAST_RETRY: Duration = Duration::from_mins(2);
/// A Helm action that has shown no progress for this long is taken for dead.
const LONGEST_HELM_ACTION: SignedDuration = SignedDuration::from_mins(10);

/// What the reconcile wants. There are none while the instance is missing, suspended or being deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct Orders {
    pub layout: Layout,
    pub assigns: bool,
    /// The shards that can take objects now.
    pub ready: BTreeSet<String>,
    pub kinds: Vec<Resource>,
    /// The last report saw labels of ours.
    pub has_leftovers: bool,
}

impl Orders {
    fn key(&self) -> Option<&str> {
        self.layout.key.as_deref().filter(|_| self.assigns)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Moves {
    #[default]
    Done,
    UnderWay,
    /// For a shard that is not ready.
    Waiting(String),
    Failed(String),
}

type Inbox = watch::Receiver<Option<Orders>>;

pub async fn assign(shared: Shared) -> Infallible {
    let (mut inbox, mut may_have_labels) = (shared.orders.subscribe(), false);
    loop {
        let orders = inbox.borrow_and_update().clone();
        if let Some(orders) = orders.filter(|orders| orders.key().is_some() || orders.has_leftovers || may_have_labels)
        {
            may_have_labels = !follow(&shared, orders, &mut inbox).await;
            note(&shared, |seen| seen.moves = Moves::Done);
            shared.report.stale.notify_one();
            if may_have_labels {
                continue;
            }
        }
        // The sender lives in `shared`, so this cannot fail.
        let _ = inbox.changed().await;
    }
}

/// Runs until the orders need other watches, or, with the feature off, until no label of ours is
/// left. True in that case.
async fn follow(shared: &Shared, mut orders: Orders, inbox: &mut Inbox) -> bool {
    let cluster = shared.cluster.writing_as(labels::MANAGER);
    let mut events = watches(&cluster, &orders);
    let mut roster = Roster::new(&orders, &shared.options.namespace);
    let (mut next_batch, mut retry, mut failure) = (Instant::now(), None, None);
    let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
    loop {
        // One busy kind must not keep the writes waiting for long.
        for (rank, event) in std::iter::from_fn(|| events.next().now_or_never().flatten()).take(20 * BATCH) {
            roster.observe(&orders, rank, event);
        }
        // Not while others are due, or those that keep failing would starve them.
        if retry.take_if(|at| *at <= Instant::now() && !roster.has_moves()).is_some() {
            roster.reconsider(&orders);
            failure = None;
        }
        let batch = roster.next_batch(&orders, BATCH, next_batch <= Instant::now());
        if !batch.is_empty() {
            let outcomes = carry_out(&cluster, &orders, batch).await;
            if outcomes.iter().any(|outcome| *outcome != Ok(true)) {
                retry.get_or_insert_with(|| Instant::now() + backoff.fail());
            }
            failure = outcomes.into_iter().find_map(Result::err).or(failure);
            next_batch = Instant::now() + PAUSE;
        }
        let is_busy = roster.has_work() || retry.is_some();
        if !is_busy {
            backoff.reset();
        }
        let moves = match (&failure, roster.awaited()) {
            (Some(message), _) => Moves::Failed(message.clone()),
            _ if is_busy => Moves::UnderWay,
            (_, Some(shard)) => Moves::Waiting(shard.into()),
            _ => Moves::Done,
        };
        if moves == Moves::Done && orders.key().is_none() {
            return true;
        }
        note(shared, |seen| seen.moves = moves);
        if !roster.has_work() && roster.take_news() {
            shared.report.stale.notify_one();
        }
        let alarm = roster.has_moves().then_some(next_batch).or(retry);
        tokio::select! {
            Some((rank, event)) = events.next() => roster.observe(&orders, rank, event),
            Ok(()) = inbox.changed() => {
                match inbox.borrow_and_update().clone() {
                    Some(new) if new.key() == orders.key() && new.kinds == orders.kinds => orders = new,
                    _ => return false,
                }
                roster.reconsider(&orders);
            }
            () = tokio::time::sleep_until(alarm.unwrap_or(next_batch).into()), if alarm.is_some() => {}
        }
    }
}

/// Each event comes with its kind's rank, or with `None` for a namespace.
fn watches(cluster: &Cluster, orders: &Orders) -> BoxStream<'static, (Option<usize>, Event<Object>)> {
    let namespaces =
        orders.key().map(|key| (Resource::namespaces(), Selector { metadata_only: true, ..Selector::labels(key) }));
    let kinds = orders.kinds.iter().map(|kind| (kind.clone(), Selector::metadata()));
    let watch = |(resource, selector): (Resource, Selector)| {
        let rank = rank_of(&resource.group, &resource.kind);
        cluster.collection(resource, "").watch(&selector).map(move |event| (rank, event))
    };
    stream::select_all(kinds.chain(namespaces).map(watch)).boxed()
}

/// Sources first. An outcome is false for a move that has to wait.
async fn carry_out(cluster: &Cluster, orders: &Orders, mut batch: Vec<Move>) -> Vec<Result<bool, String>> {
    batch.sort_by_key(|one| one.place.rank);
    let mut outcomes = Vec::new();
    for stage in batch.chunk_by(|one, next| one.place.rank == next.place.rank) {
        let writes = stream::iter(stage).map(|one| async move {
            match write(cluster, orders, one).await {
                // It has changed or gone, and the watch will say how.
                Err(error) if error.is_conflict() || error.has_code(404) => Ok(true),
                other => other.map_err(|error| {
                    format!("{}/{}/{}: {error}", KINDS[one.place.rank].1, one.place.namespace, one.place.name)
                }),
            }
        });
        outcomes.extend(writes.buffer_unordered(CONCURRENCY).collect::<Vec<_>>().await);
    }
    outcomes
}

async fn write(cluster: &Cluster, orders: &Orders, Move { place, entry, to }: &Move) -> Result<bool, Error> {
    let (group, kind, _) = KINDS[place.rank];
    let Some(resource) = orders.kinds.iter().find(|resource| resource.group == group && resource.kind == kind) else {
        return Ok(true);
    };
    let objects = cluster.collection(resource.clone(), &place.namespace);
    // Shards share no lock, and a second helm-controller would break the first one's.
    if kind == "HelmRelease"
        && objects.get(&place.name).await?.is_some_and(|release| is_in_helm_action(&release))
        && !is_helm_down(cluster, &orders.layout, entry.shard(orders)).await?
    {
        return Ok(false);
    }
    // With the UID, an apply cannot bring a deleted object back.
    let metadata = |labels| json!({"name": place.name, "uid": entry.uid, "resourceVersion": entry.resource_version, "labels": labels});
    match (to, orders.key(), &entry.ours) {
        (Some(shard), Some(key), _) => {
            let object =
                json!({"apiVersion": resource.api_version(), "kind": kind, "metadata": metadata(json!({key: shard}))});
            objects.patch(&place.name, Patch::Apply(&object.to_string())).await?
        }
        // An empty apply would also take labels that have no owner.
        (.., Some((key, _))) => {
            objects.patch(&place.name, Patch::Merge(json!({"metadata": metadata(json!({key: null}))}))).await?
        }
        _ => return Ok(true),
    };
    Ok(true)
}

/// The shard's other controllers have no say: its Helm action goes on without them.
async fn is_helm_down(cluster: &Cluster, layout: &Layout, shard: &str) -> Result<bool, Error> {
    let Some(id) = layout.shards.get(shard).and_then(|shard| shard.controllers.get(&Component::Helm)) else {
        return Ok(false);
    };
    let deployment = cluster.collection(Resource::deployments(), &id.namespace).get(&id.name).await?;
    Ok(deployment.is_none_or(|deployment| deployment["status"]["availableReplicas"].as_i64() < Some(1)))
}

fn is_in_helm_action(release: &Object) -> bool {
    let running = release
        .condition("Ready")
        .filter(|ready| ready["status"] == "Unknown" && text(&ready["message"]).starts_with("Running"));
    let since = running.and_then(|ready| text(&ready["lastTransitionTime"]).parse().ok());
    since.is_some_and(|since| Timestamp::now().duration_since(since) < LONGEST_HELM_ACTION)
}
