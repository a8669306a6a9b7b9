//! Finds the root causes of stuck Flux objects. Nothing here does I/O or reads a clock.
//!
//! Put objects into a [`Graph`], and call [`diagnose`]. Its [`Report`] also says what else would be worth reading, such
//! as the pods of a Deployment that is not ready. Add that, and call it again. Start reading at `examine.rs`.

mod commands;
mod controllers;
mod cycles;
mod delivery;
mod errors;
mod examine;
mod failure;
mod finding;
mod graph;
mod impact;
mod inquiry;
mod node;
mod owners;
mod references;
mod report;
mod webhooks;
mod workloads;

pub use finding::{Blocked, CAUSE, Finding, Ref, ago};
pub use graph::{Graph, Want};
pub use node::{Node, Ready, is_reconciled, reconciled_kinds};
pub use references::dependency_ids as dependencies;
pub use report::{Report, Scope, Step, diagnose};
