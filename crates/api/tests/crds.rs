//! `crds/` is what the types generate. `UPDATE_CRDS=1 cargo test --test crds` rewrites it.
#![cfg(test)]

mod committed;

use serde_json::{Value, json};

#[test]
fn the_committed_crds_match_the_types() {
    flux_operator_api::crd::all().iter().for_each(committed::check);
}

/// The names of a schema's fields, as a tree. `true` stands for a value whose inside is not checked.
fn field_names(schema: &Value) -> Value {
    match (schema["properties"].as_object(), schema.get("items"), schema.get("additionalProperties")) {
        (Some(fields), ..) => fields.iter().map(|(name, field)| (name, field_names(field))).collect(),
        (_, Some(item), _) => field_names(item),
        (.., Some(entry)) => json!({"(any)": field_names(entry)}),
        _ => json!(true),
    }
}

#[test]
fn the_instance_chart_knows_every_field_of_the_crds() {
    let crd = flux_operator_api::crd::all().remove(0);
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    committed::check_file("charts/flux-instance/fields.yaml", &field_names(spec));
}
