//! Holding a generated CRD against its committed copies.

use std::path::Path;

use flux_operator_manifest::{Object, yaml};
use serde_json::Value;

pub fn check(crd: &Object) {
    let generated = format!("# Generated from the Rust types; do not edit.\n{}", yaml::print(crd).unwrap());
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
    for section in ["spec", "status"] {
        check_descriptions(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][section], section);
    }
}

fn check_descriptions(schema: &Value, path: &str) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        assert!(field["description"].is_string(), "{path}.{name} has no description");
        check_descriptions(field.get("items").unwrap_or(field), &format!("{path}.{name}"));
    }
}
