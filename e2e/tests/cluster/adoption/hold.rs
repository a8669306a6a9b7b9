//! An adoption that would lose something waits for a yes.

use flux_operator_e2e::process::run;

use super::*;

fn held(lab: &Lab, words: &str) -> String {
    eventually(words, || {
        Some(lab.condition("Ready", "False", "AdoptionHeld")).filter(|message| message.contains(words))
    })
}

fn follow_advice(lab: &Lab, message: &str) {
    run(lab.tool("kubectl").args(message.rsplit_once("kubectl ").unwrap().1.split(' ')));
}

#[test]
fn each_loss_is_named_and_one_annotation_accepts_them() {
    let lab = Lab::with_real_flux();
    let mut objects = export(&lab, &["--components-extra=image-reflector-controller"]);
    push(&mut container(&mut objects, "helm-controller")["args"], "--no-cross-namespace-refs=true");
    push(&mut container(&mut objects, "helm-controller")["args"], "--concurrent=9");
    push(
        &mut container(&mut objects, "source-controller")["env"],
        json!({"name": "AWS_SECRET_ACCESS_KEY", "value": "hunter2"}),
    );
    container(&mut objects, "notification-controller")["image"] =
        json!("ghcr.io/fluxcd/notification-controller:v1.9.0");
    find(&mut objects, "ServiceAccount", "source-controller")
        .set_annotation("iam.gke.io/gcp-service-account", "flux@a.test");
    bootstrap(&lab, objects);
    let sync = json!({"sync": {"url": "ssh://git@git.test/fleet", "path": "clusters/prod"}, "distribution": {"registry": "ghcr.io/fluxcd"}});
    let instance = Lab::manifest(&merged(with_sync(), &sync));
    let (before, _operator) = (snapshot(&lab), lab.operator());
    lab.api.apply(&instance);
    let message = held(&lab, "acceptLosses");
    assert_mentions(
        &message,
        &[
            ".spec.decryption.provider (decryption)",
            ".spec.verify.mode (verification)",
            ".spec.secretRef.name (credentials)",
            "gcp-service-account (cloud identity)",
            "AWS_SECRET_ACCESS_KEY (cloud identity)",
            "helm-controller loses --no-cross-namespace-refs (tenant lockdown)",
            "notification-controller loses its version 1.9.0",
        ],
    );
    assert!(!["--concurrent", "prune", "hunter2"].iter().any(|word| message.contains(word)), "{message}");
    let (code, shown, _) = read_only(&lab, "diff instance -f - --distribution-dir storage", &instance.to_string());
    assert_mentions(
        &shown,
        &[&message, "loses --concurrent", "keep     Deployment/flux-system/image-reflector-controller"],
    );
    assert!(code == 1 && !shown.contains("hunter2"));

    lab.annotate("acceptLosses", "true");
    lab.reconcile();
    held(&lab, "acceptLosses");
    assert!(snapshot(&lab) == before);
    follow_advice(&lab, &message);
    lab.ready();
    assert!(lab.api.must_get(api::ROOT)["spec"]["decryption"].is_null());
    assert!(!image_of(&lab, "notification-controller").ends_with("v1.9.0"));
    assert_mentions(&lab.condition("UnmanagedControllers", "True", "NotListed"), &["image-reflector-controller"]);
    let unlisted = "Deployment/flux-system/image-reflector-controller";
    assert_eq!(snapshot(&lab)[unlisted], before[unlisted]);
}

#[test]
fn a_newer_crd_keeps_its_schema_and_is_shielded_from_its_old_installer() {
    let lab = Lab::with_mini_flux();
    let mut newer = mini::crd("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", &["v2", "v3"]);
    newer.set_label("app.kubernetes.io/version", "v2.9.0");
    let before = lab.api.try_apply("kustomize-controller", &newer).unwrap();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    lab.converge(&json!({"commonMetadata": {"labels": {"added": "later"}}}));
    let after = lab.api.must_get(&api::path_of(&newer));
    assert_eq!((&after["spec"], after.label("app.kubernetes.io/version")), (&before["spec"], Some("v2.9.0")));
    assert_eq!(after.annotation("kustomize.toolkit.fluxcd.io/prune"), Some("Disabled"));
    assert_eq!([after.label("fluxcd.controlplane.io/name"), after.label("added")], [Some("flux"), Some("later")]);
}

#[test]
fn an_object_that_a_stuck_rollout_has_not_reached_is_still_guarded() {
    let lab = Lab::with_real_flux();
    bootstrap(&lab, export(&lab, &[]));
    let (instance, _) = adopt_flux(&lab, "");
    let accounts = json!({"apiGroups": [""], "resources": ["serviceaccounts"], "operations": ["UPDATE"]});
    let account = api::namespaced("v1", "serviceaccounts", "helm-controller");
    forbid(&lab, accounts, "request.dryRun", || lab.api.try_patch("probe", &account, &json!({})).is_err());
    let _operator = lab.operator();
    lab.api.apply(&instance);
    lab.condition("Ready", "False", "ReconciliationFailed");
    lab.api.apply(&merged(instance.0, &json!({"spec": {"sync": {"decryption": null}}})));
    held(&lab, "(decryption)");
}

/// The root cannot be dry-run, as its API version comes with the same change.
#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn a_loss_is_seen_when_the_adoption_is_an_upgrade_from_old_releases() {
    let lab = Lab::with_every_release();
    let old = std::fs::read_to_string(lab.path("storage/flux/v2.5.1/source-controller.yaml")).unwrap();
    parse(&old).iter().filter(|object| object.id().is_crd()).for_each(|crd| drop(lab.api.apply(crd)));
    let spec = json!({"interval": "1m", "url": "oci://registry.test/fleet", "ref": {"tag": "latest"}, "verify": {"provider": "cosign"}});
    let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1beta2", "kind": "OCIRepository", "metadata": {"name": NAMESPACE, "namespace": NAMESPACE}, "spec": spec});
    eventually("its CRD", || lab.api.try_apply("flux", &source).ok());
    let _operator = lab.operator();
    lab.set_spec(&merged(
        with_sync(),
        &json!({"sync": {"kind": "OCIRepository", "url": spec["url"], "ref": "latest"}}),
    ));
    held(&lab, ".spec.verify.provider (verification)");
}

#[test]
fn where_helm_cannot_be_disarmed_the_condition_gives_the_command() {
    let lab = Lab::with_mini_flux();
    let helm_marks = json!({
        "annotations": {"meta.helm.sh/release-name": "flux2", "meta.helm.sh/release-namespace": NAMESPACE},
        "labels": {"helm.toolkit.fluxcd.io/name": "self", "helm.toolkit.fluxcd.io/namespace": NAMESPACE},
    });
    for mut object in parse(&std::fs::read_to_string(lab.path("storage/flux/v2.8.1/helm-controller.yaml")).unwrap()) {
        if !object.id().is_crd() {
            object.set_namespace(NAMESPACE);
        }
        lab.api.try_apply("helm-controller", &merged(object.0, &json!({"metadata": helm_marks}))).unwrap();
    }
    let rival = eventually("its CRD", || lab.api.try_apply("user", &mini::helm_release("v2", NAMESPACE, "self")).ok());
    lab.kubectl("create secret generic sh.helm.release.v1.flux2.v1 --from-literal=release=damaged");
    lab.kubectl("label secret sh.helm.release.v1.flux2.v1 owner=helm name=flux2 version=1");
    let _operator = lab.operator();
    lab.set_spec(&json!({}));
    held(&lab, "flux -n flux-system suspend helmrelease self");
    lab.api.patch("flux", &api::path_of(&rival), &json!({"spec": {"suspend": true}}));
    let message = held(&lab, "is not a Helm record");
    assert!(lab.managed().is_empty());
    follow_advice(&lab, &message);
    lab.ready();
}
