//! One test's cluster, and the things that most tests do with it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use flux_operator_manifest::yaml::{self, Dialect};

use crate::api::{self, Api, INSTANCE};
use crate::control_plane::ControlPlane;
use crate::controllers::Controllers;
use crate::kubelet::Kubelet;
use crate::operator::{Operator, cli};
use crate::process::{command, output, run};
use crate::{NAMESPACE, Object, Value, eventually, json, merged, mini, minimal, repository, text};

/// Every kind that a render has, apart from the namespace and Flux's own.
const MANAGED: [&str; 9] = [
    "apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "apis/rbac.authorization.k8s.io/v1/clusterroles",
    "apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "apis/networking.k8s.io/v1/networkpolicies",
    "apis/apps/v1/deployments",
    "api/v1/serviceaccounts",
    "api/v1/services",
    "api/v1/resourcequotas",
    "api/v1/persistentvolumeclaims",
];

pub struct Lab {
    pub api: Api,
    pub controllers: Option<Arc<Controllers>>,
    requests: Cell<u32>,
    _kubelet: Kubelet,
    pub control_plane: ControlPlane,
    pub folder: tempfile::TempDir,
}

/// Imports the release of the `flux` on `PATH` into a distribution folder.
pub fn real_flux(home: &Path, distribution: &Path) {
    let extra = "--components-extra=image-reflector-controller,image-automation-controller,source-watcher";
    let export = run(command("flux", home).args(["install", "--export", extra]));
    output(cli(home).args(["distribution", "import", "-f", "-", "--dir"]).arg(distribution), &export).unwrap();
}

impl Lab {
    /// A cluster with our CRDs and Flux's namespace, and no distribution yet.
    pub fn new() -> Self {
        let lab = Self::bare(false);
        lab.install_crds();
        lab
    }

    /// The operator's own distribution has the stand-in releases 2.7.0, 2.8.0, 2.8.1 and 2.9.0.
    pub fn with_mini_flux() -> Self {
        let lab = Self::new();
        mini::write(&lab.storage(), &["2.7.0", "2.8.0", "2.8.1", "2.9.0"]);
        lab
    }

    /// The operator's own distribution has a real release.
    pub fn with_real_flux() -> Self {
        let lab = Self::new();
        real_flux(lab.folder.path(), &lab.storage());
        lab
    }

    /// The operator's own distribution is `FLUX_RELEASES_DIR`.
    pub fn with_every_release() -> Self {
        let lab = Self::new();
        std::os::unix::fs::symlink(crate::level("FLUX_RELEASES_DIR"), lab.storage()).unwrap();
        lab
    }

    /// A real release, whose pods run the real controllers.
    pub fn with_real_controllers() -> Self {
        let lab = Self::bare(true);
        lab.install_crds();
        real_flux(lab.folder.path(), &lab.storage());
        lab
    }

    /// A cluster with nothing of ours.
    pub fn bare(with_controllers: bool) -> Self {
        let folder = tempfile::Builder::new().prefix("flux-operator-test-").tempdir().unwrap();
        let control_plane = ControlPlane::start(&folder.path().join("control-plane"));
        let api = control_plane.api.clone();
        let controllers =
            with_controllers.then(|| Arc::new(Controllers::new(folder.path().into(), control_plane.kubeconfig())));
        Self {
            _kubelet: Kubelet::start(api.clone(), controllers.clone()),
            api,
            controllers,
            requests: Cell::new(0),
            control_plane,
            folder,
        }
    }

    pub fn install_crds(&self) {
        self.namespace(NAMESPACE);
        for file in std::fs::read_dir(repository("charts/flux-operator/definitions")).unwrap() {
            let crd = yaml::parse(&std::fs::read_to_string(file.unwrap().path()).unwrap(), Dialect::Kubectl)
                .unwrap()
                .remove(0);
            self.api.apply(&crd);
            self.api.wait_for(&api::path_of(&crd), |crd| crd.has_condition("Established", "True"));
        }
    }

    /// A CRD that takes anything, for a kind of some other project.
    pub fn stand_in_crd(&self, group: &str, kind: &str) {
        let crd = mini::crd(group, kind, &format!("{}s", kind.to_lowercase()), &["v1"]);
        self.api.apply(&crd);
        self.api.wait_for(&api::path_of(&crd), |crd| crd.has_condition("Established", "True"));
    }

    pub fn namespace(&self, name: &str) {
        self.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The operator's `--storage-path`.
    pub fn storage(&self) -> PathBuf {
        self.path("storage")
    }

    /// Starts the operator with no lease, as the user `operator`.
    pub fn operator(&self) -> Operator {
        let flags = ["--enable-leader-election=false"];
        if minimal::is_everywhere() {
            // A test may have forbidden writes to roles before it starts a second operator.
            if self.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/flux-operator-minimal").is_none() {
                minimal::grant(self, &minimal::roles(self.folder.path(), &json!({})));
            }
            return self.unprivileged_operator(&flags);
        }
        self.operator_as("operator", &self.api.server, &flags)
    }

    /// Starts the operator as the user `operator`, with only the roles that are bound to that user.
    pub fn unprivileged_operator(&self, flags: &[&str]) -> Operator {
        let kubeconfig = self.control_plane.kubeconfig_in_group("operator", "system:authenticated", &self.api.server);
        self.start_with(cli(self.folder.path()), "operator", &kubeconfig, flags)
    }

    /// As [`Self::operator`], with the binary of the last release.
    pub fn released_operator(&self) -> Operator {
        let operator = command(crate::level("RELEASED_OPERATOR_BIN"), self.folder.path());
        self.start_operator(operator, "operator", &self.api.server, &["--enable-leader-election=false"])
    }

    pub fn operator_as(&self, user: &str, server: &str, flags: &[&str]) -> Operator {
        self.start_operator(cli(self.folder.path()), user, server, flags)
    }

    /// As [`Self::operator`], with more flags and environment variables. It knows the API server as `localhost`.
    pub fn operator_with(&self, flags: &[&str], environment: &[(&str, String)]) -> Operator {
        let (mut operator, server) = (cli(self.folder.path()), self.api.server.replace("127.0.0.1", "localhost"));
        operator.envs(environment.iter().cloned());
        self.start_operator(operator, "operator", &server, &[&["--enable-leader-election=false"], flags].concat())
    }

    fn start_operator(&self, operator: Command, user: &str, server: &str, flags: &[&str]) -> Operator {
        self.start_with(operator, user, &self.control_plane.kubeconfig_as(user, server), flags)
    }

    fn start_with(&self, mut operator: Command, user: &str, kubeconfig: &Path, flags: &[&str]) -> Operator {
        operator.env("KUBECONFIG", kubeconfig);
        match &self.controllers {
            Some(controllers) => {
                operator.env("NOTIFICATION_CONTROLLER_ADDRESS", format!("http://{}/", controllers.events_address))
            }
            None => operator.env("NOTIFICATIONS_DISABLED", "true"),
        };
        operator
            .arg("--storage-path")
            .arg(self.storage())
            .args(["--min-retry-delay=100ms", "--max-retry-delay=1s"])
            .args(flags);
        Operator::start(operator, self.path(&format!("{user}.log")))
    }

    /// Starts ControlPlane's operator, as the user `operator`.
    pub fn peer(&self) -> Operator {
        self.peer_with_ui_at("0")
    }

    /// The port 0 turns its web UI off.
    pub fn peer_with_ui_at(&self, port: &str) -> Operator {
        let mut peer = self.tool(crate::level("PEER_OPERATOR_BIN"));
        peer.env("KUBECONFIG", self.control_plane.kubeconfig_as("operator", &self.api.server))
            .env("TMPDIR", self.folder.path());
        peer.envs([("RUNTIME_NAMESPACE", NAMESPACE), ("WEB_SERVER_PORT", port), ("NOTIFICATIONS_DISABLED", "true")]);
        peer.env("DOCKER_CONFIG", self.path("no-docker-config"));
        // It refuses to start outside FIPS mode.
        peer.env("GODEBUG", "fips140=on");
        // It can elect a leader only from inside a pod.
        peer.arg("--enable-leader-election=false").arg("--storage-path").arg(crate::level("FLUX_RELEASES_DIR"));
        Operator::start(peer, self.path("peer.log"))
    }

    /// A program that acts on this cluster as its administrator.
    pub fn tool(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut tool = command(program, self.folder.path());
        tool.env("KUBECONFIG", self.control_plane.kubeconfig()).current_dir(self.folder.path());
        tool
    }

    /// Runs kubectl in Flux's namespace. The arguments are split at spaces.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        run(self.tool("kubectl").args(["-n", NAMESPACE]).args(arguments.split(' ')))
    }

    /// An instance with this spec, over one that asks for Flux 2.8.
    pub fn manifest(spec: &Value) -> Value {
        let spec = merged(json!({"distribution": {"version": "2.8.x", "registry": "registry.test/flux"}}), spec);
        json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "FluxInstance", "metadata": {"name": "flux", "namespace": NAMESPACE}, "spec": spec})
    }

    /// Makes this the whole spec; see [`Self::manifest`].
    #[track_caller]
    pub fn set_spec(&self, spec: &Value) {
        self.api.apply(&Self::manifest(spec));
    }

    /// Sets the spec and waits for Ready.
    #[track_caller]
    pub fn converge(&self, spec: &Value) -> Object {
        self.set_spec(spec);
        self.ready()
    }

    /// The annotation's key is given without `fluxcd.controlplane.io/`.
    pub fn annotate(&self, key: &str, value: impl Into<Value>) {
        self.api.patch(
            "test",
            INSTANCE,
            &json!({"metadata": {"annotations": {format!("fluxcd.controlplane.io/{key}"): value.into()}}}),
        );
    }

    /// Asks for a reconciliation and waits until it has been handled. Whatever the operator would
    /// have done by now, it has done.
    #[track_caller]
    pub fn reconcile(&self) -> Object {
        let request = self.requests.replace(self.requests.get() + 1).to_string();
        self.api.patch(
            "test",
            INSTANCE,
            &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": request}}}),
        );
        self.api.wait_for(INSTANCE, |instance| instance["status"]["lastHandledReconcileAt"] == request.as_str())
    }

    /// Asks for a new report, and waits for it.
    #[track_caller]
    pub fn refresh_report(&self, request: &str) -> Object {
        self.api.wait_for(api::REPORT, |_| true);
        self.api.patch(
            "test",
            api::REPORT,
            &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": request}}}),
        );
        self.api.wait_for(api::REPORT, |report| report["status"]["lastHandledReconcileAt"] == request)
    }

    pub fn disable_report(&self) {
        self.api.wait_for(api::REPORT, |_| true);
        let annotations = json!({"fluxcd.controlplane.io/reconcile": "disabled"});
        self.api.patch("test", api::REPORT, &json!({"metadata": {"annotations": annotations}}));
    }

    #[track_caller]
    pub fn ready(&self) -> Object {
        self.wait_for_condition("Ready", "True", "ReconciliationSucceeded")
    }

    /// Waits for a condition about the present spec, and returns its message.
    #[track_caller]
    pub fn condition(&self, kind: &str, status: &str, reason: &str) -> String {
        text(&self.wait_for_condition(kind, status, reason).condition(kind).unwrap()["message"]).into()
    }

    #[track_caller]
    fn wait_for_condition(&self, kind: &str, status: &str, reason: &str) -> Object {
        let holds = |instance: &Object| {
            let is_current = |condition: &&Value| condition["observedGeneration"].as_i64() == instance.generation();
            instance
                .condition(kind)
                .filter(is_current)
                .is_some_and(|condition| condition["status"] == status && condition["reason"] == reason)
        };
        eventually(&format!("{kind}={status} ({reason})"), || self.api.get(INSTANCE).filter(holds))
    }

    /// Waits for an event with this reason and these words, and returns its message.
    #[track_caller]
    pub fn event(&self, reason: &str, words: &str) -> String {
        eventually(&format!("the event {reason} about {words}"), || {
            self.events(reason).into_iter().find(|message| message.contains(words))
        })
    }

    pub fn events(&self, reason: &str) -> Vec<String> {
        let events = self.api.list(&format!(
            "/api/v1/namespaces/{NAMESPACE}/events?fieldSelector=reason={reason},involvedObject.kind=FluxInstance"
        ));
        events.iter().map(|event| text(&event["message"]).into()).collect()
    }

    pub fn arguments(&self, deployment: &str) -> String {
        self.api.must_get(&api::deployment(deployment))["spec"]["template"]["spec"]["containers"][0]["args"].to_string()
    }

    /// The built-in objects that carry the instance's labels, by `<plural>/<name>`.
    pub fn managed(&self) -> BTreeMap<String, Object> {
        let of_kind = |path: &str| {
            let (objects, plural) = (
                self.api.list(&format!("/{path}?labelSelector=fluxcd.controlplane.io/name=flux")),
                path.rsplit('/').next().unwrap().to_owned(),
            );
            objects.into_iter().map(move |object| (format!("{plural}/{}", object.name()), object))
        };
        MANAGED.into_iter().flat_map(of_kind).collect()
    }

    /// What [`Self::managed`] holds, without what differs between two equal installations.
    pub fn content(&self) -> BTreeMap<String, Value> {
        let noise = json!({
            "status": null,
            "metadata": {
                "uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null, "managedFields": null,
                "annotations": {"deployment.kubernetes.io/revision": null},
            },
            "spec": {"clusterIP": null, "clusterIPs": null},
        });
        self.managed().into_iter().map(|(name, object)| (name, merged(object.0, &noise))).collect()
    }

    /// Deletes the instance and waits until it is gone.
    #[track_caller]
    pub fn uninstall(&self) {
        self.api.delete(INSTANCE);
        self.api.wait_gone(INSTANCE);
    }
}

impl Default for Lab {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.controllers.iter().for_each(|controllers| controllers.stop_all());
        if std::thread::panicking() {
            if let Ok(instance) = self.api.send(reqwest::Method::GET, INSTANCE, "", &Value::Null) {
                eprintln!("conditions: {}", instance["status"]["conditions"]);
            }
            for log in std::fs::read_dir(self.folder.path())
                .unwrap()
                .flatten()
                .filter(|file| file.file_name().to_string_lossy().ends_with(".log"))
            {
                let text = std::fs::read_to_string(log.path()).unwrap_or_default();
                let tail: Vec<&str> = text.lines().rev().take(8).collect();
                tail.iter().rev().for_each(|line| eprintln!("{}: {line:.500}", log.file_name().display()));
            }
        } else if minimal::is_everywhere() {
            assert_eq!(self.control_plane.refusals("operator"), [""; 0]);
        }
    }
}
