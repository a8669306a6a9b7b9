//! Brings a cluster to a set of objects and keeps it there: plan, server-side apply, takeover,
//! drift, readiness and CRD migration. It knows nothing of FluxInstances.

mod applier;
pub mod changes;
mod contest;
pub mod crd;
mod desired;
mod error;
mod establish;
mod fields;
mod forecast;
pub mod health;
mod live;
mod migrate;
mod plan;
mod takeover;

pub use applier::{Applied, Applier, Effect};
pub use desired::{Desired, DesiredSet};
pub use error::{Cause, Error};
pub use forecast::Owners;
pub use live::{Live, Scope};
pub use migrate::{Migrator, Progress};
pub use plan::{Action, Comparison, Planner, Step};

/// How many objects are worked on at once.
const CONCURRENCY: usize = 8;
