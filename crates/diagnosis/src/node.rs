//! One object in the graph.

use flux_operator_api::{GROUP, keys};
use flux_operator_flux::{KINDS, Kind, group};
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, ObjectId};
use jiff::Timestamp;
use serde_json::Value;

const OTHER_KINDS: [(&str, &str); 4] = [
    (GROUP, "FluxInstance"),
    (GROUP, "ResourceSet"),
    (GROUP, "ResourceSetInputProvider"),
    (group::HELMFILE, "Helmfile"),
];

/// Annotations that exist only in the graph, with what `managedFields` says of `spec.suspend`.
pub(crate) const SUSPENDER: &str = "diagnosis/suspendedBy";
pub(crate) const SUSPENDED_AT: &str = "diagnosis/suspendedAt";

/// What is large or may be secret, and no rule reads.
const UNUSED: [(&str, &[&str]); 6] = [
    ("", &["data", "stringData", "binaryData"]),
    ("/metadata", &["managedFields"]),
    ("/metadata/annotations", &["kubectl.kubernetes.io/last-applied-configuration"]),
    (
        "/spec",
        &[
            "values",
            "patches",
            "postRenderers",
            "resources",
            "resourcesTemplate",
            "steps",
            "inputs",
            "kustomize",
            "defaultValues",
        ],
    ),
    ("/spec/postBuild", &["substitute"]),
    ("/status", &["inventory", "exportedInputs", "webhookPath"]),
];

/// The group and the name of each kind that Flux or this operator reconciles.
pub fn reconciled_kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    KINDS.into_iter().map(|kind| (kind.group, kind.name)).chain(OTHER_KINDS)
}

/// Whether the object is of one of [`reconciled_kinds`].
pub fn is_reconciled(id: &ObjectId) -> bool {
    Kind::of(&id.group, &id.kind).is_some() || OTHER_KINDS.contains(&(&id.group, &id.kind))
}

/// The facts that are read of every object. The rest stays as text, at a tenth of the size of a parsed tree.
#[derive(Debug)]
#[non_exhaustive]
pub struct Node {
    /// Its identity.
    pub id: ObjectId,
    /// Its `Ready` condition.
    pub ready: Option<Ready>,
    /// Whether its controller has been told to leave it alone.
    pub is_suspended: bool,
    /// The revision that it has applied or fetched.
    pub revision: String,
    /// When a source fetched that revision.
    pub fetched_at: Option<Timestamp>,
    /// What it has applied.
    pub inventory: Vec<ObjectId>,
    /// What names the cluster that it applies to, if that is another one.
    pub remote: Option<String>,
    pub(crate) labels: Vec<(String, String)>,
    /// The object that controls it, by its owner references.
    pub owner: Option<ObjectId>,
    text: Box<str>,
}

/// A `Ready` condition.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ready {
    /// Its status, or `None` for Unknown.
    pub status: Option<bool>,
    /// Its reason.
    pub reason: String,
    /// Whether the controller has seen the present spec.
    pub is_current: bool,
}

impl Node {
    /// Reads the facts of an object.
    pub fn new(mut object: Object) -> Self {
        let (status, config) = (&object["status"], &object["spec"]["kubeConfig"]);
        let entries = items(&status["inventory"]["entries"]).iter();
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        // A controller that retries leaves the status's own generation behind, but not that of its conditions.
        let seen = items(&status["conditions"])
            .iter()
            .chain([status])
            .filter_map(|part| part["observedGeneration"].as_i64())
            .max();
        let ready = object.condition("Ready").map(|ready| Ready {
            status: text(&ready["status"]).to_lowercase().parse().ok(),
            reason: text(&ready["reason"]).into(),
            is_current: seen.is_none_or(|seen| Some(seen) >= object.generation()),
        });
        let revisions =
            [&status["artifact"]["revision"], &status["lastAppliedRevision"], &status["history"][0]["chartVersion"]];
        let mut node = Self {
            id: object.id(),
            ready,
            is_suspended: flux_operator_flux::is_suspended(&object),
            revision: revisions.into_iter().map(text).find(|revision| !revision.is_empty()).unwrap_or_default().into(),
            fetched_at: time(&status["artifact"]["lastUpdateTime"]),
            inventory: entries.filter_map(|entry| ObjectId::from_inventory(text(&entry["id"]))).collect(),
            remote: config.is_object().then(|| format!("{} {config}", object.namespace())),
            labels: labels.map(|(key, value)| (key.clone(), text(value).into())).collect(),
            owner: owner(&object),
            text: Box::default(),
        };
        let owns_suspend = |entry: &&Value| node.is_suspended && !entry["fieldsV1"]["f:spec"]["f:suspend"].is_null();
        if let Some(entry) = items(&object["metadata"]["managedFields"]).iter().find(owns_suspend).cloned() {
            object.set_annotation(SUSPENDER, &format!("the field manager {}", text(&entry["manager"])));
            object.set_annotation(SUSPENDED_AT, text(&entry["time"]));
        }
        for (pointer, keys) in UNUSED {
            keys.iter().for_each(|key| drop(tree::remove(&mut object, pointer, key)));
        }
        if let Some(history) = object.pointer_mut("/status/history").and_then(Value::as_array_mut) {
            history.truncate(1);
        }
        node.text = object.to_string().into();
        node
    }

    /// The object, without its data, inline values, patches and inventory.
    pub fn object(&self) -> Object {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// Whether it says that it is ready with its present spec.
    pub fn is_ready(&self) -> bool {
        self.ready.as_ref().is_some_and(|ready| ready.status == Some(true) && ready.is_current)
    }

    /// The objects that its labels name as having applied it, the nearest first. A label may have been copied.
    pub fn labelled_appliers(&self) -> impl Iterator<Item = ObjectId> {
        let prefix_of = |key: &'static str| key.trim_end_matches("/name");
        let appliers = [
            (group::HELM, group::HELM, "HelmRelease"),
            (group::KUSTOMIZE, group::KUSTOMIZE, "Kustomization"),
            (prefix_of(keys::SET_NAME), GROUP, "ResourceSet"),
            (prefix_of(keys::OWNER_NAME), GROUP, "FluxInstance"),
        ];
        appliers.into_iter().filter_map(|(prefix, group, kind)| {
            let label = |key| {
                self.labels.iter().find(|(own, _)| own.split_once('/') == Some((prefix, key))).map(|(_, value)| value)
            };
            Some(ObjectId::new(group, kind, label("namespace")?, label("name")?))
        })
    }

    /// Whether it has every one of these labels, of which there must be one.
    pub(crate) fn has_labels(&self, wanted: &Value) -> bool {
        wanted
            .as_object()
            .is_some_and(|all| !all.is_empty() && all.iter().all(|(key, value)| self.label(key) == value.as_str()))
    }
}

fn owner(object: &Object) -> Option<ObjectId> {
    let owner = items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
    let group = text(&owner["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
    Some(ObjectId::new(group, text(&owner["kind"]), object.namespace(), text(&owner["name"])))
}

pub(crate) fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}
