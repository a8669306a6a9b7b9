//! The verbs on a ResourceSet or an input provider in the cluster.

use anyhow::{Context, bail, ensure};
use clap::{Args, Subcommand};
use flux_operator_api::condition::{READY, STALLED};
use flux_operator_api::keys;
use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_api::set::ResourceSet;
use flux_operator_api::v1::is_suspended;
use flux_operator_cluster::{Collection, Deletion, Patch, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use jiff::Timestamp;
use serde_json::{Value, json};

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

    async fn get(&self, name: &str) -> anyhow::Result<Object> {
        let (kind, namespace) = (&self.resource.kind, &self.session.namespace);
        self.collection()
            .get(name)
            .await?
            .with_context(|| format!("there is no {kind} {name} in {namespace}; choose the namespace with -n"))
    }

    async fn annotate(&self, name: &str, annotations: Value) -> anyhow::Result<Object> {
        self.get(name).await?;
        Ok(self.collection().patch(name, Patch::Merge(json!({"metadata": {"annotations": annotations}}))).await?)
    }

    /// Fails at once on an outcome that only an edit can change.
    async fn finish(&self, name: &str, waits: bool) -> anyhow::Result<()> {
        let check = async || {
            let object = self.get(name).await?;
            ensure!(!is_suspended(&object), "{} is suspended; resume it first", object.id());
            let is_handled = object
                .annotation(keys::REQUESTED_AT)
                .is_none_or(|request| object["status"]["lastHandledReconcileAt"] == request);
            match current_ready(&object).filter(|_| is_handled) {
                None => Ok(Some("the operator has not looked at it yet".into())),
                Some(ready) if object.has_condition(STALLED, "True") => {
                    bail!("{}: {}", text(&ready["reason"]), text(&ready["message"]))
                }
                Some(ready) => Ok((ready["status"] != "True").then(|| text(&ready["message"]).into())),
            }
        };
        if waits {
            self.session.wait(check).await?;
        }
        terminal::done(&if waits { format!("{name} is ready") } else { "Requested".into() });
        Ok(())
    }
}

#[derive(Args)]
pub struct Named {
    /// Its name
    name: String,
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
        let (name, now) = (&self.object.name, Timestamp::now());
        ensure!(!is_suspended(&objects.get(name).await?), "{name} is suspended; resume it first");
        objects.annotate(name, json!({keys::REQUESTED_AT: now, keys::FORCE_AT: self.force.then_some(now)})).await?;
        objects.finish(name, self.waiting.wait).await
    }
}

pub async fn suspend(object: Named, objects: Objects) -> anyhow::Result<()> {
    objects.annotate(&object.name, json!({keys::RECONCILE: "disabled"})).await?;
    terminal::done("Suspended. What it has made stays as it is");
    Ok(())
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
        objects
            .annotate(&self.object.name, json!({keys::RECONCILE: "enabled", keys::REQUESTED_AT: Timestamp::now()}))
            .await?;
        objects.finish(&self.object.name, self.waiting.wait).await
    }
}

pub async fn wait(object: Named, objects: Objects) -> anyhow::Result<()> {
    objects.finish(&object.name, true).await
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
        let name = &self.object.name;
        let object = match self.with_suspend {
            true => objects.annotate(name, json!({keys::RECONCILE: "disabled"})).await?,
            false => objects.get(name).await?,
        };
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
        let heading =
            ["NAMESPACE", "NAME", if is_set { "RESOURCES" } else { "INPUTS" }, "READY", "MESSAGE", "LAST RECONCILED"];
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
            ]
            .map(String::from)
        };
        let rows = Vec::from_iter([heading.map(String::from)].into_iter().chain(all.iter().map(row)));
        let in_one_namespace = || Vec::from_iter(rows.iter().cloned().map(|[_, rest @ ..]| rest));
        Ok(terminal::print(&if self.all_namespaces {
            terminal::table(&rows)
        } else {
            terminal::table(&in_one_namespace())
        })?)
    }
}
