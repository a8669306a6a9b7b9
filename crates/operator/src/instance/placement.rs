//! Choosing the one node that controllers on the host network share. Nothing here does I/O.

use std::ops::Deref;

use flux_operator_api::v1::HostNetwork;
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_render::Node;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Reason, Retry};

/// Where the controllers run now. It is stored beside the render and laid over it, so a move needs no new render.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    pub node: Node,
    /// Whether source-controller mounts the volume of `spec.storage`.
    pub has_volume: bool,
    /// When either last changed.
    pub since: Timestamp,
    /// How often source-controller has waited in vain for a volume that its check had mounted on this node.
    #[serde(default)]
    pub give_ups: u8,
}

impl Placement {
    /// The placement of controllers that have not moved since their first render.
    pub fn first(node: &Node) -> Self {
        Self { node: node.clone(), has_volume: false, since: Timestamp::UNIX_EPOCH, give_ups: 0 }
    }

    pub fn apply_to(&self, objects: &DesiredSet) -> DesiredSet {
        let place = |desired: &Desired| {
            let mut object = desired.object();
            flux_operator_render::place(&mut object, &self.node, self.has_volume);
            Desired::from(&object)
        };
        objects
            .iter()
            .map(|desired| if desired.id.is_deployment() { place(desired) } else { desired.clone() })
            .collect()
    }
}

/// Keeps the current node while it is eligible, or if no node is. Otherwise picks the best eligible node.
pub fn choose(host: &HostNetwork, nodes: &[impl Deref<Target = Object>], present: Option<&Node>) -> Option<Node> {
    choose_near(host, nodes, present, |_| true)
}

/// As [`choose`], among the eligible nodes that `reach_volume`, if there are any.
pub fn choose_near(
    host: &HostNetwork,
    nodes: &[impl Deref<Target = Object>],
    present: Option<&Node>,
    reach_volume: impl Fn(&Object) -> bool,
) -> Option<Node> {
    let present = nodes.iter().find(|node| present.is_some_and(|present| present.name == node.name()));
    let is_reachable = nodes.iter().any(|node| is_eligible(host, node) && reach_volume(node));
    let will_do = |node: &Object| is_eligible(host, node) && (!is_reachable || reach_volume(node));
    let rank = |node: &Object| {
        (
            !node.has_condition("Ready", "True"),
            node.label("node-role.kubernetes.io/control-plane").is_some(),
            node.name().to_owned(),
        )
    };
    let best = || nodes.iter().filter(|node| will_do(node)).min_by_key(|node| rank(node));
    let node = present.filter(|node| will_do(node)).or_else(best).or(present)?;
    let address = items(&node["status"]["addresses"]).iter().find(|address| address["type"] == "InternalIP");
    Some(Node {
        name: node.name().into(),
        is_ipv6: address.is_some_and(|address| text(&address["address"]).contains(':')),
    })
}

pub fn no_node() -> Failure {
    let message = "spec.cluster.hostNetwork: no Linux node is reachable, schedulable, matched by nodeSelector and free of taints that are not in tolerate";
    Failure::new(Reason::ReconciliationFailed, Retry::WithBackoff, message)
}

/// Whether the node's kubelet has stopped reporting. NotReady does not count, because every node is NotReady until
/// a CNI runs.
pub fn is_unreachable(node: &Object) -> bool {
    node.has_condition("Ready", "Unknown")
}

fn is_eligible(host: &HostNetwork, node: &Object) -> bool {
    // Memory pressure holds off only pods that request nothing.
    let is_tolerated = |key: &str| {
        key == "node.kubernetes.io/memory-pressure" || host.tolerated_taints().any(|tolerated| tolerated == key)
    };
    !is_unreachable(node)
        && !node.is_terminating()
        && node["spec"]["unschedulable"] != true
        && items(&node["spec"]["taints"])
            .iter()
            .all(|taint| taint["effect"] == "PreferNoSchedule" || is_tolerated(text(&taint["key"])))
        && node.label("kubernetes.io/os") == Some("linux")
        && host.node_selector.iter().all(|(key, value)| node.label(key) == Some(value))
}
