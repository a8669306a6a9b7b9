//! What must outlive the operator's pod: the render that is applied, and the last healthy one.
//!
//! It lives in a Secret that the instance owns. With it, repair and rollback need neither the
//! registry nor a spec that builds. Status could not hold it, least of all under another CRD.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_api::instance::ComponentImage;
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_cluster::{Cluster, Error, Patch, Resource};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, digest};
use flux_operator_render::{Node, Rendered, Warning};
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const SECRET: &str = "flux-operator-state";
const FORMAT: u32 = 1;
const MAX_UNPACKED: u64 = 32 << 20;

/// What a render was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// A digest of the spec, and of the ConfigMaps that it names.
    pub spec: String,
    /// The artifact's digest; empty for the operator's own distribution.
    pub artifact: String,
    /// On the host network: where the controllers are pinned.
    pub node: Option<Node>,
    /// It changes no object, and still takes effect only with the rest of its edit.
    #[serde(default, rename = "assignsNamespaces")]
    pub assigns_namespaces: bool,
}

/// One render.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Render {
    pub version: Version,
    pub revision: String,
    /// Of the objects as they are applied; the revision leaves out common metadata.
    pub digest: String,
    pub inputs: Inputs,
    pub images: Vec<ComponentImage>,
    pub warnings: Vec<Warning>,
    /// One object of JSON on each line, gzipped, in base64.
    packed: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    format: u32,
    pub applied: Render,
    pub applied_at: Timestamp,
    /// Whether the controllers of `applied` have been healthy.
    pub is_proven: bool,
    /// Until they have: the last render whose controllers were.
    pub fallback: Option<Render>,
    /// The newest version that we have applied since the last healthy one.
    pub newest_tried: Version,
    /// After a rollback: what is not to be tried again.
    pub rejected: Option<Rejected>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub inputs: Inputs,
    pub digest: String,
    pub message: String,
}

impl Render {
    pub fn new(rendered: Rendered, inputs: Inputs) -> (Self, DesiredSet) {
        let Rendered { version, revision, objects, images, warnings, .. } = rendered;
        let objects: DesiredSet = objects.into_iter().map(|object| Desired::from(&object)).collect();
        let digest = digest::sha256_of_parts(objects.iter().map(|desired| &desired.hash));
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
        // Writing to memory cannot fail.
        let packed =
            objects.iter().try_for_each(|desired| writeln!(gzip, "{}", desired.json)).and_then(|()| gzip.finish());
        (
            Self {
                version,
                revision,
                digest,
                inputs,
                images,
                warnings,
                packed: STANDARD.encode(packed.unwrap_or_default()),
            },
            objects,
        )
    }

    /// `None` if they are damaged.
    pub fn objects(&self) -> Option<DesiredSet> {
        let (packed, mut lines) = (STANDARD.decode(&self.packed).ok()?, String::new());
        flate2::bufread::GzDecoder::new(packed.as_slice()).take(MAX_UNPACKED).read_to_string(&mut lines).ok()?;
        let objects: DesiredSet =
            lines.lines().map(|line| Some(Desired::from(&serde_json::from_str(line).ok()?))).collect::<Option<_>>()?;
        (digest::sha256_of_parts(objects.iter().map(|desired| &desired.hash)) == self.digest).then_some(objects)
    }
}

impl State {
    /// The state in which `render` is being rolled out.
    pub fn starting(render: Render, previous: Option<&Self>, now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            newest_tried: previous.map_or(&render.version, |state| (&state.newest_tried).max(&render.version)).clone(),
            fallback: previous.and_then(Self::last_healthy).cloned(),
            applied: render,
            applied_at: now,
            is_proven: false,
            rejected: None,
        }
    }

    pub fn proven(&self) -> Self {
        Self { is_proven: true, fallback: None, newest_tried: self.applied.version.clone(), ..self.clone() }
    }

    pub fn last_healthy(&self) -> Option<&Render> {
        if self.is_proven { Some(&self.applied) } else { self.fallback.as_ref() }
    }

    /// The stored state, if it is this instance's and nobody else has reconciled since.
    pub async fn load(cluster: &Cluster, instance: &Object) -> Result<Option<(Self, DesiredSet)>, Error> {
        let secret = cluster.collection(Resource::secrets(), instance.namespace()).get(SECRET).await?;
        let is_owned = |secret: &Object| {
            items(&secret["metadata"]["ownerReferences"]).iter().any(|owner| owner["uid"] == instance.uid())
        };
        let Some(secret) = secret.filter(is_owned) else { return Ok(None) };
        let decoded = Self::decode(text(&secret["data"]["state.json"]));
        if decoded.is_none() {
            tracing::warn!(secret = SECRET, "the stored state is unreadable, and will be replaced");
        }
        Ok(decoded.filter(|(state, _)| state.agrees_with(instance)))
    }

    fn decode(stored: &str) -> Option<(Self, DesiredSet)> {
        let state: Self = serde_json::from_slice(&STANDARD.decode(stored).ok()?).ok()?;
        let objects = state.applied.objects().filter(|_| state.format == FORMAT)?;
        Some((state, objects))
    }

    /// Another operator writes other revisions. Repairing from this state would undo its work.
    fn agrees_with(&self, instance: &Object) -> bool {
        let recorded = ["lastAppliedRevision", "lastAttemptedRevision"].map(|field| text(&instance["status"][field]));
        recorded[0].is_empty()
            || self.fallback.iter().chain([&self.applied]).any(|render| recorded.contains(&render.revision.as_str()))
    }

    pub async fn save(&self, cluster: &Cluster, instance: &Object) -> Result<(), Error> {
        let owner = json!({"apiVersion": instance.api_version(), "kind": instance.kind(), "name": instance.name(), "uid": instance.uid()});
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": SECRET, "ownerReferences": [owner]},
            "type": "fluxcd.controlplane.io/state",
            "data": {"state.json": STANDARD.encode(json!(self).to_string())},
        });
        cluster
            .collection(Resource::secrets(), instance.namespace())
            .patch(SECRET, Patch::Apply(&secret.to_string()))
            .await
            .map(drop)
    }
}
