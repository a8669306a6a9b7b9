//! Waiting for the API server to serve a new CRD.

use std::time::{Duration, Instant};

use flux_operator_cluster::{Collection, Patch};
use flux_operator_manifest::Object;
use serde_json::{Value, json};

use crate::{Cause, crd};

/// The time after which a CRD should be established. With several API servers, that is delayed by five seconds.
const OVERDUE: Duration = Duration::from_secs(7);
/// The longest wait for a CRD. It is short because repairs wait behind it, and the failure is retried.
const TIMEOUT: Duration = Duration::from_secs(20);
const TOUCH_ANNOTATION: &str = "fluxcd.controlplane.io/establish";

pub(crate) async fn wait(crds: &Collection<'_>, name: &str) -> Result<Object, Cause> {
    let (started, mut pause, mut is_touched) = (Instant::now(), Duration::from_millis(25), false);
    loop {
        let found = crds.get(name).await?.ok_or(Cause::NotEstablished)?;
        if crd::is_established(&found) {
            return Ok(found);
        }
        if started.elapsed() > TIMEOUT || found.has_condition("NamesAccepted", "False") {
            return Err(Cause::NotEstablished);
        }
        // The API server establishes a CRD when it sees it change. If it restarts in between, it
        // looks again only after minutes.
        if started.elapsed() > OVERDUE && !std::mem::replace(&mut is_touched, true) {
            for value in [Value::from("overdue"), Value::Null] {
                crds.patch(name, Patch::Merge(json!({"metadata": {"annotations": {TOUCH_ANNOTATION: value}}}))).await?;
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 3 / 2).min(Duration::from_secs(1));
    }
}
