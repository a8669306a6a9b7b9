//! Switching with the real ControlPlane operator, run as a black box.

use std::collections::BTreeSet;

use flux_operator_e2e::api::{INSTANCE, REPLICA_SETS};
use flux_operator_e2e::operator::Operator;

use super::reporting::populate;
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
    let lab = Lab::with_every_release();
    let stop = |mut operator: Operator| {
        operator.process.signal("TERM");
        operator.process.wait();
    };
    let settings = json!({"distribution": {"registry": "ghcr.io/fluxcd"}, "cluster": {"size": "medium", "multitenant": true}, "sharding": {"shards": ["a"]}, "storage": {"class": "a", "size": "1Gi"}});
    let theirs = lab.peer();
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
    let their_report = lab.api.wait_for(api::REPORT, |report| {
        items(&report["spec"]["reconcilers"])
            .iter()
            .any(|kind| kind["kind"] == "Provider" && kind["stats"]["running"] == 1)
    });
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
    let our_report = lab.refresh_report("ours");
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
    let _theirs = lab.peer();
    lab.reconcile();
    lab.ready();
    assert!((lab.api.names(REPLICA_SETS), lab.content()) == installed);
}

/// Each is something that the README or the page on switching says is different here.
#[test]
#[ignore = "needs PEER_OPERATOR_BIN and FLUX_RELEASES_DIR"]
fn it_has_the_faults_that_the_docs_name() {
    let (lab, registry) = (Lab::new(), registry::Registry::start());
    let _theirs = lab.peer();
    let failure = |reason| lab.condition("Ready", "False", reason);
    lab.converge(&merged(with_sync(), &version("2.6.x")));
    lab.api.set_finalizers(api::ROOT, &["finalizers.fluxcd.io"]);
    lab.converge(&version("2.6.x"));
    let root = lab.api.must_get(api::ROOT);
    assert!(root.is_terminating() && root["spec"]["prune"] == true, "removing the sync prunes all that it deployed");
    lab.api.set_finalizers(api::ROOT, &[]);

    lab.api.apply(&mini::flux_object("HelmRelease", NAMESPACE, "app"));
    let smaller = merged(
        version("2.6.x"),
        &json!({"components": ["source-controller", "kustomize-controller"], "deletionPolicy": "Orphan"}),
    );
    lab.converge(&smaller);
    lab.api.wait_gone(&api::crd(mini::HELM_RELEASES));

    let source = api::deployment("source-controller");
    lab.api.delete(&source);
    std::thread::sleep(std::time::Duration::from_secs(10));
    assert!(
        lab.api.get(&source).is_none() && lab.api.must_get(INSTANCE).has_condition("Ready", "True"),
        "drift goes unseen"
    );
    registry.set(registry::Gate::Down);
    for (broken, reason) in [
        (json!({"distribution": {"artifact": registry.url("flux")}}), "ArtifactFailed"),
        (version("9.x"), "BuildFailed"),
    ] {
        lab.set_spec(&merged(smaller.clone(), &broken));
        failure(reason);
        assert!(lab.api.get(&source).is_none(), "{reason} stops repair");
    }
    lab.annotate("reconcileEvery", "often");
    lab.converge(&smaller);
    lab.annotate("deletionPolicy", "Orphan");
    lab.uninstall();
    assert!(lab.api.get(&source).is_none(), "the deletion policy is ignored");

    lab.converge(&version("2.3.x"));
    lab.set_spec(&version("2.9.x"));
    assert_mentions(&failure("ReconciliationFailed"), &["storedVersions"]);
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN and FLUX_RELEASES_DIR"]
fn it_adopts_with_restarts_and_losses() {
    let lab = Lab::new();
    crate::adoption::bootstrap(&lab, crate::adoption::export(&lab, &[]));
    let (before, _theirs) = (lab.api.names(REPLICA_SETS), lab.peer());
    lab.converge(&with_sync());
    assert!(lab.api.must_get(api::ROOT)["spec"]["decryption"].is_null());
    until("a rollout", || lab.api.names(REPLICA_SETS) != before);
}
