//! Turns a FluxInstance and a Flux release into Kubernetes objects. Nothing here does I/O.
//!
//! Users' patches address arguments by index, and any change to a pod template restarts its pods.
//! So the order of the steps, and of the arguments that each adds, is part of the API.

pub mod check;
mod compat;
mod context;
mod controller;
mod environment;
mod host_network;
mod images;
mod metadata;
mod network;
mod overrides;
mod patches;
mod profile;
mod reference;
mod release;
mod roles;
pub mod rules;
mod schema;
mod shards;
mod single_pod;
mod sockets;
mod spiffe;
mod sync;
mod tuning;
pub mod v1;
pub mod versions;
mod warning;
pub mod workload;

use std::collections::BTreeMap;

use flux_operator_api::v1::{ComponentImage, SpiffeStatus};
use flux_operator_manifest::Object;
use semver::Version;

#[allow(deprecated)]
pub use compat::{events_address, proxy_exceptions, render, render_in, render_with_shards};
use context::Context;
pub use environment::{Environment, Node};
pub use host_network::{move_to_host, pinned_node, place};
pub use metadata::admit_host_network;
pub use network::{api_server_of, set_api_server};
pub use shards::ShardReleases;
pub use sync::{KUSTOMIZATION_FIELDS, SOURCE_FIELDS};
pub use warning::{Warning, WarningKind};

/// The objects of one Flux installation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rendered {
    /// The Flux version.
    pub version: Version,
    /// `v<version>@sha256:<digest>`. It leaves out `spec.commonMetadata`.
    pub revision: String,
    /// In an order that `kubectl apply` can follow.
    pub objects: Vec<Object>,
    /// The main controllers', and then those of shards with a release of their own.
    pub images: Vec<ComponentImage>,
    /// What renders, but perhaps not as it was meant.
    pub warnings: Vec<Warning>,
    /// By Deployment: the `whileUnchanged` under which a further patch would apply.
    pub pod_marks: BTreeMap<String, String>,
    /// What the status says of SPIFFE once the objects are applied.
    pub spiffe: Option<SpiffeStatus>,
}
