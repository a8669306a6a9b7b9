//! What the controllers share: RBAC, the quota for critical pods, and network policies.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_api::v1::Component;
use flux_operator_api::{FieldError, GROUP};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::json;

use crate::shards::Shard;
use crate::{Context, rules, versions};

const CONTROLLER_ROLE: &str = "crd-controller";

/// The roles are those of the `newest` release in use, with any rule that only an older one in use has.
pub(crate) fn shared(
    context: Context<'_>,
    newest: Context<'_>,
    shards: &[Shard<'_>],
) -> Result<Vec<Resource>, FieldError> {
    let mut resources = Vec::new();
    // The suffix lets two installations on one cluster keep their roles apart.
    let suffix = format!("-{}", context.namespace);
    let mut objects = newest.objects("rbac")?;
    let in_use = shards.iter().map(|shard| shard.context).chain([context]);
    let older = BTreeMap::from_iter(in_use.map(|own| (&own.release.version, own)));
    for own in older.into_values().filter(|own| own.release.version != newest.release.version) {
        own.objects("rbac")?.iter().for_each(|old| keep_rules(old, &mut objects));
    }
    if context.spec.cluster.has_namespace_manager() {
        objects.extend(namespace_manager());
    }
    let own_roles = cluster_role_names(&objects);
    for mut object in objects {
        if object.kind() == "ClusterRole" && object.name() == CONTROLLER_ROLE {
            adjust_controller_rules(newest, &mut object);
        }
        let role = text(&object["roleRef"]["name"]).to_owned();
        if own_roles.contains(&role) {
            tree::set(&mut object, &["roleRef"], "name", role + &suffix);
        }
        move_subjects(&mut object, context.namespace);
        let mut resource = Resource::from(object);
        resource.move_and_suffix(context.namespace, &suffix);
        resources.push(resource);
    }
    if context.spec.cluster.network_policy {
        resources.extend(context.objects("policies")?.into_iter().map(Resource::from));
    }
    Ok(resources)
}

fn cluster_role_names(objects: &[Object]) -> BTreeSet<String> {
    objects.iter().filter(|object| object.kind() == "ClusterRole").map(|role| role.name().to_owned()).collect()
}

fn move_subjects(binding: &mut Object, namespace: &str) {
    for subject in items_mut(binding, "/subjects").iter_mut().filter(|subject| subject["kind"] == "ServiceAccount") {
        tree::set(subject, &[], "namespace", namespace);
    }
}

fn keep_rules(old: &Object, objects: &mut [Object]) {
    for role in objects.iter_mut().filter(|role| role.id() == old.id()) {
        let lost = items(&old["rules"]).iter().filter(|rule| !rules::allow(items(&role["rules"]), rule));
        for rule in Vec::from_iter(lost.cloned()) {
            tree::list_at(role, &[], "rules").push(rule);
        }
    }
}

/// Lets source-watcher alone create the namespaces that ArtifactGenerators write to.
fn namespace_manager() -> [Object; 2] {
    let (group, name) = ("rbac.authorization.k8s.io", "source-watcher-namespace-manager");
    let (api_version, metadata) = (format!("{group}/v1"), json!({"name": name}));
    let verbs = ["get", "list", "watch", "create", "update", "patch", "delete"];
    let role = json!({
        "apiVersion": api_version,
        "kind": "ClusterRole",
        "metadata": metadata,
        "rules": [{"apiGroups": [""], "resources": ["namespaces"], "verbs": verbs}],
    });
    let binding = json!({
        "apiVersion": api_version,
        "kind": "ClusterRoleBinding",
        "metadata": metadata,
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": Component::SourceWatcher}],
    });
    [role, binding].map(Object)
}

fn adjust_controller_rules(context: Context<'_>, role: &mut Object) {
    let rules = tree::list_at(role, &[], "rules");
    if !context.spec.cluster.has_object_identity() {
        // Only object identity needs to create tokens for any ServiceAccount.
        rules.retain(|rule| !rules::is_token_rule(rule));
    } else if context.minor() >= versions::IDENTITY_BY_RBAC && !rules.iter().any(rules::is_token_rule) {
        rules.push(rules::token_rule());
    }
    if context.spec.has(Component::Notification) {
        // Receivers annotate the objects that they name.
        rules.push(json!({"apiGroups": [GROUP], "resources": ["*"], "verbs": ["*"]}));
    }
}
