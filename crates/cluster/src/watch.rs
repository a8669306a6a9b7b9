//! A list and then a watch, for as long as the stream is read.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flux_operator_manifest::Object;
use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Collection, Selector};

/// The pause before a failing watch is retried. It does not grow, because drift goes unnoticed while a watch is down.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

impl Collection<'_> {
    /// The stream never ends: after an error it resumes, or lists again.
    pub fn watch(&self, selector: &Selector) -> BoxStream<'static, Event<Object>> {
        self.watch_noting(selector, Arc::default())
    }

    /// As [`Self::watch`]. `is_refused` holds from a refusal for lack of a right until the next change is reported.
    pub(crate) fn watch_noting(
        &self,
        selector: &Selector,
        is_refused: Arc<AtomicBool>,
    ) -> BoxStream<'static, Event<Object>> {
        match selector.metadata_only {
            true => self.watch_as::<PartialObjectMeta<DynamicObject>>(selector, is_refused),
            false => self.watch_as::<DynamicObject>(selector, is_refused),
        }
    }

    fn watch_as<K>(&self, selector: &Selector, is_refused: Arc<AtomicBool>) -> BoxStream<'static, Event<Object>>
    where
        K: kube::Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
        K: Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let (resource, client) = (self.resource.clone(), self.cluster.client.clone());
        let crate::Resource { group, version, kind, plural } = resource.clone();
        let served = ApiResource { api_version: resource.api_version(), group, version, kind, plural };
        let api: Api<K> = match self.namespace.as_str() {
            "" => Api::all_with(client, &served),
            namespace => Api::namespaced_with(client, namespace, &served),
        };
        let config = watcher::Config::default()
            .labels(&selector.labels)
            .fields(&selector.fields)
            .page_size(self.page_size(selector) as u32);
        let untyped = move |object: K| resource.label(Object(serde_json::json!(object)));
        let events = watcher::watcher(api, config).map(move |event| {
            Ok::<_, watcher::Error>(match event? {
                Event::Init => Event::Init,
                Event::InitApply(object) => Event::InitApply(untyped(object)),
                Event::InitDone => Event::InitDone,
                Event::Apply(object) => Event::Apply(untyped(object)),
                Event::Delete(object) => Event::Delete(untyped(object)),
            })
        });
        let plural = served.plural;
        let (mut last_error, mut logged) = (None::<Instant>, None::<String>);
        let refusals = self.cluster.refusals.clone();
        let resumed = events.filter_map(move |event| {
            // A watch that has merely expired is resumed at once.
            let is_failing = event.is_err()
                && last_error.replace(Instant::now()).is_some_and(|last| last.elapsed() < 10 * PAUSE_AFTER_ERROR);
            let error = event.as_ref().err().filter(|_| is_failing).map(ToString::to_string);
            match &event {
                Err(error) if error.to_string().contains("forbidden") => {
                    is_refused.store(true, Relaxed);
                    refusals.notify_one();
                }
                Ok(Event::Apply(_) | Event::Delete(_)) => is_refused.store(false, Relaxed),
                _ => {}
            }
            // The same error is logged once, until the watch has worked again.
            if let Some(error) = error.filter(|error| logged.replace(error.clone()).as_ref() != Some(error)) {
                tracing::warn!(%error, resource = plural, "cannot watch");
            }
            logged.take_if(|_| event.as_ref().is_ok_and(|event| !matches!(event, Event::Init)));
            let event = event.ok();
            async move {
                if is_failing {
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
                event
            }
        });
        resumed.boxed()
    }
}
