//! What the platform or Flux makes of a spec is said in a condition, with the fix.

use super::adoption::read_only;
use super::*;

#[test]
fn admission_that_changes_a_value_is_named_in_the_preview_and_in_a_condition() {
    let lab = Lab::with_real_flux();
    // A real webhook would need a certificate, and the policy does the same.
    lab.control_plane.restart_api_server_with(
        "--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true",
    );
    let _operator = lab.operator();
    let requesting =
        |cpu: &str| json!({"controllers": {"source-controller": {"resources": {"requests": {"cpu": cpu}}}}});
    assert!(lab.converge(&requesting("0.03")).condition("AppliedAsWritten").is_none());

    let object = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": {"name": "floor"}, "spec": spec});
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"], "resourceNames": ["source-controller"]});
    let expression =
        r#"[JSONPatch{op: "add", path: "/spec/template/spec/containers/0/resources/requests/cpu", value: "50m"}]"#;
    let mutation = json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}});
    lab.api.apply(&object(
        "MutatingAdmissionPolicy",
        json!({"reinvocationPolicy": "Never", "matchConstraints": {"resourceRules": [rule]}, "mutations": [mutation]}),
    ));
    lab.api.apply(&object("MutatingAdmissionPolicyBinding", json!({"policyName": "floor"})));
    let probe = || {
        lab.api.try_patch("probe&dryRun=All", &api::deployment("source-controller"), &json!({"spec": {"paused": true}}))
    };
    until("the policy", || probe().is_ok_and(|result| result["spec"].to_string().contains("50m")));

    let said = r#"source-controller has "50m" for containers[manager].resources.requests.cpu, and not "20m""#;
    let instance = Lab::manifest(&requesting("20m")).to_string();
    assert_mentions(&read_only(&lab, "diff instance -f - --distribution-dir storage", &instance).2, &[said]);
    lab.converge(&requesting("20m"));
    assert_mentions(
        &lab.condition("AppliedAsWritten", "False", "ChangedByAdmission"),
        &[said, "Put those values into the spec"],
    );
    assert!(lab.converge(&requesting("50m")).condition("AppliedAsWritten").is_none());
}

#[test]
fn a_platform_a_replica_count_and_a_refused_pod_each_come_with_the_fix() {
    let lab = Lab::with_mini_flux();
    lab.stand_in_crd("security.openshift.io", "SecurityContextConstraints");
    let _operator = lab.operator();
    let mut spec =
        patching("source-controller|helm-controller", json!([{"op": "add", "path": "/spec/replicas", "value": 2}]));
    lab.set_spec(&spec);
    assert_mentions(&lab.condition("PlatformMatched", "False", "OpenShift"), &["set spec.cluster.type to openshift"]);
    let replicas = lab.condition("ReplicasWorkable", "False", "TooMany");
    assert_mentions(
        &replicas,
        &["only its leader serves artifacts", "helm-controller has 2 replicas, and its leader election is off"],
    );

    spec =
        json!({"cluster": {"type": "openshift"}, "controllers": {"helm-controller": {"priorityClassName": "absent"}}});
    lab.set_spec(&spec);
    assert_mentions(
        &lab.condition("ControllersReady", "False", "FailedCreate"),
        &["Create the class, or change priorityClassName"],
    );
    let instance = lab.api.must_get(api::INSTANCE);
    assert!(instance.condition("PlatformMatched").or(instance.condition("ReplicasWorkable")).is_none());
}
