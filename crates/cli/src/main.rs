//! `flux-operator`: the operator when run with no verb, and its command line otherwise.

mod build;
mod distribution;
mod input;
mod operator;
mod registry;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "flux-operator", version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(about = "Installs, configures, upgrades and removes Flux CD. With no command, runs the operator.")]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    operator: operator::Arguments,
}

#[derive(Subcommand)]
enum Verb {
    /// Render objects without a cluster
    #[command(subcommand)]
    Build(build::Verb),
    /// Make and publish a set of Flux releases
    #[command(subcommand)]
    Distribution(distribution::Verb),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // One thread is plenty for work that waits on servers, and keeps memory low.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(run(cli));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.verb {
        None => cli.operator.run().await,
        Some(Verb::Build(verb)) => verb.run().await,
        Some(Verb::Distribution(verb)) => verb.run().await,
    }?;
    Ok(ExitCode::SUCCESS)
}
