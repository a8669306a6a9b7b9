//! The root sync: the source and the Kustomization from which Flux deploys the cluster.
//!
//! A wrong write to either can make Flux prune every workload, so all writes go through
//! [`guard::RootGuard`]. The rules that it follows are the pure functions of the other modules.

pub mod fallback;
pub mod guard;
pub mod hold;
mod labels;
pub mod moves;
pub mod pair;
pub mod tree;
