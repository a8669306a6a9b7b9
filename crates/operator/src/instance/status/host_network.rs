//! The conditions about the node and the volume of controllers on the host network.

use flux_operator_runtime::Severity;

use super::conditions::*;
use super::draft::{Draft, Facts};
use super::memory::StatusState;
use crate::instance::placement::Placement;
use crate::instance::volume::{CHECK, VolumeState};

pub fn describe(facts: &Facts<'_>, placement: &Placement, memory: &StatusState, draft: &mut Draft) {
    let (node, namespace) = (&placement.node.name, facts.instance.namespace());
    draft.add(PINNED, format!("The controllers run on the node {node}"));
    let look = |what: &str| format!("To see why: kubectl -n {namespace} describe {what}");
    let (row, problem) = match facts.observed.volume {
        None => return,
        Some(VolumeState::Mounted) => {
            return draft.add(VOLUME_MOUNTED, "source-controller keeps its artifacts on the volume");
        }
        Some(VolumeState::NotBound) => {
            (VOLUME_NOT_BOUND, format!("its claim is not bound. {}", look("pvc source-controller")))
        }
        Some(VolumeState::NotMounted) => {
            (VOLUME_NOT_MOUNTED, format!("the volume has not mounted on {node}. {}", look(&format!("pod {CHECK}"))))
        }
        Some(VolumeState::OnAnotherNode) => (
            VOLUME_ELSEWHERE,
            format!(
                "no usable node reaches the volume. The controllers go back when one does. For a new volume on {node}: kubectl -n {namespace} delete pvc source-controller"
            ),
        ),
    };
    let message =
        format!("source-controller runs on an empty folder, and fetches again after a restart, because {problem}");
    if memory.condition(row.kind).is_some_and(|old| old.status == VOLUME_MOUNTED.status) {
        draft.alert(Severity::Error, row.reason, &message);
    }
    draft.add(row, message);
}
