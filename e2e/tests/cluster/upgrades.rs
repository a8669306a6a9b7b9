//! Upgrades across dropped API versions, and changes that are refused whole.

use flux_operator_e2e::api::{INSTANCE, PODS};
use flux_operator_e2e::mini::{HELM_RELEASES, helm_release};

use super::*;

const RELEASES: &str = "/apis/helm.toolkit.fluxcd.io/v2/helmreleases";

fn is_migrated(lab: &Lab) -> bool {
    api_versions(lab, HELM_RELEASES) == (vec!["v2".into()], vec!["v2".into()])
}

fn create_releases(lab: &Lab, names: impl Iterator<Item = usize>) {
    let (api, names) = (&lab.api, names.collect::<Vec<_>>());
    std::thread::scope(|scope| {
        for share in names.chunks(names.len().div_ceil(8)) {
            scope.spawn(move || {
                share
                    .iter()
                    .for_each(|index| drop(api.apply(&helm_release("v2beta1", "default", &format!("app-{index:05}")))))
            });
        }
    });
}

fn force(lab: &Lab, at: &str) {
    lab.api.patch("test", INSTANCE, &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": at, "reconcile.fluxcd.io/forceAt": at}}}));
    lab.api.wait_for(INSTANCE, |instance| instance["status"]["lastHandledForceAt"] == at);
}

#[test]
fn old_versions_go_only_after_the_old_controllers_and_objects_stay_usable() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&version("2.7.0"));
    let before = lab.api.apply(&helm_release("v2beta1", "default", "app"));
    let pod = format!("{PODS}/{}", lab.api.names(&format!("{PODS}?labelSelector=app=helm-controller"))[0]);
    lab.api.set_finalizers(&pod, &["test/shutting-down"]);

    lab.set_spec(&version("2.9.0"));
    assert_mentions(&lab.condition("Migrated", "False", "Migrating"), &["old controllers"]);
    lab.api.patch(
        "old-controller",
        &format!("{}/status", api::path_of(&before)),
        &json!({"status": {"last": "words"}}),
    );
    lab.api.set_finalizers(&pod, &[]);
    assert!(lab.ready().condition("Migrated").is_none() && is_migrated(&lab));

    let after = lab.api.apply(&helm_release("v2", "default", "app"));
    assert_eq!((after.uid(), &after["spec"], after.generation()), (before.uid(), &before["spec"], before.generation()));
    assert!(after.to_string().contains("old-controller"), "managedFields were wiped");
}

#[test]
fn a_version_that_is_only_in_managed_fields_is_migrated_too() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&version("2.8.0"));
    lab.api.apply(&helm_release("v2beta1", "default", "app"));
    lab.converge(&version("2.9.0"));
    assert!(is_migrated(&lab));
    lab.api.try_apply("another", &helm_release("v2", "default", "app")).unwrap();
}

#[test]
fn a_failed_migration_fails_the_instance_and_resumes_where_it_stopped() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&version("2.7.0"));
    create_releases(&lab, 0..250);
    let stubborn = api::path_of(&helm_release("v2beta1", "default", "app-00220"));
    let rule = json!({"apiGroups": ["helm.toolkit.fluxcd.io"], "resources": ["helmreleases"]});
    let ban = forbid(&lab, rule, "object.metadata.name != 'app-00220'", || is_refused(&lab, &stubborn, json!({})));

    lab.set_spec(&version("2.9.0"));
    assert_mentions(
        &lab.condition("Ready", "False", "MigrationFailed"),
        &["HelmRelease/default/app-00220", "not on my cluster"],
    );
    assert_eq!(api_versions(&lab, HELM_RELEASES).1, ["v2beta1", "v2"]);
    lab.api.delete(&ban);
    lab.ready();
    assert!(is_migrated(&lab) && lab.api.list(RELEASES).len() == 250);
    let writes = lab.control_plane.writes("operator");
    assert_eq!(writes.iter().filter(|write| write.contains("/app-00150?")).count(), 1);
}

#[test]
fn migration_can_be_put_off_and_forced() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&version("2.7.0"));
    let before = lab.api.apply(&helm_release("v2beta1", "default", "app"));
    lab.converge(&merged(version("2.9.0"), &json!({"migrateResources": false})));
    assert_mentions(&lab.condition("Migrated", "False", "MigrationDisabled"), &[HELM_RELEASES]);
    assert_eq!(lab.api.must_get(&api::path_of(&before)), before);

    force(&lab, "first");
    assert!(is_migrated(&lab));
    let rewrites =
        || lab.control_plane.writes("operator").iter().filter(|write| write.contains("/helmreleases/app")).count();
    assert_eq!(rewrites(), 1);
    force(&lab, "second");
    assert_eq!(rewrites(), 2);
    // A forceAt that differs from requestedAt is an old one.
    lab.api.patch("test", INSTANCE, &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/forceAt": "third"}}}));
    assert_eq!(lab.reconcile()["status"]["lastHandledForceAt"], "second");
}

#[test]
fn five_thousand_objects_migrate_in_flat_memory() {
    let lab = Lab::with_mini_flux();
    let peak_after = |count: usize| {
        let operator = lab.operator();
        lab.converge(&version("2.7.0"));
        // The report keeps a metric series for each object, which would count as the migration's memory.
        lab.disable_report();
        create_releases(&lab, 0..count);
        lab.set_spec(&version("2.9.0"));
        lab.api.wait_for(INSTANCE, |instance| {
            instance.condition("Migrated").is_some_and(|progress| text(&progress["message"]).contains("objects done"))
        });
        lab.ready();
        assert!(is_migrated(&lab) && lab.api.list(RELEASES).len() == count);
        // The mapped pages of a debug build differ by megabytes from run to run, and hold none of the objects.
        let peak = operator.process.memory("VmHWM") - operator.process.memory("RssFile");
        if count < 5000 {
            lab.uninstall();
        }
        peak
    };
    let (small, large) = (peak_after(500), peak_after(5000));
    println!("peak memory: {small} kB for 500 objects, {large} kB for 5,000");
    assert!(large < small + 3 * 1024, "{small} kB grew to {large} kB");
}

#[test]
fn a_refusal_is_found_before_anything_is_changed() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let storage = |release, class: &str| merged(version(release), &json!({"storage": {"class": class, "size": "1Gi"}}));
    lab.converge(&storage("2.7.0", "slow"));
    let before = versions_of(lab.managed());

    lab.set_spec(&storage("2.8.0", "fast"));
    assert_mentions(
        &lab.condition("Ready", "False", "ReconciliationFailed"),
        &["nothing was changed", "PersistentVolumeClaim/", "immutable", "delete that object"],
    );
    assert_eq!(versions_of(lab.managed()), before);

    let path = api::deployment("helm-controller");
    let probe = || is_refused(&lab, &path, json!({"metadata": {"labels": {"app.kubernetes.io/version": "v2.9.0"}}}));
    forbid(
        &lab,
        json!({"apiGroups": ["apps"], "resources": ["deployments"]}),
        "object.metadata.labels['app.kubernetes.io/version'] != 'v2.9.0'",
        probe,
    );
    lab.set_spec(&storage("2.9.0", "slow"));
    assert_mentions(&lab.condition("Ready", "False", "ReconciliationFailed"), &["Deployment/", "not on my cluster"]);
    assert_eq!(versions_of(lab.managed()), before);

    // The advice works: the claim comes back in its new form, here with the default class.
    let claim = api::namespaced("v1", "persistentvolumeclaims", "source-controller");
    lab.set_spec(&storage("2.8.0", ""));
    lab.condition("Ready", "False", "ReconciliationFailed");
    lab.api.delete(&claim);
    lab.ready();
    lab.api.wait_for(&claim, |claim| !claim.is_terminating() && claim["spec"].get("storageClassName").is_none());
}

#[test]
fn a_downgrade_is_judged_from_what_runs() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&version("2.8.1"));
    lab.converge(&merged(version("2.8.0"), &json!({"deletionPolicy": "Orphan"})));
    assert!(image_of(&lab, "helm-controller").ends_with(":v1.8.0"));

    // A new instance has no status that could tell.
    lab.uninstall();
    lab.set_spec(&version("2.7.0"));
    assert_mentions(
        &lab.condition("Ready", "False", "DowngradeRefused"),
        &["spec.distribution.version", "2.7.0", "Flux 2.8.0"],
    );
    lab.converge(&version("2.8.0"));

    // Here the status says 2.8, and someone has upgraded by hand.
    lab.annotate("reconcile", "disabled");
    lab.condition("Ready", "True", "ReconciliationDisabled");
    lab.kubectl("set image deploy/helm-controller manager=registry.test/flux/helm-controller:v1.9.0");
    lab.kubectl("label deploy/helm-controller app.kubernetes.io/version=v2.9.0 --overwrite");
    lab.annotate("reconcile", Value::Null);
    lab.condition("Ready", "False", "DowngradeRefused");
    assert!(image_of(&lab, "helm-controller").ends_with(":v1.9.0"));
    lab.converge(&version("2.9.0"));
}
