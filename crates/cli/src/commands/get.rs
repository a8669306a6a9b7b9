//! `get`.

use anyhow::ensure;
use clap::{ArgAction, Subcommand};
use flux_operator_api::condition::READY;
use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_api::set::ResourceSet;
use flux_operator_api::v1::{FluxInstance, is_suspended};
use flux_operator_cluster::{Cluster, Resource};
use flux_operator_controller::presence;
use flux_operator_diagnosis::Scope;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_operations::why;
use serde_json::json;

use super::sets::List;
use crate::instance::NO_OPERATOR;
use crate::lookup::list;
use crate::output::Format;
use crate::target::Target;
use crate::terminal;

const HINT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(Subcommand)]
pub enum Get {
    /// List FluxInstances and their state
    #[command(
        alias = "instances",
        alias = "fluxinstance",
        after_help = "Examples:
  flux-operator get instance
  flux-operator get instance flux -n flux-system -o yaml"
    )]
    Instance {
        /// Only the instance with this name
        name: Option<String>,
        /// Look in every namespace [default: true, unless -n is given]
        #[arg(short = 'A', long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        all_namespaces: Option<bool>,
        /// Print the objects in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// List the shards, with their versions, namespaces, objects and failures
    #[command(alias = "shard", after_help = "Example:\n  flux-operator get shards -o json")]
    Shards {
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// List ResourceSets and their state
    #[command(visible_alias = "rset", alias = "resourcesets", after_help = "Example:\n  flux-operator get rset -A")]
    Resourceset(List),
    /// List input providers and their state
    #[command(visible_alias = "rsip", aliases = ["inputproviders", "resourcesetinputprovider", "resourcesetinputproviders"])]
    #[command(after_help = "Example:\n  flux-operator get rsip -n apps")]
    Inputprovider(List),
    /// List the objects of Flux and the operator, and their state
    #[command(visible_alias = "resources", after_help = "Example:\n  flux-operator get all -A --ready-status False")]
    All(super::all::Get),
}

impl Get {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (name, all_namespaces, output) = match self {
            Self::Instance { name, all_namespaces, output } => (name, all_namespaces, output),
            Self::All(all) => return all.run(target).await,
            Self::Shards { output } => return super::shards::show(target, output).await,
            Self::Resourceset(list) => return list.run(Resource::of::<ResourceSet>(), target).await,
            Self::Inputprovider(list) => return list.run(Resource::of::<ResourceSetInputProvider>(), target).await,
        };
        let session = target.open().await?;
        let namespace = if all_namespaces.unwrap_or(target.namespace.is_none()) { "" } else { &session.namespace };
        let mut instances = list(&session, Resource::of::<FluxInstance>(), namespace).await?;
        instances.retain(|instance| name.as_ref().is_none_or(|name| name == instance.name()));
        ensure!(
            !instances.is_empty() || (name.is_none() && output.is_some()),
            "there is no FluxInstance {}in {}",
            name.map(|name| name + " ").unwrap_or_default(),
            if namespace.is_empty() { "any namespace" } else { namespace }
        );
        let mut rows = vec![["NAMESPACE", "NAME", "VERSION", "READY", "MESSAGE"].map(String::from)];
        for instance in &instances {
            let is_unattended = presence::is_absent(&session.cluster, instance.namespace()).await;
            if is_unattended && output.is_some() {
                terminal::warning(&format!("{}: {NO_OPERATOR}", instance.namespace()));
            }
            rows.push(row(instance, is_unattended));
        }
        match (output, instances.as_slice()) {
            (Some(format), [instance]) if name.is_some() => format.print(instance),
            (Some(format), _) => format.print(&json!({"apiVersion": "v1", "kind": "List", "items": instances})),
            (None, _) => {
                terminal::print(&terminal::table(&rows))?;
                warn_of_failures(&session.cluster).await;
                Ok(())
            }
        }
    }
}

/// A Ready instance says nothing of what Flux deploys. This is only a hint, so it gives up soon and in silence.
async fn warn_of_failures(cluster: &Cluster) {
    let Ok(Ok((report, _))) = tokio::time::timeout(HINT_TIMEOUT, why::ask(cluster, &Scope::All)).await else { return };
    let mut causes = report
        .findings
        .iter()
        .filter(|finding| finding.reason != "Suspended" && finding.cause.0.kind != "FluxInstance");
    if let Some(first) = causes.next() {
        let others =
            Some(causes.count()).filter(|count| *count > 0).map_or(String::new(), |count| format!(" and {count} more"));
        terminal::warning(&format!(
            "Flux objects are failing, because of {}{others}; run flux-operator why -A",
            first.cause.0
        ));
    }
}

fn row(instance: &Object, is_unattended: bool) -> [String; 5] {
    let (ready, message) =
        instance.condition(READY).map_or(("Unknown", ""), |ready| (text(&ready["status"]), text(&ready["message"])));
    let stale = format!("{NO_OPERATOR}. It last said: {message}");
    let (ready, message) = if is_unattended { ("Unknown", stale.as_str()) } else { (ready, message) };
    let version = text(&instance["status"]["lastAppliedRevision"]).split('@').next().unwrap_or_default();
    [instance.namespace(), instance.name(), version, if is_suspended(instance) { "Suspended" } else { ready }, message]
        .map(String::from)
}
