//! Seeded edits of the spec and the ConfigMap, mixed with kills of the operator.

use std::collections::BTreeSet;
use std::time::Duration;

use super::config_maps::{PATCHES, patched, path, set_patches};
use super::fleet::*;
use crate::*;

/// `ROOT_SEED` and `ROOT_STEPS` choose another run.
pub fn edits_and_kills_never_lose_the_volume_claim(fleet: Fleet) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (lab, mut random) = (&fleet.lab, fastrand::Rng::with_seed(setting("ROOT_SEED", 12)));
    let everything = [files(), cluster("renamed"), vec![("wrong", config_map("wrong"))]].concat();
    fleet.publish("main", &everything);
    fleet.publish(
        "no-claim",
        &everything.into_iter().filter(|(_, object)| object["kind"] != "PersistentVolumeClaim").collect(),
    );
    let decryption = patch("Kustomization", "decryption", json!({"provider": "sops"}));
    set_patches(lab, &[path("./prod"), decryption.clone()]);
    let mut operator = Some(lab.operator());
    let original = fleet.deploy(patched());
    let specs = fleet.watch_root();

    // The root may take these in order and skip some, but never go back to an earlier one.
    let (mut asked, mut seen, mut steps) = (vec!["./prod"], BTreeSet::new(), Vec::new());
    let mut check = |asked: &mut Vec<&str>, steps: &[u8]| {
        for spec in specs.try_iter() {
            let position = asked.iter().position(|path| spec["path"] == *path);
            asked.drain(..position.unwrap_or_else(|| panic!("nobody asked for {spec} after {steps:?}")));
            assert!(spec["decryption"].is_object(), "{spec} after {steps:?}");
            seen.insert(text(&spec["path"]).to_owned());
        }
        assert_eq!(fleet.uids()[..2], original[..2], "after {steps:?}");
    };
    for _ in 0..setting("ROOT_STEPS", 50) {
        steps.push(random.u8(..9));
        match steps[steps.len() - 1] {
            0..=2 => {
                asked.push(random.choice(["./prod", "./renamed", "./wrong"]).unwrap());
                set_patches(lab, &[path(asked[asked.len() - 1]), decryption.clone()]);
            }
            3 => set_patches(lab, &[]),
            4 => drop(lab.api.send(reqwest::Method::DELETE, PATCHES, "", &Value::Null)),
            5 | 6 => {
                let reference = random.choice(["main", "main", "no-claim", "absent"]);
                lab.set_spec(&fleet.spec(merged(patched(), &json!({"sync": {"ref": reference}}))));
            }
            _ => operator = None,
        }
        if operator.is_none() && random.bool() {
            operator = Some(lab.operator());
        }
        // The pause only varies where in a pass the next step lands.
        std::thread::sleep(Duration::from_millis(random.u64(..900)));
        check(&mut asked, &steps);
    }
    asked.push("./prod");
    set_patches(lab, &[path("./prod"), decryption]);
    let _operator = operator.unwrap_or_else(|| lab.operator());
    lab.set_spec(&fleet.spec(patched()));
    lab.api.wait_for(api::ROOT, |root| root["spec"]["path"] == "./prod");
    assert_eq!(fleet.settle(), original);
    check(&mut asked, &steps);
    assert!(seen.len() > 1, "the run never moved the root");
}
