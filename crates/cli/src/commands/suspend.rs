//! `suspend instance`.

use clap::Args;
use flux_operator_api::keys;
use serde_json::json;

use crate::instance::{Name, annotate};
use crate::target::Target;
use crate::terminal;

#[derive(Args)]
pub struct Suspend {
    #[command(flatten)]
    instance: Name,
}

impl Suspend {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        annotate(&target.open().await?, &self.instance.name, json!({keys::RECONCILE: "disabled"})).await?;
        terminal::done("Suspended. Flux runs on, and nothing of it is changed or repaired");
        Ok(())
    }
}
