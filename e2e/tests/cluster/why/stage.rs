//! A namespace and a Git branch for each incident, and the steps that all incidents share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use flux_operator_e2e::http::Server;
use flux_operator_e2e::process::{command, run, streams};
use flux_operator_e2e::*;

use super::recording;

/// Its namespace, and what happens in it.
pub type Incident = (&'static str, fn(&Scene));

pub struct Stage {
    pub api: api::Api,
    pub folder: PathBuf,
    pub git: Server,
    /// A Helm repository with the chart `web` at 1.0.0.
    pub charts: Server,
    kubeconfig: PathBuf,
}

pub struct Scene<'a> {
    pub stage: &'a Stage,
    pub namespace: String,
}

const CHART: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec:
      serviceAccountName: {{ .Values.account | default "default" }}
      nodeSelector: {{ .Values.nodes | default dict | toJson }}
      containers: [{name: web, image: "{{ .Values.image | default "registry.test/web:1" }}"}]
"#;

impl Stage {
    pub fn new(lab: &Lab) -> Self {
        let folder = lab.folder.path().to_owned();
        write_chart(&folder.join("web"), "1.0.0");
        run(lab.tool("helm").args(["package", "web", "-d", "charts"]));
        run(lab.tool("helm").args(["repo", "index", "charts"]));
        let files = folder.join("charts");
        let charts = Server::start(move |request, mut reply| {
            let content = std::fs::read(files.join(request.path.rsplit('/').next().unwrap()))?;
            reply.start(200, &[])?;
            std::io::Write::write_all(&mut reply.0, &content)
        });
        let (api, kubeconfig) = (lab.api.clone(), lab.control_plane.kubeconfig());
        Self { api, git: git::serve(&folder), charts, kubeconfig, folder }
    }

    /// A new namespace, with a branch of its name.
    pub fn scene(&self, namespace: &str) -> Scene<'_> {
        self.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        let scene = Scene { stage: self, namespace: namespace.into() };
        std::fs::create_dir_all(scene.path("")).unwrap();
        scene.shell("git init -q");
        scene
    }

    /// Plays several at a time, and all of them even if one fails. `INCIDENTS` may list the only ones to play.
    pub fn play(&self, incidents: &[Incident]) {
        let only = std::env::var("INCIDENTS").unwrap_or_default();
        let chosen = incidents.iter().filter(|(name, _)| only.split(',').any(|start| name.starts_with(start)));
        let (queue, failed) = (Mutex::new(chosen), Mutex::new(Vec::new()));
        let next = || queue.lock().unwrap().next();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    while let Some((name, play)) = next() {
                        if catch_unwind(AssertUnwindSafe(|| play(&self.scene(name)))).is_err() {
                            eprintln!("{name} failed with:\n{}", self.why(&format!("-n {name}")).1);
                            eprintln!("{}", streams(self.tool("flux").args(["get", "all", "-n", name]), "").1);
                            failed.lock().unwrap().push(name);
                        }
                    }
                });
            }
        });
        assert_eq!(failed.into_inner().unwrap(), [] as [&&str; 0], "these incidents failed");
    }

    pub fn tool(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut tool = command(program, &self.folder);
        tool.env("KUBECONFIG", &self.kubeconfig);
        tool
    }

    /// The exit code, and what it prints.
    pub fn why(&self, question: &str) -> (i32, String) {
        let (code, stdout, stderr) = streams(self.tool(operator::binary()).arg("why").args(question.split(' ')), "");
        assert!(matches!(code, Some(0 | 1)) && stderr.is_empty(), "why {question}: {code:?} {stderr}");
        (code.unwrap(), stdout)
    }

    /// Asks until the report passes the test.
    #[track_caller]
    pub fn report(&self, question: &str, passes: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("another answer to why {question}"), || {
            let (code, printed) = self.why(&format!("{question} -o json"));
            let report: Value = serde_json::from_str(&printed).unwrap();
            assert_eq!(code == 0, items(&report["findings"]).is_empty());
            Some(report).filter(&passes).or_else(|| {
                std::thread::sleep(Duration::from_secs(1));
                None
            })
        })
    }
}

pub fn write_chart(folder: &std::path::Path, version: &str) {
    std::fs::create_dir_all(folder.join("templates")).unwrap();
    std::fs::write(folder.join("Chart.yaml"), format!("{{apiVersion: v2, name: web, version: {version}}}")).unwrap();
    std::fs::write(folder.join("templates/web.yaml"), CHART).unwrap();
}

/// Each finding as `Kind/namespace/name Reason`.
pub fn causes(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let cause = ["kind", "namespace", "name"].map(|field| text(&finding["cause"][field])).join("/");
        format!("{cause} {}", text(&finding["reason"]))
    };
    items(&report["findings"]).iter().map(line).collect()
}

impl Scene<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        self.stage.folder.join("branches").join(&self.namespace).join(name)
    }

    /// Runs a line as a user would paste it, in the branch's folder.
    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        let path = format!("{}:{}", operator::binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        run(self.stage.tool("timeout").args(["120", "sh", "-c", line]).env("PATH", path).current_dir(self.path("")))
    }

    /// An object in this namespace, from `Kind/name`.
    pub fn object(&self, id: &str, content: Value) -> Value {
        let (kind, name) = id.split_once('/').unwrap();
        let api_version = match kind {
            "Kustomization" => "kustomize.toolkit.fluxcd.io/v1",
            "HelmRelease" => "helm.toolkit.fluxcd.io/v2",
            "GitRepository" | "HelmRepository" | "HelmChart" => "source.toolkit.fluxcd.io/v1",
            "Alert" | "Provider" => "notification.toolkit.fluxcd.io/v1beta3",
            "Receiver" => "notification.toolkit.fluxcd.io/v1",
            "Deployment" => "apps/v1",
            "RoleBinding" => "rbac.authorization.k8s.io/v1",
            _ => "v1",
        };
        let metadata = json!({"name": name, "namespace": self.namespace});
        merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), &content)
    }

    pub fn url(&self, id: &str) -> String {
        api::path_of(&self.object(id, json!({})))
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        self.stage.api.apply(object);
    }

    #[track_caller]
    pub fn edit(&self, id: &str, patch: Value) {
        self.stage.api.patch("user", &self.url(id), &patch);
    }

    pub fn request(&self, id: &str) {
        let annotations = json!({"reconcile.fluxcd.io/requestedAt": jiff::Timestamp::now().to_string()});
        self.edit(id, json!({"metadata": {"annotations": annotations}}));
    }

    /// Its interval is so long that only a change or a command wakes it.
    pub fn kustomization(&self, name: &str, spec: Value) -> Value {
        let source = json!({"kind": "GitRepository", "name": "fleet"});
        let usual = json!({"interval": "1h", "prune": true, "path": format!("./{name}"), "sourceRef": source});
        self.object(&format!("Kustomization/{name}"), json!({"spec": merged(usual, &spec)}))
    }

    pub fn release(&self, name: &str, spec: Value) -> Value {
        let chart =
            json!({"chart": "web", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "charts"}});
        let usual = json!({"interval": "1h", "chart": {"spec": chart}});
        self.object(&format!("HelmRelease/{name}"), json!({"spec": merged(usual, &spec)}))
    }

    pub fn deployment(&self, name: &str, image: &str) -> Value {
        let pod =
            json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "web", "image": image}]}});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod});
        self.object(&format!("Deployment/{name}"), json!({"spec": spec}))
    }

    pub fn add_charts(&self) {
        let spec = json!({"interval": "1h", "url": format!("http://{}/", self.stage.charts.address)});
        self.apply(&self.object("HelmRepository/charts", json!({"spec": spec})));
    }

    /// Makes these the manifests of a folder of the branch.
    pub fn write(&self, folder: &str, objects: &[Value]) {
        let documents = objects.iter().map(|object| flux_operator_manifest::yaml::print(object).unwrap());
        std::fs::create_dir_all(self.path(folder)).unwrap();
        std::fs::write(self.path(folder).join("objects.yaml"), Vec::from_iter(documents).join("---\n")).unwrap();
    }

    /// Gives each folder a ConfigMap of its name.
    pub fn fill(&self, folders: &[&str], value: &str) {
        for name in folders {
            self.write(name, &[self.object(&format!("ConfigMap/{name}"), json!({"data": {"value": value}}))]);
        }
    }

    pub fn commit(&self) {
        self.shell(&format!(
            "git add . && git -c user.name=test -c user.email=test@example.com commit -qm change && git push -q ../../fleet.git HEAD:refs/heads/{}",
            self.namespace
        ));
    }

    /// Commits, and has the GitRepository `fleet` fetch. The first push makes it.
    pub fn push(&self) {
        self.commit();
        if self.stage.api.get(&self.url("GitRepository/fleet")).is_some() {
            return self.request("GitRepository/fleet");
        }
        let url = format!("http://{}/fleet.git", self.stage.git.address);
        let spec = json!({"interval": "1h", "url": url, "ref": {"branch": self.namespace}});
        self.apply(&self.object("GitRepository/fleet", json!({"spec": spec})));
        self.ready("GitRepository/fleet");
    }

    #[track_caller]
    pub fn wait(&self, id: &str, what: &str, holds: impl Fn(&Object) -> bool) {
        until(&format!("{id} in {} to show {what}", self.namespace), || {
            std::thread::sleep(Duration::from_millis(200));
            self.stage.api.get(&self.url(id)).is_some_and(|object| holds(&object))
        });
    }

    #[track_caller]
    pub fn ready(&self, id: &str) {
        self.wait(id, "Ready", |object| {
            object.has_condition("Ready", "True")
                && object["status"]["observedGeneration"].as_i64() == object.generation()
        });
    }

    /// Waits for the symptom: these words in the object's conditions.
    #[track_caller]
    pub fn shows(&self, id: &str, words: &str) {
        self.wait(id, words, |object| object["status"]["conditions"].to_string().contains(words));
    }

    /// The only finding in the namespace must be this one, and must have these words.
    #[track_caller]
    pub fn finds(&self, dump: &str, cause: &str, words: &[&str]) -> Value {
        self.answers("", dump, cause, words)
    }

    /// As [`Self::finds`], when asked about one object. A cause with no namespace is in this one.
    #[track_caller]
    pub fn answers(&self, subject: &str, dump: &str, cause: &str, words: &[&str]) -> Value {
        let question = format!("{subject} -n {}", self.namespace).trim().to_owned();
        let cause = match cause.matches('/').count() {
            1 => cause.replace('/', &format!("/{}/", self.namespace)),
            _ => cause.into(),
        };
        let report = self.stage.report(&question, |report| causes(report) == [&*cause]);
        let printed = self.stage.why(&question).1;
        eprintln!("{}-{dump}:\n{printed}", self.namespace);
        recording::save(self, dump, &question, &cause);
        assert_mentions(&printed, words);
        let finding = report["findings"][0].clone();
        self.run_commands(&finding, true);
        finding
    }

    /// Those that only look come before the repair, and the others after it.
    fn run_commands(&self, finding: &Value, only_looks: bool) {
        let looks = |line: &&str| line.starts_with("kubectl logs") || line.starts_with("kubectl describe");
        for line in items(&finding["commands"]).iter().map(text).filter(|line| looks(line) == only_looks) {
            self.shell(line);
        }
    }

    /// Runs the finding's commands as they stand. Then the namespace must have no finding, and all must be ready.
    #[track_caller]
    pub fn recovers(&self, finding: &Value) {
        self.run_commands(finding, false);
        let question = format!("-n {}", self.namespace);
        self.stage.report(&question, |report| causes(report).is_empty() && report["unready"] == 0);
    }
}
