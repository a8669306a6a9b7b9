//! Patches merge three ways: what we set, what we used to set, and what others set.

use flux_operator_e2e::api::INSTANCE;

use super::*;

#[test]
fn our_fields_come_and_go_and_others_stay() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let path = api::deployment("source-controller");
    lab.converge(&patching("source-controller", json!([{"op": "add", "path": "/spec/revisionHistoryLimit", "value": 3}, {"op": "add", "path": "/spec/template/spec/hostname", "value": "ours"}])));

    lab.api.patch(
        "policy-engine",
        &path,
        &json!({"spec": {"revisionHistoryLimit": 7, "template": {"spec": {"subdomain": "theirs"}}}}),
    );
    let deployment = lab.api.wait_for(&path, |deployment| deployment["spec"]["revisionHistoryLimit"] == 3);
    assert_eq!(deployment["spec"]["template"]["spec"]["subdomain"], "theirs");

    lab.converge(&json!({}));
    let pod = &lab.api.must_get(&path)["spec"]["template"]["spec"];
    assert_eq!((&pod["hostname"], &pod["subdomain"]), (&Value::Null, &json!("theirs")));
}

#[test]
fn a_platform_can_leave_spec_kustomize_to_its_users() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    assert!(lab.converge(&json!({}))["spec"].get("kustomize").is_none());

    lab.api.patch("kubectl-patch", INSTANCE, &json!({"spec": adding_argument("helm-controller", "--mine")}));
    let instance = lab.converge(&version("2.9.x"));
    assert_mentions(&lab.arguments("helm-controller"), &["--mine"]);
    for entry in
        items(&instance["metadata"]["managedFields"]).iter().filter(|entry| entry["manager"] == "flux-operator")
    {
        assert!(entry["fieldsV1"].get("f:spec").is_none(), "{entry}");
    }
}

#[test]
fn a_patch_that_matches_nothing_is_a_warning() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let mut spec = adding_argument("helm-controller", "--lost");
    spec["kustomize"]["patches"][0]["target"]["namespace"] = json!(NAMESPACE);
    lab.converge(&spec);
    assert_mentions(
        &lab.condition("PatchesMatched", "False", "NoMatch"),
        &["spec.kustomize.patches[0]", "target.namespace"],
    );
    lab.event("NoMatch", "patches[0]");
    assert!(lab.converge(&json!({})).condition("PatchesMatched").is_none());
}
