//! Taking secrets out of what is shown to a browser or a model. Nothing here does I/O.

use flux_operator_manifest::url::{MASK, without_credentials};
use flux_operator_manifest::{Object, tree};
use serde_json::Value;

const HOOK: &str = "/hook/";
/// Each holds a copy of the whole object.
const COPIES: [&str; 2] = ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"];

/// Masks the credentials in URLs, and the path that lets a caller in at a Receiver.
pub fn text(text: &str) -> String {
    let text = without_credentials(text);
    let mut parts = text.split(HOOK);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |shown, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if part.len() - rest.len() >= 32 {
            format!("{shown}{HOOK}{MASK}{rest}")
        } else {
            format!("{shown}{HOOK}{part}")
        }
    })
}

/// Masks every text as [`text`] does, and the data of a Secret, also of one that another object embeds or patches.
pub fn object(object: &mut Object) {
    tree::remove(object, "/metadata", "managedFields");
    // The operator has found a root cause with its own rights, so it may name what the reader cannot see.
    for message in tree::items_mut(object, "/status/conditions").iter_mut().filter_map(|one| one.get_mut("message")) {
        *message = tree::text(message).split(flux_operator_diagnosis::CAUSE).next().into();
    }
    // Some controllers keep a token in an annotation of its Secret.
    if object.id().is("", "Secret") {
        let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        annotations.into_iter().flat_map(|all| all.values_mut()).for_each(|annotation| *annotation = MASK.into());
    }
    value(object);
}

/// As [`text`], for one that may hold manifests, such as a template or a chart's values.
pub fn manifests(manifests: &str) -> String {
    let document = |document: &str| match () {
        () if names(document, "Secret") => without(document, &["data", "stringData"]),
        () if names(document, "Provider") => without(document, &["address"]),
        () => document.into(),
    };
    Vec::from_iter(text(manifests).split("\n---").map(document)).join("\n---")
}

fn value(any: &mut Value) {
    let is = |kind: &str| any["kind"] == kind;
    // The address of a chat's webhook is its credential.
    let is_provider =
        is("Provider") && tree::text(&any["apiVersion"]).starts_with(flux_operator_flux::group::NOTIFICATION);
    let (is_secret, patches_secret) =
        (is("Secret"), ["Secret", "Provider"].contains(&tree::text(&any["target"]["kind"])));
    match any {
        Value::String(own) if ["://", HOOK, "Secret"].iter().any(|sign| own.contains(sign)) => *own = manifests(own),
        Value::Array(items) => items.iter_mut().for_each(value),
        Value::Object(fields) => {
            COPIES.iter().for_each(|key| drop(fields.remove(*key)));
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("data" | "stringData", Value::Object(data)) if is_secret => {
                        data.values_mut().for_each(|one| *one = MASK.into())
                    }
                    ("data" | "stringData", data) if is_secret => *data = MASK.into(),
                    ("patch", patch) if patches_secret => *patch = MASK.into(),
                    ("spec", spec) if is_provider => {
                        spec.get_mut("address").into_iter().for_each(|address| *address = MASK.into());
                        value(spec)
                    }
                    (_, other) => value(other),
                }
            }
        }
        _ => {}
    }
}

/// Each place where a text has this key, in YAML or in JSON, as the index after its colon.
fn keys<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(key).filter_map(move |(start, _)| {
        let rest = text[start + key.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
        (!text[..start].ends_with(char::is_alphanumeric)).then_some(text.len() - rest.len())
    })
}

fn names(document: &str, wanted: &str) -> bool {
    keys(document, "kind").any(|end| {
        let kind = document[end..].trim_start().trim_start_matches(['"', '\'']);
        kind.strip_prefix(wanted).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    })
}

/// A template or a patch is text that may not parse as YAML, so a Secret's data is found by its indentation.
fn without(document: &str, masked: &[&str]) -> String {
    let (mut shown, mut masked_below) = (Vec::new(), None);
    for line in document.split('\n') {
        let (indent, content) = (line.len() - line.trim_start().len(), line.trim_start());
        let is_aside = content.is_empty() || ["<<", "{{", "#"].iter().any(|start| content.starts_with(start));
        if masked_below.is_some_and(|depth| indent > depth || is_aside) {
            continue;
        }
        let end = masked.iter().flat_map(|key| keys(line, key)).min();
        masked_below = end.map(|_| line.len() - line.trim_start_matches([' ', '-']).len());
        shown.push(end.map_or(line.into(), |end| format!("{} {MASK}", &line[..end])));
        // Between braces the indentation says nothing of where the data ends.
        if end.is_some() && line.contains('{') {
            break;
        }
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn annotations_of_secrets_addresses_of_providers_and_root_causes_are_masked() {
        let provider = "kind: Provider\nspec:\n  address: https://chat.test/hidden\n  type: kept";
        for any in [
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": {"kept": "hidden"}}}),
            json!({"spec": {"resourcesTemplate": provider}}),
            json!({"patches": [{"target": {"kind": "Provider", "name": "kept"}, "patch": "value: hidden"}]}),
            json!({"status": {"conditions": [{"message": "kept\nRoot cause: hidden"}]}}),
        ] {
            let mut any = Object(any);
            object(&mut any);
            assert!(any.to_string().contains("kept") && !any.to_string().contains("hidden"), "{}", *any);
        }
    }

    #[test]
    fn no_kind_of_secret_is_left() {
        let template = "kind: Secret\nstringData:\n  a: |\n    hidden\n\n  b: hidden\ntype: kept\n---\nkind: ConfigMap\ndata:\n  a: kept";
        let mut any = Object(json!({
            "metadata": {"annotations": {COPIES[0]: "hidden"}},
            "spec": {"url": "https://u:hidden@kept.test/a?t=hidden", "resources": [{"kind": "Secret", "data": {"kept": "hidden"}}], "template": template},
            "status": {"message": format!("Receiver initialized for path: /hook/{}, kept", "beef".repeat(16))},
        }));
        object(&mut any);
        let shown = any.to_string();
        assert_eq!(
            (shown.contains("hidden"), shown.contains("beef"), shown.matches("kept").count()),
            (false, false, 5),
            "{shown}"
        );
    }

    #[test]
    fn a_secret_is_found_however_it_is_written() {
        let provider = json!({"apiVersion": "notification.toolkit.fluxcd.io/v1", "kind": "Provider", "spec": {"type": "kept", "address": "https://a.test/hidden"}});
        for spec in [
            json!("kind: \"Secret\"\ndata:\n# a note\n  a: hidden\ntype: kept"),
            json!("{kind: Secret, metadata: {name: kept}, stringData: {a: hidden,\nb: hidden}}"),
            json!(r#"{"type":"kept","data":{"a":"hidden"},"kind":"Secret"}"#),
            json!("items:\n- data:\n    a: hidden\n  kind: Secret\n  type: kept"),
            json!("kind:  Secret\r\nstringData :\r\n  é: hidden\r\ntype: kept"),
            json!("kind: SecretStore\ndata: kept"),
            json!({"kind": "Secret", "type": "kept", "data": "hidden", "metadata": {"annotations": {COPIES[0]: "hidden"}}}),
            json!({"target": {"kind": "Secret", "name": "kept"}, "patch": "- {op: add, path: /data/a, value: hidden}"}),
            provider,
        ] {
            let mut any = Object(json!({"spec": [spec]}));
            object(&mut any);
            assert!(!any.to_string().contains("hidden") && any.to_string().contains("kept"), "{}", *any);
        }
    }
}
