//! `install`: the operator and an instance, without Helm.

use anyhow::{Context, ensure};
use clap::{ArgAction, Args};
use flux_operator_api::v1::FluxInstanceSpec;
use flux_operator_api::v1::is_suspended;
use flux_operator_api::{NAME, crd};
use flux_operator_cluster::{Error, Patch};
use flux_operator_controller::to_field_error;
use flux_operator_distribution::VersionRange;
use flux_operator_manifest::{Object, tree, yaml};
use flux_operator_render::workload::{Image, image_reference, manager_mut, set_argument};
use flux_operator_render::{admit_host_network, move_to_host, set_api_server};
use serde_json::json;

use crate::installation::{TIMEOUT, collection, operator_objects, refuse_other_installation};
use crate::instance::{Missing, wait_until_ready};
use crate::setup::Setup;
use crate::target::{Session, Target};
use crate::{input, ownership, terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  flux-operator install
  flux-operator install -f flux.yaml
  flux-operator install --instance-sync-url https://git.example.com/fleet --instance-sync-path clusters/prod")]
pub struct Install {
    /// The operator's image [default: that of this version, unless one from elsewhere runs]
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
        if self.export {
            let (instance, companions) = self.setup.objects(target, None)?;
            return Ok(terminal::print(&yaml::print_all(&self.manifests(instance, companions)?)?)?);
        }
        let mut session = target.open_for(TIMEOUT).await?;
        let amended = if self.setup.is_whole() { None } else { session.find_instance(NAME).await? };
        let (instance, companions) = self.setup.objects(target, amended.as_ref())?;
        session.namespace = instance.namespace().into();
        let mut objects = self.manifests(instance, companions)?;
        if let Some((existing, instance)) = amended.zip(objects.last_mut()) {
            *instance = ownership::amendment(&existing, instance);
        }
        refuse_other_installation(&session, &objects).await?;
        if self.image.is_none() {
            settle_image(&session, &mut objects).await?;
        }
        if session.find_instance(NAME).await?.is_some() {
            let question = format!("{} has an instance already. Apply these settings over it?", session.namespace);
            terminal::confirm(&question, self.yes)?;
        }
        for object in objects {
            apply(&session, &object).await?;
            terminal::progress(&format!("{} applied", object.id()));
        }
        if is_suspended(&session.instance(NAME).await?) {
            terminal::done("Applied. The instance is suspended, so Flux changes once it is resumed");
            return Ok(());
        }
        wait_until_ready(&session, NAME, Missing::Fails).await
    }

    /// Everything to apply, with the instance last. The operator gets the network that the instance asks for Flux.
    fn manifests(&self, instance: Object, mut companions: Vec<Object>) -> anyhow::Result<Vec<Object>> {
        let FluxInstanceSpec { cluster, distribution, .. } = input::validate(&instance)?.spec;
        distribution.version.parse::<VersionRange>().map_err(|error| to_field_error(&error, ""))?;
        let namespace = instance.namespace();
        companions.iter_mut().for_each(|object| object.set_namespace(namespace));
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
                set_argument(container, "--web-server-address=127.0.0.1");
            }
        }
        Ok([home].into_iter().chain(crd::all()).chain(operator).chain(companions).chain([instance]).collect())
    }
}

/// Keeps the running operator's image if it is from a mirror or has a digest, because someone chose it.
async fn settle_image(session: &Session, objects: &mut [Object]) -> anyhow::Result<()> {
    for operator in objects.iter_mut().filter(|object| object.id().is_deployment()) {
        let Some(live) = collection(session, operator).await?.get(operator.name()).await? else { continue };
        let (old, new) = (image_reference(&live), image_reference(operator));
        if Image::parse(old).repository != Image::parse(new).repository || old.contains('@') {
            terminal::warning(&format!("The operator keeps its image {old}; --image changes it"));
            manager_mut(operator).into_iter().for_each(|container| tree::set(container, &[], "image", old));
        } else if old != new {
            terminal::warning(&format!("The operator goes from {old} to {new}; --image chooses another"));
        }
    }
    Ok(())
}

/// Waits until the kind is served.
async fn apply(session: &Session, object: &Object) -> anyhow::Result<()> {
    let attempt =
        async || collection(session, object).await?.patch(object.name(), Patch::Apply(&object.to_string())).await;
    let until_served = async || match attempt().await {
        Err(error @ Error::NotServed(_)) => Ok(Some(error.to_string())),
        other => other.map(|_| None).with_context(|| object.id().to_string()),
    };
    session.wait(until_served).await
}
