//! Seeded random edits, deletions, kills and restarts of the API server, with sets, providers and viewers.
//! `SOAK_SECONDS` and `SOAK_SEED` change the length and the course.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use flux_operator_e2e::forges::{Forge, Pull, Repository, TOKEN};
use flux_operator_e2e::web::{self, Ui};

use super::*;

const TEAMS: usize = 3;
const PREVIEWS: &str = "/api/v1/namespaces/default/configmaps";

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

/// A provider of a team's pull requests, and a set that makes a ConfigMap for each.
fn previews(forge: &Forge, team: usize, edition: u8) -> [Value; 2] {
    let name = format!("team-{team}");
    let metadata =
        json!({"name": name, "namespace": "default", "annotations": {"fluxcd.controlplane.io/reconcileEvery": "5s"}});
    let data = json!({"title": "<< inputs.title >>", "edition": edition.to_string()});
    let made = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{name}-<< inputs.id >>"), "namespace": "default"}, "data": data});
    let set = json!({"inputsFrom": [{"kind": "ResourceSetInputProvider", "name": name}], "resources": [made]});
    [("ResourceSetInputProvider", forge.spec("GitHubPullRequest", &format!("shop/{name}"))), ("ResourceSet", set)]
        .map(|(kind, spec)| json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": kind, "metadata": metadata, "spec": spec}))
}

fn open_pulls(forge: &Forge, team: usize, numbers: impl IntoIterator<Item = usize>) {
    let pulls = numbers.into_iter().map(|number| Pull::new(number, &format!("change-{number}"), &[])).collect();
    forge.put(&format!("shop/team-{team}"), Repository { pulls, ..Repository::default() });
}

/// The operator with its web UI, and a token for the forge.
fn start(lab: &Lab) -> Ui {
    let metadata = json!({"name": "token", "namespace": "default"});
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"username": "git", "password": TOKEN}}));
    let mut command = Ui::command(lab, "operator", "cluster-admin");
    command.args(["--enable-leader-election=false", "--min-retry-delay=100ms", "--max-retry-delay=1s"]);
    // Workloads and events are shown only to a user.
    let login = json!({"type": "Anonymous", "anonymous": {"username": "viewer"}});
    command.arg(web::config_flag(lab, &json!({"authentication": login})));
    Ui::start(lab, command)
}

fn disturb_previews(lab: &Lab, forge: &Forge, random: &mut Rng) {
    let team = random.usize(..TEAMS);
    let objects = previews(forge, team, random.u8(..));
    let delete = |path: &str| drop(lab.api.send(reqwest::Method::DELETE, path, "", &Value::Null));
    match random.u8(..10) {
        0..4 => objects.iter().for_each(|object| drop(lab.api.try_apply("user", object))),
        4..7 => open_pulls(
            forge,
            team,
            Vec::from_iter((0..random.usize(..5)).map(|step| step * 100 + random.usize(1..100))),
        ),
        7 => delete(&api::path_of(&objects[random.usize(..2)])),
        _ => random
            .choice(preview_data(lab).into_keys().collect::<Vec<_>>())
            .iter()
            .for_each(|name| delete(&format!("{PREVIEWS}/{name}"))),
    }
}

fn preview_data(lab: &Lab) -> BTreeMap<String, Value> {
    let made = lab.api.list(PREVIEWS).into_iter().filter(|object| object.name().starts_with("team-"));
    made.map(|object| (object.name().to_owned(), object["data"].clone())).collect()
}

/// Gives every team two pull requests, and waits for their previews alone.
fn settle_previews(lab: &Lab, forge: &Forge) {
    (0..TEAMS).for_each(|team| open_pulls(forge, team, [1, 2]));
    until("the previews", || {
        // A set that is still being deleted takes the edit with it.
        let objects = (0..TEAMS).flat_map(|team| previews(forge, team, 0));
        let is_ready = |object: Object| !object.is_terminating() && object.has_condition("Ready", "True");
        let are_ready =
            objects.filter(|object| lab.api.try_apply("user", object).is_ok_and(is_ready)).count() == 2 * TEAMS;
        let is_final = |(name, data): &(&String, &Value)| {
            data["edition"] == "0" && ["-1", "-2"].iter().any(|end| name.ends_with(end))
        };
        let found = preview_data(lab);
        are_ready && [found.len(), found.iter().filter(is_final).count()] == [2 * TEAMS; 2]
    });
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
    let (lab, forge, mut random) = (Lab::with_real_flux(), Forge::start(), Rng::with_seed(setting("SOAK_SEED", 1)));
    web::bind(&lab, "cluster-admin", "", "User", "viewer");
    let (mut ui, mut counts) = (start(&lab), [0; 3]);
    let mut round = |ui: &mut Ui, has_kills: bool| {
        let (end, mut viewers) = (Instant::now() + Duration::from_secs(setting("SOAK_SECONDS", 12)) / 8, Vec::new());
        let mut is_first = true;
        while Instant::now() < end {
            disturb(&lab, &mut random);
            disturb_previews(&lab, &forge, &mut random);
            let visitor = ui.visitor();
            let page = visitor.get(random.choice(["/", "/resources", "/workloads", "/events"]).unwrap());
            let stream = visitor.stream("/stream?workloads=1&events=1");
            counts[2] += usize::from(page.status == 200 && stream.is_ok());
            viewers.extend(stream);
            viewers.retain(|_| random.u8(..8) > 0);
            std::thread::sleep(Duration::from_millis(random.u64(..1500)));
            if has_kills && (std::mem::take(&mut is_first) || random.u8(..8) == 0) {
                ui.operator.process.signal("KILL");
                (*ui, counts[1]) = (start(&lab), counts[1] + 1);
            }
            counts[0] += 1;
        }
    };
    // A kill would hide a leak, so one process lives through the six rounds in the middle.
    round(&mut ui, true);
    let rest = |_| {
        round(&mut ui, false);
        settle_previews(&lab, &forge);
        at_rest(&lab, &ui.operator, &with_sync())
    };
    let rests = Vec::from_iter((0..6).map(rest));
    let counters = ui.operator.metrics().matches("_total{").count();
    println!("kB, open files and series after each of six rounds: {rests:?}; counters: {counters}");
    let most = |rests: &[[usize; 3]], index: usize| rests.iter().map(|rest| rest[index]).max().unwrap();
    let (early, late) = rests.split_at(3);
    assert!(
        most(late, 0) <= most(early, 0) * 5 / 4
            && most(late, 1) <= most(early, 1) + 8
            && most(late, 2) <= most(early, 2)
            && counters < 16
    );

    round(&mut ui, true);
    println!("steps, kills and viewers served: {counts:?}");
    // A viewer may be turned away while the API server restarts.
    assert!(counts[2] * 4 >= counts[0] * 3);
    let last = random_spec(&mut random);
    lab.set_spec(&last);
    let fresh = Lab::with_real_flux();
    let _fresh_operator = start(&fresh);
    fresh.converge(&last);
    [&lab, &fresh].iter().for_each(|lab| settle_previews(lab, &forge));
    until("the objects of a fresh install", || lab.content() == fresh.content());
    assert_eq!(lab.ready()["status"]["inventory"], fresh.ready()["status"]["inventory"]);
    assert_eq!(preview_data(&lab), preview_data(&fresh));
}
