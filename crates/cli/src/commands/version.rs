//! `version`.

use clap::Args;
use flux_operator_api::report::Operator;
use flux_operator_manifest::{Object, tree};
use serde_json::json;

use crate::lookup::report;
use crate::output::Format;
use crate::target::Target;

#[derive(Args)]
#[command(after_help = "Example:\n  flux-operator version --client")]
pub struct Version {
    /// Do not ask the cluster
    #[arg(long)]
    client: bool,
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Version {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let mut versions = json!({"client": Operator::this().version});
        let report = if self.client { Ok(<(Object, bool)>::default()) } else { report(target).await };
        for (key, section) in [("server", "operator"), ("distribution", "distribution")] {
            if let Ok((report, has_operator)) = &report
                && let Some(version) =
                    report["spec"][section]["version"].as_str().filter(|_| *has_operator || key != "server")
            {
                tree::set(&mut versions, &[], key, version);
            }
        }
        self.output.print(&versions)?;
        report.map(drop)
    }
}
