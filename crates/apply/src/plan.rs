//! What applying a set would do, found by a dry run. Nothing here changes the cluster.

use flux_operator_cluster::{Cluster, Collection, Error as ClusterError, Patch, Resource};
use flux_operator_manifest::{Object, ObjectId, tree};
use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use crate::changes::{self, Change};
use crate::crd::{self, KeepNewer};
use crate::{CONCURRENCY, Cause, Desired, DesiredSet, Error, fields, takeover};

/// How objects are applied. The planner and the applier share it, so that they agree.
#[derive(Clone)]
#[non_exhaustive]
pub struct Planner {
    pub cluster: Cluster,
    /// Managers whose fields are always taken over.
    pub override_managers: Vec<String>,
    pub keep_newer: KeepNewer,
    /// Custom objects that exist are read, but not written.
    pub spares_custom_objects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    /// It exists, and we have never applied it.
    Adopt,
    Update,
    Unchanged,
}

#[derive(Debug)]
pub struct Step {
    pub id: ObjectId,
    pub action: Action,
    pub changes: Vec<Change>,
    /// For an unchanged object: where it is served, and what it is.
    pub(crate) as_found: Option<(Resource, Object)>,
}

impl Step {
    fn unchecked(desired: &Desired, action: Action) -> Self {
        Self { id: desired.id.clone(), action, changes: Vec::new(), as_found: None }
    }
}

impl Planner {
    pub fn new(cluster: Cluster, override_managers: Vec<String>) -> Self {
        Self { cluster, override_managers, keep_newer: KeepNewer::default(), spares_custom_objects: false }
    }

    /// Dry-runs the objects of `set` that `is_open` picks, and stops at the first refusal. An
    /// object cannot be checked if the same change brings its namespace, its CRD or its API version.
    pub async fn plan(&self, set: &DesiredSet, is_open: impl Fn(&Desired) -> bool) -> Result<Vec<Step>, Error> {
        let (definitions, rest): (Vec<&Desired>, Vec<&Desired>) = set
            .iter()
            .filter(|desired| is_open(desired))
            .partition(|desired| desired.id.is_crd() || desired.id.is_namespace());
        let mut steps = Vec::new();
        for stage in [definitions, rest] {
            let planned = stream::iter(stage).map(|desired| self.plan_one(set, desired, &steps)).buffered(CONCURRENCY);
            let planned: Vec<Step> = futures::TryStreamExt::try_collect(planned).await?;
            steps.extend(planned);
        }
        Ok(steps)
    }

    async fn plan_one(&self, set: &DesiredSet, desired: &Desired, earlier: &[Step]) -> Result<Step, Error> {
        let step_for = |id: &ObjectId| earlier.iter().find(|step| step.id == *id);
        let namespace = step_for(&ObjectId::new("", "Namespace", "", &desired.id.namespace));
        let definition = set.definition_of(&desired.id).and_then(|crd| step_for(&crd.id));
        if [namespace, definition].into_iter().flatten().any(|step| step.action == Action::Create) {
            return Ok(Step::unchecked(desired, Action::Create));
        }
        let schema_changes =
            definition.is_some_and(|step| step.changes.iter().any(|change| change.path.starts_with(".spec")));
        match self.dry_run(set, desired).await {
            Err(Cause::Cluster(error)) if schema_changes && is_about_schema(&error) => {
                Ok(Step::unchecked(desired, Action::Update))
            }
            // Applying mends this first.
            Err(Cause::Cluster(error)) if has_stale_managed_fields(&error) => {
                Ok(Step::unchecked(desired, Action::Update))
            }
            other => other.map_err(Error::on(&desired.id)),
        }
    }

    async fn dry_run(&self, set: &DesiredSet, desired: &Desired) -> Result<Step, Cause> {
        let resource = set.resource_of(&self.cluster, desired).await?;
        let objects = self.cluster.collection(resource.clone(), &desired.id.namespace).dry_run();
        let Some(live) = objects.get(&desired.id.name).await? else {
            objects.patch(&desired.id.name, Patch::Apply(&desired.json)).await?;
            return Ok(Step::unchecked(desired, Action::Create));
        };
        let changes = self.predict(&objects, desired, &live).await?;
        let action = match changes.is_none() {
            true => Action::Unchanged,
            false if fields::entries(&live).iter().any(fields::is_ours) => Action::Update,
            false => Action::Adopt,
        };
        let as_found = (action == Action::Unchanged).then_some((resource, live));
        Ok(Step { id: desired.id.clone(), action, changes: changes.unwrap_or_default(), as_found })
    }

    /// The fields that would change, or `None` if no write is needed at all.
    async fn predict(
        &self,
        objects: &Collection<'_>,
        desired: &Desired,
        live: &Object,
    ) -> Result<Option<Vec<Change>>, Cause> {
        let Some(body) = self.body_over(desired, live)? else { return Ok(None) };
        let prelude = strategy_prelude(desired, live);
        let body = match prelude {
            // The dry run cannot have the prelude, so it keeps the old strategy.
            Some(_) => {
                let mut rolling = desired.object();
                tree::set(&mut rolling, &["spec"], "strategy", live["spec"]["strategy"].clone());
                rolling.to_string()
            }
            None => body,
        };
        let mut result = objects.patch(&desired.id.name, Patch::Apply(&body)).await?;
        if prelude.is_some() {
            tree::set(&mut result, &["spec"], "strategy", json!({"type": "Recreate"}));
        }
        let changes = changes::between(live, &result);
        let ours = |object| {
            fields::entries(object).iter().find(|entry| fields::is_ours(entry)).map(|entry| &entry["fieldsV1"])
        };
        let needs_write = !changes.is_empty()
            || ours(live) != ours(&result)
            || takeover::claim(live, &self.override_managers).is_some();
        Ok(needs_write.then_some(changes))
    }

    /// What to apply over an object that exists, or `None` if it must be left as it is.
    pub(crate) fn body_over(&self, desired: &Desired, live: &Object) -> Result<Option<String>, Cause> {
        // A write could, for one, turn pruning back on in a root Kustomization that is on its way out.
        if live.is_terminating() || (self.spares_custom_objects && desired.id.is_custom()) {
            return Ok(None);
        }
        if !desired.id.is_crd() {
            return Ok(Some(desired.json.clone()));
        }
        Ok(crd::next_step(live, desired.object(), self.keep_newer)?.map(|crd| crd.to_string()))
    }
}

/// A merge patch that must come before the apply. `Recreate` forbids the `rollingUpdate` that the
/// API server has defaulted, and an apply cannot remove a field that nobody owns.
pub(crate) fn strategy_prelude(desired: &Desired, live: &Object) -> Option<Value> {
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
