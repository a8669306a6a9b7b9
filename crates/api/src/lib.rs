//! The `fluxcd.controlplane.io/v1` API: types, defaults, validation and conditions. Nothing here
//! does I/O.
//!
//! Doc comments on the types become the descriptions that `kubectl explain` shows.

pub mod condition;
pub mod crd;
pub mod duration;
#[path = "compat.rs"]
pub mod instance;
pub mod keys;
pub mod provider;
pub mod report;
pub mod set;
pub mod v1;
mod values;

pub use instance::{FluxInstance, FluxInstanceSpec, FluxInstanceStatus};
pub use v1::FieldError;
pub use values::{LabelRequirement, LabelTerms, Values};

/// The API group.
pub const GROUP: &str = "fluxcd.controlplane.io";
/// The only name that a FluxInstance or a FluxReport may have.
pub const NAME: &str = "flux";
/// Where Flux goes when nothing names a namespace.
pub const DEFAULT_NAMESPACE: &str = "flux-system";
