//! The operator against a real control plane. Pods are simulated, except in `real_controllers`.
//!
//! Modules that need more than `hack/test` installs are ignored until their variable is set.

mod adoption;
mod air_gap;
mod artifacts;
mod charts;
mod commands;
mod connections;
mod drift;
mod engine;
mod faults;
mod fights;
mod harness;
mod health;
mod helmfile;
mod host_network;
mod install;
mod leadership;
mod leaving;
mod mcp;
mod patches;
mod peer;
mod platforms;
mod production;
mod providers;
mod pruning;
mod real_controllers;
mod recovery;
mod released;
mod releases;
mod reporting;
mod rights;
mod rollback;
mod root_sync;
mod sets;
mod shards;
mod single_pod;
mod soak;
mod switching;
mod uninstall;
mod unworkable;
mod upgrades;
mod verbs;
mod web;
mod why;

use flux_operator_e2e::*;

/// A spec with a root sync that no controller will reconcile.
fn with_sync() -> Value {
    json!({"wait": false, "sync": {"kind": "GitRepository", "url": "https://git.test/fleet", "ref": "refs/heads/main", "path": "./"}})
}

fn version(version: &str) -> Value {
    json!({"distribution": {"version": version}})
}

/// A spec with one JSON patch on one Deployment.
fn patching(deployment: &str, operations: Value) -> Value {
    json!({"kustomize": {"patches": [{"target": {"kind": "Deployment", "name": deployment}, "patch": operations.to_string()}]}})
}

fn adding_argument(deployment: &str, argument: &str) -> Value {
    patching(deployment, json!([{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": argument}]))
}

fn image_of(lab: &Lab, deployment: &str) -> String {
    text(&lab.api.must_get(&api::deployment(deployment))["spec"]["template"]["spec"]["containers"][0]["image"]).into()
}

fn applied_version(instance: &Object) -> &str {
    text(&instance["status"]["lastAppliedRevision"]).split('@').next().unwrap()
}

/// The API versions of a CRD, and those that objects are stored in.
fn api_versions(lab: &Lab, crd: &str) -> (Vec<String>, Vec<String>) {
    let crd = lab.api.must_get(&api::crd(crd));
    let served = items(&crd["spec"]["versions"]).iter().map(|version| text(&version["name"]).into()).collect();
    (served, items(&crd["status"]["storedVersions"]).iter().map(|version| text(version).into()).collect())
}

/// Makes admission refuse the requests that match `rule` and fail `expression`, and waits until
/// `probe` shows it. Returns the path whose deletion lifts it.
fn forbid(lab: &Lab, rule: Value, expression: &str, probe: impl Fn() -> bool) -> String {
    let object = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "house-rules"}, "spec": spec});
    let rule = merged(json!({"apiVersions": ["*"], "operations": ["*"]}), &rule);
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression, "message": "not on my cluster"}]});
    lab.api.apply(&object("ValidatingAdmissionPolicy", policy));
    let binding =
        object("ValidatingAdmissionPolicyBinding", json!({"policyName": "house-rules", "validationActions": ["Deny"]}));
    lab.api.apply(&binding);
    until("the policy to take effect", probe);
    api::path_of(&binding)
}

/// Whether admission refuses a dry run of this merge patch.
fn is_refused(lab: &Lab, path: &str, patch: Value) -> bool {
    lab.api.try_patch("probe&dryRun=All", path, &patch).is_err_and(|(_, message)| message.contains("not on my cluster"))
}

fn versions_of(objects: std::collections::BTreeMap<String, Object>) -> Vec<(String, String)> {
    // Controllers write the status of some, which changes the resourceVersion but no generation.
    objects
        .into_iter()
        .map(|(name, object)| {
            (name, object.generation().map_or(object["metadata"]["labels"].to_string(), |n| n.to_string()))
        })
        .collect()
}

/// Runs the command line. Gives standard output, or standard error if that is empty or the command fails.
fn cli(lab: &Lab, arguments: &str, input: &str) -> Result<String, String> {
    let (code, stdout, stderr) = process::streams(lab.tool(operator::binary()).args(arguments.split(' ')), input);
    assert!(!stderr.contains('\x1b') && !stderr.contains('◎'), "there is no terminal: {stderr}");
    if code == Some(0) { Ok(if stdout.is_empty() { stderr } else { stdout }) } else { Err(stderr) }
}
