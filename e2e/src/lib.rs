//! The harness for tests against a real etcd, API server, controller manager and registry.
//!
//! Everything listens on loopback, and ends with the test that started it. The programs come from
//! `PATH`, where `hack/test` puts them.

pub mod api;
pub mod clouds;
pub mod control_plane;
pub mod controllers;
pub mod forges;
pub mod git;
pub mod gitea;
pub mod http;
pub mod issuer;
pub mod kubelet;
mod lab;
pub mod limits;
pub mod mini;
pub mod minimal;
pub mod operator;
pub mod pki;
pub mod process;
pub mod proxy;
pub mod registry;
pub mod relay;
pub mod stand_in_flux;
pub mod web;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use flux_operator_manifest::Object;
pub use flux_operator_manifest::tree::{items, text};
pub use lab::{Lab, real_flux};
pub use serde_json::{Value, json};

pub const NAMESPACE: &str = "flux-system";
/// Helm's flag for the images, which the charts of a clone do not name. Nothing pulls this stand-in.
pub const SET_IMAGE: &str =
    "--set=image.repository=registry.test/flux-operator,healthcheck.image.repository=registry.test/flux-operator";
/// Generous, for a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

/// Waits until `check` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    let patience =
        std::env::var("E2E_PATIENCE").map_or(PATIENCE, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    eventually_within(patience, what, check)
}

#[track_caller]
pub fn eventually_within<T>(patience: Duration, what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + patience;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()));
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The value of a variable that turns a level of tests on.
pub fn level(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable}")).into()
}

/// Merges `changes` into `base`, as a JSON merge patch does.
pub fn merged(mut base: Value, changes: &Value) -> Value {
    let Some(changes) = changes.as_object() else { return changes.clone() };
    let map = flux_operator_manifest::tree::map_at(&mut base, &[]);
    for (key, change) in changes {
        let old = map.remove(key).unwrap_or_default();
        if !change.is_null() {
            map.insert(key.clone(), merged(old, change));
        }
    }
    base
}

#[track_caller]
pub fn assert_mentions(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}
