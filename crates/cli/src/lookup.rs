//! Reading objects that the verbs print.

use anyhow::Context;
use flux_operator_api::NAME;
use flux_operator_api::report::FluxReport;
use flux_operator_api::v1::FluxInstance;
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_controller::{presence, referenced};
use flux_operator_manifest::{Object, tree};

use crate::instance::NO_OPERATOR;
use crate::target::{Session, Target};
use crate::terminal;

/// The report, and whether an operator may still be keeping it fresh. It warns if none is.
pub async fn report(target: &Target) -> anyhow::Result<(Object, bool)> {
    let session = target.open().await?;
    let reports = list(&session, Resource::of::<FluxReport>(), target.namespace.as_deref().unwrap_or_default()).await?;
    let report = reports.into_iter().find(|report| report.name() == NAME);
    let report = report.context("no FluxReport was found; is the operator installed and running?")?;
    let is_unattended = presence::is_absent(&session.cluster, report.namespace()).await;
    if is_unattended {
        terminal::warning(NO_OPERATOR);
    }
    Ok((report, !is_unattended))
}

pub async fn list(session: &Session, resource: Resource, namespace: &str) -> Result<Vec<Object>, Error> {
    let mut objects = match session.cluster.collection(resource, namespace).list(&Selector::default()).await {
        Err(Error::NotServed(_)) => Vec::new(),
        other => other?,
    };
    objects.iter_mut().for_each(|object| drop(tree::remove(object, "/metadata", "managedFields")));
    Ok(objects)
}

/// Adds the ConfigMaps and Secrets that the instance names and `objects` lacks, if the cluster has them.
pub async fn add_referenced(
    session: &Session,
    instance: &FluxInstance,
    objects: &mut Vec<Object>,
) -> Result<(), Error> {
    let for_pull = referenced::objects_needed(&instance.spec).into_iter().map(|(_, kind, name)| (kind, name));
    for (kind, name) in for_pull.chain(instance.spec.config_maps().into_iter().map(|name| ("ConfigMap", name))) {
        if !objects.iter().any(|given| given.kind() == kind && given.name() == name) {
            objects.extend(
                session.cluster.collection(Resource::holding_data(kind), instance.namespace()).get(name).await?,
            );
        }
    }
    Ok(())
}
