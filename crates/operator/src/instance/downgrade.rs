//! Refusing, until it is accepted, to replace controllers with those of an older minor, which may not understand what the newer ones have
//! stored. The check reads the running Deployments, because status can be stale or missing.

use flux_operator_api::{NAME, keys};
use flux_operator_apply::{Cause, DesiredSet, Inventory, crd};
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::{Minor, Object, ObjectId, parse_version};
use flux_operator_render::versions::{HELM_RELEASE_V2, NEWEST_KNOWN};
use flux_operator_render::workload::{Image, separate};
use semver::Version;

use crate::failure::{Failure, Reason, Retry};
use crate::instance::state::{Stored, StoredState};
use crate::ownership::{is_ours, part_of_flux};

/// The Flux versions that the operator has last tried, and last seen healthy.
#[derive(Default)]
pub struct Recent {
    pub newest_tried: Option<Version>,
    pub last_healthy: Option<Version>,
}

/// Reads the status alone, for an instance that another operator has reconciled and that has no stored state.
impl From<&Object> for Recent {
    fn from(instance: &Object) -> Self {
        let version = |field| parse_version(text(&instance["status"][field]));
        Self { newest_tried: version("lastAttemptedRevision"), last_healthy: version("lastAppliedRevision") }
    }
}

/// What is known of the installation that a render would replace.
pub struct Baseline<'a> {
    pub instance: &'a Object,
    pub stored: Option<&'a Stored>,
    pub inherited: &'a Recent,
    pub inventory: &'a Inventory,
}

impl Baseline<'_> {
    pub async fn find_downgrade(
        &self,
        cluster: &Cluster,
        wanted: &DesiredSet,
        version: &Version,
    ) -> Result<Option<Downgrade>, Failure> {
        let (namespace, state) = (self.instance.namespace(), self.stored.map(|stored| &stored.state));
        let is_accepted_already = |state: &StoredState| {
            state.downgrades.is_under_way && Minor::from(version) == Minor::from(&state.applied.version)
        };
        if state.is_some_and(is_accepted_already) {
            return Ok(None);
        }
        let mut running = main_deployments(cluster, self.instance, &Selector::default()).await?;
        // Another installer's controllers are left to the adoption review, whose hold the user can lift.
        let is_accepted = self.instance.annotation(keys::ACCEPT_LOSSES).is_some();
        running.retain(|live| is_ours(live, namespace) || (self.inventory.contains(&live.id()) && !is_accepted));
        let healthy = state.and_then(StoredState::last_healthy).map(|render| &render.version);
        let inherited_try = self.inherited.newest_tried.as_ref().filter(|_| healthy.is_none());
        let recent = Recent {
            newest_tried: state.map(|state| &state.newest_tried).max(inherited_try).cloned(),
            last_healthy: healthy.or(self.inherited.last_healthy.as_ref()).cloned(),
        };
        Ok(find(wanted, version, &running, &recent))
    }
}

/// A render that would replace a controller of a newer minor.
pub struct Downgrade {
    deployment: ObjectId,
    tag: String,
    from: Option<Version>,
    to: Version,
}

impl Downgrade {
    pub fn refusal(&self, advice: &str) -> Failure {
        let Self { deployment, tag, from, to } = self;
        let release = from.as_ref().map(|release| format!(" of Flux {release}")).unwrap_or_default();
        let message = format!(
            "spec.distribution.version: Flux {to} would downgrade {}, which runs {tag}{release}; choose that minor or a later one{advice}",
            deployment.name,
        );
        Failure {
            blocker: Some(deployment.clone().into()),
            ..Failure::new(Reason::DowngradeRefused, Retry::WithBackoff, message)
        }
    }

    /// Fails unless the CRDs allow the downgrade and the instance accepts it. `error` is that of its dry run.
    pub fn permit(
        &self,
        baseline: &Baseline<'_>,
        wanted: &DesiredSet,
        error: Option<&flux_operator_apply::Error>,
    ) -> Result<(), Failure> {
        let Minor(major, minor) = Minor::from(&self.to);
        let earlier = baseline.stored.map_or(0, |stored| stored.state.downgrades.count);
        let token = format!("to-{major}.{minor}-{}", earlier + 1);
        let advice = match error {
            Some(error) if matches!(error.cause, Cause::VersionDropped(_)) => {
                format!(". There is no way back: {error}")
            }
            _ if loses_helm_fields(wanted, &self.to) => {
                ". There is no way back: its helm-controller would lose HelmRelease fields on the newer CRDs".into()
            }
            _ if baseline.instance.annotation(keys::ACCEPT_DOWNGRADE) == Some(&token) => return Ok(()),
            _ => format!(
                ". If it goes back, the newer CRDs stay, and the older controllers ignore the fields that are new to them. To go back: kubectl -n {} annotate --overwrite fluxinstance {NAME} {}={token}",
                baseline.instance.namespace(),
                keys::ACCEPT_DOWNGRADE,
            ),
        };
        Err(self.refusal(&advice))
    }
}

/// Whether the render has a helm-controller that cannot run on the CRDs of any later minor.
pub fn loses_helm_fields(objects: &DesiredSet, version: &Version) -> bool {
    Minor::from(version) < HELM_RELEASE_V2 && controllers(objects).iter().any(|one| one.name() == "helm-controller")
}

/// The minor of Flux that the main controllers run. An upgrade that has not become healthy does not count.
pub async fn running_minor(
    cluster: &Cluster,
    instance: &Object,
    state: Option<&StoredState>,
    inherited: &Recent,
) -> Result<Option<Minor>, Error> {
    if let Some(state) = state {
        return Ok(Some(Minor::from(&state.last_healthy().unwrap_or(&state.applied).version)));
    }
    let running = main_deployments(cluster, instance, &part_of_flux()).await?;
    let releases = running.iter().filter_map(crd::release).chain(inherited.last_healthy.clone());
    Ok(releases.map(|release| Minor::from(&release)).filter(|minor| minor.0 == NEWEST_KNOWN.0).max())
}

/// Shards are left out, because going back to the main version is how a canary ends. So is a version label that
/// another operator has copied from `commonMetadata`, because it tells no release.
async fn main_deployments(cluster: &Cluster, instance: &Object, selector: &Selector) -> Result<Vec<Object>, Error> {
    let mut running = cluster.collection(Resource::deployments(), instance.namespace()).list(selector).await?;
    running.retain(|live| live.annotation(keys::SHARD_ROLE).is_none());
    let common = instance["spec"]["commonMetadata"]["labels"][keys::VERSION].as_str();
    for live in running.iter_mut().filter(|live| live.label(keys::VERSION) == common) {
        tree::remove(live, "/metadata/labels", keys::VERSION);
    }
    Ok(running)
}

fn find(wanted: &DesiredSet, version: &Version, running: &[Object], recent: &Recent) -> Option<Downgrade> {
    // Controllers are compared one by one, as they may move into a single pod or out of it in the same change.
    let wanted = controllers(wanted);
    let (id, live) = running.iter().flat_map(|live| separate(live).into_iter().map(|alone| (live.id(), alone))).find(
        |(_, live)| {
            wanted.iter().any(|target| target.id() == live.id() && is_newer(live, target))
                && !recent.is_unfinished_upgrade(live, version)
        },
    )?;
    Some(Downgrade { deployment: id, tag: Image::of(&live).tag.into(), from: crd::release(&live), to: version.clone() })
}

fn controllers(objects: &DesiredSet) -> Vec<Object> {
    objects
        .iter()
        .filter(|desired| desired.id.is_deployment())
        .flat_map(|desired| separate(&desired.object()))
        .collect()
}

/// Whether `live` is of a newer Flux minor. The image tag shows that, because each minor of Flux brings a new minor
/// of every controller.
fn is_newer(live: &Object, target: &Object) -> bool {
    let newer = |live: Option<Version>, target: Option<Version>| Some(Minor::from(&live?) > Minor::from(&target?));
    let by_image = newer(parse_version(Image::of(live).tag), parse_version(Image::of(target).tag));
    match (by_image, newer(crd::release(live), crd::release(target))) {
        // On a Deployment of ours, a newer image or a newer label alone is a hand edit, which is reverted.
        (Some(by_image), Some(by_label)) if is_ours(live, live.namespace()) => by_image && by_label,
        (by_image, by_label) => by_image.or(by_label).unwrap_or(false),
    }
}

impl Recent {
    /// Going back from our own upgrade is fine until it has become healthy.
    fn is_unfinished_upgrade(&self, live: &Object, target: &Version) -> bool {
        let is_our_doing =
            crd::release(live).zip(self.newest_tried.as_ref()).is_some_and(|(live, tried)| live <= *tried);
        let never_worked = match &self.last_healthy {
            Some(healthy) => Minor::from(healthy) <= Minor::from(target),
            None => live["status"]["availableReplicas"].as_i64().unwrap_or(0) == 0,
        };
        is_our_doing && never_worked
    }
}

#[cfg(test)]
mod tests {
    use flux_operator_apply::Desired;
    use serde_json::json;

    use super::*;

    fn deployment(release: &str, tag: &str, owner: &str) -> Object {
        Object(json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "a", "namespace": "n", "labels": {keys::VERSION: release, keys::OWNER_NAME: owner, keys::OWNER_NAMESPACE: "n"}},
            "spec": {"template": {"spec": {"containers": [{"image": format!("r/a:{tag}")}]}}},
            "status": {"availableReplicas": 1},
        }))
    }

    fn allows(live: Object, tried: &str, healthy: &str) -> bool {
        let wanted = [Desired::from(&deployment("v2.8.3", "v1.8.1", "flux"))].into_iter().collect();
        let recent = Recent { newest_tried: parse_version(tried), last_healthy: parse_version(healthy) };
        find(&wanted, &Version::new(2, 8, 3), &[live], &recent).is_none()
    }

    #[test]
    fn a_newer_minor_is_not_replaced_whatever_the_status_says() {
        assert!(!allows(deployment("v2.9.0", "v1.9.0", "flux"), "2.9.0", "2.9.0"));
        assert!(!allows(deployment("v2.9.0", "v1.9.0", "flux"), "2.8.3", "2.8.3"));
        assert!(!allows(deployment("v2.9.0", "v1.9.0", "flux"), "2.9.0", ""));
        assert!(!allows(deployment("", "v1.9.0", ""), "", ""));
        assert!(!allows(deployment("v2.9.0", "main", ""), "", ""));
    }

    #[test]
    fn patches_hand_edits_and_failed_upgrades_may_be_undone() {
        assert!(allows(deployment("v2.8.8", "v1.8.5", "flux"), "2.8.8", "2.8.8"));
        assert!(allows(deployment("v2.8.3", "v1.9.0", "flux"), "2.8.3", "2.8.3"));
        assert!(allows(deployment("v2.9.0", "v1.9.0", "flux"), "2.9.0", "2.8.3"));
    }
}
