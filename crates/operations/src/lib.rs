//! What people do with Flux objects, with the rights of the client that is passed in. Nothing here prints.

mod error;
pub mod kinds;
pub mod list;
pub mod mask;
pub mod steer;
pub mod trace;
pub mod tree;
pub mod why;

pub use error::Error;
