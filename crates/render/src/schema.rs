//! Checking a value against the schema of a CRD or of a Kubernetes type.
//!
//! JSON Schema crates allow unknown fields, which are the commonest mistake, and know neither
//! quantities nor the defaults that the API server fills in. CEL rules are not checked.

use flux_operator_manifest::Object;
use flux_operator_manifest::quantity;
use flux_operator_manifest::tree::{items, text};
use regex::Regex;
use serde_json::Value;

const QUANTITY: &str = "io.k8s.apimachinery.pkg.api.resource.Quantity";

/// The schema that one of `crds` has for the object's kind and version.
pub(crate) fn of_custom_object<'a>(object: &Object, crds: &'a [Object]) -> Option<&'a Value> {
    let defines =
        |crd: &&Object| crd["spec"]["group"] == object.group() && crd["spec"]["names"]["kind"] == object.kind();
    let version =
        items(&crds.iter().find(defines)?["spec"]["versions"]).iter().find(|own| own["name"] == object.version());
    Some(&version?["schema"]["openAPIV3Schema"])
}

/// Each place that does not fit, as its path and the problem. No value is quoted, because it may be secret.
pub(crate) fn problems(value: &Value, schema: &Value) -> Vec<(String, String)> {
    let mut walk = Walk { root: schema, found: Vec::new() };
    walk.check(value, schema, "");
    walk.found
}

struct Walk<'a> {
    /// What a `$ref` points into.
    root: &'a Value,
    found: Vec<(String, String)>,
}

impl Walk<'_> {
    fn check(&mut self, value: &Value, schema: &Value, path: &str) {
        let target = schema["$ref"].as_str().map(|reference| reference.trim_start_matches('#'));
        let schema = target.and_then(|pointer| self.root.pointer(pointer)).unwrap_or(schema);
        let problem = match value {
            Value::Null => None,
            _ if target.is_some_and(|pointer| pointer.ends_with(QUANTITY)) => {
                quantity(value).is_none().then(|| "it must be a quantity such as 500m or 2Gi".into())
            }
            _ => mismatch(value, schema),
        };
        match (problem, value) {
            (Some(problem), _) => self.found.push((path.into(), problem)),
            (_, Value::Array(list)) => list
                .iter()
                .enumerate()
                .for_each(|(index, item)| self.check(item, &schema["items"], &format!("{path}[{index}]"))),
            (_, Value::Object(_)) => self.check_fields(value, schema, path),
            _ => {}
        }
    }

    fn check_fields(&mut self, value: &Value, schema: &Value, path: &str) {
        let (known, other) = (&schema["properties"], &schema["additionalProperties"]);
        let is_closed = known.is_object() && other.is_null() && schema["x-kubernetes-preserve-unknown-fields"] != true;
        for (name, field) in value.as_object().into_iter().flatten() {
            match known.get(name) {
                None if is_closed => self.found.push((format!("{path}.{name}"), "there is no such field".into())),
                own => self.check(field, own.unwrap_or(other), &format!("{path}.{name}")),
            }
        }
        let is_missing = |name: &&str| value[name].is_null() && known[name]["default"].is_null();
        let missing = items(&schema["required"]).iter().map(text).filter(is_missing);
        self.found.extend(missing.map(|name| (format!("{path}.{name}"), "it is required".into())));
    }
}

fn mismatch(value: &Value, schema: &Value) -> Option<String> {
    let (fits, expected) = match text(&schema["type"]) {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_i64() || value.is_string(), "a number or a string")
        }
        "string" => (value.is_string(), "a string; put the value in quotes"),
        "integer" => (value.is_i64(), "a whole number"),
        "boolean" => (value.is_boolean(), "true or false"),
        "array" => (value.is_array(), "a list"),
        "object" => (value.is_object(), "a map"),
        _ => (true, ""),
    };
    let choices = items(&schema["enum"]);
    let misses = |pattern: &&str| Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(text(value)));
    if !fits {
        Some(format!("it must be {expected}"))
    } else if !choices.is_empty() && !choices.contains(value) {
        Some(format!("it must be one of {}", Vec::from_iter(choices.iter().map(text)).join(", ")))
    } else {
        schema["pattern"]
            .as_str()
            .filter(|_| value.is_string())
            .filter(misses)
            .map(|pattern| format!("it must match {pattern}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_problem_has_its_path() {
        let item = json!({"type": "object", "required": ["name", "mode"], "properties": {"name": {"type": "string", "pattern": "^a"}, "mode": {"enum": ["x"], "default": "x"}}});
        let schema = json!({"properties": {"list": {"type": "array", "items": item}, "open": {"type": "object"}}});
        for (value, expected) in [
            (json!({"list": [{"name": "a"}], "open": {"any": 1}}), None),
            (json!({"lsit": []}), Some(".lsit: there is no such field")),
            (json!({"list": {}}), Some(".list: it must be a list")),
            (json!({"list": [{}]}), Some(".list[0].name: it is required")),
            (json!({"list": [{"name": "b"}]}), Some(".list[0].name: it must match ^a")),
            (json!({"list": [{"name": "a", "mode": "y"}]}), Some(".list[0].mode: it must be one of x")),
        ] {
            let found =
                Vec::from_iter(problems(&value, &schema).iter().map(|(path, problem)| format!("{path}: {problem}")));
            assert_eq!(found, Vec::from_iter(expected), "{value}");
        }
    }
}
