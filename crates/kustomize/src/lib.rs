//! Kustomize's `patches`, in process: targets, strategic merge and JSON 6902.
//!
//! No crate does this without running plugins or programs, and `json-patch` refuses operations
//! that kustomize accepts. The aim is kustomize 5.8's result, its oddities included, because
//! users' patches were written against it. `tests/differential` holds us to that.

mod difference;
mod error;
mod json6902;
mod merge;
mod merge_keys;
mod patch;
mod resource;
mod scalars;
mod size;
mod target;

pub use difference::strategic_difference;
pub use error::Error;
pub use patch::{Outcome, apply_patch};
pub use resource::{Resource, finish, is_cluster_scoped};
pub use target::Target;
