//! Keeping controllers on the host network on a node that works, and with their volume if they can have it.
//!
//! This reads only the applied render and the cluster. So it goes on while the spec is broken or the registry is down.

use std::sync::Arc;
use std::time::Instant;

use flux_operator_api::v1::{Component, HostNetwork};
use flux_operator_apply::{Applied, Applier, Desired};
use flux_operator_cluster::{Cluster, Deletion, Resource, Scope, Selector, View};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::pinned_node;
use flux_operator_render::workload::{image_reference, separate};
use flux_operator_runtime::controller::Now;

use super::placement::{self, Placement};
use super::state::Stored;
use super::volume::{self, VolumeState};
use crate::failure::Failure;

pub struct Failover {
    /// Watches the nodes, the claim and its volume.
    view: View,
    is_unsaved: bool,
    /// `None` with no volume on the host network, and until the claim has been read.
    pub volume: Option<volume::Decision>,
}

fn claims() -> Resource {
    Resource::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
}

fn volumes() -> Resource {
    Resource::new("v1", "PersistentVolume", "persistentvolumes")
}

/// The rendered Deployment that runs source-controller, and that controller by itself.
fn source(stored: &Stored) -> Option<(&ObjectId, Object)> {
    let mut deployments = stored.objects.iter().filter(|desired| desired.id.is_deployment());
    let is_source = |one: &Object| one.name() == Component::Source.name();
    deployments.find_map(|desired| Some((&desired.id, separate(&desired.object()).into_iter().find(is_source)?)))
}

impl Failover {
    pub fn new(view: View) -> Self {
        Self { view, is_unsaved: false, volume: None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.volume.as_ref()?.look_again
    }

    /// Gives `stored` the placement that it should have now, and returns whether that is a new one. It makes no request.
    pub fn decide(&mut self, instance: &Object, stored: &mut Stored, applier: &Applier, now: Now) -> bool {
        self.volume = None;
        let Some(present) = stored.state.placement() else {
            self.view.watch([].into());
            return false;
        };
        let id = ObjectId::new("", "PersistentVolumeClaim", instance.namespace(), &Component::Source.name());
        let source = source(stored).map(|(_, source)| source).filter(|_| stored.objects.contains(&id));
        let claim = self.view.get(&id);
        let bound_to = claim.as_ref().map(|claim| text(&claim["spec"]["volumeName"])).filter(|name| !name.is_empty());
        let scopes = [
            Some(Scope::new(Resource::nodes(), "", Selector::default())),
            source.as_ref().map(|_| Scope::new(claims(), &id.namespace, Selector::name(&id.name))),
            bound_to.map(|name| Scope::new(volumes(), "", Selector::name(name))),
        ];
        self.view.watch(scopes.into_iter().flatten().collect());

        let (nodes, bound) = (self.view.all(&Resource::nodes()), self.view.all(&volumes()));
        let reaches = |node: &Object| bound.iter().all(|volume| volume::reaches(node, volume));
        let chosen = placement::choose_near(&host_network(instance, stored), &nodes, Some(&present.node), reaches);
        let mut next = match chosen.filter(|node| *node != present.node && self.view.has_listed(&Resource::nodes())) {
            Some(node) => Placement { since: now.timestamp, ..Placement::first(&node) },
            None => Placement { has_volume: present.has_volume && source.is_some(), ..present.clone() },
        };
        let is_known = self.view.has_listed(&claims()) && applier.view().has_listed(&Resource::pods());
        if let Some(source) = source.filter(|_| is_known) {
            let decision = volume::decide(volume::Facts {
                placement: &next,
                claim: claim.as_deref(),
                is_near: nodes.iter().filter(|node| node.name() == next.node.name).all(|node| reaches(node)),
                pods: &applier.view().all(&Resource::pods()),
                image: image_reference(&source),
                now,
            });
            if next.has_volume != (decision.state == VolumeState::Mounted) {
                let give_ups = next.give_ups.saturating_add((decision.state == VolumeState::NotMounted).into());
                next = Placement { has_volume: !next.has_volume, since: now.timestamp, give_ups, ..next };
            }
            self.volume = Some(decision);
        }
        let has_changed = next != present;
        if has_changed {
            stored.set_placement(next);
            self.is_unsaved = true;
        }
        has_changed
    }

    /// Stores a new placement, and sees to the pods that no Deployment does. This follows the apply, so that its
    /// failure delays no move.
    pub async fn finish(
        &mut self,
        cluster: &Cluster,
        instance: &Object,
        stored: &Stored,
        applier: &Applier,
    ) -> Result<(), Failure> {
        let (all, pods) =
            (applier.view().all(&Resource::pods()), cluster.collection(Resource::pods(), instance.namespace()));
        for pod in stranded_pods(stored, &all, &self.view.all(&Resource::nodes())) {
            pods.delete(&pod, Deletion::WithoutGrace).await.map_err(Failure::during("cannot delete a stranded pod"))?;
        }
        if self.is_unsaved {
            stored.state.save(cluster, instance).await?;
            self.is_unsaved = false;
        }
        let wanted = self.volume.as_ref().and_then(|decision| decision.check.as_deref());
        let failed = Failure::during::<flux_operator_cluster::Error>("cannot check the volume");
        match (all.iter().find(|pod| pod.name() == volume::CHECK), wanted) {
            (Some(old), _) if old.is_terminating() => {}
            // A check that was evicted before it started is made again.
            (Some(old), wanted) if volume::subject_of(old) != wanted || old["status"]["reason"].is_string() => {
                pods.delete(old, Deletion::SameObject).await.map_err(failed)?
            }
            (None, Some(subject)) => {
                let Some((id, source)) = source(stored) else { return Ok(()) };
                let Some(owner) = applier.view().get(id) else { return Ok(()) };
                match pods.create(&volume::check_pod(&source, &owner, subject)).await {
                    Err(error) if !error.is_conflict() => return Err(failed(error)),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The applied render's settings. A state from the first release has none, and the instance's are used.
fn host_network(instance: &Object, stored: &Stored) -> HostNetwork {
    let of_instance = || serde_json::from_value(instance["spec"]["cluster"]["hostNetwork"].clone()).unwrap_or_default();
    stored.state.applied.host_network.clone().unwrap_or_else(of_instance)
}

/// Moves the Deployments that a failure in an earlier stage holds back. They move as they last were when healthy,
/// because their new form may need what has failed.
pub async fn move_held_back(stored: &Stored, applier: &mut Applier) -> Result<Vec<Applied>, Failure> {
    let is_held =
        |desired: &&Desired| desired.id.is_deployment() && applier.is_held_back(desired, stored.state.has_been_healthy);
    let Some(placement) = stored.state.placement() else { return Ok(Vec::new()) };
    let Some(held) = stored.objects.iter().find(is_held) else { return Ok(Vec::new()) };
    let cluster = applier.planner.cluster.clone();
    let live = cluster.collection(Resource::deployments(), &held.id.namespace).list(&Selector::default()).await?;
    let healthy =
        stored.state.fallback.as_ref().and_then(|render| render.objects()).map(|all| placement.apply_to(&all));
    let is_misplaced = |live: &&Object| {
        let mut placed = Object::clone(live);
        flux_operator_render::place(&mut placed, &placement.node, false);
        pinned_node(live) != pinned_node(&placed) || (!placement.has_volume && **live != placed)
    };
    let set = healthy.as_ref().unwrap_or(&stored.objects);
    let misplaced = Vec::from_iter(live.iter().filter(is_misplaced).filter_map(|live| set.find(&live.id())));
    Ok(applier.converge_part(set, &misplaced, true).await)
}

/// The pods to delete by force. On the host network, `Recreate` starts no new pod until the old one is gone, and on
/// an unreachable node that never happens by itself. The controllers' leader election covers a pod that is still alive.
fn stranded_pods(stored: &Stored, pods: &[Arc<Object>], nodes: &[Arc<Object>]) -> Vec<Arc<Object>> {
    let is_stranded = |pod: &&Arc<Object>| {
        pod.is_terminating()
            && pod["metadata"]["deletionGracePeriodSeconds"] != 0
            && !stored.shard_deployments().any(|id| pod.label("app") == Some(&id.name))
            && nodes.iter().any(|node| pod["spec"]["nodeName"] == node.name() && placement::is_unreachable(node))
    };
    pods.iter().filter(|_| stored.state.applied.inputs.node.is_some()).filter(is_stranded).cloned().collect()
}

#[cfg(test)]
mod tests {
    use flux_operator_render::Node;
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;
    use crate::instance::fixtures::healthy;

    #[test]
    fn a_pod_is_deleted_by_force_only_on_the_host_network_of_an_unreachable_node() {
        for (is_pinned, ready, grace, expected) in
            [(true, "Unknown", 30, 1), (false, "Unknown", 30, 0), (true, "False", 30, 0), (true, "Unknown", 0, 0)]
        {
            let mut stored = healthy("2.8.0", &[], Timestamp::UNIX_EPOCH);
            stored.state.applied.inputs.node = is_pinned.then(|| Node { name: "b".into(), is_ipv6: false });
            let metadata = json!({"deletionTimestamp": "2030-01-01T00:00:00Z", "deletionGracePeriodSeconds": grace});
            let pod = Object(json!({"metadata": metadata, "spec": {"nodeName": "a"}}));
            let node = Object(
                json!({"metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready", "status": ready}]}}),
            );
            assert_eq!(
                stranded_pods(&stored, &[pod.into()], &[node.into()]).len(),
                expected,
                "{is_pinned} {ready} {grace}"
            );
        }
    }
}
