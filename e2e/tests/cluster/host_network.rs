//! Controllers on the host network: their node, and their volume. The Node objects are stand-ins, and none has a CNI.

use flux_operator_e2e::api::{DEPLOYMENTS, INSTANCE};
use flux_operator_e2e::registry::Registry;

use super::*;

pub fn add_node(lab: &Lab, name: &str, taints: Value) {
    let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/hostname": name});
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}}));
    set_ready(lab, name, "False");
}

/// A volume of the class `local` that only one node reaches.
pub fn add_volume(lab: &Lab, node: &str) {
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
    let spec = json!({
        "storageClassName": "local", "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    });
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": node}, "spec": spec}));
}

pub fn with_volume() -> Value {
    json!({"cluster": {"hostNetwork": {"enabled": true}}, "storage": {"class": "local", "size": "1Gi"}})
}

fn set_ready(lab: &Lab, node: &str, status: &str) {
    let ready =
        json!({"type": "Ready", "status": status, "lastHeartbeatTime": format!("{:.0}", jiff::Timestamp::now())});
    lab.api.patch("kubelet", &format!("/api/v1/nodes/{node}/status"), &json!({"status": {"conditions": [ready]}}));
}

fn wait_for_node(lab: &Lab, node: &str) {
    let is_pinned = |deployment: &Object| {
        deployment["spec"]["template"]["spec"]["affinity"].to_string().contains(&format!(r#"["{node}"]"#))
    };
    until(&format!("the move to {node}"), || {
        lab.api.list(DEPLOYMENTS).iter().filter(|deployment| is_pinned(deployment)).count() == 4
    });
    lab.api.wait_for(INSTANCE, |instance| {
        instance.condition("HostNetwork").is_some_and(|pinned| text(&pinned["message"]).ends_with(node))
    });
}

#[test]
fn the_host_network_goes_on_and_off_and_follows_the_nodes() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    let on_pod_network = lab.content();
    let spec = |expose: Value| json!({"cluster": {"hostNetwork": {"enabled": true, "expose": expose}}});
    lab.set_spec(&spec(json!([])));
    assert_mentions(&lab.condition("Ready", "False", "ReconciliationFailed"), &["no Linux node"]);

    add_node(&lab, "a-gpu", json!([{"key": "gpu", "effect": "NoSchedule"}]));
    ["b", "c", "d", "e"].iter().for_each(|name| add_node(&lab, name, json!([])));
    wait_for_node(&lab, "b");
    lab.ready();

    // A better node is no reason to move, nor is a restart.
    set_ready(&lab, "e", "True");
    drop(operator);
    let _operator = lab.operator();
    lab.reconcile();
    wait_for_node(&lab, "b");
    lab.kubectl("cordon b");
    wait_for_node(&lab, "e");
    lab.api.delete("/api/v1/nodes/e");
    wait_for_node(&lab, "c");

    let pod = json!({"nodeName": "c", "containers": [{"name": "a", "image": "a"}]});
    let metadata = json!({"name": "stranded", "namespace": NAMESPACE, "labels": {"app": "source-controller"}});
    let stranded =
        api::path_of(&lab.api.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})));
    lab.api.delete(&stranded);
    lab.reconcile();
    assert!(lab.api.get(&stranded).is_some(), "a live node's pod is its kubelet's to end");
    set_ready(&lab, "c", "Unknown");
    wait_for_node(&lab, "d");
    lab.api.wait_gone(&stranded);

    assert_mentions(&lab.condition("PodNetworkFeatures", "False", "HostNetwork"), &["webhook-receiver"]);
    let asked = Lab::manifest(&merged(spec(json!([])), &json!({"cluster": {"allowFrom": [{"namespace": "ui"}]}})));
    assert_mentions(&adoption::preview(&lab, &asked)["warnings"].to_string(), &["webhook-receiver", "allowFrom"]);
    lab.converge(&spec(json!(["artifacts"])));
    assert_mentions(&lab.condition("ArtifactsPrivate", "False", "ExposedOnNode"), &["no authentication"]);
    lab.converge(&json!({}));
    let found = lab.content();
    on_pod_network.iter().for_each(|(name, object)| assert_eq!(&found[name], object, "{name}"));
}

#[test]
fn no_other_failure_holds_up_a_failover() {
    let (lab, registry) = (Lab::new(), Registry::start());
    real_flux(lab.folder.path(), &lab.path("published"));
    registry.push(&lab.path("published"), "flux");
    ["a", "b", "c", "d", "e"].iter().for_each(|name| add_node(&lab, name, json!([])));
    let operator = lab.operator();
    let spec =
        json!({"cluster": {"hostNetwork": {"enabled": true}}, "distribution": {"artifact": registry.url("flux")}});
    lab.converge(&spec);
    let fail_over = |from: &str, to: &str| {
        set_ready(&lab, from, "Unknown");
        until("the status to name the new node", || {
            let instance = lab.api.must_get(INSTANCE);
            text(&instance.condition("HostNetwork").expect("the condition has gone")["message"]).ends_with(to)
        });
        wait_for_node(&lab, to);
    };

    lab.set_spec(&merged(spec.clone(), &json!({"kustomize": {"patches": [{"patch": "[}"}]}})));
    lab.api.wait_for(INSTANCE, |instance| instance.has_condition("Stalled", "True"));
    fail_over("a", "b");

    // The role is applied before the Deployments, and the operator may not repair it.
    lab.converge(&spec);
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crd-controller-flux-system";
    let rule = json!({"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"]});
    let expression = "object.metadata.name != 'crd-controller-flux-system' || size(object.rules) == 1";
    let policy = forbid(&lab, rule, expression, || is_refused(&lab, role, json!({"metadata": {"labels": {"a": "b"}}})));
    lab.api.patch(
        "kubectl-edit",
        role,
        &json!({"rules": [{"apiGroups": [""], "resources": ["events"], "verbs": ["get"]}]}),
    );
    lab.api.wait_for(INSTANCE, |instance| instance.has_condition("Ready", "False"));
    fail_over("b", "c");
    lab.api.delete(&policy);
    lab.ready();

    // A new process has no copy of the artifact.
    drop((operator, registry));
    let _operator = lab.operator();
    fail_over("c", "d");
}

#[test]
fn the_controllers_go_to_the_volume_and_run_without_one_that_they_cannot_have() {
    let lab = Lab::with_real_flux();
    ["a", "b"].iter().for_each(|name| add_node(&lab, name, json!([])));
    let _operator = lab.operator();
    let has_volume =
        || lab.api.must_get(&api::deployment("source-controller"))["spec"].to_string().contains("claimName");
    lab.converge(&with_volume());
    assert_mentions(&lab.condition("VolumeReady", "False", "NotBound"), &["describe pvc source-controller"]);
    wait_for_node(&lab, "a");
    assert!(!has_volume());

    add_volume(&lab, "b");
    lab.condition("VolumeReady", "True", "Mounted");
    wait_for_node(&lab, "b");
    until("the volume", has_volume);
    lab.api.wait_gone(&format!("{}/flux-volume-check", api::PODS));

    set_ready(&lab, "b", "Unknown");
    wait_for_node(&lab, "a");
    assert_mentions(&lab.condition("VolumeReady", "False", "OnAnotherNode"), &["empty folder"]);
    lab.ready();
    assert!(!has_volume());

    set_ready(&lab, "b", "False");
    wait_for_node(&lab, "b");
    until("the volume again", has_volume);
}
