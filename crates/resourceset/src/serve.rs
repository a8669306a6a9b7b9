//! Starting both controllers.

use std::convert::Infallible;
use std::time::Duration;

use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_api::set::ResourceSet;
use flux_operator_cluster::{Cache, Error, Resource};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, url};
use flux_operator_runtime::controller::Harness;
use flux_operator_runtime::{Info, Leader, Series};
use futures::future::LocalBoxFuture;
use prometheus_client::registry::Registry;

use crate::index::Index;
use crate::options::AlertsAddress;
use crate::provider::ProviderReconciler;
use crate::set::SetReconciler;
use crate::{Options, projection};

const PAUSE_WITHOUT_CRD: Duration = Duration::from_secs(30);

/// Registers the metrics, and returns the work to start once this replica leads.
pub fn serve(
    options: Options,
    registry: &mut Registry,
) -> impl FnOnce(Cache, Leader, AlertsAddress) -> LocalBoxFuture<'static, Infallible> + use<> {
    let of_sets = Info::new("flux_resourceset_info", "The state of each ResourceSet.", &["resources", "revision"]);
    let of_providers = Info::new("flux_resourcesetinputprovider_info", "The state of each input provider.", &["url"]);
    [&of_sets, &of_providers].into_iter().for_each(|metric| registry.register_collector(Box::new(metric.clone())));
    move |cache, leader, alerts| {
        Box::pin(async move {
            let backoff = options.flags.backoff();
            let sets = async {
                let (harness, index) =
                    watch(&cache, &leader, Resource::of::<ResourceSet>(), of_sets, series_of_set).await;
                let reconciler =
                    SetReconciler::new(options.clone(), &cache, &leader, harness.waker(), index, alerts.clone());
                harness.run(reconciler, leader.clone(), backoff).await
            };
            let providers = async {
                let resource = Resource::of::<ResourceSetInputProvider>();
                let (harness, index) = watch(&cache, &leader, resource, of_providers, series_of_provider).await;
                let reconciler =
                    ProviderReconciler::new(options.clone(), &cache, &leader, harness.waker(), index, alerts.clone());
                harness.run(reconciler, leader.clone(), backoff).await
            };
            tokio::select! {
                never = sets => never,
                never = providers => never,
            }
        })
    }
}

/// Waits for the CRD first, because an installation that manages its own CRDs may not have it.
async fn watch(
    cache: &Cache,
    leader: &Leader,
    resource: Resource,
    metric: Info,
    series_of: fn(&Object) -> Series,
) -> (Harness, Index) {
    while let Err(error) = leader.cluster.resource(&resource.group, &resource.version, &resource.kind).await {
        tokio::time::sleep(if matches!(error, Error::NotServed(_)) {
            PAUSE_WITHOUT_CRD
        } else {
            Duration::from_secs(1)
        })
        .await;
    }
    let harness = Harness::with_projection(cache, resource.clone(), projection::whole());
    let index = Index::new(cache, resource, metric, series_of, harness.waker());
    (harness, index)
}

fn series_of_set(set: &Object) -> Series {
    let status = &set["status"];
    Series::of(set, &[&items(&status["inventory"]["entries"]).len().to_string(), text(&status["lastAppliedRevision"])])
}

fn series_of_provider(provider: &Object) -> Series {
    let address = text(&provider["spec"]["url"]).split(['?', '#']).next().unwrap_or_default();
    Series::of(provider, &[&url::without_credentials(address)])
}
