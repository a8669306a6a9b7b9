//! Many ResourceSets, and `build rset`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flux_operator_e2e::process::{command, run};
use flux_operator_e2e::*;

use crate::contender::{Contender, of_peer, peer};
use crate::figures::{Row, Samples, timed};

const SETS: &str = "/apis/fluxcd.controlplane.io/v1/namespaces/default/resourcesets";
const OBJECTS: usize = 10;
/// That of both operators.
const CONCURRENCY: usize = 10;

fn object(name: &str, index: usize) -> Value {
    let metadata = json!({"name": format!("{name}-{index}"), "namespace": "default", "labels": {"app": name}});
    match index % 2 {
        0 => {
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"name": name, "size": "large"}})
        }
        _ => json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
    }
}

fn set(name: &str, inputs: &[String]) -> Value {
    let inputs = Value::from_iter(inputs.iter().map(|name| json!({"name": name})));
    let spec = json!({"inputs": inputs, "resources": Value::from_iter((0..OBJECTS).map(|index| object("<< inputs.name >>", index)))});
    json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

fn in_parallel(count: usize, work: impl Fn(String) + Sync) {
    let next = AtomicUsize::new(0);
    let take = || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|index| *index < count);
    std::thread::scope(|scope| {
        (0..CONCURRENCY).for_each(|_| drop(scope.spawn(|| take().for_each(|index| work(format!("set-{index}"))))))
    });
}

/// Asks for one set at a time, because a list of all of them would load the API server.
fn await_all(lab: &Lab, count: usize, request: Option<&str>) {
    let is_done = |set: &Object| {
        set.has_condition("Ready", "True") && set["status"]["lastHandledReconcileAt"].as_str() == request
    };
    for index in (0..count).rev() {
        eventually_within(Duration::from_mins(10), "a set", || {
            lab.api.get(&format!("{SETS}/set-{index}")).filter(is_done)
        });
    }
}

/// The time to Ready, the CPU and the requests for objects of a pass with nothing to do, and the peak memory.
fn measure(contender: Contender, count: usize) -> [Samples; 4] {
    let lab = Lab::new();
    let (api, operator) = (&lab.api, if contender == Contender::Ours { lab.operator() } else { lab.peer() });
    api.wait_for(api::REPORT, |_| true);
    let began = Instant::now();
    in_parallel(count, |name| drop(api.apply(&set(&name, std::slice::from_ref(&name)))));
    await_all(&lab, count, None);
    let took = began.elapsed();
    std::thread::sleep(Duration::from_secs(5));

    let (cpu, seen) = (operator.process.cpu_time(), lab.control_plane.requests("operator").len());
    let request = json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "again"}}});
    in_parallel(count, |name| drop(api.patch("bench", &format!("{SETS}/{name}"), &request)));
    await_all(&lab, count, Some("again"));
    std::thread::sleep(Duration::from_secs(2));
    let cpu = (operator.process.cpu_time() - cpu) / count as u32;
    let is_for_object = |request: &&String| request.contains("/configmaps/") || request.contains("/serviceaccounts/");
    let requests = lab.control_plane.requests("operator")[seen..].iter().filter(is_for_object).count();
    [
        Samples::new("s", [took.as_secs_f64()]),
        Samples::times([cpu]),
        Samples::count(requests),
        Samples::memory([operator.process.memory("VmHWM")]),
    ]
}

pub fn many() -> Vec<Row> {
    let direct = {
        let api = &Lab::new().api;
        timed(|| in_parallel(500, |name| (0..OBJECTS).for_each(|index| drop(api.apply(&object(&name, index))))))
    };
    let (few, theirs) = (measure(Contender::Ours, 50), of_peer(peer(), |peer| measure(peer, 500)));
    let ([time, cpu, requests, memory], theirs) =
        (measure(Contender::Ours, 500), |index: usize| theirs.as_ref().map(|all| &all[index]));
    vec![
        Row::new("500 ResourceSets of 10 objects: created to all Ready", time.clone())
            .beside_peer(theirs(0), Some(2.0))
            .beside("a direct apply", &Samples::new("s", [direct.as_secs_f64()]), Some(1.3)),
        Row::new("That time, against a tenth of the sets", time).beside("50 sets", &few[0], Some(10.0)),
        Row::new("A set's pass with nothing to do: CPU", cpu).beside_peer(theirs(1), Some(20.0)),
        Row::new("500 such passes: requests for their objects", requests).at_most(0.0).beside_peer(theirs(2), None),
        Row::new("500 sets: peak memory", memory).beside_peer(theirs(3), Some(4.0)).beside(
            "50 sets",
            &few[3],
            Some(10.0),
        ),
    ]
}

pub fn build() -> Vec<Row> {
    let home = tempfile::tempdir().unwrap();
    let (home, file) = (home.path(), home.path().join("set.json"));
    std::fs::write(&file, set("apps", &Vec::from_iter((0..100).map(|index| format!("app-{index}")))).to_string())
        .unwrap();
    let build = |program| timed(|| drop(run(command(program, home).args(["build", "rset", "-f"]).arg(&file))));
    let peer = std::env::var_os("PEER_CLI_BIN");
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..21).map(|_| (build(operator::binary()), peer.as_ref().map(|peer| build(peer.into())))).unzip();
    let theirs = Option::<Vec<_>>::from_iter(theirs).map(Samples::times);
    vec![
        Row::new("`build rset` with 100 inputs of 10 objects, whole process", Samples::times(ours))
            .beside_peer(theirs.as_ref(), Some(5.0)),
    ]
}
