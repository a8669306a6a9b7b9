//! Flux on a node that has no CNI, no kube-proxy and no DNS.

use super::*;

const CNI: &str = r#"{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}"#;

impl Node {
    pub fn api_server(&self) -> Value {
        let server = self.run("kubectl config view -o jsonpath={.clusters[0].cluster.server}");
        json!({"host": ADDRESS, "port": server.rsplit(':').next().unwrap().parse::<u16>().unwrap()})
    }

    /// Which of the operator's and Flux's ports take a connection at an address.
    fn open_ports(&self, address: &str) -> Vec<u16> {
        let ports: Vec<String> =
            [8080, 8081, 9090, 9292, 9440].into_iter().chain(9760..9795).map(|port| port.to_string()).collect();
        let script = format!(
            "for port in {}; do (: </dev/tcp/{address}/$port) 2>/dev/null && echo $port; done; true",
            ports.join(" ")
        );
        self.try_run("bash", &script).unwrap().lines().map(|port| port.parse().unwrap()).collect()
    }

    fn wait_until_node_is(&self, ready: &str) {
        until(&format!("the node to be Ready={ready}"), || self.list("nodes")[0].has_condition("Ready", ready));
    }

    /// Publishes a chart whose DaemonSet writes this CNI config.
    fn publish_cni(&self, version: &str, config: &str) {
        let (chart, labels) = (self.folder.path().join("cni"), json!({"app": "cni"}));
        let container = json!({
            "name": "cni",
            "image": format!("{REGISTRY}/busybox:lab"),
            "command": ["sh", "-c", format!("echo '{config}' >/cni/10-lab.conflist; exec sleep 9999")],
            "volumeMounts": [{"name": "cni", "mountPath": "/cni"}],
        });
        let pod = json!({
            "hostNetwork": true, "terminationGracePeriodSeconds": 1, "tolerations": [{"operator": "Exists"}], "containers": [container],
            "volumes": [{"name": "cni", "hostPath": {"path": self.folder.path().join("node/cni")}}],
        });
        let spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        let daemons = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "cni"}, "spec": spec});
        std::fs::create_dir_all(chart.join("templates")).unwrap();
        std::fs::write(chart.join("Chart.yaml"), format!("{{apiVersion: v2, name: cni, version: {version}}}")).unwrap();
        std::fs::write(chart.join("templates/daemons.yaml"), flux_operator_manifest::yaml::print(&daemons).unwrap())
            .unwrap();
        self.run("helm package cni");
        self.run(&format!("helm push cni-{version}.tgz oci://{REGISTRY}/charts --plain-http"));
    }
}

fn spec(node: &Node, expose: Value) -> Value {
    let areas = ["source", "kustomize", "helm", "notification", "image-reflector", "image-automation"];
    json!({
        "distribution": {"version": "2.x", "registry": format!("{REGISTRY}/fluxcd")},
        "components": areas.iter().map(|area| format!("{area}-controller")).chain(["source-watcher".into()]).collect::<Value>(),
        "cluster": {"hostNetwork": {"enabled": true, "expose": expose}, "apiServer": node.api_server()},
    })
}

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn the_charts_start_with_no_cni_and_open_only_what_is_exposed() {
    let node = Node::start(&["--no-cni"]);
    node.helm(
        "flux-operator",
        "flux-operator",
        NAMESPACE,
        &json!({"image": image(), "hostNetwork": true, "apiServer": node.api_server()}),
    )
    .unwrap();
    let converge = |expose| {
        node.helm(
            "flux",
            "flux-instance",
            NAMESPACE,
            &json!({"instance": merged(spec(&node, expose), &json!({"distribution": {"artifact": ""}}))}),
        )
        .unwrap();
        run(node.script().arg("exec").arg(operator::binary()).args(["wait", "instance", "--timeout", "5m"]));
    };
    converge(json!([]));
    node.wait_until_node_is("False");
    assert!(node.open_ports("127.0.0.1").len() >= 2 + 7 + 2);
    assert_eq!(node.open_ports(ADDRESS), [0; 0]);
    converge(json!(["artifacts"]));
    assert_eq!(node.open_ports(ADDRESS), [9762, 9792]);
}

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn one_file_boots_flux_which_then_installs_and_repairs_the_cni() {
    let node = Node::start(&["--no-cni"]);
    let mut export = operator::cli(node.folder.path());
    export.args(["install", "--export", "-f", "-", "--image", &format!("{REGISTRY}/flux-operator:test")]);
    let file = output(&mut export, &Lab::manifest(&spec(&node, json!([]))).to_string()).unwrap();
    // Talos, too, applies its inline manifests again until all are accepted.
    until("the file to apply", || node.try_run("kubectl apply --server-side -f -", &file).is_ok());
    node.run("kubectl -n flux-system wait fluxinstance/flux --for=condition=Ready --timeout=5m");
    assert_eq!(node.open_ports(ADDRESS), [0; 0]);
    if std::env::var_os("FLUX_CONTROLLERS_DIR").is_none() {
        return eprintln!("skipped: installing a CNI, because FLUX_CONTROLLERS_DIR is not set");
    }

    node.publish_cni("1.0.0", CNI);
    let source = json!({"interval": "2s", "insecure": true, "url": format!("oci://{REGISTRY}/charts/cni"), "ref": {"semver": "*"}});
    let release = json!({"interval": "1m", "chartRef": {"kind": "OCIRepository", "name": "cni"}});
    for (api_version, kind, spec) in [
        ("source.toolkit.fluxcd.io/v1", "OCIRepository", source),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", release),
    ] {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "cni", "namespace": "kube-system"}, "spec": spec});
        node.try_run("kubectl apply -f -", &object.to_string()).unwrap();
    }
    node.wait_until_node_is("True");
    node.publish_cni("1.0.1", "a bad commit");
    node.wait_until_node_is("False");
    node.publish_cni("1.0.2", CNI);
    node.wait_until_node_is("True");
}
