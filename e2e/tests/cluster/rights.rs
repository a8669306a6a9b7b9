//! The operator with less than cluster-admin. With `E2E_RBAC=minimal`, other modules run so too.

use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::operator::Operator;

use super::*;

fn readiness(operator: &Operator) -> (u16, String) {
    let answer = eventually("the probe", || {
        http::client().get(format!("http://{}/readyz", operator.health_address)).send().ok()
    });
    (answer.status().as_u16(), answer.text().unwrap())
}

fn is_for(rule: &Value, request: &Value) -> bool {
    let (target, has) =
        (&request["objectRef"], |list: &str, own: &str| items(&rule[list]).iter().any(|one| one == own || one == "*"));
    let resource = format!("{}/{}", text(&target["resource"]), text(&target["subresource"]));
    has("apiGroups", text(&target["apiGroup"]))
        && has("resources", resource.trim_end_matches('/'))
        && has("verbs", text(&request["verb"]))
        && (rule["resourceNames"].is_null() || has("resourceNames", text(&target["name"])))
}

#[test]
fn a_whole_life_needs_each_minimal_rule_and_no_other() {
    let lab = Lab::with_real_flux();
    lab.namespace("shop");
    mini::write(&lab.storage(), &["2.7.0", "2.9.0"]);
    let roles = minimal::roles(lab.folder.path(), &json!({"tenantNamespaces": ["shop"]}));
    minimal::grant(&lab, &roles);
    let operator = lab.unprivileged_operator(&[]);

    lab.converge(&version("2.7.0"));
    lab.api.apply(&mini::helm_release("v2beta1", "default", "shop"));
    lab.converge(&version("2.9.0"));
    lab.uninstall();

    lab.kubectl("create configmap mine --from-literal a=[]");
    let everything = json!({
        "sharding": {"shards": ["blue"], "assignNamespaces": true},
        "controllers": {"helm-controller": {"replicas": 2}},
        "kustomize": {"patchesFrom": [{"configMapRef": {"name": "mine"}}]},
    });
    lab.converge(&merged(with_sync(), &everything));
    lab.api.delete(&api::deployment("helm-controller"));
    lab.api.wait_for(&api::deployment("helm-controller"), |_| true);
    lab.converge(&json!({}));
    host_network::add_node(&lab, "a", json!([]));
    host_network::add_volume(&lab, "a");
    lab.converge(&host_network::with_volume());
    lab.condition("VolumeReady", "True", "Mounted");
    lab.refresh_report("now");

    lab.kubectl("-n shop create serviceaccount tenant");
    lab.kubectl("-n shop create rolebinding tenant --clusterrole admin --serviceaccount shop:tenant");
    let metadata = json!({"name": "a", "namespace": "shop"});
    let made = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let provider = json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSetInputProvider", "metadata": metadata, "spec": {"type": "Static"}});
    lab.api.apply(&provider);
    lab.api.wait_for(&api::path_of(&provider), |provider| provider.has_condition("Ready", "True"));

    assert_eq!(readiness(&operator).0, 200);
    lab.uninstall();
    assert_eq!(lab.control_plane.refusals("operator"), [""; 0]);
    let requests = lab.control_plane.audited("operator");
    let of_instance = roles.iter().filter(|role| role.name() == "flux-operator-minimal");
    let rules = Vec::from_iter(
        of_instance.flat_map(|role| items(&role["rules"]).iter().map(move |rule| (role.namespace(), rule))),
    );
    let grants = |(namespace, rule): &(&str, &Value), request: &Value| {
        (namespace.is_empty() || request["objectRef"]["namespace"] == *namespace) && is_for(rule, request)
    };
    let is_needed =
        |rule| requests.iter().any(|request| rules.iter().all(|other| grants(other, request) == (other == rule)));
    let unseen =
        Vec::from_iter(rules.iter().filter(|rule| !is_needed(*rule)).map(|(_, rule)| rule["verbs"].to_string()));
    // The audit log never shows this verb. The next test takes it away.
    assert_eq!(unseen, [r#"["bind"]"#]);

    // A set acts as its account, which the tests' usual kubeconfig could not do.
    drop(operator);
    let kubeconfig = flux_operator_e2e::web::kubeconfig(&lab, "flux-operator", "system:basic-user");
    roles.iter().for_each(|object| drop(lab.api.apply(object)));
    let mut command = operator::cli(lab.folder.path());
    command.env("KUBECONFIG", kubeconfig).env("NOTIFICATIONS_DISABLED", "true").arg("--enable-leader-election=false");
    let _operator = Operator::start(command, lab.path("sets.log"));
    let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template}});
    let spec = json!({"serviceAccountName": "tenant", "wait": true, "resources": [made, workload]});
    let metadata = merged(metadata, &json!({"annotations": {"fluxcd.controlplane.io/reconcileEvery": "3s"}}));
    let set = lab.api.apply(
        &json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": metadata, "spec": spec}),
    );
    // The operator may watch neither kind there.
    lab.api.wait_for(&api::path_of(&set), |set| set.has_condition("Ready", "True"));
    lab.api.delete(&api::path_of(&made));
    lab.api.wait_for(&api::path_of(&made), |_| true);
    lab.kubectl("-n shop delete rolebinding tenant");
    lab.kubectl("delete namespace shop --wait=false");
    lab.api.wait_gone(&api::path_of(&set));
}

#[test]
fn a_missing_right_is_named_in_the_status_and_the_probe_until_it_is_granted() {
    let lab = Lab::with_real_flux();
    let roles = minimal::roles(lab.folder.path(), &json!({}));
    // All rights in its own namespace, and none beyond, do not even let the controller start.
    lab.kubectl("create rolebinding limited --clusterrole cluster-admin --user operator");
    lab.set_spec(&json!({}));
    let operator = lab.unprivileged_operator(&[]);
    let expect = |words: &str| {
        let says = |instance: &Object, kind| {
            instance
                .condition(kind)
                .is_some_and(|own| own["reason"] == "MissingRights" && text(&own["message"]).contains(words))
        };
        lab.api.wait_for(INSTANCE, |instance| says(instance, "Ready") && says(instance, "RightsGranted"));
        let (code, said) = readiness(&operator);
        assert!(code == 503 && said.contains(words), "{code} {said}");
    };
    expect("list, watch on fluxinstances.fluxcd.controlplane.io");

    for (verb, words) in [
        ("bind", "bind on clusterroles.rbac.authorization.k8s.io named cluster-admin"),
        ("escalate", "escalate on clusterroles"),
    ] {
        let without = |role: &Object| {
            Object(serde_json::from_str(&role.to_string().replace(&format!("\"{verb}\""), "\"get\"")).unwrap())
        };
        minimal::grant(&lab, &Vec::from_iter(roles.iter().map(without)));
        expect(words);
        assert_eq!(lab.api.names(api::DEPLOYMENTS), [""; 0]);
    }
    minimal::grant(&lab, &roles);
    lab.ready();
    lab.api.wait_for(INSTANCE, |instance| !instance.has_condition("RightsGranted", "False"));
    assert_eq!(readiness(&operator).0, 200);
}
