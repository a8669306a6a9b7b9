//! A cluster with many Flux objects: reporting on them, and moving them to a shard.

use std::time::{Duration, Instant};

use flux_operator_e2e::*;

use crate::contender::{Contender, Ring, peer};
use crate::figures::{Row, Samples};

const KEY: &str = "sharding.fluxcd.io/key";
pub const PER_NAMESPACE: usize = 20;

struct Figures {
    memory: Samples,
    peer_memory: Option<Samples>,
    /// Time, requests and peak memory.
    moving: [Samples; 3],
}

pub fn many_objects() -> Vec<Row> {
    let (few, many) = (measure(50, None), measure(500, peer()));
    let ([time, requests, memory], base) = (many.moving, "1,000 objects");
    vec![
        Row::new("Peak memory with 10,000 Flux objects, report and metrics on", many.memory)
            .at_most(48.0)
            .beside_peer(many.peer_memory.as_ref(), Some(5.0))
            .beside(base, &few.memory, None),
        Row::new("Moving 10,000 objects in 500 namespaces to a shard: time", time).beside(
            base,
            &few.moving[0],
            Some(10.0),
        ),
        Row::new("That move: requests", requests).beside(base, &few.moving[1], Some(10.0)),
        Row::new("That move: peak memory", memory).at_most(64.0).beside(base, &few.moving[2], Some(10.0)),
    ]
}

fn measure(namespaces: usize, peer: Option<Contender>) -> Figures {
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
    let (memory, peer_memory) = (peak_of(Contender::Ours), peer.map(peak_of));

    let operator = ring.start(Contender::Ours);
    lab.converge(&sharded);
    lab.reconcile();
    let (seen, started) = (ring.requests().len(), Instant::now());
    lab.set_spec(&merged(sharded, &json!({"sharding": {"assignNamespaces": true}})));
    eventually_within(Duration::from_mins(10), "the move", || {
        lab.api
            .must_get(api::INSTANCE)
            .has_condition("NamespacesAssigned", "True")
            .then_some(())
            .filter(|()| is_moved(lab))
    });
    let (took, requests) = (started.elapsed(), ring.requests().len() - seen);
    lab.api.wait_for(api::INSTANCE, |instance| instance["status"]["shards"][1]["objects"] == total);
    operator.metrics();
    Figures {
        memory,
        peer_memory,
        moving: [
            Samples::new("s", [took.as_secs_f64()]),
            Samples::count(requests),
            Samples::memory([operator.process.memory("VmHWM")]),
        ],
    }
}

/// ControlPlane's operator does not say which request a report answers.
fn refresh_report(ring: &Ring, request: &str) {
    let reports = || ring.requests().iter().filter(|request| request.contains("/fluxreports/flux/status")).count();
    ring.lab.api.wait_for(api::REPORT, |_| true);
    let before = reports();
    let annotations = json!({"reconcile.fluxcd.io/requestedAt": request});
    ring.lab.api.patch("test", api::REPORT, &json!({"metadata": {"annotations": annotations}}));
    until("a new report", || reports() > before);
}

/// The last namespace in order is the last to move.
fn is_moved(lab: &Lab) -> bool {
    let last = lab.api.names("/api/v1/namespaces").pop().unwrap();
    lab.api
        .list(&format!("/apis/helm.toolkit.fluxcd.io/v2/namespaces/{last}/helmreleases?labelSelector=!{KEY}"))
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
