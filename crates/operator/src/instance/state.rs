//! What must outlive the operator's pod: the render that is applied, and the last healthy one.
//!
//! It lives in a Secret that the instance owns. With it, repair and rollback need neither the
//! registry nor a spec that builds. Status could not hold it, least of all under another CRD.

mod packed;
pub mod secrets;

use std::collections::BTreeMap;

use flux_operator_api::keys;
use flux_operator_api::v1::{ComponentImage, FluxInstanceSpec, HostNetwork, SpiffeStatus};
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_cluster::{Cluster, Error};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId, digest};
use flux_operator_render::workload::flag_value;
use flux_operator_render::{Environment, Node, Rendered, Warning};
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::failure::Failure;
use crate::instance::placement::Placement;
use crate::instance::root::hold::PatchKeys;
use crate::instance::root::moves::Move;
use crate::instance::root::pair::RootPair;
use crate::shards::{Layout, MAIN};

const FORMAT: u32 = 1;

/// What a render was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RenderInputs {
    /// A digest of the spec, and of the ConfigMaps that it names.
    pub spec: String,
    /// The artifact's digest; empty for the operator's own distribution.
    pub artifact: String,
    /// On the host network: the node that the render names. [`StoredState::placement`] has the present one.
    pub node: Option<Node>,
    /// `assignNamespaces` does not affect the render. It is stored here so that it takes effect only once its edit is accepted.
    #[serde(default, rename = "assignsNamespaces")]
    pub assigns_namespaces: bool,
    /// The shard of each namespace that the spec lists. It is here for the same reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub namespaces: BTreeMap<String, String>,
}

/// The value of [`RenderInputs::spec`]. It is part of format 1, so a new field must be left out while it is unset.
pub fn spec_digest(spec: &FluxInstanceSpec, environment: &Environment) -> String {
    digest::sha256(json!([spec, environment]).to_string())
}

/// A render, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Render {
    pub version: Version,
    pub revision: String,
    /// The digest of the objects as they are applied. Unlike the revision, it covers common metadata.
    pub digest: String,
    pub inputs: RenderInputs,
    pub images: Vec<ComponentImage>,
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spiffe: Option<SpiffeStatus>,
    #[serde(default, rename = "patchKeys", skip_serializing_if = "PatchKeys::is_empty")]
    pub patch_keys: PatchKeys,
    /// Where its notification-controller takes events. It is empty if there is none. The first release did not store it.
    #[serde(default, rename = "eventsAddress", skip_serializing_if = "Option::is_none")]
    pub events_address: Option<String>,
    /// What a node must be like for its controllers. The first release did not store it.
    #[serde(default, rename = "hostNetwork", skip_serializing_if = "Option::is_none")]
    pub host_network: Option<HostNetwork>,
    /// One object of JSON on each line, gzipped, in base64.
    packed: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredState {
    format: u32,
    pub applied: Render,
    pub applied_at: Timestamp,
    /// Whether the controllers of `applied` have been healthy.
    #[serde(rename = "isProven")]
    pub has_been_healthy: bool,
    /// The last render whose controllers were healthy. It is kept only until those of `applied` have been.
    pub fallback: Option<Render>,
    /// The newest version that we have applied since the last healthy one.
    pub newest_tried: Version,
    /// After a rollback: what is not to be tried again.
    pub rejected: Option<Rejected>,
    #[serde(default, with = "packed")]
    pub root: RootState,
    #[serde(default, skip_serializing_if = "Downgrades::is_none")]
    pub downgrades: Downgrades,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    placement: Option<Placement>,
}

/// The downgrades to an earlier minor that have been accepted.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Downgrades {
    /// It is part of the next acceptance, so that an old one lets no later downgrade through.
    pub count: u32,
    /// Whether the controllers of the last one have yet to become healthy.
    pub is_under_way: bool,
}

impl Downgrades {
    fn is_none(&self) -> bool {
        self.count == 0
    }
}

/// What the guard of the root sync remembers. It outlasts any one render.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RootState {
    pub moving: Move,
    /// The last root objects whose source fetched.
    pub last_fetched: RootPair,
    /// Whether the root is known to be where it was adopted, and so where a copy of it in Git has it.
    #[serde(default)]
    pub is_as_adopted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    pub inputs: RenderInputs,
    pub digest: String,
    pub message: String,
    /// Set if only the root sync was given up: the `requestedAt` of that time. A new one tries again.
    #[serde(default, rename = "requestedAt", skip_serializing_if = "Option::is_none")]
    pub requested_at: Option<String>,
}

impl Rejected {
    /// Whether only the root sync was given up, and the rest of the render is in effect.
    pub fn is_root_only(&self) -> bool {
        self.requested_at.is_some()
    }

    /// Whether the render must still not be tried.
    pub fn stands(&self, instance: &Object) -> bool {
        self.requested_at
            .as_ref()
            .is_none_or(|then| then == instance.annotation(keys::REQUESTED_AT).unwrap_or_default())
    }
}

impl Render {
    pub fn new(rendered: Rendered, inputs: RenderInputs, patch_keys: PatchKeys) -> (Self, DesiredSet) {
        let Rendered { version, revision, objects, images, warnings, spiffe, .. } = rendered;
        let objects: DesiredSet = objects.into_iter().map(|object| Desired::from(&object)).collect();
        let empty = Self {
            version,
            revision,
            digest: String::new(),
            inputs,
            images,
            warnings,
            spiffe,
            patch_keys,
            events_address: None,
            host_network: None,
            packed: String::new(),
        };
        (empty.with_objects(&objects), objects)
    }

    pub fn with_objects(self, objects: &DesiredSet) -> Self {
        let digest = digest::sha256_of_parts(objects.iter().map(|desired| &desired.hash));
        Self { digest, packed: packed::pack(objects.iter().map(|desired| &desired.json)), ..self }
    }

    /// Whether both hold the same objects, packed alike.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        (&self.digest, &self.packed) == (&other.digest, &other.packed)
    }

    /// Unpacks the objects. Returns `None` if they are damaged.
    pub fn objects(&self) -> Option<DesiredSet> {
        let lines = packed::unpack(&self.packed)?;
        let objects: DesiredSet =
            lines.lines().map(|line| Some(Desired::from(&serde_json::from_str(line).ok()?))).collect::<Option<_>>()?;
        (digest::sha256_of_parts(objects.iter().map(|desired| &desired.hash)) == self.digest).then_some(objects)
    }
}

/// The stored state, with its applied render unpacked.
pub struct Stored {
    pub state: StoredState,
    pub objects: DesiredSet,
    pub layout: Layout,
    pub root: RootPair,
}

impl Stored {
    pub fn new(state: StoredState, objects: DesiredSet) -> Self {
        let objects = state.placed(objects);
        Self { state, layout: Layout::of(&objects), root: RootPair::of(&objects), objects }
    }

    /// Changes the placement in memory.
    pub fn set_placement(&mut self, placement: Placement) {
        self.objects = placement.apply_to(&self.objects);
        self.state.placement = Some(placement);
    }

    /// The Deployments of the applied render's shards.
    pub fn shard_deployments(&self) -> impl Iterator<Item = &ObjectId> {
        self.layout.shards.iter().filter(|(name, _)| *name != MAIN).flat_map(|(_, shard)| shard.controllers.values())
    }

    /// Where the applied render's notification-controller takes events, if it has one.
    pub fn events_address(&self) -> Option<String> {
        let of_controllers = || {
            let senders = self.objects.iter().filter(|desired| desired.id.is_deployment()).map(Desired::object);
            senders.filter_map(|sender| flag_value(&sender, "--events-addr").map(String::from)).next()
        };
        self.state.applied.events_address.clone().or_else(of_controllers).filter(|address| !address.is_empty())
    }

    /// The Deployments of the applied render.
    pub fn deployments(&self) -> impl Iterator<Item = &ObjectId> {
        self.objects.iter().map(|desired| &desired.id).filter(|id| id.is_deployment())
    }

    /// The stored state, if it is this instance's and nobody else has reconciled since.
    pub async fn load(cluster: &Cluster, instance: &Object) -> Result<Option<Self>, Error> {
        let Some(json) = secrets::read(cluster, instance).await? else { return Ok(None) };
        let decoded = Self::decode(&json);
        if decoded.is_none() {
            tracing::warn!(secret = secrets::NAME, "the stored state is unreadable, and will be replaced");
        }
        Ok(decoded.filter(|stored| stored.state.agrees_with(instance)))
    }

    fn decode(json: &[u8]) -> Option<Self> {
        let state: StoredState = serde_json::from_slice(json).ok()?;
        let objects = state.applied.objects().filter(|_| state.format == FORMAT)?;
        Some(Self::new(state, objects))
    }
}

impl StoredState {
    /// The state in which `render` is being rolled out.
    pub fn starting(render: Render, previous: Option<&Self>, now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            newest_tried: previous.map_or(&render.version, |state| (&state.newest_tried).max(&render.version)).clone(),
            fallback: previous.and_then(Self::last_healthy).cloned(),
            placement: render.inputs.node.as_ref().and(previous).and_then(Self::placement),
            applied: render,
            applied_at: now,
            has_been_healthy: false,
            rejected: None,
            root: previous.map(|state| state.root.clone()).unwrap_or_default(),
            downgrades: previous.map(|state| state.downgrades).unwrap_or_default(),
        }
    }

    /// Where the controllers are, if they are on the host network.
    pub fn placement(&self) -> Option<Placement> {
        let node = self.applied.inputs.node.as_ref()?;
        Some(self.placement.clone().unwrap_or_else(|| Placement::first(node)))
    }

    /// The objects of the applied render, as they are wanted in the cluster.
    pub fn placed(&self, objects: DesiredSet) -> DesiredSet {
        self.placement().map(|placement| placement.apply_to(&objects)).unwrap_or(objects)
    }

    pub fn mark_healthy(&mut self) {
        (self.has_been_healthy, self.fallback, self.newest_tried) = (true, None, self.applied.version.clone());
        self.downgrades.is_under_way = false;
    }

    pub fn last_healthy(&self) -> Option<&Render> {
        if self.has_been_healthy { Some(&self.applied) } else { self.fallback.as_ref() }
    }

    /// Whether the status names a revision of this state. If not, another operator has reconciled since, and
    /// repairing from this state would undo its work.
    fn agrees_with(&self, instance: &Object) -> bool {
        let recorded = ["lastAppliedRevision", "lastAttemptedRevision"].map(|field| text(&instance["status"][field]));
        recorded[0].is_empty()
            || self.fallback.iter().chain([&self.applied]).any(|render| recorded.contains(&render.revision.as_str()))
    }

    /// Changes the state in memory only once the change is stored.
    pub async fn update(
        &mut self,
        cluster: &Cluster,
        instance: &Object,
        edit: impl FnOnce(&mut Self),
    ) -> Result<(), Failure> {
        let mut next = self.clone();
        edit(&mut next);
        next.save(cluster, instance).await?;
        *self = next;
        Ok(())
    }

    pub async fn save(&self, cluster: &Cluster, instance: &Object) -> Result<(), Failure> {
        secrets::write(cluster, instance, json!(self).to_string().as_bytes()).await
    }
}

#[cfg(test)]
mod tests;
