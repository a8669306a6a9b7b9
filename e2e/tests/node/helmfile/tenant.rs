//! A tenant with a repository, on a node that runs the Helmfile controller.

use std::cell::Cell;
use std::path::PathBuf;

use flux_operator_e2e::process::Process;
use flux_operator_manifest::{digest, yaml};

use crate::*;

/// The node's own address, which pods can reach.
const SERVER: &str = "10.200.0.1:5001";
pub const PASSWORD: &str = "hunter2-hunter2";

pub struct Tenant {
    _server: Process,
    pub node: Node,
    /// Whether the real source-controller serves the artifact. Otherwise a web server and a
    /// hand-made status stand in for it.
    pub is_real: bool,
    revisions: Cell<u32>,
}

impl Tenant {
    pub fn start() -> Self {
        let node = Node::start(&[]);
        let is_real = std::env::var_os("FLUX_CONTROLLERS_DIR").is_some();
        let mut build = node.script();
        build.arg("exec").arg(repository("hack/image")).args([
            "--helmfile",
            "--push",
            &format!("{REGISTRY}/flux-helmfile:test"),
            "--binary",
        ]);
        run(build.arg(operator::binary().with_file_name("flux-helmfile")));
        let serve = match is_real {
            true => format!("exec crane registry serve --address {SERVER}"),
            false => format!("exec busybox httpd -f -p {SERVER} -h ."),
        };
        let server = Process::start(node.script().args(serve.split(' ')), &node.folder.path().join("server.log"));
        let helmfile = json!({"enabled": true, "allowSourceHosts": Vec::from_iter((!is_real).then_some("10.200.0.1")), "image": {"repository": format!("{REGISTRY}/flux-helmfile"), "tag": "test"}});
        node.helm("flux-operator", "flux-operator", NAMESPACE, &json!({"image": image(), "helmfile": helmfile}))
            .unwrap();
        let tenant = Self { _server: server, node, is_real, revisions: Cell::new(0) };
        // The node has no DNS.
        let source = json!({"args": ["--storage-adv-addr=$(SOURCE_CONTROLLER_SERVICE_HOST)"]});
        let spec = json!({"distribution": {"registry": format!("{REGISTRY}/fluxcd")}, "components": ["source-controller"], "controllers": {"source-controller": source}});
        tenant.apply(&Lab::manifest(&spec));
        tenant.node.run("kubectl -n flux-system wait fluxinstance/flux --for=condition=Ready --timeout=3m");
        tenant.add_namespace("shop");
        tenant.write_repository();
        tenant
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.node.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(&format!("repository/{name}"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn apply(&self, object: &Value) {
        self.node.try_run("kubectl apply --server-side --force-conflicts -f -", &object.to_string()).unwrap();
    }

    /// A restricted namespace whose account `deployer` may deploy there, and nowhere else.
    pub fn add_namespace(&self, name: &str) {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}));
        self.node.run(&format!("kubectl -n {name} create serviceaccount deployer"));
        self.node.run(&format!(
            "kubectl -n {name} create rolebinding deployer --clusterrole=cluster-admin --serviceaccount={name}:deployer"
        ));
    }

    /// A chart that renders differently every time, and an encrypted file.
    fn write_repository(&self) {
        self.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        self.write(
            "chart/templates/all.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
             {{- if .Values.random }}\n  annotations:\n    random: r{{ randAlphaNum 8 }}\n{{- end }}\n\
             data: {{ toJson (omit .Values \"random\") }}\n",
        );
        self.node.run("age-keygen -o age.agekey");
        let recipient = self.node.run("age-keygen -y age.agekey");
        self.write("prod/secrets.yaml", &format!("password: {PASSWORD}\n"));
        self.node.run(&format!("sops encrypt --in-place --age {} repository/prod/secrets.yaml", recipient.trim()));
    }

    /// Makes `prod/helmfile.yaml` of these releases, and publishes the repository as a new revision.
    pub fn publish(&self, releases: &[Value]) {
        let environments = "environments:\n  live:\n    values: [{colour: blue}]\n---\n";
        self.write(
            "prod/helmfile.yaml",
            &format!("{environments}{}", yaml::print(&json!({"releases": releases})).unwrap()),
        );
        self.publish_in("shop");
    }

    pub fn publish_in(&self, namespace: &str) {
        let revision = self.revisions.replace(self.revisions.get() + 1).to_string();
        self.write("revision", &revision);
        let spec = json!({"interval": "1h", "insecure": true, "url": format!("oci://{SERVER}/apps"), "ref": {"tag": revision}});
        if self.is_real {
            self.node.run(&format!(
                "flux push artifact oci://{SERVER}/apps:{revision} --path repository --source test --revision test"
            ));
        }
        self.apply(&json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "OCIRepository", "metadata": {"name": "apps", "namespace": namespace}, "spec": spec}));
        if !self.is_real {
            let file = format!("ocirepository/{namespace}/apps/{revision}.tar.gz");
            std::fs::create_dir_all(self.path(&file).parent().unwrap()).unwrap();
            self.node.run(&format!("tar -C repository -czf {file} ."));
            let digest = digest::sha256(std::fs::read(self.path(&file)).unwrap());
            let artifact = json!({"url": format!("http://{SERVER}/{file}"), "path": file, "revision": format!("{revision}@{digest}"), "digest": digest, "lastUpdateTime": "2026-01-01T00:00:00Z"});
            self.set_artifact(namespace, &artifact);
        }
    }

    pub fn set_artifact(&self, namespace: &str, artifact: &Value) {
        let patch = json!({"status": {"artifact": artifact}});
        self.node.run(&format!(
            "kubectl -n {namespace} patch ocirepository apps --subresource status --type merge -p {patch}"
        ));
    }

    /// Makes this the spec of a Helmfile in `shop`, over one that works.
    pub fn set(&self, name: &str, spec: &Value) {
        self.apply(&Self::helmfile(name, spec));
    }

    pub fn helmfile(name: &str, spec: &Value) -> Value {
        let usual = json!({
            "sourceRef": {"kind": "OCIRepository", "name": "apps"}, "path": "./prod", "environment": "live", "interval": "1h",
            "serviceAccountName": "deployer", "decryption": {"provider": "sops-age", "secretRef": {"name": "age"}}, "options": {"retries": 0},
        });
        json!({"apiVersion": "flux.maibornwolff.de/v1alpha1", "kind": "Helmfile", "metadata": {"name": name, "namespace": "shop"}, "spec": merged(usual, spec)})
    }

    pub fn get(&self, what: &str) -> Option<Object> {
        self.node
            .try_run(&format!("kubectl -n shop get {what} -o json"), "")
            .ok()
            .map(|json| serde_json::from_str(&json).unwrap())
    }

    /// Waits for a Helmfile's status to be as expected.
    #[track_caller]
    pub fn wait(&self, name: &str, what: &str, check: impl Fn(&Object) -> bool) -> Object {
        eventually(what, || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            self.get(&format!("helmfile/{name}")).filter(&check)
        })
    }

    /// Does something that starts a run of `apps`, and gives Ready's reason and message after it.
    #[track_caller]
    pub fn run_after(&self, act: impl FnOnce()) -> String {
        let runs = |helmfile: &Object| helmfile["status"]["runs"].as_i64().unwrap_or(0);
        let before = self.get("helmfile/apps").as_ref().map_or(0, runs);
        act();
        let outcome = ready(&self.wait("apps", "a run", |helmfile| runs(helmfile) > before));
        println!("{outcome}");
        outcome
    }

    pub fn request(&self) {
        self.node.run(&format!(
            "kubectl -n shop annotate --overwrite helmfile apps reconcile.fluxcd.io/requestedAt={}",
            jiff::Timestamp::now()
        ));
    }

    /// As Helm itself sees them: `name:revision`.
    pub fn releases(&self) -> Vec<String> {
        let list: Value = serde_json::from_str(&self.node.run("helm list -n shop -o json")).unwrap();
        items(&list)
            .iter()
            .map(|release| format!("{}:{}", text(&release["name"]), text(&release["revision"])))
            .collect()
    }
}

pub fn ready(helmfile: &Object) -> String {
    helmfile
        .condition("Ready")
        .map(|ready| format!("{}: {}", text(&ready["reason"]), text(&ready["message"])))
        .unwrap_or_default()
}

impl Drop for Tenant {
    fn drop(&mut self) {
        let commands = [
            "kubectl get helmfiles -A -o wide",
            "kubectl -n flux-system logs deployment/flux-operator-helmfile --tail 10",
            "kubectl -n shop logs -l flux.maibornwolff.de/helmfile --tail 60",
        ];
        for command in commands.into_iter().filter(|_| std::thread::panicking()) {
            eprintln!("{}", self.node.try_run(command, "").unwrap_or_else(|error| error));
        }
    }
}
