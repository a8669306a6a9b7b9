//! A stand-in for source-, kustomize- and helm-controller. It fetches nothing and prunes nothing.
//!
//! | An object | is |
//! |---|---|
//! | A source with a `secretRef` | refused by its server |
//! | Any other source | ready, with a made-up revision |
//! | A Kustomization | the objects in `repository/<path>.yaml` |
//! | A HelmRelease | one Deployment, made from the values `image` and `replicaCount` |

use std::collections::HashMap;

use flux_operator_e2e::api::{Api, path_of};
use flux_operator_e2e::{Object, Value, items, json, repository, text};
use flux_operator_manifest::digest;
use flux_operator_manifest::yaml::{self, Dialect};

use crate::outcome::{Outcome, REQUESTED_AT, minutes_ago, when};

pub const WATCHED: [&str; 4] = [
    "/apis/source.toolkit.fluxcd.io/v1/gitrepositories",
    "/apis/source.toolkit.fluxcd.io/v1/ocirepositories",
    "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations",
    "/apis/helm.toolkit.fluxcd.io/v2/helmreleases",
];

pub struct Controllers {
    api: Api,
    /// By UID: the generation and the request that it last applied for.
    applied: HashMap<String, Value>,
}

impl Controllers {
    pub fn new(api: Api) -> Self {
        Self { api, applied: HashMap::new() }
    }

    pub fn pass(&mut self) {
        let all = WATCHED.map(|path| self.api.list(path)).concat();
        let deployments = self.api.list("/apis/apps/v1/deployments");
        for object in all.iter().filter(|object| object["spec"]["suspend"] != true) {
            let outcome = match object.kind() {
                "Kustomization" | "HelmRelease" => self.deploy(object, &all, &deployments).unwrap_or_else(|halt| halt),
                _ => fetch(object),
            };
            outcome.report(&self.api, object);
        }
    }

    fn deploy(&mut self, object: &Object, all: &[Object], deployments: &[Object]) -> Result<Outcome, Outcome> {
        let (spec, is_release) = (&object["spec"], object.kind() == "HelmRelease");
        let find = |kind: &str, reference: &Value| {
            let namespace = reference["namespace"].as_str().unwrap_or(object.namespace());
            let is_it = |one: &&Object| {
                (one.kind(), one.namespace(), one.name()) == (kind, namespace, text(&reference["name"]))
            };
            (format!("{namespace}/{}", text(&reference["name"])), all.iter().find(is_it).cloned().unwrap_or_default())
        };
        let reference = &spec[if is_release { "chartRef" } else { "sourceRef" }];
        let (_, source) = find(text(&reference["kind"]), reference);
        if source.generation().is_some() && source.condition("Ready").is_none() {
            return Err(Outcome::new("Unknown", "Progressing", "Reconciliation in progress"));
        }
        let revision = source["status"]["artifact"]["revision"]
            .as_str()
            .ok_or_else(|| Outcome::new("False", "ArtifactFailed", "Source artifact not found, retrying in 30s"))?;
        let mut dependencies = items(&spec["dependsOn"]).iter().map(|one| find(object.kind(), one));
        if let Some((name, _)) = dependencies.find(|(_, one)| !one.has_condition("Ready", "True")) {
            return Err(Outcome::new("False", "DependencyNotReady", format!("dependency '{name}' is not ready")));
        }
        let objects = if is_release { vec![chart(object)] } else { build(text(&spec["path"]))? };
        self.apply(object, &objects).map_err(|message| Outcome::new("False", "ReconciliationFailed", message))?;
        let entries = objects.iter().map(|one| json!({"id": one.id().to_inventory(), "v": one.version()}));
        let inventory = json!({"inventory": {"entries": Vec::from_iter(entries)}});

        let is_available = |one: &Object| {
            let is_it = |live: &&Object| (live.namespace(), live.name()) == (one.namespace(), one.name());
            deployments.iter().find(is_it).is_some_and(|live| live.has_condition("Available", "True"))
        };
        let awaited = objects.iter().find(|one| one.kind() == "Deployment" && !is_available(one));
        // A real controller would wait for minutes to learn what `stand-in-kubelet` will do with these.
        let is_doomed = |one: &Object| ["missing", "test/crash"].iter().any(|mark| one.to_string().contains(mark));
        let timeout = match awaited {
            Some(one) if is_doomed(one) => Some(format!("timeout waiting for: [{} status: 'InProgress']", one.id())),
            Some(_) => return Err(Outcome::new("Unknown", "Progressing", "Running health checks").with(inventory)),
            None => None,
        };
        Ok(if is_release { released(object, revision, timeout) } else { applied(object, revision, timeout) }
            .with(inventory))
    }

    fn apply(&mut self, owner: &Object, objects: &[Object]) -> Result<(), String> {
        let occasion = json!([owner.generation(), owner.annotation(REQUESTED_AT)]);
        if self.applied.get(owner.uid()) == Some(&occasion) {
            return Ok(());
        }
        for mut object in objects.iter().cloned() {
            object.set_label(&format!("{}/name", owner.group()), owner.name());
            object.set_label(&format!("{}/namespace", owner.group()), owner.namespace());
            self.api.try_apply("stand-in", &object).map_err(|(_, error)| format!("{}: {error}", path_of(&object)))?;
        }
        self.applied.insert(owner.uid().into(), occasion);
        Ok(())
    }
}

fn fetch(source: &Object) -> Outcome {
    let (spec, url) = (&source["spec"], text(&source["spec"]["url"]));
    if spec["secretRef"].is_object() {
        let message = format!(
            "failed to checkout and determine revision: unable to list remote for '{url}': authentication required"
        );
        return Outcome::new("False", "GitOperationFailed", message);
    }
    let (name, hash) = (["tag", "name", "branch"].map(|key| text(&spec["ref"][key])).concat(), digest::sha256(url));
    let revision = if source.kind() == "GitRepository" {
        format!("{name}@sha1:{}", &hash[7..47])
    } else {
        format!("{name}@{hash}")
    };
    Outcome::new("True", "Succeeded", format!("stored artifact for revision '{revision}'")).with(
        json!({"artifact": {"revision": revision, "digest": hash, "path": "", "url": "", "lastUpdateTime": when(source)}}),
    )
}

fn build(path: &str) -> Result<Vec<Object>, Outcome> {
    let file = std::fs::read_to_string(repository(&format!("e2e/src/bin/stand-in-fleet/repository/{path}.yaml")))
        .map_err(|_| Outcome::new("False", "ArtifactFailed", format!("kustomization path not found: {path}")))?;
    yaml::parse_objects(&file, Dialect::Kubectl).map_err(|error| Outcome::new("False", "BuildFailed", error))
}

fn chart(release: &Object) -> Object {
    let (values, labels) = (&release["spec"]["values"], json!({"app": release.name()}));
    let image = format!("{}:{}", text(&values["image"]["repository"]), text(&values["image"]["tag"]));
    Object(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": release.name(), "namespace": release.namespace()},
        "spec": {
            "replicas": values["replicaCount"].as_i64().unwrap_or(1), "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": release.name(), "image": image}]}},
        },
    }))
}

fn applied(object: &Object, revision: &str, timeout: Option<String>) -> Outcome {
    let outcome = match timeout {
        Some(timeout) => {
            Outcome::new("False", "HealthCheckFailed", format!("health check failed after 5m0s: {timeout}"))
        }
        None => Outcome::new("True", "ReconciliationSucceeded", format!("Applied revision: {revision}"))
            .with(json!({"lastAppliedRevision": revision})),
    };
    let entry = |revision: &str, result: &str, last: String, times: u64| json!({"digest": digest::sha256(revision), "firstReconciled": last, "lastReconciled": last, "lastReconciledDuration": "1.2s", "lastReconciledStatus": result, "totalReconciliations": times, "metadata": {"revision": revision}});
    let times = object["status"]["history"][0]["totalReconciliations"].as_u64().unwrap_or(0) + 1;
    let earlier = format!("{}:{}", revision.split(':').next().unwrap_or_default(), &digest::sha256(revision)[7..47]);
    let history = [
        entry(revision, outcome.reason, when(object), times),
        entry(&earlier, "ReconciliationSucceeded", minutes_ago(1500), 144),
    ];
    outcome.with(json!({"lastAttemptedRevision": revision, "history": history}))
}

fn released(object: &Object, revision: &str, timeout: Option<String>) -> Outcome {
    let (name, namespace, version) =
        (object.name(), object.namespace(), revision.split('@').next().unwrap_or_default());
    let release = format!("for release {namespace}/{name} with chart {name}@{version}");
    let (outcome, states) = match timeout {
        Some(timeout) => (
            Outcome::new("False", "UpgradeFailed", format!("Helm upgrade failed {release}: {timeout}")),
            ["failed", "deployed"],
        ),
        None => (
            Outcome::new("True", "UpgradeSucceeded", format!("Helm upgrade succeeded {release}")),
            ["deployed", "superseded"],
        ),
    };
    let entry = |number: u64, chart: &str, state: &str, last: String| json!({"name": name, "namespace": namespace, "version": number, "chartName": name, "chartVersion": chart, "status": state, "digest": digest::sha256(chart), "configDigest": digest::sha256(name), "firstDeployed": minutes_ago(9000), "lastDeployed": last});
    let earlier = format!("{}.0", version.rsplit_once('.').map_or(version, |(minor, _)| minor));
    let history = [entry(2, version, states[0], when(object)), entry(1, &earlier, states[1], minutes_ago(9000))];
    outcome.with(json!({"lastAttemptedRevision": version, "history": history}))
}
