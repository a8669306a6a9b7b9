//! A set of rights, and the RBAC rules that grant exactly those.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use flux_operator_manifest::tree::{self, items, text};
use serde_json::{Value, json};

/// Where a right holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// In every namespace, and for objects that have none.
    Cluster,
    /// In the operator's own namespace.
    Namespace,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Right {
    pub scope: Scope,
    pub group: String,
    /// With any subresource, as in `pods/log`.
    pub resource: String,
    pub verb: &'static str,
    /// Empty for every object.
    pub name: String,
}

impl Right {
    pub fn is_granted_by(&self, rule: &Value) -> bool {
        let has = |list: &str, own: &str| items(&rule[list]).iter().any(|one| one == own || one == "*");
        let names = items(&rule["resourceNames"]);
        has("apiGroups", &self.group)
            && has("resources", &self.resource)
            && has("verbs", self.verb)
            && (names.is_empty() || names.iter().any(|name| *name == self.name))
    }

    fn implies(&self, other: &Self) -> bool {
        (self.verb, &self.group) == (other.verb, &other.group)
            && self.scope <= other.scope
            && (self.resource == "*" || self.resource == other.resource)
            && (self.name.is_empty() || self.name == other.name)
    }
}

/// Verbs on resources, each for one name or for all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights(pub(super) BTreeSet<Right>);

impl Rights {
    /// `resource` is `plural.group`, or `plural/subresource.group`. An empty `name` means every object.
    pub(super) fn add(&mut self, scope: Scope, verbs: &[&'static str], resource: &str, name: &str) {
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let right = |verb: &&'static str| Right {
            scope,
            group: group.into(),
            resource: resource.into(),
            verb,
            name: name.into(),
        };
        self.0.extend(verbs.iter().map(right));
    }

    /// The rights of both.
    pub fn and(mut self, mut other: Self) -> Self {
        self.0.append(&mut other.0);
        self
    }

    /// Whether there is no right.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rules of a ClusterRole or of a Role. None repeats what another grants.
    pub fn rules(&self, scope: Scope) -> Vec<Value> {
        let is_implied = |right: &Right| self.0.iter().any(|other| other != right && other.implies(right));
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for right in self.0.iter().filter(|right| right.scope == scope && !is_implied(right)) {
            names.entry((&right.group, &right.resource, right.verb)).or_default().push(&right.name);
        }
        let mut verbs = BTreeMap::<_, Vec<_>>::new();
        for ((group, resource, verb), names) in names {
            verbs.entry((group, resource, names)).or_default().push(verb);
        }
        let mut resources = BTreeMap::<_, Vec<_>>::new();
        for ((group, resource, names), verbs) in verbs {
            resources.entry((group, names, verbs)).or_default().push(resource);
        }
        let rule = |((group, names, verbs), resources): ((_, Vec<&String>, _), _)| {
            let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
            if names.iter().any(|name| !name.is_empty()) {
                tree::set(&mut rule, &[], "resourceNames", json!(names));
            }
            rule
        };
        resources.into_iter().map(rule).collect()
    }
}

/// As in `list, watch on nodes, cluster-wide; get on secrets named a`.
impl fmt::Display for Rights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (scope, place) in [(Scope::Cluster, ", cluster-wide"), (Scope::Namespace, "")] {
            for rule in self.rules(scope) {
                let list = |field: &str, end: &str| {
                    Vec::from_iter(items(&rule[field]).iter().map(|one| format!("{}{end}", text(one)))).join(", ")
                };
                let group = format!(".{}", text(&rule["apiGroups"][0]));
                let names = Some(list("resourceNames", "")).filter(|names| !names.is_empty());
                let names = names.map(|names| format!(" named {names}")).unwrap_or_default();
                parts.push(format!(
                    "{} on {}{names}{place}",
                    list("verbs", ""),
                    list("resources", group.trim_end_matches('.'))
                ));
            }
        }
        f.write_str(&parts.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_merged_and_nothing_is_granted_twice() {
        let mut rights = Rights::default();
        rights.add(Scope::Cluster, &["get"], "*.g.io", "");
        rights.add(Scope::Namespace, &["get", "create"], "things.g.io", "");
        for name in ["a", "b"] {
            rights.add(Scope::Namespace, &["get", "patch"], "secrets", name);
            rights.add(Scope::Namespace, &["list"], "pods", name);
        }
        ["pods", "services"].iter().for_each(|resource| rights.add(Scope::Namespace, &["list"], resource, ""));
        let expected = "get on *.g.io, cluster-wide; list on pods, services; get, patch on secrets named a, b; create on things.g.io";
        assert_eq!(rights.to_string(), expected);
        let rules = [Scope::Cluster, Scope::Namespace].map(|scope| rights.rules(scope)).concat();
        assert!(rights.0.iter().all(|right| rules.iter().any(|rule| right.is_granted_by(rule))));
    }

    #[test]
    fn a_rule_with_names_grants_nothing_for_other_objects_or_for_all() {
        let rule = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"], "resourceNames": ["a"]});
        for (resource, name, expected) in
            [("secrets", "a", true), ("secrets", "b", false), ("secrets", "", false), ("*", "a", false)]
        {
            let right = Right {
                scope: Scope::Cluster,
                group: String::new(),
                resource: resource.into(),
                verb: "get",
                name: name.into(),
            };
            assert_eq!(right.is_granted_by(&rule), expected, "{resource} {name}");
        }
    }
}
