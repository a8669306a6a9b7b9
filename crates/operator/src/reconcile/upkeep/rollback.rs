//! Going back to the last healthy render.

use std::time::Instant;

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_apply::crd::KeepNewer;
use flux_operator_apply::{Desired, Live};
use flux_operator_manifest::Minor;
use flux_operator_render::versions::HELM_RELEASE_V2;
use jiff::Timestamp;

use crate::failure::{Failure, Reason, Retry};
use crate::reconcile::Installation;
use crate::reconcile::change::rolled_back;
use crate::removal::is_flux_object;
use crate::state::{Rejected, State};

impl Installation {
    /// Fails with the rollback, once it is made. An unsafe one is only reported.
    pub(super) async fn roll_back_if_late(&mut self, trouble: &str, instances: &Live) -> Result<(), Failure> {
        // Read from the object itself, so that a fault elsewhere in it changes nothing here.
        let is_wanted = self.instance["spec"]["rollback"]["enabled"] == true;
        let is_due =
            |state: &&State| !state.is_proven && state.rejected.is_none() && self.time_left(state.applied_at).is_none();
        let Some(state) = self.state.as_ref().filter(|_| is_wanted).filter(is_due).cloned() else { return Ok(()) };
        let step = async |this: &mut Self| this.roll_back(&state, trouble, instances).await;
        match self.attempt(|this| &mut this.upkeep.roll_back, step).await {
            Ok(message) => {
                self.changes.reconsider();
                self.wake_at(Some(Instant::now()));
                Err(rolled_back(&message))
            }
            Err(failure) => {
                self.findings.push(Finding::new(
                    "RolledBack",
                    Truth::False,
                    "RollbackUnsafe",
                    format!("Staying on {}: {failure}", state.applied.revision),
                ));
                Ok(())
            }
        }
    }

    async fn roll_back(&mut self, state: &State, trouble: &str, instances: &Live) -> Result<String, Failure> {
        let refuse = |why: &str| Failure::new(Reason::HealthCheckFailed, Retry::Stalled, why);
        let previous = state.fallback.clone().filter(|previous| previous.digest != state.applied.digest);
        let previous = previous.ok_or_else(|| refuse("no other state has been healthy"))?;
        let objects = previous.objects().ok_or_else(|| refuse("the stored state is damaged"))?;
        if previous.inputs.node.as_ref().zip(state.applied.inputs.node.as_ref()).is_some_and(|(old, new)| old != new) {
            return Err(refuse("the last healthy state is on a node that the controllers had to leave"));
        }
        let has_moved = |old: &Desired| {
            !self.objects.iter().any(|new| new.id == old.id && new.object()["spec"] == old.object()["spec"])
        };
        if objects.iter().filter(|old| is_flux_object(&old.id)).any(has_moved) {
            return Err(refuse(
                "the change also edited or removed the root sync, and the old one would prune or overwrite what has been deployed since",
            ));
        }
        let has_helm = objects.iter().any(|desired| desired.id.is_deployment() && desired.id.name == "helm-controller");
        if has_helm
            && Minor::from(&previous.version) < HELM_RELEASE_V2
            && Minor::from(&state.newest_tried) >= HELM_RELEASE_V2
        {
            return Err(refuse(&format!(
                "helm-controller of Flux {} would lose HelmRelease fields on the newer CRDs",
                previous.version
            )));
        }
        let plan = self.plan(&objects, &previous.version, KeepNewer::Patch).await?;
        let message = format!(
            "Rolled back to {}, because {} did not become healthy in time: {trouble}. It is tried again when the spec or the artifact changes",
            previous.revision, state.applied.revision
        );
        let mut next = State::starting(previous, Some(state), Timestamp::now());
        next.rejected = Some(Rejected {
            inputs: state.applied.inputs.clone(),
            digest: state.applied.digest.clone(),
            message: message.clone(),
            requested_at: None,
        });
        self.commit(next, objects, plan, instances).await?;
        Ok(message)
    }
}
