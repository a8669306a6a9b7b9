//! The verbs, flags and CRDs of the last release are all still there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::*;

fn print(binary: &Path, arguments: &[String]) -> String {
    process::run(process::command(binary, &std::env::temp_dir()).args(arguments))
}

/// Each verb, hidden ones too, with its flags and its own verbs. A completion script lists them all.
fn words_by_verb(binary: &Path) -> BTreeMap<Vec<String>, BTreeSet<String>> {
    let script = print(binary, &["completion".into(), "bash".into()]);
    let lines: Vec<&str> = script.lines().map(str::trim).collect();
    let entry = |pair: &[&str]| {
        let verb = pair[0].strip_suffix(')')?.replace("helm__subcmd__release", "helm-release");
        let words = pair[1].strip_prefix("opts=\"")?.trim_end_matches('"').split_whitespace().map(String::from);
        Some((verb.split("__subcmd__").skip(2).map(String::from).collect(), words.collect()))
    };
    lines.windows(2).filter_map(entry).collect()
}

/// The defaults and the choices that a help text states, each with its flag.
fn promises(help: &str) -> BTreeSet<String> {
    let (mut flag, mut found) = ("", BTreeSet::new());
    for line in help.lines().map(str::trim) {
        if line.starts_with('-') {
            flag = line.split([' ', '[']).find(|word| word.starts_with("--")).unwrap_or_default();
        }
        for note in line.split('[').filter_map(|rest| rest.split(']').next()?.split_once(": ")) {
            found.extend(note.1.split(", ").map(|value| format!("{flag} {} {value}", note.0)));
        }
    }
    found
}

#[test]
#[ignore = "needs RELEASED_OPERATOR_BIN"]
fn every_verb_flag_and_default_remains() {
    let (old, new) = (level("RELEASED_OPERATOR_BIN"), operator::binary());
    let (released, present) = (words_by_verb(&old), words_by_verb(&new));
    assert!(released[&Vec::new()].contains("--web-server-only"), "hidden flags are not compared");
    for (verb, words) in released.iter().filter(|(verb, _)| !verb.contains(&"help".into())) {
        assert_eq!(words - &present[verb], BTreeSet::new(), "{verb:?}");
        let help = |binary| promises(&print(binary, &[verb.as_slice(), &["--help".into()]].concat()));
        assert_eq!(&help(&old) - &help(&new), BTreeSet::new(), "{verb:?}");
    }
}

/// Fails unless `new` takes all that `old` took, with the same defaults. It may have more fields and choices.
fn assert_extends(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            let is_schema = !path.ends_with(".properties");
            // Whether one CEL rule is looser than another cannot be told from their text.
            let is_compared =
                |key: &str| !is_schema || !["description", "required", "x-kubernetes-validations"].contains(&key);
            for (key, value) in fields.iter().filter(|(key, _)| is_compared(key)) {
                assert_extends(value, &new[key], &format!("{path}.{key}"));
            }
            assert!(
                items(&new["required"]).iter().all(|name| items(&old["required"]).contains(name)),
                "{path}.required"
            );
            for key in ["default", "pattern"].into_iter().filter(|_| is_schema) {
                assert_eq!(old[key], new[key], "{path}.{key}");
            }
        }
        Value::Array(list) if path.ends_with(".versions") => {
            assert_extends(&list[0], &new[0], path.trim_end_matches('s'))
        }
        Value::Array(list) => assert!(list.iter().all(|item| items(new).contains(item)), "{path}: {old} is now {new}"),
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
#[ignore = "needs RELEASED_OPERATOR_BIN"]
fn every_field_of_the_crds_remains() {
    let crds = |binary: &Path| -> Vec<Object> {
        let printed = print(binary, &["install".into(), "--export".into(), "--image=a".into()]);
        let objects = yaml::parse_objects(&printed, Dialect::Kubectl).unwrap();
        objects.into_iter().filter(|object| object.kind() == "CustomResourceDefinition").collect()
    };
    let (released, present) = (crds(&level("RELEASED_OPERATOR_BIN")), crds(&operator::binary()));
    assert_eq!(released.len(), 2);
    for old in released {
        let new = present.iter().find(|new| new.name() == old.name()).unwrap();
        assert_extends(&old["spec"], &new["spec"], old.name());
    }
}
