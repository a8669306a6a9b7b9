//! Facts about Flux's own objects: their kinds, their references and what they report. Nothing
//! here does I/O.

pub mod group;
mod kind;
pub mod kustomization;
mod reference;
pub mod source;
pub mod status;

pub use kind::{KINDS, Kind, is_flux_object, is_suspended};
pub use reference::{Reference, dependencies, helm_release_of, references};
