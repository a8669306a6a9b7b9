//! Uninstalling releases, once it is clear that no other Helmfile is about to take them.

use std::sync::Arc;

use flux_operator_api::condition::READY;
use flux_operator_cluster::{Error, Resource};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};

use super::Pass;
use crate::api::{Helmfile, Release};
use crate::controller::source::{self, Artifact};
use flux_operator_flux::dependencies;

impl Pass<'_> {
    fn others(&self) -> impl Iterator<Item = Arc<Object>> {
        let all = self.helmfiles.all(&Resource::of::<Helmfile>()).into_iter();
        all.filter(|other| other.uid() != self.object.uid() && !other.is_terminating())
    }

    /// Whether another Helmfile lists the release. One in a third namespace is ignored, or any tenant
    /// could cancel another's pruning.
    pub(super) fn has_moved(&self, release: &Release) -> bool {
        let mut neighbours =
            self.others().filter(|other| [self.object.namespace(), &release.namespace].contains(&other.namespace()));
        neighbours.any(|other| {
            let is_it = |claim: &serde_json::Value| {
                claim["name"] == release.name.as_str() && claim["namespace"] == release.namespace.as_str()
            };
            items(&other["status"]["releases"]).iter().any(|claim| is_it(claim) && claim["removed"] != true)
        })
    }

    /// A Helmfile that may be about to list one of our releases: one commit can move a release or
    /// rename a Helmfile, and the two sides do not run in step.
    pub(super) async fn possible_successor(&self) -> Result<Option<ObjectId>, Error> {
        let source = source::find(&self.context.cluster, self.object.namespace(), &self.spec.source_ref).await?;
        let revision = source.as_ref().and_then(Artifact::of).map(|artifact| artifact.revision);
        let is_behind = |other: &Arc<Object>| match &revision {
            _ if other.namespace() != self.object.namespace() || other["spec"]["suspend"] == true => false,
            // A Helmfile that depends on this deleted one never becomes ready, so waiting for it would not end.
            _ if self.object.is_terminating() && dependencies(other).any(|id| id == self.object.id()) => false,
            Some(revision) if other["spec"]["sourceRef"] == self.object["spec"]["sourceRef"] => {
                !has_applied(other, Some(revision))
            }
            _ => text(&other["status"]["lastAppliedRevision"]).is_empty(),
        };
        Ok(self.others().find(is_behind).map(|other| other.id()))
    }
}

/// Whether a Helmfile is ready with its present spec, and with this revision if one is given.
pub(super) fn has_applied(helmfile: &Object, revision: Option<&str>) -> bool {
    helmfile.has_condition(READY, "True")
        && helmfile["status"]["observedGeneration"].as_i64() == helmfile.generation()
        && revision.is_none_or(|revision| helmfile["status"]["lastAppliedRevision"] == revision)
}
