//! The operator's flags and environment.

mod environment;
mod web;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::Args;
use flux_operator_api::DEFAULT_NAMESPACE;
use flux_operator_api::v1::ApiServer;
use flux_operator_cluster::{Cache, Connection};
use flux_operator_controller::{Notifications, Options};
use flux_operator_manifest::LabelSelector;
use flux_operator_manifest::names::is_dns_label;
use flux_operator_runtime::{Flags, Leader, parse_duration_flag};
use prometheus_client::registry::Registry;

use self::environment::variable;
use crate::target::Target;

#[derive(Args)]
#[command(next_help_heading = "Operator options")]
pub struct Arguments {
    /// The distribution for an instance that names no artifact
    #[arg(long, default_value = "/data", value_name = "DIR")]
    storage_path: PathBuf,

    /// A field manager whose fields are always taken over; OVERRIDE_MANAGERS adds more
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    override_manager: Vec<String>,

    /// How often the FluxReport is refreshed; REPORTING_INTERVAL overrules it
    #[arg(long, default_value = "5m", value_parser = parse_duration_flag, value_name = "DURATION")]
    reporting_interval: Duration,

    /// How many ResourceSets are reconciled at once
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    concurrent: u16,
    /// The ServiceAccount of a ResourceSet that names none; DEFAULT_SERVICE_ACCOUNT overrules it [default: the operator's own]
    #[arg(long, value_name = "NAME")]
    default_service_account: Option<String>,
    /// The ServiceAccount whose cloud identity an input provider has if it names none; DEFAULT_WORKLOAD_IDENTITY_SERVICE_ACCOUNT overrules it [default: the operator's own]
    #[arg(long, value_name = "NAME")]
    default_workload_identity_service_account: Option<String>,
    /// The newer name of the flag above.
    #[arg(long, hide = true)]
    default_object_identity_service_account: Option<String>,
    /// How often a ResourceSet looks at a dependency that is not ready
    #[arg(long, default_value = "5s", value_parser = parse_duration_flag, value_name = "DURATION")]
    requeue_dependency: Duration,
    /// The ConfigMaps and Secrets whose changes reach ResourceSets at once [default: reconcile.fluxcd.io/watch=Enabled]
    #[arg(long, value_name = "SELECTOR")]
    watch_configs_label_selector: Option<String>,
    #[command(flatten)]
    flags: Flags,

    #[command(flatten)]
    web: web::Web,

    #[command(flatten)]
    _ignored: Ignored,
}

/// Flags of ControlPlane's operator for what this one does not have or need. They are accepted so
/// that its Deployments keep working.
#[derive(Args)]
struct Ignored {
    #[arg(long, hide = true)]
    spiffe_broker_endpoint: Option<String>,
    #[arg(long, hide = true)]
    spiffe_broker_id: Vec<String>,
    #[arg(long, hide = true)]
    token_cache_max_size: Option<String>,
    #[arg(long, hide = true)]
    token_cache_max_duration: Option<String>,
}

impl Arguments {
    pub async fn run(self, target: Target) -> anyhow::Result<()> {
        let namespace =
            target.namespace.or_else(|| variable("RUNTIME_NAMESPACE")).unwrap_or_else(|| DEFAULT_NAMESPACE.into());
        ensure!(is_dns_label(&namespace), "RUNTIME_NAMESPACE: {namespace:?} is not the name of a namespace");

        let mut options = Options::new(self.flags, namespace, self.storage_path);
        options.reporting_interval = match variable("REPORTING_INTERVAL") {
            Some(text) => parse_duration_flag(&text).map_err(|problem| anyhow!("REPORTING_INTERVAL: {problem}"))?,
            None => self.reporting_interval,
        };
        options.override_managers = self.override_manager;
        options
            .override_managers
            .extend(variable("OVERRIDE_MANAGERS").unwrap_or_default().split(',').map(|name| name.trim().to_owned()));
        options.override_managers.retain(|name| !name.is_empty());
        let own_server = variable("KUBERNETES_SERVICE_HOST")
            .zip(variable("KUBERNETES_SERVICE_PORT").and_then(|port| port.parse().ok()));
        options.api_server = own_server.map(|(host, port)| ApiServer { host, port });
        options.notifications = match (variable("NOTIFICATION_CONTROLLER_ADDRESS"), variable("NOTIFICATIONS_DISABLED"))
        {
            (Some(address), _) => Notifications::To(address),
            (None, Some(disabled)) if disabled != "false" => Notifications::Off,
            _ => Notifications::Derived,
        };

        let mut for_sets = flux_operator_resourceset::Options::new(options.flags.clone());
        (for_sets.concurrency, for_sets.requeue_dependency) = (self.concurrent.max(1), self.requeue_dependency);
        let account = |key, flag: Option<String>| variable(key).or(flag.filter(|name| !name.is_empty()));
        for_sets.default_service_account = account("DEFAULT_SERVICE_ACCOUNT", self.default_service_account);
        for_sets.default_identity_account =
            account("DEFAULT_OBJECT_IDENTITY_SERVICE_ACCOUNT", self.default_object_identity_service_account).or(
                account("DEFAULT_WORKLOAD_IDENTITY_SERVICE_ACCOUNT", self.default_workload_identity_service_account),
            );
        for_sets.namespace.clone_from(&options.namespace);
        for_sets.override_managers.clone_from(&options.override_managers);
        if let Some(labels) = self.watch_configs_label_selector {
            LabelSelector::parse(&labels).map_err(|problem| anyhow!("--watch-configs-label-selector: {problem}"))?;
            for_sets.watched_labels = labels;
        }
        self.web.start(&options, target.connection.clone()).await?;
        if self.web.web_server_only {
            // It takes no Lease, which would keep the operator in its namespace from leading.
            options.flags.enable_leader_election = false;
            let (namespace, idle) = (&options.namespace, |_| std::future::pending());
            return Ok(flux_operator_runtime::run(
                "flux-operator",
                namespace,
                &options.flags,
                target.connection,
                Registry::default(),
                idle,
            )
            .await?);
        }
        Ok(serve(options, for_sets, target.connection).await?)
    }
}

/// Runs every controller, on one cache.
async fn serve(
    options: Options,
    for_sets: flux_operator_resourceset::Options,
    connection: Connection,
) -> Result<(), flux_operator_runtime::Error> {
    let mut registry = Registry::default();
    let instance = flux_operator_controller::serve(options.clone(), &mut registry);
    let sets = flux_operator_resourceset::serve(for_sets, &mut registry);
    let work = async |leader: Leader| {
        let cache = Cache::new(leader.cluster.clone());
        let alerts = Arc::new(flux_operator_controller::alerts_address(&options, &cache));
        tokio::select! {
            never = instance(cache.clone(), leader.clone()) => never,
            never = sets(cache, leader, alerts) => never,
        }
    };
    flux_operator_controller::run_process(&options, connection, registry, work).await
}
