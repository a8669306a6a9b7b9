//! Taking over what runs: the preview, `adopt`, and the hold.

mod all_in_one;
mod applications;
mod copies;
mod hold;
mod installers;
mod preview;
mod surviving;

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_e2e::process::streams;
use flux_operator_manifest::yaml::{self, Dialect};

pub use self::installers::take_over;
use super::*;

/// Runs the command line as the user `reader`, and checks in the audit log that it wrote nothing.
/// Gives the exit code, standard output and standard error.
pub fn read_only(lab: &Lab, arguments: &str, input: &str) -> (i32, String, String) {
    let mut cli = lab.tool(operator::binary());
    cli.env("KUBECONFIG", lab.control_plane.kubeconfig_as("reader", &lab.api.server));
    let (code, stdout, stderr) = streams(cli.args(arguments.split(' ')), input);
    assert!(!lab.control_plane.requests("reader").is_empty(), "{stderr}");
    assert_eq!(lab.control_plane.writes("reader"), [""; 0]);
    (code.unwrap(), stdout, stderr)
}

pub fn preview(lab: &Lab, instance: &Value) -> Value {
    let (code, plan, errors) =
        read_only(lab, "diff instance -f - --distribution-dir storage -o json", &instance.to_string());
    assert!(code < 2, "{errors}");
    serde_json::from_str(&plan).unwrap()
}

/// The instance, and the warnings.
pub fn adopt_flux(lab: &Lab, flags: &str) -> (Object, String) {
    let (code, instance, warnings) =
        read_only(lab, format!("adopt flux --distribution-dir storage {flags}").trim(), "");
    assert_eq!(code, 0, "{warnings}");
    (parse(&instance).remove(0), warnings)
}

fn parse(text: &str) -> Vec<Object> {
    yaml::parse_objects(text, Dialect::Kubectl).unwrap()
}

/// Every object of a kind that a render has, by the name that a preview gives it.
fn snapshot(lab: &Lab) -> BTreeMap<String, Object> {
    let kinds = "namespaces,crds,clusterroles,clusterrolebindings,networkpolicies,deployments,serviceaccounts,services,resourcequotas,pvc";
    let has_sync = lab.api.get(api::ROOT).is_some();
    let sync = if has_sync { ",kustomizations,gitrepositories" } else { "" };
    let listed: Value = serde_json::from_str(&lab.kubectl(&format!("get {kinds}{sync} -o json"))).unwrap();
    let noise = json!({"status": null, "metadata": {"resourceVersion": null, "generation": null, "annotations": {"deployment.kubernetes.io/revision": null}}});
    let objects = items(&listed["items"]).iter().map(|object| Object(merged(object.clone(), &noise)));
    // The controller manager fills these in from the other roles.
    objects
        .filter(|object| object["aggregationRule"].is_null())
        .map(|object| (object.id().to_string(), object))
        .collect()
}

/// The leaves of an object, by paths like those of a preview.
fn leaves(value: &Value, path: String, found: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, child)| leaves(child, format!("{path}.{key}"), found)),
        Value::Array(list) if list.iter().all(|item| item["name"].is_string()) && !path.ends_with(".subjects") => {
            list.iter().for_each(|item| leaves(item, format!("{path}[{}]", text(&item["name"])), found))
        }
        Value::Null => {}
        leaf => drop(found.insert(path, leaf.clone())),
    }
}

/// Previews the instance, applies it, and checks that exactly what was predicted happened.
pub fn apply_as_previewed(lab: &Lab, instance: &Value) -> Value {
    let (before, pods, plan) = (snapshot(lab), lab.api.names(api::PODS), preview(lab, instance));
    lab.api.apply(instance);
    lab.ready();
    let named = |list: &str, field: &str| items(&plan[list]).iter().map(|item| item[field].clone()).collect::<Vec<_>>();
    let restarting: BTreeSet<String> =
        named("restarts", "pods").iter().flat_map(items).map(|pod| text(pod).into()).collect();
    let is_pruned = |name: &str| items(&plan["pruned"]).contains(&name.into());
    until("the predicted pods to go", || lab.api.names(api::PODS).iter().all(|pod| !restarting.contains(pod)));
    until("the pruned objects to go", || !snapshot(lab).keys().any(|name| is_pruned(name)));
    let (after, remaining) = (snapshot(lab), lab.api.names(api::PODS));
    for pod in pods.iter().filter(|pod| !restarting.contains(*pod) && !remaining.contains(pod)) {
        assert!(
            is_pruned(&format!("Deployment/{NAMESPACE}/{}", pod.rsplitn(3, '-').last().unwrap())),
            "{pod} has gone"
        );
    }
    for name in before.keys().chain(after.keys()).filter(|name| !is_pruned(name)) {
        let write =
            items(&plan["objects"]).iter().find(|write| write["object"] == name.as_str()).unwrap_or(&Value::Null);
        let Some(old) = before.get(name) else {
            assert_eq!(write["action"], "create", "{name}");
            continue;
        };
        let (mut expected, mut actual) = (BTreeMap::new(), BTreeMap::new());
        leaves(old, String::new(), &mut expected);
        leaves(&after[name], String::new(), &mut actual);
        for change in items(&write["changes"]) {
            let path = text(&change["path"]);
            expected.retain(|own, _| {
                own.strip_prefix(path).is_none_or(|rest| !rest.is_empty() && !rest.starts_with(['.', '[']))
            });
            leaves(&change["after"], path.into(), &mut expected);
        }
        // A CRD's versions change once more, in the migration.
        if named("migrations", "crd").contains(&old.name().into()) {
            [&mut expected, &mut actual]
                .into_iter()
                .for_each(|leaves| leaves.retain(|path, _| !path.starts_with(".spec.versions")));
        }
        let differing: Vec<_> =
            expected.keys().chain(actual.keys()).filter(|path| expected.get(*path) != actual.get(*path)).collect();
        assert_eq!(differing, [""; 0], "{name}");
    }
    assert!(named("objects", "object").iter().all(|name| after.contains_key(text(name))));
    plan
}

pub fn wait_for_pods(lab: &Lab) {
    until("the controllers", || {
        let is_done = |deployment: &Object| {
            let status = &deployment["status"];
            status["observedGeneration"].as_i64() == deployment.generation()
                && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == 1)
        };
        let deployments = lab.api.list(api::DEPLOYMENTS);
        deployments.iter().all(is_done) && lab.api.list(api::PODS).len() == deployments.len()
    });
}

/// What `flux install` would apply, with these flags.
pub fn export(lab: &Lab, flags: &[&str]) -> Vec<Object> {
    parse(&process::run(lab.tool("flux").args(["install", "--export"]).args(flags)))
}

fn find<'a>(objects: &'a mut [Object], kind: &str, name: &str) -> &'a mut Object {
    objects.iter_mut().find(|object| object.kind() == kind && object.name() == name).unwrap()
}

fn container<'a>(objects: &'a mut [Object], deployment: &str) -> &'a mut Value {
    &mut find(objects, "Deployment", deployment)["spec"]["template"]["spec"]["containers"][0]
}

fn push(list: &mut Value, item: impl Into<Value>) {
    list.as_array_mut().unwrap().push(item.into());
}

/// Stands in for `flux bootstrap` where no real controller runs: it leaves the same labels and
/// field managers. The root sync has SOPS, a deploy key and signed commits.
pub fn bootstrap(lab: &Lab, mut objects: Vec<Object>) {
    let root = |api_version: &str, kind: &str, spec: Value| {
        Object(
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": NAMESPACE, "namespace": NAMESPACE}, "spec": spec}),
        )
    };
    let source = json!({
        "interval": "1m0s", "url": "ssh://git@git.test/fleet", "ref": {"branch": "main"}, "secretRef": {"name": "flux-system"},
        "verify": {"mode": "HEAD", "secretRef": {"name": "signers"}},
    });
    let kustomization = json!({
        "interval": "10m0s", "path": "./clusters/prod", "prune": true, "sourceRef": {"kind": "GitRepository", "name": NAMESPACE},
        "decryption": {"provider": "sops", "secretRef": {"name": "sops-age"}},
    });
    objects.push(root("source.toolkit.fluxcd.io/v1", "GitRepository", source));
    objects.push(root("kustomize.toolkit.fluxcd.io/v1", "Kustomization", kustomization));
    for mut object in objects {
        for key in ["name", "namespace"] {
            object.set_label(&format!("kustomize.toolkit.fluxcd.io/{key}"), NAMESPACE);
        }
        eventually("its CRD", || lab.api.try_apply("kustomize-controller", &object).ok());
    }
    wait_for_pods(lab);
}
