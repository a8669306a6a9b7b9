//! Seeded random edits, deletions and restarts of the API server, under one operator process.
//! `SOAK_SECONDS` and `SOAK_SEED` change the length and the course.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn random_spec(random: &mut Rng) -> Value {
    let concurrency = format!("--concurrent={}", random.u8(1..50));
    let choices = [
        json!({"sync": with_sync()["sync"]}),
        json!({"components": ["source-controller", "kustomize-controller", "image-reflector-controller"]}),
        json!({"cluster": {"size": random.choice(["small", "medium", "large"])}}),
        json!({"cluster": {"multitenant": true}}),
        json!({"cluster": {"networkPolicy": false}}),
        json!({"commonMetadata": {"labels": {format!("team-{}", random.u8(..3)): "a"}}}),
        json!({"sharding": {"shards": [format!("s{}", random.u8(..3))], "assignNamespaces": random.bool()}}),
        json!({"controllers": {"source-controller": {"env": [{"name": format!("V{}", random.u8(..3)), "value": "a"}]}}}),
        adding_argument("kustomize-controller", &concurrency),
    ];
    choices.iter().filter(|_| random.u8(..3) == 0).fold(json!({"wait": false}), merged)
}

/// Something that a person or an outage does. It may well miss, as its object comes and goes.
fn disturb(lab: &Lab, random: &mut Rng) {
    let account = api::namespaced("v1", "serviceaccounts", "source-controller");
    let controller =
        api::deployment(random.choice(["source-controller", "kustomize-controller", "helm-controller"]).unwrap());
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crd-controller-flux-system";
    let delete = |path: &str| drop(lab.api.send(reqwest::Method::DELETE, path, "", &Value::Null));
    let edit = |path: &str, patch: Value| drop(lab.api.try_patch("kubectl-edit", path, &patch));
    match random.u8(..100) {
        0..25 => drop(lab.api.try_apply("user", &Lab::manifest(&random_spec(random)))),
        25..30 => drop(lab.api.try_apply("user", &Lab::manifest(&version("9.x")))),
        30..45 => delete(&controller),
        45..60 => {
            delete(random.choice([&account, role, api::ROOT, &api::crd("buckets.source.toolkit.fluxcd.io")]).unwrap())
        }
        60..85 => edit(&controller, json!({"spec": {"replicas": random.u8(..3), "minReadySeconds": random.u8(1..9)}})),
        85..98 => edit(role, json!({"rules": []})),
        _ => lab.control_plane.restart_api_server(),
    }
}

/// Resident memory in kB, open files and metric series, at rest on this spec.
fn at_rest(lab: &Lab, operator: &operator::Operator, spec: &Value) -> [usize; 3] {
    lab.converge(spec);
    lab.condition("ControllersReady", "True", "Healthy");
    lab.reconcile();
    lab.refresh_report(&jiff::Timestamp::now().to_string());
    let files = std::fs::read_dir(format!("/proc/{}/fd", operator.process.id())).unwrap().count();
    // A counter gets its series with the first event of its kind, and there are only a few kinds.
    let series = operator.metrics().lines().filter(|line| !line.starts_with('#') && !line.contains("_total{")).count();
    [operator.process.memory("VmRSS") as usize, files, series]
}

#[test]
fn random_trouble_ends_in_what_a_fresh_install_gives() {
    let (lab, mut random) = (Lab::with_real_flux(), Rng::with_seed(setting("SOAK_SEED", 1)));
    let (operator, resting) = (lab.operator(), with_sync());
    let mut rests = Vec::new();
    for _ in 0..6 {
        let end = Instant::now() + Duration::from_secs(setting("SOAK_SECONDS", 12)) / 6;
        while Instant::now() < end {
            disturb(&lab, &mut random);
            std::thread::sleep(Duration::from_millis(random.u64(..1500)));
        }
        rests.push(at_rest(&lab, &operator, &resting));
    }
    let counters = operator.metrics().matches("_total{").count();
    println!("kB, open files and series after each sixth: {rests:?}; counters: {counters}");
    let most = |rests: &[[usize; 3]], index: usize| rests.iter().map(|rest| rest[index]).max().unwrap();
    let (early, late) = rests.split_at(3);
    assert!(
        most(late, 0) <= most(early, 0) * 5 / 4
            && most(late, 1) <= most(early, 1) + 8
            && most(late, 2) <= most(early, 2)
            && counters < 16
    );

    let last = random_spec(&mut random);
    lab.set_spec(&last);
    let fresh = Lab::with_real_flux();
    let _fresh_operator = fresh.operator();
    fresh.converge(&last);
    until("the objects of a fresh install", || lab.content() == fresh.content());
    assert_eq!(lab.ready()["status"]["inventory"], fresh.ready()["status"]["inventory"]);
}
