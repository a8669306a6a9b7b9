//! Removing Flux and nothing that it deployed.
//!
//! A controller that sees its objects deleted tears down their workloads. So no Flux object is
//! touched until no controller can be alive. Each call starts from the top and trusts nothing that
//! it has not just read.

use std::collections::BTreeSet;

use flux_operator_api::keys;
use flux_operator_api::v1::DeletionPolicy;
use flux_operator_apply::{Inventory, Policy, PruneCandidate};
use flux_operator_cluster::{Cluster, Deletion, Error, Resource, Selector};
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::likely_component;
use futures::{StreamExt, TryStreamExt, stream};

use crate::failure::{Failure, Reason, Retry};
use crate::ownership::part_of_flux;

const PAGE_SIZE: usize = 200;

pub struct Uninstall<'a> {
    pub cluster: &'a Cluster,
    /// Says which objects are the instance's to delete.
    pub owner: &'a Policy,
    pub namespace: &'a str,
    pub inventory: &'a Inventory,
    pub policy: DeletionPolicy,
}

impl<'a> Uninstall<'a> {
    /// Goes as far as it can. Returns what it waits for, or `None` when it is done.
    pub async fn advance(&self) -> Result<Option<String>, Failure> {
        if self.policy == DeletionPolicy::Orphan {
            return Ok(None);
        }
        let is_flux_data = |id: &ObjectId| id.is_crd() || is_flux_object(id);
        let deletes_data = self.policy == DeletionPolicy::Uninstall
            && self.inventory.in_deletion_order().iter().any(|(id, _)| is_flux_data(id));
        if deletes_data {
            self.refuse_other_controllers().await?;
        }
        let controllers = self.find(ObjectId::is_deployment).await?;
        self.delete_all(&controllers, Deletion::AfterDependents).await?;
        let pods =
            if deletes_data { self.controller_pods().await.map_err(failed("cannot list pods"))? } else { Vec::new() };
        if !pods.is_empty() || !controllers.is_empty() {
            let remaining = if pods.is_empty() {
                controllers.iter().map(|candidate| candidate.object.id()).collect()
            } else {
                pods
            };
            return Ok(Some(format!("Waiting for the controllers to stop: {}", some_of(remaining))));
        }

        let rest = self.find(|id| !id.is_deployment() && (deletes_data || !is_flux_data(id))).await?;
        for candidate in &rest {
            let id = candidate.object.id();
            let cleared = match &id {
                id if id.is_crd() => self.clear_finalizers(&candidate.object).await,
                id if is_flux_object(id) => {
                    candidate.objects.remove_finalizer(&candidate.object, keys::FLUX_FINALIZER).await
                }
                _ => Ok(()),
            };
            cleared.map_err(failed(format!("cannot clear Flux's finalizers for {id}")))?;
        }
        self.delete_all(&rest, Deletion::SameObject).await?;
        match rest.iter().find(|candidate| candidate.object.id().is_crd()) {
            Some(crd) => Ok(Some(self.describe_wait(&crd.object).await)),
            None => Ok(None),
        }
    }

    async fn find(&self, is_wanted: impl Fn(&ObjectId) -> bool) -> Result<Vec<PruneCandidate<'a>>, Failure> {
        let mut found = Vec::new();
        for (id, version) in
            Vec::from_iter(self.inventory.in_deletion_order().into_iter().filter(|(id, _)| is_wanted(id)))
        {
            let candidate =
                PruneCandidate::read(self.cluster, &id, &version).await.map_err(failed(format!("cannot read {id}")))?;
            found.extend(candidate.filter(|candidate| self.owner.may_delete(&candidate.object)));
        }
        Ok(found)
    }

    /// Fails if the uninstall would leave a Flux controller running, because it would delete workloads when the
    /// CRDs go.
    async fn refuse_other_controllers(&self) -> Result<(), Failure> {
        let mut others = BTreeSet::new();
        let mut inspect = |deployment: Object| {
            let runs = deployment["spec"]["replicas"] != 0 || deployment["status"]["replicas"].as_i64() > Some(0);
            let goes = self.inventory.contains(&deployment.id()) && self.owner.may_delete(&deployment);
            if runs && !goes && likely_component(&deployment).is_some() {
                others.insert(deployment.id());
            }
        };
        for (namespace, selector) in [(self.namespace, Selector::default()), ("", part_of_flux())] {
            self.cluster
                .collection(Resource::deployments(), namespace)
                .each(&selector, &mut inspect)
                .await
                .map_err(failed("cannot list Deployments"))?;
        }
        if others.is_empty() {
            return Ok(());
        }
        let message = format!(
            "Flux controllers that this instance does not manage would delete workloads when their CRDs go: {}. Remove them, or set spec.deletionPolicy to KeepResources",
            some_of(others)
        );
        Err(Failure::new(Reason::UninstallFailed, Retry::Soon, message))
    }

    /// Lists the running pods of any Flux controller, including one whose Deployment an earlier edit has pruned.
    async fn controller_pods(&self) -> Result<Vec<ObjectId>, Error> {
        let mut pods = Vec::new();
        let inspect = |pod: Object| {
            if likely_component(&pod).is_some() && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") {
                pods.push(pod.id());
            }
        };
        self.cluster.collection(Resource::pods(), self.namespace).each(&Selector::default(), inspect).await?;
        Ok(pods)
    }

    async fn clear_finalizers(&self, crd: &Object) -> Result<(), Error> {
        let (resource, mut from) = (Resource::defined_by(crd), None);
        loop {
            let page = match self
                .cluster
                .collection(resource.clone(), "")
                .page(&Selector::metadata(), PAGE_SIZE, from.as_deref())
                .await
            {
                Err(Error::NotServed(_)) if crd.is_terminating() => return Ok(()),
                other => other?,
            };
            let objects = Vec::from_iter(
                page.items.iter().map(|object| (self.cluster.collection(resource.clone(), object.namespace()), object)),
            );
            let clearing = Vec::from_iter(
                objects.iter().map(|(collection, object)| collection.remove_finalizer(object, keys::FLUX_FINALIZER)),
            );
            stream::iter(clearing).buffer_unordered(8).try_collect::<()>().await?;
            from = page.next;
            if from.is_none() {
                return Ok(());
            }
        }
    }

    async fn describe_wait(&self, crd: &Object) -> String {
        let objects =
            self.cluster.collection(Resource::defined_by(crd), "").page(&Selector::metadata(), 50, None).await;
        let held = objects.into_iter().flat_map(|page| page.items).find(|object| object.finalizers().next().is_some());
        let cause =
            held.map(|object| format!("; {} is held by the finalizer {}", object.id(), some_of(object.finalizers())));
        format!("Waiting for {} to be deleted{}", crd.id(), cause.unwrap_or_default())
    }

    async fn delete_all(&self, objects: &[PruneCandidate<'_>], deletion: Deletion) -> Result<(), Failure> {
        for candidate in objects {
            candidate
                .delete(self.owner, deletion)
                .await
                .map_err(failed(format!("cannot delete {}", candidate.object.id())))?;
        }
        Ok(())
    }
}

fn failed(doing: impl std::fmt::Display) -> impl FnOnce(Error) -> Failure {
    move |error| Failure { retry: Retry::Soon, ..Failure::from(error).context(doing).because(Reason::UninstallFailed) }
}
