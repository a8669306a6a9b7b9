//! The controllers of ResourceSets and of their input providers. Start reading at `set.rs`.

mod dependencies;
mod failure;
mod hold;
mod index;
pub mod inputs;
mod options;
mod order;
mod plan;
pub mod preview;
mod projection;
mod provider;
mod prune;
mod references;
pub mod render;
mod serve;
mod set;
mod unknown_fields;
mod wanted;

pub use failure::Failure;
pub use options::{AlertsAddress, Options};
pub use serve::serve;
