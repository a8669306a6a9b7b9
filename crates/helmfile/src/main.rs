//! `flux-helmfile`: the controller when run with no verb.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use flux_helmfile::{controller, plugins, runner, shim};

#[derive(Parser)]
#[command(
    name = "flux-helmfile",
    version,
    subcommand_negates_reqs = true,
    args_override_self = true,
    about = "Runs Helmfiles from Flux sources."
)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    controller: Option<controller::Options>,
    #[command(flatten)]
    flags: flux_operator_runtime::Flags,
    #[command(flatten)]
    connection: flux_operator_cluster::Connection,
}

#[derive(Subcommand)]
enum Verb {
    /// Do one run; the controller's Jobs call this
    Run,
    /// Stand in for a Helm plugin; helmfile calls this
    Plugin {
        name: plugins::Plugin,
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    let work = async {
        if let Some(arguments) = shim::arguments() {
            return shim::run(arguments).await;
        }
        let cli = Cli::parse();
        match (cli.verb, cli.controller) {
            (Some(Verb::Run), _) => runner::run().await,
            (Some(Verb::Plugin { name, arguments }), _) => name.run(&arguments).await,
            (None, Some(options)) => {
                controller::run(options, cli.flags, cli.connection).await.map(|()| ExitCode::SUCCESS)
            }
            (None, None) => anyhow::bail!("--runner-image is required"),
        }
    };
    flux_operator_runtime::block_on(work).unwrap_or_else(|error: anyhow::Error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
