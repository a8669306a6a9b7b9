//! This module prints values as Go's `fmt` does, by themselves and under each verb.

mod float;
mod print;
mod printf;
mod quote;
mod scalar;
mod spec;

pub use float::{general, json_float};
pub use print::{print, to_text};
pub use printf::printf;
pub use quote::quote;
