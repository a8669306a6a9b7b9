//! The tools that write. None waits for a controller.

use anyhow::{Context, ensure};
use flux_operator_cluster::Cluster;
use flux_operator_flux::{group, is_suspended, references};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::steer::{self, Progress, Request};
use flux_operator_operations::{Error, kinds};

use crate::answer::Answer;
use crate::arguments::Arguments;

const SOURCES: [&str; 5] = ["GitRepository", "OCIRepository", "Bucket", "HelmRepository", "HelmChart"];

#[derive(Clone, Copy)]
pub enum Action {
    /// Reconciles an object of this group and kind.
    Reconcile(&'static str, &'static str),
    /// Reconciles a source.
    Fetch,
    Suspend,
    Resume,
}

pub async fn run(cluster: &Cluster, action: Action, arguments: &Arguments) -> anyhow::Result<Answer> {
    let (group, kind) = kind_for(action, arguments)?;
    let id = ObjectId::new(group, kind, arguments.text("namespace"), arguments.text("name"));
    let said = match action {
        Action::Suspend => {
            steer::suspend(cluster, &id).await?;
            format!("{id} is suspended. What it has made stays as it is.")
        }
        Action::Resume => {
            format!("{id} is resumed. {}", outlook(cluster, &id, steer::resume(cluster, &id).await?).await)
        }
        Action::Reconcile(..) | Action::Fetch => {
            let sources = if arguments.flag("with_source") { sources(cluster, &id).await? } else { Vec::new() };
            reconcile(cluster, &sources, &id).await?
        }
    };
    Ok(Answer::lines(&said))
}

fn kind_for(action: Action, arguments: &Arguments) -> anyhow::Result<(&'static str, &'static str)> {
    let own = kinds::own(arguments.text("kind"));
    match action {
        Action::Reconcile(group, kind) => Ok((group, kind)),
        Action::Fetch => own
            .filter(|(_, kind)| SOURCES.contains(kind))
            .with_context(|| format!("kind must be one of {}", SOURCES.join(", "))),
        Action::Suspend | Action::Resume => {
            let all = || Vec::from_iter(kinds::all().map(|(_, kind)| kind)).join(", ");
            let (group, kind) = own.with_context(|| format!("kind must be one of {}", all()))?;
            // Other projects also have a Bucket or a Provider.
            ensure!(arguments.group_and_version().0 == group, "apiVersion must start with {group}/ for a {kind}");
            Ok((group, kind))
        }
    }
}

/// Asks for each in turn. A controller applies a new revision when it arrives, so no source is waited for.
async fn reconcile(cluster: &Cluster, sources: &[ObjectId], id: &ObjectId) -> anyhow::Result<String> {
    let mut said = String::new();
    for one in sources.iter().chain([id]) {
        // Without force, a HelmRelease that has used up its retries would not try again.
        match steer::reconcile(cluster, one, one.kind == "HelmRelease").await {
            Ok(request) if one == id => {
                said += &format!("Asked to reconcile {one}. {}", outlook(cluster, id, request).await)
            }
            Ok(_) => said += &format!("Asked to reconcile {one}.\n"),
            Err(error) => anyhow::bail!("{said}{error}"),
        }
    }
    Ok(said)
}

/// How to follow a request. Some kinds never report on one, and a model would wait for them for ever.
async fn outlook(cluster: &Cluster, id: &ObjectId, request: Request) -> String {
    match steer::read(cluster, id).await.map(|object| steer::progress(&object, Some(&request))) {
        Ok(Progress::Ready(message)) => message,
        _ => format!("Its status shows the outcome once status.lastHandledReconcileAt is {}.", request.0),
    }
}

/// What an applier reads from, the farthest first. All are read before any write, so that a refusal changes nothing.
async fn sources(cluster: &Cluster, applier: &ObjectId) -> anyhow::Result<Vec<ObjectId>> {
    let (mut chain, mut next) = (Vec::new(), Some(applier.clone()));
    while let Some(id) = next {
        let object = steer::read(cluster, &id).await?;
        ensure!(!is_suspended(&object), Error::Suspended(id));
        next = source_of(&object).filter(|source| *source != id && !chain.contains(source));
        chain.insert(0, id);
    }
    chain.pop();
    Ok(chain)
}

fn source_of(object: &Object) -> Option<ObjectId> {
    let named = || references(object).into_iter().map(|reference| reference.id).next();
    let source = match (object.kind(), text(&object["status"]["helmChart"]).split_once('/')) {
        // A HelmRelease with a chart template reads a HelmChart that only its status names.
        ("HelmRelease", Some((namespace, name))) if object["spec"]["chartRef"].is_null() => {
            Some(ObjectId::new(group::SOURCE, "HelmChart", namespace, name))
        }
        ("HelmRelease" | "Kustomization" | "HelmChart", _) => named(),
        _ => None,
    };
    source.filter(|source| SOURCES.contains(&source.kind.as_str()))
}
