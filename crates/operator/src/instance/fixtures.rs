//! Small instances, renders and observations for the table tests.

use std::time::Duration;

use flux_operator_api::v1::{FluxInstance, Settings, UnknownFields};
use flux_operator_apply::{Desired, DesiredSet};
use flux_operator_distribution::Distribution;
use flux_operator_distribution::oci::Pulled;
use flux_operator_health::Health;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_runtime::Backoff;
use flux_operator_runtime::controller::Now;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::artifact::ArtifactState;
use super::change::{Inputs, Spec, Trigger};
use super::observed::Observed;
use super::root::pair::RootPair;
use super::state::{Render, Stored, StoredState};
use crate::failure::{Failure, Reason, Retry};

pub const TIMEOUT: Duration = Duration::from_mins(5);

pub fn backoff() -> Backoff {
    Backoff::new(Duration::from_mins(1), Duration::from_mins(1))
}

pub fn failure(reason: Reason, retry: Retry) -> Failure {
    Failure::new(reason, retry, "it failed")
}

pub fn minutes_ago(now: Now, minutes: i64) -> Timestamp {
    now.timestamp - SignedDuration::from_mins(minutes)
}

/// A valid instance with these further fields of the spec.
pub fn instance(mut spec: Value) -> Object {
    spec["distribution"] = json!({"version": "2.x", "registry": "fluxcd"});
    Object(
        json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "FluxInstance", "metadata": {"name": "flux", "namespace": "n", "generation": 1}, "spec": spec}),
    )
}

/// A controller's Deployment, or that of one of its shards.
pub fn deployment(component: &str, shard: Option<&str>, version: &str) -> Object {
    let name = shard.map_or(component.into(), |shard| format!("{component}-{shard}"));
    let selector = format!("--watch-label-selector={}", shard.map_or("!key".into(), |shard| format!("key={shard}")));
    let container = json!({"name": "manager", "image": format!("fluxcd/{component}:{version}"), "args": [selector]});
    let mut deployment = Object(
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "n"}, "spec": {"template": {"spec": {"containers": [container]}}}}),
    );
    deployment.set_label("app.kubernetes.io/version", version);
    shard.iter().for_each(|_| deployment.set_annotation("sharding.fluxcd.io/role", "shard"));
    deployment
}

pub fn helm_controller() -> ObjectId {
    deployment("helm-controller", None, "").id()
}

/// A render of helm-controller and of `further`. Its spec's digest is its version.
pub fn render(version: &str, further: &[Object]) -> (Render, DesiredSet) {
    let objects: DesiredSet =
        further.iter().chain([&deployment("helm-controller", None, version)]).map(Desired::from).collect();
    let inputs = json!({"spec": version, "artifact": "a", "node": null});
    let empty = json!({"version": version, "revision": format!("v{version}@sha256:0"), "digest": "", "inputs": inputs, "images": [], "warnings": [], "packed": ""});
    (serde_json::from_value::<Render>(empty).unwrap().with_objects(&objects), objects)
}

pub fn healthy(version: &str, further: &[Object], since: Timestamp) -> Stored {
    let (render, objects) = render(version, further);
    let mut state = StoredState::starting(render, None, since);
    state.mark_healthy();
    Stored::new(state, objects)
}

pub fn rolling_out(from: &Stored, version: &str, further: &[Object], since: Timestamp) -> Stored {
    let (render, objects) = render(version, further);
    Stored::new(StoredState::starting(render, Some(&from.state), since), objects)
}

pub fn root(reference: &str) -> Vec<Object> {
    super::root::pair::tests::pair(json!({"ref": reference}), json!({"prune": true})).objects().cloned().collect()
}

/// The root objects as a cluster has them, each with this status and reason of Ready.
pub fn live_root(wanted: &RootPair, (status, reason): (&str, &str)) -> RootPair {
    let status = json!({"conditions": [{"type": "Ready", "status": status, "reason": reason}]});
    let with_status = |object: &Object| {
        let mut live = object.clone();
        live["status"] = status.clone();
        live
    };
    wanted.objects().map(with_status).collect()
}

pub fn crashing() -> Health {
    Health::Failing { reason: "CrashLoopBackOff".into(), message: String::new() }
}

pub fn observed(helm: Health) -> Observed {
    Observed { deployments: [(helm_controller(), helm)].into(), has_listed_pods: true, ..Observed::default() }
}

pub fn available(digest: &str) -> ArtifactState {
    let pulled = Pulled { digest: digest.into(), distribution: Distribution::Folder("".into()) };
    ArtifactState::Available { pulled: pulled.into(), origin: String::new() }
}

pub fn inputs(digest: &str, artifact: ArtifactState) -> Inputs {
    let instance = FluxInstance::read(&instance(json!({})), UnknownFields::Refuse).unwrap();
    let spec = Spec { instance, environment: Default::default(), digest: digest.into(), artifact, own_release: None };
    Inputs {
        trigger: Trigger::None,
        settings: Settings::default(),
        invalid_annotations: Vec::new(),
        unknown: Vec::new(),
        spec: Ok(Some(spec)),
        poll: None,
        blocker_version: None,
        was_ready: false,
    }
}
