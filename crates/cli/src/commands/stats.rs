//! `stats`.

use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

use crate::target::Target;
use crate::{lookup, terminal};

pub async fn run(target: &Target) -> anyhow::Result<()> {
    let (report, _) = lookup::report(target).await?;
    let row = |reconciler: &Value| {
        let stats = &reconciler["stats"];
        let [running, failing, suspended] =
            ["running", "failing", "suspended"].map(|count| stats[count].as_u64().unwrap_or(0).to_string());
        let storage = stats["totalSize"].as_str().filter(|size| !size.is_empty()).unwrap_or("-");
        [text(&reconciler["kind"]).into(), running, failing, suspended, storage.into()]
    };
    let mut rows = vec![["RECONCILERS", "RUNNING", "FAILING", "SUSPENDED", "STORAGE"].map(String::from)];
    rows.extend(items(&report["spec"]["reconcilers"]).iter().map(row));
    Ok(terminal::print(&terminal::table(&rows))?)
}
