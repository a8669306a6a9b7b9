//! `spec.cluster.singlePod`: the main controllers as the containers of one Deployment.
//!
//! Each controller is first rendered and patched as a Deployment of its own, so that settings and patches mean the
//! same in both shapes. [`combine`] then makes one of them.

mod merge;
mod references;

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, text};
use serde_json::json;

use crate::sockets::{ARTIFACTS, LOOPBACK, Shared};
use crate::workload::{POD, POD_ANNOTATIONS, SINGLE_POD, manager_mut};
use crate::{Context, Warning, WarningKind, network};

/// What is known of the controllers' Deployments before any patch.
pub(crate) struct Unpatched(Vec<Object>);

/// Prepares a controller's Deployment for sharing a pod.
pub(crate) fn configure(context: Context<'_>, component: Component, deployment: &mut Object) {
    tree::set(deployment, &["spec"], "strategy", json!({"type": "Recreate"}));
    // The annotations can name only one port.
    tree::map_at(deployment, POD_ANNOTATIONS).retain(|key, _| !key.starts_with("prometheus.io/"));
    if context.spec.cluster.host_network().is_some() {
        return;
    }
    manager_mut(deployment).into_iter().for_each(|container| Shared::Pod.bind(component, container));
    if component.serves_artifacts() {
        // An artifact has one URL. Inside the pod its host leads to loopback, and elsewhere to the Service.
        let host = network::service_host(&context.spec.cluster, &component.name(), context.namespace);
        let alias = json!({"ip": LOOPBACK, "hostnames": [host.trim_end_matches('.')]});
        tree::list_at(deployment, POD, "hostAliases").push(alias);
    }
}

/// Gives an artifact server's Service the port that is in the artifacts' URLs.
pub(crate) fn configure_service(context: Context<'_>, component: Component, service: &mut Object) {
    if component.serves_artifacts() && context.spec.cluster.host_network().is_none() {
        let port = Shared::Pod.port(&ARTIFACTS, component);
        tree::list_at(service, &["spec"], "ports")
            .push(json!({"name": "artifacts", "port": port, "protocol": "TCP", "targetPort": ARTIFACTS.port_name}));
    }
}

fn is_member(object: &Object) -> bool {
    object.id().is_deployment() && object.annotation(keys::SHARD_ROLE).is_none()
}

fn members(resources: &[Resource]) -> Vec<&Object> {
    resources.iter().map(|resource| &resource.object).filter(|object| is_member(object)).collect()
}

impl Unpatched {
    pub fn of(resources: &[Resource]) -> Self {
        Self(members(resources).into_iter().cloned().collect())
    }

    /// Fails with what stands in the way of one pod, and how to mend it.
    pub fn check(&self, resources: &[Resource]) -> Result<(), String> {
        merge::deployments(&self.0, &members(resources))?;
        references::account_metadata(resources, &members(resources)).map(drop)
    }

    /// Replaces the controllers' Deployments by one, and points their Services and policies at it.
    pub fn combine(&self, resources: &mut Vec<Resource>) -> Result<(), String> {
        let Some(deployment) = merge::deployments(&self.0, &members(resources))? else { return Ok(()) };
        let metadata = references::account_metadata(resources, &members(resources))?;
        resources.retain(|resource| !is_member(&resource.object));
        for Resource { object, .. } in resources.iter_mut() {
            references::follow(object, &deployment);
            if object.kind() == "ServiceAccount" && object.name() == account(&deployment) {
                tree::map_at(object, &["metadata"]).extend(metadata.clone());
            }
        }
        resources.push(deployment.into());
        Ok(())
    }
}

/// Fails if the combined Deployment could have two pods at once.
pub(crate) fn check_alone(resources: &[Resource]) -> Result<(), String> {
    let may_overlap =
        |spec: &serde_json::Value| spec["replicas"].as_u64() > Some(1) || spec["strategy"]["type"] != "Recreate";
    match members(resources).iter().any(|deployment| may_overlap(&deployment["spec"])) {
        true => Err("with spec.cluster.singlePod, the controllers would run twice; leave replicas at 1, and the strategy at Recreate".into()),
        false => Ok(()),
    }
}

fn account(deployment: &Object) -> &str {
    text(&deployment["spec"]["template"]["spec"]["serviceAccountName"])
}

/// Gives the pod's account the roles of each of its controllers. This comes last, as a patch may name another account.
pub(crate) fn grant_roles(objects: &mut [Object]) {
    let Some(deployment) = objects.iter().find(|object| is_member(object)).cloned() else { return };
    objects.iter_mut().for_each(|object| references::add_subject(object, &deployment, account(&deployment)));
}

pub(crate) fn warning(objects: &[Object]) -> Option<Warning> {
    let account = account(objects.iter().find(|object| is_member(object))?);
    let message = format!(
        "spec.cluster.singlePod: every controller has the rights and the cloud identity of the ServiceAccount {account}. Your own policies and monitors find the pod by the label app={SINGLE_POD}, on other ports, and `flux logs` cannot read it"
    );
    Some(Warning { kind: WarningKind::SharedPod, message })
}
