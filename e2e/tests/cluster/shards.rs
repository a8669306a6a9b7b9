//! Shards by namespace, and canaries.

mod canary;
mod namespaces;

use std::collections::BTreeMap;

use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::mini::flux_object;

use super::adoption::{apply_as_previewed, read_only};
use super::*;

const KEY: &str = "sharding.fluxcd.io/key";

fn sharding(overrides: Value) -> Value {
    json!({"sharding": {"shards": Vec::from_iter(overrides.as_object().unwrap().keys()), "assignNamespaces": true, "overrides": overrides}})
}

fn assign(lab: &Lab, namespace: &str, shard: impl Into<Value>) {
    lab.api.patch(
        "admin",
        &format!("/api/v1/namespaces/{namespace}"),
        &json!({"metadata": {"labels": {KEY: shard.into()}}}),
    );
}

fn labelled(object: Value, shard: &str) -> Value {
    merged(object, &json!({"metadata": {"labels": {KEY: shard}}}))
}

fn shard_of(lab: &Lab, object: &Value) -> Option<String> {
    lab.api.must_get(&api::path_of(object)).label(KEY).map(Into::into)
}

#[track_caller]
fn wait_in(lab: &Lab, objects: &[Value], shard: Option<&str>) {
    until(&format!("the objects to be in {shard:?}"), || {
        objects.iter().all(|object| shard_of(lab, object).as_deref() == shard)
    });
}

fn identities(lab: &Lab, objects: &[Value]) -> BTreeMap<String, Option<i64>> {
    objects
        .iter()
        .map(|object| lab.api.must_get(&api::path_of(object)))
        .map(|live| (live.uid().into(), live.generation()))
        .collect()
}

#[track_caller]
fn condition_with(lab: &Lab, kind: &str, words: &str) -> String {
    let message = |instance: &Object| Some(text(&instance.condition(kind)?["message"]).to_owned());
    message(&lab.api.wait_for(INSTANCE, |instance| message(instance).is_some_and(|message| message.contains(words))))
        .unwrap()
}
