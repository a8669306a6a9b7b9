//! ResourceSets.

mod features;
mod kills;
mod safety;
mod switching;

use flux_operator_e2e::operator::Operator;

use super::*;

const HOME: &str = "default";

fn start() -> (Lab, Operator) {
    let lab = Lab::new();
    let operator = start_operator(&lab, &[]);
    (lab, operator)
}

fn start_operator(lab: &Lab, flags: &[&str]) -> Operator {
    lab.operator_as(
        "operator",
        &lab.api.server,
        &[&["--enable-leader-election=false", "--requeue-dependency=200ms"], flags].concat(),
    )
}

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": HOME}}), &rest)
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {format!("fluxcd.controlplane.io/{key}"): value}}})
}

fn config_map(name: &str, rest: Value) -> Value {
    object("v1", "ConfigMap", name, rest)
}

fn config_map_path(name: &str) -> String {
    api::path_of(&config_map(name, json!({})))
}

fn pod(app: &str, container: Value) -> Value {
    let container = merged(json!({"name": "app", "image": "app.test/a:1"}), &container);
    json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [container]}})
}

fn deployment(name: &str, app: &str, container: Value) -> Value {
    object(
        "apps/v1",
        "Deployment",
        name,
        json!({"spec": {"selector": {"matchLabels": {"app": app}}, "template": pod(app, container)}}),
    )
}

fn job(name: &str, rest: Value) -> Value {
    let template = merged(pod(name, json!({})), &json!({"spec": {"restartPolicy": "Never"}}));
    merged(object("batch/v1", "Job", name, json!({"spec": {"backoffLimit": 0, "template": template}})), &rest)
}

/// Ends the running pod of a Job in this phase, and returns its UID.
fn end_job(lab: &Lab, name: &str, phase: &str) -> String {
    let pods = format!("/api/v1/namespaces/{HOME}/pods?labelSelector=job-name={name}");
    let pod = eventually("the Job's pod", || {
        lab.api.list(&pods).into_iter().find(|pod| pod["status"]["phase"] == "Running" && !pod.is_terminating())
    });
    lab.api.patch(
        "kubelet",
        &format!("/api/v1/namespaces/{HOME}/pods/{}/status", pod.name()),
        &json!({"status": {"phase": phase}}),
    );
    pod.uid().into()
}

/// A spec with one ConfigMap for each of these names.
fn named(names: &[impl AsRef<str>]) -> Value {
    let inputs = Value::from_iter(names.iter().map(|name| json!({"name": name.as_ref()})));
    json!({"inputs": inputs, "resources": [config_map("<< inputs.name >>", json!({"data": {"a": "b"}}))]})
}

fn manifest(name: &str, spec: &Value) -> Value {
    object("fluxcd.controlplane.io/v1", "ResourceSet", name, json!({"spec": spec}))
}

fn provide(lab: &Lab, name: &str, spec: Value) -> String {
    let rest = json!({"metadata": {"labels": {"use": "yes"}}, "spec": merged(json!({"type": "Static"}), &spec)});
    api::path_of(&lab.api.apply(&object("fluxcd.controlplane.io/v1", "ResourceSetInputProvider", name, rest)))
}

/// A set in the cluster.
struct Set<'a> {
    lab: &'a Lab,
    name: String,
    path: String,
}

impl<'a> Set<'a> {
    fn new(lab: &'a Lab, name: &str, spec: &Value) -> Self {
        Self { lab, name: name.into(), path: api::path_of(&lab.api.apply(&manifest(name, spec))) }
    }

    fn edit(&self, spec: &Value) -> &Self {
        self.lab.api.apply(&manifest(&self.name, spec));
        self
    }

    fn annotate(&self, key: &str, value: &str) -> &Self {
        self.lab.api.patch("annotator", &self.path, &annotated(key, value));
        self
    }

    /// Waits for a condition about the present spec whose reason and message have these words, and returns the message.
    #[track_caller]
    fn says(&self, kind: &str, words: &[&str]) -> String {
        eventually(&format!("{kind} of {} to say {words:?}", self.name), || {
            let set = self.lab.api.must_get(&self.path);
            let condition = set.condition(kind).filter(|own| own["observedGeneration"].as_i64() == set.generation())?;
            let said = format!(
                "{} {} {}",
                text(&condition["status"]),
                text(&condition["reason"]),
                text(&condition["message"])
            );
            words.iter().all(|word| said.contains(word)).then_some(said)
        })
    }

    #[track_caller]
    fn ready(&self) -> Object {
        self.says("Ready", &["True ReconciliationSucceeded"]);
        self.lab.api.must_get(&self.path)
    }

    #[track_caller]
    fn event(&self, reason: &str, words: &str) {
        let events =
            format!("/api/v1/namespaces/{HOME}/events?fieldSelector=reason={reason},involvedObject.name={}", self.name);
        until(&format!("the event {reason}"), || {
            self.lab.api.list(&events).iter().any(|event| text(&event["message"]).contains(words))
        });
    }

    fn delete(&self) {
        self.lab.api.delete(&self.path);
        self.lab.api.wait_gone(&self.path);
    }
}

/// The names of the ConfigMaps that sets have made.
fn made(lab: &Lab) -> Vec<String> {
    lab.api.names("/api/v1/configmaps?labelSelector=resourceset.fluxcd.controlplane.io/name")
}

fn inventory(set: &Object) -> Vec<&str> {
    items(&set["status"]["inventory"]["entries"]).iter().map(|entry| text(&entry["id"])).collect()
}
