use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::instance::rollout::last_healthy;

/// The instance and the Secret as commit 421d041 wrote them, with the tests' stand-in for Flux.
fn recorded(json: &str) -> (Object, Stored) {
    let recorded: serde_json::Value = serde_json::from_str(json).unwrap();
    (Object(recorded["instance"].clone()), Stored::decode(&STANDARD.decode(text(&recorded["state"])).unwrap()).unwrap())
}

#[test]
fn format_1_opens_in_the_middle_of_a_rollout_and_can_still_go_back() {
    let (instance, stored) = recorded(include_str!("format-1/rolling-out.json"));
    assert!(stored.state.agrees_with(&instance) && !stored.state.has_been_healthy);
    assert!(stored.objects.iter().all(|desired| flux_operator_apply::Inventory::of(&instance).contains(&desired.id)));
    let fallback = last_healthy(&stored, "", Timestamp::UNIX_EPOCH).ok().unwrap();
    assert_eq!([&stored.state, &fallback.state].map(|state| state.applied.version.to_string()), ["2.8.0", "2.7.0"]);
}

#[test]
fn format_1_opens_after_a_rollback_and_is_written_back_whole() {
    let json = include_str!("format-1/rolled-back.json");
    let (instance, stored) = recorded(json);
    assert!(stored.state.agrees_with(&instance) && stored.state.rejected.as_ref().unwrap().stands(&instance));

    let original = STANDARD.decode(text(&serde_json::from_str::<serde_json::Value>(json).unwrap()["state"])).unwrap();
    let mut written = json!(stored.state);
    flux_operator_manifest::tree::remove(&mut written, "", "root");
    assert_eq!(written, serde_json::from_slice::<serde_json::Value>(&original).unwrap());
    let status: flux_operator_api::v1::FluxInstanceStatus = serde_json::from_value(instance["status"].clone()).unwrap();
    assert_eq!(json!(status), instance["status"]);
}

/// A new field that is serialised while unset would change this digest, and a rejected render would be tried again.
#[test]
fn the_digest_of_a_spec_is_that_of_format_1() {
    let (instance, stored) = recorded(include_str!("format-1/rolled-back.json"));
    let instance =
        flux_operator_api::v1::FluxInstance::read(&instance, flux_operator_api::v1::UnknownFields::Refuse).unwrap();
    assert_eq!(spec_digest(&instance.spec, &Default::default()), stored.state.rejected.unwrap().inputs.spec);
}
