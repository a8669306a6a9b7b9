//! From an instance to objects, and to a Flux that is ready.

use flux_operator_e2e::process::{command, output, run};
use flux_operator_e2e::registry::Registry;
use flux_operator_e2e::*;
use flux_operator_manifest::yaml::{self, Dialect};

use crate::contender::{Contender, Ring, of_peer, peer, publish};
use crate::figures::{Row, Samples, timed};

pub fn render(ring: &Ring) -> Vec<Object> {
    let printed = output(
        ring.lab.tool(operator::binary()).args(["build", "instance", "-f", "-"]),
        &Lab::manifest(&ring.spec).to_string(),
    );
    yaml::parse_objects(&printed.unwrap(), Dialect::Kubectl).unwrap()
}

pub fn build() -> Vec<Row> {
    let (home, registry) = (tempfile::tempdir().unwrap(), Registry::start());
    let (home, file) = (home.path(), home.path().join("flux.json"));
    let spec = publish(&registry, &home.join("storage"));
    let direct =
        json!({"distribution": {"artifact": format!("oci://{}/flux:latest", registry.direct), "insecure": null}});
    std::fs::write(&file, Lab::manifest(&merged(spec, &direct)).to_string()).unwrap();
    let build = |program| timed(|| drop(run(command(program, home).args(["build", "instance", "-f"]).arg(&file))));
    let peer = std::env::var_os("PEER_CLI_BIN");
    // They take turns, because a machine's speed drifts.
    let round = |_| {
        let export = timed(|| drop(run(command("flux", home).args(["install", "--export"]))));
        (build(operator::binary()), peer.as_ref().map(|peer| build(peer.into())), export)
    };
    let (ours, theirs, export): (Vec<_>, Vec<_>, Vec<_>) = (0..21).map(round).collect();
    let (ours, export) = (Samples::times(ours), Samples::times(export));
    let theirs = Option::<Vec<_>>::from_iter(theirs).map(Samples::times);
    // The export pulls nothing, so it is the judge only where there is no other.
    let factor = theirs.is_none().then_some(0.2);
    vec![Row::new("`build instance` from OCI, whole process", ours).beside_peer(theirs.as_ref(), Some(10.0)).beside(
        "`flux install --export`",
        &export,
        factor,
    )]
}

pub fn ready() -> Vec<Row> {
    const RUNS: usize = 5;
    let of = |contender| {
        let runs = [(); RUNS].map(|()| {
            let ring = Ring::new();
            let operator = ring.start(contender);
            ring.lab.api.wait_for(api::REPORT, |_| true);
            ring.profile(&operator, || drop(ring.lab.converge(&ring.spec)))
        });
        [0, 1, 2].map(|index| Samples::times(runs.map(|run| run[index])))
    };
    let by_kubectl = Samples::times((0..RUNS).map(|_| {
        let ring = Ring::new();
        std::fs::write(ring.lab.path("flux.yaml"), yaml::print_all(&render(&ring)).unwrap()).unwrap();
        timed(|| {
            ring.lab.kubectl("apply --server-side --force-conflicts -f flux.yaml");
            ring.lab.kubectl("wait deployment --all --for=condition=Available");
        })
    }));
    let ([time, cpu, control_plane_cpu], theirs) = (of(Contender::Ours), of_peer(peer(), of));
    let theirs = |index: usize| theirs.as_ref().map(|theirs| &theirs[index]);
    vec![
        Row::new("Instance created to Ready, pods ready at once", time).beside_peer(theirs(0), Some(3.0)).beside(
            "`kubectl apply` and `wait`",
            &by_kubectl,
            Some(1.5),
        ),
        Row::new("That install: CPU", cpu).beside_peer(theirs(1), None).beside(
            "the control plane's",
            &control_plane_cpu,
            None,
        ),
    ]
}

pub fn shards() -> Vec<Row> {
    let with = |count: usize| {
        let once = |_| {
            let ring = Ring::new();
            let operator = ring.start(Contender::Ours);
            let sharding = json!({"sharding": {"shards": Vec::from_iter((0..count).map(|index| format!("s{index}")))}});
            (timed(|| drop(ring.lab.converge(&merged(ring.spec.clone(), &sharding)))), operator.process.memory("VmHWM"))
        };
        let (times, peaks): (Vec<_>, Vec<_>) = (0..3).map(once).unzip();
        (Samples::times(times), Samples::memory(peaks))
    };
    let (few, many) = (with(5), with(50));
    vec![
        Row::new("50 shards: time to Ready", many.0).beside("5 shards", &few.0, Some(10.0)),
        Row::new("50 shards: peak memory", many.1).beside("5 shards", &few.1, Some(10.0)),
    ]
}

pub fn patches() -> Vec<Row> {
    let home = tempfile::tempdir().unwrap();
    let distribution = home.path().join("storage");
    real_flux(home.path(), &distribution);
    let [few, many] =
        [50, 500].map(|count| Samples::times((0..5).map(|_| limits::time_of_patches(count, &distribution))));
    vec![Row::new("`build instance` with 500 merge patches", many).beside("50 patches", &few, Some(10.0))]
}
