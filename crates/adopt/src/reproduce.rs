//! The FluxInstance that reproduces a running Flux.
//!
//! It starts from what the controllers plainly show. Then the operator's own planner says what that
//! spec would change, and each difference goes back in: as a typed field, as a patch, or as a patch
//! that lasts only until the pods restart anyway.

mod outline;
mod residue;
mod single_pod;
mod sync;

use flux_operator_api::v1::FluxInstance;
use flux_operator_api::v1::UnknownFields;
use flux_operator_apply::{Desired, DesiredSet, Planner, Step, crd};
use flux_operator_cluster::{Cluster, FIELD_MANAGER, Resource, Selector};
use flux_operator_flux::kustomization;
use flux_operator_manifest::{Object, ObjectId, Release, tree};
use flux_operator_render::Rendered;
use flux_operator_render::v1::render;
use flux_operator_render::workload::{Image, component_of, is_single_pod, separate};
use semver::Version;
use serde_json::{Value, json};

use crate::helm::ReleaseName;
use crate::{Error, Loss};

/// The Flux of one namespace.
pub struct Running {
    cluster: Cluster,
    namespace: String,
    /// One for each controller, also if they share a pod.
    deployments: Vec<Object>,
    /// The Deployment that they share, if they do.
    single_pod: Option<Object>,
}

/// The FluxInstance that keeps a running Flux as it is.
pub struct Reproduction {
    /// The FluxInstance.
    pub instance: Object,
    /// What the user should check before applying it.
    pub warnings: Vec<String>,
}

impl Running {
    /// Reads the Flux controllers of a namespace.
    pub async fn find(cluster: &Cluster, namespace: &str) -> Result<Self, Error> {
        let mut deployments = cluster.collection(Resource::deployments(), namespace).list(&Selector::default()).await?;
        deployments.retain(|deployment| {
            component_of(&deployment["spec"]["template"]["spec"]).is_some()
                || flux_operator_api::v1::Component::from_name(deployment.name()).is_some()
        });
        if deployments.is_empty() {
            let flux = Selector {
                metadata_only: true,
                ..Selector::labels(format!("{}=flux", flux_operator_api::keys::PART_OF))
            };
            let elsewhere = cluster
                .collection(Resource::deployments(), "")
                .page(&flux, 1, None)
                .await
                .ok()
                .and_then(|page| page.items.into_iter().next());
            let advice = elsewhere
                .map_or("choose the namespace with -n".into(), |other| format!("try -n {}", other.namespace()));
            return Err(Error::Unfit(format!("no Flux controller runs in {namespace}; {advice}")));
        }
        // A single pod that has been scaled to zero has been replaced by the others.
        let has_others = deployments.iter().any(|one| !is_single_pod(one));
        deployments.retain(|one| !(has_others && is_single_pod(one) && one["spec"]["replicas"] == 0));
        let single_pod = deployments.iter().find(|one| is_single_pod(one)).cloned();
        let deployments = deployments.iter().flat_map(separate).collect();
        Ok(Self { cluster: cluster.writing_as(FIELD_MANAGER), namespace: namespace.into(), deployments, single_pod })
    }

    /// The release that the labels name. Manifests that were applied as published have none.
    pub fn labelled_version(&self) -> Option<Version> {
        self.deployments.iter().filter_map(crd::release).max()
    }

    /// Whether the release has exactly the images that run.
    pub fn runs(&self, release: &Release) -> bool {
        self.deployments.iter().map(Image::of).all(|image| {
            let stock = format!("/{}:{}", image.name(), image.tag);
            release.manifests.get(image.name()).is_some_and(|manifest| {
                manifest.lines().any(|line| line.trim_end_matches(['"', '\'']).ends_with(&stock))
            })
        })
    }

    /// With `is_minimal`, only the user's own settings are kept, and the pods restart once.
    pub async fn reproduce(&self, release: &Release, is_minimal: bool) -> Result<Reproduction, Error> {
        let mut spec = self.outline(&release.version, is_minimal).await?;
        if let Some(pod) = &self.single_pod {
            self.outline_single_pod(pod, &mut spec).await?;
            let (rendered, _) = self.try_out(&spec, release).await?;
            single_pod::add_typed(&mut spec, pod, &rendered);
        }
        for add in [residue::add_common_metadata, residue::add_typed, residue::add_typed_for_shards] {
            let (_, plan) = self.try_out(&spec, release).await?;
            add(&mut spec, &plan);
        }
        // The field `replicas` brings a disruption budget, and a pod with two of those cannot be evicted.
        let budgets = Resource::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
        let foreign = Selector::labels(format!("!{}", flux_operator_api::keys::OWNER_NAME));
        if !self.cluster.collection(budgets, &self.namespace).list(&foreign).await?.is_empty() {
            residue::remove_replicas(&mut spec);
        }
        let is_apart =
            |step: &Step| self.single_pod.as_ref().is_none_or(|pod| step.id != pod.id() && step.id.kind != "Service");
        let (_, mut plan) = self.try_out(&spec, release).await?;
        plan.retain(is_apart);
        let is_from_chart = self
            .deployments
            .iter()
            .any(|deployment| deployment.label("helm.sh/chart").is_some() || ReleaseName::of(deployment).is_some());
        add_patches(&mut spec, residue::own_patches(&plan, is_from_chart));
        let (rendered, mut plan) = self.try_out(&spec, release).await?;
        if !is_minimal {
            plan.retain(is_apart);
            add_patches(&mut spec, residue::holding_patches(&plan, &rendered));
            plan = self.try_out(&spec, release).await?.1;
        }
        let mut warnings = self.shortcomings(&plan, release, is_minimal);
        if spec["sync"]["ref"] == "HEAD" {
            warnings.push("the root source follows a commit of one branch, which is in a patch; spec.sync.ref has no effect while that patch is there".into());
        }
        Ok(Reproduction { instance: self.instance(&spec), warnings })
    }

    fn instance(&self, spec: &Value) -> Object {
        let metadata = json!({"name": flux_operator_api::NAME, "namespace": self.namespace});
        Object(
            json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "FluxInstance", "metadata": metadata, "spec": spec}),
        )
    }

    async fn try_out(&self, spec: &Value, release: &Release) -> Result<(Rendered, Vec<Step>), Error> {
        let rendered = render(&FluxInstance::read(&self.instance(spec), UnknownFields::Refuse)?, release)?;
        let objects: DesiredSet = rendered.objects.iter().map(Desired::from).collect();
        let plan =
            Planner::new(self.cluster.clone(), Vec::new()).plan(&objects, |desired| !desired.id.is_crd()).await?;
        Ok((rendered, plan))
    }

    fn shortcomings(&self, plan: &[Step], release: &Release, is_minimal: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.runs(release) {
            warnings
                .push(format!("some images are not those of Flux {}; check them before you upgrade", release.version));
        }
        warnings.extend(self.deployments.iter().find_map(kustomization::owner_of).map(|owner| {
            format!("{owner} applies Flux's own manifests, and would put back a controller that you drop from spec.components; after the adoption, delete those manifests from its repository")
        }));
        warnings.extend(self.single_pod.iter().flat_map(single_pod::warnings));
        let in_pod = Vec::from_iter(self.single_pod.iter().flat_map(separate).map(|one| one.id()));
        let has_place = |id: &ObjectId| in_pod.contains(id) || plan.iter().any(|step| step.id == *id);
        for deployment in self.deployments.iter().map(Object::id).filter(|id| !has_place(id)) {
            warnings
                .push(format!("{deployment} has no place in a FluxInstance; it is left alone, and is not upgraded"));
        }
        for step in plan {
            let losses = step.comparison.iter().flat_map(|comparison| Loss::all(comparison, true));
            let is_pod = self.single_pod.as_ref().is_some_and(|pod| pod.id() == step.id);
            let losses = losses.filter(|loss| !is_pod || !single_pod::is_wiring(&loss.setting));
            warnings.extend(losses.map(|loss| loss.to_string()));
            if let Some(change) = step.changes.iter().find(|change| change.is_to_pods() && !is_minimal && !is_pod) {
                warnings.push(format!("{} still restarts, for {}", step.id, change.path));
            }
        }
        warnings
    }
}

fn add_patches(spec: &mut Value, patches: Vec<Value>) {
    if !patches.is_empty() {
        tree::list_at(spec, &["kustomize"], "patches").extend(patches);
    }
}
