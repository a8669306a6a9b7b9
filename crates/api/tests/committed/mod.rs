//! Holding a generated CRD against its committed copies.

use std::path::{Path, PathBuf};

use flux_operator_manifest::{Object, yaml};
use serde_json::Value;

pub fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)
}

/// Fails unless the file, by its path in the repository, is the YAML of `content`.
pub fn check_file(file: &str, content: &Value) {
    check_text(file, &format!("# Generated from the Rust types; do not edit.\n{}", yaml::print(content).unwrap()));
}

pub fn check_text(file: &str, generated: &str) {
    let path = path(file);
    if std::env::var_os("UPDATE_CRDS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == generated, "{file} is stale; run this test with UPDATE_CRDS=1");
}

pub fn check(crd: &Object) {
    // A chart that is copied into another must be whole, so it has the files and no link.
    for folder in ["crds", "charts/flux-operator/definitions"] {
        check_file(&format!("{folder}/{}.yaml", crd.name()), crd);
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
