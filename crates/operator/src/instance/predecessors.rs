//! Holding back the main controllers while they still run in the other shape: as one pod, or as separate ones.

use flux_operator_api::v1::Component;
use flux_operator_apply::{Applier, Desired, Inventory};
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_health::is_past_its_end;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::SINGLE_POD;
use jiff::Timestamp;

use super::state::Stored;

/// The names of the Deployments that run the main controllers in the shape that the render does not have.
fn names(stored: &Stored) -> Vec<String> {
    let is_single = stored.deployments().any(|id| id.name == SINGLE_POD);
    let other = if is_single { Component::ALL.map(Component::name).into() } else { vec![SINGLE_POD.to_owned()] };
    other.into_iter().filter(|name| stored.deployments().all(|id| id.name != *name)).collect()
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
    let names = names(stored);
    let selector = Selector::labels(format!("app in ({})", names.join(",")));
    let pods = applier.planner.cluster.collection(Resource::pods(), &new.id.namespace).list(&selector).await?;
    Ok(remaining(&names, inventory, &pods, Timestamp::now()))
}

/// A pod on a dead node never ends, and the controllers' leader election covers it.
fn remaining(names: &[String], inventory: &Inventory, pods: &[Object], now: Timestamp) -> Vec<ObjectId> {
    let unpruned = inventory.entries().map(|(id, _)| id).filter(|id| id.is_deployment() && names.contains(&id.name));
    let may_run =
        |pod: &&Object| !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") && !is_past_its_end(pod, now);
    unpruned.cloned().chain(pods.iter().filter(may_run).map(Object::id)).collect()
}
