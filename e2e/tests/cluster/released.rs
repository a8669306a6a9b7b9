//! Carrying on from a cluster as the last release left it.

use flux_operator_e2e::api::{INSTANCE, REPLICA_SETS};

use super::*;

/// With `RECORD_DIR` set, saves the instance and its state for the unit tests of the stored format.
fn record(lab: &Lab, name: &str) {
    let Some(folder) = std::env::var_os("RECORD_DIR") else { return };
    let instance = merged(lab.api.must_get(INSTANCE).0, &json!({"metadata": {"managedFields": null}}));
    let secret = lab.api.must_get(&api::namespaced("v1", "secrets", "flux-operator-state"));
    let recorded = json!({"instance": instance, "state": secret["data"]["state.json"]});
    std::fs::write(std::path::Path::new(&folder).join(name), format!("{recorded}\n")).unwrap();
}

/// A pod is replaced only by way of a new ReplicaSet or a change of scale, and both show here.
fn replica_sets(lab: &Lab) -> Vec<(String, Option<i64>)> {
    let is_at_rest = |set: &Object| {
        set["status"]["observedGeneration"].as_i64() == set.generation()
            && set["status"]["replicas"] == set["spec"]["replicas"]
    };
    let is_observed =
        |deployment: &Object| deployment["status"]["observedGeneration"].as_i64() == deployment.generation();
    until("the ReplicaSets to rest", || {
        lab.api.list(api::DEPLOYMENTS).iter().all(is_observed) && lab.api.list(REPLICA_SETS).iter().all(is_at_rest)
    });
    lab.api.list(REPLICA_SETS).iter().map(|set| (set.name().into(), set.generation())).collect()
}

#[test]
#[ignore = "needs RELEASED_OPERATOR_BIN"]
fn its_rollout_and_its_rollback_carry_on_with_no_pod_restarted() {
    let lab = Lab::with_mini_flux();
    let spec = |release: &str, registry: &str| {
        merged(
            with_sync(),
            &json!({"distribution": {"version": release, "registry": registry}, "rollback": {"enabled": true}}),
        )
    };
    let is_back = || {
        lab.condition("Stalled", "True", "RolledBack");
        lab.condition("ControllersReady", "True", "Healthy");
        assert_eq!(image_of(&lab, "helm-controller"), "registry.test/helm-controller:v1.7.0");
    };
    let released = lab.released_operator();
    lab.converge(&spec("2.7.0", "registry.test"));
    lab.condition("ControllersReady", "True", "Healthy");
    lab.annotate("reconcileTimeout", "2s");
    lab.set_spec(&spec("2.9.0", "missing.test"));
    is_back();
    drop(released);
    record(&lab, "rolled-back.json");

    let (before, inventory) = (replica_sets(&lab), lab.api.must_get(INSTANCE)["status"]["inventory"].clone());
    let operator = lab.operator();
    assert_eq!(lab.reconcile()["status"]["inventory"], inventory);
    is_back();
    assert_eq!(replica_sets(&lab), before, "the rejected render was tried again");
    drop(operator);

    lab.annotate("reconcileTimeout", Value::Null);
    let released = lab.released_operator();
    lab.set_spec(&spec("2.8.0", "missing.test"));
    lab.condition("ControllersReady", "False", "ImagePullBackOff");
    drop(released);
    record(&lab, "rolling-out.json");

    let before = replica_sets(&lab);
    let _operator = lab.operator();
    lab.reconcile();
    lab.condition("ControllersReady", "False", "ImagePullBackOff");
    assert_eq!(replica_sets(&lab), before);
    lab.annotate("reconcileTimeout", "1s");
    is_back();
}
