//! Switching with the real ControlPlane operator, run as a black box.

use std::collections::BTreeSet;

use flux_operator_e2e::api::{INSTANCE, REPLICA_SETS};
use flux_operator_e2e::operator::Operator;

use super::reporting::{populate, refresh_report};
use super::*;

/// What dashboards see of Flux's objects, without the labels that are empty.
fn series(operator: &Operator) -> BTreeSet<Vec<String>> {
    let labels = |line: &str| {
        let pairs = line[line.find('{').unwrap() + 1..line.rfind("\"}").unwrap()]
            .split("\",")
            .filter(|pair| !pair.ends_with("=\""));
        BTreeSet::from_iter(pairs.map(str::to_owned)).into_iter().collect()
    };
    operator.metrics().lines().filter(|line| line.starts_with("flux_resource_info{")).map(labels).collect()
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN and FLUX_RELEASES_DIR"]
fn over_and_back_restarts_nothing_and_reports_the_same() {
    let lab = Lab::new();
    std::os::unix::fs::symlink(level("FLUX_RELEASES_DIR"), lab.storage()).unwrap();
    for kind in ["ResourceSet", "ResourceSetInputProvider"] {
        lab.stand_in_crd("fluxcd.controlplane.io", kind);
    }
    let peer = || {
        let mut peer = lab.tool(level("PEER_OPERATOR_BIN"));
        peer.env("RUNTIME_NAMESPACE", NAMESPACE)
            .env("WEB_SERVER_PORT", "0")
            .env("NOTIFICATIONS_DISABLED", "true")
            .env("TMPDIR", lab.folder.path());
        peer.arg("--storage-path").arg(level("FLUX_RELEASES_DIR"));
        Operator::start(peer, lab.path("peer.log"))
    };
    let stop = |mut operator: Operator| {
        operator.process.signal("TERM");
        operator.process.wait();
    };
    let settings = json!({"distribution": {"registry": "ghcr.io/fluxcd"}, "cluster": {"size": "medium", "multitenant": true}, "sharding": {"shards": ["a"]}, "storage": {"class": "a", "size": "1Gi"}});
    let theirs = peer();
    lab.converge(&merged(merged(with_sync(), &settings), &adding_argument("helm-controller", "--concurrent=3")));
    until("its pods", || {
        lab.api.list(api::DEPLOYMENTS).iter().all(|deployment| deployment["status"]["availableReplicas"] == 1)
    });
    populate(&lab);
    let their_report = refresh_report(&lab, "theirs");
    let (their_series, installed) = (series(&theirs), (lab.api.names(REPLICA_SETS), lab.content()));
    let inventory = |instance: &Object| {
        BTreeSet::from_iter(items(&instance["status"]["inventory"]["entries"]).iter().map(Value::to_string))
    };
    let their_inventory = inventory(&lab.api.must_get(INSTANCE));

    // While they hold the Lease, we wait.
    let ours = lab.operator_as("operator", &lab.api.server, &[]);
    until("us to have tried", || !lab.control_plane.requests("operator").is_empty());
    assert_eq!(ours.metric("flux_operator_leader"), 0.0);
    stop(theirs);
    lab.condition("ControllersReady", "True", "Healthy");
    assert_eq!(inventory(&lab.ready()), their_inventory);
    assert!((lab.api.names(REPLICA_SETS), lab.content()) == installed);
    let our_report = refresh_report(&lab, "ours");
    for section in ["cluster", "components", "reconcilers", "sync"] {
        assert_eq!(our_report["spec"][section], their_report["spec"][section], "{section}");
    }
    let our_series = series(&ours);
    assert_eq!(
        our_series.difference(&their_series).collect::<Vec<_>>(),
        their_series.difference(&our_series).collect::<Vec<_>>()
    );

    stop(ours);
    let _theirs = peer();
    lab.reconcile();
    lab.ready();
    assert!((lab.api.names(REPLICA_SETS), lab.content()) == installed);
}
