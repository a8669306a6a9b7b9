//! Reading objects that the verbs print.

use anyhow::Context;
use flux_operator_api::NAME;
use flux_operator_api::report::FluxReport;
use flux_operator_cluster::{Error, Resource, Selector};
use flux_operator_manifest::{Object, tree};

use crate::target::{Session, Target};

pub async fn report(target: &Target) -> anyhow::Result<Object> {
    let reports =
        list(&target.open().await?, Resource::of::<FluxReport>(), target.namespace.as_deref().unwrap_or_default())
            .await?;
    reports
        .into_iter()
        .find(|report| report.name() == NAME)
        .context("no FluxReport was found; is the operator installed and running?")
}

pub async fn list(session: &Session, resource: Resource, namespace: &str) -> Result<Vec<Object>, Error> {
    let mut objects = match session.cluster.collection(resource, namespace).list(&Selector::default()).await {
        Err(Error::NotServed(_)) => Vec::new(),
        other => other?,
    };
    objects.iter_mut().for_each(|object| drop(tree::remove(object, "/metadata", "managedFields")));
    Ok(objects)
}
