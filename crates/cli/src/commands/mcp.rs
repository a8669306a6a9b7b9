//! `mcp`.

use std::time::Duration;

use anyhow::ensure;
use clap::{ArgAction, Args, Subcommand};
use flux_operator_manifest::names::is_dns_label;
use flux_operator_mcp::Options;
use flux_operator_runtime::parse_duration_flag;

use crate::target::Target;

#[derive(Args)]
#[command(after_help = "Examples:\n  flux-operator mcp\n  flux-operator mcp --read-only=false --context staging")]
pub struct Mcp {
    #[command(subcommand)]
    serve: Option<Serve>,
    /// Offer no tool that reconciles, suspends or resumes
    #[arg(long, global = true, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "true", default_missing_value = "true")]
    read_only: bool,
    /// Secrets are always masked, so only true is accepted
    #[arg(long, global = true, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "true", default_missing_value = "true")]
    mask_secrets: bool,
    /// How the client connects; only stdio is accepted
    #[arg(long, global = true, default_value = "stdio")]
    transport: String,
    // It goes with the other transports, whose refusal says more than that of an unknown flag would.
    #[arg(long, global = true, hide = true)]
    port: Option<u16>,
    /// How long one call of a tool may take [default: 1m]
    #[arg(long, global = true, value_parser = parse_duration_flag, value_name = "DURATION")]
    timeout: Option<Duration>,
}

#[derive(Subcommand)]
enum Serve {
    /// The same as no command
    #[command(after_help = "Example:\n  flux-operator mcp serve --read-only=false")]
    Serve,
}

impl Mcp {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        ensure!(self.transport == "stdio", "--transport must be stdio; have the client start flux-operator mcp itself");
        ensure!(self.mask_secrets, "--mask-secrets=false is refused: secrets are always masked; read one with kubectl");
        ensure!(target.namespace.as_deref().is_none_or(is_dns_label), "-n must be the name of a namespace");
        let mut options = Options::default();
        options.connection = target.connection.clone();
        options.is_read_only = self.read_only;
        options.namespace = target.namespace.clone();
        options.timeout = self.timeout.unwrap_or(options.timeout);
        flux_operator_mcp::serve(options).await
    }
}
