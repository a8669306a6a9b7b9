//! Kustomize keeps a scalar's text until the very end, and in a few places that shows.

use flux_operator_manifest::tree;
use flux_operator_manifest::yaml::{self, Dialect};
use serde_json::Value;

/// A private-use character that flags a string of our own making.
const MARK: char = '\u{e000}';

/// Kustomize trims a patch, so a block scalar at its end has no last line break. Our parser would
/// supply one; a mark at the very end shows which string that is.
pub(crate) fn parse_trimmed(text: &str, dialect: Dialect) -> Result<Vec<Value>, yaml::Error> {
    let end = format!("{MARK}\n");
    let mut marked = yaml::parse(&format!("{text}{end}"), dialect).unwrap_or_default();
    let mut is_found = false;
    for document in &mut marked {
        each_string(document, &mut |value| {
            if let Some(text) = tree::text(value).strip_suffix(&end) {
                (*value, is_found) = (text.into(), true);
            }
        });
    }
    if is_found { Ok(marked) } else { yaml::parse(text, dialect) }
}

/// Replaces each number or boolean that is not written the usual way by its marked text.
pub(crate) fn keep_spelling(value: &mut Value, written: &Value) {
    match value {
        Value::Object(map) => map.iter_mut().for_each(|(key, child)| keep_spelling(child, &written[key])),
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(index, child)| keep_spelling(child, &written[index]))
        }
        Value::Number(_) | Value::Bool(_) => {
            if let Some(written) = written.as_str().filter(|written| *written != scalar_text(value)) {
                *value = format!("{MARK}{written}").into();
            }
        }
        _ => {}
    }
}

/// Gives the scalars that are still marked their types back.
pub(crate) fn drop_spelling(root: &mut Value) {
    each_string(root, &mut |value| {
        let typed =
            tree::text(value).strip_prefix(MARK).and_then(|text| yaml::parse(text, Dialect::Kustomize).ok()?.pop());
        if let Some(typed) = typed.filter(|typed| typed.is_number() || typed.is_boolean()) {
            *value = typed;
        }
    });
}

/// A scalar as it was written; nothing for a map or a list.
pub(crate) fn scalar_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim_start_matches(MARK).to_owned(),
        Value::Object(_) | Value::Array(_) => String::new(),
        other => other.to_string(),
    }
}

/// Whether the text is not empty, and is not a marked number or boolean.
pub(crate) fn is_plain_word(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(MARK)
}

fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::String(_) => visit(value),
        Value::Array(list) => list.iter_mut().for_each(|child| each_string(child, visit)),
        Value::Object(map) => map.values_mut().for_each(|child| each_string(child, visit)),
        _ => {}
    }
}
