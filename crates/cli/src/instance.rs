//! What the verbs that act on an instance share: its name, annotating it, and waiting for it.

use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use clap::{ArgAction, Args, Subcommand};
use flux_operator_api::condition::{READY, STALLED};
use flux_operator_api::v1::{DeletionPolicy, is_suspended};
use flux_operator_api::{NAME, keys};
use flux_operator_cluster::{Deletion, Error, Patch};
use flux_operator_controller::deletion::detach;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use serde_json::{Value, json};

use crate::target::Session;
use crate::terminal;

const UNSEEN: &str = "the operator has not looked at the instance yet; is it running in this namespace?";
pub const NO_OPERATOR: &str = "No operator is running, so the status may be out of date";
/// How long a deletion waits for the operator to take it up, before this program carries it out.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

#[derive(Subcommand)]
pub enum Noun<T: Args> {
    /// The FluxInstance
    #[command(alias = "instances", alias = "fluxinstance")]
    Instance(T),
}

#[derive(Args)]
pub struct Name {
    /// The instance's name
    #[arg(default_value = NAME)]
    pub name: String,
}

#[derive(Args)]
pub struct Waiting {
    /// Wait for the outcome
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub wait: bool,
}

impl Waiting {
    pub async fn finish(&self, session: &Session, name: &str) -> anyhow::Result<()> {
        if self.wait {
            return wait_until_ready(session, name, Missing::Fails).await;
        }
        terminal::done("Requested");
        Ok(())
    }
}

pub fn consequence(policy: DeletionPolicy) -> &'static str {
    match policy {
        DeletionPolicy::Uninstall => "Flux's controllers, its CRDs and all its objects go. Deployed workloads stay.",
        DeletionPolicy::KeepResources => "Flux's controllers go. Its CRDs, its objects and deployed workloads stay.",
        DeletionPolicy::Orphan => "Flux keeps running, with nobody to manage it.",
    }
}

pub async fn delete(session: &Session, instance: &Object, wait: bool) -> anyhow::Result<()> {
    // An instance that was detached has an inventory and no finalizer, and would go at once with Flux still there.
    if wait && !instance["status"]["inventory"].is_null() {
        session.instances().add_finalizer(instance, keys::FINALIZER).await?;
    }
    session.instances().delete(instance, Deletion::SameObject).await?;
    if wait {
        let began = Instant::now();
        let check = async || {
            let remaining = session.find_instance(instance.name()).await?;
            let Some(remaining) = remaining.filter(|remaining| remaining.uid() == instance.uid()) else {
                return Ok(None);
            };
            let ready = current_ready(&remaining);
            // An operator that takes no Lease shows only by what it does.
            if (ready.is_none() && began.elapsed() > LONGEST_SILENCE) || session.lacks_operator().await {
                let awaited = detach(&session.cluster, &remaining, terminal::warning)
                    .await
                    .unwrap_or_else(|failure| Some(failure.message));
                return Ok(awaited.or(Some("Waiting for the instance's other finalizers".into())));
            }
            Ok(Some(ready.map_or(UNSEEN, |ready| text(&ready["message"])).to_owned()))
        };
        session.wait(check).await?;
    }
    terminal::done(if wait { "The instance is deleted" } else { "The instance is being deleted" });
    Ok(())
}

/// What a wait does while there is no instance.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Fails,
    IsAwaited,
}

/// Fails at once on an outcome that only an edit can change.
pub async fn wait_until_ready(session: &Session, name: &str, missing: Missing) -> anyhow::Result<()> {
    let check = async || {
        let instance = match session.instance(name).await {
            Err(absence) if missing == Missing::IsAwaited && !absence.is::<Error>() => {
                return Ok(Some(absence.to_string()));
            }
            other => other?,
        };
        ensure!(!is_suspended(&instance), "the instance is suspended; resume it first");
        let is_handled =
            |key, field: &str| instance.annotation(key).is_none_or(|request| instance["status"][field] == request);
        let Some(ready) = current_ready(&instance).filter(|_| is_handled(keys::REQUESTED_AT, "lastHandledReconcileAt"))
        else {
            return Ok(Some(UNSEEN.into()));
        };
        let (message, is_forced) =
            (text(&ready["message"]), instance.annotation(keys::FORCE_AT) == instance.annotation(keys::REQUESTED_AT));
        if instance.has_condition(STALLED, "True") {
            bail!("{}: {message}", text(&ready["reason"]));
        }
        let is_ready = ready["status"] == "True" && (!is_forced || is_handled(keys::FORCE_AT, "lastHandledForceAt"));
        if is_ready && session.lacks_operator().await {
            return Ok(Some(NO_OPERATOR.into()));
        }
        if is_ready {
            terminal::done(message);
        }
        Ok((!is_ready).then(|| message.to_owned()))
    };
    session.wait(check).await
}

pub fn current_ready(instance: &Object) -> Option<&Value> {
    instance.condition(READY).filter(|ready| ready["observedGeneration"].as_i64() == instance.generation())
}

pub async fn annotate(session: &Session, name: &str, annotations: Value) -> anyhow::Result<()> {
    session.instance(name).await?;
    session.instances().patch(name, Patch::Merge(json!({"metadata": {"annotations": annotations}}))).await?;
    Ok(())
}
