//! Holding a change of the root sync that may come from a missing or emptied ConfigMap.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::keys;
use flux_operator_api::v1::{FluxInstanceSpec, Patch};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::{Object, digest};
use flux_operator_render::Environment;

use super::pair::{RootPair, accept_command};

/// For each ConfigMap in `patchesFrom`, the keys that hold at least one patch.
pub type PatchKeys = BTreeMap<String, BTreeSet<String>>;

pub fn patch_keys(spec: &FluxInstanceSpec, environment: &Environment) -> PatchKeys {
    let keys_of = |name: &String| {
        let data = environment.config_maps.get(name).into_iter().flatten();
        let filled = data.filter(|(key, text)| Patch::read_list(key, text).is_ok_and(|patches| !patches.is_empty()));
        (name.clone(), filled.map(|(key, _)| key.clone()).collect())
    };
    spec.patches_from().iter().map(|source| keys_of(&source.config_map_ref.name)).collect()
}

/// A root sync, and the ConfigMap keys that it was rendered with.
pub struct Patched<'a> {
    pub root: &'a RootPair,
    pub keys: &'a PatchKeys,
}

/// Why the root may not go from `old` to `new` yet. `occasion` differs for each applied render, so
/// an acceptance that stays on the instance does not cover a later slip of the same kind.
pub fn check(instance: &Object, old: Patched<'_>, new: Patched<'_>, occasion: &str) -> Option<String> {
    // A ConfigMap that no applied render has read may simply not have arrived yet.
    let has_shrunk = |(name, now): &(&String, &BTreeSet<String>)| {
        old.keys.get(*name).map_or(now.is_empty(), |before| now.is_subset(before) && now.len() < before.len())
    };
    let shrunk: Vec<&String> = new.keys.iter().filter(has_shrunk).map(|(name, _)| name).collect();
    let differences = old.root.differences(new.root);
    if shrunk.is_empty() || differences.is_empty() || new.root.is_empty() {
        return None;
    }
    let token = format!("patches-{}", digest::short(serde_json::json!([occasion, new.root]).to_string()));
    (instance.annotation(keys::ACCEPT_ROOT_CHANGE) != Some(&token)).then(|| {
        format!(
            "spec.kustomize.patchesFrom: nothing was changed, because the ConfigMap {} is missing, empty or has lost a key, and that would change the root sync: {}. Put its patches back, or accept the change: {}",
            some_of(shrunk),
            some_of(differences),
            accept_command(instance.namespace(), &token),
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::instance::root::pair::tests::pair;

    fn held(
        instance: &Object,
        before: Option<&[&str]>,
        now: &[&str],
        spec: serde_json::Value,
        occasion: &str,
    ) -> Option<String> {
        let keys =
            |keys: &[&str]| PatchKeys::from([("users".into(), keys.iter().map(|key| key.to_string()).collect())]);
        let (old, new) = (pair(json!({}), json!({"path": "a"})), pair(json!({}), spec));
        check(
            instance,
            Patched { root: &old, keys: &before.map(keys).unwrap_or_default() },
            Patched { root: &new, keys: &keys(now) },
            occasion,
        )
    }

    #[test]
    fn only_a_config_map_that_has_shrunk_holds_a_change_of_the_root() {
        let (moved, slower) = (json!({"path": "b"}), json!({"path": "a", "interval": "1h"}));
        for (before, now, spec, expected) in [
            (Some(&["a"][..]), &[][..], &moved, true),
            (Some(&["a", "b"]), &["b"], &moved, true),
            (None, &[], &moved, true),
            (Some(&["a"]), &["a"], &moved, false),
            (Some(&["a"]), &["b"], &moved, false),
            (Some(&[]), &[], &moved, false),
            (None, &["a"], &moved, false),
            (Some(&["a"]), &[], &slower, false),
        ] {
            assert_eq!(
                held(&Object::default(), before, now, spec.clone(), "").is_some(),
                expected,
                "{before:?} {now:?} {spec}"
            );
        }
    }

    #[test]
    fn an_acceptance_covers_one_occasion() {
        let (mut instance, spec) = (Object(json!({})), json!({"path": "b"}));
        let message = held(&instance, None, &[], spec.clone(), "first").unwrap();
        assert!(message.contains("spec.path of Kustomization/n/r"), "{message}");
        instance.set_annotation(keys::ACCEPT_ROOT_CHANGE, message.rsplit('=').next().unwrap());
        assert_eq!(held(&instance, None, &[], spec.clone(), "first"), None);
        assert!(held(&instance, None, &[], spec, "second").is_some());
    }
}
