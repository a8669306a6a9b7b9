//! The operator is killed in the middle of its work.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use flux_operator_e2e::proxy::{Fault, Proxy};

use super::*;

#[test]
fn killed_at_any_write_it_loses_and_leaks_nothing() {
    let lab = Lab::new();
    let proxy = Proxy::start(lab.api.clone());
    let start = || lab.operator_as("operator", &proxy.url(), &["--enable-leader-election=false"]);
    let (mut operator, mut random) = (Some(start()), fastrand::Rng::with_seed(17));
    let path = api::path_of(&manifest("apps", &json!({})));
    for round in 0..3 {
        let mut kept = None;
        // Each change is replaced by the next while no operator runs, so only the stored inventory tells what was made.
        let phases: [(&[&str], &[&str]); 3] =
            [(&["a", "b", "c", "x", "y"], &["a", "b", "c", "d"]), (&["a", "z"], &["a", "e"]), (&[], &[])];
        for (phase, (interrupted, last)) in phases.into_iter().enumerate() {
            let (writes, fatal) = (Arc::new(AtomicUsize::new(0)), random.usize(1..=[7, 5, 3][phase]));
            let (counter, fault) = (writes.clone(), if random.bool() { Fault::Hang } else { Fault::HangAfter });
            proxy.inject(move |request| {
                let is_write = request.method != "GET"
                    && ["dryRun", "/events", "/fluxreports"].iter().all(|part| !request.path.contains(part));
                (is_write && counter.fetch_add(1, SeqCst) + 1 >= fatal).then_some(fault)
            });
            if last.is_empty() {
                lab.api.delete(&path)
            } else {
                drop(Set::new(&lab, "apps", &named(interrupted)))
            }
            until("the fatal write", || writes.load(SeqCst) >= fatal);
            drop(operator.take());
            proxy.inject(|_| None);
            let set = (!last.is_empty()).then(|| Set::new(&lab, "apps", &named(last)));
            operator = Some(start());
            match set {
                Some(set) => assert_eq!(inventory(&set.ready()).len(), last.len()),
                None => lab.api.wait_gone(&path),
            }
            assert_eq!(made(&lab), last, "round {round}, phase {phase}, write {fatal}, {fault:?}");
            let uid = lab.api.get(&config_map_path("a")).map(|live| live.uid().to_owned());
            assert!(uid.is_none() || *kept.get_or_insert(uid.clone()) == uid);
        }
    }
}
