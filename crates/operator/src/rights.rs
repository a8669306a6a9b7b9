//! The rights that the operator needs for an instance, and whether it has them.

mod monitor;
mod needs;
mod set;

pub(crate) use monitor::CONDITION;
pub use monitor::Monitor;
pub use needs::needed;
pub(crate) use needs::{of_objects, of_spec};
pub use set::{Rights, Scope};
