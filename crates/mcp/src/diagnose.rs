//! The diagnosis, for the cluster, a namespace or an object.

use anyhow::{Context, ensure};
use flux_operator_cluster::Cluster;
use flux_operator_diagnosis::{Finding, Scope};
use flux_operator_manifest::{ObjectId, tree};
use flux_operator_operations::{kinds, why};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::arguments::Arguments;

/// One cause may block thousands of objects, which would leave no room for the other causes.
const MAX_BLOCKED: usize = 20;

/// A summary, and then a document for each finding, the widest first.
pub async fn run(cluster: &Cluster, arguments: &Arguments) -> anyhow::Result<Answer> {
    let scope = match (arguments.subject()?, arguments.text("namespace")) {
        (Some((kind, name)), namespace) => Scope::Object(subject(cluster, kind, namespace, name).await?),
        (None, "") => Scope::All,
        (None, namespace) => Scope::Namespace(namespace.into()),
    };
    let (report, hidden) = why::ask(cluster, &scope).await?;
    // A report with no findings would be taken for good news.
    ensure!(
        report.objects > 0 || hidden.is_empty() || matches!(scope, Scope::Object(_)),
        "it is forbidden to list {} there; give a namespace in which you may, or ask for the role view",
        hidden.join(", ")
    );
    let mut summary = json!({
        "findings": report.findings.len(),
        "objects": report.objects,
        "unready": report.unready,
        "cannotSee": (!hidden.is_empty()).then_some(hidden),
        "delivery": (!report.delivery.is_empty()).then_some(&report.delivery),
    });
    tree::drop_nulls(&mut summary);
    let documents = [summary].into_iter().chain(report.findings.into_iter().map(document));
    Answer::documents(documents.collect(), "Narrow the call with namespace, or with kind and name.")
}

async fn subject(cluster: &Cluster, kind: &str, namespace: &str, name: &str) -> anyhow::Result<ObjectId> {
    let resource =
        kinds::resolve(cluster, kind).await?.with_context(|| format!("kind: the cluster has no kind {kind}"))?;
    let is_namespaced = cluster.is_namespaced(&resource).await?;
    ensure!(!is_namespaced || !namespace.is_empty(), "namespace is missing, which a {} needs", resource.kind);
    let id = ObjectId::new(&resource.group, &resource.kind, if is_namespaced { namespace } else { "" }, name);
    let found = cluster.collection(resource, &id.namespace).get_metadata(name).await?;
    ensure!(found.is_some(), "{id} does not exist; if Flux should have made it, leave out kind and name");
    Ok(id)
}

fn document(mut finding: Finding) -> Value {
    let more = finding.blocks.len().saturating_sub(MAX_BLOCKED);
    finding.blocks.truncate(MAX_BLOCKED);
    let mut document = json!(finding);
    document["moreBlocked"] = json!((more > 0).then_some(more));
    // The fix ends in them.
    document["commands"] = Value::Null;
    tree::drop_nulls(&mut document);
    document
}
