//! An instance that is being deleted.

use std::time::{Duration, Instant};

use flux_operator_api::instance::word;
use flux_operator_api::keys;
use flux_operator_apply::Live;
use flux_operator_runtime::Severity;

use super::Installation;
use crate::delivery;
use crate::failure::{Failure, Reason};
use crate::status::Verdict;
use crate::uninstall::Uninstall;

impl Installation {
    /// `None` once the instance is released.
    pub(super) async fn delete(&mut self, instances: &Live) -> Option<Verdict> {
        self.applier.live.watch([].into());
        self.pruner.reset();
        self.pruner.watch();
        self.root_guard.stop_watching();
        self.instance.finalizers().find(|finalizer| *finalizer == keys::FINALIZER)?;
        // A new policy or annotation is worth a try at once.
        let request = format!("{:?} {}", self.instance.generation(), self.instance["metadata"]["annotations"]);
        if self.deletion_request.replace(request.clone()) != Some(request) {
            self.setback.clear();
        }
        let result = self.attempt(|this| &mut this.setback, async |this| this.uninstall(instances).await).await;
        match result {
            Ok(waiting_for) => {
                self.wake_at(Some(Instant::now() + self.patience()));
                waiting_for.map(Verdict::Progressing)
            }
            Err(failure) => Some(Verdict::Failed(failure.because(Reason::UninstallFailed))),
        }
    }

    async fn uninstall(&mut self, instances: &Live) -> Result<Option<String>, Failure> {
        // Watches lag, and a policy that was changed just now must count.
        let fresh =
            self.instances().get(self.instance.name()).await?.filter(|fresh| fresh.uid() == self.instance.uid());
        let Some(fresh) = fresh else { return Ok(None) };
        instances.record(fresh.clone());
        let (policy, cause) = delivery::policy(&self.shared.cluster, &fresh).await?;
        let uninstall = Uninstall {
            cluster: &self.shared.cluster,
            namespace: fresh.namespace(),
            inventory: &self.inventory,
            policy,
        };
        let waiting_for = uninstall.advance().await?;
        if waiting_for.is_none() {
            self.instances().remove_finalizer(&fresh, keys::FINALIZER).await?;
            if let Some(cause) = cause {
                let message = format!(
                    "Flux keeps running with no instance, because {cause} and no spec.deletionPolicy was stated"
                );
                self.announce(Severity::Error, "UninstallSkipped", message);
            }
            self.record_event(
                Severity::Info,
                "Uninstalled",
                format!("The instance was deleted with the policy {}", word(policy)),
            );
        }
        Ok(waiting_for)
    }

    /// The longer a deletion has taken, the less often it is looked at.
    fn patience(&self) -> Duration {
        let began = self.instance["metadata"]["deletionTimestamp"].as_str().and_then(|time| time.parse().ok());
        let waited: Duration =
            began.and_then(|began| jiff::Timestamp::now().duration_since(began).try_into().ok()).unwrap_or_default();
        (waited / 10).clamp(Duration::from_millis(250), Duration::from_secs(10))
    }
}
