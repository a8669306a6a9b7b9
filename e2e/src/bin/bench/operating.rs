//! What it costs to keep an installation as it is.

use std::time::{Duration, Instant};

use flux_operator_e2e::*;

use crate::contender::{Contender, Ring, of_peer, peer};
use crate::figures::{Row, Samples};

const PASSES: usize = 20;
const REPAIRS: usize = 50;
/// For what a pass sets off, such as a report or an event, to end.
const SETTLING: Duration = Duration::from_millis(500);

pub fn idle() -> Vec<Row> {
    let ([memory, cpu, requests, writes, downloads], theirs) = (idle_of(Contender::Ours), of_peer(peer(), idle_of));
    let theirs = |index: usize| theirs.as_ref().map(|theirs| &theirs[index]);
    vec![
        Row::new("Resident memory, idle, UI on, after 20 passes from OCI", memory)
            .at_most(20.0)
            .beside_peer(theirs(0), Some(10.0)),
        Row::new("A pass with nothing to do: CPU", cpu).beside_peer(theirs(1), Some(10.0)),
        Row::new("A pass with nothing to do: requests", requests).at_most(5.0).beside_peer(theirs(2), None),
        Row::new("20 such passes: writes to managed objects", writes).at_most(0.0).beside_peer(theirs(3), None),
        Row::new("20 such passes: downloads", downloads).at_most(0.0).beside_peer(theirs(4), None),
    ]
}

fn idle_of(contender: Contender) -> [Samples; 5] {
    let ring = Ring::new();
    let (lab, operator) = (&ring.lab, ring.start(contender));
    let pass = || {
        lab.reconcile();
        lab.ready();
        std::thread::sleep(SETTLING);
    };
    lab.converge(&ring.spec);
    (0..PASSES).for_each(|_| pass());
    std::thread::sleep(10 * SETTLING);
    let memory = Samples::memory([operator.process.memory("VmRSS")]);

    // The report's lists could not be told from a pass's own.
    lab.disable_report();
    std::thread::sleep(10 * SETTLING);
    let (written, downloaded) = (lab.control_plane.writes("operator").len(), ring.registry.count("GET", "/blobs/"));
    let measure = |_| {
        let (cpu, seen) = (operator.process.cpu_time(), ring.requests().len());
        pass();
        let requests = ring
            .requests()
            .split_off(seen)
            .into_iter()
            .filter(|request| !request.contains("/fluxreports") && !request.contains("/leases"));
        (operator.process.cpu_time() - cpu, requests.count() as f64)
    };
    let (cpu, requests): (Vec<_>, Vec<_>) = (0..PASSES).map(measure).unzip();
    let is_managed = |write: &&String| {
        !["/fluxinstances", "/fluxreports", "/events", "/leases"].iter().any(|own| write.contains(own))
    };
    let writes = lab.control_plane.writes("operator")[written..].iter().filter(is_managed).count();
    [
        memory,
        Samples::times(cpu),
        Samples::new("", requests),
        Samples::count(writes),
        Samples::count(ring.registry.count("GET", "/blobs/") - downloaded),
    ]
}

pub fn drift() -> Vec<Row> {
    let ring = Ring::new();
    let operator = ring.start(Contender::Ours);
    ring.lab.converge(&ring.spec);
    let ours = Samples::times((0..REPAIRS).map(|_| repair(&ring.lab, || {}).unwrap())).at_95th_percentile();
    drop(operator);

    let rendered = crate::starting::render(&ring);
    let deployment =
        rendered.iter().find(|object| object.id().is_deployment() && object.name() == "kustomize-controller").unwrap();
    let apply = || drop(ring.lab.api.try_apply("flux-operator", deployment).unwrap());
    let direct = Samples::times((0..REPAIRS).map(|_| repair(&ring.lab, apply).unwrap())).at_95th_percentile();

    let theirs = of_peer(peer(), |peer| {
        let ring = Ring::new();
        let _operator = ring.start(peer);
        ring.lab.converge(&ring.spec);
        repair(&ring.lab, || {}).map_or("none within 20 s".into(), |took| format!("{took:.1?}"))
    });
    vec![Row::new("Drift to repair, 95th percentile of 50", ours).at_most(1000.0).noting_peer(theirs).beside(
        "a direct apply",
        &direct,
        Some(2.0),
    )]
}

/// From the answer to an edit until a read shows it undone.
pub fn repair(lab: &Lab, mend: impl Fn()) -> Option<Duration> {
    let path = api::deployment("kustomize-controller");
    std::thread::sleep(SETTLING / 2);
    lab.api.patch("kubectl-edit", &path, &json!({"spec": {"replicas": 0}}));
    let started = Instant::now();
    mend();
    while lab.api.must_get(&path)["spec"]["replicas"] != 1 {
        if started.elapsed() > Duration::from_secs(20) {
            return None;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Some(started.elapsed())
}
