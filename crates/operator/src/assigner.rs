//! The task that labels the Flux objects of a namespace for its shard. It never blocks the reconcile.

mod index;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::v1::Component;
use flux_operator_cluster::{Cluster, Error, Event, Patch, Resource, Selector};
use flux_operator_flux::{KINDS, Kind};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::Backoff;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::sync::{Notify, watch};

use self::index::{AssignmentIndex, Move};
use crate::messages::{self, AssignmentConfig, AssignmentProgress, Findings, Reassignment};
use crate::shards::{Layout, labels};

/// Every move makes a controller reconcile, so objects go in batches, of which at most one starts in each period.
const BATCH: usize = 100;
const PERIOD: Duration = Duration::from_millis(100);
const CONCURRENCY: usize = 16;
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LAST_RETRY: Duration = Duration::from_mins(2);
/// A Helm action that has shown no progress for this long is taken for dead.
const LONGEST_HELM_ACTION: SignedDuration = SignedDuration::from_mins(10);

type ConfigReceiver = watch::Receiver<Option<AssignmentConfig>>;

/// The assigner's client, and its ends of the channels.
pub struct Assigner {
    pub cluster: Cluster,
    pub namespace: String,
    pub config: ConfigReceiver,
    pub findings: watch::Sender<Findings>,
    pub report_is_stale: Arc<Notify>,
    pub announce: Box<dyn Fn(Reassignment)>,
}

pub async fn assign(assigner: &Assigner) -> Infallible {
    let (mut configs, mut may_have_labels) = (assigner.config.clone(), false);
    loop {
        let config = configs.borrow_and_update().clone();
        if let Some(config) = config.filter(|config| config.key().is_some() || config.has_leftovers || may_have_labels)
        {
            may_have_labels = !follow(assigner, config, &mut configs).await;
            messages::update(&assigner.findings, |findings| findings.assignment = AssignmentProgress::Done);
            assigner.report_is_stale.notify_one();
            if may_have_labels {
                continue;
            }
        }
        // The sender lives as long as the process, so this cannot fail.
        let _ = configs.changed().await;
    }
}

/// Runs until the config needs other watches. With assignment turned off, it ends once no label of
/// ours is left, and then returns true.
async fn follow(assigner: &Assigner, mut config: AssignmentConfig, configs: &mut ConfigReceiver) -> bool {
    let cluster = assigner.cluster.writing_as(labels::MANAGER);
    let mut events = watches(&cluster, &config);
    let mut index = AssignmentIndex::new(&config, &assigner.namespace);
    let (mut next_batch, mut retry, mut failure) = (Instant::now(), None, None);
    let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
    loop {
        // One busy kind must not keep the writes waiting for long.
        for (rank, event) in std::iter::from_fn(|| events.next().now_or_never().flatten()).take(20 * BATCH) {
            index.observe(&config, rank, event);
        }
        index.take_reassignments(&config).into_iter().for_each(&assigner.announce);
        index.resume_restoring(&config, Instant::now());
        // Failed moves are retried only when no others are due, or they could starve those.
        if retry.take_if(|at| *at <= Instant::now() && !index.has_moves()).is_some() {
            index.reconsider(&config);
            failure = None;
        }
        let batch = index.next_batch(&config, BATCH, next_batch <= Instant::now());
        if !batch.is_empty() {
            next_batch = Instant::now() + PERIOD;
            let outcomes = move_batch(&cluster, &config, batch).await;
            if outcomes.iter().any(|outcome| *outcome != Ok(true)) {
                retry.get_or_insert_with(|| Instant::now() + backoff.fail());
            }
            failure = outcomes.into_iter().find_map(Result::err).or(failure);
        }
        let is_busy = index.has_work() || retry.is_some() || index.restores_at().is_some();
        if !is_busy {
            backoff.reset();
        }
        let moves = match (&failure, index.awaited()) {
            (Some(message), _) => AssignmentProgress::Failed(message.clone()),
            _ if is_busy => AssignmentProgress::UnderWay,
            (_, Some(shard)) => AssignmentProgress::Waiting(shard.into()),
            _ => AssignmentProgress::Done,
        };
        if moves == AssignmentProgress::Done && config.key().is_none() {
            return true;
        }
        messages::update(&assigner.findings, |findings| findings.assignment = moves);
        if !index.has_work() && index.take_has_moved() {
            assigner.report_is_stale.notify_one();
        }
        let wake_at = index.has_moves().then_some(next_batch).or(retry.into_iter().chain(index.restores_at()).min());
        tokio::select! {
            Some((rank, event)) = events.next() => index.observe(&config, rank, event),
            Ok(()) = configs.changed() => {
                match configs.borrow_and_update().clone() {
                    Some(new) if new.key() == config.key() && new.kinds == config.kinds => config = new,
                    _ => return false,
                }
                index.reconsider(&config);
            }
            () = tokio::time::sleep_until(wake_at.unwrap_or(next_batch).into()), if wake_at.is_some() => {}
        }
    }
}

/// Each event comes with its kind's rank, or with `None` for a namespace.
fn watches(cluster: &Cluster, config: &AssignmentConfig) -> BoxStream<'static, (Option<usize>, Event<Object>)> {
    let namespaces =
        config.key().map(|key| (Resource::namespaces(), Selector { metadata_only: true, ..Selector::labels(key) }));
    let kinds = config.kinds.iter().map(|kind| (kind.clone(), Selector::metadata()));
    let watch = |(resource, selector): (Resource, Selector)| {
        let rank = Kind::shard_order(&resource.group, &resource.kind);
        cluster.collection(resource, "").watch(&selector).map(move |event| (rank, event))
    };
    stream::select_all(kinds.chain(namespaces).map(watch)).boxed()
}

/// Moves a batch, its sources first. An outcome is false for a move that has to wait.
async fn move_batch(cluster: &Cluster, config: &AssignmentConfig, mut batch: Vec<Move>) -> Vec<Result<bool, String>> {
    batch.sort_by_key(|one| one.place.rank);
    let mut outcomes = Vec::new();
    for stage in batch.chunk_by(|one, next| one.place.rank == next.place.rank) {
        let writes = stream::iter(stage).map(|one| async move {
            match write(cluster, config, one).await {
                // The object has changed or gone, and the watch will report that.
                Err(error) if error.is_conflict() || error.has_code(404) => Ok(true),
                other => other.map_err(|error| {
                    format!("{}/{}/{}: {error}", KINDS[one.place.rank].name, one.place.namespace, one.place.name)
                }),
            }
        });
        outcomes.extend(writes.buffer_unordered(CONCURRENCY).collect::<Vec<_>>().await);
    }
    outcomes
}

async fn write(cluster: &Cluster, config: &AssignmentConfig, Move { place, entry, to }: &Move) -> Result<bool, Error> {
    let Kind { group, name: kind, .. } = KINDS[place.rank];
    let Some(resource) = config.kinds.iter().find(|resource| resource.group == group && resource.kind == kind) else {
        return Ok(true);
    };
    let objects = cluster.collection(resource.clone(), &place.namespace);
    // A HelmRelease waits for its running action, because a second helm-controller would break the first one's lock
    // on the release.
    if kind == "HelmRelease"
        && objects.get(&place.name).await?.is_some_and(|release| is_in_helm_action(&release))
        && !is_helm_down(cluster, &config.layout, entry.shard(config)).await?
    {
        return Ok(false);
    }
    // With the UID, an apply cannot bring a deleted object back.
    let metadata = |labels| json!({"name": place.name, "uid": entry.uid, "resourceVersion": entry.resource_version, "labels": labels});
    match (to, config.key(), &entry.ours) {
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

/// Whether the shard's helm-controller is down. A Helm action goes on without its other controllers.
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
