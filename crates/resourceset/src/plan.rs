//! The dry run of a set's objects, and which of them can change only by being replaced.

use flux_operator_api::keys;
use flux_operator_apply::{Desired, DesiredSet, Error, Planner, Policy, Step};
use flux_operator_cluster::Cluster;
use flux_operator_flux::kustomization::has_mark;
use flux_operator_manifest::{Object, ObjectId, tree};

/// How the API server's validation words it.
const IMMUTABLE: [&str; 5] =
    ["immutable", "may not change", "cannot change", "updates to statefulset spec", "are forbidden"];

pub struct Plan {
    pub steps: Vec<Step>,
    pub replaced: Vec<ObjectId>,
}

pub fn planner(cluster: Cluster, set: &Object, override_managers: &[String]) -> Planner {
    let mut policy = Policy::default();
    policy.owner_labels =
        [(keys::SET_NAME.into(), set.name().into()), (keys::SET_NAMESPACE.into(), set.namespace().into())].into();
    policy.installers = &[
        "helm",
        "kustomize-controller",
        "before-first-apply",
        "kubectl",
        "kubectl-client-side-apply",
        "kubectl-create",
        "kubectl-last-applied",
    ];
    let mut planner = Planner::with_policy(cluster, policy);
    planner.override_managers = override_managers.into();
    planner
}

/// Whether the set or the wanted object lets the object be replaced. The live one may too.
pub fn is_forced(set: &Object, desired: &Desired) -> bool {
    has_mark(set, keys::FORCE, "enabled")
        || (desired.json.contains(keys::FORCE) && has_mark(&desired.object(), keys::FORCE, "enabled"))
}

/// Dry-runs the objects that `is_open` picks. It fails unless each is accepted, or may be replaced by one that would be.
pub async fn plan(
    planner: &Planner,
    objects: &DesiredSet,
    is_open: impl Fn(&Desired) -> bool,
    may_replace: impl Fn(&Desired) -> bool,
) -> Result<Plan, Error> {
    let refusal = match planner.plan(objects, &is_open).await {
        Ok(steps) => return Ok(Plan { steps, replaced: Vec::new() }),
        Err(refusal) => refusal,
    };
    if !is_about_immutable_field(&refusal) {
        return Err(refusal);
    }
    let mut replaced = Vec::new();
    for desired in objects.iter() {
        if is_open(desired)
            && may_replace(desired)
            && planner
                .plan(objects, |one| one.id == desired.id)
                .await
                .is_err_and(|refusal| is_about_immutable_field(&refusal))
            && check_replacement(planner, objects, desired).await.map_err(Error::on(&desired.id))?
        {
            replaced.push(desired.id.clone());
        }
    }
    Ok(Plan {
        steps: planner.plan(objects, |desired| is_open(desired) && !replaced.contains(&desired.id)).await?,
        replaced,
    })
}

fn is_about_immutable_field(refusal: &Error) -> bool {
    let message = refusal.cause.to_string();
    matches!(&refusal.cause, flux_operator_apply::Cause::Cluster(error) if error.has_code(422))
        && IMMUTABLE.iter().any(|words| message.contains(words))
        && !message.contains("denied")
}

/// Fails unless the new object would be accepted. Returns false if that cannot be known, or the old one is protected.
async fn check_replacement(
    planner: &Planner,
    objects: &DesiredSet,
    desired: &Desired,
) -> Result<bool, flux_operator_cluster::Error> {
    let resource = objects.resource_of(&planner.cluster, desired).await?;
    let (collection, mut new) =
        (planner.cluster.collection(resource, &desired.id.namespace).dry_run(), desired.object());
    let old = collection.get(&desired.id.name).await?.unwrap_or_default();
    if desired.id.is("", "Service") {
        forget_allocations(&mut new, &old);
        // A dry run does not say whether an address is free.
        if [&new["spec"]["clusterIP"], &new["spec"]["clusterIPs"][0]]
            .iter()
            .any(|own| !["", "None"].contains(&tree::text(own)))
        {
            return Ok(false);
        }
    }
    // The API server validates and admits a new object before it finds that the name is taken.
    match collection.create(&new).await {
        Err(error) if !error.is_conflict() => Err(error),
        _ => Ok(!crate::prune::is_protected(&old)),
    }
}

/// Leaves out the addresses and the ports that the old Service holds until it is deleted.
fn forget_allocations(new: &mut Object, old: &Object) {
    let held = ["clusterIP", "clusterIPs", "healthCheckNodePort"];
    tree::map_at(new, &["spec"])
        .retain(|key, value| !held.contains(&key.as_str()) || old["spec"][key] != *value || value == "None");
    for port in tree::items_mut(new, "/spec/ports") {
        if tree::items(&old["spec"]["ports"]).iter().any(|taken| taken["nodePort"] == port["nodePort"]) {
            tree::remove(port, "", "nodePort");
        }
    }
}
