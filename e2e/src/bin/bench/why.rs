//! `why -A` over many Flux objects that are ready, beside `flux get all -A`.

use std::ffi::OsStr;
use std::time::Instant;

use flux_operator_e2e::*;

use crate::figures::{Row, Samples};
use crate::scale::{PER_NAMESPACE, populate};

const RUNS: usize = 5;
/// Runs a program, and adds its peak memory in kB to what it prints.
const WITH_PEAK: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";

struct Figures {
    time: Samples,
    flux_time: Samples,
    memory: Samples,
}

pub fn many_objects() -> Vec<Row> {
    let lab = Lab::with_real_flux();
    let installer = lab.operator();
    lab.converge(&json!({}));
    drop(installer);
    let (few, many) = (measure(&lab, 0..50), measure(&lab, 50..500));
    let (flux, base) = ("`flux get all -A`", "1,000 objects");
    vec![
        Row::new("`why -A` over 1,000 objects: time", few.time.clone()).beside(flux, &few.flux_time, Some(1.0)),
        Row::new("`why -A` over 10,000 objects: time", many.time.clone()).beside(flux, &many.flux_time, Some(1.0)),
        Row::new("That time: growth", many.time).beside(base, &few.time, Some(10.0)),
        Row::new("That run: peak memory", many.memory).at_most(100.0).beside(base, &few.memory, Some(10.0)),
    ]
}

/// Adds these namespaces to those that there are.
fn measure(lab: &Lab, namespaces: std::ops::Range<usize>) -> Figures {
    std::thread::scope(|scope| {
        for worker in 0..4 {
            let (api, own) = (&lab.api, namespaces.clone().skip(worker).step_by(4));
            scope.spawn(move || own.for_each(|index| populate(api, &format!("team-{index}"))));
        }
    });
    let time = |program: &OsStr, arguments: &[&str]| {
        let started = Instant::now();
        process::run(lab.tool(program).args(arguments));
        started.elapsed()
    };
    let ours = operator::binary();
    let turn = |_| (time(ours.as_ref(), &["why", "-A"]), time("flux".as_ref(), &["get", "all", "-A"]));
    let (times, flux_times): (Vec<_>, Vec<_>) = (0..RUNS).map(turn).unzip();
    let printed = process::run(lab.tool("python3").args(["-c", WITH_PEAK]).arg(&ours).args(["why", "-A"]));
    // The instance counts too.
    assert_mentions(&printed, &[&format!("No finding in {} ", namespaces.end * PER_NAMESPACE + 1)]);
    let memory = Samples::memory([printed.lines().last().unwrap().parse().unwrap()]);
    Figures { time: Samples::times(times), flux_time: Samples::times(flux_times), memory }
}
