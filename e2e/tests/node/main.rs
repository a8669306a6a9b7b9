//! The image and the charts on a real kubelet, sealed in namespaces of its own by `hack/node`.
//!
//! Flux's images are stand-ins that answer probes, or the real controllers if
//! `FLUX_CONTROLLERS_DIR` is set.

mod charts;
mod helmfile;
mod images;
mod no_cni;
mod platforms;

use std::process::Command;

use flux_operator_e2e::process::{output, run};
use flux_operator_e2e::*;

const REGISTRY: &str = "127.0.0.1:5000";
/// The node's own, at which pods reach the registry too.
const ADDRESS: &str = "10.200.0.1";

struct Node {
    folder: tempfile::TempDir,
}

impl Node {
    /// A cluster whose registry has our image and Flux's.
    fn start(options: &[&str]) -> Self {
        let node = Self { folder: tempfile::Builder::new().prefix("flux-node-").tempdir().unwrap() };
        run(node.script().arg("up").args(options));
        node.push_operator();
        node.push_controllers();
        node
    }

    fn script(&self) -> Command {
        let mut script = Command::new(repository("hack/node"));
        script
            .env("NODE_DIR", self.folder.path().join("node"))
            .env("HOME", self.folder.path())
            .current_dir(self.folder.path());
        script
    }

    /// Runs a command in the node's namespaces. The arguments are split at spaces.
    fn try_run(&self, command: &str, input: &str) -> Result<String, String> {
        output(self.script().arg("exec").args(command.split(' ')), input)
    }

    #[track_caller]
    fn run(&self, command: &str) -> String {
        self.try_run(command, "").unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// Installs or upgrades a chart of the repository, or one at an absolute path.
    fn helm(&self, release: &str, chart: &str, namespace: &str, values: &Value) -> Result<String, String> {
        let chart = repository("charts").join(chart);
        self.try_run(
            &format!(
                "helm upgrade --install {release} {} -n {namespace} --create-namespace --timeout 4m -f -",
                chart.display()
            ),
            &values.to_string(),
        )
    }

    fn list(&self, what: &str) -> Vec<Object> {
        let list: Value = serde_json::from_str(&self.run(&format!("kubectl get {what} -o json"))).unwrap();
        items(&list["items"]).iter().cloned().map(Object).collect()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for command in
                ["kubectl get fluxinstances,pods -A -o wide", "kubectl get events -A --field-selector type=Warning"]
            {
                eprintln!("{}", self.try_run(command, "").unwrap_or_else(|error| error));
            }
        }
        let _ = self.script().arg("down").status();
    }
}

fn image() -> Value {
    json!({"repository": format!("{REGISTRY}/flux-operator"), "tag": "test"})
}
