//! `reconcile`, `suspend` and `resume` on an object of any kind of Flux's or the operator's, and waiting for one.

use anyhow::bail;
use clap::{Args, Subcommand};
use flux_operator_manifest::ObjectId;
use flux_operator_operations::Error;
use flux_operator_operations::steer::{self, Progress, Request};

use crate::instance::Waiting;
use crate::subject::Subject;
use crate::target::{Session, Target};
use crate::terminal;

/// A verb's other nouns, and `resource`.
#[derive(Subcommand)]
pub enum OrResource<N: Subcommand, R: Args> {
    #[command(flatten)]
    Other(N),
    /// An object of any kind of Flux's or the operator's
    Resource(R),
}

#[derive(Args)]
pub struct Reconcile {
    #[command(flatten)]
    subject: Subject,
    /// Upgrade a HelmRelease even if nothing has changed, or have an input provider ignore its schedule
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Reconcile {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_in_context().await?;
        reconcile(&session, &self.subject.id(&session)?, self.force, &self.waiting).await
    }
}

#[derive(Args)]
pub struct Suspend {
    #[command(flatten)]
    subject: Subject,
}

impl Suspend {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_in_context().await?;
        suspend(&session, &self.subject.id(&session)?).await
    }
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    waiting: Waiting,
}

impl Resume {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_in_context().await?;
        resume(&session, &self.subject.id(&session)?, &self.waiting).await
    }
}

pub async fn reconcile(session: &Session, id: &ObjectId, force: bool, waiting: &Waiting) -> anyhow::Result<()> {
    let request = steer::reconcile(&session.cluster, id, force).await.map_err(explain)?;
    finish(session, id, &request, waiting).await
}

pub async fn suspend(session: &Session, id: &ObjectId) -> anyhow::Result<()> {
    steer::suspend(&session.cluster, id).await.map_err(explain)?;
    terminal::done(&format!("{id} is suspended. What it has made stays as it is"));
    Ok(())
}

pub async fn resume(session: &Session, id: &ObjectId, waiting: &Waiting) -> anyhow::Result<()> {
    let request = steer::resume(&session.cluster, id).await.map_err(explain)?;
    finish(session, id, &request, waiting).await
}

async fn finish(session: &Session, id: &ObjectId, request: &Request, waiting: &Waiting) -> anyhow::Result<()> {
    if waiting.wait {
        return wait(session, id, Some(request)).await;
    }
    terminal::done("Requested");
    Ok(())
}

/// Waits for the outcome of a request. With none, it also waits for the object to exist.
pub async fn wait(session: &Session, id: &ObjectId, request: Option<&Request>) -> anyhow::Result<()> {
    let check = async || {
        let object = match steer::read(&session.cluster, id).await {
            Err(error @ Error::Missing(_)) if request.is_none() => return Ok(Some(explain(error).to_string())),
            other => other.map_err(explain)?,
        };
        match steer::progress(&object, request) {
            Progress::Pending(awaited) => Ok(Some(awaited)),
            Progress::Failed(reason) => bail!("{reason}"),
            Progress::Ready(message) => {
                terminal::done(&message);
                Ok(None)
            }
        }
    };
    session.wait(check).await
}

/// Names the flag that helps, and uncovers the API server's errors so that a wait can outlast the passing ones.
pub fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::Cluster(error) => error.into(),
        Error::Missing(ObjectId { kind, namespace, name, .. }) if !namespace.is_empty() => {
            anyhow::anyhow!("there is no {kind} {name} in {namespace}; choose the namespace with -n")
        }
        other => other.into(),
    }
}
