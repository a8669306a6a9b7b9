//! Strategic merge. Maps merge by key, a null removes, `$patch` deletes or replaces, and a list
//! merges only where [`Shape`] gives it keys.

mod directive;
mod keyed_list;

use flux_operator_manifest::yaml::needs_quotes_to_stay_text;
use serde_json::{Map, Value};

use self::directive::{Conflict, DIRECTIVE, Directive};
use crate::merge_keys::Shape;
use crate::scalars::scalar_text;

/// The merged value, or `None` where the patch removes it.
pub(crate) fn merge(
    base: Option<Value>,
    patch: Option<&Value>,
    shape: Shape,
    keys: Option<&[&str]>,
) -> Result<Option<Value>, Conflict> {
    let Some(patch) = patch else {
        // Lists that the patch does not mention still lose their duplicates.
        return match (base, keys) {
            (Some(Value::Object(base)), _) if shape != Shape::Opaque => merge_fields(base, &Map::new(), shape),
            (Some(Value::Array(base)), Some(keys)) => {
                keyed_list::merge(Some(base), &[], keys, &|old, new| merge(old, new, shape, None))
            }
            (base, _) => Ok(base),
        };
    };
    match (base.filter(|base| !base.is_null()), patch) {
        (_, Value::Null) => Ok(None),
        (Some(Value::Object(base)), Value::Object(patch)) => merge_map(Some(base), patch, shape),
        (None, Value::Object(patch)) => merge_map(None, patch, shape),
        (Some(Value::Array(base)), Value::Array(patch)) => merge_list(Some(base), patch, shape, keys),
        (None, Value::Array(patch)) => merge_list(None, patch, shape, keys),
        (Some(base), patch) if describe(&base) != describe(patch) => {
            Err(Conflict::new(format!("the patch has {} where the object has {}", describe(patch), describe(&base))))
        }
        // Kustomize keeps a scalar's quotes, so `false` over `"true"` is a string.
        (Some(Value::String(base)), patch) if needs_quotes_to_stay_text(&base) => Ok(Some(scalar_text(patch).into())),
        (_, patch) => Ok(Some(patch.clone())),
    }
}

fn merge_map(
    base: Option<Map<String, Value>>,
    patch: &Map<String, Value>,
    shape: Shape,
) -> Result<Option<Value>, Conflict> {
    match patch.get(DIRECTIVE).map_or(Ok(Directive::Merge), Directive::parse)? {
        Directive::Delete => Ok(None),
        Directive::Merge if base.is_some() => merge_fields(base.unwrap_or_default(), patch, shape),
        // A new map is merged with itself, which resolves the nulls and directives inside it.
        _ => merge_fields(patch.clone(), patch, shape),
    }
}

fn merge_fields(
    mut base: Map<String, Value>,
    patch: &Map<String, Value>,
    shape: Shape,
) -> Result<Option<Value>, Conflict> {
    let added = patch.keys().filter(|name| !base.contains_key(*name));
    let names: Vec<String> = base.keys().chain(added).cloned().collect();
    for name in names {
        let old = base.remove(&name);
        if name == DIRECTIVE && patch.contains_key(DIRECTIVE) {
            continue;
        }
        let (shape, keys) = shape.field(&name);
        match merge(old, patch.get(&name), shape, keys) {
            Ok(Some(value)) => drop(base.insert(name, value)),
            Ok(None) => {}
            Err(mut conflict) => {
                conflict.steps.push(name);
                return Err(conflict);
            }
        }
    }
    Ok(Some(Value::Object(base)))
}

fn merge_list(
    base: Option<Vec<Value>>,
    patch: &[Value],
    shape: Shape,
    keys: Option<&[&str]>,
) -> Result<Option<Value>, Conflict> {
    match keys {
        Some(keys) => keyed_list::merge(base, patch, keys, &|old, new| merge(old, new, shape, None)),
        None => Ok(Some(patch.into())),
    }
}

fn describe(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "a map",
        Value::Array(_) => "a list",
        _ => "a single value",
    }
}
