//! Taking over a Flux that runs as one pod. The install is a stand-in for flux-aio's: Flux's own containers, with that
//! module's names, ports, account and owner.

use super::*;

fn install(lab: &Lab) {
    let mut objects = export(lab, &[]);
    let labels = json!({"app.kubernetes.io/name": "flux", "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/managed-by": "timoni", "app.kubernetes.io/version": "v2.8.8", "instance.timoni.sh/name": "flux"});
    let containers = [("source", 9791), ("kustomize", 9793), ("helm", 9795), ("notification", 9798)].map(|(area, port)| {
        let name = format!("{area}-controller");
        let own = match area {
            "source" => vec!["--storage-addr=:9790", "--storage-path=/data", "--storage-adv-addr=flux.$(RUNTIME_NAMESPACE).svc.cluster.local."],
            "notification" => vec!["--receiverAddr=:9797"],
            _ => vec!["--concurrent=5"],
        };
        let events = if area == "notification" { ":9690" } else { "http://localhost:9690" };
        let common = format!("--watch-all-namespaces --log-level=info --log-encoding=json --enable-leader-election=false --metrics-addr=:{port} --health-addr=:{} --events-addr={events}", port + 1);
        let stock = container(&mut objects, &name).clone();
        let mut env = vec![stock["env"][0].clone()];
        env.extend([("SOURCE_CONTROLLER_LOCALHOST", "localhost:9790"), ("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", "7445")].map(|(name, value)| json!({"name": name, "value": value})));
        json!({
            "name": name, "image": stock["image"], "securityContext": stock["securityContext"], "env": env,
            "args": Vec::from_iter(common.split(' ').chain(own)),
            "ports": [{"name": format!("healthz-{}c", &area[..1]), "containerPort": port + 1}],
            "livenessProbe": {"httpGet": {"path": "/healthz", "port": port + 1}},
            "resources": {"limits": {"memory": "3Gi"}}, "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
        })
    });
    let pod = json!({
        "hostNetwork": true, "serviceAccountName": "flux", "terminationGracePeriodSeconds": 120, "securityContext": {"fsGroup": 1337},
        "containers": containers, "volumes": [{"name": "data", "emptyDir": {}}, {"name": "tmp", "emptyDir": {}}],
        "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}, {"key": "edge", "operator": "Exists"}],
    });
    let (metadata, selector) =
        (json!({"name": "flux", "namespace": NAMESPACE, "labels": labels}), json!({"app.kubernetes.io/name": "flux"}));
    let spec = json!({"replicas": 1, "strategy": {"type": "Recreate"}, "selector": {"matchLabels": selector}, "template": {"metadata": {"labels": selector}, "spec": pod}});
    objects.retain(|object| object.id().is_crd());
    objects.push(Object(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})));
    objects.push(Object(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})));
    objects.iter().for_each(|object| drop(lab.api.try_apply("timoni", object).unwrap()));
    lab.kubectl("create clusterrolebinding flux --clusterrole cluster-admin --serviceaccount flux-system:flux");
    wait_for_pods(lab);
}

#[test]
fn the_pod_is_taken_over_with_its_settings_and_no_second_flux() {
    let lab = Lab::with_real_flux();
    host_network::add_node(&lab, "a", json!([{"key": "edge", "effect": "NoSchedule"}]));
    install(&lab);
    let (before, release) = (
        lab.api.must_get(&api::deployment("flux")),
        lab.api.apply(&mini::flux_object("HelmRelease", "default", "shop")),
    );
    let (instance, warnings) = adopt_flux(&lab, "");
    assert_mentions(&warnings, &["restarts once"]);
    minimal::grant(&lab, &minimal::roles(lab.folder.path(), &json!({})));
    let _operator = lab.unprivileged_operator(&[]);
    lab.api.apply(&instance);
    lab.ready();
    let after = lab.api.list(api::DEPLOYMENTS);
    assert_eq!(Vec::from_iter(after.iter().map(Object::uid)), [before.uid()]);
    let pod = &after[0]["spec"]["template"]["spec"];
    assert_eq!((&pod["hostNetwork"], &pod["serviceAccountName"]), (&json!(true), &json!("flux")));
    assert_mentions(&pod.to_string(), &["--concurrent=5", "3Gi", "7445", "edge"]);
    assert!(!pod.to_string().contains("9790"), "{pod}");
    assert_eq!(lab.api.must_get(&api::path_of(&release)), release);
}
