//! This module reads and writes JSON as Go's `encoding/json` does.
//!
//! `serde_json` refuses the invalid text that Go repairs, writes floats and `<` differently, and
//! cannot stop at a limit.

mod read;
mod write;

pub use read::read;
pub use write::{Style, float, write};
