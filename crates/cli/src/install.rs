//! `install` and `uninstall`: the operator without Helm.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::{ArgAction, Args};
use flux_operator_api::instance::{UnknownFields, deletion_policy};
use flux_operator_api::{DEFAULT_NAMESPACE, FluxInstance, NAME, crd, keys};
use flux_operator_cluster::{Collection, Deletion, Error, Patch, Resource, Selector};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};
use flux_operator_render::workload::{manager_mut, set_argument};
use flux_operator_render::{admit_host_network, move_to_host, set_api_server};
use serde_json::json;

use crate::instance::{consequence, delete, wait_until_ready};
use crate::setup::Setup;
use crate::target::{Session, Target};
use crate::terminal;

/// A link to `config/operator.yaml`, so that `kubectl apply -k` and `install` agree.
const OPERATOR: &str = include_str!("operator.yaml");
const TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Args)]
#[command(after_help = "Examples:
  flux-operator install
  flux-operator install -f flux.yaml
  flux-operator install --instance-sync-url https://git.example.com/fleet --instance-sync-path clusters/prod")]
pub struct Install {
    /// The operator's image [default: that of this version]
    #[arg(long)]
    image: Option<String>,
    /// Print the objects, and touch no cluster
    #[arg(long)]
    export: bool,
    /// Do not ask before an existing instance is changed
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    setup: Setup,

    // ControlPlane's CLI has these for an operator that it downloads. Ours is built in.
    #[arg(long, hide = true, default_value_t = false, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    auto_update: bool,
    #[arg(long, hide = true)]
    verify: bool,
    #[arg(long, hide = true)]
    certificate_identity_regexp: Option<String>,
    #[arg(long, hide = true)]
    certificate_oidc_issuer: Option<String>,
    #[arg(long, hide = true)]
    trusted_root: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  flux-operator uninstall -n flux-system")]
pub struct Uninstall {
    /// Has no effect: the namespace always stays, as it may hold Secrets and Helm's records
    #[arg(long)]
    keep_namespace: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Install {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        ensure!(
            !self.auto_update,
            "--auto-update: this operator does not update itself; run install again, or use its Helm chart"
        );
        ensure!(
            !self.verify,
            "--verify: install downloads nothing, so there is no signature to check; spec.distribution.verify checks the artifact"
        );
        let (instance, secret) = self.setup.objects(None)?;
        let namespace = match (instance.namespace(), target.namespace.as_deref()) {
            ("", given) => given.unwrap_or(DEFAULT_NAMESPACE),
            (own, Some(given)) if own != given => bail!("the instance is in {own}, but -n says {given}"),
            (own, _) => own,
        }
        .to_owned();
        let mut objects = self.manifests(&namespace, instance, secret)?;
        if self.export {
            return Ok(terminal::print(&yaml::print_all(&objects)?)?);
        }
        let mut session = target.open_for(TIMEOUT).await?;
        session.namespace = namespace;
        refuse_other_installation(&session, &objects).await?;
        let existing = session.find_instance(NAME).await?;
        if existing.is_some() {
            terminal::confirm(
                &format!("{} has an instance already. Apply these settings over it?", session.namespace),
                self.yes,
            )?;
        }
        let amended = existing.filter(|_| !self.setup.is_whole());
        if let Some(existing) = &amended {
            let (instance, secret) = self.setup.objects(Some(existing))?;
            objects = self.manifests(&session.namespace, instance, secret)?;
        }
        for object in objects {
            write(&session, &object, amended.as_ref().is_some_and(|existing| existing.id() == object.id())).await?;
            terminal::progress(&format!("{} applied", object.id()));
        }
        wait_until_ready(&session, NAME).await
    }

    /// Everything to apply, in order. The operator gets the network that the instance asks for Flux.
    fn manifests(
        &self,
        namespace: &str,
        mut instance: Object,
        mut secret: Option<Object>,
    ) -> anyhow::Result<Vec<Object>> {
        secret.iter_mut().chain([&mut instance]).for_each(|object| object.set_namespace(namespace));
        let cluster = FluxInstance::read(&instance, UnknownFields::Refuse)?.spec.cluster;
        let mut home = Object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        let mut operator = operator_objects(namespace)?;
        if let Some(host) = cluster.host_network() {
            admit_host_network(&mut home);
            operator.retain(|object| object.kind() != "Service");
            for deployment in operator.iter_mut().filter(|object| object.id().is_deployment()) {
                move_to_host(deployment, host);
                tree::remove(deployment, "/spec/template/metadata", "annotations");
            }
        }
        if let Some(container) = operator.iter_mut().find_map(manager_mut) {
            self.image.iter().for_each(|image| tree::set(container, &[], "image", image.as_str()));
            cluster.api_server.iter().for_each(|server| set_api_server(container, server));
            if cluster.host_network().is_some() {
                set_argument(container, "--metrics-addr=127.0.0.1:8080");
                set_argument(container, "--health-addr=127.0.0.1:8081");
            }
        }
        Ok([home].into_iter().chain(crd::all()).chain(operator).chain(secret).chain([instance]).collect())
    }
}

impl Uninstall {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_for(TIMEOUT).await?;
        let objects = operator_objects(&session.namespace)?;
        refuse_other_installation(&session, &objects).await?;
        let instance = session.find_instance(NAME).await?;
        let effect = instance.as_ref().map(deletion_policy).transpose()?.map_or("It has no instance.", consequence);
        terminal::confirm(&format!("Remove the operator from {}? {effect}", session.namespace), self.yes)?;
        if let Some(instance) = instance {
            delete(&session, &instance, true).await.context("the operator stays, so that it can finish")?;
        }
        let others =
            session.cluster.collection(Resource::of::<FluxInstance>(), "").page(&Selector::metadata(), 1, None).await;
        let crds = if others.is_ok_and(|others| others.items.is_empty()) { crd::all() } else { Vec::new() };
        for object in objects.iter().rev().chain(&crds) {
            let collection = collection(&session, object).await?;
            if let Some(live) = collection.get(object.name()).await? {
                collection.delete(&live, Deletion::SameObject).await?;
                terminal::progress(&format!("{} deleted", object.id()));
            }
        }
        terminal::done(&format!("The operator is removed. The namespace {} stays", session.namespace));
        Ok(())
    }
}

fn operator_objects(namespace: &str) -> anyhow::Result<Vec<Object>> {
    let mut objects = yaml::parse_objects(OPERATOR, Dialect::Kubectl)?;
    for object in &mut objects {
        if !object.namespace().is_empty() {
            object.set_namespace(namespace);
        }
        tree::items_mut(object, "/subjects")
            .iter_mut()
            .for_each(|subject| tree::set(subject, &[], "namespace", namespace));
    }
    Ok(objects)
}

/// An operator that Helm manages, or one in another namespace, is not this command's to change.
async fn refuse_other_installation(session: &Session, objects: &[Object]) -> anyhow::Result<()> {
    let deployments = session.cluster.collection(Resource::deployments(), &session.namespace);
    let operators = deployments.list(&Selector::labels("app.kubernetes.io/name=flux-operator")).await?;
    ensure!(
        operators.iter().all(|operator| operator.label(keys::MANAGED_BY) != Some("Helm")),
        "Helm manages the operator in {}; use helm",
        session.namespace
    );
    for binding in objects.iter().filter(|object| object.kind() == "ClusterRoleBinding") {
        if let Some(live) = collection(session, binding).await?.get(binding.name()).await? {
            let home = tree::text(&live["subjects"][0]["namespace"]);
            ensure!(home == session.namespace, "the operator is installed in {home}; choose that namespace with -n");
        }
    }
    Ok(())
}

/// Waits until the kind is served. An amendment is merged, so that others' fields stay theirs alone.
async fn write(session: &Session, object: &Object, is_amendment: bool) -> anyhow::Result<()> {
    let body = object.to_string();
    let patch = || if is_amendment { Patch::Merge(object.0.clone()) } else { Patch::Apply(&body) };
    let attempt = async || collection(session, object).await?.patch(object.name(), patch()).await;
    let until_served = async || match attempt().await {
        Err(error @ Error::NotServed(_)) => Ok(Some(error.to_string())),
        other => other.map(|_| None).with_context(|| object.id().to_string()),
    };
    session.wait(until_served).await
}

async fn collection<'a>(session: &'a Session, object: &Object) -> Result<Collection<'a>, Error> {
    Ok(session.cluster.collection(
        session.cluster.resource(object.group(), object.version(), object.kind()).await?,
        object.namespace(),
    ))
}
