//! Going back when new controllers do not become healthy.

use flux_operator_e2e::mini::HELM_RELEASES;

use super::*;

fn spec(release: &str, registry: &str, rolls_back: bool) -> Value {
    json!({"distribution": {"version": release, "registry": registry}, "rollback": {"enabled": rolls_back}})
}

#[test]
fn an_unhealthy_upgrade_is_undone_once_even_across_restarts() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    let good = lab.converge(&spec("2.7.0", "registry.test", true));
    let release = lab.api.apply(&mini::helm_release("v2beta1", "default", "app"));
    lab.set_spec(&spec("2.9.0", "missing.test", true));
    lab.condition("ControllersReady", "False", "ImagePullBackOff");

    drop(operator);
    lab.annotate("reconcileTimeout", "2s");
    let operator = lab.operator();
    assert_mentions(
        &lab.condition("Stalled", "True", "RolledBack"),
        &["Rolled back to v2.7.0", "v2.9.0", "ImagePullBackOff"],
    );
    lab.condition("ControllersReady", "True", "Healthy");
    lab.event("RolledBack", "v2.7.0");
    assert_eq!(image_of(&lab, "helm-controller"), "registry.test/helm-controller:v1.7.0");
    assert_eq!(api_versions(&lab, HELM_RELEASES).0, ["v2", "v2beta1"]);
    assert_eq!(lab.api.must_get(&api::path_of(&release)), release);

    let rolled_back = versions_of(lab.managed());
    drop(operator);
    let _operator = lab.operator();
    let instance = lab.reconcile();
    assert_eq!(instance["status"]["lastAppliedRevision"], good["status"]["lastAppliedRevision"]);
    assert!(instance.has_condition("RolledBack", "True") && instance.has_condition("Ready", "False"));
    assert_eq!(versions_of(lab.managed()), rolled_back);

    lab.annotate("reconcileTimeout", Value::Null);
    assert!(lab.converge(&spec("2.9.0", "registry.test", true)).condition("RolledBack").is_none());
    assert_eq!(api_versions(&lab, HELM_RELEASES).0, ["v2"]);
}

#[test]
fn an_unsafe_rollback_is_refused_with_the_reason() {
    let lab = Lab::with_mini_flux();
    mini::write(&lab.storage(), &["2.2.3"]);
    let _operator = lab.operator();
    lab.set_spec(&spec("2.2.3", "missing.test", true));
    lab.annotate("reconcileTimeout", "1s");
    assert_mentions(&lab.condition("RolledBack", "False", "RollbackUnsafe"), &["no other state has been healthy"]);

    lab.converge(&spec("2.2.3", "registry.test", true));
    lab.set_spec(&spec("2.9.0", "missing.test", true));
    assert_mentions(
        &lab.condition("RolledBack", "False", "RollbackUnsafe"),
        &["Staying on v2.9.0", "lose HelmRelease fields"],
    );
    lab.condition("Ready", "False", "HealthCheckFailed");
    assert!(image_of(&lab, "helm-controller").ends_with(":v1.9.0"));
}

#[test]
fn without_rollback_a_failed_upgrade_stays_until_the_user_goes_back() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&spec("2.7.0", "registry.test", false));
    lab.annotate("reconcileTimeout", "1s");
    lab.set_spec(&spec("2.9.0", "missing.test", false));
    lab.condition("Ready", "False", "HealthCheckFailed");
    assert!(image_of(&lab, "helm-controller").ends_with(":v1.9.0"));
    assert_eq!(applied_version(&lab.converge(&spec("2.7.0", "registry.test", false))), "v2.7.0");
    assert_eq!(api_versions(&lab, HELM_RELEASES).0, ["v2", "v2beta1"]);
}

#[test]
fn a_change_that_moved_the_root_sync_is_not_undone() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&merged(with_sync(), &spec("2.7.0", "registry.test", true)));
    lab.condition("ControllersReady", "True", "Healthy");
    lab.annotate("reconcileTimeout", "1s");
    lab.set_spec(&merged(
        merged(with_sync(), &spec("2.8.0", "missing.test", true)),
        &json!({"sync": {"path": "./moved"}}),
    ));
    assert_mentions(&lab.condition("RolledBack", "False", "RollbackUnsafe"), &["root sync", "would prune"]);
    assert_eq!(lab.api.must_get(api::ROOT)["spec"]["path"], "./moved");

    lab.set_spec(&spec("2.8.0", "missing.test", true));
    lab.api.wait_gone(api::ROOT);
    lab.condition("Ready", "False", "HealthCheckFailed");
    assert_mentions(&lab.condition("RolledBack", "False", "RollbackUnsafe"), &["removed the root sync"]);
    assert!(lab.reconcile().has_condition("RolledBack", "False") && lab.api.get(api::ROOT).is_none());
}
