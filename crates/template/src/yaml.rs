//! This module writes YAML's block form as go-yaml v2 does for `sigs.k8s.io/yaml`.
//!
//! Users hash this text and embed it in ConfigMaps. Every YAML crate orders keys, chooses quotes
//! and folds lines in its own way, so none can give the same bytes.

mod document;
mod key_order;
mod resolve;
mod scalar;
mod transit;
mod writer;

pub use document::{to_yaml, write};
pub use transit::check;
