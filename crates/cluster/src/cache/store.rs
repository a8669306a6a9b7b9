//! The objects of one watch. Nothing here does I/O.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use flux_operator_manifest::{LabelSelector, Object, ObjectId};
use kube::runtime::watcher::Event;

use crate::{Resource, Selector};

const REMEMBERED_DELETIONS: usize = 64;

/// The objects that one watch covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Scope {
    /// Their kind, and the version in which it is watched.
    pub resource: Resource,
    /// Their namespace. Empty means all of them.
    pub namespace: String,
    /// Their labels or their name.
    pub selector: Selector,
}

impl Scope {
    /// The objects of `resource` in `namespace` that `selector` matches.
    pub fn new(resource: Resource, namespace: &str, selector: Selector) -> Self {
        Self { resource, namespace: namespace.into(), selector }
    }
}

#[derive(Clone)]
pub struct Entry {
    content: Content,
    pub version: Option<u128>,
    pub fingerprint: String,
}

#[derive(Clone)]
enum Content {
    Tree(Arc<Object>),
    Text(Arc<str>),
}

impl Entry {
    pub fn new(object: Object, fingerprint: String, as_text: bool) -> Self {
        let version = version(&object);
        let content = if as_text { Content::Text(object.to_string().into()) } else { Content::Tree(object.into()) };
        Self { content, version, fingerprint }
    }

    pub fn object(&self) -> Arc<Object> {
        match &self.content {
            Content::Tree(object) => object.clone(),
            Content::Text(json) => Arc::new(serde_json::from_str(json).unwrap_or_default()),
        }
    }
}

pub struct Store {
    scope: Scope,
    labels: Option<LabelSelector>,
    objects: BTreeMap<ObjectId, Entry>,
    /// What was known when a list began, and has not turned up in it yet.
    unconfirmed: BTreeMap<ObjectId, Entry>,
    /// The UIDs and versions of the latest deletions. The answer to a write may be recorded after its object has gone.
    deleted: VecDeque<(String, Option<u128>)>,
    pub has_listed: bool,
}

impl Store {
    pub fn new(scope: &Scope) -> Self {
        let labels = LabelSelector::parse(&scope.selector.labels).ok();
        Self {
            scope: scope.clone(),
            labels,
            objects: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
            deleted: VecDeque::new(),
            has_listed: false,
        }
    }

    /// Whether the watch would report this object. Of field selectors, only one by name is understood.
    pub fn covers(&self, object: &Object) -> bool {
        let Scope { resource, namespace, selector } = &self.scope;
        resource.holds(&object.id())
            && (namespace.is_empty() || namespace == object.namespace())
            && (selector.fields.is_empty() || selector.fields == Selector::name(object.name()).fields)
            && self.labels.as_ref().is_some_and(|labels| labels.matches(|key| object.label(key).map(str::to_owned)))
    }

    pub fn get(&self, id: &ObjectId) -> Option<Entry> {
        self.objects.get(id).cloned()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&ObjectId, &Entry)> {
        self.objects.iter()
    }

    /// Stores a copy from outside the watch. Returns it, unless it is out of scope or out of date.
    pub fn put(&mut self, entry: Entry) -> Option<Arc<Object>> {
        self.covers(&entry.object()).then(|| self.insert(entry))?
    }

    /// Stores a copy from a watch that has ended, until this watch's first list confirms or drops it.
    /// After that list the copy is refused, because nothing would ever report that its object is gone.
    pub fn inherit(&mut self, entry: Entry) {
        if !self.has_listed && self.put(entry.clone()).is_some() {
            self.unconfirmed.insert(entry.object().id(), entry);
        }
    }

    /// Returns the objects that have changed or gone, and whether a list has ended.
    pub fn observe(&mut self, event: Event<Object>, project: impl Fn(Object) -> Entry) -> (Vec<Arc<Object>>, bool) {
        let changed = match event {
            Event::Init => {
                self.unconfirmed.clone_from(&self.objects);
                None
            }
            Event::InitApply(object) | Event::Apply(object) => {
                self.unconfirmed.remove(&object.id());
                self.insert(project(object))
            }
            Event::InitDone => {
                self.has_listed = true;
                let gone = std::mem::take(&mut self.unconfirmed);
                return (gone.values().filter_map(|entry| self.remove(&entry.object())).collect(), true);
            }
            Event::Delete(object) => {
                self.deleted.truncate(REMEMBERED_DELETIONS - 1);
                self.deleted.push_front((object.uid().into(), version(&object)));
                self.remove(&object)
            }
        };
        (changed.into_iter().collect(), false)
    }

    fn insert(&mut self, entry: Entry) -> Option<Arc<Object>> {
        let object = entry.object();
        let id = object.id();
        let is_known = |known: &Entry| match known.version.zip(entry.version) {
            Some((known, own)) => known >= own,
            None => known.object().resource_version() == object.resource_version(),
        };
        let is_gone = self.deleted.iter().any(|(uid, deleted)| uid == object.uid() && is_newer(*deleted, &object));
        (!is_gone && !self.objects.get(&id).is_some_and(is_known)).then(|| {
            self.objects.insert(id, entry);
            object
        })
    }

    pub fn remove(&mut self, object: &Object) -> Option<Arc<Object>> {
        self.objects.get(&object.id()).filter(|known| !is_newer(known.version, object))?;
        self.objects.remove(&object.id()).map(|entry| entry.object())
    }
}

/// The resource versions of one resource are increasing numbers. Where they are not, the latest to arrive wins.
fn version(object: &Object) -> Option<u128> {
    object.resource_version().parse().ok()
}

fn is_newer(known: Option<u128>, object: &Object) -> bool {
    known.zip(version(object)).is_some_and(|(known, other)| known > other)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(namespace: &str, name: &str, app: &str, version: u8) -> Object {
        let metadata = json!({"namespace": namespace, "name": name, "uid": name, "labels": {"app": app}, "resourceVersion": version.to_string()});
        Object(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}))
    }

    fn entry(object: Object) -> Entry {
        Entry::new(object, String::new(), true)
    }

    #[test]
    fn a_scope_covers_by_kind_namespace_name_and_labels() {
        for (resource, namespace, selector, expected) in [
            (Resource::pods(), "", Selector::default(), true),
            (Resource::pods(), "n", Selector::labels("app in (a,b)"), true),
            (Resource::pods(), "n", Selector::name("one"), true),
            (Resource::nodes(), "", Selector::default(), false),
            (Resource::pods(), "other", Selector::default(), false),
            (Resource::pods(), "n", Selector::labels("app=b"), false),
            (Resource::pods(), "n", Selector::name("two"), false),
        ] {
            let scope = Scope::new(resource, namespace, selector);
            assert_eq!(Store::new(&scope).put(entry(pod("n", "one", "a", 1))).is_some(), expected, "{scope:?}");
        }
    }

    #[test]
    fn the_newest_copy_wins_whether_it_was_watched_or_recorded() {
        let at = |version| pod("n", "one", "a", version);
        let (watched, recorded) = (|event| Ok(event), |version| Err(at(version)));
        for (row, (steps, expected)) in [
            (vec![recorded(5), watched(Event::Apply(at(4)))], Some(5)),
            (vec![watched(Event::Apply(at(6))), recorded(5)], Some(6)),
            (vec![watched(Event::Delete(at(6))), recorded(5)], None),
            (vec![recorded(7), watched(Event::Delete(at(6)))], Some(7)),
            (vec![recorded(5), watched(Event::Init), watched(Event::InitDone)], None),
            (
                vec![recorded(5), watched(Event::Init), watched(Event::InitApply(at(5))), watched(Event::InitDone)],
                Some(5),
            ),
            (vec![recorded(5), watched(Event::Init), recorded(8), watched(Event::InitDone)], Some(8)),
        ]
        .into_iter()
        .enumerate()
        {
            let mut store = Store::new(&Scope::new(Resource::pods(), "", Selector::default()));
            for step in steps {
                match step {
                    Ok(event) => drop(store.observe(event, entry)),
                    Err(answer) => drop(store.put(entry(answer))),
                }
            }
            assert_eq!(store.get(&at(0).id()).and_then(|entry| entry.version), expected, "row {row}");
        }
    }

    #[test]
    fn an_inherited_object_that_the_first_list_lacks_does_not_stay() {
        for events_before in 0..=2 {
            let mut store = Store::new(&Scope::new(Resource::pods(), "", Selector::default()));
            let mut events = [Event::Init, Event::InitDone].into_iter();
            events.by_ref().take(events_before).for_each(|event| drop(store.observe(event, entry)));
            store.inherit(entry(pod("n", "one", "a", 1)));
            assert_eq!(store.entries().count(), usize::from(events_before < 2));
            events.for_each(|event| drop(store.observe(event, entry)));
            assert!(store.entries().next().is_none(), "after {events_before} events");
        }
    }

    #[test]
    fn a_change_names_its_object_once() {
        let mut store = Store::new(&Scope::new(Resource::pods(), "", Selector::default()));
        let mut changed =
            |event| store.observe(event, entry).0.iter().map(|object| object.name().to_owned()).collect::<Vec<_>>();
        assert_eq!(changed(Event::Apply(pod("n", "one", "a", 1))), ["one"]);
        assert!(changed(Event::Apply(pod("n", "one", "a", 1))).is_empty() && changed(Event::Init).is_empty());
        assert_eq!(changed(Event::InitDone), ["one"]);
    }
}
