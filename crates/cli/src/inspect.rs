//! The verbs that only read: get, export and version.

use anyhow::{Context, ensure};
use clap::{ArgAction, Args, Subcommand, ValueEnum};
use flux_operator_api::condition::READY;
use flux_operator_api::instance::is_suspended;
use flux_operator_api::report::{FluxReport, Operator};
use flux_operator_api::{FluxInstance, NAME};
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::{Object, yaml};
use serde_json::{Value, json};

use crate::target::{Session, Target};
use crate::terminal;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn print(self, value: &Value) -> anyhow::Result<()> {
        Ok(terminal::print(&match self {
            Self::Yaml => yaml::print(value)?,
            Self::Json => format!("{value:#}\n"),
        })?)
    }
}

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
}

#[derive(Subcommand)]
pub enum Export {
    /// Print the FluxReport
    #[command(after_help = "Example:\n  flux-operator export report -o json")]
    Report {
        #[arg(short, long, default_value = "yaml")]
        output: Format,
    },
}

#[derive(Args)]
#[command(after_help = "Example:\n  flux-operator version --client")]
pub struct Version {
    /// Do not ask the cluster
    #[arg(long)]
    client: bool,
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Get {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (name, all_namespaces, output) = match self {
            Self::Instance { name, all_namespaces, output } => (name, all_namespaces, output),
            Self::Shards { output } => return crate::shards::show(target, output).await,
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
        match (output, instances.as_slice()) {
            (Some(format), [instance]) if name.is_some() => format.print(instance),
            (Some(format), _) => format.print(&json!({"apiVersion": "v1", "kind": "List", "items": instances})),
            (None, _) => {
                let heading = ["NAMESPACE", "NAME", "VERSION", "READY", "MESSAGE"].map(String::from);
                Ok(terminal::print(&terminal::table(
                    &[heading].into_iter().chain(instances.iter().map(row)).collect::<Vec<_>>(),
                ))?)
            }
        }
    }
}

fn row(instance: &Object) -> [String; 5] {
    let (ready, message) =
        instance.condition(READY).map_or(("Unknown", ""), |ready| (text(&ready["status"]), text(&ready["message"])));
    let version = text(&instance["status"]["lastAppliedRevision"]).split('@').next().unwrap_or_default();
    [instance.namespace(), instance.name(), version, if is_suspended(instance) { "Suspended" } else { ready }, message]
        .map(String::from)
}

impl Export {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let Self::Report { output } = self;
        output.print(&*report(target).await?)
    }
}

impl Version {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let mut versions = json!({"client": Operator::this().version});
        let report = if self.client { Ok(Object::default()) } else { report(target).await };
        for (key, section) in [("server", "operator"), ("distribution", "distribution")] {
            if let Some(version) = report.as_ref().ok().and_then(|report| report["spec"][section]["version"].as_str()) {
                tree::set(&mut versions, &[], key, version);
            }
        }
        self.output.print(&versions)?;
        report.map(drop)
    }
}

async fn report(target: &Target) -> anyhow::Result<Object> {
    let reports =
        list(&target.open().await?, Resource::of::<FluxReport>(), target.namespace.as_deref().unwrap_or_default())
            .await?;
    reports
        .into_iter()
        .find(|report| report.name() == NAME)
        .context("no FluxReport was found; is the operator installed and running?")
}

async fn list(session: &Session, resource: Resource, namespace: &str) -> Result<Vec<Object>, Error> {
    let mut objects = match session.cluster.collection(resource, namespace).list(&Selector::default()).await {
        Err(Error::NotServed(_)) => Vec::new(),
        other => other?,
    };
    objects.iter_mut().for_each(|object| drop(tree::remove(object, "/metadata", "managedFields")));
    Ok(objects)
}
