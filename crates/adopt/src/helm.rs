//! Helm's records of a release. No crate reads them: each revision is a Secret or a ConfigMap that
//! holds gzipped JSON in base64.

mod disarm;
mod takeover;

use std::fmt;
use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_cluster::{Cluster, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::names::is_label_value;
use flux_operator_manifest::tree::{self, text};
use serde_json::Value;

pub use takeover::{Takeover, TakeoverOptions};

use crate::Error;

const NAME_ANNOTATION: &str = "meta.helm.sh/release-name";
const NAMESPACE_ANNOTATION: &str = "meta.helm.sh/release-namespace";
const MAX_UNPACKED: u64 = 32 << 20;

/// The identity of a Helm release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseName {
    /// The namespace of the release.
    pub namespace: String,
    /// The name of the release.
    pub name: String,
}

impl fmt::Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A revision that has been listed, and whose content has not been read yet.
struct Revision {
    resource: Resource,
    listed: Object,
}

impl ReleaseName {
    /// The newest revision, as Helm has stored it.
    pub async fn latest(&self, cluster: &Cluster) -> Result<Option<Value>, Error> {
        Ok(self.latest_record(cluster).await?.map(|(_, release)| release))
    }

    /// Marks a revision that was left pending as failed. Helm refuses to go on from one.
    pub async fn unlock(&self, cluster: &Cluster) -> Result<(), Error> {
        let pending = self
            .latest_record(cluster)
            .await?
            .filter(|(_, release)| text(&release["info"]["status"]).starts_with("pending"));
        let Some((mut stored, mut release)) = pending else { return Ok(()) };
        tree::set(&mut release, &["info"], "status", "failed");
        stored.set_label("status", "failed");
        write(cluster, stored, &release).await
    }

    /// Gives an object the label and the annotations that Helm adds to a release's.
    pub fn mark(&self, object: &mut Object) {
        object.set_label("app.kubernetes.io/managed-by", "Helm");
        object.set_annotation(NAME_ANNOTATION, &self.name);
        object.set_annotation(NAMESPACE_ANNOTATION, &self.namespace);
    }

    /// Returns the release that an object's Helm annotations name.
    pub fn of(object: &Object) -> Option<Self> {
        Some(Self {
            namespace: object.annotation(NAMESPACE_ANNOTATION)?.into(),
            name: object.annotation(NAME_ANNOTATION)?.into(),
        })
    }

    async fn latest_record(&self, cluster: &Cluster) -> Result<Option<(Object, Value)>, Error> {
        match self.revisions(cluster, Resource::secrets(), &self.namespace).await?.pop() {
            Some(newest) => newest.read(cluster).await,
            None => Ok(None),
        }
    }

    /// The revisions under this name that are stored in `namespace`, or anywhere; oldest first.
    async fn revisions(&self, cluster: &Cluster, resource: Resource, namespace: &str) -> Result<Vec<Revision>, Error> {
        if !is_label_value(&self.name) {
            return Ok(Vec::new());
        }
        let selector = Selector { metadata_only: true, ..Selector::labels(format!("owner=helm,name={}", self.name)) };
        let listed = cluster.collection(resource.clone(), namespace).list(&selector).await?;
        let mut revisions: Vec<_> =
            listed.into_iter().map(|listed| Revision { resource: resource.clone(), listed }).collect();
        revisions
            .sort_by_key(|revision| revision.listed.label("version").and_then(|number| number.parse::<u64>().ok()));
        Ok(revisions)
    }
}

impl Revision {
    /// The stored object and the release in it; `None` if it has gone.
    async fn read(&self, cluster: &Cluster) -> Result<Option<(Object, Value)>, Error> {
        let objects = cluster.collection(self.resource.clone(), self.listed.namespace());
        let Some(stored) = objects.get(self.listed.name()).await? else { return Ok(None) };
        let release = decode(text(&stored["data"]["release"]), stored.kind() == "Secret").ok_or_else(|| {
            Error::Unfit(format!("{} is not a Helm record of at most {} MiB", stored.id(), MAX_UNPACKED >> 20))
        })?;
        Ok(Some((stored, release)))
    }
}

async fn write(cluster: &Cluster, mut stored: Object, release: &Value) -> Result<(), Error> {
    let is_secret = stored.kind() == "Secret";
    tree::set(&mut stored, &["data"], "release", encode(release, is_secret));
    let resource = Resource::holding_data(stored.kind());
    Ok(cluster.collection(resource, stored.namespace()).replace(&stored).await.map(drop)?)
}

fn decode(stored: &str, is_secret: bool) -> Option<Value> {
    let once = STANDARD.decode(stored).ok()?;
    let packed = if is_secret { STANDARD.decode(once).ok()? } else { once };
    let mut json = Vec::new();
    flate2::bufread::GzDecoder::new(packed.as_slice()).take(MAX_UNPACKED).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

fn encode(release: &Value, is_secret: bool) -> String {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    // Writing to memory cannot fail.
    let packed = gzip.write_all(release.to_string().as_bytes()).and_then(|()| gzip.finish()).unwrap_or_default();
    let once = STANDARD.encode(packed);
    if is_secret { STANDARD.encode(once) } else { once }
}
