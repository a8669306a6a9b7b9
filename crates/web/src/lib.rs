//! The web UI. Pages are rendered here, and the browser only fetches its page again when told that something changed.
//!
//! It runs beside cluster-admin credentials. Every request passes `gate.rs`, which makes a `Viewer`. Pages read the
//! cluster only through that viewer's own client, or from the shared `Hub` filtered by its rights.

mod actions;
mod app;
mod auth;
mod config;
mod diagnoses;
mod gate;
mod guards;
mod hub;
mod options;
mod pages;
mod refusal;
mod routes;
mod serve;
mod stream;
mod viewer;

pub use config::Config;
pub use options::{ConfigSource, Options};
pub use serve::start;
