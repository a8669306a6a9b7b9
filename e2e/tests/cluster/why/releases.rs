//! Incidents of HelmReleases.

use super::stage::{Incident, Scene, write_chart};
use super::*;

pub const INCIDENTS: &[Incident] = &[
    ("d09", no_retries),
    ("d08-image", bad_image),
    ("d08-account", no_account),
    ("d08-node", no_node),
    ("d10-edit", unwatched_values),
    ("d10", missing_values),
    ("d11", unchanged_version),
    ("d07", no_such_version),
    ("d03", dependency_of_another_kind),
];
const WEB: &str = "HelmRelease/web";

fn install(scene: &Scene, spec: Value) {
    scene.add_charts();
    scene.apply(&scene.release("web", spec));
}

/// Installs a release that gives up soon, and waits until it has.
fn stall(scene: &Scene, spec: Value) {
    install(scene, merged(spec, &json!({"timeout": "15s"})));
    scene.shows(WEB, "Stalled");
}

fn dependency_of_another_kind(scene: &Scene) {
    scene.fill(&["database"], "1");
    scene.push();
    scene.apply(&scene.kustomization("database", json!({})));
    install(scene, json!({"dependsOn": [{"name": "database"}]}));
    scene.shows(WEB, "unable to get");
    let finding = scene.finds("wrong-kind", "HelmRelease/web MissingReference", &["Kustomization/d03/database exists"]);
    scene.edit(WEB, json!({"spec": {"dependsOn": null}}));
    scene.recovers(&finding);
}

fn no_such_version(scene: &Scene) {
    install(scene, json!({"chart": {"spec": {"version": "9.9.9"}}}));
    scene.shows("HelmChart/d07-web", "chart with version matching");
    let finding =
        scene.finds("no-such-version", "HelmRelease/web ChartNotFound", &["9.9.9", "spec.chart.spec.version"]);
    scene.edit(WEB, json!({"spec": {"chart": {"spec": {"version": "1.0.0"}}}}));
    scene.recovers(&finding);
}

fn bad_image(scene: &Scene) {
    stall(scene, json!({"values": {"image": "registry.test/missing:2"}}));
    let finding = scene.finds("bad-image", "Deployment/web ImagePullBackOff", &["registry.test/missing:2", "--reset"]);
    scene.edit(WEB, json!({"spec": {"values": null}}));
    scene.recovers(&finding);
}

fn no_account(scene: &Scene) {
    stall(scene, json!({"values": {"account": "web"}}));
    let finding = scene.finds("no-account", "Deployment/web FailedCreate", &["Create the ServiceAccount", "--reset"]);
    scene.apply(&scene.object("ServiceAccount/web", json!({})));
    scene.wait("Deployment/web", "a pod", |web| web["status"]["availableReplicas"] == 1);
    scene.recovers(&scene.finds(
        "mended-too-late",
        "HelmRelease/web RetriesExceeded",
        &[text(&finding["commands"][0])],
    ));
}

fn no_node(scene: &Scene) {
    stall(scene, json!({"values": {"nodes": {"test/absent": "yes"}}}));
    let finding = scene.finds("no-node", "Deployment/web Unschedulable", &["nodeSelector"]);
    scene.edit(WEB, json!({"spec": {"values": null}}));
    scene.recovers(&finding);
}

/// An account that comes late stands in for a registry that was down.
fn no_retries(scene: &Scene) {
    install(scene, json!({"upgrade": {"timeout": "15s", "remediation": {"remediateLastFailure": true}}}));
    scene.ready(WEB);
    scene.edit(WEB, json!({"spec": {"values": {"account": "late"}}}));
    scene.shows(WEB, "Stalled");
    scene.apply(&scene.object("ServiceAccount/late", json!({})));
    let words = ["UpgradeFailed", "--reset", "RetryOnFailure"];
    scene.recovers(&scene.finds("no-retries", "HelmRelease/web RetriesExceeded", &words));
}

fn set_values(scene: &Scene, values: &str) {
    scene.apply(&scene.object("ConfigMap/values", json!({"data": {"values.yaml": values}})));
}

fn missing_values(scene: &Scene) {
    scene.apply(&scene.object("ConfigMap/other", json!({})));
    install(scene, json!({"valuesFrom": [{"kind": "ConfigMap", "name": "values"}]}));
    scene.shows(WEB, "could not resolve");
    let finding = scene.finds(
        "missing-values",
        "HelmRelease/web MissingReference",
        &["ConfigMap/d10/values", "spec.valuesFrom[0]"],
    );
    set_values(scene, "{}");
    scene.recovers(&finding);
}

fn unwatched_values(scene: &Scene) {
    set_values(scene, "image: registry.test/missing");
    stall(scene, json!({"valuesFrom": [{"kind": "ConfigMap", "name": "values"}]}));
    set_values(scene, "image: registry.test/web");
    let words = ["ConfigMap/d10-edit/values", "reconcile.fluxcd.io/watch"];
    scene.recovers(&scene.finds("unwatched-values", "Deployment/web ImagePullBackOff", &words));
}

fn unchanged_version(scene: &Scene) {
    write_chart(&scene.path("chart"), "1.0.0");
    scene.push();
    let chart = json!({"chart": "./chart", "version": null, "sourceRef": {"kind": "GitRepository", "name": "fleet"}});
    scene.apply(&scene.release("web", json!({"chart": {"spec": chart}})));
    scene.ready(WEB);
    // An artifact's time is in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    std::fs::write(scene.path("chart/values.yaml"), "image: registry.test/web:2").unwrap();
    scene.push();
    let cause = "HelmRelease/web ChartVersionUnchanged";
    let finding = scene.answers("deployment/web", "unchanged-version", cause, &["Chart.yaml", "reconcileStrategy"]);
    assert_eq!(scene.stage.why("-n d11").0, 0, "it is no fault");
    write_chart(&scene.path("chart"), "1.0.1");
    scene.push();
    scene.wait("Deployment/web", "the new image", |web| web["spec"].to_string().contains("web:2"));
    scene.recovers(&finding);
    assert_eq!(scene.stage.why("deployment/web -n d11").0, 0);
}
