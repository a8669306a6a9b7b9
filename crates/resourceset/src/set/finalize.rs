//! Deleting a set.

use std::time::Instant;

use flux_operator_api::condition::Readiness;
use flux_operator_api::v1::deletion_policy;
use flux_operator_apply::{Cause, DesiredSet};
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::text::some_of;
use flux_operator_runtime::Severity;
use flux_operator_runtime::controller::Outcome;

use super::rollout::POLL;
use super::state::Work;
use crate::Failure;
use crate::failure::FAILED;
use crate::prune::{Pruner, is_being_uninstalled};
use flux_operator_api::set::ResourceSet;

impl Work<'_, '_> {
    pub async fn finalize(mut self) -> Outcome {
        (self.local.wanted, self.local.rollout) = (None, None);
        self.local.applier.stop_watching();
        if self.pass.is_requested {
            self.local.retry.clear();
        }
        let earlier = self.local.retry.failure().cloned();
        let result = match self.local.retry.check(Instant::now()) {
            Ok(()) => {
                let result = self.remove_objects().await;
                self.local.retry.record(result)
            }
            Err(failure) => Err(failure),
        };
        match result {
            Ok(None) => self.outcome.is_finalized = true,
            Ok(Some(awaited)) => {
                self.set_readiness(&Readiness::progressing(awaited));
                self.requeue(Instant::now() + POLL);
            }
            Err(failure) => {
                self.set_readiness(&failure.readiness());
                self.outcome.requeue_at = self.local.retry.retry_at();
                if earlier.as_ref() != Some(&failure) {
                    self.publish(Severity::Error, failure.reason, failure.message, true);
                }
            }
        }
        self.outcome.status = Some(self.whole_status());
        self.outcome
    }

    /// Returns what the rest has to wait for.
    async fn remove_objects(&mut self) -> Result<Option<String>, Failure> {
        // A policy that cannot be read may have been meant to keep the objects.
        deletion_policy(&self.set).map_err(|error| Failure::new(FAILED, error))?;
        if is_being_uninstalled(&self.context.cluster, &Resource::of::<ResourceSet>()).await? {
            self.leave_objects("The CRD of ResourceSets is being deleted");
            return Ok(None);
        }
        let (own, index, mut deleted) = (self.set.id(), &self.context.index, Vec::new());
        let heir_of = |id: &ObjectId| index.heir_of(id, &own);
        let pruner = Pruner { planner: &self.local.applier.planner, wanted: &DesiredSet::default(), heir_of: &heir_of };
        let result = pruner.prune(&mut self.inventory, &mut deleted, self.pass.now.timestamp).await;
        if !deleted.is_empty() {
            self.publish(
                Severity::Info,
                "ApplySucceeded",
                Vec::from_iter(deleted.iter().map(|id| format!("{id} deleted"))).join("\n"),
                true,
            );
        }
        let refusal = match result {
            Err(refusal) if matches!(&refusal.cause, Cause::Cluster(error) if error.has_code(403)) => refusal,
            other => return Ok(other?),
        };
        let Some(why) = self.why_rights_stay_lost().await? else {
            return Err(Failure::from(refusal).within("Grant the right, or suspend the set to leave its objects"));
        };
        self.leave_objects(&why);
        Ok(None)
    }

    fn leave_objects(&mut self, why: &str) {
        let left = some_of(self.inventory.entries().map(|(id, _)| id));
        self.publish(Severity::Error, "ObjectsLeft", format!("{why}, so these are not deleted: {left}"), true);
    }

    async fn why_rights_stay_lost(&self) -> Result<Option<String>, Error> {
        let (cluster, namespace) = (&self.context.cluster, self.set.namespace());
        // The minimal rules allow a list of namespaces, and no read of one.
        let found = cluster.collection(Resource::namespaces(), "").list(&Selector::name(namespace)).await?;
        if found.iter().all(|home| home.is_terminating()) {
            return Ok(Some(format!("The namespace {namespace} is being deleted")));
        }
        let Some(account) = &self.account else { return Ok(None) };
        let accounts = cluster.collection(Resource::new("v1", "ServiceAccount", "serviceaccounts"), namespace);
        Ok(accounts.get(account).await?.is_none().then(|| format!("The ServiceAccount {account} is gone")))
    }
}
