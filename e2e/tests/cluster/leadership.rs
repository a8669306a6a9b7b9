//! Two replicas.

use flux_operator_e2e::operator::Operator;

use super::*;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/flux-system/leases/flux-operator";

fn replica(lab: &Lab, name: &str, [duration, deadline]: [&str; 2]) -> Operator {
    let flags = [
        "--leader-election-lease-duration",
        duration,
        "--leader-election-renew-deadline",
        deadline,
        "--leader-election-retry-period",
        "500ms",
    ];
    lab.operator_as(name, &lab.api.server, &flags)
}

fn wait_to_lead(replica: &Operator) {
    until("a leader", || replica.metric("flux_operator_leader") == 1.0);
}

#[test]
fn only_the_leader_writes_and_a_clean_stop_hands_over() {
    let lab = Lab::with_mini_flux();
    // The lease outlasts the test, so only a release can pass it on.
    let mut first = replica(&lab, "first", ["1h", "30m"]);
    wait_to_lead(&first);
    let second = replica(&lab, "second", ["1h", "30m"]);
    lab.converge(&json!({}));
    until("the standby to have tried", || lab.control_plane.requests("second").len() >= 2);
    assert_eq!(lab.control_plane.writes("second"), [""; 0]);
    assert!(http::get(&format!("http://{}/readyz", second.health_address)).is_some());

    first.process.signal("TERM");
    assert!(first.process.wait().success());
    lab.converge(&version("2.9.0"));
    assert_eq!(lab.api.must_get(LEASE)["spec"]["leaseTransitions"], 1);
}

#[test]
fn a_leader_that_thaws_too_late_writes_nothing_and_exits() {
    let lab = Lab::with_mini_flux();
    let mut first = replica(&lab, "first", ["10s", "8s"]);
    lab.converge(&json!({}));
    lab.event("ReconciliationSucceeded", "installed");
    lab.api.wait_for(api::REPORT, |report| items(&report["spec"]["components"]).len() == 4);
    let second = replica(&lab, "second", ["10s", "8s"]);
    first.process.signal("STOP");
    // Work piles up in its watches while it is frozen.
    lab.set_spec(&version("2.9.0"));
    lab.api.delete(&api::deployment("helm-controller"));
    wait_to_lead(&second);
    lab.ready();

    // It may have frozen in the middle of a renewal, which the API server then refuses.
    let writes =
        || Vec::from_iter(lab.control_plane.writes("first").into_iter().filter(|write| !write.contains(LEASE)));
    let holder = || lab.api.must_get(LEASE)["spec"]["holderIdentity"].clone();
    let before = (writes(), holder());
    first.process.signal("CONT");
    assert_eq!(first.process.wait().code(), Some(1));
    assert_eq!((writes(), holder()), before);
    assert_mentions(&first.log(), &["the lease was lost"]);
}
