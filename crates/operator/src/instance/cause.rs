//! Finding out why the root sync is not ready, for the message of `SyncReady`. It runs in the background, because it
//! may take many requests.

use std::time::Duration;

use flux_operator_api::condition::{ConditionDraft, ConditionStatus};
use flux_operator_diagnosis::{CAUSE, Graph, Scope};
use flux_operator_manifest::ObjectId;
use flux_operator_operations::why;
use flux_operator_runtime::isolate;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::context::Context;
use super::health::SUSPENDED;

/// A sync is not ready for a moment in each ordinary pass, and that is not worth a request.
const PATIENCE: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_mins(1);

/// It looks again at intervals for as long as it is kept.
pub struct CauseSearch {
    /// What the sync said of itself when the search began.
    symptom: String,
    found: watch::Receiver<String>,
    task: JoinHandle<()>,
}

impl Drop for CauseSearch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Adds the cause to the condition once it is known, and starts or ends the search.
pub fn explain(
    context: &Context,
    search: &mut Option<CauseSearch>,
    root: Option<ObjectId>,
    sync: Option<&mut ConditionDraft>,
) {
    let Some((root, sync)) =
        root.zip(sync).filter(|(_, sync)| sync.status != ConditionStatus::True && sync.reason != SUSPENDED)
    else {
        *search = None;
        return;
    };
    // A failure's text often holds a time or a port that is new at each try, so only its object and its reason count.
    let symptom = format!("{} {}", sync.reason, sync.message.split(':').next().unwrap_or_default());
    search.take_if(|search| search.symptom != symptom);
    let delay = if sync.status == ConditionStatus::False { Duration::ZERO } else { PATIENCE };
    sync.message += &search.get_or_insert_with(|| CauseSearch::start(context, root, symptom, delay)).found.borrow();
}

impl CauseSearch {
    fn start(context: &Context, root: ObjectId, symptom: String, delay: Duration) -> Self {
        let (cluster, wake, (sender, found)) =
            (context.cluster.clone(), context.wake.clone(), watch::channel(String::new()));
        let task = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            let scope = Scope::Object(root);
            loop {
                if let Some(Ok(report)) = isolate(why::complete(Some(&cluster), Graph::default(), &scope)).await {
                    let cause = report.findings.iter().find(|finding| finding.cause.0.kind != "FluxInstance");
                    let text = cause
                        .map(|one| format!("{CAUSE}{}: {} {}", one.cause.0, one.message, one.fix.replace('\n', " ")));
                    let text = text.unwrap_or_default();
                    if sender.send_replace(text.clone()) != text {
                        wake();
                    }
                }
                tokio::time::sleep(INTERVAL).await;
            }
        });
        Self { symptom, found, task }
    }
}
