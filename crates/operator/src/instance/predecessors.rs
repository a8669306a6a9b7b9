//! Holding back the main controllers while they still run in the other shape: as one pod, or as separate ones.

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_apply::{Applier, Desired, DesiredSet, Inventory};
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_health::is_past_its_end;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::{SINGLE_POD, containers};
use jiff::Timestamp;

use super::state::Stored;
use crate::failure::{Failure, Reason, Retry};

/// The names of the Deployments that run the render's main controllers in the shape that it does not have.
fn names(objects: &DesiredSet) -> Vec<String> {
    let mut deployments = objects.iter().filter(|desired| desired.id.is_deployment());
    match deployments.find(|desired| desired.id.name == SINGLE_POD) {
        Some(single) => containers(&single.object()).map(|(component, _)| component.name()).collect(),
        None => vec![SINGLE_POD.to_owned()],
    }
}

/// Fails if a Deployment of the other shape may not be deleted. Its Services would already lead to the new one.
pub async fn refuse_protected(objects: &DesiredSet, applier: &Applier, inventory: &Inventory) -> Result<(), Failure> {
    let names = names(objects);
    for (id, _) in inventory.entries().filter(|(id, _)| id.is_deployment() && names.contains(&id.name)) {
        let live = applier.planner.cluster.collection(Resource::deployments(), &id.namespace).get(&id.name).await?;
        if live.is_some_and(|live| !applier.planner.policy.may_delete(&live)) {
            let message = format!(
                "spec.cluster.singlePod: {id} would have to go, and is protected from pruning; first remove its mark {}",
                keys::PRUNE
            );
            return Err(Failure::new(Reason::ReconciliationFailed, Retry::WithBackoff, message));
        }
    }
    Ok(())
}

pub fn is_main_controller(stored: &Stored, desired: &Desired) -> bool {
    desired.id.is_deployment() && stored.shard_deployments().all(|id| *id != desired.id)
}

/// What must be gone before the main controllers are made. It costs a request only until they have been.
pub async fn find(stored: &Stored, applier: &Applier, inventory: &Inventory) -> Result<Vec<ObjectId>, Error> {
    let is_new = |desired: &&Desired| is_main_controller(stored, desired) && !applier.was_applied(desired);
    let Some(new) = stored.objects.iter().filter(is_new).find(|new| !applier.view().contains(&new.id)) else {
        return Ok(Vec::new());
    };
    let names = names(&stored.objects);
    let selector = Selector::labels(format!("app in ({})", names.join(",")));
    let pods = applier.planner.cluster.collection(Resource::pods(), &new.id.namespace).list(&selector).await?;
    Ok(remaining(&names, inventory, &pods, Timestamp::now()))
}

/// A pod on a dead node never ends, and the controllers' leader election covers it.
fn remaining(names: &[String], inventory: &Inventory, pods: &[Object], now: Timestamp) -> Vec<ObjectId> {
    let unpruned = inventory.entries().map(|(id, _)| id).filter(|id| id.is_deployment() && names.contains(&id.name));
    let may_run =
        |pod: &&Object| !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") && !is_past_its_end(pod, now);
    // Anyone may call an application `flux`.
    let is_flux = |pod: &&Object| {
        let is_controller = |container: &serde_json::Value| Component::from_name(text(&container["name"])).is_some();
        pod.label("app") != Some(SINGLE_POD) || items(&pod["spec"]["containers"]).iter().any(is_controller)
    };
    unpruned.cloned().chain(pods.iter().filter(is_flux).filter(may_run).map(Object::id)).collect()
}
