//! The FluxInstance controller, the FluxReport and the shard assigner. Start reading at
//! `instance/reconcile.rs`.

mod assigner;
mod build;
mod compat;
pub mod deletion;
mod failure;
mod instance;
mod messages;
mod metrics;
mod options;
mod ownership;
pub mod presence;
pub mod preview;
pub mod referenced;
mod report;
pub mod rights;
mod serve;
pub mod shards;

pub use build::{build_instance, to_field_error};
#[allow(deprecated)]
pub use compat::{blame, build};
pub use failure::{Failure, Reason, Retry};
pub use options::{Notifications, Options};
pub use serve::{alerts_address, alerts_address_for, run, run_process, serve};
