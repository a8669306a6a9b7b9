//! A Kubernetes client for untyped objects, on top of kube's transport and watcher.
//!
//! It adds what kube's `Api` leaves out: a deadline on every call, names escaped in URLs, no
//! response body in a log, and a [`Fence`] that is checked before every try of every write.

mod client;
mod collection;
mod connection;
mod discovery;
mod error;
mod fence;
mod resource;
mod watch;

pub use client::Cluster;
pub use collection::{Collection, Deletion, Page, Patch, Selector};
pub use connection::Connection;
pub use error::Error;
pub use fence::Fence;
pub use kube::runtime::watcher::Event;
pub use resource::Resource;

/// The name on every write of the operator.
pub const FIELD_MANAGER: &str = "flux-operator";
