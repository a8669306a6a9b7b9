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
mod setup;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Show the instance or its shards
    #[command(subcommand)]
    Get(get::Get),
    /// Print the report or the instance
    #[command(subcommand)]
    Export(export::Export),
    /// Ask for a reconciliation now
    #[command(subcommand, after_help = "Example:\n  flux-operator reconcile instance flux --force")]
    Reconcile(Noun<reconcile::Reconcile>),
    /// Stop the operator from changing Flux
    #[command(subcommand, after_help = "Example:\n  flux-operator suspend instance flux")]
    Suspend(Noun<Name>),
    /// Let the operator change Flux again
    #[command(subcommand, after_help = "Example:\n  flux-operator resume instance flux")]
    Resume(Noun<resume::Resume>),
    /// Wait until the instance is ready
    #[command(subcommand, after_help = "Example:\n  flux-operator wait instance flux --timeout 5m")]
    Wait(Noun<Name>),
    /// Delete the instance, and what its deletion policy says
    #[command(subcommand, after_help = "Example:\n  flux-operator delete instance flux --with-suspend")]
    Delete(Noun<delete::Delete>),
    /// Once the operator is removed: finish the instance's deletion, or let it be deleted without one
    #[command(subcommand, after_help = "Example:\n  flux-operator detach instance flux")]
    Detach(Noun<Name>),
    /// Show what the operator would do with a FluxInstance; it writes nothing
    #[command(
        subcommand,
        after_help = "Example:\n  flux-operator diff instance -f flux.yaml\n\nIt exits with 0 if nothing would change, with 1 if something would, and with 2 on an error."
    )]
    Diff(Noun<diff::Diff>),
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
        Some(Verb::Reconcile(Noun::Instance(verb))) => verb.run(&target).await,
        Some(Verb::Suspend(Noun::Instance(name))) => suspend::run(name, &target).await,
        Some(Verb::Resume(Noun::Instance(verb))) => verb.run(&target).await,
        Some(Verb::Wait(Noun::Instance(name))) => wait::run(name, &target).await,
        Some(Verb::Delete(Noun::Instance(verb))) => verb.run(&target).await,
        Some(Verb::Detach(Noun::Instance(name))) => detach::run(name, &target).await,
        Some(Verb::Version(verb)) => verb.run(&target).await,
        Some(Verb::Completion { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "flux-operator", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
        Some(Verb::Diff(Noun::Instance(verb))) => return verb.run(&target).await,
        Some(Verb::Adopt(verb)) => return verb.run(&target).await,
        Some(Verb::Build(verb)) => verb.run(&target).await,
        Some(Verb::Distribution(verb)) => verb.run(&target).await,
    }?;
    Ok(ExitCode::SUCCESS)
}
