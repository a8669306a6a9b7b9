//! A Helmfile that is being deleted, and has no run under way.

use flux_operator_cluster::Resource;
use flux_operator_manifest::text::some_of;
use flux_operator_runtime::Severity;
use jiff::Timestamp;

use super::{Next, POLL, Pass};
use crate::controller::schedule;
use crate::controller::status::waiting;
use crate::protocol::{Order, Task};

impl Pass<'_> {
    /// Uninstalls or leaves the releases that the status lists, and so needs neither the source's artifact nor the
    /// key.
    pub(super) async fn delete(&mut self) -> Next {
        let (cluster, releases) = (&self.context.cluster, self.status.releases.clone());
        let owned: Vec<_> = releases.iter().filter(|own| !self.has_moved(own)).cloned().collect();
        let mut about = self.object.clone();
        if self.spec.options.prune && !self.spec.suspend && !owned.is_empty() {
            match cluster.collection(Resource::namespaces(), "").get(self.object.namespace()).await? {
                // A namespace that is being deleted accepts no Job and no event, so the event is about the namespace.
                Some(namespace) if namespace.is_terminating() => about = namespace,
                _ => {
                    let inputs = format!("uninstall-{}", self.object.generation().unwrap_or(0));
                    let left = schedule::time_left(&self.spec, &self.status, Timestamp::now());
                    if inputs == self.status.last_attempted_inputs && !self.is_requested() && !left.is_zero() {
                        return Ok(Some(left.min(POLL)));
                    }
                    if let Some(successor) = self.possible_successor().await? {
                        let message = format!(
                            "{successor} may be about to take these releases over, so they stay until it is ready or suspended"
                        );
                        return self.report_blocked(waiting("AwaitingNeighbour", message));
                    }
                    return self
                        .start(Order { task: Task::Uninstall, inputs, releases: owned, ..Order::default() })
                        .await;
                }
            }
        }
        self.remove_jobs(None).await?;
        self.outcome.is_finalized = true;
        if !releases.is_empty() {
            let severity = if about.id().is_namespace() { Severity::Error } else { Severity::Info };
            self.record(
                severity,
                "ReleasesLeft",
                format!(
                    "{} is deleted, and these releases were not uninstalled: {}",
                    self.object.id(),
                    some_of(releases)
                ),
            );
            self.outcome.events_subject = Some(about);
        }
        Ok(None)
    }
}
