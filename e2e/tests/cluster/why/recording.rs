//! With `RECORD_INCIDENTS=1`, saves each incident as a dump for the offline tests.

use flux_operator_e2e::*;
use flux_operator_manifest::yaml;

use super::stage::Scene;

const KINDS: [(&str, &str); 11] = [
    ("source.toolkit.fluxcd.io/v1", "GitRepository"),
    ("source.toolkit.fluxcd.io/v1", "HelmRepository"),
    ("source.toolkit.fluxcd.io/v1", "HelmChart"),
    ("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("apps/v1", "Deployment"),
    ("v1", "Pod"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "Event"),
];
const FLAGS: [&str; 3] = ["--watch-label-selector", "--watch-all-namespaces", "--no-cross-namespace-refs"];

pub fn save(scene: &Scene, name: &str, question: &str, cause: &str) {
    if std::env::var_os("RECORD_INCIDENTS").is_none_or(|value| value != "1") {
        return;
    }
    let list = |(api_version, kind): (&str, &str), namespace: &str| {
        let blank = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}});
        let objects = scene.stage.api.list(api::path_of(&blank).trim_end_matches('/'));
        Vec::from_iter(objects.into_iter().map(|object| Object(merged(blank.clone(), &object))))
    };
    let namespaces = [scene.namespace.clone(), format!("{}-other", scene.namespace)];
    let own = namespaces.iter().flat_map(|namespace| KINDS.into_iter().flat_map(|kind| list(kind, namespace)));
    let own = own.filter(|object| object.kind() != "Event" || object["type"] == "Warning").map(slim);
    let controllers = list(("apps/v1", "Deployment"), NAMESPACE).into_iter();
    let pods = list(("v1", "Pod"), NAMESPACE).into_iter().filter(|pod| !pod.has_condition("Ready", "True"));
    let objects = own.chain(controllers.chain(pods).map(of_flux));
    let dump = Vec::from_iter(objects.map(|object| yaml::print(&object).unwrap())).join("---\n");
    // A controller's temporary folder is /tmp in a pod.
    let home = regex::Regex::new(&format!("{}/[^/]+", regex::escape(scene.stage.folder.to_str().unwrap()))).unwrap();
    let head = format!(
        "# Recorded from Flux's controllers, with simulated pods.\n# Question: {question}\n# Answer: {cause}\n"
    );
    let file = repository(&format!("e2e/tests/offline/incidents/{}-{name}.yaml", &scene.namespace[..3]));
    std::fs::write(file, head + &home.replace_all(&dump, "/tmp")).unwrap();
}

fn pick(value: &Value, keys: &[&str]) -> Value {
    Value::from_iter(keys.iter().filter_map(|key| Some((*key, value.get(key)?.clone()))))
}

fn slim(object: Object) -> Value {
    let metadata = &object["metadata"];
    let facts = ["name", "namespace", "labels", "generation", "creationTimestamp", "deletionTimestamp", "finalizers"];
    let mut slim = pick(&object, &["apiVersion", "kind", "spec", "status"]);
    slim["metadata"] = pick(metadata, &facts);
    let suspends =
        |entry: &&Value| object["spec"]["suspend"] == true && entry["fieldsV1"]["f:spec"]["f:suspend"].is_object();
    if let Some(entry) = items(&metadata["managedFields"]).iter().find(suspends) {
        let entry = merged(pick(entry, &["manager", "time"]), &json!({"fieldsV1": {"f:spec": {"f:suspend": {}}}}));
        slim["metadata"]["managedFields"] = json!([entry]);
    }
    let container = |pod: &Value| json!({"containers": [pick(&pod["containers"][0], &["name", "image"])]});
    match object.kind() {
        "Event" => {
            slim = merged(slim, &pick(&object, &["type", "reason", "message", "lastTimestamp"]));
            slim["involvedObject"] = pick(&object["involvedObject"], &["kind", "namespace", "name"]);
        }
        "Pod" => slim["spec"] = container(&object["spec"]),
        "Deployment" => {
            slim["spec"] = pick(&object["spec"], &["replicas", "selector", "template"]);
            slim["spec"]["template"]["spec"] = container(&object["spec"]["template"]["spec"]);
        }
        _ => {}
    }
    slim
}

/// Flux's manifests are not ours to keep, so only a name, labels, an image, three flags and the status stay.
fn of_flux(object: Object) -> Value {
    let arguments = items(&object["spec"]["template"]["spec"]["containers"][0]["args"]).iter();
    let flags = Value::from_iter(arguments.filter(|flag| FLAGS.iter().any(|own| text(flag).starts_with(own))).cloned());
    let is_up = object["status"]["availableReplicas"] == 1;
    let mut slim = slim(object);
    slim["metadata"]["labels"] = pick(&slim["metadata"]["labels"], &["app", "app.kubernetes.io/part-of"]);
    if let Some(template) = slim["spec"].get_mut("template") {
        *template = pick(template, &["spec"]);
        template["spec"]["containers"][0]["args"] = flags;
    }
    // The labels that lead to its pods matter only while it is down.
    if is_up {
        slim["spec"] = pick(&slim["spec"], &["template"]);
        slim["status"] = pick(&slim["status"], &["availableReplicas"]);
    }
    slim
}
