//! Fields that a built-in kind does not have. Server-side apply refuses them, and ControlPlane's operator drops them.

use serde_json::Value;

const COMPLAINT: &str = ": field not declared in schema";

/// The paths that a refusal names, with no list's keys or indexes, as in `.spec.containers.imagee`.
pub fn named_in(refusal: &str) -> Vec<String> {
    let path = |line: &str| {
        let line = line.strip_suffix(COMPLAINT)?;
        let mut parts = line.rsplit_once("): ").map_or(line, |(_, path)| path).trim().split('[');
        let start = parts.next()?.to_owned();
        Some(parts.fold(start, |path, part| path + part.rsplit_once(']').map_or("", |(_, rest)| rest)))
    };
    refusal.lines().filter_map(path).collect()
}

/// Removes the field from every item of each list on the way. Returns whether it was there.
pub fn remove(value: &mut Value, path: &str) -> bool {
    let Some(path) = path.strip_prefix('.') else { return false };
    match value {
        Value::Array(list) => {
            list.iter_mut().map(|item| remove(item, &format!(".{path}"))).filter(|was| *was).count() > 0
        }
        Value::Object(map) => {
            map.remove(path).is_some()
                || map
                    .iter_mut()
                    .any(|(key, child)| path.strip_prefix(key.as_str()).is_some_and(|rest| remove(child, rest)))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_named_field_goes_and_nothing_else() {
        let start = "failed to create typed patch object (a/b; apps/v1, Kind=Deployment): ";
        let several = format!("{start}errors:\n  .spec.list[name=\"a.b\"].typo{COMPLAINT}\n  .spec.x.y/z{COMPLAINT}");
        assert_eq!(named_in(&format!("{start}.spec.replicaz{COMPLAINT}")), [".spec.replicaz"]);
        let mut object = json!({"spec": {"list": [{"typo": 1, "name": "a.b"}, {"typo": 2}], "x.y/z": 1, "typo": 3}});
        assert!(named_in(&several).iter().all(|path| remove(&mut object, path)));
        assert_eq!(object, json!({"spec": {"list": [{"name": "a.b"}, {}], "typo": 3}}));
    }
}
