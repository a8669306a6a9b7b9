//! The shards that a set of Deployments makes up. They are read from Deployments, because a spec may be invalid or
//! not yet applied.

use std::collections::BTreeMap;

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_apply::{DesiredSet, crd};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::{flag_value, likely_component, separate};
use semver::Version;

/// What the main controllers are called among the shards. No shard can have this name.
pub const MAIN: &str = "(main)";

/// The shards, and the controllers of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The label that keeps an object from the main controllers; `None` without sharding.
    pub key: Option<String>,
    /// The shards by name, including [`MAIN`].
    pub shards: BTreeMap<String, Shard>,
}

/// One set of controllers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shard {
    /// Its Flux release.
    pub version: Option<Version>,
    /// The Deployment of each controller.
    pub controllers: BTreeMap<Component, ObjectId>,
}

/// For a shard's Deployment: its controller, and the label and value that it selects.
pub(crate) fn selector_of(deployment: &Object) -> Option<(Component, &str, &str)> {
    deployment.annotation(keys::SHARD_ROLE)?;
    let (key, shard) = flag_value(deployment, "--watch-label-selector")?.split_once('=')?;
    Some((likely_component(deployment)?, key, shard))
}

impl Layout {
    /// Takes a Deployment into account, if it is one of Flux's controllers.
    pub fn add(&mut self, deployment: &Object) {
        separate(deployment).iter().for_each(|alone| self.add_controller(alone, deployment.id()));
    }

    fn add_controller(&mut self, deployment: &Object, id: ObjectId) {
        let (component, name) = match (selector_of(deployment), likely_component(deployment)) {
            (Some((component, _, shard)), _) => (component, shard),
            (None, Some(component)) if deployment.annotation(keys::SHARD_ROLE).is_none() => (component, MAIN),
            _ => return,
        };
        if let Some(key) =
            flag_value(deployment, "--watch-label-selector").and_then(|selector| selector.strip_prefix('!'))
        {
            self.key = Some(key.into());
        }
        let shard = self.shards.entry(name.into()).or_default();
        shard.version = crd::release(deployment);
        shard.controllers.insert(component, id);
    }

    /// The layout of a render.
    pub fn of(objects: &DesiredSet) -> Self {
        let mut layout = Self::default();
        objects.iter().filter(|desired| desired.id.is_deployment()).for_each(|desired| layout.add(&desired.object()));
        layout
    }

    /// Whether the shard has this controller.
    pub fn runs(&self, shard: &str, component: Component) -> bool {
        self.shards.get(shard).is_some_and(|shard| shard.controllers.contains_key(&component))
    }

    /// Whether it runs another Flux than the main controllers.
    pub fn is_canary(&self, shard: &Shard) -> bool {
        self.shards.get(MAIN).is_some_and(|main| main.version != shard.version)
    }

    /// Returns the shard for an object whose namespace has this label. It is the main one unless the labelled shard
    /// runs the object's controller.
    pub fn home<'a>(&self, label: Option<&'a str>, component: Component) -> &'a str {
        label.filter(|shard| self.runs(shard, component)).unwrap_or(MAIN)
    }
}
