//! Stops writes once a lease may have passed to someone else.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// Starts closed, and closes by the clock alone. So a process that thaws after its lease has run
/// out is stopped before any of its tasks has noticed.
#[derive(Clone, Debug, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    /// Allows writes until this time.
    pub fn open_until(&self, deadline: Instant) {
        self.set(Some(deadline));
    }

    /// Stops writes now.
    pub fn close(&self) {
        self.set(None);
    }

    /// Whether a write may start now.
    pub fn is_open(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|deadline| Instant::now() < deadline)
    }

    fn set(&self, deadline: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }
}
