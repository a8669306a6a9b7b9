//! The CustomResourceDefinitions, generated from the types. `crds/` holds a copy.

use flux_operator_manifest::{Object, tree};
use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::NAME;
use crate::v1::FluxInstance;

/// Every CRD that the operator needs.
pub fn all() -> Vec<Object> {
    vec![
        unobserved_at_first(singleton::<FluxInstance>()),
        singleton::<crate::report::FluxReport>(),
        unobserved_at_first(generate::<crate::set::ResourceSet>()),
        unobserved_at_first(generate::<crate::provider::ResourceSetInputProvider>()),
    ]
}

/// Without this default, kstatus takes an object that nobody has looked at yet for a healthy one.
pub fn unobserved_at_first(mut crd: Object) -> Object {
    if let Some(status) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/status") {
        tree::set(status, &[], "default", json!({"observedGeneration": -1}));
    }
    crd
}

/// The CRD of a kind whose only object in a namespace is called `flux`.
fn singleton<K: CustomResourceExt>() -> Object {
    let mut crd = generate::<K>();
    if let Some(schema) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
        let rule = json!({"rule": format!("self.metadata.name == '{NAME}'"), "message": format!("metadata.name must be {NAME}")});
        tree::list_at(schema, &[], "x-kubernetes-validations").push(rule);
    }
    crd
}

/// The CRD of a kind, in the form that Go's generators write.
pub fn generate<K: CustomResourceExt>() -> Object {
    let mut crd = Object(json!(K::crd()));
    let kind = crd["spec"]["names"]["kind"].clone();
    tree::set(&mut crd, &["spec", "names"], "listKind", format!("{}List", tree::text(&kind)));
    tree::map_at(&mut crd, &["spec", "names"]).retain(|_, value| *value != json!([]));
    if let Some(schema) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
        tidy(schema);
        tree::remove(schema, "", "title");
        for (field, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            tree::set(schema, &["properties"], field, json!({"type": kind}));
        }
        tree::remove(schema, "", "required");
    }
    crd
}

/// Rust's optional fields come out nullable. The API server would then store a null, where it
/// should drop it and apply the default.
fn tidy(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else { return };
    node.remove("nullable");
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if node.get("format").is_some_and(|format| tree::text(format).starts_with("uint")) {
        node.remove("format");
    }
    for bound in ["minimum", "maximum"] {
        if let Some(value) = node.get(bound).and_then(Value::as_f64) {
            node.insert(bound.into(), json!(value as i64));
        }
    }
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    for (key, child) in node {
        match (key.as_str(), child) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(tidy),
            ("items" | "additionalProperties", child) => tidy(child),
            _ => {}
        }
    }
}
