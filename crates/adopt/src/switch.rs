//! What a switch from another operator would take away.
//!
//! That operator writes under the same field manager, so its objects look like ours. It may also be newer, and
//! render settings whose meaning we cannot know. So every argument, variable and rule counts.

use flux_operator_apply::Comparison;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::rules;
use flux_operator_render::workload::manager;
use serde_json::Value;

use crate::Loss;
use crate::settings::{self, flags};

/// The arguments, variables and rules that a write would remove or change.
pub(crate) fn losses(Comparison { before, after }: &Comparison) -> Vec<Loss> {
    let [old, new] = [before, after].map(|object| manager(object).unwrap_or(&Value::Null));
    let [old_flags, new_flags] = [old, new].map(|container| flags(container, before.namespace()));
    let arguments = old_flags.iter().filter(|flag| !new_flags.contains(flag));
    let variables = items(&old["env"]).iter().filter(|variable| !items(&new["env"]).contains(variable));
    let rules = settings::rules(before).into_iter().filter(|rule| !rules::allow(items(&after["rules"]), rule));
    let mut lost: Vec<String> = arguments
        .map(|(flag, _)| flag.clone())
        .chain(variables.map(|variable| format!(".env.{}", text(&variable["name"]))))
        .chain(rules.map(|rule| format!("the rule {}", rules::describe(&rule))))
        .collect();
    lost.dedup();
    lost.into_iter().map(|setting| Loss { object: before.id().to_string(), setting, harm: None }).collect()
}

/// Whether deleting such an object takes arguments or rules away.
pub(crate) fn holds_settings(id: &ObjectId) -> bool {
    id.is_deployment() || id.group == "rbac.authorization.k8s.io" || id.is("networking.k8s.io", "NetworkPolicy")
}

pub(crate) fn deletion(object: &Object) -> Loss {
    Loss { object: object.id().to_string(), setting: "everything: it would be deleted".into(), harm: None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lost(before: Value, after: Value, releases: [&str; 2]) -> Vec<String> {
        let object = |mut content: Value, release: &str| {
            content["metadata"] = json!({"labels": {"app.kubernetes.io/version": release}});
            Object(content)
        };
        let comparison = Comparison { before: object(before, releases[0]), after: object(after, releases[1]) };
        losses(&comparison).into_iter().map(|loss| loss.setting).collect()
    }

    #[test]
    fn each_argument_variable_and_rule_that_goes_is_named() {
        let pod = |args: Value, env: Value| json!({"spec": {"template": {"spec": {"containers": [{"args": args, "env": env}]}}}});
        let args = |args: Value| pod(args, json!([]));
        let gate = || args(json!(["--feature-gates=ObjectLevelWorkloadIdentity=true"]));
        let token = || json!({"rules": [rules::token_rule()]});
        let (old, new) = (["v2.9.0"; 2], ["v2.10.0"; 2]);
        for (before, after, releases, expected) in [
            (args(json!(["--a", "--b=1"])), args(json!(["--b=1", "--a=true", "--c"])), old, &[][..]),
            (args(json!(["--id=1", "--id=2"])), args(json!(["--id=2"])), old, &["--id"]),
            (pod(json!([]), json!([{"name": "A", "value": "secret"}])), args(json!([])), old, &[".env.A"]),
            (gate(), args(json!([])), old, &["--feature-gates=ObjectLevelWorkloadIdentity"]),
            (token(), json!({"rules": []}), old, &[]),
            (token(), json!({"rules": []}), new, &["the rule create on serviceaccounts/token"]),
        ] {
            assert_eq!(lost(before.clone(), after, releases), expected, "{before}");
        }
    }
}
