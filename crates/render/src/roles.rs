//! What the controllers share: RBAC, the quota for critical pods, and network policies.

use std::collections::BTreeSet;

use flux_operator_api::v1::Component;
use flux_operator_api::{FieldError, GROUP};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items_mut, text};
use serde_json::json;

use crate::Context;

/// Roles have only ever grown, so those of the `newest` release in use serve every controller.
pub(crate) fn shared(context: Context<'_>, newest: Context<'_>) -> Result<Vec<Resource>, FieldError> {
    let mut resources = Vec::new();
    // The suffix lets two installations on one cluster keep their roles apart.
    let suffix = format!("-{}", context.namespace);
    let objects = newest.objects("rbac")?;
    let own_roles = cluster_role_names(&objects);
    for mut object in objects {
        if object.kind() == "ClusterRole" && object.name() == "crd-controller" {
            adjust_controller_rules(context, &mut object);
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

fn adjust_controller_rules(context: Context<'_>, role: &mut Object) {
    let rules = tree::list_at(role, &[], "rules");
    if !context.spec.cluster.object_level_workload_identity {
        // Only object-level workload identity needs the right to create tokens for any ServiceAccount.
        rules.retain(|rule| rule["resources"] != json!(["serviceaccounts/token"]));
    }
    if context.spec.has(Component::Notification) {
        // Receivers annotate the objects that they name.
        rules.push(json!({"apiGroups": [GROUP], "resources": ["*"], "verbs": ["*"]}));
    }
}
