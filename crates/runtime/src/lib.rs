//! What a controller process needs around its reconcile loop: flags, logs, a lease, events, the
//! metrics and health servers, and a clean stop.

mod backoff;
mod events;
mod flags;
mod lease;
mod logging;
mod process;
mod server;

pub use backoff::Backoff;
pub use events::{Event, Events, Severity};
pub use flags::{Flags, positive as parse_duration_flag};
pub use process::{Error, Leader, block_on, release_memory, run};
pub use server::{Body, Listener, bind};
