//! What holds for providers of every type.

use std::sync::{Arc, Mutex};

use flux_operator_e2e::http::Server;
use flux_operator_e2e::process::{output, run};

use super::*;

const HOME: &str = "default";

/// A stand-in for an ExternalService, which answers with whatever the test has set.
fn service(inputs: Value) -> (Server, Arc<Mutex<Value>>) {
    let reply = Arc::new(Mutex::new(json!({"inputs": inputs})));
    let shown = reply.clone();
    (Server::start(move |_, reply| reply.send(200, &[], &shown.lock().unwrap().to_string())), reply)
}

fn external(server: &Server, rest: Value) -> Value {
    merged(
        json!({"type": "ExternalService", "insecure": true, "url": format!("http://{}/list", server.address)}),
        &rest,
    )
}

fn annotate(provider: &Provider, key: &str, value: &str) {
    provider.lab.api.patch("annotator", &provider.path, &json!({"metadata": {"annotations": {key: value}}}));
}

fn verb(lab: &Lab, arguments: &str) -> String {
    run(lab.tool(operator::binary()).args(arguments.split(' ')))
}

#[test]
fn a_provider_follows_its_schedule_and_the_command_line() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    let (server, reply) = service(json!([{"id": "a"}]));
    let in_hours = |hours: i8| {
        format!("0 {} * * *", (jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).hour() + 9 + hours) % 24)
    };
    let window = |hours| {
        external(&server, json!({"schedule": [{"cron": in_hours(hours), "timeZone": "Asia/Tokyo", "window": "2h"}]}))
    };

    let provider = Provider::new(&lab, HOME, "list", &window(5));
    provider.says(&["True SkippedDueToSchedule"]);
    let next = lab.api.must_get(&provider.path)["status"]["nextSchedule"].clone();
    assert_mentions(&verb(&lab, "get rsip"), &["list", "NEXT SCHEDULE", &text(&next["when"])[..10]]);
    verb(&lab, "reconcile rsip list");
    assert_eq!(provider.values("id"), [""; 0]);
    verb(&lab, "reconcile rsip list --force");
    assert_eq!(provider.values("id"), ["a"]);
    *reply.lock().unwrap() = json!({"inputs": [{"id": "b"}]});
    assert_mentions(&provider.reconcile(), &["True ReconciliationSucceeded"]);
    assert_eq!(provider.values("id"), ["a"], "outside the window the inputs stay");
    Provider::new(&lab, HOME, "list", &window(0)).says(&["True"]);
    assert_eq!(provider.values("id"), ["b"]);

    // With no window, the schedule takes the place of the interval.
    Provider::new(&lab, HOME, "list", &external(&server, json!({"schedule": [{"cron": "@every 1s"}]}))).says(&["True"]);
    *reply.lock().unwrap() = json!({"inputs": [{"id": "c"}]});
    until("the next trigger", || provider.values("id") == ["c"]);
    verb(&lab, "suspend rsip list");
    until("the suspension", || operator.metrics().contains("suspended=\"True\""));
    *reply.lock().unwrap() = json!({"inputs": [{"id": "d"}]});
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(provider.values("id"), ["c"]);
    verb(&lab, "resume rsip list");
    verb(&lab, "wait rsip list");
    assert_eq!(provider.values("id"), ["d"]);

    // None of these changes the inputs.
    let large = Value::from_iter((0..100).map(|id| json!({"id": id.to_string()})));
    *reply.lock().unwrap() = json!({"inputs": large});
    let hidden = format!("http://user:hidden@{}/list?token=hidden", process::free_address());
    for (spec, words) in [
        (external(&server, json!({"schedule": [{"cron": "0 0 30 2 *"}]})), ["InvalidSchedule", "never falls due"]),
        (
            external(&server, json!({"defaultValues": {"a": "x".repeat(20_000)}})),
            ["InvalidExportedInputs", "take 1954 KiB"],
        ),
        (
            external(&server, json!({"type": "GiteaTag", "insecure": null, "filter": {"includeTag": "("}})),
            ["InvalidSpec", "spec.filter.includeTag"],
        ),
        (
            external(&server, json!({"secretRef": {"name": "absent"}})),
            ["ReconciliationFailed", "no Secret called absent"],
        ),
        (external(&server, json!({"url": hidden})), ["ReconciliationFailed", "refused"]),
    ] {
        assert_mentions(&Provider::new(&lab, HOME, "list", &spec).says(&words), &["False", "listed at 20"]);
        assert_eq!(provider.values("id"), ["d"]);
    }
    until("the metric", || operator.metrics().contains("url=\"http://***@127.0.0.1"));
    let events = json!(lab.api.list("/api/v1/events?fieldSelector=involvedObject.name=list")).to_string();
    assert_mentions(&events, &["SkippedDueToSchedule", "InvalidSchedule", "fluxcd.controlplane.io/token"]);
    for shown in [events, operator.metrics(), operator.log(), provider.says(&[])] {
        assert!(!shown.contains("hidden"), "{shown}");
    }
    assert!(output(lab.tool(operator::binary()).args(["wait", "rsip", "list"]), "").is_err());

    annotate(&provider, "fluxcd.controlplane.io/reconcileEvery", "1s");
    *reply.lock().unwrap() = json!({"inputs": []});
    Provider::new(&lab, HOME, "list", &external(&server, json!({}))).says(&["True", "Exported 0"]);
    *reply.lock().unwrap() = json!({"inputs": [{"id": "e"}]});
    until("the interval", || provider.values("id") == ["e"]);
    lab.converge(&json!({}));
    let report = lab.refresh_report("1");
    let row =
        items(&report["spec"]["reconcilers"]).iter().find(|row| row["kind"] == "ResourceSetInputProvider").unwrap();
    assert_eq!(row["stats"]["running"], 1);
    verb(&lab, "delete rsip list");
    assert!(lab.api.get(&provider.path).is_none());
}

fn artifact(lab: &Lab, namespace: &str, name: &str, labels: Value) -> String {
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
    let artifact =
        json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "ExternalArtifact", "metadata": metadata});
    api::path_of(&lab.api.apply(&artifact))
}

fn publish(lab: &Lab, path: &str, revision: &str) {
    lab.api.patch("generator", &format!("{path}/status"), &json!({"status": {"artifact": {"revision": revision}}}));
}

fn selecting(selectors: Value) -> Value {
    json!({"type": "ExternalArtifact", "selectors": selectors})
}

#[test]
fn external_artifacts_are_followed_with_the_rights_of_the_provider() {
    let lab = Lab::new();
    let admin = format!("--kubeconfig={}", lab.control_plane.kubeconfig().display());
    let _operator = lab.operator_with(&[&admin], &[("DEFAULT_WORKLOAD_IDENTITY_SERVICE_ACCOUNT", "cloud".into())]);
    let selectors = json!([{"namespace": "*", "matchLabels": {"tier": "app"}}, {"namespace": HOME, "name": "absent"}]);
    let platform = Provider::new(&lab, NAMESPACE, "all", &selecting(selectors.clone()));
    platform.says(&["False", "ExternalArtifact"]);
    lab.stand_in_crd("source.toolkit.fluxcd.io", "ExternalArtifact");
    platform.says(&["True", "Exported 0"]);

    let web = artifact(&lab, HOME, "web", json!({"tier": "app", "name": "other"}));
    artifact(&lab, NAMESPACE, "api", json!({"tier": "app"}));
    publish(&lab, &web, "v1");
    until("both artifacts", || platform.values("revision") == ["v1", ""]);
    let expected = json!({"id": "439551059", "name": "web", "namespace": HOME, "revision": "v1", "tier": "app"});
    assert_eq!(platform.inputs()[0], expected);
    artifact(&lab, NAMESPACE, "api", json!({}));
    until("the label to go", || platform.values("name") == ["web"]);

    Provider::new(&lab, HOME, "own", &selecting(selectors.clone())).says(&["InvalidSpec", "spec.serviceAccountName"]);
    lab.kubectl("-n default create role reader --verb=list --resource=externalartifacts");
    lab.kubectl("-n default create rolebinding reader --role=reader --serviceaccount=default:reader");
    let as_reader = |selectors| merged(selecting(selectors), &json!({"serviceAccountName": "reader"}));
    Provider::new(&lab, HOME, "own", &as_reader(selectors)).says(&["False", "forbidden"]);
    Provider::new(&lab, HOME, "own", &as_reader(json!([{"name": "web"}]))).says(&["True", "Exported 1"]);
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN"]
fn the_peer_exports_the_same_external_artifacts_and_static_values() {
    let lab = Lab::new();
    lab.stand_in_crd("source.toolkit.fluxcd.io", "ExternalArtifact");
    publish(&lab, &artifact(&lab, HOME, "web", json!({"tier": "app", "name": "other", "id": "own"})), "v1");
    artifact(&lab, NAMESPACE, "api", json!({"tier": "app"}));
    let all = merged(
        selecting(json!([{"namespace": "*"}, {"name": "web"}])),
        &json!({"defaultValues": {"tier": 1, "a": [2]}}),
    );
    let specs = [
        all.clone(),
        merged(all, &json!({"filter": {"limit": 1}})),
        selecting(json!([{"name": "absent"}])),
        json!({"type": "Static", "defaultValues": {"id": "own", "a": {"b": 1.5}}}),
    ];
    let providers = Vec::from_iter(
        specs.iter().enumerate().map(|(index, spec)| Provider::new(&lab, HOME, &format!("p{index}"), spec)),
    );
    let exported = |_running: operator::Operator| {
        Vec::from_iter(providers.iter().map(|provider| {
            provider.reconcile();
            provider.says(&["True"]);
            (provider.inputs(), lab.api.must_get(&provider.path)["status"]["lastExportedRevision"].clone())
        }))
    };
    let theirs = exported(lab.peer());
    assert_eq!((theirs[0].0.len(), exported(lab.operator())), (2, theirs));
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn a_receiver_of_the_real_controllers_wakes_a_provider() {
    let lab = Lab::with_real_controllers();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let (server, reply) = service(json!([{"id": "a"}]));
    let provider = Provider::new(&lab, HOME, "list", &external(&server, json!({})));
    provider.says(&["True"]);
    secret(&lab, HOME, "hook", json!({"token": "a"}));
    let target = json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSetInputProvider", "name": "list"});
    let receiver = lab.api.apply(&json!({
        "apiVersion": "notification.toolkit.fluxcd.io/v1", "kind": "Receiver", "metadata": {"name": "hook", "namespace": HOME},
        "spec": {"type": "generic", "secretRef": {"name": "hook"}, "resources": [target]},
    }));
    let receiver = lab.api.wait_for(&api::path_of(&receiver), |receiver| receiver.has_condition("Ready", "True"));
    *reply.lock().unwrap() = json!({"inputs": [{"id": "b"}]});
    let hook = format!(
        "http://{}{}",
        lab.controllers.as_ref().unwrap().receiver_address,
        text(&receiver["status"]["webhookPath"])
    );
    let reply = http::client().post(&hook).header("content-type", "application/json").body("{}").send().unwrap();
    assert_eq!(reply.status(), 200, "{hook}");
    until("the new input", || provider.values("id") == ["b"]);
}
