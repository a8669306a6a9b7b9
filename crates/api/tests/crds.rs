//! `crds/` and `docs/fields.md` are what the types generate. `UPDATE_CRDS=1 cargo test --test crds` rewrites them.
#![cfg(test)]

mod committed;
mod reference;

use flux_operator_manifest::yaml::{self, Dialect};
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

#[test]
fn the_field_reference_matches_the_crds() {
    // The Helmfile's crate depends on this one, so its CRD comes from the file that its own test keeps fresh.
    let helmfile = std::fs::read_to_string(committed::path("crds/helmfiles.flux.maibornwolff.de.yaml")).unwrap();
    let crds = [flux_operator_api::crd::all(), yaml::parse_objects(&helmfile, Dialect::Kubectl).unwrap()].concat();
    committed::check_text("docs/fields.md", &reference::page(&crds));
}
