//! Input providers.

mod clouds;
mod controller;
mod forges;
mod gitea;
mod listings;
mod peer;
mod registry;

use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

/// An input provider in the cluster.
struct Provider<'a> {
    lab: &'a Lab,
    path: String,
}

impl<'a> Provider<'a> {
    fn new(lab: &'a Lab, namespace: &str, name: &str, spec: &Value) -> Self {
        let manifest = json!({
            "apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSetInputProvider",
            "metadata": {"name": name, "namespace": namespace}, "spec": spec,
        });
        Self { lab, path: api::path_of(&lab.api.apply(&manifest)) }
    }

    /// Asks for a listing, and returns the status, the reason and the message of Ready once it has ended.
    #[track_caller]
    fn reconcile(&self) -> String {
        static REQUESTS: AtomicU32 = AtomicU32::new(0);
        let request = REQUESTS.fetch_add(1, Ordering::Relaxed).to_string();
        let annotations = json!({"reconcile.fluxcd.io/requestedAt": request});
        self.lab.api.patch("annotator", &self.path, &json!({"metadata": {"annotations": annotations}}));
        self.lab.api.wait_for(&self.path, |provider| provider["status"]["lastHandledReconcileAt"] == *request);
        self.says(&[])
    }

    /// Waits until Ready is about the present spec, is not Unknown, and has these words.
    #[track_caller]
    fn says(&self, words: &[&str]) -> String {
        eventually(&format!("{} to say {words:?}", self.path), || {
            let provider = self.lab.api.must_get(&self.path);
            let ready = provider.condition("Ready")?;
            let said = ["status", "reason", "message"].map(|field| text(&ready[field])).join(" ");
            let is_current =
                ready["observedGeneration"].as_i64() == provider.generation() && ready["status"] != "Unknown";
            (is_current && words.iter().all(|word| said.contains(word))).then_some(said)
        })
    }

    fn inputs(&self) -> Vec<Value> {
        items(&self.lab.api.must_get(&self.path)["status"]["exportedInputs"]).to_vec()
    }

    /// The value of one key in each input set.
    fn values(&self, key: &str) -> Vec<String> {
        self.inputs().iter().map(|input| text(&input[key]).to_owned()).collect()
    }
}

fn secret(lab: &Lab, namespace: &str, name: &str, data: Value) {
    let metadata = json!({"name": name, "namespace": namespace});
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
}
