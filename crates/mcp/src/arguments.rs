//! A tool's parameters. One table gives both the schema and the check, so that the two cannot differ.

use anyhow::{bail, ensure};
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
use flux_operator_manifest::tree::text;
use serde_json::{Map, Value, json};

pub struct Parameter {
    name: &'static str,
    shape: Shape,
    description: &'static str,
    is_required: bool,
}

pub const fn required(name: &'static str, shape: Shape, description: &'static str) -> Parameter {
    Parameter { name, shape, description, is_required: true }
}

pub const fn optional(name: &'static str, shape: Shape, description: &'static str) -> Parameter {
    Parameter { name, shape, description, is_required: false }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Name,
    /// The name of a namespace or a container.
    Label,
    Kind,
    ApiVersion,
    Labels,
    Count,
    Flag,
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Text, Value::String(_)) | (Self::Flag, Value::Bool(_)) => true,
            // The names of roles follow no DNS rule. A name enters a path or a field selector.
            (Self::Name, Value::String(name)) => {
                let is_special = |c: char| c.is_control() || "/%,=\\".contains(c);
                name.len() <= 253 && !matches!(&**name, "." | "..") && !name.contains(is_special)
            }
            (Self::Label, Value::String(name)) => is_dns_label(name),
            (Self::Kind, Value::String(kind)) => is_dns_subdomain(&kind.to_ascii_lowercase()),
            (Self::ApiVersion, Value::String(both)) => match both.split_once('/') {
                Some((group, version)) => is_dns_subdomain(group) && is_dns_label(version),
                None => is_dns_label(both),
            },
            (Self::Labels, Value::Object(labels)) => {
                labels.iter().all(|(key, value)| is_label_key(key) && value.as_str().is_some_and(is_label_value))
            }
            // JSON Schema counts 5.0 as an integer.
            (Self::Count, Value::Number(count)) => count.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0),
            _ => false,
        }
    }

    fn expected(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Name => "a string that is one object's name, with none of / % , = \\",
            Self::Label => "a string of at most 63 lower-case letters, digits and inner dashes",
            Self::Kind => "a string that is a kind, such as HelmRelease",
            Self::ApiVersion => "a string such as v1 or apps/v1",
            Self::Labels => r#"an object of labels and their values, such as {"app": "web"}"#,
            Self::Count => "a whole number that is not negative",
            Self::Flag => "true or false",
        }
    }
}

pub fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let property = |parameter: &Parameter| {
        let mut property = match parameter.shape {
            Shape::Labels => json!({"type": "object", "additionalProperties": {"type": "string"}}),
            Shape::Count => json!({"type": "integer", "minimum": 0}),
            Shape::Flag => json!({"type": "boolean"}),
            _ => json!({"type": "string"}),
        };
        property["description"] = parameter.description.into();
        (parameter.name, property)
    };
    Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), parameters.iter().map(property).collect()),
        ("required".into(), parameters.iter().filter(|one| one.is_required).map(|one| one.name).collect()),
        ("additionalProperties".into(), false.into()),
    ])
}

/// The arguments of a call, all of which fit their parameters.
pub struct Arguments(Value);

impl Arguments {
    /// The error names every argument that is wrong, and quotes no value.
    pub fn check(parameters: &[Parameter], mut given: Map<String, Value>) -> anyhow::Result<Self> {
        // Models often fill the arguments that they do not need with null or an empty string.
        given.retain(|_, value| !value.is_null() && value != "");
        let mut faults =
            Vec::from_iter(parameters.iter().filter_map(|Parameter { name, shape, is_required, .. }| {
                match given.get(*name) {
                    None if *is_required => Some(format!("{name} is missing")),
                    Some(value) if !shape.fits(value) => Some(format!("{name} must be {}", shape.expected())),
                    _ => None,
                }
            }));
        // A misspelt namespace would otherwise widen a call to the whole cluster.
        let known = Vec::from_iter(parameters.iter().map(|parameter| parameter.name));
        for name in given.keys().filter(|name| !known.contains(&name.as_str())) {
            let takes = if known.is_empty() { "none".into() } else { known.join(", ") };
            faults.push(format!("{name:?} is not an argument of this tool, which takes {takes}"));
        }
        ensure!(faults.is_empty(), faults.join("; "));
        Ok(Self(given.into()))
    }

    /// It is empty if it was left out.
    pub fn text(&self, name: &str) -> &str {
        text(&self.0[name])
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0[name] == true
    }

    /// Zero counts as left out, as it does for the API server.
    pub fn limit(&self) -> Option<usize> {
        self.0["limit"].as_f64().map(|limit| limit as usize).filter(|limit| *limit > 0)
    }

    pub fn selector(&self) -> String {
        let labels = self.0["selector"].as_object().into_iter().flatten();
        Vec::from_iter(labels.map(|(key, value)| format!("{key}={}", text(value)))).join(",")
    }

    pub fn group_and_version(&self) -> (&str, &str) {
        let both = self.text("apiVersion");
        both.split_once('/').unwrap_or(("", both))
    }

    /// The kind and the name of an object, if the call is about one.
    pub fn subject(&self) -> anyhow::Result<Option<(&str, &str)>> {
        match (self.text("kind"), self.text("name")) {
            ("", "") => Ok(None),
            ("", _) => bail!("kind is missing, which name needs"),
            (_, "") => bail!("name is missing, which kind needs"),
            both => Ok(Some(both)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_safe_in_a_path_or_a_selector_fits() {
        for (shape, good, bad) in [
            (
                Shape::Name,
                json!(["web.v2", "system:aggregate-to-view"]),
                json!([".", "..", "a/log", "a%2f", "a,b=c", 1]),
            ),
            (Shape::Label, json!(["shop", "1"]), json!(["..", "a/b", "Shop", "a".repeat(64), ["shop"]])),
            (Shape::Kind, json!(["HelmRelease", "ks", "certificates.cert-manager.io"]), json!(["pods/log", "a,b"])),
            (Shape::ApiVersion, json!(["v1", "a.test/v1beta2"]), json!(["..", "../v1", "/v1", "a/", "a/v1/secrets"])),
            (Shape::Labels, json!([{}, {"a.test/b": ""}]), json!(["a=b", {"a": 1}, {"a": "b,c"}, {"a!": "b"}])),
            (Shape::Count, json!([0, 5.0, 1e30]), json!([-1, 1.5, "5"])),
            (Shape::Flag, json!([false]), json!(["true", 1])),
        ] {
            for (values, fits) in [(good, true), (bad, false)] {
                values.as_array().unwrap().iter().for_each(|value| assert_eq!(shape.fits(value), fits, "{value}"));
            }
        }
    }
}
