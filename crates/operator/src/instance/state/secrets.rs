//! The Secrets that hold the stored state's bytes.
//!
//! Usually there is one, the head. A state that is too large for it goes into parts, which the head lists. Parts are
//! named by their content and written first, so a reader sees the whole old state or the whole new one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_cluster::{Cluster, Deletion, Error, Patch, Resource, Selector};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, digest};
use serde_json::json;

use crate::failure::{Failure, Reason, Retry};

pub const NAME: &str = "flux-operator-state";
const TYPE: &str = "fluxcd.controlplane.io/state";
/// The label of every Secret but the one called [`NAME`].
const FURTHER: &str = "fluxcd.controlplane.io/state";
const WHOLE: &str = "state.json";
const PARTS: &str = "parts";
const PART: &str = "part";
/// A Secret holds at most 1 MiB.
const PART_BYTES: usize = 1_000_000;
const MOST_PARTS: usize = 32;

/// Together these select every Secret of the state. The second needs the right to list all Secrets of the namespace,
/// so it is used only while the state has further ones.
pub fn selectors() -> [Selector; 2] {
    [Selector::name(NAME), Selector::labels(FURTHER)].map(|selector| Selector { metadata_only: true, ..selector })
}

/// Whether a state is in further Secrets. `usual` is the Secret called [`NAME`], or its metadata.
pub fn has_further(state: &[u8], usual: Option<&Object>, instance: &Object) -> bool {
    state.len() > PART_BYTES || usual.is_some_and(|usual| is_foreign(usual, instance))
}

/// The head's name when someone else's Secret has the usual one. A Secret's type cannot be changed.
fn second_name(instance: &Object) -> String {
    format!("{NAME}-{}", digest::short(instance.uid()))
}

fn is_owned(secret: &Object, instance: &Object) -> bool {
    items(&secret["metadata"]["ownerReferences"]).iter().any(|owner| owner["uid"] == instance.uid())
}

/// The Secret of a deleted instance is not foreign. It only waits for the garbage collector, and is written over.
fn is_foreign(secret: &Object, instance: &Object) -> bool {
    items(&secret["metadata"]["ownerReferences"]).iter().all(|owner| owner["kind"] != instance.kind())
}

fn bytes(secret: &Object, key: &str) -> Option<Vec<u8>> {
    STANDARD.decode(secret["data"].get(key).map(text)?).ok()
}

/// The instance's state, or `None` if it or a part of it is missing.
pub async fn read(cluster: &Cluster, instance: &Object) -> Result<Option<Vec<u8>>, Error> {
    let secrets = cluster.collection(Resource::secrets(), instance.namespace());
    let is_head = |secret: &Object| is_owned(secret, instance) && secret["type"] == TYPE && secret["immutable"] != true;
    let head = match secrets.get(NAME).await? {
        Some(head) if is_head(&head) => Some(head),
        // The inventory is written before the first state.
        usual if instance["status"]["inventory"].is_null() && !has_further(&[], usual.as_ref(), instance) => None,
        // Whoever may not read this Secret has not written it.
        _ => match secrets.get(&second_name(instance)).await {
            Err(error) if error.has_code(403) => None,
            other => other?.filter(is_head),
        },
    };
    let Some(head) = head else { return Ok(None) };
    let Some(names) = bytes(&head, PARTS).filter(|names| !names.is_empty()) else { return Ok(bytes(&head, WHOLE)) };
    let mut whole = Vec::new();
    for name in String::from_utf8_lossy(&names).lines().take(MOST_PARTS) {
        let Some(part) = secrets.get(name).await?.and_then(|part| bytes(&part, PART)) else { return Ok(None) };
        whole.extend(part);
    }
    Ok(Some(whole))
}

pub async fn write(cluster: &Cluster, instance: &Object, state: &[u8]) -> Result<(), Failure> {
    if state.len() > MOST_PARTS * PART_BYTES {
        let message = format!(
            "The render is past the limit of {MOST_PARTS} MB of stored state; move large values out of the patches, into ConfigMaps that the pods mount"
        );
        return Err(Failure::new(Reason::BuildFailed, Retry::Stalled, message));
    }
    let secrets = cluster.collection(Resource::secrets(), instance.namespace());
    let put = async |name: &str, data: &[(&str, &[u8])]| {
        let owner = json!({"apiVersion": instance.api_version(), "kind": instance.kind(), "name": instance.name(), "uid": instance.uid()});
        let data: serde_json::Value = data.iter().map(|(key, value)| (*key, STANDARD.encode(value))).collect();
        let metadata = json!({"name": name, "ownerReferences": [owner]});
        let mut secret =
            Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": TYPE, "data": data}));
        if name != NAME {
            secret.set_label(FURTHER, "true");
        }
        secrets.patch(name, Patch::Apply(&secret.to_string())).await
    };
    let failed = |name: &str| Failure::during(format!("cannot write the Secret {name}"));
    let before = secrets.get(NAME).await.map_err(failed(NAME))?;
    let had_parts = before.as_ref().and_then(|head| bytes(head, PARTS)).is_some_and(|names| !names.is_empty());
    let mut in_use = Vec::new();
    for part in state.chunks(PART_BYTES).filter(|_| state.len() > PART_BYTES) {
        let name = format!("{NAME}-part-{}", digest::short(part));
        put(&name, &[(PART, part)]).await.map_err(failed(&name))?;
        in_use.push(name);
    }
    let names = in_use.join("\n");
    let head = [(WHOLE, if names.is_empty() { state } else { &[] }), (PARTS, names.as_bytes())];
    let is_taken = match put(NAME, &head).await {
        Err(error) if error.has_code(422) && error.to_string().contains("immutable") => true,
        other => other.map_err(failed(NAME))?["immutable"] == true,
    };
    if is_taken {
        let name = second_name(instance);
        put(&name, &head).await.map_err(failed(&name))?;
        in_use.push(name);
    }
    if !had_parts && !is_taken && !has_further(state, before.as_ref(), instance) {
        return Ok(());
    }
    // The state is safe now. A Secret that stays behind goes at the next write, or with the instance.
    let [_, further] = selectors();
    for secret in secrets.list(&further).await.unwrap_or_default() {
        if is_owned(&secret, instance) && !in_use.iter().any(|name| name == secret.name()) {
            let _ = secrets.delete(&secret, Deletion::SameObject).await;
        }
    }
    Ok(())
}
