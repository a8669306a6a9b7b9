//! `crds/` is what the types generate. `UPDATE_CRDS=1 cargo test --test crds` rewrites it.
#![cfg(test)]

use std::path::Path;

use flux_operator_api::crd;
use flux_operator_manifest::yaml;
use serde_json::Value;

#[test]
fn the_committed_crds_match_the_types() {
    for crd in crd::all() {
        let generated = format!("# Generated from crates/api; do not edit.\n{}", yaml::print(&crd).unwrap());
        // A chart that is copied into another must be whole, so it has the files and no link.
        for folder in ["crds", "charts/flux-operator/definitions"] {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../{folder}/{}.yaml", crd.name()));
            if std::env::var_os("UPDATE_CRDS").is_some() {
                std::fs::write(&path, &generated).unwrap();
            }
            assert!(
                std::fs::read_to_string(&path).unwrap() == generated,
                "{path:?} is stale; run this test with UPDATE_CRDS=1"
            );
        }
    }
}

#[test]
fn every_field_is_described() {
    fn check(schema: &Value, path: &str) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "{path}.{name} has no description");
            check(field.get("items").unwrap_or(field), &format!("{path}.{name}"));
        }
    }
    for crd in crd::all() {
        for section in ["spec", "status"] {
            check(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][section], section);
        }
    }
}
