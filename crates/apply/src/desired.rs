//! The objects that should exist. They are held as JSON text, a tenth the size of a parsed tree.

use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::{Object, ObjectId, digest};

#[derive(Clone, Debug)]
pub struct Desired {
    pub id: ObjectId,
    /// The API version, without the group.
    pub version: String,
    pub json: String,
    pub hash: String,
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
    pub fn object(&self) -> Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// Objects in the order of their ranks.
#[derive(Clone, Debug, Default)]
pub struct DesiredSet(Vec<Desired>);

impl FromIterator<Desired> for DesiredSet {
    fn from_iter<T: IntoIterator<Item = Desired>>(objects: T) -> Self {
        let mut objects = Vec::from_iter(objects);
        objects.sort_by(|a, b| (a.id.apply_rank(), &a.id).cmp(&(b.id.apply_rank(), &b.id)));
        Self(objects)
    }
}

impl std::ops::Deref for DesiredSet {
    type Target = [Desired];

    fn deref(&self) -> &[Desired] {
        &self.0
    }
}

impl DesiredSet {
    pub fn contains(&self, id: &ObjectId) -> bool {
        self.binary_search_by(|desired| (desired.id.apply_rank(), &desired.id).cmp(&(id.apply_rank(), id))).is_ok()
    }

    /// The CRD in this set that defines the object's kind.
    pub fn definition_of(&self, id: &ObjectId) -> Option<&Desired> {
        self.iter().find(|desired| desired.defines.as_ref().is_some_and(|(resource, _)| resource.holds(id)))
    }

    /// Discovery lags behind a new CRD, so a kind that the set defines is read from its CRD.
    pub(crate) async fn resource_of(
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
