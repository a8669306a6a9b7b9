//! What `/readyz` answers.

use std::sync::Arc;

use tokio::sync::watch;

/// Why the process is not ready, if it is not. Clones share the answer.
#[derive(Clone, Debug, Default)]
pub struct Probe(Arc<watch::Sender<Option<String>>>);

impl Probe {
    /// Returns whether that is a new answer.
    pub fn set(&self, problem: Option<String>) -> bool {
        self.0.send_if_modified(|present| std::mem::replace(present, problem.clone()) != problem)
    }

    /// The present answer.
    pub fn problem(&self) -> Option<String> {
        self.0.borrow().clone()
    }

    /// A receiver that sees each new answer.
    pub fn subscribe(&self) -> watch::Receiver<Option<String>> {
        self.0.subscribe()
    }
}
