//! Brings a cluster to a set of objects and keeps it there: plan, server-side apply, takeover,
//! drift, inventory, pruning and CRD migration.
//!
//! It serves any owner. The identity and the field manager are those of the client that a
//! [`Planner`] is given, and the rules that suit only an installation of Flux are in its [`Policy`].

pub mod admission;
mod applier;
mod backoff;
pub mod changes;
mod compat;
pub mod crd;
mod desired;
mod drift;
mod error;
mod establish;
mod fields;
mod forecast;
mod inventory;
mod migrate;
mod order;
mod plan;
mod policy;
mod prune;
mod takeover;

pub use applier::{Applied, Applier, Effect};
pub use compat::{Live, Scope, health};
pub use desired::{Desired, DesiredSet};
pub use drift::projection_keeping;
pub use error::{Cause, Error};
pub use forecast::Owners;
pub use inventory::Inventory;
pub use migrate::{Migrator, Progress};
pub use plan::{Action, Comparison, Planner, Step};
pub use policy::Policy;
pub use prune::{PruneCandidate, Retention};
pub use takeover::hand_over;

/// How many objects are worked on at once.
const CONCURRENCY: usize = 8;
