//! A Kubernetes client for untyped objects, on top of kube's configuration and watcher.
//!
//! It adds what kube's `Api` leaves out: a deadline on every call, names escaped in URLs, no
//! response body in a log, and a [`Fence`] that is checked before every try of every write.

mod cache;
mod client;
mod collection;
mod connection;
mod contention;
mod credentials;
mod discovery;
mod error;
mod fence;
mod identity;
mod kubeconfig;
mod proxy;
mod resource;
mod transport;
mod watch;

pub use cache::{Cache, Projection, Scope, View};
pub use client::{Cluster, escape};
pub use collection::{Collection, Deletion, Page, Patch, Selector};
pub use connection::Connection;
pub use contention::Contention;
pub use error::Error;
pub use fence::Fence;
pub use identity::Identity;
pub use kube::runtime::watcher::Event;
pub use resource::Resource;

/// The field manager of a new client. [`Cluster::writing_as`] chooses another.
pub const FIELD_MANAGER: &str = "flux-operator";
