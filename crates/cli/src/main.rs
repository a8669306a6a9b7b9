//! `flux-operator`: the operator when run with no verb, and its command line otherwise.

mod commands;
mod findings;
mod input;
mod installation;
mod instance;
mod lookup;
mod operator;
mod output;
mod ownership;
mod registry;
mod set_file;
mod setup;
mod subject;
mod switches;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::left_out::LeftOut;
use crate::commands::resource::OrResource;
use crate::commands::sets::{self, AnyNoun, SetNoun};
use crate::commands::*;
use crate::instance::{Name, Noun};

#[derive(Parser)]
#[command(name = "flux-operator", version, args_override_self = true)]
#[command(about = "Installs, configures, upgrades and removes Flux CD. With no command, runs the operator.")]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    operator: operator::Arguments,
    #[command(flatten)]
    target: target::Target,
}

#[derive(Subcommand)]
enum Verb {
    /// Install the operator and a FluxInstance, and wait for Flux
    Install(Box<install::Install>),
    /// Remove Flux and the operator; deployed workloads stay
    Uninstall(uninstall::Uninstall),
    /// Show the instance, its shards, ResourceSets, input providers or all of Flux's objects
    #[command(subcommand)]
    Get(get::Get),
    /// Say why a deployment is stuck: the root causes, what they block, and the fix
    Why(why::Why),
    /// Show which Flux object manages an object, and from which source
    Trace(trace::Trace),
    /// Show what an object has applied, and what those objects have applied in turn
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator tree ks flux-system -n flux-system\n  flux-operator tree rset tenants -n apps"
    )]
    Tree(tree::Tree),
    /// Count Flux's objects by kind, from the report
    #[command(after_help = "Example:\n  flux-operator stats")]
    Stats,
    /// Create or update a Secret
    #[command(subcommand)]
    Create(create::Create),
    /// Mend the managed fields of objects
    #[command(subcommand)]
    Migrate(migrate::Migrate),
    /// Print the report, the instance or a Flux object
    #[command(subcommand)]
    Export(export::Export),
    /// Ask for a reconciliation now
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator reconcile instance flux --force\n  flux-operator reconcile rset tenants -n apps\n  flux-operator reconcile resource hr/web -n shop"
    )]
    Reconcile(ReconcileNoun),
    /// Stop an object's controller from acting on it
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator suspend instance flux\n  flux-operator suspend rset tenants -n apps\n  flux-operator suspend resource hr/web -n shop"
    )]
    Suspend(OrResource<AnyNoun<Name, sets::Named>, resource::Suspend>),
    /// Let an object's controller act on it again
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator resume instance flux\n  flux-operator resume rset tenants -n apps\n  flux-operator resume resource hr/web -n shop"
    )]
    Resume(OrResource<AnyNoun<resume::Resume, sets::Resume>, resource::Resume>),
    /// Wait until an object is ready
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator wait instance flux --timeout 5m\n  flux-operator wait rset tenants -n apps"
    )]
    Wait(AnyNoun<Name, sets::Named>),
    /// Delete an object, and what it has made unless it is told to keep that
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator delete instance flux --with-suspend\n  flux-operator delete rset tenants -n apps"
    )]
    Delete(AnyNoun<delete::Delete, sets::Delete>),
    /// Once the operator is removed: finish the instance's deletion, or let it be deleted without one
    #[command(subcommand, after_help = "Example:\n  flux-operator detach instance flux")]
    Detach(Noun<Name>),
    /// Show what the operator would do with a FluxInstance or a ResourceSet; it writes nothing
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator diff instance -f flux.yaml\n  flux-operator diff rset -f tenants.yaml\n\nIt exits with 0 if nothing would change, with 1 if something would, and with 2 on an error."
    )]
    Diff(DiffNoun),
    /// Bring a running Flux, Helm release or application under management
    #[command(subcommand)]
    Adopt(adopt::Verb),
    /// Render objects without a cluster
    #[command(subcommand)]
    Build(build::Verb),
    /// Make and publish a set of Flux releases
    #[command(subcommand)]
    Distribution(distribution::Verb),
    /// Fill the registry of an air gap
    #[command(subcommand)]
    Distro(mirror::Distro),
    /// Serve an AI assistant over the Model Context Protocol, on standard input and output
    Mcp(mcp::Mcp),
    /// Print the versions of this program, the operator and Flux
    Version(version::Version),
    /// Print a completion script
    #[command(after_help = "Example:\n  source <(flux-operator completion bash)")]
    Completion {
        shell: clap_complete::Shell,
    },
    Skills(LeftOut),
    Patch(LeftOut),
    Debug(LeftOut),
}

#[derive(Subcommand)]
enum ReconcileNoun {
    #[command(flatten)]
    One(OrResource<AnyNoun<reconcile::Reconcile, sets::Reconcile>, resource::Reconcile>),
    /// Ask for a reconciliation of every object of a kind, and do not wait
    #[command(
        visible_alias = "resources",
        after_help = "Example:\n  flux-operator reconcile all --kind hr -A --ready-status False"
    )]
    All(all::Reconcile),
}

#[derive(Subcommand)]
enum DiffNoun {
    #[command(flatten)]
    Live(SetNoun<diff::Diff, diff_set::Diff>),
    /// Print the JSON patch from one file to another, but for metadata and status
    #[command(
        after_help = "Example:\n  flux-operator diff yaml old.yaml new.yaml\n\nIt exits with 0 whether or not they differ."
    )]
    Yaml(diff_yaml::Diff),
}

/// The command line, in which each noun without a text of its own has that of its verb.
fn command() -> clap::Command {
    Cli::command().mut_subcommands(|verb| {
        let (about, examples) = (verb.get_about().cloned(), verb.get_after_help().cloned());
        verb.mut_subcommands(|noun| match (noun.get_after_help(), &about, &examples) {
            (None, Some(about), Some(examples)) => noun.about(about.clone()).after_help(examples.clone()),
            _ => noun,
        })
    })
}

fn main() -> ExitCode {
    let matches = switches::parse(command(), std::env::args_os().collect());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // `diff`, `why` and `adopt check` exit with 1 to report a finding, so their errors exit with 2.
    let failure = if matches!(
        cli.verb,
        Some(Verb::Diff(DiffNoun::Live(_)) | Verb::Why(_) | Verb::Adopt(adopt::Verb::Check { .. }))
    ) {
        2
    } else {
        1
    };
    flux_operator_runtime::block_on(run(cli)).unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        ExitCode::from(failure)
    })
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let target = cli.target;
    match cli.verb {
        None => cli.operator.run(target).await,
        Some(Verb::Install(verb)) => verb.run(&target).await,
        Some(Verb::Uninstall(verb)) => verb.run(&target).await,
        Some(Verb::Get(verb)) => verb.run(&target).await,
        Some(Verb::Export(verb)) => verb.run(&target).await,
        Some(Verb::Reconcile(ReconcileNoun::All(verb))) => verb.run(&target).await,
        Some(Verb::Reconcile(ReconcileNoun::One(OrResource::Resource(verb)))) => verb.run(&target).await,
        Some(Verb::Reconcile(ReconcileNoun::One(OrResource::Other(noun)))) => {
            noun.run(&target, reconcile::Reconcile::run, sets::Reconcile::run).await
        }
        Some(Verb::Suspend(OrResource::Resource(verb))) => verb.run(&target).await,
        Some(Verb::Suspend(OrResource::Other(noun))) => noun.run(&target, suspend::run, sets::suspend).await,
        Some(Verb::Resume(OrResource::Resource(verb))) => verb.run(&target).await,
        Some(Verb::Resume(OrResource::Other(noun))) => noun.run(&target, resume::Resume::run, sets::Resume::run).await,
        Some(Verb::Wait(noun)) => noun.run(&target, wait::run, sets::wait).await,
        Some(Verb::Delete(noun)) => noun.run(&target, delete::Delete::run, sets::Delete::run).await,
        Some(Verb::Detach(Noun::Instance(name))) => detach::run(name, &target).await,
        Some(Verb::Version(verb)) => verb.run(&target).await,
        Some(Verb::Completion { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "flux-operator", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
        Some(Verb::Diff(DiffNoun::Live(SetNoun::Instance(verb)))) => return verb.run(&target).await,
        Some(Verb::Diff(DiffNoun::Live(SetNoun::Resourceset(verb)))) => return verb.run(&target).await,
        Some(Verb::Why(verb)) => return verb.run(&target).await,
        Some(Verb::Adopt(verb)) => return verb.run(&target).await,
        Some(Verb::Build(verb)) => verb.run(&target).await,
        Some(Verb::Distribution(verb)) => verb.run(&target).await,
        Some(Verb::Diff(DiffNoun::Yaml(verb))) => verb.run(),
        Some(Verb::Mcp(verb)) => verb.run(&target).await,
        Some(Verb::Trace(verb)) => verb.run(&target).await,
        Some(Verb::Tree(verb)) => verb.run(&target).await,
        Some(Verb::Stats) => stats::run(&target).await,
        Some(Verb::Create(verb)) => verb.run(&target).await,
        Some(Verb::Migrate(verb)) => verb.run(&target).await,
        Some(Verb::Distro(verb)) => verb.run().await,
        Some(Verb::Skills(_)) => anyhow::bail!(left_out::SKILLS),
        Some(Verb::Patch(_)) => anyhow::bail!(left_out::PATCH),
        Some(Verb::Debug(_)) => anyhow::bail!(left_out::DEBUG),
    }?;
    Ok(ExitCode::SUCCESS)
}
