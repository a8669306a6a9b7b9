//! From what a pass has found to conditions, history and events. Nothing here does I/O or reads a clock.
//!
//! [`draft`] says what is so now. [`conclude`] compares that with the last status, and so finds what is new.

mod conclude;
mod conditions;
mod draft;
mod history;
mod host_network;
mod memory;
mod pass;
mod ready;
mod shards;
#[cfg(test)]
mod tests;

pub use conclude::conclude;
pub use draft::{Draft, Facts};
pub use memory::StatusState;
pub use pass::{draft, suspended, uninstalled};
