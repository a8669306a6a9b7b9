//! The FluxReport, the metrics, and Flux's own command line.

use flux_operator_e2e::api::{REPORT, ROOT, ROOT_SOURCE};
use flux_operator_e2e::process::{Process, free_address, run, streams};

use super::*;

/// Flux objects in several states, as their controllers would leave them.
pub fn populate(lab: &Lab) {
    let report = |path: &str, status: &str, reason: &str, rest: Value| {
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "message": reason, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        lab.api.patch(
            "controller",
            &format!("{path}/status"),
            &json!({"status": merged(rest, &json!({"conditions": [ready]}))}),
        );
    };
    let create = |api_version: &str, kind: &str, name: &str, spec: Value| {
        api::path_of(&lab.api.apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec})))
    };
    let artifact = json!({"path": "a", "url": "http://a", "revision": "main@sha1:abc", "digest": "sha256:abc", "size": 1536, "lastUpdateTime": "2026-01-01T00:00:00Z"});
    report(ROOT_SOURCE, "True", "Succeeded", json!({"artifact": artifact}));
    report(
        ROOT,
        "True",
        "ReconciliationSucceeded",
        json!({"lastAppliedRevision": "main@sha1:abc", "lastAttemptedRevision": "main@sha1:abc"}),
    );
    let source = json!({"kind": "GitRepository", "name": "app"});
    for (name, reason, suspend) in
        [("broken", "BuildFailed", false), ("waiting", "DependencyNotReady", false), ("paused", "BuildFailed", true)]
    {
        let spec =
            json!({"interval": "1m", "prune": true, "sourceRef": source, "path": "a \"b\"\\\nc", "suspend": suspend});
        report(
            &create("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec),
            "False",
            reason,
            json!({"lastAppliedRevision": "old", "lastAttemptedRevision": "new"}),
        );
    }
    let release = json!({"interval": "1m", "chart": {"spec": {"chart": "app", "sourceRef": source}}});
    report(
        &create("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app", release),
        "True",
        "InstallSucceeded",
        json!({"lastAttemptedRevision": "1.0.0"}),
    );
    let sources = "source.toolkit.fluxcd.io/v1";
    create(sources, "HelmRepository", "charts", json!({"type": "oci", "url": "oci://registry.test/charts"}));
    create(
        sources,
        "GitRepository",
        "new",
        json!({"interval": "1m", "url": "https://git.test/new", "ref": {"branch": "main", "tag": "v1"}}),
    );
    create(
        sources,
        "OCIRepository",
        "new",
        json!({"interval": "1m", "url": "oci://registry.test/new", "ref": {"semver": "1.x"}}),
    );
    create(sources, "Bucket", "new", json!({"interval": "1m", "endpoint": "s3.test", "bucketName": "new"}));
    create("notification.toolkit.fluxcd.io/v1beta3", "Provider", "chat", json!({"type": "generic"}));
}

fn stats<'a>(report: &'a Object, kind: &str) -> &'a Value {
    &items(&report["spec"]["reconcilers"]).iter().find(|reconciler| reconciler["kind"] == kind).unwrap()["stats"]
}

#[test]
fn the_report_and_prometheus_see_every_object() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    let empty = lab.api.wait_for(REPORT, |report| report.has_condition("Ready", "True"));
    assert_eq!(empty["spec"]["distribution"]["status"], "Not Installed");
    lab.converge(&with_sync());
    lab.condition("ControllersReady", "True", "Healthy");
    populate(&lab);
    for index in 0..120 {
        lab.api.apply(&json!({"apiVersion": "notification.toolkit.fluxcd.io/v1beta3", "kind": "Provider", "metadata": {"name": format!("p{index}"), "namespace": "default"}, "spec": {"type": "generic"}}));
    }

    let report = lab.refresh_report("now");
    let spec = &report["spec"];
    assert_eq!(
        spec["distribution"],
        json!({"entitlement": "Unknown", "status": "Installed", "version": "v2.8.8", "managedBy": "flux-operator"})
    );
    assert!(
        text(&spec["cluster"]["serverVersion"]).starts_with("v1.")
            && text(&spec["operator"]["platform"]).starts_with("linux/")
    );
    assert_eq!(
        (text(&spec["components"][0]["name"]), &spec["components"][0]["ready"]),
        ("helm-controller", &json!(true))
    );
    assert_eq!(*stats(&report, "Kustomization"), json!({"running": 3, "failing": 1, "suspended": 1}));
    assert_eq!(
        (&stats(&report, "GitRepository")["totalSize"], &stats(&report, "Provider")["running"]),
        (&json!("1.5 KiB"), &json!(121))
    );
    let sync = json!({"id": "kustomization/flux-system", "path": "./", "ready": true, "source": "https://git.test/fleet", "status": "ReconciliationSucceeded"});
    assert_eq!(spec["sync"], sync);

    let (address, config) = (
        free_address(),
        json!({"scrape_configs": [{"job_name": "flux", "scrape_interval": "1s", "static_configs": [{"targets": [operator.metrics_address]}]}]}),
    );
    std::fs::write(lab.path("prometheus.yml"), config.to_string()).unwrap();
    let _prometheus = Process::start(
        lab.tool("prometheus").arg(format!("--web.listen-address={address}")),
        &lab.path("prometheus.log"),
    );
    let query = |query: &str| {
        let answer = http::client()
            .post(format!("http://{address}/api/v1/query"))
            .form(&[("query", query)])
            .send()
            .ok()?
            .text()
            .ok()?;
        serde_json::from_str::<Value>(&answer)
            .ok()
            .filter(|answer| answer["status"] == "success")
            .map(|answer| answer["data"]["result"].clone())
    };
    let labels =
        |selector: &str| eventually(selector, || query(selector)?.get(0).map(|series| series["metric"].clone()));
    let broken = labels(
        r#"flux_resource_info{name="broken", kind="Kustomization", exported_namespace="default", ready="False", reason="BuildFailed", suspended="False"}"#,
    );
    assert_eq!((text(&broken["path"]), text(&broken["source_name"])), ("a \"b\"\\\nc", "app"));
    labels(
        r#"flux_instance_info{name="flux", ready="True", registry="registry.test/flux", revision=~"v2.8.8@sha256:.+", uid!=""}"#,
    );
    labels(r#"flux_operator_info{api_version="fluxcd.controlplane.io/v1", version=~"v.+", platform=~"linux/.+"}"#);
    let dashboard: Value =
        serde_json::from_str(&std::fs::read_to_string(repository("config/monitoring/dashboard.json")).unwrap())
            .unwrap();
    for panel in items(&dashboard["panels"]) {
        assert!(query(&text(&panel["targets"][0]["expr"]).replace("$__rate_interval", "1m")).is_some(), "{panel}");
    }

    lab.converge(&json!({"components": ["image-reflector-controller"]}));
    lab.api.wait_for(REPORT, |report| {
        items(&report["spec"]["components"]).len() == 1
            && report["spec"].get("sync").is_none()
            && report.has_condition("Ready", "True")
    });
    lab.uninstall();
    until("the series to go", || {
        !operator.metrics().contains("flux_resource_info{") && !operator.metrics().contains("flux_instance_info{")
    });
}

#[test]
fn fluxs_own_command_line_finds_a_sharded_install_in_any_namespace() {
    let lab = Lab::with_real_flux();
    lab.namespace("gitops");
    let _operator = lab.operator_as("operator", &lab.api.server, &["--enable-leader-election=false", "-n", "gitops"]);
    let manifest = merged(
        Lab::manifest(&json!({"sharding": {"shards": ["blue"]}})),
        &json!({"metadata": {"namespace": "gitops"}}),
    );
    lab.api.wait_for(&api::path_of(&lab.api.apply(&manifest)), |instance| instance.has_condition("Ready", "True"));

    assert_mentions(
        &run(lab.tool("flux").args(["version", "-n", "gitops"])),
        &["distribution: flux-v2.8.8", "helm-controller: v1."],
    );
    let (code, _, said) = streams(lab.tool("flux").args(["check", "-n", "gitops"]), "");
    assert_mentions(
        &said,
        &[
            "helm-controller-blue: deployment ready",
            "source-controller: deployment ready",
            "helmreleases.helm.toolkit.fluxcd.io/v2",
        ],
    );
    // This Flux also wants Kubernetes 1.33.
    assert!(code == Some(0) || said.contains("does not match"), "{said}");
}

#[test]
fn a_stalled_notification_controller_holds_up_nothing() {
    let (sender, received) = std::sync::mpsc::channel();
    let receiver = http::Server::start(move |request, reply| {
        let _ = sender.send(serde_json::from_slice::<Value>(&request.body).unwrap());
        reply.hang()
    });
    let lab = Lab::with_mini_flux();
    let mut command = lab.tool(operator::binary());
    command
        .env("NOTIFICATION_CONTROLLER_ADDRESS", format!("http://{}/", receiver.address))
        .arg("--storage-path")
        .arg(lab.storage());
    let _operator = operator::Operator::start(command, lab.path("operator.log"));
    lab.api.apply(&merged(
        Lab::manifest(&json!({})),
        &json!({"metadata": {"annotations": {"event.toolkit.fluxcd.io/cluster": "prod"}}}),
    ));
    let revision = lab.ready()["status"]["lastAppliedRevision"].clone();
    let event = eventually("an event", || received.try_recv().ok());
    assert_eq!(
        event["metadata"],
        json!({"fluxcd.controlplane.io/revision": revision, "event.toolkit.fluxcd.io/cluster": "prod"})
    );
    assert_eq!(
        [&event["severity"], &event["reportingController"], &event["involvedObject"]["kind"]],
        ["info", "flux-operator", "FluxInstance"]
    );
    lab.converge(&version("2.9.0"));
    lab.event("ReconciliationSucceeded", "v2.9.0 updated");
    assert!(
        received.try_iter().all(|retry| retry == event),
        "the first event was given up before the upgrade was done"
    );
}

#[test]
fn the_report_follows_a_change_within_ten_seconds_and_lists_nothing_for_it() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    let since = |report: &Object| report.condition("Ready").unwrap()["lastTransitionTime"].clone();
    let first = since(&lab.refresh_report("first"));
    let requests = || lab.control_plane.requests("operator");
    let settle = || {
        eventually("a quiet spell", || {
            let before = requests().len();
            std::thread::sleep(std::time::Duration::from_secs(7));
            Some(requests().len()).filter(|after| *after == before)
        })
    };
    let before = settle();
    let source = api::path_of(&lab.api.apply(&mini::flux_object("GitRepository", "default", "app")));
    let failing = json!([{"type": "Ready", "status": "False", "reason": "Gone"}]);
    lab.api.patch("source-controller", &format!("{source}/status"), &json!({"status": {"conditions": failing}}));
    eventually_within(std::time::Duration::from_secs(10), "the report", || {
        let is_counted = stats(&lab.api.must_get(api::REPORT), "GitRepository")["failing"] == 1;
        (is_counted && operator.metrics().contains(r#"reason="Gone""#)).then_some(())
    });
    settle();
    let lists = |request: &&String| request.starts_with("list") && !request.contains("/deployments");
    assert_eq!(Vec::from_iter(requests()[before..].iter().filter(lists)), [""; 0]);
    assert_eq!(since(&lab.refresh_report("second")), first);
}
