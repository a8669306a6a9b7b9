//! `flux-operator`: the operator when run with no verb, and its command line otherwise.

mod commands;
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
mod target;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Show the instance, its shards, ResourceSets or input providers
    #[command(subcommand)]
    Get(get::Get),
    /// Print the report or the instance
    #[command(subcommand)]
    Export(export::Export),
    /// Ask for a reconciliation now
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator reconcile instance flux --force\n  flux-operator reconcile rset tenants -n apps"
    )]
    Reconcile(AnyNoun<reconcile::Reconcile, sets::Reconcile>),
    /// Stop the operator from acting on an object
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator suspend instance flux\n  flux-operator suspend rset tenants -n apps"
    )]
    Suspend(AnyNoun<Name, sets::Named>),
    /// Let the operator act on an object again
    #[command(
        subcommand,
        after_help = "Examples:\n  flux-operator resume instance flux\n  flux-operator resume rset tenants -n apps"
    )]
    Resume(AnyNoun<resume::Resume, sets::Resume>),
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
    Diff(SetNoun<diff::Diff, diff_set::Diff>),
    /// Bring a running Flux, Helm release or application under management
    #[command(subcommand)]
    Adopt(adopt::Verb),
    /// Render objects without a cluster
    #[command(subcommand)]
    Build(build::Verb),
    /// Make and publish a set of Flux releases
    #[command(subcommand)]
    Distribution(distribution::Verb),
    /// Print the versions of this program, the operator and Flux
    Version(version::Version),
    /// Print a completion script
    #[command(after_help = "Example:\n  source <(flux-operator completion bash)")]
    Completion { shell: clap_complete::Shell },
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
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    // `diff` and `adopt check` exit with 1 to report a finding, so their errors exit with 2.
    let failure = if matches!(cli.verb, Some(Verb::Diff(_) | Verb::Adopt(adopt::Verb::Check { .. }))) { 2 } else { 1 };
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
        Some(Verb::Reconcile(noun)) => noun.run(&target, reconcile::Reconcile::run, sets::Reconcile::run).await,
        Some(Verb::Suspend(noun)) => noun.run(&target, suspend::run, sets::suspend).await,
        Some(Verb::Resume(noun)) => noun.run(&target, resume::Resume::run, sets::Resume::run).await,
        Some(Verb::Wait(noun)) => noun.run(&target, wait::run, sets::wait).await,
        Some(Verb::Delete(noun)) => noun.run(&target, delete::Delete::run, sets::Delete::run).await,
        Some(Verb::Detach(Noun::Instance(name))) => detach::run(name, &target).await,
        Some(Verb::Version(verb)) => verb.run(&target).await,
        Some(Verb::Completion { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "flux-operator", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
        Some(Verb::Diff(SetNoun::Instance(verb))) => return verb.run(&target).await,
        Some(Verb::Diff(SetNoun::Resourceset(verb))) => return verb.run(&target).await,
        Some(Verb::Adopt(verb)) => return verb.run(&target).await,
        Some(Verb::Build(verb)) => verb.run(&target).await,
        Some(Verb::Distribution(verb)) => verb.run(&target).await,
    }?;
    Ok(ExitCode::SUCCESS)
}
