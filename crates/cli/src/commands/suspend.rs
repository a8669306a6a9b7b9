//! `suspend instance`.

use flux_operator_api::keys;
use serde_json::json;

use crate::instance::{Name, annotate};
use crate::target::Target;
use crate::terminal;

pub async fn run(instance: Name, target: &Target) -> anyhow::Result<()> {
    annotate(&target.open().await?, &instance.name, json!({keys::RECONCILE: "disabled"})).await?;
    terminal::done("Suspended. Flux runs on, and nothing of it is changed or repaired");
    Ok(())
}
