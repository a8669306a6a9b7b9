//! A stand-in for source-controller and kustomize-controller that applies and prunes as they do.
//!
//! A source is a folder, `<published>/<tag or branch>`, and a Kustomization applies every `.yaml`
//! file directly in its path. No signature is ever valid. The tests that use it also run against
//! the real controllers, which is what keeps it honest.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{ObjectId, digest};
use reqwest::Method;

use crate::api::{Api, path_of};
use crate::{Object, Value, items, json, merged, text};

const FINALIZER: &str = "finalizers.fluxcd.io";
const MANAGER: &str = "kustomize-controller";
const GROUP: &str = "kustomize.toolkit.fluxcd.io";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/flux-system/deployments/kustomize-controller";

/// Stops when dropped.
pub struct StandInFlux(Arc<AtomicBool>);

/// The text of each file, by its path.
type Files = BTreeMap<PathBuf, String>;

struct Controllers {
    api: Api,
    published: PathBuf,
    /// By revision.
    artifacts: BTreeMap<String, Files>,
    /// By a Kustomization's UID: what it last reconciled for. Flux does nothing in between but wait for its interval.
    reconciled: BTreeMap<String, Value>,
}

impl StandInFlux {
    pub fn start(api: Api, published: PathBuf) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let (flag, mut this) =
            (stopped.clone(), Controllers { api, published, artifacts: BTreeMap::new(), reconciled: BTreeMap::new() });
        std::thread::spawn(move || {
            while !flag.load(Ordering::Relaxed) {
                for plural in ["gitrepositories", "ocirepositories"] {
                    this.list("source.toolkit.fluxcd.io", plural).iter().for_each(|source| this.fetch(source));
                }
                for listed in this.list(GROUP, "kustomizations") {
                    // An uninstall relies on the controller being gone before its objects are deleted.
                    let live = this.get(&path_of(&listed)).filter(|_| this.get(DEPLOYMENT).is_some());
                    live.iter().for_each(|kustomization| this.reconcile(kustomization));
                }
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        });
        Self(stopped)
    }
}

impl Drop for StandInFlux {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Controllers {
    fn get(&self, path: &str) -> Option<Object> {
        self.api.send(Method::GET, path, "", &Value::Null).ok()
    }

    fn list(&self, group: &str, plural: &str) -> Vec<Object> {
        let list = self.get(&format!("/apis/{group}/v1/{plural}")).unwrap_or_default();
        items(&list["items"]).iter().cloned().map(Object).collect()
    }

    fn fetch(&mut self, source: &Object) {
        let reference = &source["spec"]["ref"];
        let name =
            [&reference["tag"], &reference["name"], &reference["branch"]].map(text).concat().replace("refs/heads/", "");
        let Some(files) = read(&self.published.join(&name), "".as_ref()) else {
            return self.report(source, Err(("NotFound", format!("there is no {name}"))));
        };
        if !source["spec"]["verify"].is_null() {
            return self.report(source, Err(("VerificationError", "no valid signature".into())));
        }
        let content = digest::sha256(format!("{files:?}"));
        let revision = format!("{name}@{content}");
        let artifact = json!({"revision": revision, "digest": content, "path": "", "url": "", "lastUpdateTime": "2030-01-01T00:00:00Z"});
        self.artifacts.insert(revision, files);
        self.report(source, Ok(json!({"artifact": artifact})));
    }

    fn reconcile(&mut self, kustomization: &Object) {
        let (spec, path) = (&kustomization["spec"], path_of(kustomization));
        let inventory = items(&kustomization["status"]["inventory"]["entries"]);
        if kustomization.is_terminating() {
            let policy = spec["deletionPolicy"].as_str().unwrap_or("MirrorPrune");
            if spec["suspend"] != true && policy != "Orphan" && (policy != "MirrorPrune" || spec["prune"] == true) {
                inventory.iter().for_each(|entry| self.prune(kustomization, entry));
            }
            let _ = self.api.try_patch(MANAGER, &path, &json!({"metadata": {"finalizers": null}}));
            return;
        }
        if kustomization.finalizers().next().is_none() {
            let _ = self.api.try_patch(MANAGER, &path, &json!({"metadata": {"finalizers": [FINALIZER]}}));
            return;
        }
        let reference = &spec["sourceRef"];
        let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": reference["kind"], "metadata": {"name": reference["name"], "namespace": kustomization.namespace()}});
        let source = self.get(&path_of(&source)).unwrap_or_default();
        let revision = text(&source["status"]["artifact"]["revision"]);
        let occasion =
            json!([kustomization.generation(), revision, kustomization.annotation("reconcile.fluxcd.io/requestedAt")]);
        if spec["suspend"] == true
            || self.reconciled.insert(kustomization.uid().into(), occasion.clone()) == Some(occasion)
        {
            return;
        }
        let applied = match self.apply(kustomization, revision) {
            Ok(applied) => applied,
            Err(failure) => {
                self.reconciled.remove(kustomization.uid());
                return self.report(kustomization, Err(failure));
            }
        };
        let stale =
            inventory.iter().filter(|old| spec["prune"] == true && applied.iter().all(|new| new["id"] != old["id"]));
        stale.for_each(|entry| self.prune(kustomization, entry));
        // Flux patches only what it has changed, so it leaves entries that were added meanwhile.
        let entries =
            (applied != inventory || inventory.is_empty()).then(|| json!({"inventory": {"entries": applied}}));
        let revisions = json!({"lastAppliedRevision": revision, "lastAttemptedRevision": revision, "lastHandledReconcileAt": kustomization.annotation("reconcile.fluxcd.io/requestedAt")});
        self.report(kustomization, Ok(merged(revisions, &entries.unwrap_or(json!({})))));
    }

    /// Returns the new inventory.
    fn apply(&self, kustomization: &Object, revision: &str) -> Result<Vec<Value>, (&'static str, String)> {
        let files = self.artifacts.get(revision).ok_or(("ArtifactFailed", "Source not found".to_owned()))?;
        let folder = PathBuf::from(text(&kustomization["spec"]["path"]).trim_start_matches("./"));
        let texts: Vec<&String> =
            files.iter().filter(|(path, _)| path.parent() == Some(&folder)).map(|(_, text)| text).collect();
        if texts.is_empty() {
            return Err(("ArtifactFailed", "kustomization path not found".into()));
        }
        let sources = items(&kustomization["spec"]["postBuild"]["substituteFrom"]).iter();
        let paths = sources.map(|source| {
            format!("/api/v1/namespaces/{}/configmaps/{}", kustomization.namespace(), text(&source["name"]))
        });
        let variables = paths.filter_map(|path| self.get(&path)).fold(json!({}), |all, one| merged(all, &one["data"]));
        let substitute = |file: &&String| {
            variables
                .as_object()
                .unwrap()
                .iter()
                .fold(file.to_string(), |file, (key, value)| file.replace(&format!("${{{key}}}"), text(value)))
        };
        let mut objects: Vec<Object> = texts
            .iter()
            .map(substitute)
            .flat_map(|text| yaml::parse_objects(&text, Dialect::Kubectl).unwrap())
            .collect();
        objects.sort_by_key(|object| (object.id().apply_rank(), object.id()));
        for object in &mut objects {
            object.set_label(&format!("{GROUP}/name"), kustomization.name());
            object.set_label(&format!("{GROUP}/namespace"), kustomization.namespace());
            if !self.get(&path_of(object)).is_some_and(|live| is_marked(&live, "ssa", "ignore")) {
                self.api.try_apply(MANAGER, object).map_err(|(_, message)| ("ReconciliationFailed", message))?;
            }
        }
        Ok(objects.iter().map(|object| json!({"id": object.id().to_inventory(), "v": object.version()})).collect())
    }

    fn prune(&self, owner: &Object, entry: &Value) {
        let id = ObjectId::from_inventory(text(&entry["id"])).unwrap();
        let api_version = format!("{}/{}", id.group, text(&entry["v"]));
        let path = path_of(
            &json!({"apiVersion": api_version.trim_start_matches('/'), "kind": id.kind, "metadata": {"name": id.name, "namespace": id.namespace}}),
        );
        let may_go = |live: Object| {
            let labels = ["name", "namespace"].map(|key| live.label(&format!("{GROUP}/{key}")));
            labels == [Some(owner.name()), Some(owner.namespace())]
                && !is_marked(&live, "prune", "disabled")
                && !is_marked(&live, "ssa", "ignore")
        };
        if self.get(&path).is_some_and(may_go) {
            let _ = self.api.send(Method::DELETE, &path, "", &Value::Null);
        }
    }

    /// Takes the status fields of a success, or the reason and the message of a failure.
    fn report(&self, object: &Object, outcome: Result<Value, (&str, String)>) {
        let (mut status, is_ready, reason, message) = match outcome {
            Ok(fields) => (
                merged(fields, &json!({"observedGeneration": object.generation()})),
                "True",
                "Succeeded",
                String::new(),
            ),
            Err((reason, message)) => (json!({}), "False", reason, message),
        };
        status["conditions"] = json!([{
            "type": "Ready", "status": is_ready, "reason": reason, "message": message,
            "observedGeneration": object.generation(), "lastTransitionTime": "2030-01-01T00:00:00Z",
        }]);
        if merged(object["status"].clone(), &status) != object["status"] {
            let _ = self.api.try_patch(MANAGER, &format!("{}/status", path_of(object)), &json!({"status": status}));
        }
    }
}

fn is_marked(object: &Object, key: &str, value: &str) -> bool {
    let key = format!("{GROUP}/{key}");
    [object.label(&key), object.annotation(&key)].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(value))
}

/// The files in and below a folder, under `prefix`. `None` if it is missing.
fn read(folder: &std::path::Path, prefix: &std::path::Path) -> Option<Files> {
    // The folder is a link that a new version replaces, so it is followed once.
    let mut files = Files::new();
    for entry in std::fs::read_dir(folder.canonicalize().ok()?).ok()?.flatten() {
        let name = prefix.join(entry.file_name());
        files.extend(
            read(&entry.path(), &name)
                .or_else(|| Some([(name, std::fs::read_to_string(entry.path()).ok()?)].into()))?,
        );
    }
    Some(files)
}
