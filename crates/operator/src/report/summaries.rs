//! A summary of every Flux object, kept current by watches, so that a refresh of the report lists none of them.
//!
//! The shared cache is not used, because even a slim object takes several times the memory of a summary.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use flux_operator_cluster::{Cluster, Error, Event, Resource, Selector};
use flux_operator_manifest::{Object, ObjectId};
use futures::StreamExt;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

use super::counter::Summary;

const LONGEST_LIST: Duration = Duration::from_mins(1);

pub struct Summaries {
    cluster: Cluster,
    namespace: String,
    shard_key: Option<String>,
    kinds: BTreeMap<Resource, KindWatch>,
    /// Is notified when a summary changes, or any object in Flux's namespace, where the root sync is.
    pub changed: Arc<Notify>,
}

struct KindWatch {
    objects: watch::Receiver<Objects>,
    task: JoinHandle<()>,
}

impl Drop for KindWatch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Default)]
struct Objects {
    /// By `namespace/name`, each with whether the latest list or the watch has seen it.
    entries: BTreeMap<Box<str>, (Summary, bool)>,
    has_listed: bool,
}

impl Objects {
    /// Returns whether the report may have changed.
    fn observe(&mut self, event: Event<Object>, namespace: &str, shard_key: Option<&str>) -> bool {
        let key = |object: &Object| format!("{}/{}", object.namespace(), object.name()).into_boxed_str();
        match event {
            Event::Init => {
                self.entries.values_mut().for_each(|(_, is_seen)| *is_seen = false);
                false
            }
            Event::InitApply(object) | Event::Apply(object) => {
                let summary = Summary::of(&object, shard_key);
                let is_new = self.entries.get(&key(&object)).is_none_or(|(old, _)| *old != summary);
                self.entries.insert(key(&object), (summary, true));
                self.has_listed && (is_new || object.namespace() == namespace)
            }
            Event::InitDone => {
                self.entries.retain(|_, (_, is_seen)| *is_seen);
                std::mem::replace(&mut self.has_listed, true)
            }
            Event::Delete(object) => self.entries.remove(&key(&object)).is_some(),
        }
    }
}

impl Summaries {
    pub fn new(cluster: Cluster, namespace: &str) -> Self {
        Self { cluster, namespace: namespace.into(), shard_key: None, kinds: BTreeMap::new(), changed: Arc::default() }
    }

    /// Ends the watches of other kinds. A summary depends on the shard label, so a new one ends them all.
    pub fn retain(&mut self, kinds: &[Resource], shard_key: Option<&str>) {
        let is_same_key = self.shard_key.as_deref() == shard_key;
        self.kinds.retain(|kind, watch| is_same_key && kinds.contains(kind) && !watch.task.is_finished());
        self.shard_key = shard_key.map(Into::into);
    }

    /// Visits every object of a kind, which is watched from then on. A watch does not say why it fails, so one object
    /// is read first if the kind is new or `probes` is set.
    pub async fn each(
        &mut self,
        kind: &Resource,
        probes: bool,
        mut visit: impl FnMut(ObjectId, &Summary),
    ) -> Result<(), Error> {
        if probes || !self.kinds.contains_key(kind) {
            let probe = self.cluster.collection(kind.clone(), "").page(&Selector::default(), 1, None).await;
            probe.inspect_err(|_| drop(self.kinds.remove(kind)))?;
        }
        let mut objects = match self.kinds.get(kind) {
            Some(watch) => watch.objects.clone(),
            None => self.start(kind),
        };
        let listed = tokio::time::timeout(LONGEST_LIST, objects.wait_for(|objects| objects.has_listed)).await;
        let objects =
            listed.ok().and_then(Result::ok).ok_or_else(|| Error::Unreachable("its list has not ended".into()))?;
        for (key, (summary, _)) in &objects.entries {
            let (namespace, name) = key.split_once('/').unwrap_or_default();
            visit(ObjectId::new(&kind.group, &kind.kind, namespace, name), summary);
        }
        Ok(())
    }

    fn start(&mut self, kind: &Resource) -> watch::Receiver<Objects> {
        let (sender, objects) = watch::channel(Objects::default());
        let (namespace, shard_key, changed) = (self.namespace.clone(), self.shard_key.clone(), self.changed.clone());
        let follow = self.cluster.collection(kind.clone(), "").watch(&Selector::default()).for_each(move |event| {
            sender.send_modify(|objects| {
                if objects.observe(event, &namespace, shard_key.as_deref()) {
                    changed.notify_one();
                }
            });
            std::future::ready(())
        });
        self.kinds.insert(kind.clone(), KindWatch { objects: objects.clone(), task: tokio::spawn(follow) });
        objects
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_change_that_the_report_shows_counts_and_a_new_list_drops_what_is_gone() {
        let object = |name: &str, ready: &str, message: &str| {
            let conditions = json!([{"type": "Ready", "status": ready, "message": message}]);
            Object(json!({"metadata": {"namespace": "shop", "name": name}, "status": {"conditions": conditions}}))
        };
        let mut objects = Objects::default();
        for (row, (event, expected)) in [
            (Event::InitApply(object("a", "True", "")), (false, 1)),
            (Event::InitDone, (false, 1)),
            (Event::Apply(object("a", "True", "again")), (false, 1)),
            (Event::Apply(object("a", "False", "")), (true, 1)),
            (Event::Apply(object("b", "True", "")), (true, 2)),
            (Event::Init, (false, 2)),
            (Event::InitApply(object("b", "True", "")), (false, 2)),
            (Event::InitDone, (true, 1)),
            (Event::Delete(object("b", "True", "")), (true, 0)),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!((objects.observe(event, "flux-system", None), objects.entries.len()), expected, "row {row}");
        }
    }
}
