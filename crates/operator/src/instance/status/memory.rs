//! What the status remembers from one pass to the next.

use std::time::Instant;

use flux_operator_api::condition::{Condition, READY, SUCCEEDED};
use flux_operator_api::v1::{self, FluxInstanceStatus, InventoryEntry};
use flux_operator_apply::Inventory;
use flux_operator_manifest::Object;
use flux_operator_runtime::controller::Now;
use jiff::Timestamp;
use serde::Deserialize;

pub struct StatusState {
    /// Only this process writes the status, so this copy is the current one.
    pub status: FluxInstanceStatus,
    pub reconciliation: Option<Reconciliation>,
    pub sync_wait: SyncWait,
    pub is_installed: bool,
    /// The last event about a newer release.
    pub outdated: Option<String>,
    /// Where events for Flux's alerts go.
    pub alerts_address: Option<String>,
}

/// One reconciliation as users count them: from a trigger to its outcome, over many passes.
pub struct Reconciliation {
    pub started: Instant,
    /// What it has changed in the cluster.
    pub changes: Vec<String>,
}

#[derive(Default)]
pub struct SyncWait {
    /// Whether the root sync has been ready since the rollout began.
    pub has_been_ready: bool,
    /// Since when its state has been unknown.
    pub since: Option<Timestamp>,
}

impl StatusState {
    pub fn new(instance: &Object, alerts_address: Option<String>) -> Self {
        let status = FluxInstanceStatus::deserialize(&instance["status"]).unwrap_or_default();
        Self {
            is_installed: !status.last_applied_revision.is_empty(),
            status,
            reconciliation: None,
            sync_wait: SyncWait::default(),
            outdated: None,
            alerts_address,
        }
    }

    /// The open reconciliation, which begins now if there is none.
    pub fn begin(&mut self, now: Now) -> &mut Reconciliation {
        self.reconciliation.get_or_insert_with(|| Reconciliation { started: now.instant, changes: Vec::new() })
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// The condition, if it is about the instance's present generation.
    pub fn current(&self, kind: &str, instance: &Object) -> Option<&Condition> {
        self.condition(kind).filter(|condition| condition.observed_generation == instance.generation())
    }

    pub fn was_ready(&self, instance: &Object) -> bool {
        self.current(READY, instance).is_some_and(|ready| ready.reason == SUCCEEDED)
    }

    /// The status to write.
    pub fn with_inventory(&mut self, inventory: &Inventory) -> &FluxInstanceStatus {
        let entries: Vec<_> = inventory
            .entries()
            .map(|(id, version)| InventoryEntry { id: id.to_inventory(), v: version.clone() })
            .collect();
        self.status.inventory = (!entries.is_empty()).then_some(v1::Inventory { entries });
        &self.status
    }
}
