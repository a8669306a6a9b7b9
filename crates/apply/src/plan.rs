//! What applying a set would do, found by a dry run. Nothing here changes the cluster.

use std::collections::BTreeMap;

use flux_operator_cluster::{Cluster, Collection, Error as ClusterError, Patch, Resource};
use flux_operator_flux::is_flux_object;
use flux_operator_manifest::{Object, ObjectId, tree};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use crate::changes::{self, Change};
use crate::crd::{self, KeepNewer};
use crate::forecast::{self, Owners};
use crate::{CONCURRENCY, Cause, Desired, DesiredSet, Error, Policy, admission, fields, takeover};

/// How objects are applied. The planner and the applier share it, so that they agree.
#[derive(Clone)]
#[non_exhaustive]
pub struct Planner {
    /// The client, whose identity and field manager every request has.
    pub cluster: Cluster,
    /// Managers whose fields are always taken over.
    pub override_managers: Vec<String>,
    /// When an installed CRD keeps its schema.
    pub keep_newer: KeepNewer,
    /// Custom objects that exist are read, but not written.
    pub spares_custom_objects: bool,
    /// The rules of the objects' owner.
    pub policy: Policy,
}

/// What applying would do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// It does not exist.
    Create,
    /// It exists, and we have never applied it.
    Adopt,
    /// It has been applied before, and would change.
    Update,
    /// It needs no write.
    Unchanged,
}

/// The plan for one object.
#[derive(Debug)]
pub struct Step {
    /// The object's identity.
    pub id: ObjectId,
    /// What would be done to it.
    pub action: Action,
    /// The fields that would change.
    pub changes: Vec<Change>,
    /// For an object that exists and would be written.
    pub comparison: Option<Box<Comparison>>,
    /// The values that admission would store in place of the wanted ones.
    pub altered: Vec<Change>,
    /// For an unchanged object: where it is served, and what it is.
    pub(crate) as_found: Option<(Resource, Object)>,
}

/// An object now and after the write, without managedFields. Of a CRD, only the metadata.
#[derive(Debug)]
pub struct Comparison {
    /// The object now.
    pub before: Object,
    /// The object after the write.
    pub after: Object,
}

impl Step {
    /// Whether anything under `spec` would change.
    pub fn changes_spec(&self) -> bool {
        self.changes.iter().any(|change| change.path.starts_with(".spec"))
    }

    fn unchecked(desired: &Desired, action: Action) -> Self {
        Self {
            id: desired.id.clone(),
            action,
            changes: Vec::new(),
            comparison: None,
            altered: Vec::new(),
            as_found: None,
        }
    }

    fn writing(planner: &Planner, desired: &Desired, mut before: Object, mut after: Object) -> Self {
        let action = if fields::entries(&before).iter().any(|entry| planner.is_ours(entry)) {
            Action::Update
        } else {
            Action::Adopt
        };
        let changes = changes::between(&before, &after);
        for object in [&mut before, &mut after] {
            tree::remove(object, "/metadata", "managedFields");
            tree::map_at(object, &[]).retain(|key, _| key != "status" && (key != "spec" || !desired.id.is_crd()));
        }
        Self { changes, comparison: Some(Box::new(Comparison { before, after })), ..Self::unchecked(desired, action) }
    }
}

impl Planner {
    /// A planner for an installation of Flux.
    pub fn new(cluster: Cluster, override_managers: Vec<String>) -> Self {
        Self { override_managers, ..Self::with_policy(cluster, Policy::flux_installation()) }
    }

    /// A planner for any owner. It acts with the identity and the field manager of `cluster`.
    pub fn with_policy(cluster: Cluster, policy: Policy) -> Self {
        Self {
            cluster,
            override_managers: Vec::new(),
            keep_newer: KeepNewer::default(),
            spares_custom_objects: false,
            policy,
        }
    }

    /// The managedFields that the object should have before it is applied, if they differ from its own.
    pub(crate) fn claim(&self, live: &Object) -> Option<Vec<Value>> {
        takeover::claim(live, self.cluster.manager(), &self.policy, &self.override_managers)
    }

    fn is_ours(&self, entry: &Value) -> bool {
        fields::is_apply_by(entry, self.cluster.manager())
    }

    /// Dry-runs the objects of `set` that `is_open` picks, and stops at the first refusal. An
    /// object cannot be checked if the same change brings its namespace, its CRD or its API version.
    pub async fn plan(&self, set: &DesiredSet, is_open: impl Fn(&Desired) -> bool) -> Result<Vec<Step>, Error> {
        let (definitions, rest): (Vec<&Desired>, Vec<&Desired>) = set
            .iter()
            .filter(|desired| is_open(desired))
            .partition(|desired| desired.id.is_crd() || desired.id.is_namespace());
        let mut steps: Vec<Step> = Vec::new();
        for stage in [definitions, rest] {
            let earlier = steps.iter().map(|step| (&step.id, step)).collect();
            let planned = Vec::from_iter(stage.into_iter().map(|desired| self.plan_one(set, desired, &earlier)));
            let planned: Vec<Step> = stream::iter(planned).buffered(CONCURRENCY).try_collect().await?;
            steps.extend(planned);
        }
        Ok(steps)
    }

    async fn plan_one(
        &self,
        set: &DesiredSet,
        desired: &Desired,
        earlier: &BTreeMap<&ObjectId, &Step>,
    ) -> Result<Step, Error> {
        let step_for = |id: &ObjectId| earlier.get(id).copied();
        let namespace = step_for(&ObjectId::new("", "Namespace", "", &desired.id.namespace));
        let definition = set.definition_of(&desired.id).and_then(|crd| step_for(&crd.id));
        if [namespace, definition].into_iter().flatten().any(|step| step.action == Action::Create) {
            return Ok(Step::unchecked(desired, Action::Create));
        }
        let schema_changes = definition.is_some_and(Step::changes_spec);
        let step = match self.dry_run(set, desired).await {
            // The real apply would succeed, because the CRD is updated and stale managedFields are converted before
            // it.
            Err(Cause::Cluster(error))
                if (schema_changes && is_about_schema(&error)) || has_stale_managed_fields(&error) =>
            {
                self.estimate(desired).await.map_err(Cause::from)
            }
            Err(Cause::Cluster(error)) if self.policy.plans_past_admission && is_flux_object(&desired.id) => {
                self.plan_past(desired, error).await.map_err(Cause::from)
            }
            other => other,
        };
        step.map_err(Error::on(&desired.id))
    }

    async fn dry_run(&self, set: &DesiredSet, desired: &Desired) -> Result<Step, Cause> {
        let resource = set.resource_of(&self.cluster, desired).await?;
        let objects = self.cluster.collection(resource.clone(), &desired.id.namespace).dry_run();
        let Some(live) = objects.get(&desired.id.name).await? else {
            let created = objects.patch(&desired.id.name, Patch::Apply(&desired.json)).await?;
            return Ok(Step {
                altered: admission::altered(desired, &created),
                ..Step::unchecked(desired, Action::Create)
            });
        };
        let predicted = self.predict(&objects, desired, &live).await?;
        let altered = admission::altered(desired, predicted.as_ref().unwrap_or(&live));
        Ok(match predicted {
            Some(result) => Step { altered, ..Step::writing(self, desired, live, result) },
            None => Step { altered, as_found: Some((resource, live)), ..Step::unchecked(desired, Action::Unchanged) },
        })
    }

    /// Estimates the step if the refusal is no verdict on what changes. The real write then fails by itself.
    async fn plan_past(&self, desired: &Desired, error: ClusterError) -> Result<Step, ClusterError> {
        let says = |words| error.to_string().contains(words);
        let is_outage = says("failed calling webhook");
        if !is_outage && !says("denied") {
            return Err(error);
        }
        let step = self.estimate(desired).await?;
        if is_outage || (step.action != Action::Create && !step.changes_spec()) { Ok(step) } else { Err(error) }
    }

    /// Estimates the step for an object that the API server cannot dry-run yet, so that its losses can still be
    /// reviewed.
    async fn estimate(&self, desired: &Desired) -> Result<Step, ClusterError> {
        let Some(live) = self.cluster.find(&desired.id).await? else {
            return Ok(Step::unchecked(desired, Action::Create));
        };
        let result = self.owners(&live).estimate(&live, &desired.object());
        Ok(Step::writing(self, desired, live, result))
    }

    fn owners(&self, live: &Object) -> Owners {
        let claimed = self.claim(live);
        Owners::new(self.cluster.manager(), claimed.as_deref().unwrap_or(fields::entries(live)), |entry| {
            self.is_ours(entry)
        })
    }

    /// What the object would become, or `None` if no write is needed at all.
    async fn predict(
        &self,
        objects: &Collection<'_>,
        desired: &Desired,
        live: &Object,
    ) -> Result<Option<Object>, Cause> {
        let Some(body) = self.body_over(desired, live)? else { return Ok(None) };
        let is_claimed = self.claim(live).is_some();
        let merged = match objects.patch(&desired.id.name, Patch::Apply(&body)).await {
            // The applied fields may clash with fields that are removed before the real apply, so the result is
            // estimated.
            Err(error) if error.has_code(422) && (is_claimed || strategy_patch(desired, live).is_some()) => {
                let mut result = self.owners(live).estimate(live, &serde_json::from_str(&body).unwrap_or_default());
                strategy_patch(desired, live).iter().for_each(|patch| json_patch::merge(&mut result, patch));
                return Ok(Some(forecast::admit(objects, live, result).await?));
            }
            other => other?,
        };
        if is_claimed {
            return Ok(Some(self.owners(live).correct(objects, live, merged).await?));
        }
        let ours =
            |object| fields::entries(object).iter().find(|entry| self.is_ours(entry)).map(|entry| &entry["fieldsV1"]);
        let needs_write = ours(live) != ours(&merged) || !changes::between(live, &merged).is_empty();
        Ok(needs_write.then_some(merged))
    }

    /// What to apply over an object that exists, or `None` if it must be left as it is.
    pub(crate) fn body_over(&self, desired: &Desired, live: &Object) -> Result<Option<String>, Cause> {
        // A write could, for one, turn pruning back on in a root Kustomization that is on its way out.
        if live.is_terminating() || (self.spares_custom_objects && desired.id.is_custom()) {
            return Ok(None);
        }
        if !desired.id.is_crd() || !self.policy.guards_crds {
            return Ok(Some(desired.json.clone()));
        }
        Ok(Some(crd::next_step(live, desired.object(), self.keep_newer)?.to_string()))
    }
}

/// A merge patch that must come before the apply. `Recreate` forbids the `rollingUpdate` that the
/// API server has defaulted, and an apply cannot remove a field that nobody owns.
pub(crate) fn strategy_patch(desired: &Desired, live: &Object) -> Option<Value> {
    let is_rolling = desired.id.is_deployment() && !live["spec"]["strategy"]["rollingUpdate"].is_null();
    (is_rolling && desired.object()["spec"]["strategy"]["type"] == "Recreate")
        .then(|| json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}))
}

/// Whether the refusal comes from the old CRD, and not from an admission policy.
fn is_about_schema(error: &ClusterError) -> bool {
    let message = error.to_string();
    matches!(error, ClusterError::NotServed(_))
        || message.contains("not declared in schema")
        || (error.has_code(422) && !message.contains("denied"))
}

pub(crate) fn has_stale_managed_fields(error: &ClusterError) -> bool {
    error.to_string().contains("request to convert CR to an invalid group/version")
}
