//! Flux as a platform has it: on the host network beside shards and a volume, or in one pod.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn has_real_controllers() -> bool {
    std::env::var_os("FLUX_CONTROLLERS_DIR").is_some()
}

impl Node {
    fn apply(&self, api_version: &str, kind: &str, metadata: &Value, spec: Value) {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        self.try_run("kubectl apply --server-side -f -", &object.to_string()).unwrap();
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn wait_for_flux(&self, namespace: &str) {
        run(self.script().arg("exec").arg(operator::binary()).args([
            "wait",
            "instance",
            "-n",
            namespace,
            "--timeout",
            "5m",
        ]));
    }

    /// Publishes a chart and a folder of manifests. Each makes a ConfigMap that holds `version`.
    fn publish(&self, version: &str) {
        let config_map = |name: &str| {
            format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: default\ndata:\n  version: '{version}'\n"
            )
        };
        self.write("shop/Chart.yaml", &format!("{{apiVersion: v2, name: shop, version: {version}}}"));
        self.write("shop/templates/a.yaml", &config_map("by-helm"));
        self.write("manifests/a.yaml", &config_map("by-kustomize"));
        self.run("helm package shop");
        self.run(&format!("helm push shop-{version}.tgz oci://{REGISTRY}/apps --plain-http"));
        self.run(&format!("flux push artifact oci://{REGISTRY}/apps/manifests:{version} --path manifests --source test --revision {version}"));
    }

    /// Has Flux deploy the chart and the folder. Only a webhook makes it look for a new version.
    fn subscribe(&self, labels_of_release: Value) {
        let metadata = |name: &str| json!({"name": name, "namespace": "default"});
        for name in ["shop", "manifests"] {
            let source = json!({"interval": "1h", "insecure": true, "url": format!("oci://{ADDRESS}:5000/apps/{name}"), "ref": {"semver": "*"}});
            self.apply("source.toolkit.fluxcd.io/v1", "OCIRepository", &metadata(name), source);
        }
        let release = json!({"interval": "1h", "chartRef": {"kind": "OCIRepository", "name": "shop"}});
        self.apply(
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            &merged(metadata("shop"), &json!({"labels": labels_of_release})),
            release,
        );
        let sync =
            json!({"interval": "1h", "prune": true, "sourceRef": {"kind": "OCIRepository", "name": "manifests"}});
        self.apply("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &metadata("manifests"), sync);
    }

    /// Returns the UIDs of the two ConfigMaps.
    fn wait_for_version(&self, version: &str) -> Vec<String> {
        eventually(&format!("version {version}"), || {
            let found = self.list("configmaps").into_iter().filter(|one| one["data"]["version"] == version);
            Some(Vec::from_iter(found.map(|one| one.uid().to_owned()))).filter(|uids| uids.len() == 2)
        })
    }

    /// Whether a command succeeds in a pod of this namespace.
    fn succeeds_from(&self, namespace: &str, command: &str) -> bool {
        self.try_run(&format!("kubectl -n {namespace} exec visitor -- {command}"), "").is_ok()
    }
}

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn an_umbrella_chart_starts_flux_with_a_volume_and_its_shard_follows_the_cni() {
    let (node, namespace) = (Node::start(&["--no-cni"]), "cozy-fluxcd");
    let disk = node.folder.path().join("disk");
    std::fs::create_dir(&disk).unwrap();
    std::fs::set_permissions(&disk, PermissionsExt::from_mode(0o777)).unwrap();
    let volume = json!({"storageClassName": "local", "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": disk}});
    node.apply("v1", "PersistentVolume", &json!({"name": "disk"}), volume);
    node.write("platform/Chart.yaml", "{apiVersion: v2, name: platform, version: 1.0.0}");
    node.run(&format!("cp -r {} platform/charts", repository("charts").display()));
    node.run("cp -r platform/charts/flux-operator/definitions platform/crds");
    let cluster = json!({
        "hostNetwork": {"enabled": true, "expose": ["artifacts", "events"]}, "apiServer": node.api_server(),
        "serviceNames": "Short", "allowFrom": [{"namespace": "cozy-dashboard"}],
    });
    let instance = json!({
        "distribution": {"version": "2.x", "registry": format!("{REGISTRY}/fluxcd"), "artifact": ""},
        "cluster": cluster, "storage": {"class": "local", "size": "1Gi"}, "sharding": {"shards": ["tenants"]},
        "controllers": {"*": {"resources": {"requests": {"cpu": "10m"}}}, "helm-controller": {"args": ["--concurrent=20"]}},
    });
    let operator = json!({"image": image(), "fullnameOverride": "flux-operator", "installCRDs": false, "hostNetwork": true, "apiServer": node.api_server(), "rbac": {"scope": "minimal"}});
    let values = json!({"flux-operator": operator, "flux-instance": {"instance": instance}});
    node.helm("fluxcd", node.folder.path().join("platform").to_str().unwrap(), namespace, &values).unwrap();
    node.run(&format!("kubectl -n {namespace} wait fluxinstance/flux --for=condition=VolumeReady --timeout=5m"));
    node.wait_for_flux(namespace);
    let shard = || node.list(&format!("pods -n {namespace} -l app=helm-controller-tenants")).remove(0);
    assert_eq!(shard()["status"]["phase"], "Pending");

    run(node.script().arg("cni"));
    until("the shard", || shard().has_condition("Ready", "True"));
    assert!(text(&shard()["status"]["podIP"]).starts_with("10.244."));
    if !has_real_controllers() {
        return eprintln!("skipped: a tenant's HelmRelease, because FLUX_CONTROLLERS_DIR is not set");
    }
    node.publish("1.0.0");
    node.subscribe(json!({"sharding.fluxcd.io/key": "tenants"}));
    node.wait_for_version("1.0.0");
    assert_mentions(&node.run(&format!("kubectl -n {namespace} logs {}", shard().name())), &["install"]);
    assert!(disk.join("ocirepository/default/shop").is_dir());
}

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn one_pod_deploys_and_keeps_its_workloads_through_a_switch_and_back() {
    if !has_real_controllers() {
        return eprintln!("skipped: one pod, because FLUX_CONTROLLERS_DIR is not set");
    }
    let node = Node::start(&[]);
    let enforcer = std::env::var_os("KUBE_ROUTER_BIN").map(|program| {
        let flags = "--run-router=false --run-service-proxy=false --hostname-override=lab --service-cluster-ip-range=10.96.0.0/16 --kubeconfig=node/cp/kubeconfig";
        process::Process::start(node.script().arg("exec").arg(program).args(flags.split(' ')), &node.folder.path().join("enforcer.log"))
    });
    node.helm("flux-operator", "flux-operator", NAMESPACE, &json!({"image": image()})).unwrap();
    for namespace in ["dashboard", "stranger"] {
        node.run(&format!("kubectl create namespace {namespace}"));
        until("a visitor", || {
            node.try_run(
                &format!("kubectl -n {namespace} run visitor --image {REGISTRY}/busybox:lab -- sleep 9999"),
                "",
            )
            .is_ok()
        });
    }
    let mut uids = Vec::new();
    for (is_single, version) in [(true, "1.0.0"), (false, "1.0.1"), (true, "1.0.2")] {
        // After a switch these two first try the artifacts' old address, by default for minutes.
        let controllers = json!({"kustomize-controller": {"args": ["--http-retry=0"]}, "helm-controller": {"args": ["--http-retry=0"]}});
        let cluster = json!({"singlePod": is_single, "allowFrom": [{"namespace": "dashboard"}]});
        let instance = json!({"distribution": {"version": "2.x", "registry": format!("{REGISTRY}/fluxcd"), "artifact": ""}, "cluster": cluster, "controllers": controllers});
        node.helm("flux", "flux-instance", NAMESPACE, &json!({"instance": instance})).unwrap();
        node.wait_for_flux(NAMESPACE);
        assert_eq!(
            node.list("pods -n flux-system -l app.kubernetes.io/part-of=flux").len(),
            if is_single { 1 } else { 4 }
        );
        node.run("flux check");
        if uids.is_empty() {
            node.publish(version);
            node.subscribe(json!({}));
            node.run("kubectl create secret generic hook --from-literal token=a");
            let sources = ["shop", "manifests"].map(|name| json!({"kind": "OCIRepository", "name": name}));
            let receiver = json!({"type": "generic", "secretRef": {"name": "hook"}, "resources": sources});
            node.apply("notification.toolkit.fluxcd.io/v1", "Receiver", &json!({"name": "hook"}), receiver);
            node.run("kubectl wait receiver/hook --for=condition=Ready --timeout=3m");
        } else {
            // A source-controller that starts fetches by itself, so it must have done that first.
            ["shop", "manifests"]
                .iter()
                .for_each(|name| drop(node.run(&format!("flux -n default reconcile source oci {name}"))));
            node.publish(version);
            let path = node.run("kubectl get receiver hook -o jsonpath={.status.webhookPath}");
            until("the webhook", || {
                node.succeeds_from(
                    "stranger",
                    &format!("timeout 3 wget -O- --post-data=a http://webhook-receiver.flux-system{path}"),
                )
            });
        }
        uids.push(node.wait_for_version(version));

        let artifact = node.run("kubectl get ocirepository shop -o jsonpath={.status.artifact.url}");
        let fetch = format!("timeout 3 wget -O/dev/null {artifact}");
        until("the dashboard to read an artifact", || node.succeeds_from("dashboard", &fetch));
        until("the policies to hold", || node.succeeds_from("stranger", &fetch) == enforcer.is_none());
    }
    assert!(uids.iter().all(|own| *own == uids[0]), "{uids:?}");
}
