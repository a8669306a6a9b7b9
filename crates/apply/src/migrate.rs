//! Moving a CRD's objects to its storage version, and then dropping the old versions.
//!
//! For each CRD: rewrite the objects and their managedFields, trim `status.storedVersions`, and
//! apply the CRD without its bridge. Each step is visible in the CRD, so a restart repeats at most
//! one kind. One page is done at a time, which keeps memory flat and lets repairs go between.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_cluster::{Cluster, Error as ClusterError, Patch, Resource, Selector};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{Applier, CONCURRENCY, Desired, DesiredSet, Error, crd, fields};

const PAGE_SIZE: usize = 100;

/// Rewrites stored objects in their CRD's storage version, one page at a time.
#[derive(Default)]
pub struct Migrator {
    /// The generation of each CRD whose objects' managedFields have been checked.
    checked: BTreeMap<ObjectId, Option<i64>>,
    forced: BTreeSet<ObjectId>,
    job: Option<Job>,
}

/// The walk over one CRD's objects.
struct Job {
    crd: ObjectId,
    generation: Option<i64>,
    /// Whether every object is written, or only those with stale managedFields.
    rewrites_all: bool,
    next_page: Option<String>,
    /// `namespace/name` of the last object done, for when `next_page` has expired.
    last_done: String,
    done: usize,
}

/// How far a migration has got.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Nothing is left to do.
    Finished,
    /// Only reading, in case an earlier upgrade left stale managedFields.
    Checking,
    /// Objects are being rewritten.
    Rewriting {
        /// The kind that is being rewritten.
        kind: String,
        /// How many of its objects are done.
        done: usize,
        /// How many kinds are left, this one included.
        kinds_left: usize,
    },
}

impl Migrator {
    /// Rewrites every object, needed or not.
    pub fn force(&mut self, set: &DesiredSet) {
        self.forced = set.iter().map(|desired| desired.id.clone()).filter(ObjectId::is_crd).collect();
        self.job = None;
    }

    /// Checks every object's managedFields again, as is due after an upgrade.
    pub fn recheck(&mut self) {
        self.checked.clear();
    }

    /// A CRD that we have just created has no objects to check.
    pub fn skip_new(&mut self, crd: &Object) {
        self.checked.insert(crd.id(), crd.generation());
    }

    /// The CRDs that still carry versions which the render has dropped.
    pub fn bridged<'a>(applier: &Applier, set: &'a DesiredSet) -> Vec<&'a Desired> {
        let is_open = |desired: &&Desired| {
            applier
                .view()
                .get(&desired.id)
                .is_some_and(|live| is_bridged(desired, &live) && !is_kept(applier, desired, &live))
        };
        set.iter().filter(is_open).collect()
    }

    /// Does one page. Call it again until it is finished; after an error it resumes at that page.
    pub async fn advance(&mut self, applier: &mut Applier, set: &DesiredSet) -> Result<Progress, Error> {
        let crds = set
            .iter()
            .filter(|desired| desired.id.is_crd())
            .filter_map(|desired| Some((desired, applier.view().get(&desired.id)?)));
        let mut open: Vec<_> = crds
            .filter(|(desired, live)| {
                self.must_write(desired, live) || self.checked.get(&desired.id) != Some(&live.generation())
            })
            .filter(|(desired, live)| !live.is_terminating() && !is_kept(applier, desired, live))
            .collect();
        open.sort_by_key(|(desired, live)| !self.must_write(desired, live));
        let kinds_left = open.iter().filter(|(desired, live)| self.must_write(desired, live)).count();
        let Some((desired, live)) = open.into_iter().next() else { return Ok(Progress::Finished) };

        let resumed = self.job.take().filter(|job| job.crd == desired.id && job.generation == live.generation());
        let job = self.job.insert(resumed.unwrap_or_else(|| Job {
            crd: desired.id.clone(),
            generation: live.generation(),
            rewrites_all: self.forced.contains(&desired.id) || has_old_storage(&live),
            next_page: None,
            last_done: String::new(),
            done: 0,
        }));
        let is_last = job.do_page(&applier.planner.cluster, desired, &live).await?;
        let done = job.done;
        if is_last {
            finish(applier, desired, &live).await.map_err(Error::on(&desired.id))?;
            // Dropping the bridge makes a new generation, so the objects are checked once more.
            self.checked.insert(desired.id.clone(), live.generation());
            self.forced.remove(&desired.id);
            self.job = None;
        }
        Ok(if kinds_left == 0 {
            Progress::Checking
        } else {
            Progress::Rewriting { kind: Resource::defined_by(&live).kind, done, kinds_left }
        })
    }

    fn must_write(&self, desired: &Desired, live: &Object) -> bool {
        self.forced.contains(&desired.id) || has_old_storage(live) || is_bridged(desired, live)
    }
}

impl Job {
    /// Migrates one page of objects, and returns whether it was the last.
    async fn do_page(&mut self, cluster: &Cluster, desired: &Desired, crd: &Object) -> Result<bool, Error> {
        let resource = Resource::defined_by(crd);
        let page = match cluster
            .collection(resource.clone(), "")
            .page(&Selector::metadata(), PAGE_SIZE, self.next_page.as_deref())
            .await
        {
            Err(error) if error.has_code(410) => {
                self.next_page = None;
                return Ok(false);
            }
            other => other.map_err(Error::on(&desired.id))?,
        };
        // The API server lists in the order of this key.
        let key = |object: &Object| format!("{}/{}", object.namespace(), object.name());
        let fresh: Vec<&Object> = page.items.iter().filter(|object| key(object) > self.last_done).collect();
        // Even an old version that is still served breaks applies, once an object has a field that it lacks.
        let is_stale =
            |object: &Object| fields::entries(object).iter().any(|entry| entry["apiVersion"] != resource.api_version());
        let due = Vec::from_iter(fresh.iter().filter(|object| self.rewrites_all || is_stale(object)));
        let target = if due.is_empty() { Object::default() } else { desired.object() };
        let due = due.into_iter().filter(|object| self.rewrites_all || !needs_old_version(object, &target));
        let writes = Vec::from_iter(due.map(|object| rewrite(cluster, &resource, &target, object)));
        stream::iter(writes).buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
        self.done += fresh.len();
        if let Some(last) = fresh.last() {
            self.last_done = key(last);
        }
        self.next_page = page.next;
        Ok(self.next_page.is_none())
    }
}

/// Any write stores an object in the storage version, even one that changes nothing.
async fn rewrite(cluster: &Cluster, resource: &Resource, target: &Object, object: &Object) -> Result<(), Error> {
    let edit = |object: &Object| match fields::entries(object) {
        entries if entries.is_empty() || needs_old_version(object, target) => Some(json!({})),
        entries => Some(json!({"managedFields": fields::in_version(entries, &resource.api_version())})),
    };
    cluster
        .collection(resource.clone(), object.namespace())
        .edit_metadata(object, edit)
        .await
        .map(drop)
        .map_err(Error::on(&object.id()))
}

/// Whether someone still applies a field that only an older, served version has. With any of its managedFields in the
/// new version, that apply would fail instead of only losing the field.
fn needs_old_version(object: &Object, crd: &Object) -> bool {
    let (entries, schema) = (fields::entries(object), &crd.storage_version()["schema"]["openAPIV3Schema"]);
    let is_served = |entry: &Value| {
        let version = text(&entry["apiVersion"]).rsplit('/').next();
        items(&crd["spec"]["versions"]).iter().any(|own| own["name"].as_str() == version && own["served"] == true)
    };
    entries.iter().all(is_served)
        && entries.iter().any(|entry| owns_unknown(&entry["fieldsV1"]["f:spec"], &schema["properties"]["spec"]))
}

fn owns_unknown(owned: &Value, schema: &Value) -> bool {
    let Some(known) = schema["properties"].as_object() else { return false };
    let mut named =
        owned.as_object().into_iter().flatten().filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, inner)));
    named.any(|(name, inner)| known.get(name).is_none_or(|field| owns_unknown(inner, field)))
}

async fn finish(applier: &mut Applier, desired: &Desired, crd: &Object) -> Result<(), ClusterError> {
    let mut crd = crd.clone();
    if has_old_storage(&crd) {
        let trim = json!([
            {"op": "test", "path": "/metadata/generation", "value": crd.generation()},
            {"op": "replace", "path": "/status/storedVersions", "value": [Resource::defined_by(&crd).version]},
        ]);
        crd = applier
            .planner
            .cluster
            .collection(Resource::crds(), "")
            .patch_status(&desired.id.name, Patch::Json(trim))
            .await?;
        applier.view().record(crd.clone());
    }
    if is_bridged(desired, &crd) {
        applier.drop_bridge(desired, &crd).await?;
    }
    Ok(())
}

fn has_old_storage(crd: &Object) -> bool {
    let storage = Resource::defined_by(crd).version;
    crd::stored_versions(crd).any(|version| version != storage)
}

fn is_bridged(desired: &Desired, live: &Object) -> bool {
    desired
        .defines
        .as_ref()
        .is_some_and(|(_, wanted)| crd::versions(live).any(|version| !wanted.iter().any(|name| name == version)))
}

/// Whether the installed CRD is from a newer release, and so must not be migrated.
fn is_kept(applier: &Applier, desired: &Desired, live: &Object) -> bool {
    applier.planner.keep_newer.keeps(live, desired.release.as_ref())
}
