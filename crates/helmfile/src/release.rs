//! What Helm would install, and where each of its objects goes. The diff plugin and the shim share it.

use std::process::{Command, Output};
use std::time::Duration;

use anyhow::Context;
use flux_operator_adopt::helm::ReleaseName;
use flux_operator_cluster::{Cluster, Collection, Connection, Error};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};
use serde_json::Value;

pub async fn connect() -> Result<Cluster, Error> {
    Ok(Connection::default().open(Duration::from_secs(30)).await?.writing_as("helm"))
}

/// Runs a `helm upgrade` as a dry run. Gives the release that it would make, or what Helm printed if it fails.
pub fn render(upgrade: &mut Command) -> anyhow::Result<Result<Value, Output>> {
    let rendered = upgrade.output().context("helm")?;
    if !rendered.status.success() {
        return Ok(Err(rendered));
    }
    // Helm says what it has pulled before the JSON.
    let json = rendered.stdout.split(|byte| *byte == b'\n').rfind(|line| line.starts_with(b"{")).unwrap_or_default();
    Ok(Ok(serde_json::from_slice(json).ok().context("helm printed no release")?))
}

/// The flags that make a `helm upgrade` fit for [`render`].
pub const DRY_RUN: [&str; 2] = ["--dry-run=server", "--output=json"];

/// The objects of a manifest, or `None` if it cannot be read. The parser's message could quote a secret.
pub fn objects(manifest: &str) -> Option<Vec<Object>> {
    yaml::parse_leniently(manifest, Dialect::Kubectl).ok().map(yaml::flatten_lists)
}

/// Gives the object the namespace and the marks that Helm would, and returns where a dry run of it goes.
pub async fn place<'a>(
    cluster: &'a Cluster,
    release: &ReleaseName,
    object: &mut Object,
) -> Result<Collection<'a>, Error> {
    let resource = cluster.resource(object.group(), object.version(), object.kind()).await?;
    if !cluster.is_namespaced(&resource).await? {
        tree::remove(object, "/metadata", "namespace");
    } else if object.namespace().is_empty() {
        object.set_namespace(&release.namespace);
    }
    release.mark(object);
    Ok(cluster.collection(resource, object.namespace()).dry_run())
}

/// Whether only server-side apply refuses the object, as it does one with an unknown field or a repeated name in a list.
pub fn needs_client_side(error: &Error) -> bool {
    error.to_string().contains("failed to create typed patch object")
}
