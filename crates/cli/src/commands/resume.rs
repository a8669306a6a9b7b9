//! `resume instance`.

use clap::Args;
use flux_operator_api::keys;
use serde_json::json;

use crate::instance::{Name, Waiting, annotate};
use crate::target::Target;

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    instance: Name,
    #[command(flatten)]
    waiting: Waiting,
}

impl Resume {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (session, name) = (target.open().await?, &self.instance.name);
        annotate(&session, name, json!({keys::RECONCILE: null, keys::REQUESTED_AT: jiff::Timestamp::now()})).await?;
        self.waiting.finish(&session, name).await
    }
}
