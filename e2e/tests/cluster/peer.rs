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
        // It can elect a leader only from inside a pod.
        peer.arg("--enable-leader-election=false").arg("--storage-path").arg(level("FLUX_RELEASES_DIR"));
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
    lab.api.patch(
        "test",
        api::REPORT,
        &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "theirs"}}}),
    );
    let mut their_report = lab.api.wait_for(api::REPORT, |report| {
        items(&report["spec"]["reconcilers"])
            .iter()
            .any(|kind| kind["kind"] == "Provider" && kind["stats"]["running"] == 1)
    });
    their_report["spec"]["reconcilers"]
        .as_array_mut()
        .unwrap()
        .retain(|reconciler| !text(&reconciler["kind"]).starts_with("ResourceSet"));
    let (their_series, installed) = (series(&theirs), (lab.api.names(REPLICA_SETS), lab.content()));
    let inventory = |instance: &Object| {
        BTreeSet::from_iter(items(&instance["status"]["inventory"]["entries"]).iter().map(Value::to_string))
    };
    let their_inventory = inventory(&lab.api.must_get(INSTANCE));

    stop(theirs);
    let ours = lab.operator();
    lab.condition("ControllersReady", "True", "Healthy");
    assert_eq!(inventory(&lab.ready()), their_inventory);
    assert!((lab.api.names(REPLICA_SETS), lab.content()) == installed);
    let our_report = refresh_report(&lab, "ours");
    let sections = |report: &Object| {
        ["cluster", "components", "reconcilers", "sync"].map(|section| report["spec"][section].to_string())
    };
    let our_series = series(&ours);
    let only =
        |one: &BTreeSet<Vec<String>>, other| one.difference(other).map(|labels| labels.join(" ")).collect::<Vec<_>>();
    assert_eq!(
        (only(&our_series, &their_series), sections(&our_report)),
        (only(&their_series, &our_series), sections(&their_report))
    );

    stop(ours);
    let _theirs = peer();
    lab.reconcile();
    lab.ready();
    assert!((lab.api.names(REPLICA_SETS), lab.content()) == installed);
}
