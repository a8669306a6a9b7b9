//! The field reference, `docs/fields.md`, from the schemas of the CRDs.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

const OPENING: &str = "\
<!-- Generated from the Rust types; do not edit. `UPDATE_CRDS=1 hack/test crds` rewrites it. -->

# Fields

This page lists every field of the operator's five kinds. A cluster that has the CRDs gives you the same text:

```sh
kubectl explain fluxinstance.spec.sync
```

In a field's name, `[]` stands for each item of a list, and `*` for each entry of a map. A field that is marked as
required is required only if the section that holds it is there. The guides have examples, and define the terms:
[FluxInstance](fluxinstance.md), [FluxReport](monitoring.md#fluxreport), [ResourceSet](resourcesets.md),
[ResourceSetInputProvider](input-providers.md) and [Helmfile](helmfile.md).
";

pub fn page(crds: &[Object]) -> String {
    crds.iter().fold(OPENING.to_owned(), |page, crd| page + &kind(crd))
}

fn kind(crd: &Object) -> String {
    let (name, version) = (text(&crd["spec"]["names"]["kind"]), &crd["spec"]["versions"][0]);
    let api_version = format!("{}/{}", text(&crd["spec"]["group"]), text(&version["name"]));
    let mut section = format!("\n## {name}\n\nIts `apiVersion` is `{api_version}`.\n");
    for part in ["spec", "status"] {
        let schema = &version["schema"]["openAPIV3Schema"]["properties"][part];
        // A long section gets a table of its own, which keeps the names short and gives it an anchor.
        let (long, short): (Vec<_>, Vec<_>) =
            fields(schema).partition(|(field, _)| part == "spec" && rows(schema, field, "").len() > 6);
        let mut own = Vec::from_iter(short.iter().flat_map(|(field, _)| rows(schema, field, "")));
        own.extend(long.iter().map(|(field, _)| row(schema, field, "")));
        own.sort();
        section += &table(&format!("{name} {part}"), schema, &own);
        for (field, whole) in long {
            let (inner, suffix) = element(whole);
            let below = Vec::from_iter(fields(inner).flat_map(|(field, _)| rows(inner, field, "")));
            section += &table(&format!("{name} `{part}.{field}{suffix}`"), whole, &below);
        }
    }
    section
}

fn table(title: &str, schema: &Value, rows: &[String]) -> String {
    let (about, rows) = (escape(text(&schema["description"])), rows.concat());
    let mut table =
        format!("\n### {title}\n\n{about}\n\n| Field | Type | Default | Description |\n|---|---|---|---|\n{rows}");
    // A provider's rules repeat their message for each group of types.
    let mut rules = Vec::new();
    for rule in items(&element(schema).0["x-kubernetes-validations"]) {
        let line = format!("- {}\n", escape(text(&rule["message"])));
        if !rules.contains(&line) {
            rules.push(line);
        }
    }
    if !rules.is_empty() {
        table +=
            &format!("\nThe API server refuses a wrong combination with one of these messages:\n\n{}", rules.concat());
    }
    table
}

fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The schema that has the fields, and how a name shows the list or the map around it.
fn element(schema: &Value) -> (&Value, &'static str) {
    match (schema.get("items"), schema.get("additionalProperties").filter(|entry| entry.is_object())) {
        (Some(item), _) => (item, "[]"),
        (_, Some(entry)) => (entry, ".*"),
        _ => (schema, ""),
    }
}

/// The row of a field, and those of all the fields inside it.
fn rows(parent: &Value, name: &str, prefix: &str) -> Vec<String> {
    let (inner, suffix) = element(&parent["properties"][name]);
    let below = fields(inner).flat_map(|(field, _)| rows(inner, field, &format!("{prefix}{name}{suffix}.")));
    [row(parent, name, prefix)].into_iter().chain(below).collect()
}

fn row(parent: &Value, name: &str, prefix: &str) -> String {
    let field = &parent["properties"][name];
    let default = match &field["default"] {
        Value::Null if items(&parent["required"]).iter().any(|required| required == name) => "required".into(),
        // An object's default is made of its fields' defaults, which have their own rows.
        Value::Null | Value::Object(_) => String::new(),
        Value::String(word) if !word.is_empty() => format!("`{word}`"),
        other => format!("`{other}`"),
    };
    let choices = Vec::from_iter(items(&element(field).0["enum"]).iter().map(|choice| format!("`{}`", text(choice))));
    let choices = if choices.is_empty() { String::new() } else { format!(" Values: {}.", choices.join(", ")) };
    let about = escape(text(&field["description"]));
    format!("| `{prefix}{name}` | {} | {default} | {about}{choices} |\n", type_of(field))
}

fn type_of(schema: &Value) -> String {
    match element(schema) {
        (item, "[]") => format!("list of {}", type_of(item)),
        (entry, ".*") => format!("map of {}", type_of(entry)),
        _ if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        _ => schema["type"].as_str().unwrap_or("any").into(),
    }
}

/// Descriptions are plain text, in which these signs must not turn into markup.
fn escape(plain: &str) -> String {
    ["|", "<", "*", "$"].iter().fold(plain.to_owned(), |escaped, sign| escaped.replace(sign, &format!("\\{sign}")))
}
