//! What the cache and the background tasks know after an apply. Nothing here makes a request.

use flux_operator_api::keys::CRD_AHEAD;
use flux_operator_apply::{Migrator, admission, crd};
use flux_operator_cluster::Resource;
use flux_operator_flux::Kind;
use flux_operator_health as health;
use flux_operator_manifest::ObjectId;
use flux_operator_runtime::controller::Now;

use super::context::Context;
use super::delivery::is_delivered_by_flux;
use super::local::LocalState;
use super::observed::{Contest, Observed};

pub fn observe(context: &Context, local: &LocalState, now: Now) -> Observed {
    let findings = context.findings.borrow().clone();
    let Some(stored) = &local.stored else { return Observed { findings, ..Observed::default() } };
    let (applier, view) = (&local.engine.applier, local.engine.applier.view());
    let (pods, crds) = (view.all(&Resource::pods()), view.all(&Resource::crds()));
    let health_of = |id: &ObjectId| Some((id.clone(), health::of_deployment(&*view.get(id)?, &pods)));
    // Beside the host network the rollout does not wait for shards, but a migration must.
    let has_old_pods = |id| {
        view.get(id).is_some_and(|one| {
            one["status"]["replicas"].as_i64() > one["status"]["updatedReplicas"].as_i64().max(Some(0))
        })
    };
    let served = crds
        .iter()
        .filter(|crd| crd::is_established(crd) && !crd.is_terminating())
        .map(|crd| Resource::defined_by(crd));
    let is_root_written =
        stored.root.objects().all(|object| applier.is_settled(&stored.state.root.moving.guarded(object)));
    Observed {
        deployments: stored.deployments().filter_map(health_of).collect(),
        has_listed_pods: view.has_listed(&Resource::pods()),
        may_have_old_pods: !view.is_complete()
            || pods.iter().any(|pod| pod.is_terminating() && !health::is_past_its_end(pod, now.timestamp))
            || (stored.state.placement().is_some() && stored.shard_deployments().any(has_old_pods)),
        volume: local.failover.volume.as_ref().map(|decision| decision.state),
        bridged_crds: Migrator::bridged(applier, &stored.objects).iter().map(|crd| crd.id.name.clone()).collect(),
        shardable_kinds: view
            .has_listed(&Resource::crds())
            .then(|| served.filter(|kind| Kind::shard_order(&kind.group, &kind.kind).is_some()).collect()),
        crds_ahead: crds
            .iter()
            .filter(|crd| crd.annotation(CRD_AHEAD).is_some())
            .filter_map(|crd| crd::release(crd))
            .max(),
        root: stored.root.cached(view),
        written_root: is_root_written.then(|| stored.root.clone()),
        root_move: local.engine.root_guard.decision().cloned(),
        has_config_map_from_flux: local
            .environment
            .all(&Resource::config_maps())
            .iter()
            .any(|config_map| is_delivered_by_flux(config_map)),
        kept: local.engine.retained.kept.clone(),
        contests: applier
            .contests(now.instant)
            .map(|(id, managers, next_look)| Contest { id: id.clone(), managers: managers.into(), next_look })
            .collect(),
        altered: applier.altered().map(|(id, change)| admission::describe(id, change)).collect(),
        reassigned: context.take_reassignments(),
        ready_shards: context.assignment.borrow().as_ref().map(|config| config.ready.clone()).unwrap_or_default(),
        findings,
    }
}
