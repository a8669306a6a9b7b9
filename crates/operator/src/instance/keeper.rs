//! Storing the state again when one of its Secrets is deleted or damaged.

use std::time::Instant;

use flux_operator_cluster::{Cluster, Contention, Resource, Scope, View};
use flux_operator_manifest::Object;

use super::state::{StoredState, secrets};
use crate::failure::Failure;

pub struct StateKeeper {
    view: View,
    /// The versions of the Secrets when they were last found whole.
    checked: Option<Vec<String>>,
    has_further: bool,
    pub contention: Contention,
}

impl StateKeeper {
    pub fn new(view: View) -> Self {
        Self { view, checked: None, has_further: false, contention: Contention::default() }
    }

    fn watch(&mut self, instance: &Object) {
        let selectors = secrets::selectors().into_iter().take(1 + usize::from(self.has_further));
        self.view
            .watch(selectors.map(|selector| Scope::new(Resource::secrets(), instance.namespace(), selector)).collect());
    }

    /// Costs no request unless a Secret has changed.
    pub async fn restore(&mut self, cluster: &Cluster, instance: &Object, state: &StoredState) -> Result<(), Failure> {
        self.watch(instance);
        let known = self.view.all(&Resource::secrets());
        let versions = Some(known.iter().map(|secret| secret.resource_version().into()).collect());
        if !self.view.is_complete()
            || versions == self.checked
            || self.contention.paused_until(Instant::now()).is_some()
        {
            return Ok(());
        }
        let json = secrets::read(cluster, instance).await.map_err(Failure::during("cannot read the stored state"))?;
        let usual = known.iter().find(|secret| secret.name() == secrets::NAME);
        self.has_further = secrets::has_further(json.as_deref().unwrap_or_default(), usual.map(|one| &**one), instance);
        self.watch(instance);
        let found = json.and_then(|json| serde_json::from_slice::<StoredState>(&json).ok());
        self.checked = None;
        if found.is_some_and(|found| found.applied.is_copy_of(&state.applied)) {
            self.checked = versions;
        } else {
            tracing::warn!(secret = secrets::NAME, "the stored state is gone or damaged, and is stored again");
            state.save(cluster, instance).await?;
            self.contention.record(Instant::now());
        }
        Ok(())
    }
}
