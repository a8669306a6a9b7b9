//! A Helmfile's source, and its artifact.

use std::fs::File;

use anyhow::{Context, ensure};
use flux_operator_api::v1::word;
use flux_operator_cluster::{Cluster, Error};
use flux_operator_manifest::{Object, ObjectId};
use serde::Deserialize;

use super::{options, services};
use crate::api::{SOURCE_GROUP, SourceReference};
use crate::artifact;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub url: String,
    pub revision: String,
    pub digest: String,
}

pub async fn find(cluster: &Cluster, namespace: &str, reference: &SourceReference) -> Result<Option<Object>, Error> {
    cluster.find(&ObjectId::new(SOURCE_GROUP, &word(reference.kind), namespace, &reference.name)).await
}

impl Artifact {
    pub fn of(source: &Object) -> Option<Self> {
        Self::deserialize(&source["status"]["artifact"]).ok().filter(|artifact| !artifact.url.is_empty())
    }

    /// `None` if the server does not have it just now, as after a restart of its pod.
    pub async fn download(&self, source: &Object, context: &options::Context) -> anyhow::Result<Option<File>> {
        let mut url = reqwest::Url::parse(&self.url).context("the source's artifact has no valid URL")?;
        // Flux's edit role lets a tenant write the status of a source, and so point it at another's artifact.
        let is_own = url.path().split('/').nth(2) == Some(source.namespace()) && !url.path().contains('%');
        ensure!(is_own, "the artifact's URL is not in its namespace's own folder, /<kind>/{}/", source.namespace());
        let (host, mut client) = (url.host_str().unwrap_or_default().to_owned(), artifact::builder());
        if let Some(host) = &context.options.source_host {
            url = format!("http://{host}{}", url.path()).parse().context("SOURCE_CONTROLLER_HOST")?;
        } else if !context.options.allow_source_host.contains(&host) {
            let port = url.port_or_known_default().unwrap_or_default();
            let Ok(resolved) = tokio::net::lookup_host(format!("{host}:{port}")).await else { return Ok(None) };
            let Ok(allowed) = services::of_flux(context, resolved.collect()).await else { return Ok(None) };
            ensure!(
                !allowed.is_empty(),
                "the artifact's host {host} is not in Flux's namespace; an administrator can allow it with --allow-source-host"
            );
            // The name is not looked up again, because it could have another address by then.
            client = client.resolve_to_addrs(&host, &allowed);
        }
        match client.build()?.get(url).send().await {
            Ok(response) if response.status().is_success() => artifact::save(response, &self.digest).await.map(Some),
            _ => Ok(None),
        }
    }
}
