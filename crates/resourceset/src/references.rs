//! The annotations by which an object takes data from others: a copy, a kubeconfig's server, a checksum.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_api::keys;
use flux_operator_apply::Desired;
use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, ObjectId, digest};
use serde_json::Value;

use crate::Failure;
use crate::failure::FAILED;

/// Reads each source once, with the set's own rights.
pub struct Sources<'a> {
    cluster: &'a Cluster,
    /// What has been asked for, and what was found.
    pub read: BTreeMap<ObjectId, Option<Object>>,
    /// The sources of checksums that are not in the set.
    pub external: BTreeSet<ObjectId>,
}

impl<'a> Sources<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, read: BTreeMap::new(), external: BTreeSet::new() }
    }

    pub async fn resolve(&mut self, objects: &mut BTreeMap<ObjectId, Desired>) -> Result<(), Failure> {
        for key in [keys::COPY_FROM, keys::CONVERT_KUBECONFIG_FROM, keys::CHECKSUM_FROM] {
            let marked = objects.values().filter(|desired| desired.json.contains(key));
            for id in Vec::from_iter(marked.map(|desired| desired.id.clone())) {
                let mut object = objects[&id].object();
                let result = match key {
                    keys::CHECKSUM_FROM => self.add_checksums(&mut object, objects).await,
                    _ => self.fill(&mut object, key).await,
                };
                result.map_err(|failure| failure.within(format!("{id}: {key}")))?;
                objects.insert(id, Desired::from(&object));
            }
        }
        Ok(())
    }

    async fn get(&mut self, id: &ObjectId) -> Result<Object, Failure> {
        if !self.read.contains_key(id) {
            // It is noted first, so that a source that is refused or missing is watched too.
            self.read.insert(id.clone(), None);
            let found = self.cluster.collection(Resource::holding_data(&id.kind), &id.namespace).get(&id.name).await?;
            self.read.insert(id.clone(), found);
        }
        self.read[id].clone().ok_or_else(|| Failure::new(FAILED, format!("{id} does not exist")))
    }

    async fn fill(&mut self, object: &mut Object, key: &str) -> Result<(), Failure> {
        let Some(value) = object.annotation(key).filter(|_| object.group().is_empty()).map(str::to_owned) else {
            return Ok(());
        };
        match (key, object.kind()) {
            (keys::COPY_FROM, kind @ ("ConfigMap" | "Secret")) => {
                let source = self.get(&parse(&format!("{kind}/{value}"), "NAMESPACE/NAME")?).await?;
                copy(&source, object);
            }
            (keys::CONVERT_KUBECONFIG_FROM, "ConfigMap") => {
                let (name, field) = value.split_once(':').map_or((&*value, None), |(name, field)| (name, Some(field)));
                let secret =
                    self.get(&parse(&format!("Secret/{name}"), "NAMESPACE/NAME or NAMESPACE/NAME:KEY")?).await?;
                for (key, value) in
                    server_of(&secret, field).map_err(|problem| Failure::new(FAILED, problem).within(secret.id()))?
                {
                    tree::map_at(object, &["data"]).entry(key).or_insert(value.into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn add_checksums(&mut self, object: &mut Object, own: &BTreeMap<ObjectId, Desired>) -> Result<(), Failure> {
        let mut places = Vec::new();
        find_annotations(object, &mut places);
        for annotations in places {
            let mut sources = Vec::new();
            for reference in
                text(&annotations[keys::CHECKSUM_FROM]).split(',').map(str::trim).filter(|one| !one.is_empty())
            {
                let id = parse(reference, "a list of ConfigMap/NAMESPACE/NAME and Secret/NAMESPACE/NAME")?;
                self.external.extend((!own.contains_key(&id)).then(|| id.clone()));
                sources.push(match own.get(&id) {
                    Some(desired) => desired.object(),
                    None => self.get(&id).await?,
                });
            }
            if !sources.is_empty() {
                tree::set(annotations, &[], keys::CHECKSUM, checksum(&sources));
            }
        }
        Ok(())
    }
}

fn parse(reference: &str, form: &str) -> Result<ObjectId, Failure> {
    match Vec::from_iter(reference.split('/').map(str::trim))[..] {
        [kind @ ("ConfigMap" | "Secret"), namespace, name] if !namespace.is_empty() && !name.is_empty() => {
            Ok(ObjectId::new("", kind, namespace, name))
        }
        _ => Err(Failure::new(FAILED, format!("it must be {form}"))),
    }
}

fn copy(source: &Object, target: &mut Object) {
    if target.kind() == "Secret" {
        tree::map_at(target, &["data"]).extend(source["data"].as_object().cloned().unwrap_or_default());
        tree::map_at(target, &[]).entry("type").or_insert(source["type"].clone());
        return;
    }
    tree::remove(target, "", "data");
    for section in ["data", "binaryData"].into_iter().filter(|section| source[section].is_object()) {
        tree::set(target, &[], section, source[section].clone());
    }
}

/// The address and the authority of a kubeconfig's first cluster. No error quotes the kubeconfig.
fn server_of(secret: &Object, field: Option<&str>) -> Result<[(&'static str, String); 2], String> {
    let decode =
        |value: &Value| String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok().filter(|text| !text.is_empty());
    let fields = field.map_or(vec!["kubeconfig", "value"], |field| vec![field]);
    let config = fields.iter().find_map(|field| decode(&secret["data"][field]));
    let config = config.ok_or_else(|| format!("it has no kubeconfig under {}", fields.join(" or ")))?;
    let config =
        yaml::parse_leniently(&config, Dialect::Kubectl).ok().and_then(|mut all| all.pop()).unwrap_or_default();
    let describe = |named: &Value| {
        let address = named["cluster"]["server"].as_str().filter(|address| !address.is_empty())?;
        Some([("address", address.into()), ("ca.crt", decode(&named["cluster"]["certificate-authority-data"])?)])
    };
    let all: Option<Vec<_>> = items(&config["clusters"]).iter().map(describe).collect();
    let first = all.and_then(|all| all.into_iter().next());
    first.ok_or_else(|| "its kubeconfig needs a cluster, and each needs a server and certificate-authority-data".into())
}

/// Collects each `metadata.annotations`, at any depth.
fn find_annotations<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| find_annotations(item, found)),
        Value::Object(map) => map.iter_mut().for_each(|(key, child)| match key.as_str() {
            "metadata" if child.get("annotations").is_some() => found.extend(child.get_mut("annotations")),
            _ => find_annotations(child, found),
        }),
        _ => {}
    }
}

fn checksum(sources: &[Object]) -> String {
    let mut parts: Vec<Vec<u8>> = Vec::new();
    for source in sources {
        let mut data = BTreeMap::new();
        for (section, is_encoded) in [("data", source.kind() == "Secret"), ("binaryData", true)] {
            let read =
                |value| if is_encoded { STANDARD.decode(text(value)).unwrap_or_default() } else { text(value).into() };
            data.extend(source[section].as_object().into_iter().flatten().map(|(key, value)| (key, read(value))));
        }
        parts.push(source.id().to_string().into());
        parts.extend(data.into_iter().flat_map(|(key, value)| [key.clone().into(), value]));
    }
    digest::sha256_of_parts(parts.iter().flat_map(|part| [&part[..], &[0]]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_checksum_is_over_names_keys_and_decoded_values() {
        let source = |kind, name, data| {
            Object(json!({"kind": kind, "metadata": {"name": name, "namespace": "t"}, "data": data}))
        };
        let sources =
            [source("ConfigMap", "src", json!({"a": "1", "b": "2"})), source("Secret", "sec", json!({"k": "dg=="}))];
        assert_eq!(checksum(&sources), "sha256:147f12459b06dc06a47c39a0ad59613e0d4095e295e8a3895565e2b186b34051");
    }
}
