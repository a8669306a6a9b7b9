//! Upgrades between Flux's real releases. `UPGRADE_PAIRS=all` runs all 36 pairs of minors.

use super::*;

/// A small valid spec for each kind, in every version that it has had.
fn spec_of(kind: &str) -> Value {
    let source = json!({"kind": "GitRepository", "name": "app"});
    match kind {
        "GitRepository" | "HelmRepository" => json!({"interval": "5m", "url": "https://git.test/app"}),
        "OCIRepository" => json!({"interval": "5m", "url": "oci://registry.test/app"}),
        "Bucket" => json!({"interval": "5m", "bucketName": "app", "endpoint": "s3.test"}),
        "HelmChart" => json!({"interval": "5m", "chart": "app", "sourceRef": source}),
        "ExternalArtifact" => json!({"sourceRef": source}),
        "ArtifactGenerator" => json!({
            "sources": [{"alias": "app", "kind": "GitRepository", "name": "app"}],
            "artifacts": [{"name": "app", "copy": [{"from": "@app/a", "to": "@artifact/a"}]}],
        }),
        "Kustomization" => json!({"interval": "5m", "prune": true, "sourceRef": source}),
        "HelmRelease" => {
            json!({"interval": "5m", "chart": {"spec": {"chart": "app", "sourceRef": source}}, "values": {"replicas": 2}})
        }
        "Provider" => json!({"type": "generic", "address": "https://hooks.test/app"}),
        "Alert" => json!({"providerRef": {"name": "app"}, "eventSources": [source]}),
        "Receiver" => json!({"type": "generic", "secretRef": {"name": "app"}, "resources": [source]}),
        "ImageRepository" => json!({"interval": "5m", "image": "registry.test/app"}),
        "ImagePolicy" => json!({"imageRepositoryRef": {"name": "app"}, "policy": {"semver": {"range": "1.x"}}}),
        "ImageUpdateAutomation" => json!({"interval": "5m", "sourceRef": source}),
        _ => panic!("no sample of {kind}"),
    }
}

fn spec(minor: u32) -> Value {
    let mut components =
        vec!["source-controller", "kustomize-controller", "helm-controller", "notification-controller"];
    components.extend(["image-reflector-controller", "image-automation-controller"]);
    components.extend((minor >= 7).then_some("source-watcher"));
    let sync = json!({"sync": {"kind": "OCIRepository", "url": "oci://registry.test/fleet", "ref": "latest"}, "components": components});
    merged(merged(with_sync(), &sync), &version(&format!("2.{minor}.x")))
}

/// An object of every kind: in the storage version, and in the oldest that is served.
fn samples(lab: &Lab) -> Vec<Value> {
    let mut samples = Vec::new();
    for crd in lab.api.list(&format!("{}?labelSelector=app.kubernetes.io/part-of=flux", api::CRDS)) {
        let kind = text(&crd["spec"]["names"]["kind"]);
        let served = || {
            items(&crd["spec"]["versions"])
                .iter()
                .filter(|version| version["served"] == true)
                .map(|version| (text(&version["name"]), version["storage"] == true))
        };
        let stored = served().find(|(_, is_stored)| *is_stored).unwrap().0;
        let oldest = served().map(|(name, _)| name).min_by_key(|name| (!name.contains("beta"), *name)).unwrap();
        for (name, version) in [("stored", stored), ("oldest", oldest)] {
            let api_version = format!("{}/{version}", text(&crd["spec"]["group"]));
            samples.push(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec_of(kind)}));
        }
    }
    samples
}

fn upgrade(lab: &Lab, from: u32, to: u32) {
    let settle = |minor| {
        lab.set_spec(&spec(minor));
        lab.condition("ControllersReady", "True", "Healthy");
        assert!(applied_version(&lab.ready()).starts_with(&format!("v2.{minor}.")));
    };
    settle(from);
    let before: Vec<Object> = samples(lab).iter().map(|sample| lab.api.apply(sample)).collect();
    let root = lab.api.must_get(api::ROOT);
    settle(to);

    let after = samples(lab);
    for old in &before {
        let mut sample = after.iter().find(|sample| sample["kind"] == old.kind()).unwrap().clone();
        sample["metadata"]["name"] = old.name().into();
        let context = format!("2.{from} to 2.{to}: {}", old.id());
        let new = lab.api.must_get(&api::path_of(&sample));
        // A new schema may add defaults.
        assert_eq!(
            (new.uid(), merged(new["spec"].clone(), &sample["spec"])),
            (old.uid(), new["spec"].clone()),
            "{context}"
        );
        assert!(new["metadata"]["managedFields"].to_string().contains("f:spec"), "{context}");
        lab.api.try_apply("another", &sample).expect(&context);
    }
    assert_eq!(lab.api.must_get(api::ROOT).uid(), root.uid());
    let mut build = lab.tool(operator::binary());
    build.args(["build", "instance", "-f", "-", "--distribution-dir"]).arg(lab.storage());
    let built = process::output(&mut build, &Lab::manifest(&spec(to)).to_string()).unwrap();
    for crd in flux_operator_manifest::yaml::parse_objects(&built, flux_operator_manifest::yaml::Dialect::Kubectl)
        .unwrap()
        .iter()
        .filter(|object| object.id().is_crd())
    {
        let (served, stored) = api_versions(lab, crd.name());
        assert_eq!(
            (served.len(), stored.len()),
            (items(&crd["spec"]["versions"]).len(), 1),
            "2.{from} to 2.{to}: {}",
            crd.name()
        );
    }
    lab.uninstall();
    assert!(lab.managed().is_empty());
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn any_release_reaches_any_later_one_in_one_edit() {
    let lab = Lab::with_every_release();
    let _operator = lab.operator();
    let pairs: Vec<(u32, u32)> = match std::env::var("UPGRADE_PAIRS").as_deref() {
        Ok("all") => (2..=10).flat_map(|from| (from + 1..=10).map(move |to| (from, to))).collect(),
        _ => vec![(2, 10), (3, 8), (6, 7), (9, 10)],
    };
    for (from, to) in pairs {
        upgrade(&lab, from, to);
        println!("2.{from} reached 2.{to}");
    }
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn an_upgrade_that_would_erase_a_field_waits_until_no_object_uses_it() {
    let lab = Lab::with_every_release();
    let _operator = lab.operator();
    lab.converge(&version("2.2.x"));
    let release = |chart: Value| {
        let spec = merged(spec_of("HelmRelease"), &json!({"chart": {"spec": chart}}));
        lab.api.apply(&merged(mini::helm_release("v2beta2", "default", "app"), &json!({"spec": spec})))
    };
    let path = api::path_of(&release(json!({"valuesFile": "prod.yaml"})));
    let before = versions_of(lab.managed());
    lab.set_spec(&version("2.9.x"));
    let loss = "HelmRelease/default/app loses .spec.chart.spec.valuesFile";
    assert_mentions(&lab.condition("Ready", "False", "UpgradeHeld"), &[loss, "acceptLosses"]);
    let mut diff = lab.tool(operator::binary());
    diff.args(["diff", "instance", "-f", "-", "--distribution-dir", "storage"]);
    assert_mentions(&process::streams(&mut diff, &Lab::manifest(&version("2.9.x")).to_string()).1, &[loss, "held"]);
    assert_eq!(versions_of(lab.managed()), before);

    release(json!({"valuesFiles": ["prod.yaml"]}));
    assert_eq!(applied_version(&lab.ready()), "v2.9.4");
    assert_eq!(
        lab.api.must_get(&path.replace("v2beta2", "v2"))["spec"]["chart"]["spec"]["valuesFiles"][0],
        "prod.yaml"
    );
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn an_alert_with_a_field_that_2_10_drops_holds_the_upgrade_and_can_still_be_applied_after_it() {
    let lab = Lab::with_every_release();
    let operator = lab.operator();
    lab.converge(&version("2.9.x"));
    let alert = json!({
        "apiVersion": "notification.toolkit.fluxcd.io/v1beta3", "kind": "Alert", "metadata": {"name": "a", "namespace": "default"},
        "spec": merged(spec_of("Alert"), &json!({"summary": "production"})),
    });
    lab.api.set_finalizers(&api::path_of(&lab.api.apply(&alert)), &["example.com/another-manager"]);
    lab.set_spec(&version("2.x"));
    let message = lab.condition("Ready", "False", "UpgradeHeld");
    assert_mentions(&message, &["Alert/default/a loses .spec.summary", "can fail"]);
    lab.annotate("acceptLosses", message.rsplit('=').next().unwrap());
    assert!(applied_version(&lab.ready()).starts_with("v2.10."));
    assert_eq!(api_versions(&lab, "alerts.notification.toolkit.fluxcd.io").1, ["v1"]);
    lab.api.apply(&alert);
    drop(operator);
    let _operator = lab.operator();
    lab.reconcile();
    lab.api.apply(&merged(alert, &json!({"spec": {"suspend": true}})));
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn mutual_tls_is_in_the_status_with_whom_it_shuts_out() {
    let lab = Lab::with_every_release();
    let flags = [
        "--enable-leader-election=false",
        "--spiffe-broker-endpoint=a",
        "--spiffe-broker-id=a",
        "--spiffe-broker-id=b",
    ];
    let more = ["--default-object-identity-service-account=a", "--authorized-web-ui-client-spiffe-id=a"];
    let _operator = lab.operator_as("operator", &lab.api.server, &[&flags[..], &more].concat());
    let mtls = json!({"enabled": true, "componentIDTemplate": "spiffe://t/{component}"});
    let spiffe = json!({"workloadAPI": {"endpoint": "unix:///spiffe-workload-api/a.sock", "csiDriver": "csi.spiffe.io"}, "mtls": mtls});
    let instance = lab.converge(&merged(version("2.10.x"), &json!({"spiffe": spiffe})));
    assert_eq!(instance["status"]["spiffe"]["mtls"], mtls);
    assert_mentions(&lab.condition("OperatorAdmitted", "False", "MutualTLS"), &["alerts", "Helmfiles"]);
    assert!(lab.converge(&version("2.10.x"))["status"]["spiffe"].is_null());
}
