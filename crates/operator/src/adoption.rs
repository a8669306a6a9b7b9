//! The operator's part in taking over: the hold, the old Helm release, and the controllers that stay out.

use flux_operator_adopt::Review;
use flux_operator_api::condition::{Finding, Truth};
use flux_operator_apply::DesiredSet;
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::likely_component;

use crate::failure::{Failure, Reason, Retry};
use crate::removal::is_ours;

/// Fails unless the adoption may go ahead. It comes before the first write, which takes Helm's
/// annotations off. Returns what it has to say about each Helm release.
pub async fn clear_the_way(
    cluster: &Cluster,
    instance: &Object,
    review: &Review,
    objects: &DesiredSet,
) -> Result<Vec<String>, Failure> {
    let held = |message: String| Failure::new(Reason::AdoptionHeld, Retry::WithBackoff, message);
    if let Some(message) = review.hold(instance, instance.namespace()) {
        let reason = if review.is_about_objects() { Reason::UpgradeHeld } else { Reason::AdoptionHeld };
        return Err(held(message).because(reason));
    }
    let mut notes = Vec::new();
    for release in &review.helm_releases {
        notes.push(match release.disarm(cluster, |id| objects.contains(id)).await {
            Ok(true) => format!("The Helm release {release} no longer lists the instance's objects, so `helm uninstall` leaves them"),
            Ok(false) => format!("The cluster has no record of the Helm release {release}. If Helm keeps it in SQL, delete it there; `helm uninstall` would remove Flux"),
            Err(error) if error.is_passing() => return Err(Failure::new(Reason::ReconciliationFailed, Retry::Soon, error)),
            Err(error) => {
                let command = release.forget_command();
                return Err(held(format!("`helm uninstall` of {release} would delete Flux, and its record cannot be changed: {error}. Make Helm forget it: {command}")));
            }
        });
    }
    Ok(notes)
}

/// Flux's controllers in the namespace that no instance has taken over.
pub async fn foreign_controllers(cluster: &Cluster, namespace: &str) -> Result<Vec<ObjectId>, Error> {
    let mut found = Vec::new();
    let inspect = |deployment: Object| {
        let is_flux = likely_component(&deployment).is_some() && deployment["spec"]["replicas"] != 0;
        found.extend((is_flux && !is_ours(&deployment, namespace)).then(|| deployment.id()));
    };
    cluster.collection(Resource::deployments(), namespace).each(&Selector::default(), inspect).await?;
    Ok(found)
}

pub fn unlisted(foreign: &[ObjectId], objects: &DesiredSet) -> Option<Finding> {
    let names = some_of(foreign.iter().filter(|id| !objects.contains(id)).map(|id| &id.name));
    let message = format!(
        "These run and are left alone, with no upgrades or repairs: {names}. Add them to spec.components or spec.sharding, or delete them"
    );
    (!names.is_empty()).then(|| Finding::new("UnmanagedControllers", Truth::True, "NotListed", message))
}
