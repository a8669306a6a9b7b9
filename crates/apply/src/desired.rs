//! The objects that should exist. They are held as JSON text, a tenth the size of a parsed tree.

use std::collections::BTreeMap;

use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::{Object, ObjectId, digest};

/// One object that should exist.
#[derive(Clone, Debug)]
pub struct Desired {
    /// The object's identity.
    pub id: ObjectId,
    /// The API version, without the group.
    pub version: String,
    /// The object as it is applied.
    pub json: String,
    /// The digest of that text.
    pub hash: String,
    /// The release that its version label names.
    pub release: Option<semver::Version>,
    /// For a CRD: its kind, and the names of its versions.
    pub(crate) defines: Option<(Resource, Vec<String>)>,
}

impl From<&Object> for Desired {
    fn from(object: &Object) -> Self {
        let (id, mut json) = (object.id(), object.to_string());
        json.shrink_to_fit();
        let defines = id
            .is_crd()
            .then(|| (Resource::defined_by(object), crate::crd::versions(object).map(str::to_owned).collect()));
        Self {
            id,
            version: object.version().into(),
            hash: digest::sha256(&json),
            json,
            release: crate::crd::release(object),
            defines,
        }
    }
}

impl Desired {
    /// The object, parsed.
    pub fn object(&self) -> Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// The objects of one owner, sorted by [`ObjectId::apply_rank`] and then by identity.
#[derive(Clone, Debug, Default)]
pub struct DesiredSet {
    objects: Vec<Desired>,
    /// The index of each CRD, by the group and the kind that it defines.
    definitions: BTreeMap<(String, String), usize>,
}

impl FromIterator<Desired> for DesiredSet {
    fn from_iter<T: IntoIterator<Item = Desired>>(objects: T) -> Self {
        let mut objects = Vec::from_iter(objects);
        objects.sort_by(|a, b| (a.id.apply_rank(), &a.id).cmp(&(b.id.apply_rank(), &b.id)));
        let defined = objects.iter().enumerate().filter_map(|(index, crd)| Some((&crd.defines.as_ref()?.0, index)));
        Self {
            definitions: defined
                .map(|(resource, index)| ((resource.group.clone(), resource.kind.clone()), index))
                .collect(),
            objects,
        }
    }
}

impl std::ops::Deref for DesiredSet {
    type Target = [Desired];

    fn deref(&self) -> &[Desired] {
        &self.objects
    }
}

impl DesiredSet {
    /// The object with this identity.
    pub fn find(&self, id: &ObjectId) -> Option<&Desired> {
        let index = self.binary_search_by(|desired| (desired.id.apply_rank(), &desired.id).cmp(&(id.apply_rank(), id)));
        self.objects.get(index.ok()?)
    }

    /// Whether the set has an object with this identity.
    pub fn contains(&self, id: &ObjectId) -> bool {
        self.find(id).is_some()
    }

    /// The CRD in this set that defines the object's kind.
    pub fn definition_of(&self, id: &ObjectId) -> Option<&Desired> {
        self.objects.get(*self.definitions.get(&(id.group.clone(), id.kind.clone()))?)
    }

    /// Discovery lags behind a new CRD, so a kind that the set defines is read from its CRD.
    pub async fn resource_of(
        &self,
        cluster: &Cluster,
        desired: &Desired,
    ) -> Result<Resource, flux_operator_cluster::Error> {
        match self.definition_of(&desired.id).and_then(|crd| crd.defines.as_ref()) {
            Some((resource, _)) => Ok(Resource { version: desired.version.clone(), ..resource.clone() }),
            None => cluster.resource(&desired.id.group, &desired.version, &desired.id.kind).await,
        }
    }
}
