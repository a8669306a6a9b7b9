//! A throw-away control plane, run by `hack/control-plane`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use jiff::Timestamp;

use crate::api::Api;
use crate::process::run;
use crate::{Value, json, repository, text};

pub struct ControlPlane {
    pub folder: PathBuf,
    pub api: Api,
    /// When the API server was starting again.
    restarts: Mutex<Vec<Range<Timestamp>>>,
}

impl ControlPlane {
    pub fn start(folder: &Path) -> Self {
        // Two starts at once could choose the same ports; a second try chooses others.
        static RETRYING: Mutex<()> = Mutex::new(());
        if crate::process::output(&mut script("up", folder), "").is_err() {
            let _alone = RETRYING.lock();
            run(&mut script("up", folder));
        }
        Self { folder: folder.into(), api: Api::open(folder), restarts: Mutex::default() }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// A kubeconfig for an administrator whom the audit log knows as `user`.
    pub fn kubeconfig_as(&self, user: &str, server: &str) -> PathBuf {
        self.kubeconfig_in_group(user, "system:masters", server)
    }

    pub fn kubeconfig_in_group(&self, user: &str, group: &str, server: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": server, "certificate-authority": self.folder.join("ca.crt")}}],
            "users": [{"name": user, "user": {"token": self.api.token, "as": user, "as-groups": [group]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
        });
        let path = self.folder.join(format!("kubeconfig-{user}"));
        std::fs::write(&path, config.to_string()).unwrap();
        path
    }

    pub fn restart_api_server(&self) {
        self.restart_api_server_with("");
    }

    /// The flags stay for later restarts.
    pub fn restart_api_server_with(&self, flags: &str) {
        let started = Timestamp::now();
        run(script("restart", &self.folder).env("APISERVER_FLAGS", flags));
        self.restarts.lock().unwrap().push(started..Timestamp::now());
    }

    /// The time that etcd, the API server and the controller manager have run.
    pub fn cpu_time(&self) -> std::time::Duration {
        let of = |program| {
            let record = std::fs::read_to_string(self.folder.join(format!("{program}.pid"))).unwrap();
            crate::process::cpu_time(record.split(' ').next().unwrap().parse().unwrap())
        };
        ["etcd", "kube-apiserver", "kube-controller-manager"].map(of).iter().sum()
    }

    /// A user's entries in the audit log, oldest first.
    pub fn audited(&self, user: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.join("audit.log")).unwrap();
        let mark = format!(r#""impersonatedUser":{{"username":"{user}""#);
        log.lines().filter(|line| line.contains(&mark)).filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The finished requests of a user, as `verb uri`. Watches, and questions about its own rights, are left out.
    pub fn requests(&self, user: &str) -> Vec<String> {
        let counts = |entry: &&Value| {
            entry["verb"] != "watch" && !text(&entry["objectRef"]["resource"]).starts_with("selfsubject")
        };
        self.audited(user).iter().filter(counts).map(describe).collect()
    }

    /// The requests that RBAC has refused a user, as `verb uri`.
    pub fn refusals(&self, user: &str) -> Vec<String> {
        let is_refused = |entry: &&Value| {
            entry["annotations"]["authorization.k8s.io/decision"] == "forbid"
                || (entry["responseStatus"]["code"] == 403
                    && ["RBAC", "cannot "]
                        .iter()
                        .any(|words| text(&entry["responseStatus"]["message"]).contains(words)))
        };
        // An API server that is not ready yet has not read the roles, and refuses everything.
        let restarts = self.restarts.lock().unwrap();
        let met_a_ready_server = |entry: &&Value| {
            let received = text(&entry["requestReceivedTimestamp"]).parse().unwrap();
            !restarts.iter().any(|restart| restart.contains(&received))
        };
        self.audited(user).iter().filter(is_refused).filter(met_a_ready_server).map(describe).collect()
    }

    /// Those of [`Self::requests`] that could change something.
    pub fn writes(&self, user: &str) -> Vec<String> {
        let is_write = |request: &String| {
            !request.starts_with("get ") && !request.starts_with("list ") && !request.contains("dryRun=All")
        };
        self.requests(user).into_iter().filter(is_write).collect()
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        let _ = script("down", &self.folder).status();
    }
}

fn describe(entry: &Value) -> String {
    format!("{} {}", text(&entry["verb"]), text(&entry["requestURI"]))
}

fn script(verb: &str, folder: &Path) -> Command {
    let mut command = Command::new(repository("hack/control-plane"));
    command.arg(verb).arg(folder);
    command
}
