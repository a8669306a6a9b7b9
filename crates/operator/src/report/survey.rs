//! Reading the cluster for a report. A part that cannot be read is named, and the rest still counts.

use flux_operator_api::report::{self, FluxReportSpec};
use flux_operator_api::v1::FluxInstance;
use flux_operator_api::{GROUP, NAME, keys};
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_health::{self as health, Health};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::url::without_credentials;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::{image_reference, separate};

use super::counter::{KindCounter, Summary};
use super::summaries::Summaries;
use crate::ownership::{is_ours, part_of_flux};
use crate::shards::{ShardCounter, ShardReport};
use flux_operator_flux::{kustomization, status};
use flux_operator_runtime::Series;

#[derive(Default)]
pub struct Survey {
    pub spec: FluxReportSpec,
    pub series: Vec<Series>,
    pub shards: ShardReport,
    pub problems: Vec<String>,
}

/// The parts of a survey that seldom change, and are costly to read.
#[derive(Clone)]
pub struct Installation {
    cluster: Option<report::Cluster>,
    distribution: report::Distribution,
    kinds: Vec<Resource>,
}

/// Reads the installation too unless it is `known`, and remembers it there.
pub async fn take(
    cluster: &Cluster,
    namespace: &str,
    summaries: &mut Summaries,
    known: &mut Option<Installation>,
) -> Survey {
    let (mut survey, is_full) = (Survey::default(), known.is_none());
    let Installation { cluster: facts, distribution, kinds } = match known {
        Some(known) => known.clone(),
        None => known.insert(survey.read_installation(cluster).await).clone(),
    };
    (survey.spec.operator, survey.spec.cluster) = (Some(report::Operator::this()), facts);
    let (components, main_version) =
        survey.note("the controllers", read_components(cluster, namespace).await).unwrap_or_default();
    survey.spec.components = components;
    // The controllers' version comes first, because the CRDs are newer beside a canary and after a rollback.
    survey.spec.distribution =
        report::Distribution { version: main_version.unwrap_or(distribution.version), ..distribution };
    let mut shards = survey.note("the shards", ShardCounter::begin(cluster, namespace).await);
    shards.iter().for_each(|shards| summaries.retain(&kinds, shards.key()));
    for resource in &kinds {
        let mut counter = KindCounter::default();
        let count = |id: ObjectId, object: &Summary| {
            counter.count(object);
            shards.iter_mut().for_each(|shards| shards.count(&id, &object.shard));
            // The operator's kinds have metrics of their own.
            survey.series.extend((resource.group != GROUP).then(|| object.series.clone()));
        };
        let listed = summaries.each(resource, is_full, count).await;
        let stats = survey.note(&resource.plural, listed).map(|()| counter.stats());
        survey.spec.reconcilers.push(report::Reconciler {
            api_version: resource.api_version(),
            kind: resource.kind.clone(),
            stats,
        });
    }
    survey.shards = shards.map(ShardCounter::finish).unwrap_or_default();
    survey.spec.sync = survey.note("the root sync", read_sync(cluster, namespace, &kinds).await).flatten();
    survey
}

impl Survey {
    async fn read_installation(&mut self, cluster: &Cluster) -> Installation {
        let unknown =
            report::Distribution { entitlement: "Unknown".into(), status: "Unknown".into(), ..Default::default() };
        let (distribution, of_flux) =
            self.note("the CRDs", read_distribution(cluster, unknown.clone()).await).unwrap_or((unknown, Vec::new()));
        let mut kinds = vec![Resource::of::<FluxInstance>()];
        for kind in ["ResourceSet", "ResourceSetInputProvider"] {
            kinds.extend(self.note("the CRDs", cluster.any_version(GROUP, kind).await).flatten());
        }
        kinds.extend(of_flux);
        Installation { cluster: self.note("the cluster", read_cluster(cluster).await), distribution, kinds }
    }

    fn note<T>(&mut self, part: &str, result: Result<T, Error>) -> Option<T> {
        result.inspect_err(|error| self.problems.push(format!("cannot read {part}: {error}"))).ok()
    }
}

async fn read_cluster(cluster: &Cluster) -> Result<report::Cluster, Error> {
    let (version, mut nodes) = (cluster.server_version().await?, 0);
    cluster.collection(Resource::nodes(), "").each(&Selector::metadata(), |_| nodes += 1).await?;
    let nodes = Some(nodes).filter(|nodes| *nodes > 0);
    Ok(report::Cluster {
        server_version: text(&version["gitVersion"]).into(),
        platform: text(&version["platform"]).into(),
        nodes,
    })
}

/// Describes the controllers, and returns the release of the instance's main ones too.
async fn read_components(
    cluster: &Cluster,
    namespace: &str,
) -> Result<(Vec<report::Component>, Option<String>), Error> {
    let (mut components, mut main_version) = (Vec::new(), None);
    let describe = |deployment: Object| {
        if is_ours(&deployment, namespace) && deployment.annotation(keys::SHARD_ROLE).is_none() {
            main_version = deployment.label(keys::VERSION).map(str::to_owned);
        }
        let status = match health::of_deployment_alone(&deployment) {
            Health::Ready => Ok(format!(
                "Current Deployment is available. Replicas: {}",
                deployment["status"]["replicas"].as_i64().unwrap_or(0)
            )),
            Health::Waiting(message) => Err(format!("InProgress {message}")),
            Health::Failing { reason, message } => Err(format!("Failed {reason}: {message}")),
            _ => Err("InProgress New pods are replacing old ones".into()),
        };
        components.extend(separate(&deployment).iter().map(|controller| report::Component {
            name: controller.name().into(),
            ready: status.is_ok(),
            status: status.clone().unwrap_or_else(|text| text),
            image: image_reference(controller).into(),
        }));
    };
    cluster.collection(Resource::deployments(), namespace).each(&part_of_flux(), describe).await?;
    components.sort_by(|one, other| one.name.cmp(&other.name));
    Ok((components, main_version))
}

async fn read_distribution(
    cluster: &Cluster,
    mut distribution: report::Distribution,
) -> Result<(report::Distribution, Vec<Resource>), Error> {
    let mut kinds = Vec::new();
    let inspect = |crd: Object| {
        let resource = Resource::defined_by(&crd);
        // Any of Flux's CRDs will do where source-controller is not installed.
        if kinds.is_empty() || resource.kind == "GitRepository" {
            distribution.version = crd.label(keys::VERSION).unwrap_or_default().into();
            let by_bootstrap = crd.label(kustomization::OWNER_NAME).map(|_| "flux bootstrap");
            distribution.managed_by = crd.label(keys::MANAGED_BY).or(by_bootstrap).unwrap_or_default().into();
        }
        kinds.extend((flux_operator_apply::crd::is_established(&crd) && !crd.is_terminating()).then_some(resource));
    };
    cluster.collection(Resource::crds(), "").each(&part_of_flux(), inspect).await?;
    kinds.sort_by_key(|resource| (resource.api_version(), resource.kind.clone()));
    distribution.status = if kinds.is_empty() { "Not Installed" } else { "Installed" }.into();
    Ok((distribution, kinds))
}

async fn read_sync(cluster: &Cluster, namespace: &str, kinds: &[Resource]) -> Result<Option<report::Sync>, Error> {
    let get = async |kind: &str, namespace: &str, name: &str| match kinds.iter().find(|resource| resource.kind == kind)
    {
        Some(resource) if !name.is_empty() => cluster.collection(resource.clone(), namespace).get(name).await,
        _ => Ok(None),
    };
    // The inventory knows the root's name even where a patch has changed it. Bootstrap uses the namespace's.
    let instance = cluster.collection(Resource::of::<FluxInstance>(), namespace).get(NAME).await?.unwrap_or_default();
    let inventory = flux_operator_apply::Inventory::of(&instance).in_deletion_order();
    let name = inventory.iter().find(|(id, _)| id.kind == "Kustomization").map_or(namespace, |(id, _)| &id.name);
    let Some(root) = get("Kustomization", namespace, name).await? else { return Ok(None) };
    let reference = &root["spec"]["sourceRef"];
    let source =
        get(text(&reference["kind"]), reference["namespace"].as_str().unwrap_or(namespace), text(&reference["name"]))
            .await?;

    let message = |object: &Object| {
        without_credentials(object.condition("Ready").map_or("not initialized", |ready| text(&ready["message"])))
    };
    let failing_source = source.as_ref().filter(|source| source.has_condition("Ready", "False"));
    let mut status =
        message(&root) + &failing_source.map(|source| format!("\n{}", message(source))).unwrap_or_default();
    if root["spec"]["suspend"] == true {
        status.insert_str(0, "Suspended ");
    }
    Ok(Some(report::Sync {
        id: format!("kustomization/{name}"),
        ready: root.has_condition("Ready", "True") && failing_source.is_none(),
        status,
        path: text(&root["spec"]["path"]).into(),
        source: source.as_ref().map(status::address).unwrap_or_default(),
    }))
}
