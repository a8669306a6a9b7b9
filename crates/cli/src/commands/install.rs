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

use crate::installation::{
    NO_IMAGE, TIMEOUT, collection, operator_objects, published_image, refuse_other_installation,
};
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
    /// The operator's image; a program built from source knows none [default: that of this version, unless one from elsewhere runs]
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
            let mut objects = self.manifests(instance, companions)?;
            set_image(&mut objects, &self.image.or_else(published_image).context(NO_IMAGE)?);
            return Ok(terminal::print(&yaml::print_all(&objects)?)?);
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
        let image = match self.image {
            Some(image) => image,
            None => settle_image(running_image(&session, &objects).await?, published_image()).context(NO_IMAGE)?,
        };
        set_image(&mut objects, &image);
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

fn set_image(objects: &mut [Object], image: &str) {
    let operators = objects.iter_mut().filter(|object| object.id().is_deployment());
    operators.filter_map(manager_mut).for_each(|container| tree::set(container, &[], "image", image));
}

/// The placeholder that `kubectl apply -k config` leaves is no image.
async fn running_image(session: &Session, objects: &[Object]) -> anyhow::Result<Option<String>> {
    let Some(operator) = objects.iter().find(|object| object.id().is_deployment()) else { return Ok(None) };
    let live = collection(session, operator).await?.get(operator.name()).await?;
    let is_real = |image: &&str| Image::parse(image).repository != Image::of(operator).repository;
    Ok(live.as_ref().map(image_reference).filter(is_real).map(String::from))
}

/// Keeps the running operator's image if it is from a mirror or has a digest, because someone chose it.
fn settle_image(running: Option<String>, published: Option<String>) -> Option<String> {
    let Some(old) = running else { return published };
    let follows = |new: &String| Image::parse(&old).repository == Image::parse(new).repository && !old.contains('@');
    let Some(new) = published.filter(follows) else {
        terminal::warning(&format!("The operator keeps its image {old}; --image changes it"));
        return Some(old);
    };
    if old != new {
        terminal::warning(&format!("The operator goes from {old} to {new}; --image chooses another"));
    }
    Some(new)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_replaces_only_its_own_earlier_image() {
        for (running, published, settled) in [
            (None, None, None),
            (None, Some("a/b:v2"), Some("a/b:v2")),
            (Some("a/b:v1"), None, Some("a/b:v1")),
            (Some("a/b:v1"), Some("a/b:v2"), Some("a/b:v2")),
            (Some("mirror/b:v1"), Some("a/b:v2"), Some("mirror/b:v1")),
            (Some("a/b:v1@sha256:0"), Some("a/b:v2"), Some("a/b:v1@sha256:0")),
        ] {
            assert_eq!(settle_image(running.map(String::from), published.map(String::from)).as_deref(), settled);
        }
    }
}
