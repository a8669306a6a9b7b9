//! The Helmfile controller: a pass for each Helmfile whose object, source, dependency or Job has changed.

mod gateway;
mod job;
mod metrics;
mod options;
mod pass;
mod queue;
mod schedule;
mod services;
mod source;
mod status;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use flux_operator_api::v1::word;
use flux_operator_cluster::{Cache, Cluster, Connection, Error, Projection, Resource, Scope, Selector};
use flux_operator_flux::{dependencies, references};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::controller::Harness;
use flux_operator_runtime::{Flags, Leader};
use prometheus_client::registry::Registry;

use self::metrics::Metrics;
pub use self::options::Options;
use self::options::{Context, NAME};
use self::pass::HelmfileReconciler;
use crate::api::{Helmfile, SOURCE_GROUP, SourceKind};

/// Flux may be installed or upgraded after this controller has started.
const REDISCOVERY: Duration = Duration::from_secs(30);

/// Runs until SIGTERM, or until the Lease is lost. The gateway answers on every replica.
pub async fn run(options: Options, flags: Flags, connection: Connection) -> anyhow::Result<()> {
    let mut registry = Registry::default();
    let cluster = connection.open(flags.kube_api_timeout).await?;
    let context = Context {
        cluster: cluster.writing_as(NAME),
        metrics: Metrics::register(&mut registry),
        options: Arc::new(options),
    };
    if let Some(listener) = flux_operator_runtime::bind("--gateway-addr", &context.options.gateway_addr).await? {
        gateway::start(listener, context.clone());
    }
    let work = async |mut leader: Leader| {
        leader.cluster = leader.cluster.writing_as(NAME);
        let cache = Cache::new(leader.cluster.clone());
        let harness = Harness::new(&cache, Resource::of::<Helmfile>());
        let reconciler =
            HelmfileReconciler::new(Context { cluster: leader.cluster.clone(), ..context.clone() }, harness.waker());
        tokio::select! {
            never = wake_dependents(&cache, &context.cluster, &harness) => never,
            never = harness.run(reconciler, leader, flags.backoff()) => never,
        }
    };
    Ok(flux_operator_runtime::run_on(NAME, &context.options.namespace, &flags, cluster, registry, work).await?)
}

/// Asks for a pass over each Helmfile whose source, dependency or Job changes.
fn wake_dependents<'a>(
    cache: &Cache,
    cluster: &'a Cluster,
    harness: &Harness,
) -> impl Future<Output = Infallible> + use<'a> {
    let (helmfiles, waker) = (harness.view(), harness.waker());
    let mut view = cache.view(Projection::default(), move |changed| {
        let Some(changed) = changed.map(Object::id) else { return };
        helmfiles
            .all(&Resource::of::<Helmfile>())
            .iter()
            .filter(|helmfile| reads(helmfile, &changed))
            .for_each(|helmfile| waker.wake(&helmfile.id()));
    });
    async move {
        loop {
            match scopes(cluster).await {
                Ok(scopes) => view.watch(scopes),
                Err(error) => tracing::warn!(%error, "cannot find the kinds of sources"),
            }
            tokio::time::sleep(REDISCOVERY).await;
        }
    }
}

async fn scopes(cluster: &Cluster) -> Result<BTreeSet<Scope>, Error> {
    let jobs = Selector { metadata_only: true, ..Selector::labels(job::OWNER) };
    let mut scopes = BTreeSet::from([
        Scope::new(Resource::of::<Helmfile>(), "", Selector::default()),
        Scope::new(job::resource(), "", jobs),
    ]);
    for kind in [SourceKind::GitRepository, SourceKind::OCIRepository, SourceKind::Bucket, SourceKind::ExternalArtifact]
    {
        let resource = cluster.any_version(SOURCE_GROUP, &word(kind)).await?;
        scopes.extend(resource.map(|resource| Scope::new(resource, "", Selector::metadata())));
    }
    Ok(scopes)
}

fn reads(helmfile: &Object, id: &ObjectId) -> bool {
    let is_job =
        id.kind == "Job" && id.namespace == helmfile.namespace() && helmfile["status"]["job"] == id.name.as_str();
    is_job || references(helmfile).iter().any(|own| own.id == *id) || dependencies(helmfile).any(|own| own == *id)
}
