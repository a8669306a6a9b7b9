//! ControlPlane's operator makes sets, we take them over, and it takes them back.

use std::collections::BTreeMap;

use super::*;

fn varied() -> Vec<Value> {
    let one = |resource: Value| json!({"resources": [resource]});
    let rbac = |kind: &str, name: &str, rest| object("rbac.authorization.k8s.io/v1", kind, name, rest);
    let workload = |kind: &str, name: &str, rest: Value| {
        merged(merged(deployment(name, name, json!({})), &json!({"kind": kind})), &rest)
    };
    let printed =
        |name: &str, expression: &str| config_map(name, json!({"data": {"v": format!("<< {expression} | quote >>")}}));
    let nested = json!({"b": [1, 2.5, "yes", {"a10": null, "a2": "x: y"}], "a": "long text ".repeat(12)});
    let summed =
        json!({"spec": {"template": annotated("checksumFrom", "ConfigMap/default/own,Secret/default/source")}});
    let container = json!({"ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": 1, "memory": "1024Mi"}}, "env": [{"name": "A", "value": ""}]});
    let claims = json!([{"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}]);
    let subjects = json!([{"kind": "ServiceAccount", "name": "a", "namespace": HOME}]);
    let binding = json!({"subjects": subjects, "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "<< inputs.team | slugify >>"}});
    let in_it = json!({"metadata": {"namespace": "<< inputs.team | slugify >>"}});
    vec![
        merged(named(&["a", "b"]), &json!({"commonMetadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}}})),
        one(deployment("web", "web", container)),
        one(workload(
            "StatefulSet",
            "db",
            json!({"spec": {"serviceName": "db", "replicas": 0, "volumeClaimTemplates": claims}}),
        )),
        one(workload("DaemonSet", "agent", json!({}))),
        one(job("migrate", json!({}))),
        one(object(
            "batch/v1",
            "CronJob",
            "nightly",
            json!({"spec": {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job("nightly", json!({}))["spec"]}}}),
        )),
        one(object("v1", "Service", "web", json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}))),
        one(object("v1", "Secret", "plain", json!({"stringData": {"a": "b"}, "data": {"c": "ZA=="}}))),
        one(object("v1", "Secret", "copy", annotated("copyFrom", "default/source"))),
        json!({"resources": [config_map("own", json!({"data": {"a": "1"}, "binaryData": {"b": "AAE="}})), merged(deployment("summed", "summed", json!({})), &summed)]}),
        json!({"resources": [rbac("RoleBinding", "a:b", binding.clone()), rbac("ClusterRoleBinding", "c:d", binding), rbac("Role", "r", json!({})), rbac("ClusterRole", "e", json!({}))]}),
        json!({"inputs": [{"team": "Ünï & Co"}, {"team": "Blue/Green"}], "resources": [object("v1", "ServiceAccount", "a", in_it.clone()), config_map("c", in_it), namespace]}),
        json!({"inputs": [nested], "resources": [printed("yaml", "toYaml inputs"), printed("json", "toJson inputs"), printed("go", "inputs.b")]}),
        json!({"inputsFrom": [{"name": "static"}], "resources": [printed("static-<< inputs.id >>", "inputs.provider.name")]}),
        json!({"inputStrategy": {"name": "Permute"}, "inputs": [{"a": 1}, {"a": 2}], "inputsFrom": [{"selector": {}}], "resources": [printed("p-<< inputs.id >>", "inputs.static.tag")]}),
        json!({"steps": [{"name": "one", "resources": [config_map("z-first", json!({}))]}, {"name": "two", "resources": [deployment("later", "later", json!({}))]}], "wait": true}),
        json!({"resources": [object("example.com/v1", "Widget", "w", json!({"spec": {"size": 1}})), mini::crd("example.com", "Widget", "widgets", &["v1"])]}),
        one(merged(deployment("typo", "typo", json!({})), &json!({"spec": {"replicaz": 2}}))),
        json!({"resourcesTemplate": "<< range until 2 >>\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b<< . >>, namespace: default}, spec: {minAvailable: 1}}\n<< end >>"}),
        json!({"resources": [object("networking.k8s.io/v1", "NetworkPolicy", "deny", json!({"spec": {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}})), object("v1", "ResourceQuota", "q", json!({"spec": {"hard": {"services": 9}}})), object("scheduling.k8s.io/v1", "PriorityClass", "high", json!({"value": 9}))]}),
    ]
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN and FLUX_RELEASES_DIR"]
fn the_peer_makes_twenty_sets_and_gets_them_back_unchanged() {
    let lab = Lab::new();
    lab.kubectl("-n default create secret generic source --from-literal=key=value");
    let provider = provide(&lab, "static", json!({"defaultValues": {"tag": "1.10"}}));
    let peer = lab.peer();
    lab.api.wait_for(&provider, |provider| provider.has_condition("Ready", "True"));
    let sets =
        Vec::from_iter(varied().iter().enumerate().map(|(index, spec)| Set::new(&lab, &format!("set-{index}"), spec)));
    assert_eq!(sets.len(), 20);
    let state_after = |request: &str| {
        let mut state = BTreeMap::new();
        for path in sets.iter().map(|set| &set.path).chain([&provider]) {
            lab.api.patch(
                "test",
                path,
                &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": request}}}),
            );
            let status = lab.api.wait_for(path, |live| {
                live["status"]["lastHandledReconcileAt"] == request && live.has_condition("Ready", "True")
            })["status"]
                .take();
            state.insert(
                path.clone(),
                json!([
                    status["inventory"],
                    status["externalChecksumRefs"],
                    status["exportedInputs"],
                    status["lastExportedRevision"],
                    status["history"][0]["metadata"]
                ]),
            );
        }
        let kinds = "all,cm,secret,sa,ns,role,rolebinding,clusterrole,clusterrolebinding,pdb,netpol,quota,priorityclass,crd,widgets";
        let listed: Value = serde_json::from_str(
            &lab.kubectl(&format!("get {kinds} -A -l resourceset.fluxcd.controlplane.io/name -o json")),
        )
        .unwrap();
        for live in items(&listed["items"]).iter().cloned().map(Object) {
            let parts = ["uid", "generation", "labels"].map(|field| &live["metadata"][field]);
            state.insert(live.id().to_string(), json!([parts, live["spec"], live["data"], live["binaryData"]]));
        }
        state
    };
    let theirs = state_after("theirs");
    assert!(theirs.len() > 55, "{}", theirs.len());
    let compare = |state: BTreeMap<String, Value>| {
        let differing = theirs.iter().filter(|(key, value)| state.get(*key) != Some(value));
        let differing = Vec::from_iter(
            differing.map(|(key, value)| format!("{key}\n{value}\n{}", state.get(key).unwrap_or(&Value::Null))),
        );
        assert!(differing.is_empty() && state.len() == theirs.len(), "{}", differing.join("\n"));
    };
    drop(peer);
    let ours = lab.operator();
    compare(state_after("ours"));
    drop(ours);
    let _peer = lab.peer();
    compare(state_after("theirs again"));
}

#[test]
fn a_set_that_would_install_the_other_operator_says_so() {
    let (lab, _operator) = start();
    lab.api.apply(&mini::crd("source.toolkit.fluxcd.io", "OCIRepository", "ocirepositories", &["v1"]));
    let source = |chart: &str| {
        object(
            "source.toolkit.fluxcd.io/v1",
            "OCIRepository",
            chart,
            json!({"spec": {"url": format!("oci://mirror.test/controlplaneio-fluxcd/charts/{chart}")}}),
        )
    };
    let set =
        Set::new(&lab, "self-update", &json!({"resources": [source("flux-operator"), source("flux-operator-mcp")]}));
    assert!(
        set.says("OperatorSafe", &["WouldReinstallOtherOperator"])
            .ends_with("from: OCIRepository/default/flux-operator")
    );
}
