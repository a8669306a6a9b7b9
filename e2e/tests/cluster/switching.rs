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

/// Leaves the cluster as a newer operator would: it has taken `stored` as the spec, and has applied what we render for
/// `rendered`, under our own field manager. Returns the names of the pods.
fn left_by_a_newer_operator(lab: &Lab, stored: &Value, rendered: &Value) -> Vec<String> {
    let crd = api::crd("fluxinstances.fluxcd.controlplane.io");
    let mut spec = lab.api.must_get(&crd)["spec"].clone();
    spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["quantumSafe"] =
        json!({"type": "boolean"});
    lab.api.patch("test", &crd, &json!({"spec": spec}));
    until("the newer schema", || lab.api.try_apply("test", &Lab::manifest(stored)).is_ok());
    let mut build = lab.tool(operator::binary());
    build.args(["build", "instance", "-f", "-", "--distribution-dir"]).arg(lab.storage());
    let printed = process::output(&mut build, &Lab::manifest(rendered).to_string()).unwrap();
    let objects = yaml::parse_objects(&printed, Dialect::Kubectl).unwrap();
    objects.iter().for_each(|object| drop(lab.api.try_apply("flux-operator", object).unwrap()));
    let entries =
        Vec::from_iter(objects.iter().map(|object| json!({"id": object.id().to_inventory(), "v": object.version()})));
    let revision = format!("{}@sha256:theirs", objects[0].label("app.kubernetes.io/version").unwrap());
    let status =
        json!({"inventory": {"entries": entries}, "lastAppliedRevision": revision, "lastAttemptedRevision": revision});
    lab.api.patch("flux-operator", &format!("{INSTANCE}/status"), &json!({"status": status}));
    until("its pods", || lab.api.list(api::PODS).len() == 4);
    lab.api.names(api::PODS)
}

#[test]
fn a_switch_that_would_take_a_setting_away_is_held_until_the_loss_is_accepted() {
    let lab = Lab::with_mini_flux();
    assert!(lab.api.try_apply("test", &Lab::manifest(&json!({"quantumSafe": true}))).is_err(), "a typo is refused");
    let rule = json!([{"op": "add", "path": "/rules/-", "value": {"apiGroups": ["quantum.test"], "resources": ["keys"], "verbs": ["get"]}}]);
    let rendered = json!({
        "controllers": {"helm-controller": {"args": ["--quantum-safe"], "env": [{"name": "QUANTUM_KEY", "value": "hunter2"}], "serviceAccountAnnotations": {"eks.amazonaws.com/role-arn": "a"}}},
        "kustomize": {"patches": [{"target": {"kind": "ClusterRole"}, "patch": rule.to_string()}]},
    });
    let stored = json!({"quantumSafe": true, "cluster": {"networkPolicy": false, "multitenantObjectIdentity": false}});
    let pods = left_by_a_newer_operator(&lab, &stored, &rendered);
    let before = versions_of(lab.managed());
    let losses = [
        "helm-controller loses --quantum-safe",
        "helm-controller loses .env.QUANTUM_KEY",
        "loses the rule get on keys of quantum.test",
        "allow-egress loses everything",
        "role-arn (cloud identity)",
    ];

    let mut diff = lab.tool(operator::binary());
    diff.args(["diff", "instance", "-f", "-", "--distribution-dir", "storage"]);
    let preview = process::streams(&mut diff, &lab.kubectl("get fluxinstance flux -o yaml")).1;
    assert_mentions(&preview, &[&losses[..], &["unknown  spec.quantumSafe", "held"]].concat());
    let typo = process::streams(&mut diff, &Lab::manifest(&json!({"quantumSave": true})).to_string());
    assert_eq!((typo.0, typo.2.contains("spec.quantumSave: unknown field")), (Some(2), true));

    let operator = lab.operator();
    let message = lab.condition("Ready", "False", "AdoptionHeld");
    assert_mentions(&message, &losses);
    assert!(preview.contains(&message) && !message.contains("hunter2"), "{message}");
    assert_mentions(&lab.condition("SpecUnderstood", "False", "UnknownFields"), &["spec.quantumSafe"]);
    drop(operator);
    let _operator = lab.operator();
    assert_mentions(text(&lab.reconcile()["status"]["lastAttemptedRevision"]), &["theirs"]);
    assert_eq!((versions_of(lab.managed()), lab.api.names(api::PODS)), (before, pods));

    lab.annotate("acceptLosses", message.rsplit('=').next().unwrap());
    assert_mentions(
        &lab.condition("Ready", "True", "ReconciliationSucceeded"),
        &["Not understood", "spec.quantumSafe"],
    );
    assert!(!lab.arguments("helm-controller").contains("quantum"));
}

#[test]
fn a_newer_flux_than_we_know_stays_up_and_what_the_other_operator_tolerates_is_a_warning() {
    let lab = Lab::with_mini_flux();
    mini::write(&lab.storage(), &["2.10.0", "2.11.0", "2.12.0"]);
    let labelled = json!({"commonMetadata": {"labels": {"app.kubernetes.io/version": "9.0.0"}}});
    let pods = left_by_a_newer_operator(&lab, &merged(version("2.x"), &labelled), &version("2.11.x"));
    let crd = api::crd(mini::HELM_RELEASES);
    let deployments = lab.api.list(api::DEPLOYMENTS).into_iter().map(|deployment| api::deployment(deployment.name()));
    for path in deployments.chain([crd.clone()]) {
        lab.api.patch("flux-operator", &path, &json!({"metadata": labelled["commonMetadata"]}));
    }
    lab.annotate("reconcile", "true");
    let operator = lab.operator();
    assert_eq!(applied_version(&lab.ready()), "v2.11.0");
    assert_mentions(&lab.condition("VersionSupported", "False", "UnknownMinor"), &["2.11.0"]);
    assert_mentions(&lab.condition("AnnotationsValid", "False", "DefaultUsed"), &["fluxcd.controlplane.io/reconcile"]);
    assert_mentions(&lab.condition("LabelsApplied", "False", "ReservedLabel"), &["app.kubernetes.io/version"]);
    assert_eq!(
        (lab.api.names(api::PODS), lab.api.must_get(&crd).label("app.kubernetes.io/version")),
        (pods, Some("v2.11.0"))
    );

    drop(operator);
    mini::write(&lab.storage(), &["2.11.1"]);
    lab.api.delete(&api::deployment("helm-controller"));
    let _operator = lab.operator();
    lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.11.1");
    assert!(image_of(&lab, "helm-controller").ends_with("v1.11.1"));
}

#[test]
fn a_version_label_of_the_users_does_not_hide_a_downgrade() {
    let lab = Lab::with_mini_flux();
    let labelled = json!({"commonMetadata": {"labels": {"app.kubernetes.io/version": "1.0.0"}}});
    left_by_a_newer_operator(&lab, &merged(version("2.8.x"), &labelled), &version("2.9.x"));
    for deployment in lab.api.list(api::DEPLOYMENTS) {
        lab.api.patch(
            "flux-operator",
            &api::deployment(deployment.name()),
            &json!({"metadata": labelled["commonMetadata"]}),
        );
    }
    let _operator = lab.operator();
    lab.condition("Ready", "False", "DowngradeRefused");
}

#[test]
fn a_switch_onto_2_10_keeps_object_identity_or_is_held() {
    let lab = Lab::with_mini_flux();
    mini::write(&lab.storage(), &["2.10.0"]);
    let identity = json!({"cluster": {"objectIdentityRBAC": true}});
    left_by_a_newer_operator(&lab, &version("2.x"), &merged(version("2.9.x"), &identity));
    let _operator = lab.operator();
    assert_mentions(
        &lab.condition("Ready", "False", "AdoptionHeld"),
        &["ObjectLevelWorkloadIdentity (cloud identity)"],
    );
    assert_eq!(applied_version(&lab.converge(&merged(version("2.x"), &identity))), "v2.10.0");
}
