//! Keeping secrets out of a preview, which ends up in CI logs and pull requests.

use flux_operator_apply::changes::Change;
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::url::{MASK, without_credentials};
use serde_json::Value;

/// The words that mark a variable or a flag as secret when they are part of its name.
const SECRET_WORDS: [&str; 5] = ["SECRET", "PASSWORD", "TOKEN", "KEY", "CREDENTIAL"];

pub fn mask(id: &ObjectId, change: &mut Change) {
    let path = &change.path;
    let variable = path.rsplit_once(".env[").and_then(|(_, rest)| rest.strip_suffix("].value"));
    let variable = variable.or(path.strip_prefix(".spec.postBuild.substitute."));
    let is_hidden = (id.is("", "Secret") && !path.starts_with(".metadata."))
        // It is a copy of the whole object.
        || path.ends_with("/last-applied-configuration")
        || variable.is_some_and(is_secret);
    for value in [&mut change.before, &mut change.after].into_iter().filter(|value| !value.is_null()) {
        if is_hidden {
            *value = MASK.into()
        } else if !id.is_crd() {
            mask_within(value)
        }
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_ascii_uppercase().contains(word))
}

fn mask_within(value: &mut Value) {
    match value {
        Value::String(text) => {
            let flag =
                text.split_once('=').map(|(flag, _)| flag).filter(|flag| flag.starts_with("--") && is_secret(flag));
            *text = flag.map_or_else(|| without_credentials(text), |flag| format!("{flag}={MASK}"));
        }
        Value::Array(list) => list.iter_mut().for_each(mask_within),
        Value::Object(map) => {
            if map.get("name").is_some_and(|name| is_secret(text(name))) {
                map.entry("value").and_modify(|value| *value = MASK.into());
            }
            map.values_mut().for_each(mask_within);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_masked_wherever_they_stand() {
        for (kind, path, value, shown) in [
            ("Secret", ".data.a", json!("aGk="), json!(MASK)),
            ("Secret", ".metadata.labels.a", json!("b"), json!("b")),
            ("Deployment", ".env[AWS_SECRET_ACCESS_KEY].value", json!("s"), json!(MASK)),
            (
                "Deployment",
                ".env",
                json!([{"name": "vault_token", "value": "s"}]),
                json!([{"name": "vault_token", "value": MASK}]),
            ),
            ("Deployment", ".args", json!(["--proxy=http://u:p@ss@h/a@b"]), json!(["--proxy=http://***@h/a@b"])),
            ("Deployment", ".args", json!(["--token=s"]), json!(["--token=***"])),
            ("Kustomization", ".spec.postBuild.substitute.DB_PASSWORD", json!("s"), json!(MASK)),
            ("GitRepository", ".spec.url", json!("ssh://git@h/a"), json!("ssh://git@h/a")),
        ] {
            let mut change = Change { path: path.into(), before: value, after: Value::Null };
            mask(&ObjectId::new("", kind, "n", "a"), &mut change);
            assert_eq!((change.before, change.after), (shown, Value::Null), "{path}");
        }
    }
}
