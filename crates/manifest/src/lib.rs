//! Untyped Kubernetes objects, their identity, and YAML in and out. Nothing here does I/O.

pub mod digest;
mod id;
mod label_selector;
pub mod names;
mod object;
mod quantity;
mod release;
mod spelling;
pub mod text;
pub mod tree;
pub mod url;
pub mod yaml;

pub use id::ObjectId;
pub use label_selector::LabelSelector;
pub use object::{InvalidObject, Object};
pub use quantity::quantity;
pub use release::{CRD_AHEAD, Minor, Release, parse_version};
