//! Taking over from ControlPlane's operator, with a stand-in for what it leaves behind.

use flux_operator_e2e::api::{INSTANCE, REPLICA_SETS};
use flux_operator_manifest::tree;
use flux_operator_manifest::yaml::{self, Dialect};

use super::*;

#[test]
fn an_instance_that_the_other_operator_wrote_is_taken_over_under_its_crd() {
    let lab = Lab::with_real_flux();
    let mut crd = lab.api.must_get(&api::crd("fluxinstances.fluxcd.controlplane.io"));
    let schema = "/spec/versions/0/schema/openAPIV3Schema/properties";
    for (parent, ours) in [
        ("status", "default"),
        ("status/properties", "observedGeneration"),
        ("spec/properties", "deletionPolicy"),
        ("spec/properties/cluster", "default"),
    ] {
        tree::remove(&mut crd, &format!("{schema}/{parent}"), ours).unwrap();
    }
    lab.api.patch("test", &api::path_of(&crd), &json!({"spec": crd["spec"]}));
    until("the older schema", || {
        lab.api.try_apply("probe&dryRun=All", &Lab::manifest(&json!({"deletionPolicy": "Orphan"}))).is_err()
    });

    // It applies the same objects under the same manager, and here one that the spec no longer has.
    let mut build = lab.tool(operator::binary());
    build.args(["build", "instance", "-f", "-", "--distribution-dir"]).arg(lab.storage());
    let printed =
        process::output(&mut build, &Lab::manifest(&json!({"storage": {"class": "a", "size": "1Gi"}})).to_string())
            .unwrap();
    let leftover = yaml::parse_objects(&printed, Dialect::Kubectl)
        .unwrap()
        .into_iter()
        .filter(|object| object.kind() == "PersistentVolumeClaim");
    let printed = process::output(&mut build, &Lab::manifest(&json!({})).to_string()).unwrap();
    let objects: Vec<Object> =
        yaml::parse_objects(&printed, Dialect::Kubectl).unwrap().into_iter().chain(leftover).collect();
    objects.iter().for_each(|object| drop(lab.api.try_apply("flux-operator", object).unwrap()));
    let entries: Vec<Value> =
        objects.iter().map(|object| json!({"id": object.id().to_inventory(), "v": object.version()})).collect();
    let (time, revision) = ("2026-01-02T03:04:05Z", "v2.8.8@sha256:theirs");
    let history = json!({"digest": "sha256:theirs", "firstReconciled": time, "lastReconciled": time, "lastReconciledDuration": "31.5s", "lastReconciledStatus": "ReconciliationSucceeded", "totalReconciliations": 7, "metadata": {"flux": "v2.8.8"}});
    let ready = json!({"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": "Reconciliation finished in 31s", "lastTransitionTime": time, "observedGeneration": 1});
    lab.set_spec(&json!({}));
    lab.api.set_finalizers(INSTANCE, &["fluxcd.controlplane.io/finalizer"]);
    let status = json!({"conditions": [ready], "history": [history], "inventory": {"entries": entries}, "lastAppliedRevision": revision, "lastAttemptedRevision": revision});
    lab.api.patch("flux-operator", &format!("{INSTANCE}/status"), &json!({"status": status}));
    until("its pods", || lab.api.list(api::PODS).len() == 4);
    let (replica_sets, pods) = (lab.api.names(REPLICA_SETS), lab.api.names(api::PODS));

    let _operator = lab.operator();
    lab.condition("ControllersReady", "True", "Healthy");
    assert_eq!(lab.ready()["status"]["history"][1], history);
    assert_eq!((lab.api.names(REPLICA_SETS), lab.api.names(api::PODS)), (replica_sets, pods.clone()));
    lab.api.wait_gone(&api::namespaced("v1", "persistentvolumeclaims", "source-controller"));
    let status_writes = lab
        .control_plane
        .writes("operator")
        .iter()
        .filter(|write| write.contains("/fluxinstances/flux/status"))
        .count();
    assert!(status_writes < 15, "the dropped field made it write status {status_writes} times");

    lab.annotate("deletionPolicy", "Orphan");
    lab.uninstall();
    assert_eq!(lab.api.names(api::PODS), pods);
}

#[test]
fn resource_sets_are_reported_and_one_that_reinstalls_comes_first() {
    let lab = Lab::with_mini_flux();
    lab.stand_in_crd("fluxcd.controlplane.io", "ResourceSet");
    let resource_set = |name: &str, chart: &str| {
        let spec = json!({"resources": [{"kind": "OCIRepository", "spec": {"url": format!("oci://mirror.test/charts/{chart}")}}]});
        lab.api.apply(&json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec}))
    };
    resource_set("apps", "flux-operator-mcp");
    let _operator = lab.operator();
    lab.converge(&json!({}));
    assert_mentions(&lab.condition("ResourceSetsIgnored", "True", "NotSupported"), &["ResourceSet/flux-system/apps"]);
    resource_set("self-update", "flux-operator");
    lab.reconcile();
    assert!(
        lab.condition("ResourceSetsIgnored", "True", "WouldReinstallOtherOperator")
            .starts_with("ResourceSet/flux-system/self-update would reinstall")
    );
}
