//! `export`.

use clap::Subcommand;

use crate::lookup::report;
use crate::output::Format;
use crate::target::Target;

#[derive(Subcommand)]
pub enum Export {
    /// Print the FluxReport
    #[command(after_help = "Example:\n  flux-operator export report -o json")]
    Report {
        #[arg(short, long, default_value = "yaml")]
        output: Format,
    },
}

impl Export {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let Self::Report { output } = self;
        output.print(&*report(target).await?)
    }
}
