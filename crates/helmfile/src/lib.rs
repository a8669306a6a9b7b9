//! Helmfiles from Flux sources. One binary plays three parts: the controller, the runner in each
//! Job, and the Helm plugins and the shim before Helm that helmfile calls there.

pub mod api;
mod artifact;
pub mod controller;
pub mod plugins;
mod protocol;
mod release;
pub mod runner;
pub mod shim;
