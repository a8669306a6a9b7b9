//! What a visitor may change, and the record of it.

use flux_operator_api::{GROUP, NAME};
use flux_operator_cluster::{Cluster, Deletion, Error, Patch};
use flux_operator_diagnosis::{Node, is_reconciled, reconciled_kinds};
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain};
use flux_operator_manifest::{Object, ObjectId, digest, tree};
use flux_operator_operations::steer;
use flux_operator_runtime::{Event, Severity};
use jiff::Timestamp;
use serde_json::json;

use crate::app::{MANAGER, Visit};
use crate::hub::WORKLOADS;
use crate::refusal::Refusal;
use crate::viewer::Login;

const EVENT_PREFIX: &str = "event.toolkit.fluxcd.io/";

/// The identity of an object that a path or a form names. Only these kinds have pages and actions.
pub fn identify(kind: &str, namespace: &str, name: &str) -> Result<ObjectId, Refusal> {
    let known =
        reconciled_kinds().chain(WORKLOADS).chain([("", "Pod")]).find(|(_, own)| own.eq_ignore_ascii_case(kind));
    let known = known.filter(|_| is_dns_label(namespace) && is_dns_subdomain(name));
    known
        .map(|(group, kind)| ObjectId::new(group, kind, namespace, name))
        .ok_or_else(|| Refusal::not_found("Check the kind, the namespace and the name."))
}

/// The verbs that an object's kind has.
pub fn verbs(id: &ObjectId) -> &'static [&'static str] {
    match id.kind.as_str() {
        "Alert" | "Provider" => &["suspend", "resume"],
        "ExternalArtifact" => &[],
        "Pod" => &["delete"],
        _ if is_reconciled(id) => &["reconcile", "suspend", "resume"],
        _ => &["restart"],
    }
}

/// Carries an action out, if the user may do that to this very object. Returns what to tell them.
pub async fn perform(visit: &Visit, verb: &str, id: &ObjectId) -> Result<String, Refusal> {
    let (visit, verb, id) = (visit.clone(), verb.to_owned(), id.clone());
    // A task of its own goes on when the visitor hangs up, so no write is left without its record.
    let task = tokio::spawn(async move { carry_out(&visit, &verb, &id).await });
    task.await.map_err(|_| Refusal::unavailable("The action broke off. Check the object before you try again."))?
}

async fn carry_out(visit: &Visit, verb: &str, id: &ObjectId) -> Result<String, Refusal> {
    let login = visit.viewer.user()?;
    let resource = login.cluster.any_version(&id.group, &id.kind).await?.filter(|_| verbs(id).contains(&verb));
    let resource = resource.ok_or_else(|| Refusal::not_found(format!("A {} has no such action.", id.kind)))?;
    if !login.may_now(verb, &resource, &id.namespace, &id.name).await? {
        return Err(Refusal::forbidden(format!(
            "You may not {verb} {id}. Ask an administrator for a role with that verb, such as flux-web-admin."
        )));
    }
    let actor = if visit.config.is_fine_grained { &visit.app.cluster } else { &login.cluster }.writing_as(MANAGER);
    let objects = actor.collection(resource, &id.namespace);
    let object = objects.get(&id.name).await?.ok_or_else(|| Refusal::not_found(format!("{id} no longer exists.")))?;
    let who = &login.recorded_name();
    let done = match verb {
        "delete" => objects.delete(&object, Deletion::SameObject).await.map(|()| "Deleted")?,
        "restart" if id.kind == "CronJob" => run_job(&actor, &object, who).await.map(|()| "Started a job of")?,
        "restart" => {
            let annotations = json!({"kubectl.kubernetes.io/restartedAt": format!("{:.0}", Timestamp::now())});
            objects
                .patch(
                    &id.name,
                    Patch::Merge(json!({"spec": {"template": {"metadata": {"annotations": annotations}}}})),
                )
                .await?;
            "Restarting"
        }
        "reconcile" => {
            let is_forced = ["HelmRelease", "ResourceSetInputProvider"].contains(&&*id.kind);
            steer::reconcile(&actor, id, is_forced).await.map(|_| "Reconciling")?
        }
        "suspend" => steer::suspend_as(&actor, id, who).await.map(|()| "Suspended")?,
        _ => steer::resume(&actor, id).await.map(|_| "Resumed")?,
    };
    audit(visit, login, verb, object).await;
    Ok(format!("{done} {id}"))
}

async fn run_job(actor: &Cluster, cron_job: &Object, who: &str) -> Result<(), Error> {
    let mut job = Object(cron_job["spec"]["jobTemplate"].clone());
    let owner = json!([{"apiVersion": "batch/v1", "kind": "CronJob", "name": cron_job.name(), "uid": cron_job.uid(), "controller": true}]);
    [("apiVersion", "batch/v1"), ("kind", "Job")]
        .into_iter()
        .for_each(|(key, value)| tree::set(&mut job, &[], key, value));
    ["name", "namespace"].into_iter().for_each(|key| drop(tree::remove(&mut job, "/metadata", key)));
    tree::set(&mut job, &["metadata"], "generateName", format!("{}-", cron_job.name()));
    tree::set(&mut job, &["metadata"], "ownerReferences", owner);
    job.set_annotation("cronjob.kubernetes.io/instantiate", "manual");
    job.set_annotation("fluxcd.controlplane.io/createdBy", who);
    actor
        .collection(flux_operator_cluster::Resource::new("batch/v1", "Job", "jobs"), cron_job.namespace())
        .create(&job)
        .await
        .map(drop)
}

/// Every action becomes an event. Those that the configuration lists also go to Flux's alerts.
async fn audit(visit: &Visit, login: &Login, verb: &str, object: Object) {
    let (id, cluster, user) = (object.id(), &visit.app.cluster, &login.user);
    let mut subject = flux_owner(cluster, &object).await.unwrap_or(object);
    // An object's own annotations join the event's, and must not pass for the record's.
    for key in ["action", "username", "groups", "subject"] {
        tree::remove(&mut subject, "/metadata/annotations", &format!("{EVENT_PREFIX}{key}"));
    }
    let mut metadata =
        vec![("action", verb.to_owned()), ("username", user.username.clone()), ("groups", user.groups.join(", "))];
    metadata.extend((subject.id() != id).then(|| ("subject", id.to_string())));
    let token = (
        format!("{}/token", Some(subject.group()).filter(|group| !group.is_empty()).unwrap_or(GROUP)),
        digest::short(Timestamp::now().to_string()),
    );
    let forward_to = match visit.config.audit.iter().any(|listed| listed == "*" || listed == verb) {
        true => {
            let instance =
                cluster.find(&ObjectId::new(GROUP, "FluxInstance", &visit.app.options.namespace, NAME)).await;
            (visit.app.options.alerts)(&instance.ok().flatten().unwrap_or_default())
        }
        false => None,
    };
    let who = login.recorded_name();
    let event = Event {
        severity: Severity::Info,
        reason: "WebAction".into(),
        // Alerts filter on how this ends.
        message: format!("User '{who}' performed action '{verb}' for '{id}' on the web UI"),
        metadata: metadata
            .into_iter()
            .map(|(key, value)| (format!("{EVENT_PREFIX}{key}"), value))
            .chain([token])
            .collect(),
        forward_to,
    };
    visit.app.events().publish(&subject, event);
}

/// The Flux object that has applied a workload, or a pod's workload. It is read for the record, and shown to nobody.
async fn flux_owner(cluster: &Cluster, object: &Object) -> Option<Object> {
    let mut current = Some(object.clone()).filter(|object| !is_reconciled(&object.id()))?;
    // A pod, its ReplicaSet or Job, and then the workload.
    for _ in 0..3 {
        let node = Node::new(current);
        let next = node.labelled_appliers().next().or(node.owner.clone())?;
        current = cluster.find(&next).await.ok()??;
        if is_reconciled(&next) {
            return Some(current);
        }
    }
    None
}
