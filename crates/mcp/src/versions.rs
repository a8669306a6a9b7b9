//! The API versions of custom kinds.

use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_operations::kinds;
use serde_json::json;

use crate::answer::Answer;

/// A parsed CRD can be a megabyte.
const PAGE: usize = 20;

pub async fn run(cluster: &Cluster) -> anyhow::Result<Answer> {
    let mut resources = Vec::new();
    // Discovery is open to everyone, so Flux's kinds are shown even to a caller who may not list CRDs.
    for (group, kind) in kinds::all() {
        resources.extend(cluster.any_version(group, kind).await?);
    }
    let note = match add_defined(cluster, &mut resources).await {
        Ok(()) => resources.is_empty().then(|| "The cluster has no custom kind.".into()),
        Err(error) if error.has_code(403) => Some(format!("Only Flux's kinds are shown: {error}")),
        Err(error) => return Err(error.into()),
    };
    let documents = resources.iter().map(|one| json!({"apiVersion": one.api_version(), "kind": one.kind}));
    Ok(Answer::documents(documents.collect(), "")?.note(note))
}

async fn add_defined(cluster: &Cluster, resources: &mut Vec<Resource>) -> Result<(), Error> {
    let (crds, mut from) = (cluster.collection(Resource::crds(), ""), None);
    loop {
        let page = crds.page(&Selector::default(), PAGE, from.as_deref()).await?;
        let is_other = |resource: &Resource| !kinds::all().any(|own| own == (&*resource.group, &*resource.kind));
        resources.extend(page.items.iter().filter_map(served).filter(is_other));
        from = page.next;
        if from.is_none() {
            return Ok(());
        }
    }
}

/// What a CRD defines, in the version that is stored unless that one is not served.
fn served(crd: &Object) -> Option<Resource> {
    let versions = items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    let version = versions.max_by_key(|version| version["storage"] == true)?;
    Some(Resource { version: text(&version["name"]).into(), ..Resource::defined_by(crd) })
}
