//! Helmfiles from Flux sources. One binary plays three parts: the controller, the runner in each
//! Job, and the Helm plugins that helmfile calls there.

pub mod api;
mod artifact;
pub mod controller;
pub mod plugins;
mod protocol;
pub mod runner;
