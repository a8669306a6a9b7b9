//! `uninstall`: the instance, and then what `install` made.

use anyhow::Context;
use clap::Args;
use flux_operator_api::v1::deletion_policy;
use flux_operator_api::{NAME, crd};
use flux_operator_cluster::{Deletion, Error, Resource, Selector};

use crate::installation::{TIMEOUT, collection, operator_objects, refuse_other_installation};
use crate::instance::{consequence, delete};
use crate::target::Target;
use crate::terminal;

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

impl Uninstall {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_for(TIMEOUT).await?;
        let objects = operator_objects(&session.namespace)?;
        refuse_other_installation(&session, &objects).await?;
        let instance = session.find_instance(NAME).await?;
        let effect = instance.as_ref().map(deletion_policy).transpose()?.map_or("It has no instance.", consequence);
        terminal::confirm(&format!("Remove the operator from {}? {effect}", session.namespace), self.yes)?;
        if let Some(instance) = instance {
            delete(&session, &instance, true).await.context("the operator was not removed")?;
        }
        let mut crds = crd::all();
        for crd in &crds {
            // Deleting a CRD deletes its objects. A report is the operator's own, and goes with it.
            let kind = Resource::defined_by(crd);
            let others = session.cluster.collection(kind.clone(), "").page(&Selector::metadata(), 1, None).await;
            let is_unused =
                others.map_or_else(|error| matches!(error, Error::NotServed(_)), |others| others.items.is_empty());
            if !is_unused && kind.kind != "FluxReport" {
                terminal::warning(&format!(
                    "The CRDs stay, because a {} is left. Nothing here reconciles or finalizes it",
                    kind.kind
                ));
                crds.clear();
                break;
            }
        }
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
