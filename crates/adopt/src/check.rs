//! A dry run of manifests as kustomize-controller would apply them.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_apply::Owners;
use flux_operator_apply::changes::{self, Change};
use flux_operator_cluster::{Cluster, Collection, Error, Patch, Resource};
use flux_operator_flux::kustomization::{self, FORCE, RECONCILE, SSA};
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, ObjectId};
use serde::Serialize;
use serde_json::Value;

const MANAGER: &str = "kustomize-controller";

/// What Flux's first apply would do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// Flux has it as it is already, or skips it.
    Unchanged,
    /// Only its labels or annotations change.
    MetadataOnly,
    /// It does not exist yet.
    Created,
    /// More than metadata, and no pod is replaced.
    Changed,
    /// Its pods are replaced.
    Restarts,
    /// The API server or Flux would refuse it.
    Refused,
}

/// The result for one object.
#[derive(Debug, Serialize)]
pub struct Checked {
    /// The object's kind, namespace and name.
    pub object: String,
    /// What would happen to it.
    pub verdict: Verdict,
    /// The fields, or the reason. It holds no value of a Secret.
    pub detail: Vec<String>,
}

type Outcome = (Verdict, Vec<String>);

/// `namespace` is for objects that need one and name none.
pub async fn check(cluster: &Cluster, objects: &[Object], namespace: Option<&str>) -> Result<Vec<Checked>, Error> {
    let cluster = cluster.writing_as(MANAGER);
    let (mut seen, mut results) = (BTreeSet::new(), Vec::new());
    for mut object in objects.iter().cloned() {
        let resource = match cluster.resource(object.group(), object.version(), object.kind()).await {
            Err(Error::NotServed(_)) => None,
            other => Some(other?),
        };
        let is_namespaced = match &resource {
            Some(resource) => cluster.is_namespaced(resource).await?,
            None => !object.namespace().is_empty(),
        };
        match namespace.filter(|_| object.namespace().is_empty()) {
            _ if !is_namespaced => drop(tree::remove(&mut object, "/metadata", "namespace")),
            Some(namespace) => object.set_namespace(namespace),
            None => {}
        }
        let id = object.id();
        let (verdict, detail) = match resource {
            _ if !seen.insert(id.clone()) => refused("it is in the input twice, which fails the whole build"),
            _ if is_namespaced && id.namespace.is_empty() => {
                refused("it has no namespace; set one, or give it with -n")
            }
            _ if object["sops"]["mac"].is_string() => refused("it is encrypted; decrypt it for this check"),
            None if objects.iter().any(|crd| crd.id().is_crd() && Resource::defined_by(crd).holds(&id)) => {
                (Verdict::Created, vec!["not checked: its CRD comes with it".into()])
            }
            None => refused(&format!("the cluster does not serve {} in {}", id.kind, object.api_version())),
            Some(resource) => {
                let collection = cluster.collection(resource, &id.namespace).dry_run();
                let home = ObjectId::new("", "Namespace", "", &id.namespace);
                match dry_run(&collection, object.clone()).await {
                    Err(error) if error.has_code(404) && objects.iter().any(|other| other.id() == home) => {
                        (Verdict::Created, vec!["not checked: its namespace comes with it".into()])
                    }
                    Err(error) if is_outage_or_denial(&error) => return Err(error),
                    Err(error) => judge_refusal(&object, &error),
                    Ok(outcome) => outcome,
                }
            }
        };
        results.push(Checked { object: id.to_string(), verdict, detail });
    }
    Ok(results)
}

fn refused(reason: &str) -> Outcome {
    (Verdict::Refused, vec![reason.into()])
}

/// Whether an error comes from an outage or from the caller's permissions, and so says nothing about the object.
fn is_outage_or_denial(error: &Error) -> bool {
    matches!(error, Error::Unreachable(_))
        || error.has_code(401)
        || (error.has_code(403) && error.to_string().contains("cannot "))
}

async fn dry_run(objects: &Collection<'_>, mut object: Object) -> Result<Outcome, Error> {
    let live = objects.get(object.name()).await?;
    let has_mark = |key, value| live.iter().chain([&object]).any(|object| kustomization::has_mark(object, key, value));
    if has_mark(RECONCILE, "disabled")
        || has_mark(SSA, "Ignore")
        || (live.is_some() && kustomization::has_mark(&object, SSA, "IfNotPresent"))
    {
        return Ok((Verdict::Unchanged, vec!["Flux skips it".into()]));
    }
    let takes_over = !has_mark(SSA, "Merge");
    prepare(&mut object, live.as_ref());
    let merged = objects.patch(object.name(), Patch::Apply(&object.to_string())).await?;
    let Some(live) = live else { return Ok((Verdict::Created, Vec::new())) };
    // Flux takes all that any kubectl command set, the mark of `rollout restart` included.
    let is_taken = |entry: &Value| {
        let manager = text(&entry["manager"]);
        let is_replaced = manager.starts_with("kubectl") || manager == "before-first-apply";
        entry["subresource"].is_null() && (manager == MANAGER || (takes_over && is_replaced))
    };
    let owners = Owners::new(MANAGER, items(&live["metadata"]["managedFields"]), is_taken);
    Ok(judge(&live, changes::between(&live, &owners.correct(objects, &live, merged).await?)))
}

/// What Flux does to a manifest before it applies it.
fn prepare(object: &mut Object, live: Option<&Object>) {
    for key in [kustomization::OWNER_NAME, kustomization::OWNER_NAMESPACE] {
        object.set_label(key, live.and_then(|live| live.label(key)).unwrap_or("new"));
    }
    tree::remove(object, "", "status");
    if object.id().is("", "Secret")
        && let Some(Value::Object(plain)) = tree::remove(object, "", "stringData")
    {
        for (key, value) in plain {
            // A number stays one, so that it is refused as Flux would refuse it.
            tree::set(
                object,
                &["data"],
                &key,
                value.as_str().map_or(value.clone(), |text| STANDARD.encode(text).into()),
            );
        }
    }
}

fn judge(live: &Object, changes: Vec<Change>) -> Outcome {
    let keeps_pods = matches!(live.kind(), "ReplicaSet" | "ReplicationController")
        || live["spec"]["updateStrategy"]["type"] == "OnDelete";
    let ends_pods = |change: &Change| {
        (change.is_to_pods() && !keeps_pods)
            || (live.id().is("", "Pod") && change.path.starts_with(".spec."))
            || (change.path == ".spec.replicas" && change.after.as_i64() < change.before.as_i64())
    };
    let (restarts, rest): (Vec<_>, Vec<_>) = changes.into_iter().partition(ends_pods);
    let (metadata, content): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|change| change.path.starts_with(".metadata."));
    let paths = |changes: Vec<Change>| changes.into_iter().map(|change| change.path).collect();
    match (restarts.is_empty(), content.is_empty(), metadata.is_empty()) {
        (false, ..) => (Verdict::Restarts, paths(restarts)),
        (_, false, _) => (Verdict::Changed, paths(content)),
        (.., false) => (Verdict::MetadataOnly, Vec::new()),
        _ => (Verdict::Unchanged, Vec::new()),
    }
}

fn judge_refusal(object: &Object, error: &Error) -> Outcome {
    let is_immutable =
        ["immutable", "updates to statefulset spec"].iter().any(|words| error.to_string().contains(words));
    // The API server may quote what it refuses.
    let reason = match object.id().is("", "Secret") {
        true if is_immutable => "a field is immutable".into(),
        true => "the API server refuses it; its reason may quote the data, so it is not shown".into(),
        false => without_dump(&error.to_string()),
    };
    match is_immutable && kustomization::has_mark(object, FORCE, "enabled") {
        true => (Verdict::Restarts, vec![format!("Flux would delete it and make it anew: {reason}")]),
        false if is_immutable => refused(&format!(
            "{reason}. Keep the live value, or have Flux recreate it with the annotation {FORCE}: enabled"
        )),
        false => refused(&reason),
    }
}

/// A refusal may print a whole pod template between the field and the reason.
fn without_dump(message: &str) -> String {
    let parts = message.split_once(": Invalid value: ").zip(message.rsplit_once(": ")).filter(|_| message.len() > 300);
    parts.map_or_else(|| message.into(), |((field, _), (_, reason))| format!("{field}: {reason}"))
}
