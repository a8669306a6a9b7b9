//! The FluxInstance controller. `reconcile.rs` has the driver, which calls the other modules in turn.
//!
//! `change`, `rollout` and `status` decide, and do no I/O. The others read or write.

pub mod alerts;
mod apply;
mod artifact;
mod cause;
mod change;
mod commit;
mod context;
mod delivery;
pub mod downgrade;
pub mod environment;
mod failover;
pub mod finalize;
#[cfg(test)]
mod fixtures;
mod handover;
mod health;
mod inputs;
mod keeper;
mod local;
mod needs;
mod observe;
mod observed;
pub mod placement;
pub mod policy;
mod predecessors;
pub mod propose;
mod reconcile;
pub mod results;
mod rollout;
pub mod root;
pub mod state;
mod status;
mod uninstall;
mod volume;

pub use context::Context;
pub use reconcile::InstanceReconciler;
