//! One module for each verb.

pub mod adopt;
pub mod build;
pub mod delete;
pub mod detach;
pub mod diff;
pub mod diff_set;
pub mod distribution;
pub mod export;
pub mod get;
pub mod install;
pub mod reconcile;
pub mod resume;
pub mod sets;
mod shards;
pub mod suspend;
pub mod uninstall;
pub mod version;
pub mod wait;
