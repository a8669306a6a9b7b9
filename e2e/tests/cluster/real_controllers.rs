//! What the real controllers have deployed outlives every edit, and every way of deleting Flux.

use flux_operator_e2e::process::run;
use flux_operator_e2e::registry::Registry;

use super::*;

const WORKLOADS: [&str; 3] = [
    "/api/v1/namespaces/default/configmaps/from-git",
    "/api/v1/namespaces/default/configmaps/from-helm",
    "/api/v1/namespaces/default/secrets/sh.helm.release.v1.app.v1",
];
const RELEASE: &str = "/apis/helm.toolkit.fluxcd.io/v2/namespaces/default/helmreleases/app";

/// Publishes a chart that makes the ConfigMap `from-helm`, as `charts/app:1.0.0`.
pub fn publish_chart(lab: &Lab, registry: &Registry, template: &Value) {
    std::fs::create_dir_all(lab.path("app/templates")).unwrap();
    std::fs::write(lab.path("app/Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}").unwrap();
    std::fs::write(lab.path("app/templates/object.yaml"), flux_operator_manifest::yaml::print(template).unwrap())
        .unwrap();
    run(lab.tool("helm").args(["package", "app"]));
    run(lab.tool("helm").args(["push", "app-1.0.0.tgz", &format!("oci://{}/charts", registry.direct), "--plain-http"]));
}

/// Publishes objects, and returns the spec that syncs them.
pub fn publish_fleet(lab: &Lab, registry: &Registry, objects: &[Value]) -> Value {
    std::fs::create_dir_all(lab.path("fleet")).unwrap();
    for (index, object) in objects.iter().enumerate() {
        std::fs::write(lab.path(&format!("fleet/{index}.yaml")), object.to_string()).unwrap();
    }
    registry.push_with_flux(&lab.path("fleet"), "fleet:latest");
    json!({
        "sync": {"kind": "OCIRepository", "url": format!("oci://{}/fleet", registry.direct), "ref": "latest", "path": "./"},
        "kustomize": {"patches": [{"target": {"kind": "OCIRepository"}, "patch": "- {op: add, path: /spec/insecure, value: true}"}]},
    })
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn workloads_survive_every_removal() {
    let (lab, registry) = (Lab::with_real_controllers(), Registry::start());
    let object = |api_version: &str, kind: &str, name: &str, content: Value| {
        merged(
            content,
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}}),
        )
    };
    publish_chart(&lab, &registry, &object("v1", "ConfigMap", "from-helm", json!({})));
    let chart = json!({"interval": "1m", "insecure": true, "url": format!("oci://{}/charts/app", registry.direct), "ref": {"tag": "1.0.0"}});
    let full = publish_fleet(
        &lab,
        &registry,
        &[
            object("v1", "ConfigMap", "from-git", json!({})),
            object("source.toolkit.fluxcd.io/v1", "OCIRepository", "app", json!({"spec": chart})),
            object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "app",
                json!({"spec": {"interval": "1m", "chartRef": {"kind": "OCIRepository", "name": "app"}}}),
            ),
        ],
    );
    let _operator = lab.operator();
    let deploy = |changes: Value| {
        lab.converge(&merged(full.clone(), &changes));
        lab.api.wait_for(RELEASE, |release| release.has_condition("Ready", "True"));
    };
    deploy(json!({}));
    let uids = || {
        WORKLOADS.map(|path| {
            lab.api.get(path).filter(|object| !object.is_terminating()).map(|object| object.uid().to_owned())
        })
    };
    let original = uids();
    assert!(original.iter().all(Option::is_some));

    lab.converge(&json!({}));
    lab.api.wait_gone(api::ROOT);
    assert_eq!(uids(), original, "after removing the sync");

    deploy(json!({}));
    lab.converge(&merged(full.clone(), &json!({"components": ["source-controller", "kustomize-controller"]})));
    until("helm-controller to stop", || lab.api.list(api::PODS).len() == 2);
    assert_eq!(uids(), original, "after dropping helm-controller");

    for policy in ["Orphan", "KeepResources", "Uninstall"] {
        deploy(json!({"deletionPolicy": policy}));
        lab.uninstall();
        assert_eq!(uids(), original, "after {policy}");
        assert_eq!(lab.api.get(RELEASE).is_none(), policy == "Uninstall");
    }

    // The control: deleting a root that is told to prune does take the workloads, so these controllers would have.
    let mut armed = full["kustomize"].clone();
    let arm =
        json!({"target": {"kind": "Kustomization"}, "patch": "- {op: add, path: /spec/deletionPolicy, value: Delete}"});
    armed["patches"].as_array_mut().unwrap().push(arm);
    deploy(json!({"kustomize": armed}));
    lab.api.delete(api::ROOT);
    until("the workloads to be replaced", || uids()[0] != original[0]);
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn notification_controller_delivers_our_events() {
    let (sender, received) = std::sync::mpsc::channel();
    let receiver = http::Server::start(move |request, reply| {
        let _ = sender.send(String::from_utf8(request.body).unwrap());
        reply.send(200, &[], "")
    });
    let lab = Lab::with_real_controllers();
    let _operator = lab.operator();
    let spec = json!({"components": ["notification-controller"], "extraAlertKinds": ["Helmfile"]});
    lab.converge(&spec);
    let sources = ["FluxInstance", "Helmfile"].map(|kind| json!({"kind": kind, "name": "*"}));
    let alert = json!({"providerRef": {"name": "hook"}, "eventSources": sources});
    for (kind, spec) in
        [("Provider", json!({"type": "generic", "address": format!("http://{}/", receiver.address)})), ("Alert", alert)]
    {
        lab.api.apply(&json!({"apiVersion": "notification.toolkit.fluxcd.io/v1beta3", "kind": kind, "metadata": {"name": "hook", "namespace": NAMESPACE}, "spec": spec}));
    }
    lab.set_spec(&merged(spec, &version("9.x")));
    let delivered = eventually("the alert", || received.try_iter().find(|event| event.contains("BuildFailed")));
    assert_mentions(&delivered, &[r#""severity":"error""#, "spec.distribution.version", r#""revision":"v2.8.8@"#]);

    let mut helmfile = lab.tool(operator::binary().with_file_name("flux-helmfile"));
    helmfile.args([
        "--runner-image=registry.test/runner",
        "--enable-leader-election=false",
        "--gateway-addr=127.0.0.1:0",
    ]);
    helmfile.arg(format!("--events-addr=http://{}/", lab.controllers.as_ref().unwrap().events_address));
    let _helmfile = operator::Operator::start(helmfile, lab.path("helmfile.log"));
    let spec = json!({"sourceRef": {"kind": "GitRepository", "name": "apps"}, "path": "../outside"});
    let object = json!({"apiVersion": "flux.maibornwolff.de/v1alpha1", "kind": "Helmfile", "metadata": {"name": "apps", "namespace": NAMESPACE}, "spec": spec});
    eventually("the CRD", || lab.api.try_apply("test", &object).ok());
    let delivered = eventually("the alert", || received.try_iter().find(|event| event.contains("Helmfile")));
    assert_mentions(&delivered, &[r#""severity":"error""#, "spec.path"]);
}
