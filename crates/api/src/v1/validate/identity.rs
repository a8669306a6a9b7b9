//! The rules for cloud identities, SPIFFE, and source-watcher's rights.

use flux_operator_manifest::names::is_dns_subdomain;

use super::field::{Checked, FieldError, at_most};
use crate::v1::{Component, FluxInstanceSpec, Spiffe};

const MAX_IDS: usize = 64;

pub(super) fn check(spec: &FluxInstanceSpec) -> Checked {
    let cluster = &spec.cluster;
    let has_broker = spec.spiffe.as_ref().is_some_and(|spiffe| spiffe.broker_api.is_some());
    for (is_wrong, field, problem) in [
        (
            cluster.object_identity_rbac && cluster.object_level_workload_identity,
            "objectIdentityRBAC",
            "is the new name of objectLevelWorkloadIdentity; set only one",
        ),
        (
            cluster.multitenant_object_identity && cluster.multitenant_workload_identity,
            "multitenantObjectIdentity",
            "is the new name of multitenantWorkloadIdentity; set only one",
        ),
        (
            cluster.multitenant_workload_identity && !cluster.has_object_identity(),
            "multitenantWorkloadIdentity",
            "needs objectLevelWorkloadIdentity: true",
        ),
        (
            cluster.multitenant_object_identity && !cluster.has_object_identity() && !has_broker,
            "multitenantObjectIdentity",
            "needs objectIdentityRBAC: true, or spec.spiffe.brokerAPI",
        ),
        (
            cluster.has_namespace_manager() && !spec.has(Component::SourceWatcher),
            "sourceWatcher",
            "needs source-watcher in spec.components",
        ),
    ] {
        FieldError::unless(!is_wrong, &format!("spec.cluster.{field}"), problem)?;
    }
    spec.spiffe.iter().try_for_each(spiffe)
}

fn spiffe(spiffe: &Spiffe) -> Checked {
    let (endpoint, driver) = (&spiffe.workload_api.endpoint, &spiffe.workload_api.csi_driver);
    let field = "spec.spiffe.workloadAPI.endpoint";
    let socket =
        endpoint.strip_prefix("unix://").or(endpoint.strip_prefix("unix:")).filter(|path| path.starts_with('/'));
    FieldError::unless(
        socket.is_some() || endpoint.starts_with("tcp://"),
        field,
        "must start with unix:/// or tcp://",
    )?;
    if !driver.is_empty() {
        let is_name = is_dns_subdomain(&driver.to_ascii_lowercase());
        FieldError::unless(is_name, "spec.spiffe.workloadAPI.csiDriver", "must be a name such as csi.spiffe.io")?;
        let inner = socket.and_then(|path| path.strip_prefix(Spiffe::MOUNT_PATH)?.strip_prefix('/'));
        let problem = format!("with csiDriver, it must be a socket in unix://{}/", Spiffe::MOUNT_PATH);
        FieldError::unless(inner.is_some_and(|inner| inner.split('/').all(|part| part != "..")), field, problem)?;
    }
    if let Some(broker) = &spiffe.broker_api {
        let is_whole = !broker.endpoint.is_empty() && !broker.ids.is_empty();
        FieldError::unless(is_whole, "spec.spiffe.brokerAPI", "needs an endpoint and at least one of ids")?;
        ids("brokerAPI.ids", &broker.ids)?;
    }
    let Some(mtls) = &spiffe.mtls else { return Ok(()) };
    let template = &mtls.component_id_template;
    FieldError::unless(
        template.contains("{component}") && is_id(&template.replace("{component}", "a")),
        "spec.spiffe.mtls.componentIDTemplate",
        "must be a SPIFFE ID with {component} in it, such as spiffe://example.com/flux/{component}",
    )?;
    ids("mtls.receivers", &mtls.receivers)?;
    ids("mtls.extraArtifactClients", &mtls.extra_artifact_clients)?;
    ids("mtls.extraArtifactServers", &mtls.extra_artifact_servers)?;
    ids("mtls.extraNotifiers", &mtls.extra_notifiers)
}

fn ids(field: &str, ids: &[String]) -> Checked {
    at_most(&format!("spec.spiffe.{field}"), ids.len(), MAX_IDS)?;
    ids.iter().enumerate().try_for_each(|(index, id)| {
        let problem = format!("{id:?} is not a SPIFFE ID such as spiffe://example.com/gateway");
        FieldError::unless(is_id(id), &format!("spec.spiffe.{field}[{index}]"), problem)
    })
}

fn is_id(id: &str) -> bool {
    let is_plain = |rest: &str| rest.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
    id.strip_prefix("spiffe://").is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/') && is_plain(rest))
}
