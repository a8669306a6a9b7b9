//! What every controller needs around its own logic: flags, logs, the Lease, the reconcile loop,
//! events, HTTP servers, and a clean stop.

mod backoff;
mod compat;
pub mod controller;
mod error;
mod events;
mod executor;
mod flags;
mod host;
mod info;
mod lease;
mod logging;
mod panics;
mod probe;
mod process;
mod server;

pub use backoff::Backoff;
pub use compat::Body;
pub use error::Error;
pub use events::{Event, Events, Severity};
pub use executor::{block_on, release_memory};
pub use flags::{Flags, positive as parse_duration_flag};
pub use info::{Info, Series};
pub use panics::{isolate, supervise};
pub use probe::Probe;
pub use process::{Leader, check_lease_timing, run, run_on, run_with_probe};
pub use server::{Listener, bind};
