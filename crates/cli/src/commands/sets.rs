//! The verbs on a ResourceSet or an input provider in the cluster.

use clap::{Args, Subcommand};
use flux_operator_api::condition::READY;
use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_api::set::ResourceSet;
use flux_operator_api::v1::is_suspended;
use flux_operator_cluster::{Collection, Deletion, Resource};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::steer;
use serde_json::{Value, json};

use super::resource::{self, explain};
use crate::instance::{Waiting, current_ready};
use crate::output::Format;
use crate::target::{Session, Target};
use crate::{lookup, terminal};

#[derive(Subcommand)]
pub enum SetNoun<I: Args, S: Args> {
    /// The FluxInstance
    #[command(alias = "instances", alias = "fluxinstance")]
    Instance(I),
    /// A ResourceSet
    #[command(visible_alias = "rset", alias = "resourcesets")]
    Resourceset(S),
}

#[derive(Subcommand)]
pub enum AnyNoun<I: Args, S: Args> {
    #[command(flatten)]
    Other(SetNoun<I, S>),
    /// A ResourceSetInputProvider
    #[command(visible_alias = "rsip", aliases = ["inputproviders", "resourcesetinputprovider", "resourcesetinputproviders"])]
    Inputprovider(S),
}

impl<I: Args, S: Args> AnyNoun<I, S> {
    pub async fn run(
        self,
        target: &Target,
        on_instance: impl AsyncFnOnce(I, &Target) -> anyhow::Result<()>,
        on_other: impl AsyncFnOnce(S, Objects) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (arguments, resource) = match self {
            Self::Other(SetNoun::Instance(arguments)) => return on_instance(arguments, target).await,
            Self::Other(SetNoun::Resourceset(arguments)) => (arguments, Resource::of::<ResourceSet>()),
            Self::Inputprovider(arguments) => (arguments, Resource::of::<ResourceSetInputProvider>()),
        };
        on_other(arguments, Objects { session: target.open_in_context().await?, resource }).await
    }
}

/// The objects of one kind in one namespace.
pub struct Objects {
    session: Session,
    resource: Resource,
}

impl Objects {
    fn collection(&self) -> Collection<'_> {
        self.session.cluster.collection(self.resource.clone(), &self.session.namespace)
    }

    fn id(&self, object: &Named) -> ObjectId {
        ObjectId::new(&self.resource.group, &self.resource.kind, &self.session.namespace, &object.name)
    }
}

#[derive(Args)]
pub struct Named {
    /// Its name
    pub name: String,
}

#[derive(Args)]
pub struct Reconcile {
    #[command(flatten)]
    object: Named,
    /// For an input provider: list now, even outside its schedule
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Reconcile {
    pub async fn run(self, objects: Objects) -> anyhow::Result<()> {
        resource::reconcile(&objects.session, &objects.id(&self.object), self.force, &self.waiting).await
    }
}

pub async fn suspend(object: Named, objects: Objects) -> anyhow::Result<()> {
    resource::suspend(&objects.session, &objects.id(&object)).await
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    object: Named,
    #[command(flatten)]
    waiting: Waiting,
}

impl Resume {
    pub async fn run(self, objects: Objects) -> anyhow::Result<()> {
        resource::resume(&objects.session, &objects.id(&self.object), &self.waiting).await
    }
}

pub async fn wait(object: Named, objects: Objects) -> anyhow::Result<()> {
    resource::wait(&objects.session, &objects.id(&object), None).await
}

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    object: Named,
    /// Suspend a ResourceSet first, so that its objects stay
    #[arg(long)]
    with_suspend: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Delete {
    pub async fn run(self, objects: Objects) -> anyhow::Result<()> {
        let (name, id) = (&self.object.name, objects.id(&self.object));
        if self.with_suspend {
            steer::suspend(&objects.session.cluster, &id).await.map_err(explain)?;
        }
        let object = steer::read(&objects.session.cluster, &id).await.map_err(explain)?;
        objects.collection().delete(&object, Deletion::SameObject).await?;
        let check = async || {
            let remaining = objects.collection().get(name).await?.filter(|remaining| remaining.uid() == object.uid());
            Ok(remaining.map(|remaining| {
                current_ready(&remaining)
                    .map_or("the operator has not looked at it yet", |ready| text(&ready["message"]))
                    .into()
            }))
        };
        if self.waiting.wait {
            objects.session.wait(check).await?;
        }
        terminal::done(&format!("{} is {}deleted", object.id(), if self.waiting.wait { "" } else { "being " }));
        Ok(())
    }
}

#[derive(Args)]
pub struct List {
    /// Only the one with this name
    name: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print the objects in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl List {
    pub async fn run(self, resource: Resource, target: &Target) -> anyhow::Result<()> {
        let (session, is_set) = (target.open_in_context().await?, resource.kind == "ResourceSet");
        let mut all =
            lookup::list(&session, resource, if self.all_namespaces { "" } else { &session.namespace }).await?;
        all.retain(|object| self.name.as_ref().is_none_or(|name| name == object.name()));
        match (self.output, &all[..]) {
            (Some(format), [only]) if self.name.is_some() => return format.print(only),
            (Some(format), _) => return format.print(&json!({"apiVersion": "v1", "kind": "List", "items": all})),
            (None, _) => {}
        }
        let heading = [
            "NAMESPACE",
            "NAME",
            if is_set { "RESOURCES" } else { "INPUTS" },
            "READY",
            "MESSAGE",
            "LAST RECONCILED",
            "NEXT SCHEDULE",
        ];
        let row = |object: &Object| {
            let (status, ready) = (&object["status"], object.condition(READY).unwrap_or(&Value::Null));
            let count = items(if is_set { &status["inventory"]["entries"] } else { &status["exportedInputs"] }).len();
            let state = if is_suspended(object) { "Suspended" } else { ready["status"].as_str().unwrap_or("Unknown") };
            [
                object.namespace(),
                object.name(),
                &count.to_string(),
                state,
                text(&ready["message"]),
                text(&ready["lastTransitionTime"]),
                text(&status["nextSchedule"]["when"]),
            ]
            .map(String::from)
        };
        let columns = usize::from(!self.all_namespaces)..heading.len() - usize::from(is_set);
        let rows = [heading.map(String::from)].into_iter().chain(all.iter().map(row));
        Ok(terminal::print(&terminal::table(&Vec::from_iter(rows.map(|row| row[columns.clone()].to_vec()))))?)
    }
}
