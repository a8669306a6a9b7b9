//! `reconcile instance`.

use anyhow::ensure;
use clap::Args;
use flux_operator_api::keys;
use flux_operator_api::v1::is_suspended;
use serde_json::json;

use crate::instance::{Name, Waiting, annotate};
use crate::target::Target;

#[derive(Args)]
pub struct Reconcile {
    #[command(flatten)]
    instance: Name,
    /// Also rewrite every Flux object in its newest API version
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Reconcile {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (session, name) = (target.open().await?, &self.instance.name);
        ensure!(!is_suspended(&session.instance(name).await?), "the instance is suspended; resume it first");
        let now = jiff::Timestamp::now().to_string();
        annotate(&session, name, json!({keys::REQUESTED_AT: now, keys::FORCE_AT: self.force.then_some(&now)})).await?;
        self.waiting.finish(&session, name).await
    }
}
