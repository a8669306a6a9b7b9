//! One listing of one provider, as a task.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::provider::ResourceSetInputProviderSpec;
use flux_operator_api::{FieldError, Values, duration, keys};
use flux_operator_cluster::{Cluster, Identity, Scope};
use flux_operator_manifest::Object;
use flux_operator_providers::{Attempt, Error, Export, Item, Lister, Query, Selection, Source};
use flux_operator_runtime::controller::Waker;
use flux_operator_runtime::isolate;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{artifacts, rights};
use crate::Options;

/// What every listing needs.
pub struct Services {
    pub options: Options,
    pub cluster: Cluster,
    pub lister: Lister,
    pub waker: Waker,
}

/// A listing that is running. It ends when this is dropped.
pub struct Run {
    task: JoinHandle<()>,
    result: oneshot::Receiver<Ended>,
    served: Arc<Object>,
}

pub struct Ended {
    /// The provider as it was when the listing began.
    pub served: Arc<Object>,
    pub attempt: Attempt,
    pub result: Result<Export, Error>,
    pub source: Option<Arc<Source>>,
    /// The ExternalArtifacts to watch.
    pub scopes: Option<BTreeSet<Scope>>,
}

impl Run {
    pub fn start(
        services: Arc<Services>,
        provider: Arc<Object>,
        spec: ResourceSetInputProviderSpec,
        previous: Vec<Values>,
        not_before: Instant,
        timeout: Duration,
    ) -> Self {
        let ((sender, result), served) = (oneshot::channel(), provider.clone());
        let task = tokio::spawn(async move {
            let mut ended =
                Ended::new(provider.clone(), Err(Error::Failed("the listing panicked; see the operator's log".into())));
            let listing = tokio::time::timeout(timeout, Box::pin(ended.list(&services, &spec, &previous, not_before)));
            let late = |_| Err(Error::Failed(format!("the listing did not end within {}", duration::format(timeout))));
            if let Some(result) = isolate(listing).await {
                ended.result = result.unwrap_or_else(late);
            }
            let _ = sender.send(ended);
            services.waker.wake(&provider.id());
        });
        Self { task, result, served }
    }

    pub fn collect(&mut self) -> Option<Ended> {
        self.result.try_recv().ok()
    }

    pub fn is_outdated_by(&self, provider: &Object) -> bool {
        self.served.generation() != provider.generation()
            || self.served.annotation(keys::RECONCILE_TIMEOUT) != provider.annotation(keys::RECONCILE_TIMEOUT)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Ended {
    fn new(served: Arc<Object>, result: Result<Export, Error>) -> Self {
        Self { served, attempt: Attempt::now(), result, source: None, scopes: None }
    }

    /// A Static provider's one item is named by its UID.
    pub fn of_static(spec: &ResourceSetInputProviderSpec, provider: Arc<Object>) -> Self {
        let item = Item::new(provider.uid(), Default::default());
        let result = Selection::new(spec).map(|selection| selection.export((vec![item], 0), &[]));
        Self::new(provider, result.map_err(Error::from))
    }

    async fn list(
        &mut self,
        Services { options, cluster, lister, .. }: &Services,
        spec: &ResourceSetInputProviderSpec,
        previous: &[Values],
        not_before: Instant,
    ) -> Result<Export, Error> {
        let (selection, namespace) = (Selection::new(spec)?, self.served.namespace());
        let Some(query) = Query::new(spec)? else {
            let default = options.default_service_account.as_deref();
            let acting = |name| cluster.impersonating(&Identity::service_account(namespace, name)?);
            let reader =
                rights::account(&spec.service_account_name, default, namespace, options)?.map(acting).transpose();
            let reader = reader.map_err(|error| FieldError::new("spec.serviceAccountName", error))?;
            let lists = artifacts::lists(&spec.selectors, namespace)?;
            let (items, scopes) = artifacts::list(reader.as_ref().unwrap_or(cluster), lists).await?;
            self.scopes = Some(scopes);
            return Ok(selection.export(selection.choose(&items), previous));
        };
        let (credentials, warnings) = rights::credentials(cluster, options, namespace, spec, &query).await?;
        let source = self.source.insert(lister.source(&query, &selection, credentials).await);
        let (attempt, export) = source.export(&selection, previous, not_before).await;
        self.attempt = attempt;
        let mut export = export?;
        export.warnings.extend(warnings);
        Ok(export)
    }
}
