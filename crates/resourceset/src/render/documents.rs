//! Reading what a template has printed, as kubectl would.

use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};
use flux_operator_template::Environment;
use serde_json::Value;

/// The objects of a text. No error quotes a value, which may be a Secret's.
pub(super) fn read(text: &str, environment: &Environment) -> Result<Vec<Object>, String> {
    let mut objects = Vec::new();
    for (index, document) in split(text).into_iter().enumerate() {
        read_one(document, environment, &mut objects).map_err(|problem| match index {
            0 => format!("what it prints: {problem}"),
            _ => format!("what it prints after separator {index}: {problem}"),
        })?;
    }
    Ok(objects)
}

/// kubectl cuts at these lines before it parses anything.
fn split(text: &str) -> Vec<&str> {
    let (mut documents, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if line.strip_prefix("---").map(str::trim).is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) {
            documents.push(&text[start..end]);
            start = end + line.len();
        }
        end += line.len();
    }
    documents.push(&text[start..]);
    documents
}

fn read_one(text: &str, environment: &Environment, objects: &mut Vec<Object>) -> Result<(), String> {
    let json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let documents =
        json.or_else(|_| yaml::parse_leniently(text, Dialect::Kubectl)).map_err(|error| error.to_string())?;
    for mut document in documents.into_iter().filter(|document| !document.is_null()) {
        let count = document["items"].as_array().map(Vec::len);
        let pointers =
            count.map_or(vec![String::new()], |count| (0..count).map(|index| format!("/items/{index}")).collect());
        let (original, written) = (document.clone(), std::cell::OnceCell::new());
        for pointer in pointers {
            let mut object = Object(document.pointer_mut(&pointer).map(Value::take).unwrap_or_default());
            restore_text(&mut object, |path| {
                let written = written.get_or_init(|| yaml::as_written(text, &original)).as_ref()?;
                Some(path.iter().fold(written.pointer(&pointer)?, |value, key| &value[key]).clone())
            })?;
            environment.restore(&mut object);
            if !object.id().is("kustomize.config.k8s.io", "Kustomization") {
                object.validate().map_err(|error| error.to_string())?;
                objects.push(object);
            }
        }
    }
    Ok(())
}

/// Makes a name, a label or an annotation that reads as a number or a boolean the string that was printed.
fn restore_text(object: &mut Object, as_written: impl Fn(&[&str]) -> Option<Value>) -> Result<(), String> {
    let restore = |value: &mut Value, path: &[&str]| {
        if value.is_number() || value.is_boolean() {
            *value = as_written(path).filter(Value::is_string).unwrap_or_else(|| value.to_string().into());
        }
        let is_text = value.is_string() || value.is_null();
        is_text.then_some(()).ok_or_else(|| format!("{} must be a string", path.join(".")))
    };
    if !object["metadata"].is_object() {
        return Ok(());
    }
    for (field, value) in tree::map_at(object, &["metadata"]) {
        match (field.as_str(), value) {
            ("name" | "namespace", value) => restore(value, &["metadata", field])?,
            ("labels" | "annotations", Value::Object(entries)) => {
                for (key, value) in entries {
                    restore(value, &["metadata", field, key])?;
                    *value = tree::text(value).into();
                }
            }
            ("labels" | "annotations", value) if !value.is_null() => {
                return Err(format!("metadata.{field} must be a map"));
            }
            _ => {}
        }
    }
    Ok(())
}
