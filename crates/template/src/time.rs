//! This module provides Go's times and durations. The local zone is UTC, as it is in the operator's container.
//!
//! jiff does the calendar, but knows neither Go's layouts nor its syntax for durations.

pub mod duration;
mod layout;
mod moment;
mod parse;

pub use moment::{SECOND, Time};
