//! `crds/` is what the types generate. `UPDATE_CRDS=1 cargo test --test crds` rewrites it.
#![cfg(test)]

mod committed;

#[test]
fn the_committed_crds_match_the_types() {
    flux_operator_api::crd::all().iter().for_each(committed::check);
}
