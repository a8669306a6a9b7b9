//! The two operators, each on a control plane of its own with the same registry and instance.

use std::path::Path;
use std::time::Duration;

use flux_operator_e2e::operator::Operator;
use flux_operator_e2e::registry::Registry;
use flux_operator_e2e::*;

use crate::figures::timed;

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Ours,
    Peer,
}

pub fn peer() -> Option<Contender> {
    std::env::var_os("PEER_OPERATOR_BIN").map(|_| Contender::Peer)
}

pub fn has_only_loopback() -> bool {
    let read = |table: &str| std::fs::read_to_string(format!("/proc/net/{table}"));
    let is_local = |line: &str| line.trim().strip_prefix("|-- ").is_none_or(|address| address.starts_with("127."));
    read("fib_trie").is_ok_and(|routes| routes.lines().all(is_local))
        && read("if_inet6").unwrap_or_default().lines().all(|line| line.ends_with(" lo"))
}

/// A contender that does not answer is a result. It is printed as a row, and the other measures go on.
pub fn or_report<T>(who: &str, measure: impl FnOnce() -> T) -> Option<T> {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(measure));
    let report = |panic: Box<dyn std::any::Any + Send>| {
        let why = panic.downcast_ref::<String>().and_then(|message| message.lines().next());
        println!("| {who}: no result | {:.200} | | | | **no** |", why.unwrap_or("it has failed"));
    };
    result.map_err(report).ok()
}

/// The measure of ControlPlane's operator, if it is there and answers.
pub fn of_peer<T>(peer: Option<Contender>, measure: impl FnOnce(Contender) -> T) -> Option<T> {
    peer.and_then(|peer| or_report("ControlPlane's operator", || measure(peer)))
}

/// Publishes the distribution, which is also left in `folder`, and gives the spec that uses it.
pub fn publish(registry: &Registry, folder: &Path) -> Value {
    match std::env::var_os("FLUX_RELEASES_DIR") {
        Some(releases) => std::os::unix::fs::symlink(releases, folder).unwrap(),
        None => real_flux(folder.parent().unwrap(), folder),
    }
    registry.push(folder, "flux:latest");
    json!({"distribution": {"version": "2.8.x", "registry": "ghcr.io/fluxcd", "artifact": registry.url("flux:latest"), "insecure": true}})
}

pub struct Ring {
    pub lab: Lab,
    pub registry: Registry,
    pub spec: Value,
}

impl Ring {
    pub fn new() -> Self {
        let (lab, registry) = (Lab::new(), Registry::start());
        let spec = publish(&registry, &lab.storage());
        Self { lab, registry, spec }
    }

    /// Both appear in the audit log as the user `operator`.
    pub fn start(&self, contender: Contender) -> Operator {
        let port = process::free_address().rsplit(':').next().unwrap().to_owned();
        match contender {
            Contender::Ours => {
                self.lab.operator_with(&["--web-server-address=127.0.0.1"], &[("WEB_SERVER_PORT", port)])
            }
            // Its web UI listens on every address, so it is on only where there is no other than loopback.
            Contender::Peer => self.lab.peer_with_ui_at(if has_only_loopback() { &port } else { "0" }),
        }
    }

    /// The time that some work takes, and the CPU time of the operator and of the control plane meanwhile.
    pub fn profile(&self, operator: &Operator, work: impl FnOnce()) -> [Duration; 3] {
        let cpu = || [operator.process.cpu_time(), self.lab.control_plane.cpu_time()];
        let (before, took, after) = (cpu(), timed(work), cpu());
        [took, after[0].saturating_sub(before[0]), after[1].saturating_sub(before[1])]
    }

    pub fn requests(&self) -> Vec<String> {
        self.lab.control_plane.requests("operator")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contender_that_does_not_answer_ends_only_its_own_measure() {
        let silent = |_| eventually_within(Duration::ZERO, "a new report", || None::<u8>);
        assert_eq!([of_peer(Some(Contender::Peer), silent), of_peer(Some(Contender::Peer), |_| 1)], [None, Some(1)]);
    }
}
