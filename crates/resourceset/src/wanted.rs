//! A render that is ready to be applied.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_api::keys;
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_cluster::{Cluster, Error};
use flux_operator_manifest::tree::{self, items_mut, text};
use flux_operator_manifest::{Object, ObjectId, digest};
use serde_json::Value;

use crate::failure::FAILED;
use crate::references::Sources;
use crate::render::Rendered;
use crate::{Failure, order, unknown_fields};

pub struct Wanted {
    pub objects: DesiredSet,
    pub steps: Vec<Step>,
    pub digest: String,
    /// The fields that were left out because their kind does not have them, as `Kind .path`.
    pub unknown_fields: BTreeSet<String>,
}

pub struct Step {
    pub name: String,
    pub timeout: Option<Duration>,
    /// In the order in which they are applied.
    pub ids: Vec<ObjectId>,
}

impl Wanted {
    /// Makes the objects fit for the API server, and fills in what they take from others.
    pub async fn new(rendered: Rendered, cluster: &Cluster, sources: &mut Sources<'_>) -> Result<Self, Failure> {
        let all = rendered.steps.iter().flat_map(|step| &step.objects);
        let mut scopes = BTreeMap::from_iter(all.filter(|desired| desired.id.is_crd()).map(|crd| {
            let spec = &crd.object()["spec"];
            (
                (text(&spec["group"]).to_owned(), text(&spec["names"]["kind"]).to_owned()),
                Some(spec["scope"] != "Cluster"),
            )
        }));
        let (mut objects, mut steps) = (BTreeMap::new(), Vec::new());
        for step in rendered.steps {
            let mut ids = Vec::new();
            for desired in step.objects {
                let kind = (desired.id.group.clone(), desired.id.kind.clone());
                if !scopes.contains_key(&kind) {
                    scopes.insert(kind.clone(), is_namespaced(cluster, &desired).await?);
                }
                let mut object = desired.object();
                clean(&mut object, scopes[&kind])
                    .map_err(|problem| Failure::new(FAILED, problem).within(&desired.id))?;
                objects.entry(object.id()).or_insert_with_key(|id| {
                    ids.push(id.clone());
                    Desired::from(&object)
                });
            }
            ids.sort_by_cached_key(order::position);
            steps.push(Step { name: step.name, timeout: step.timeout, ids });
        }
        sources.resolve(&mut objects).await?;
        let hashes = steps.iter().flat_map(|step| step.ids.iter().map(|id| &objects[id].hash).chain([&step.name]));
        let digest = digest::sha256_of_parts(hashes);
        Ok(Self { objects: objects.into_values().collect(), steps, digest, unknown_fields: BTreeSet::new() })
    }

    /// Takes the unknown fields that a refusal names out of every object of that kind. Returns whether there were any.
    pub fn drop_unknown_fields(&mut self, refusal: &flux_operator_apply::Error) -> bool {
        let paths = unknown_fields::named_in(&refusal.to_string());
        if paths.is_empty() || refusal.id.is_custom() {
            return false;
        }
        let mut dropped = BTreeSet::new();
        let without = |desired: &Desired| {
            if !desired.id.is(&refusal.id.group, &refusal.id.kind) {
                return desired.clone();
            }
            let mut object = desired.object();
            let found = paths.iter().filter(|path| unknown_fields::remove(&mut object, path));
            dropped.extend(found.map(|path| format!("{} {path}", desired.id.kind)));
            Desired::from(&object)
        };
        self.objects = self.objects.iter().map(without).collect();
        self.unknown_fields.extend(dropped.iter().cloned());
        !dropped.is_empty()
    }
}

/// `None` if the kind is not served yet, as when an earlier step installs it.
async fn is_namespaced(cluster: &Cluster, desired: &Desired) -> Result<Option<bool>, Error> {
    match cluster.resource(&desired.id.group, &desired.version, &desired.id.kind).await {
        Err(Error::NotServed(_)) => Ok(None),
        resource => cluster.is_namespaced(&resource?).await.map(Some),
    }
}

/// No error quotes a value.
fn clean(object: &mut Object, is_namespaced: Option<bool>) -> Result<(), String> {
    match is_namespaced {
        Some(true) if object.namespace().is_empty() => {
            return Err("metadata.namespace is missing, and has no default".into());
        }
        // With a namespace it would have a second identity, and pruning that one would delete it.
        Some(false) => drop(tree::remove(object, "/metadata", "namespace")),
        _ => {}
    }
    let id = object.id();
    if !id.is_crd() {
        tree::remove(object, "", "status");
    }
    if id.is("", "Secret") || id.is("", "ConfigMap") {
        for section in ["data", "stringData", "binaryData"] {
            for (key, value) in object.get_mut(section).and_then(Value::as_object_mut).into_iter().flatten() {
                if !value.is_string() && !value.is_null() {
                    return Err(format!("{section}.{key} must be a string; pass it through quote"));
                }
                *value = text(value).into();
            }
        }
    }
    if id.is("", "Secret") {
        let plain = tree::remove(object, "", "stringData").filter(|_| object.annotation(keys::COPY_FROM).is_none());
        for (key, value) in plain.iter().filter_map(Value::as_object).flatten() {
            tree::set(object, &["data"], key, STANDARD.encode(text(value)));
        }
    }
    if !id.is_custom() && !id.is_crd() {
        tree::drop_nulls(object);
        let default_protocol = |ports: &mut [Value]| {
            for port in ports {
                tree::map_at(port, &[]).entry("protocol").or_insert("TCP".into());
            }
        };
        default_protocol(if id.kind == "Service" { items_mut(object, "/spec/ports") } else { &mut [] });
        for pod in ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
            items_mut(object, &format!("{pod}/containers"))
                .iter_mut()
                .for_each(|one| default_protocol(items_mut(one, "/ports")));
        }
    }
    Ok(())
}
