//! A cluster with many Flux objects: reporting on them, and moving them to a shard.

use std::time::{Duration, Instant};

use flux_operator_e2e::*;

use crate::contender::{Contender, Ring, of_peer, or_report, peer};
use crate::figures::{Row, Samples};

const KEY: &str = "sharding.fluxcd.io/key";
pub const PER_NAMESPACE: usize = 20;

struct Figures {
    memory: Samples,
    peer_memory: Option<Samples>,
    moving: Move,
    /// The same move by the last release.
    released: Option<Move>,
}

struct Move {
    time: Samples,
    cpu: Samples,
    control_plane_cpu: Samples,
    requests: Samples,
    /// The requests that were answered with 429.
    throttled: Samples,
    memory: Samples,
}

pub fn many_objects() -> Vec<Row> {
    let has_released = std::env::var_os("RELEASED_OPERATOR_BIN").is_some();
    let (few, many) = (measure(50, None, false), measure(500, peer(), has_released));
    let (Move { time, cpu, control_plane_cpu, requests, throttled, memory }, base) = (many.moving, "1,000 objects");
    let beside_released = |released: Move| {
        Row::new("That time, against the last release", time.clone()).beside(
            "the last release",
            &released.time,
            Some(0.5),
        )
    };
    let rows = [
        Some(
            Row::new("Peak memory with 10,000 Flux objects, report and metrics on", many.memory)
                .at_most(48.0)
                .beside_peer(many.peer_memory.as_ref(), Some(10.0))
                .beside(base, &few.memory, None),
        ),
        Some(Row::new("Moving 10,000 objects in 500 namespaces to a shard: time", time.clone()).beside(
            base,
            &few.moving.time,
            Some(10.0),
        )),
        many.released.map(beside_released),
        Some(Row::new("That move: CPU", cpu).beside("the control plane's", &control_plane_cpu, None)),
        Some(Row::new("That move: requests", requests).beside(base, &few.moving.requests, Some(10.0))),
        Some(Row::new("That move: requests answered with 429", throttled).at_most(0.0)),
        Some(Row::new("That move: peak memory", memory).at_most(64.0).beside(base, &few.moving.memory, Some(10.0))),
    ];
    rows.into_iter().flatten().collect()
}

fn measure(namespaces: usize, peer: Option<Contender>, with_released: bool) -> Figures {
    let ring = Ring::new();
    let (lab, total) = (&ring.lab, namespaces * PER_NAMESPACE);
    let sharded = merged(ring.spec.clone(), &json!({"sharding": {"shards": ["blue"]}}));
    let installer = ring.start(Contender::Ours);
    lab.converge(&sharded);
    drop(installer);
    std::thread::scope(|scope| {
        for worker in 0..4 {
            scope.spawn({
                let api = &lab.api;
                move || (worker..namespaces).step_by(4).for_each(|index| populate(api, &format!("team-{index}")))
            });
        }
    });
    let peak_of = |contender| {
        let operator = ring.start(contender);
        lab.reconcile();
        for round in 0..3 {
            refresh_report(&ring, &format!("{round} {}", operator.process.id()));
            until("every object's series", || operator.metrics().matches("\nflux_resource_info{").count() >= total);
        }
        Samples::memory([operator.process.memory("VmHWM")])
    };
    let (memory, peer_memory) = (peak_of(Contender::Ours), of_peer(peer, peak_of));
    let moving = move_all(&ring, &lab.operator(), &sharded, total);
    let released = with_released.then(|| {
        let restorer = lab.operator();
        lab.converge(&sharded);
        eventually_within(Duration::from_mins(10), "the move back", || {
            lab.api
                .must_get(api::INSTANCE)
                .condition("NamespacesAssigned")
                .is_none()
                .then_some(())
                .filter(|()| none_is_left(lab, KEY))
        });
        drop(restorer);
        or_report("The last release", || move_all(&ring, &lab.released_operator(), &sharded, total))
    });
    Figures { memory, peer_memory, moving, released: released.flatten() }
}

fn move_all(ring: &Ring, operator: &operator::Operator, sharded: &Value, total: usize) -> Move {
    let lab = &ring.lab;
    lab.converge(sharded);
    lab.reconcile();
    let throttled =
        || lab.control_plane.audited("operator").iter().filter(|entry| entry["responseStatus"]["code"] == 429).count();
    let (seen, throttled_before) = (ring.requests().len(), throttled());
    let profile = ring.profile(operator, || {
        lab.set_spec(&merged(sharded.clone(), &json!({"sharding": {"assignNamespaces": true}})));
        eventually_within(Duration::from_mins(10), "the move", || {
            let is_assigned = lab.api.must_get(api::INSTANCE).has_condition("NamespacesAssigned", "True");
            (is_assigned && none_is_left(lab, &format!("!{KEY}"))).then_some(())
        });
    });
    let [time, cpu, control_plane_cpu] = profile.map(|time| Samples::new("s", [time.as_secs_f64()]));
    let requests = ring.requests().len() - seen;
    lab.api.wait_for(api::INSTANCE, |instance| instance["status"]["shards"][1]["objects"] == total);
    operator.metrics();
    Move {
        time,
        cpu,
        control_plane_cpu,
        requests: Samples::count(requests),
        throttled: Samples::count(throttled() - throttled_before),
        memory: Samples::memory([operator.process.memory("VmHWM")]),
    }
}

/// ControlPlane's operator does not say which request a report answers.
fn refresh_report(ring: &Ring, request: &str) {
    let reports = || ring.requests().iter().filter(|request| request.contains("/fluxreports/flux/status")).count();
    ring.lab.api.wait_for(api::REPORT, |_| true);
    let before = reports();
    // It can miss a request that comes as it starts, so the request is repeated.
    let started = Instant::now();
    until("a new report", || {
        let annotations =
            json!({"reconcile.fluxcd.io/requestedAt": format!("{request} {}", started.elapsed().as_secs() / 15)});
        ring.lab.api.patch("test", api::REPORT, &json!({"metadata": {"annotations": annotations}}));
        reports() > before
    });
}

/// Whether no release has this label in the last namespace, which is the last to move.
fn none_is_left(lab: &Lab, selector: &str) -> bool {
    let last = lab.api.names("/api/v1/namespaces").pop().unwrap();
    lab.api
        .list(&format!("/apis/helm.toolkit.fluxcd.io/v2/namespaces/{last}/helmreleases?labelSelector={selector}"))
        .is_empty()
}

/// Five applications, each with four objects that are ready.
pub fn populate(api: &api::Api, namespace: &str) {
    api.apply(
        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": {KEY: "blue"}}}),
    );
    for name in (0..PER_NAMESPACE / 4).map(|index| format!("app-{index}")) {
        for kind in ["GitRepository", "HelmChart", "Kustomization", "HelmRelease"] {
            let object = api.apply(&mini::flux_object(kind, namespace, &name));
            let message = format!("Applied revision: main@sha1:{}", "0123456789".repeat(4));
            let ready = json!({"type": "Ready", "status": "True", "reason": "Succeeded", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"});
            api.patch(
                "controller",
                &format!("{}/status", api::path_of(&object)),
                &json!({"status": {"observedGeneration": 1, "conditions": [ready]}}),
            );
        }
    }
}
