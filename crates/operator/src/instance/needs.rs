//! Telling the monitor of rights what this instance needs.

use flux_operator_apply::{Desired, DesiredSet, Inventory};

use crate::rights::{self, Monitor, Rights};

/// What the last valid spec and the last render need. Each is kept while the next one fails.
#[derive(Default)]
pub struct Needs {
    pub of_spec: Rights,
    of_render: Rights,
}

impl Needs {
    /// This comes before the dry run, whose refusal often does not name the right that it lacks.
    pub fn note_render(&mut self, objects: &DesiredSet) {
        let bindings = objects.iter().filter(|desired| desired.id.kind.ends_with("RoleBinding")).map(Desired::object);
        self.of_render = rights::of_objects(objects.iter().map(|desired| &desired.id), &Vec::from_iter(bindings));
    }

    /// The inventory counts too, because what the render has dropped is still to be pruned.
    pub fn publish(&self, monitor: &Monitor, inventory: &Inventory) {
        let of_inventory = || rights::of_objects(inventory.entries().map(|(id, _)| id), &[]);
        monitor.want(|| of_inventory().and(self.of_spec.clone()).and(self.of_render.clone()));
    }
}
