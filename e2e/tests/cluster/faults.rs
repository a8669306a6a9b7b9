//! One life of an installation, lived again and again under faults. Each stage must end in the
//! objects that it ends in without them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flux_operator_e2e::api::{INSTANCE, ROOT};
use flux_operator_e2e::http::Request;
use flux_operator_e2e::operator::Operator;
use flux_operator_e2e::proxy::{Fault, Proxy};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Install,
    Upgrade,
    Prune,
    Uninstall,
}

const STAGES: [Stage; 4] = [Stage::Install, Stage::Upgrade, Stage::Prune, Stage::Uninstall];

struct Life {
    operator: Option<Operator>,
    proxy: Proxy,
    lab: Lab,
    releases: Vec<Object>,
    /// For each stage without faults: the objects that it ends in, and the writes that it takes.
    reference: Vec<(BTreeMap<String, Value>, usize)>,
}

fn is_write(request: &Request) -> bool {
    request.method != "GET" && !["dryRun", "/events", "/fluxreports"].iter().any(|part| request.path.contains(part))
}

impl Life {
    fn new() -> Self {
        let lab = Lab::with_mini_flux();
        let mut life = Self {
            operator: None,
            proxy: Proxy::start(lab.api.clone()),
            lab,
            releases: Vec::new(),
            reference: Vec::new(),
        };
        life.restart_operator();
        for stage in STAGES {
            let writes = Arc::new(AtomicUsize::new(0));
            let counter = writes.clone();
            life.proxy.inject(move |request| {
                counter.fetch_add(usize::from(is_write(request)), SeqCst);
                None
            });
            life.begin(stage);
            until(&format!("{stage:?}"), || life.has_ended(stage));
            life.reference.push((life.lab.content(), writes.load(SeqCst)));
            life.check(stage);
        }
        life
    }

    fn restart_operator(&mut self) {
        self.operator = None;
        self.operator = Some(self.lab.operator_as(
            "operator",
            &self.proxy.url(),
            &["--enable-leader-election=false", "--kube-api-timeout=2s"],
        ));
    }

    fn begin(&mut self, stage: Stage) {
        let lab = &self.lab;
        let with_release = |release| merged(with_sync(), &version(release));
        match stage {
            Stage::Install => lab.set_spec(&with_release("2.7.0")),
            Stage::Upgrade => {
                self.releases =
                    ["a", "b", "c"].map(|name| lab.api.apply(&mini::helm_release("v2beta1", "default", name))).into();
                lab.set_spec(&with_release("2.9.0"));
            }
            Stage::Prune => {
                lab.api.set_finalizers(ROOT, &["example.com/hold"]);
                lab.set_spec(&merged(
                    version("2.9.0"),
                    &json!({"components": ["source-controller", "kustomize-controller"]}),
                ));
            }
            Stage::Uninstall => lab.api.delete(INSTANCE),
        }
    }

    fn has_ended(&self, stage: Stage) -> bool {
        let Some(instance) = self.lab.api.get(INSTANCE) else { return stage == Stage::Uninstall };
        let is_ready = instance["status"]["observedGeneration"].as_i64() == instance.generation()
            && ["Ready", "ControllersReady"].iter().all(|kind| instance.has_condition(kind, "True"));
        is_ready && stage != Stage::Uninstall && !self.lab.managed().values().any(Object::is_terminating)
    }

    fn check(&self, stage: Stage) {
        let (lab, (expected, _)) = (&self.lab, &self.reference[stage as usize]);
        let found = lab.content();
        let differing: BTreeSet<&String> =
            found.keys().chain(expected.keys()).filter(|name| found.get(*name) != expected.get(*name)).collect();
        assert!(differing.is_empty(), "after {stage:?}: {differing:?}");
        if matches!(stage, Stage::Upgrade | Stage::Prune) {
            assert_eq!(api_versions(lab, mini::HELM_RELEASES).1, ["v2"]);
            for old in &self.releases {
                let new = lab.api.apply(&mini::helm_release("v2", "default", old.name()));
                assert_eq!((new.uid(), &new["spec"], new.is_terminating()), (old.uid(), &old["spec"], false));
            }
        }
        if stage == Stage::Prune {
            let root = lab.api.must_get(ROOT);
            assert!(root.is_terminating() && root["spec"]["prune"] == false);
            lab.api.set_finalizers(ROOT, &[]);
        }
        match lab.api.get(INSTANCE) {
            // The namespace, and with a sync its two objects, are in the inventory too.
            Some(instance) => assert_eq!(
                items(&instance["status"]["inventory"]["entries"]).len(),
                found.len() + if stage == Stage::Prune { 1 } else { 3 }
            ),
            None => assert!(found.is_empty() && lab.api.list(api::PODS).is_empty()),
        }
    }
}

#[test]
fn killed_at_fifty_points_it_loses_and_leaks_nothing() {
    let (mut life, mut random) = (Life::new(), fastrand::Rng::with_seed(1));
    let mut kills = [0; 4];
    while kills.iter().sum::<usize>() < 50 || kills.iter().any(|count| *count < 8) {
        for stage in STAGES {
            let is_struck = Arc::new(AtomicBool::new(false));
            // Freezes the operator at a write, which lands or does not, and at all that follow.
            let mut aim = |life: &Life, within: usize| {
                let (mut writes_left, is_struck) = (random.usize(..within), is_struck.clone());
                let strike = if random.bool() { Fault::Hang } else { Fault::HangAfter };
                is_struck.store(false, SeqCst);
                life.proxy.inject(move |request| match writes_left {
                    _ if is_struck.load(SeqCst) => Some(Fault::Hang),
                    _ if !is_write(request) => None,
                    0 => {
                        is_struck.store(true, SeqCst);
                        Some(strike)
                    }
                    _ => {
                        writes_left -= 1;
                        None
                    }
                });
            };
            let writes = life.reference[stage as usize].1;
            aim(&life, writes);
            life.begin(stage);
            let mut strikes = 0;
            until(&format!("{stage:?}"), || {
                let has_ended = life.has_ended(stage);
                if is_struck.load(SeqCst) {
                    life.operator = None;
                    strikes += 1;
                    // A new process first applies every object again.
                    aim(&life, if strikes < 3 { writes + 16 } else { usize::MAX });
                    life.restart_operator();
                }
                has_ended
            });
            kills[stage as usize] += strikes;
            life.check(stage);
        }
    }
    println!("kills during install, upgrade, prune and uninstall: {kills:?}");
}

#[test]
fn a_failing_api_server_changes_no_outcome() {
    let mut life = Life::new();
    let injected = Arc::new(Mutex::new(BTreeMap::new()));
    for (seed, restart_during) in [(1, [Stage::Install, Stage::Prune]), (2, [Stage::Upgrade, Stage::Uninstall])] {
        let (mut random, seen) = (fastrand::Rng::with_seed(seed), injected.clone());
        life.proxy.inject(move |request| {
            let fault = match random.u32(..100) {
                0..5 => Fault::Refuse(429),
                5..10 => Fault::Refuse(500),
                10..13 => Fault::Misreport(500),
                13..17 if is_write(request) => Fault::Refuse(409),
                17 => Fault::Hang,
                18 if is_write(request) => Fault::HangAfter,
                _ if request.path.contains("watch=true") => Fault::Delay(Duration::from_millis(200)),
                _ => return None,
            };
            *seen.lock().unwrap().entry(fault).or_insert(0) += 1;
            Some(fault)
        });
        life.restart_operator();
        for stage in STAGES {
            // The count comes first, because a short stage can be over before the audit log has been read.
            let writes = |life: &Life| life.lab.control_plane.writes("operator").len();
            let before = writes(&life);
            life.begin(stage);
            if restart_during.contains(&stage) {
                until("the stage to be under way", || writes(&life) > before + 3);
                life.lab.control_plane.restart_api_server();
            }
            until(&format!("{stage:?}"), || life.has_ended(stage));
            life.check(stage);
        }
        assert!(life.operator.as_mut().unwrap().process.exited().is_none());
    }
    println!("injected: {:?}", injected.lock().unwrap());
    assert!(injected.lock().unwrap().len() >= 6);
}
