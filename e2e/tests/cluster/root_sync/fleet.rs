//! A cluster that Flux deploys: a namespace, a child Kustomization, and under it a volume claim.

use std::cell::Cell;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, channel};

use flux_operator_e2e::operator::cli;
use flux_operator_e2e::process::{run, streams};
use flux_operator_e2e::registry::Registry;
use flux_operator_e2e::stand_in_flux::StandInFlux;

use crate::*;

pub const SHOP: &str = "/api/v1/namespaces/shop";
pub const CLAIM: &str = "/api/v1/namespaces/shop/persistentvolumeclaims/data";
pub const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";
pub const CHILD: &str = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/apps";
pub const SOURCE: &str = "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/ocirepositories/flux-system";

/// Each entry is a folder and one object in it.
pub type Files = Vec<(&'static str, Value)>;

pub struct Fleet {
    _stand_in: Option<StandInFlux>,
    pub lab: Lab,
    pub registry: Registry,
    versions: Cell<u32>,
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": Some(namespace).filter(|namespace| !namespace.is_empty())});
    merged(json!({}), &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
}

pub fn config_map(name: &str) -> Value {
    object("v1", "ConfigMap", "default", name, Value::Null)
}

pub fn kustomization(name: &str, path: &str) -> Value {
    let spec = json!({"interval": "1h", "retryInterval": "1s", "path": path, "prune": true, "sourceRef": {"kind": "OCIRepository", "name": NAMESPACE}});
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", NAMESPACE, name, spec)
}

pub fn patch(kind: &str, field: &str, value: Value) -> Value {
    json!({"target": {"kind": kind}, "patch": json!([{"op": "add", "path": format!("/spec/{field}"), "value": value}]).to_string()})
}

/// The objects of this cluster's folder, as they would be in `folder`.
pub fn cluster(folder: &'static str) -> Files {
    let objects = [
        object("v1", "Namespace", "", "shop", Value::Null),
        kustomization("apps", "./apps"),
        config_map("one"),
        config_map("two"),
    ];
    objects.map(|object| (folder, object)).into()
}

/// `prod` is this cluster's folder, and `other` is another cluster's.
pub fn files() -> Files {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web.test/web:1"}]}});
    let rest = vec![
        ("apps", object("v1", "PersistentVolumeClaim", "shop", "data", claim)),
        (
            "apps",
            object(
                "apps/v1",
                "Deployment",
                "shop",
                "web",
                json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": pod}),
            ),
        ),
        ("other", config_map("elsewhere")),
    ];
    [cluster("prod"), rest].concat()
}

impl Fleet {
    pub fn with_stand_in() -> Self {
        let lab = Lab::with_real_flux();
        Self::new(Some(StandInFlux::start(lab.api.clone(), lab.path("published"))), lab)
    }

    pub fn with_real_controllers() -> Self {
        Self::new(None, Lab::with_real_controllers())
    }

    fn new(stand_in: Option<StandInFlux>, lab: Lab) -> Self {
        std::fs::create_dir(lab.path("published")).unwrap();
        let fleet = Self { _stand_in: stand_in, lab, registry: Registry::start(), versions: Cell::new(0) };
        fleet.publish("main", &files());
        fleet
    }

    /// Publishes a version under a tag, both in the registry and where the stand-in looks.
    pub fn publish(&self, tag: &str, files: &Files) {
        let version = self.lab.path(&format!("version-{}", self.versions.replace(self.versions.get() + 1)));
        for (index, (folder, object)) in files.iter().enumerate() {
            std::fs::create_dir_all(version.join(folder)).unwrap();
            std::fs::write(version.join(format!("{folder}/{index}.yaml")), object.to_string()).unwrap();
        }
        self.registry.push_with_flux(&version, &format!("fleet:{tag}"));
        std::os::unix::fs::symlink(version, self.lab.path("link")).unwrap();
        std::fs::rename(self.lab.path("link"), self.lab.path(&format!("published/{tag}"))).unwrap();
    }

    /// Serves the version under the tag `main` as a Git branch too.
    pub fn serve_git(&self) -> http::Server {
        let server = git::serve(self.lab.folder.path());
        let in_repository = [
            "--git-dir=fleet.git",
            "--work-tree=published/main",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
        ];
        for arguments in [&["add", "."][..], &["commit", "--message=Deploy"]] {
            run(self.lab.tool("git").args(in_repository).args(arguments));
        }
        server
    }

    /// The spec that syncs `prod` from the tag `main`, with these changes.
    pub fn spec(&self, changes: Value) -> Value {
        let url = format!("oci://{}/fleet", self.registry.direct);
        let spec = json!({
            "components": ["source-controller", "kustomize-controller"],
            "sync": {"kind": "OCIRepository", "url": url, "ref": "main", "path": "./prod", "interval": "1s"},
            "kustomize": {"patches": [patch("OCIRepository", "insecure", json!(true))]},
        });
        merged(spec, &changes)
    }

    /// Waits for Ready and for the end of any move, and returns [`Self::uids`].
    #[track_caller]
    pub fn deploy(&self, changes: Value) -> [Option<String>; 4] {
        self.lab.set_spec(&self.spec(changes));
        self.settle()
    }

    #[track_caller]
    pub fn settle(&self) -> [Option<String>; 4] {
        self.lab.ready();
        self.lab.api.wait_for(api::INSTANCE, |instance| instance.condition("PruneHeld").is_none());
        self.lab.api.wait_for(CHILD, |child| child.has_condition("Ready", "True"));
        let uids = self.uids();
        assert!(uids.iter().all(Option::is_some), "{uids:?}");
        uids
    }

    /// Of the namespace, the claim, the Deployment and the child. One that is being deleted has none.
    pub fn uids(&self) -> [Option<String>; 4] {
        [SHOP, CLAIM, WEB, CHILD].map(|path| self.uid(path))
    }

    pub fn uid(&self, path: &str) -> Option<String> {
        self.lab.api.get(path).filter(|object| !object.is_terminating()).map(|object| object.uid().to_owned())
    }

    pub fn has(&self, config_map_name: &str) -> bool {
        self.uid(&api::path_of(&config_map(config_map_name))).is_some()
    }

    /// Runs the command with which a message ends.
    pub fn accept(&self, message: &str) {
        self.lab.kubectl(message.rsplit_once("kubectl -n flux-system ").unwrap().1);
    }

    pub fn preview(&self, changes: Value) -> String {
        let mut diff = cli(self.lab.folder.path());
        diff.env("KUBECONFIG", self.lab.control_plane.kubeconfig()).args([
            "diff",
            "instance",
            "-f",
            "-",
            "--distribution-dir",
        ]);
        let (code, stdout, stderr) =
            streams(diff.arg(self.lab.storage()), &Lab::manifest(&self.spec(changes)).to_string());
        assert_ne!(code, Some(2), "{stderr}");
        stdout
    }

    /// Receives every spec that the root Kustomization has from now on.
    pub fn watch_root(&self) -> Receiver<Value> {
        let (collection, name) = api::ROOT.rsplit_once('/').unwrap();
        let version = self.lab.api.must_get(collection).resource_version().to_owned();
        let path = format!("{collection}?watch=true&resourceVersion={version}&fieldSelector=metadata.name={name}");
        let (events, (sender, receiver)) =
            (self.lab.api.request(reqwest::Method::GET, &path).send().unwrap(), channel());
        std::thread::spawn(move || {
            for line in BufReader::new(events).lines().map_while(Result::ok) {
                let _ = sender.send(serde_json::from_str::<Value>(&line).unwrap_or_default()["object"]["spec"].clone());
            }
        });
        receiver
    }
}
