//! `delete instance`.

use clap::Args;
use flux_operator_api::keys;
use flux_operator_api::v1::{DeletionPolicy, deletion_policy};
use serde_json::json;

use crate::instance::{Name, Waiting, annotate, consequence, delete};
use crate::target::Target;
use crate::terminal;

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    instance: Name,
    /// Suspend the instance first, so that Flux keeps running
    #[arg(long)]
    with_suspend: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Delete {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (session, name) = (target.open().await?, &self.instance.name);
        let instance = session.instance(name).await?;
        let policy = if self.with_suspend { DeletionPolicy::Orphan } else { deletion_policy(&instance)? };
        terminal::confirm(&format!("Delete the instance in {}? {}", session.namespace, consequence(policy)), self.yes)?;
        if self.with_suspend {
            annotate(&session, name, json!({keys::RECONCILE: "disabled"})).await?;
        }
        delete(&session, &instance, self.waiting.wait).await
    }
}
