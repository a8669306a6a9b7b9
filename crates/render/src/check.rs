//! Checking a render with no cluster, against Kubernetes' types and the render's own CRDs.

use flux_operator_manifest::quantity;
use std::collections::BTreeMap;

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use k8s_openapi::api::{apps, core, networking, policy, rbac};
use schemars::schema_for;
use serde_json::Value;

use crate::schema;
use crate::workload::flag_value;

/// What the API server would refuse or drop, each as the object, the field and the problem.
pub fn problems(objects: &[Object]) -> Vec<String> {
    let (mut built_in, mut found) = (BTreeMap::new(), Vec::new());
    for object in objects {
        let schema = match object.id().is_custom() {
            true => schema::of_custom_object(object, objects),
            false => built_in.entry(object.kind()).or_insert_with(|| schema_of(object.kind())).as_ref(),
        };
        let own = schema.map(|schema| schema::problems(object, schema)).unwrap_or_default();
        let own = own.into_iter().chain(requests_above_limits(object)).chain(several_leaders(object));
        found
            .extend(own.map(|(path, problem)| format!("{}: {}: {problem}", object.id(), path.trim_start_matches('.'))));
    }
    found
}

fn schema_of(kind: &str) -> Option<Value> {
    let schema = match kind {
        "Deployment" => schema_for!(apps::v1::Deployment),
        "Namespace" => schema_for!(core::v1::Namespace),
        "PersistentVolumeClaim" => schema_for!(core::v1::PersistentVolumeClaim),
        "ResourceQuota" => schema_for!(core::v1::ResourceQuota),
        "Service" => schema_for!(core::v1::Service),
        "ServiceAccount" => schema_for!(core::v1::ServiceAccount),
        "NetworkPolicy" => schema_for!(networking::v1::NetworkPolicy),
        "PodDisruptionBudget" => schema_for!(policy::v1::PodDisruptionBudget),
        "ClusterRole" => schema_for!(rbac::v1::ClusterRole),
        "ClusterRoleBinding" => schema_for!(rbac::v1::ClusterRoleBinding),
        _ => return None,
    };
    Some(schema.to_value())
}

fn requests_above_limits(workload: &Object) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for list in ["initContainers", "containers"] {
        for (index, container) in items(&workload["spec"]["template"]["spec"][list]).iter().enumerate() {
            let resources = &container["resources"];
            for (name, request) in resources["requests"].as_object().into_iter().flatten() {
                let limit = &resources["limits"][name];
                if quantity(request).zip(quantity(limit)).is_some_and(|(request, limit)| request > limit) {
                    let limit = if limit.is_string() { text(limit).into() } else { limit.to_string() };
                    let path = format!("spec.template.spec.{list}[{index}].resources.requests.{name}");
                    found.push((path, format!("it is above the limit of {limit}; raise or remove that limit")));
                }
            }
        }
    }
    found
}

fn several_leaders(deployment: &Object) -> Option<(String, String)> {
    let is_unelected = flag_value(deployment, "--enable-leader-election") == Some("false");
    (is_unelected && deployment["spec"]["replicas"].as_u64() > Some(1))
        .then(|| ("spec.replicas".into(), "with leader election off, every pod would act on every object".into()))
}
