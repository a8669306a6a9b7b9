//! Asking the API server which rights are missing, on every replica, and saying so in `/readyz`, the log and the status.
//!
//! A missing right holds nothing up by itself, because a pass may well succeed without it.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use flux_operator_api::NAME;
use flux_operator_api::condition::{self, Condition, ConditionDraft, ConditionStatus, Readiness};
use flux_operator_api::v1::FluxInstance;
use flux_operator_cluster::{Cluster, Error, Patch, Resource};
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::items;
use flux_operator_runtime::Probe;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::needs;
use super::set::{Right, Rights, Scope};
use crate::failure::Reason;

/// The type of the condition that lists what is missing.
pub const CONDITION: &str = "RightsGranted";
const WHILE_MISSING: Duration = Duration::from_secs(5);
/// An open watch outlives the right to it, so nothing else might show that a right has been taken away.
const WHILE_LIMITED: Duration = Duration::from_mins(1);
/// The shortest time between two reviews that a refusal has asked for.
const AFTER_REFUSAL: Duration = Duration::from_secs(2);
/// No namespace has this name, so a review of it finds only the rules that hold everywhere.
const NO_NAMESPACE: &str = "-";

/// Compares the rights that are needed with those that are held. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    /// What the instance needs, beyond what every instance does.
    wanted: Arc<watch::Sender<Rights>>,
    is_unlimited: Arc<AtomicBool>,
    probe: Probe,
}

impl Monitor {
    /// What `/readyz` answers. It holds the list of missing rights, as a sentence.
    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    /// The rights are not even worked out for an operator that may do anything.
    pub(crate) fn want(&self, rights: impl FnOnce() -> Rights) {
        let rights = if self.is_unlimited.load(Relaxed) { Rights::default() } else { rights() };
        crate::messages::update(&self.wanted, |wanted| *wanted = rights);
    }

    /// With cluster-admin this makes one request, and another only after the API server has refused one.
    pub async fn run(&self, cluster: &Cluster, namespace: &str, has_lease: bool) -> Infallible {
        let mut changes = self.wanted.subscribe();
        loop {
            let to_start = || needs::to_start(has_lease);
            let needed = || to_start().and(needs::of_operator()).and(changes.borrow_and_update().clone());
            let review = find_missing(cluster, namespace, needed).await;
            let pause = match &review {
                Ok(None) => Duration::MAX,
                Ok(Some(missing)) if missing.is_empty() => WHILE_LIMITED,
                _ => WHILE_MISSING,
            };
            self.is_unlimited.store(matches!(review, Ok(None)), Relaxed);
            if let Ok(missing) = review.map(Option::unwrap_or_default) {
                let message = (!missing.is_empty()).then(|| describe(&missing));
                if self.probe.set(message.clone())
                    && let Some(message) = &message
                {
                    tracing::error!("{message}");
                }
                if let Some(message) = message.filter(|_| !to_start().0.is_disjoint(&missing.0)) {
                    // The log has said it all, and this is tried again with the next review.
                    let _ = write_status(cluster, namespace, &message).await;
                }
            }
            let refused = async {
                tokio::time::sleep(AFTER_REFUSAL).await;
                cluster.refused().await;
            };
            tokio::select! {
                _ = changes.changed(), if pause != Duration::MAX => {}
                () = refused, if pause != WHILE_MISSING => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    }
}

fn describe(missing: &Rights) -> String {
    let list = truncate(&missing.to_string(), 8192);
    format!(
        "The operator lacks these rights: {list}. `flux-operator build rbac -f FILE` prints all that an instance needs"
    )
}

/// `None` if the operator may do anything.
async fn find_missing(
    cluster: &Cluster,
    namespace: &str,
    needed: impl FnOnce() -> Rights,
) -> Result<Option<Rights>, Error> {
    let everywhere = cluster.review("SelfSubjectRulesReview", json!({"namespace": NO_NAMESPACE})).await?;
    let is_listed =
        |right: &Right, review: &Value| items(&review["resourceRules"]).iter().any(|rule| right.is_granted_by(rule));
    // An authorizer that is a webhook, as in managed clusters, cannot list its rules.
    let is_held = async |right: &Right, review: &Value| {
        if is_listed(right, review) || review["incomplete"] != true {
            return Ok::<_, Error>(is_listed(right, review));
        }
        let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
        let namespace = if right.scope == Scope::Namespace { namespace } else { "" };
        let asked = json!({"verb": right.verb, "group": right.group, "resource": resource, "subresource": subresource, "namespace": namespace, "name": right.name});
        Ok(cluster.review("SelfSubjectAccessReview", json!({"resourceAttributes": asked})).await?["allowed"] == true)
    };
    let anything =
        Right { scope: Scope::Cluster, group: "*".into(), resource: "*".into(), verb: "*", name: String::new() };
    if is_held(&anything, &everywhere).await? {
        return Ok(None);
    }
    let (at_home, mut missing) =
        (cluster.review("SelfSubjectRulesReview", json!({"namespace": namespace})).await?, Rights::default());
    for right in needed().0 {
        if !is_held(&right, if right.scope == Scope::Cluster { &everywhere } else { &at_home }).await? {
            missing.0.insert(right);
        }
    }
    Ok(Some(missing))
}

/// Writes what the controller would, if it could start. A controller that does run has written the same already.
async fn write_status(cluster: &Cluster, namespace: &str, message: &str) -> Result<(), Error> {
    let instances = cluster.collection(Resource::of::<FluxInstance>(), namespace);
    let Some(instance) = instances.get(NAME).await? else { return Ok(()) };
    let is_current =
        |own: &Value| own["message"] == message && own["observedGeneration"].as_i64() == instance.generation();
    if instance.condition(CONDITION).is_some_and(is_current) {
        return Ok(());
    }
    let reason = Reason::MissingRights.as_str();
    let mut drafts = Readiness::failed(reason, message, false).conditions();
    drafts.push(ConditionDraft::new(CONDITION, ConditionStatus::False, reason, message));
    let earlier: Vec<Condition> = serde_json::from_value(instance["status"]["conditions"].clone()).unwrap_or_default();
    let mut conditions = condition::stamp(&drafts, &earlier, instance.generation(), jiff::Timestamp::now());
    conditions.extend(
        earlier
            .into_iter()
            .filter(|old| old.kind != condition::STALLED && drafts.iter().all(|new| new.kind != old.kind)),
    );
    let status = json!({"conditions": conditions, "observedGeneration": instance.generation()});
    let patch = json!({"metadata": {"resourceVersion": instance.resource_version()}, "status": status});
    instances.patch_status(NAME, Patch::Merge(patch)).await.map(drop)
}
