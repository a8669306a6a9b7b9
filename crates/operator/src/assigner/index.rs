//! The shard label of each watched object, and which objects are due to move. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use flux_operator_cluster::{Contention, Event};
use flux_operator_manifest::Object;

use flux_operator_flux::{KINDS, Kind};

use crate::messages::{AssignmentConfig, Reassignment};
use crate::shards::{MAIN, labels};

/// Identifies an object. Its order finishes one namespace before the next begins, and puts sources first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub namespace: String,
    pub rank: usize,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub uid: String,
    pub resource_version: String,
    /// Our label's key and value.
    pub ours: Option<(String, String)>,
    has_users_label: bool,
}

impl Entry {
    /// Returns the shard that our label assigns the object to.
    pub fn shard(&self, config: &AssignmentConfig) -> &str {
        self.ours.as_ref().filter(|(key, _)| Some(key) == config.layout.key.as_ref()).map_or(MAIN, |(_, shard)| shard)
    }
}

pub struct Move {
    pub place: Place,
    pub entry: Entry,
    /// `None` takes our label off.
    pub to: Option<String>,
}

pub struct AssignmentIndex {
    own_namespace: String,
    /// The namespaces that have the label, and its value.
    namespaces: BTreeMap<String, String>,
    objects: BTreeMap<Place, Entry>,
    /// The watches that are still listing. Nothing moves until all of them have listed.
    listing: BTreeSet<Option<usize>>,
    due: BTreeSet<Place>,
    /// New objects, which do not queue behind a large move.
    urgent: BTreeSet<Place>,
    /// A shard that objects would move to if it were ready.
    awaited: Option<String>,
    has_moved: bool,
    /// The shard of each assigned namespace when changes were last asked for.
    announced: Option<BTreeMap<String, String>>,
    may_be_reassigned: bool,
    /// The times that a label of ours, which someone had taken off, was put back.
    restores: Contention,
    /// Whether such a label waits for the end of a pause.
    has_stripped: bool,
}

impl AssignmentIndex {
    pub fn new(config: &AssignmentConfig, own_namespace: &str) -> Self {
        let kinds = config.kinds.iter().map(|kind| Kind::shard_order(&kind.group, &kind.kind));
        Self {
            own_namespace: own_namespace.into(),
            namespaces: BTreeMap::new(),
            objects: BTreeMap::new(),
            listing: kinds.chain(config.key().map(|_| None)).collect(),
            due: BTreeSet::new(),
            urgent: BTreeSet::new(),
            awaited: None,
            has_moved: false,
            announced: None,
            may_be_reassigned: true,
            restores: Contention::allowing(20),
            has_stripped: false,
        }
    }

    pub fn observe(&mut self, config: &AssignmentConfig, rank: Option<usize>, event: Event<Object>) {
        let is_new = matches!(event, Event::Apply(_));
        let (object, exists) = match event {
            Event::Init => {
                self.listing.insert(rank);
                self.objects.retain(|place, _| Some(place.rank) != rank);
                return self.namespaces.retain(|_, _| rank.is_some());
            }
            Event::InitDone => {
                self.listing.remove(&rank);
                return self.reconsider(config);
            }
            Event::InitApply(object) | Event::Apply(object) => (object, true),
            Event::Delete(object) => (object, false),
        };
        let Some(rank) = rank else {
            let shard = config.key().and_then(|key| object.label(key)).filter(|_| exists);
            return self.relabel(config, object.name(), shard);
        };
        let place = Place { namespace: object.namespace().into(), rank, name: object.name().into() };
        // An object that is being deleted stays with the controller that is finalising it.
        if !exists || object.is_terminating() {
            self.objects.remove(&place);
            return;
        }
        let entry = Entry {
            uid: object.uid().into(),
            resource_version: object.resource_version().into(),
            ours: labels::own_keys(&object).find_map(|key| Some((key.into(), object.label(key)?.into()))),
            has_users_label: config.key().is_some_and(|key| labels::users_choice(&object, key).is_some()),
        };
        let is_due = self.destination(config, &place, &entry).is_some();
        let before = self.objects.insert(place.clone(), entry);
        let was_known = before.is_some();
        let is_stripped = is_due && before.is_some_and(|before| self.destination(config, &place, &before).is_none());
        if is_stripped && !self.restores.admit(Instant::now()) {
            self.has_stripped = true;
        } else if is_due && is_new && !(was_known && self.has_stripped) {
            // A new object's controller writes to it at once, so its first move often conflicts.
            if was_known && self.due.contains(&place) { &mut self.due } else { &mut self.urgent }.insert(place);
        }
    }

    fn relabel(&mut self, config: &AssignmentConfig, namespace: &str, shard: Option<&str>) {
        let before = match shard {
            Some(shard) => self.namespaces.insert(namespace.into(), shard.into()),
            None => self.namespaces.remove(namespace),
        };
        if before.as_deref() == shard || !self.listing.is_empty() {
            return;
        }
        (self.has_moved, self.may_be_reassigned) = (true, true);
        if self.awaited.is_some() {
            return self.reconsider(config);
        }
        let first = Place { namespace: namespace.into(), rank: 0, name: String::new() };
        self.due.extend(
            self.objects
                .range(first..)
                .map(|(place, _)| place)
                .take_while(|place| place.namespace == namespace)
                .cloned(),
        );
    }

    /// Looks at every object again.
    pub fn reconsider(&mut self, config: &AssignmentConfig) {
        let due = self.objects.iter().filter(|(place, entry)| self.destination(config, place, entry).is_some());
        (self.due, self.awaited) = (due.map(|(place, _)| place.clone()).collect(), None);
        self.may_be_reassigned = true;
    }

    /// When labels that someone keeps taking off are put back.
    pub fn restores_at(&self) -> Option<Instant> {
        self.restores.resumes().filter(|_| self.has_stripped)
    }

    pub fn resume_restoring(&mut self, config: &AssignmentConfig, now: Instant) {
        if self.has_stripped && self.restores.admit(now) {
            self.has_stripped = false;
            self.reconsider(config);
        }
    }

    /// The shard that the spec or the namespace's label asks for.
    fn shard_of<'a>(&'a self, config: &'a AssignmentConfig, namespace: &str) -> Option<&'a str> {
        let labelled = self.namespaces.get(namespace).filter(|_| config.follows_labels);
        config.listed.get(namespace).or(labelled).filter(|_| namespace != self.own_namespace).map(String::as_str)
    }

    /// The namespaces whose shard has changed since this was last asked, or at first since their objects were labelled.
    pub fn take_reassignments(&mut self, config: &AssignmentConfig) -> Vec<Reassignment> {
        if !self.listing.is_empty() || !std::mem::take(&mut self.may_be_reassigned) {
            return Vec::new();
        }
        let assigned = |name: &String| {
            let shard = self.shard_of(config, name).filter(|shard| config.layout.shards.contains_key(*shard))?;
            Some((name.clone(), shard.to_owned()))
        };
        let now: BTreeMap<_, _> = config.listed.keys().chain(self.namespaces.keys()).filter_map(assigned).collect();
        let before = self.announced.replace(now.clone()).unwrap_or_else(|| {
            let mut before = now.clone();
            let due = self.objects.iter().filter(|(place, entry)| self.destination(config, place, entry).is_some());
            due.for_each(|(place, _)| drop(before.remove(&place.namespace)));
            let labelled = self.objects.iter().filter_map(|(place, entry)| Some((place, entry.ours.as_ref()?)));
            before.extend(labelled.map(|(place, (_, shard))| (place.namespace.clone(), shard.clone())));
            before
        });
        let change = |namespace: &String| {
            let [from, to] =
                [&before, &now].map(|shards| shards.get(namespace).map_or(MAIN, String::as_str).to_owned());
            (from != to).then(|| Reassignment { namespace: namespace.clone(), from, to })
        };
        BTreeSet::from_iter(before.keys().chain(now.keys())).into_iter().filter_map(change).collect()
    }

    /// Where the object should go, if it is not there.
    fn destination<'a>(&'a self, config: &'a AssignmentConfig, place: &Place, entry: &Entry) -> Option<&'a str> {
        let shard = self.shard_of(config, &place.namespace).filter(|_| !entry.has_users_label);
        let home = config.layout.home(shard, KINDS[place.rank].controller);
        let is_there = match &entry.ours {
            Some((key, shard)) => Some(key.as_str()) == config.key() && shard == home,
            None => home == MAIN,
        };
        (!is_there).then_some(home)
    }

    pub fn next_batch(&mut self, config: &AssignmentConfig, size: usize, has_paused: bool) -> Vec<Move> {
        let mut batch = Vec::new();
        while batch.len() < size && self.listing.is_empty() {
            let urgent = self.urgent.pop_first();
            self.has_moved |= urgent.is_none() && has_paused && !self.due.is_empty();
            let Some(place) = urgent.or_else(|| has_paused.then(|| self.due.pop_first()).flatten()) else { break };
            self.due.remove(&place);
            let Some(entry) = self.objects.get(&place) else { continue };
            match self.destination(config, &place, entry) {
                Some(home) if !config.ready.contains(home) => self.awaited = Some(home.into()),
                Some(home) => batch.push(Move { to: (home != MAIN).then(|| home.into()), entry: entry.clone(), place }),
                None => {}
            }
        }
        batch
    }

    pub fn has_moves(&self) -> bool {
        self.listing.is_empty() && !(self.due.is_empty() && self.urgent.is_empty())
    }

    pub fn has_work(&self) -> bool {
        !self.listing.is_empty() || !self.due.is_empty()
    }

    pub fn awaited(&self) -> Option<&str> {
        self.awaited.as_deref()
    }

    /// Whether namespaces have moved since this was last asked, so that the counts are stale.
    pub fn take_has_moved(&mut self) -> bool {
        std::mem::take(&mut self.has_moved)
    }
}
