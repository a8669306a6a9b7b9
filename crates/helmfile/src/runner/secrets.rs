//! Finding an artifact's secrets, and masking them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_manifest::url::MASK;
use serde_json::Value;

const ENCRYPTED: &str = "ENC[AES256_GCM,";
/// helmfile's references to Vault, a cloud's store, a Secret and the like.
const REFERENCE: &str = "ref+";
/// The length of the shortest masked value. Shorter ones would match ordinary text.
const SHORTEST: usize = 4;

/// The values to mask, longest first, so that a value that contains another is masked whole.
#[derive(Default)]
pub struct Secrets(BTreeSet<(Reverse<usize>, String)>);

impl Secrets {
    /// Each value of a decrypted file, line by line and in base64.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Object(map) => map.values().for_each(|value| self.add(value)),
            Value::Array(list) => list.iter().for_each(|value| self.add(value)),
            Value::String(text) if text.len() >= SHORTEST => {
                text.lines().map(str::trim).chain([STANDARD.encode(text).as_str()]).for_each(|part| self.insert(part))
            }
            Value::Number(number) => self.insert(&number.to_string()),
            _ => {}
        }
    }

    fn insert(&mut self, secret: &str) {
        self.0.extend((secret.len() >= SHORTEST).then(|| (Reverse(secret.len()), secret.into())));
    }

    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (_, secret)| text.replace(secret, MASK))
    }
}

/// Whether the folder has encrypted values or references to secrets. A run's account may read these through a KMS or
/// a vault.
pub fn may_be_in(folder: &Path) -> bool {
    !files_with(&[ENCRYPTED, REFERENCE], folder).is_empty()
}

pub fn encrypted_files(folder: &Path) -> Vec<PathBuf> {
    files_with(&[ENCRYPTED], folder)
}

fn files_with(signs: &[&str], path: &Path) -> Vec<PathBuf> {
    if let Ok(entries) = std::fs::read_dir(path) {
        return entries.flatten().flat_map(|entry| files_with(signs, &entry.path())).collect();
    }
    let has_sign = std::fs::read_to_string(path).is_ok_and(|text| signs.iter().any(|sign| text.contains(sign)));
    Vec::from_iter(has_sign.then(|| path.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_need_no_key_are_noticed() {
        for (content, is_noticed) in [("a: 1", false), ("a: ref+vault://b", true), ("a: ENC[AES256_GCM,data:]", true)] {
            let root = tempfile::tempdir().unwrap();
            std::fs::create_dir(root.path().join("values")).unwrap();
            std::fs::write(root.path().join("values/a.yaml"), content).unwrap();
            assert_eq!(may_be_in(root.path()), is_noticed, "{content}");
        }
    }

    #[test]
    fn a_secret_that_holds_another_is_masked_whole() {
        let mut secrets = Secrets::default();
        secrets.add(&serde_json::json!({"a": ["hunter", "hunter2 and more"], "b": "on"}));
        assert_eq!(secrets.mask("hunter2 and more, aHVudGVy, on"), "***, ***, on");
    }
}
