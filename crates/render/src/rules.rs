//! Comparing RBAC rules by what they allow, however they are grouped.

use flux_operator_manifest::tree::{items, text};
use serde_json::{Value, json};

/// The rule that lets the controllers create a token for any ServiceAccount.
pub fn token_rule() -> Value {
    json!({"apiGroups": [""], "resources": ["serviceaccounts/token"], "verbs": ["create"]})
}

/// Whether a rule is about creating tokens, and nothing else.
pub fn is_token_rule(rule: &Value) -> bool {
    rule["resources"] == token_rule()["resources"]
}

/// Whether `rules` together allow all that `rule` does.
pub fn allow(rules: &[Value], rule: &Value) -> bool {
    let lists =
        |other: &Value, field: &str, word: &Value| items(&other[field]).iter().any(|own| own == word || own == "*");
    let has_names = |other: &Value| match (items(&other["resourceNames"]), items(&rule["resourceNames"])) {
        ([], _) => true,
        (allowed, wanted) => !wanted.is_empty() && wanted.iter().all(|name| allowed.contains(name)),
    };
    items(&rule["verbs"]).iter().all(|verb| {
        let with_verb = || rules.iter().filter(|other| lists(other, "verbs", verb) && has_names(other));
        let has_group = |group| {
            items(&rule["resources"]).iter().all(|resource| {
                with_verb().any(|other| lists(other, "apiGroups", group) && lists(other, "resources", resource))
            })
        };
        let has_url = |url| with_verb().any(|other| lists(other, "nonResourceURLs", url));
        items(&rule["apiGroups"]).iter().all(has_group) && items(&rule["nonResourceURLs"]).iter().all(has_url)
    })
}

/// A rule in words, such as `create on serviceaccounts/token`.
pub fn describe(rule: &Value) -> String {
    let list = |field: &str| Vec::from_iter(items(&rule[field]).iter().map(text)).join(", ");
    let groups = Some(list("apiGroups")).filter(|groups| !groups.is_empty()).map(|groups| format!(" of {groups}"));
    format!("{} on {}{}{}", list("verbs"), list("resources"), list("nonResourceURLs"), groups.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_allowed_by_any_grouping_that_covers_it() {
        let rule = |resources: Value, verbs: Value| json!({"apiGroups": ["a"], "resources": resources, "verbs": verbs});
        let wanted = rule(json!(["x", "y"]), json!(["get", "list"]));
        let mut named = wanted.clone();
        named["resourceNames"] = json!(["one"]);
        for (rules, expected) in [
            (vec![rule(json!(["*"]), json!(["*"]))], true),
            (vec![rule(json!(["x"]), json!(["list", "get"])), rule(json!(["y"]), json!(["*"]))], true),
            (vec![rule(json!(["x", "y"]), json!(["get"]))], false),
            (vec![token_rule()], false),
            (vec![named.clone()], false),
        ] {
            assert_eq!(allow(&rules, &wanted), expected, "{rules:?}");
        }
        assert!(allow(&[wanted], &named));
        assert!(!allow(&[named], &json!({"nonResourceURLs": ["/livez"], "verbs": ["get"]})));
    }
}
