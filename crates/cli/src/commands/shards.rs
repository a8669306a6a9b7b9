//! `get shards`.

use anyhow::ensure;
use flux_operator_controller::shards::ShardCounter;
use flux_operator_manifest::text::some_of;
use serde_json::{Value, json};

use crate::output::Format;
use crate::target::Target;
use crate::terminal;

/// Prints the shards. It counts their objects itself, because the instance's status may be out of date.
pub async fn show(target: &Target, output: Option<Format>) -> anyhow::Result<()> {
    let session = target.open().await?;
    session.instance(flux_operator_api::NAME).await?;
    let report = ShardCounter::take(&session.cluster, &session.namespace).await?;
    ensure!(!report.shards.is_empty(), "the instance in {} has no controllers yet", session.namespace);
    let mut rows = vec![["NAME", "VERSION", "READY", "OBJECTS", "FAILING", "NAMESPACES"].map(String::from)];
    let mut list: Vec<Value> = Vec::new();
    for ((name, shard), counts) in report.layout.shards.iter().zip(report.shards.values()) {
        let version = shard.version.as_ref().map(|version| format!("v{version}")).unwrap_or_default();
        list.push(json!({
            "name": name,
            "version": version,
            "ready": counts.is_ready,
            "components": Vec::from_iter(shard.controllers.keys()),
            "namespaces": counts.namespaces,
            "objects": counts.objects,
            "failing": counts.failing,
        }));
        let ready = if counts.is_ready { "True" } else { "False" };
        rows.push([
            name.clone(),
            version,
            ready.into(),
            counts.objects.to_string(),
            counts.failing.to_string(),
            some_of(&counts.namespaces),
        ]);
    }
    match output {
        Some(format) => format.print(&list.into())?,
        None => terminal::print(&terminal::table(&rows))?,
    }
    report.stranded_examples.iter().for_each(|object| terminal::warning(&format!("no controller reconciles {object}")));
    report.broken_references.iter().for_each(|pair| terminal::warning(&format!("{pair}, and they must share a shard")));
    report
        .ignored_namespaces
        .iter()
        .for_each(|name| terminal::warning(&format!("the label has no effect on the namespace {name}")));
    Ok(())
}
