//! The committed CRD is what the types generate. `UPDATE_CRDS=1` rewrites it.
#![cfg(test)]

#[path = "../../api/tests/committed/mod.rs"]
mod committed;

#[test]
fn the_committed_crds_match_the_types() {
    committed::check(&flux_helmfile::api::crd());
}
