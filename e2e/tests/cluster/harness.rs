//! The controller harness and the HTTP server, with a small controller that panics on request.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::routing::get;
use flux_operator_cluster::{Cache, Error, Resource};
use flux_operator_e2e::process::{Process, free_address};
use flux_operator_runtime::controller::{Harness, Outcome, Pass, Reconciler};
use flux_operator_runtime::{Flags, Leader};

use super::engine::flags;
use super::*;

/// Writes into each object's status how many in-memory states have been started, and how many requests its own has seen.
struct Counter(AtomicUsize);

impl Reconciler for Counter {
    type Local = (usize, usize);
    const FINALIZER: &str = "example.com/counter";
    const CONCURRENCY: u16 = 2;

    fn start(&self, _: &Object) -> Self::Local {
        (self.0.fetch_add(1, Ordering::Relaxed), 0)
    }

    async fn reconcile(&self, pass: &mut Pass<'_>, (state, requests): &mut Self::Local) -> Result<Outcome, Error> {
        assert!(pass.object["spec"]["panics"] != true, "a secret");
        *requests += usize::from(pass.is_requested);
        let mut outcome = Outcome::default();
        outcome.status = Some(json!({"state": state, "requests": requests}));
        Ok(outcome)
    }

    async fn finalize(&self, _: &mut Pass<'_>, _: &mut Self::Local) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        outcome.is_finalized = true;
        Ok(outcome)
    }
}

/// The controller's process. It has a process of its own because it sets the panic hook.
#[test]
#[ignore = "started by the test below"]
fn process() {
    let Ok(arguments) = std::env::var("COUNTER_ARGUMENTS") else { return };
    let [kubeconfig, metrics, pages] = Vec::from_iter(arguments.split(' ')).try_into().unwrap();
    let settings: Flags = flags(&["--metrics-addr", metrics, "--health-addr=0", "--enable-leader-election=false"]);
    let work = async |leader: Leader| {
        let router = Router::new()
            .route("/fine", get("fine"))
            .route("/panic", get(async || assert!(std::env::args().count() == 0, "a secret")));
        flux_operator_runtime::bind("pages", pages).await.unwrap().unwrap().serve_router(router, None);
        let harness =
            Harness::new(&Cache::new(leader.cluster.clone()), Resource::new("example.com/v1", "Thing", "things"));
        harness.run(Counter(0.into()), leader, settings.backoff()).await
    };
    let connection = flags(&["--kubeconfig", kubeconfig]);
    flux_operator_runtime::block_on(flux_operator_runtime::run(
        "counter",
        NAMESPACE,
        &settings,
        connection,
        prometheus_client::registry::Registry::default(),
        work,
    ))
    .unwrap();
}

#[test]
fn a_panic_is_logged_and_counted_and_stops_nothing_else() {
    let (lab, metrics, pages) = (Lab::new(), free_address(), free_address());
    lab.stand_in_crd("example.com", "Thing");
    let mut command = lab.tool(std::env::current_exe().unwrap());
    command.args(["--exact", "harness::process", "--ignored", "--nocapture"]);
    command.env("COUNTER_ARGUMENTS", format!("{} {metrics} {pages}", lab.control_plane.kubeconfig().display()));
    let _process = Process::start(&mut command, &lab.path("counter.log"));
    let set = |name: &str, spec: Value| {
        api::path_of(&lab.api.apply(&json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": name, "namespace": "default"}, "spec": spec})))
    };
    let status = |path: &str, requests: u8| {
        lab.api.wait_for(path, |thing| thing["status"]["requests"] == requests)["status"]["state"].clone()
    };
    let panics = || {
        http::get(&format!("http://{metrics}/metrics")).and_then(|page| {
            page.lines().find_map(|line| line.strip_prefix("counter_panics_total ")?.parse::<u8>().ok())
        })
    };
    let [steady, faulty] = ["steady", "faulty"].map(|name| set(name, json!({})));
    let states = [&steady, &faulty].map(|path| status(path, 1));

    let answer = http::client().get(format!("http://{pages}/panic")).send().unwrap();
    assert_eq!((answer.status().as_u16(), panics()), (500, Some(1)));
    assert_eq!(http::get(&format!("http://{pages}/fine")).as_deref(), Some("fine"));

    set("faulty", json!({"panics": true}));
    until("the reconcile to panic", || panics() > Some(1));
    set("steady", json!({"edit": 1}));
    assert_eq!(status(&steady, 2), states[0]);
    set("faulty", json!({"panics": false}));
    lab.api.wait_for(&faulty, |thing| thing["status"]["state"] != states[1]);
    let log = std::fs::read_to_string(lab.path("counter.log")).unwrap();
    assert!(log.contains("harness.rs") && !log.contains("a secret"), "{log}");

    assert_eq!(lab.api.must_get(&steady).finalizers().collect::<Vec<_>>(), [Counter::FINALIZER]);
    lab.api.delete(&steady);
    lab.api.wait_gone(&steady);
    assert_ne!(status(&set("steady", json!({})), 1), states[0], "a new object starts with a new state");
}
