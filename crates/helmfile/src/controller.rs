//! The loop: a pass for each Helmfile whose object, source, dependency or Job has changed.

mod gateway;
mod job;
mod metrics;
mod pass;
mod schedule;
mod source;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::instance::word;
use flux_operator_apply::{Live, Scope};
use flux_operator_cluster::{Cluster, Connection, Resource, Selector};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::{Events, Flags, Leader, release_memory};
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::sync::Notify;

use self::metrics::Metrics;
use crate::api::{Helmfile, SOURCE_GROUP, SourceKind};

const NAME: &str = "flux-helmfile";
const AFTER_ERROR: Duration = Duration::from_secs(5);
/// Flux may be installed or upgraded after this controller has started.
const REDISCOVERY: Duration = Duration::from_secs(30);

#[derive(clap::Args, Clone)]
pub struct Options {
    /// The image of the Jobs: this program with helmfile, helm and sops
    #[arg(long, value_name = "IMAGE")]
    runner_image: String,
    /// The requests and limits of the Jobs, as JSON
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    #[arg(
        default_value = r#"{"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "2", "memory": "1Gi", "ephemeral-storage": "2Gi"}}"#
    )]
    runner_resources: Value,
    /// The ServiceAccount of a Helmfile that names none, in its own namespace
    #[arg(long, default_value = "default", value_name = "NAME")]
    default_service_account: String,
    /// The name of this controller's Service and ServiceAccount
    #[arg(long, default_value = NAME, value_name = "NAME")]
    own_name: String,
    /// This controller's namespace
    #[arg(long, env = "RUNTIME_NAMESPACE", default_value = flux_operator_api::DEFAULT_NAMESPACE)]
    namespace: String,
    /// Where Jobs fetch their artifact and report
    #[arg(long, default_value = ":9090", value_name = "ADDRESS")]
    gateway_addr: String,
    /// Where to fetch artifacts, in place of the host in a source's status
    #[arg(long, env = "SOURCE_CONTROLLER_HOST", value_name = "HOST[:PORT]")]
    source_host: Option<String>,
}

#[derive(Clone)]
struct Shared {
    cluster: Cluster,
    events: Events,
    metrics: Metrics,
    options: Arc<Options>,
}

pub async fn run(options: Options, flags: Flags, connection: Connection) -> anyhow::Result<()> {
    let (mut registry, options) = (Registry::default(), Arc::new(options));
    let metrics = Metrics::register(&mut registry);
    let listener = flux_operator_runtime::bind("--gateway-addr", &options.gateway_addr).await?;
    let work = async |Leader { cluster, events }| {
        let shared = Shared { cluster: cluster.writing_as(NAME), events, metrics, options: options.clone() };
        listener.into_iter().for_each(|listener| gateway::start(listener, shared.clone()));
        serve(shared).await
    };
    Ok(flux_operator_runtime::run(NAME, &options.namespace, &flags, connection, registry, work).await?)
}

async fn serve(shared: Shared) -> Infallible {
    let wake = Arc::new(Notify::new());
    let mut live = Live::new(shared.cluster.clone(), wake.clone());
    // By UID: what each Helmfile's last pass saw, and when it wants the next.
    let mut passes: BTreeMap<String, (Vec<String>, Option<Instant>)> = BTreeMap::new();
    let mut rediscovery = Instant::now();
    loop {
        if rediscovery <= Instant::now() {
            match scopes(&shared.cluster).await {
                Ok(scopes) => live.watch(scopes),
                Err(error) => tracing::warn!(%error, "cannot find the kinds of sources"),
            }
            rediscovery = Instant::now() + REDISCOVERY;
        }
        // Pruning asks which releases the other Helmfiles have, so it must see them all.
        let resource = Resource::of::<Helmfile>();
        let helmfiles = if live.has_listed(&resource) { live.all(&resource) } else { Vec::new() };
        shared.metrics.set_states(&helmfiles);
        let mut earlier = std::mem::take(&mut passes);
        for helmfile in &helmfiles {
            let seen = versions(&live, helmfile);
            let standing = earlier
                .remove(helmfile.uid())
                .filter(|(old, alarm)| *old == seen && alarm.is_none_or(|alarm| Instant::now() < alarm));
            let alarm = match standing {
                Some((_, alarm)) => alarm,
                None => pass::run(&shared, &live, &helmfile.id())
                    .await
                    .unwrap_or_else(|error| {
                        tracing::warn!(%error, object = %helmfile.id(), "cannot reconcile");
                        Some(AFTER_ERROR)
                    })
                    .map(|pause| Instant::now() + pause),
            };
            passes.insert(helmfile.uid().into(), (seen, alarm));
        }
        release_memory();
        let next = passes.values().filter_map(|(_, alarm)| *alarm).fold(rediscovery, Instant::min);
        let _ = tokio::time::timeout_at(next.into(), wake.notified()).await;
    }
}

async fn scopes(cluster: &Cluster) -> Result<BTreeSet<Scope>, flux_operator_cluster::Error> {
    let scope = |resource, selector| Scope { resource, namespace: String::new(), selector };
    let jobs = Selector { metadata_only: true, ..Selector::labels(job::OWNER) };
    let mut scopes =
        BTreeSet::from([scope(Resource::of::<Helmfile>(), Selector::default()), scope(job::resource(), jobs)]);
    for kind in [SourceKind::GitRepository, SourceKind::OCIRepository, SourceKind::Bucket, SourceKind::ExternalArtifact]
    {
        scopes.extend(
            cluster.any_version(SOURCE_GROUP, &word(kind)).await?.map(|resource| scope(resource, Selector::metadata())),
        );
    }
    Ok(scopes)
}

fn dependencies(helmfile: &Object) -> impl Iterator<Item = ObjectId> {
    items(&helmfile["spec"]["dependsOn"]).iter().map(|other| ObjectId {
        namespace: other["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(helmfile.namespace()).into(),
        name: text(&other["name"]).into(),
        ..helmfile.id()
    })
}

/// The resource versions of all that a pass reads.
fn versions(live: &Live, helmfile: &Object) -> Vec<String> {
    let (spec, namespace) = (&helmfile["spec"], helmfile.namespace());
    let source =
        ObjectId::new(SOURCE_GROUP, text(&spec["sourceRef"]["kind"]), namespace, text(&spec["sourceRef"]["name"]));
    let job = ObjectId::new("batch", "Job", namespace, text(&helmfile["status"]["job"]));
    let version = |id: ObjectId| live.get(&id).map(|object| object.resource_version().to_owned()).unwrap_or_default();
    dependencies(helmfile).chain([source, job]).map(version).chain([helmfile.resource_version().into()]).collect()
}
