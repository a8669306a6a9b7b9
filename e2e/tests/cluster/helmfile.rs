//! The Helmfile controller alone. The test stands in for each Job's pod; the node tests run real ones.

mod runs;

use flux_operator_e2e::operator::Operator;
use flux_operator_manifest::digest;

use super::*;

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const ARTIFACT: &str = "the artifact";

struct Stage {
    controller: Operator,
    gateway: String,
    files: http::Server,
    lab: Lab,
}

impl Stage {
    fn start() -> Self {
        Self::with(|files| format!("--source-host={files}"))
    }

    /// `flags` makes the controller's further flags from the address that serves the artifact.
    fn with(flags: impl FnOnce(&str) -> String) -> Self {
        let (lab, gateway) = (Lab::new(), process::free_address());
        for (kind, plural) in
            [("GitRepository", "gitrepositories"), ("Bucket", "buckets"), ("ExternalArtifact", "externalartifacts")]
        {
            let crd = lab.api.apply(&mini::crd("source.toolkit.fluxcd.io", kind, plural, &["v1"]));
            lab.api.wait_for(&api::path_of(&crd), |crd| crd.has_condition("Established", "True"));
        }
        let ports = json!([{"name": "gateway", "port": 9090}]);
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "flux-helmfile", "namespace": NAMESPACE}, "spec": {"ports": ports}}));
        let files = http::Server::start(|_, reply| reply.send(200, &[], ARTIFACT));
        let mut command = lab.tool(operator::binary().with_file_name("flux-helmfile"));
        command.args(flags(&files.address).split_whitespace());
        command.args([
            "--runner-image=registry.test/runner",
            "--enable-leader-election=false",
            "--gateway-addr",
            &gateway,
        ]);
        Self { controller: Operator::start(command, lab.path("helmfile.log")), gateway, files, lab }
    }

    fn source(&self, kind: &str, revision: &str) {
        let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": kind, "metadata": {"name": "apps", "namespace": "default"}});
        self.lab.api.apply(&source);
        let url = format!("http://{}/{}/default/apps/a.tar.gz", self.files.address, kind.to_lowercase());
        let artifact = json!({"url": url, "revision": revision, "digest": digest::sha256(ARTIFACT)});
        self.lab.api.patch(
            "test",
            &format!("{}/status", api::path_of(&source)),
            &json!({"status": {"artifact": artifact}}),
        );
    }

    fn set(&self, name: &str, spec: Value) -> String {
        let metadata = json!({"name": name, "namespace": "default"});
        let spec = merged(json!({"sourceRef": {"kind": "GitRepository", "name": "apps"}}), &spec);
        api::path_of(&self.lab.api.apply(&json!({"apiVersion": "flux.maibornwolff.de/v1alpha1", "kind": "Helmfile", "metadata": metadata, "spec": spec})))
    }

    /// As the kubelet would get it for a pod.
    fn token(&self, namespace: &str, audience: &str) -> String {
        self.lab.kubectl(&format!("-n {namespace} create token default --audience {audience}")).trim().into()
    }

    /// Waits for a Helmfile's next run. Returns the Helmfile, the run's pod, and the audience of its token.
    fn next_run(&self, path: &str) -> (Object, Object, String) {
        let running = self.lab.api.wait_for(path, |helmfile| helmfile["status"]["job"].is_string());
        let pods =
            format!("/api/v1/namespaces/default/pods?labelSelector=job-name={}", text(&running["status"]["job"]));
        let pod =
            eventually("the pod", || self.lab.api.list(&pods).pop().filter(|pod| pod["status"]["phase"] == "Running"));
        let volumes = items(&pod["spec"]["volumes"]).iter();
        let audience = volumes
            .filter_map(|volume| volume["projected"]["sources"][0]["serviceAccountToken"]["audience"].as_str())
            .next()
            .unwrap()
            .into();
        (running, pod, audience)
    }

    /// Plays the next run of a Helmfile to its end, and gives what it was told to do.
    fn play(&self, path: &str, releases: &[&str], outcome: Value) -> Value {
        let (running, pod, audience) = self.next_run(path);
        let order: Value = serde_json::from_str(text(&pod["spec"]["containers"][0]["env"][0]["value"])).unwrap();
        let url = format!("http://{}/default/{}", self.gateway, running.name());
        let token = self.token("default", &audience);
        for other in
            ["another".into(), self.token("default", "flux-helmfile/another"), self.token(NAMESPACE, &audience)]
        {
            assert_eq!(http::client().get(&url).bearer_auth(other).send().unwrap().status(), 403);
        }
        if order["task"] != "Uninstall" {
            assert_eq!(http::client().get(&url).bearer_auth(&token).send().unwrap().text().unwrap(), ARTIFACT);
        }
        let releases: Value =
            releases.iter().map(|name| json!({"name": name, "namespace": "default", "revision": 1})).collect();
        let report = json!({"releases": releases, "outcome": outcome}).to_string();
        http::client().post(&url).bearer_auth(&token).body(report).send().unwrap().error_for_status().unwrap();
        let phase = if outcome["Failed"].is_null() { "Succeeded" } else { "Failed" };
        self.lab.api.patch(
            "kubelet",
            &format!("/api/v1/namespaces/default/pods/{}/status", pod.name()),
            &json!({"status": {"phase": phase}}),
        );
        until("the run to end", || {
            self.lab.api.get(path).is_none_or(|helmfile| helmfile["status"]["runs"] != running["status"]["runs"])
        });
        order
    }
}

fn success() -> Value {
    json!({"Succeeded": []})
}

fn failure() -> Value {
    json!({"Failed": {"reason": "ApplyFailed", "message": "it broke"}})
}

#[test]
fn runs_follow_sources_intervals_and_retries() {
    let stage = Stage::start();
    let api = &stage.lab.api;
    stage.source("GitRepository", "one");
    let existing = json!({"interval": "2 seconds", "environment": "$(HOME)", "options": {"timeout": "soon", "retries": -1, "prune": false}});
    let path = stage.set("apps", existing);
    let first = stage.play(&path, &["web"], success());
    assert_eq!(
        json!([first["account"], first["timeoutSeconds"], first["environment"], first["isRepeat"]]),
        json!(["default", 600, "$(HOME)", false])
    );
    let checking = api.wait_for(&path, |helmfile| helmfile["status"]["job"].is_string());
    assert!(checking.has_condition("Ready", "True") && checking.has_condition("DurationsValid", "False"));
    stage.set("apps", json!({"suspend": true}));
    assert_eq!(stage.play(&path, &["web"], success())["isRepeat"], true);
    let suspended = api.wait_for(&path, |helmfile| helmfile["status"]["observedGeneration"] == 2);
    assert!(suspended["status"]["job"].is_null() && api.list(JOBS).len() == 1);

    for kind in ["Bucket", "ExternalArtifact"] {
        stage.source(kind, kind);
        stage.set("apps", json!({"sourceRef": {"kind": kind}, "options": {"retries": 1}}));
        assert_eq!(stage.play(&path, &[], failure())["revision"], kind);
    }
    stage.source("ExternalArtifact", "newer");
    stage.play(&path, &["new"], failure());
    let status = api.must_get(&path)["status"].clone();
    assert_eq!(
        json!([status["failures"], status["lastAppliedRevision"], status["lastAttemptedRevision"]]),
        json!([1, "one", "newer"])
    );
    assert_eq!(items(&status["releases"]).len(), 2, "a failed run forgets no release");
    assert_eq!(stage.controller.metric(r#"flux_helmfile_runs_total{reason="ApplyFailed"}"#), 3.0);
    until("the metric", || stage.controller.metrics().contains(r#"name="apps",ready="False",reason="ApplyFailed""#));
}

#[test]
fn a_release_that_moves_in_one_commit_stays_and_a_failed_uninstall_holds_the_deletion() {
    let stage = Stage::start();
    let api = &stage.lab.api;
    stage.source("GitRepository", "one");
    let (old, new) =
        (stage.set("old", json!({"options": {"prune": true, "pruneRemoved": true}})), stage.set("new", json!({})));
    stage.play(&old, &["web", "moved", "dropped"], success());
    stage.play(&new, &["other"], success());
    stage.source("GitRepository", "two");
    stage.play(&old, &["web"], success());
    stage.play(&new, &["other", "moved"], success());
    let uninstalled = |order: Value| {
        items(&order["releases"]).iter().map(|release| text(&release["name"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(uninstalled(stage.play(&old, &[], success())), ["dropped"]);
    assert_eq!(uninstalled(api.must_get(&old)["status"].clone()), ["web"]);

    let renamed = stage.set("renamed", json!({}));
    api.delete(&old);
    api.wait_for(&old, |helmfile| helmfile["status"]["conditions"][0]["reason"] == "AwaitingNeighbour");
    stage.play(&renamed, &["third"], success());
    api.delete(&renamed);
    assert_eq!(uninstalled(stage.play(&old, &[], failure())), ["web"]);
    assert!(api.must_get(&old).is_terminating());
    stage.play(&old, &[], success());
    api.wait_gone(&old);
    api.delete(&new);
    api.wait_gone(&new);
    assert!(api.list(JOBS).is_empty());
}

#[test]
fn a_helmfile_that_is_renamed_with_its_source_keeps_its_releases() {
    let stage = Stage::start();
    let api = &stage.lab.api;
    stage.source("GitRepository", "one");
    let old = stage.set("old", json!({"options": {"prune": true}}));
    stage.play(&old, &["web"], success());
    let renamed = stage.set("renamed", json!({"sourceRef": {"kind": "Bucket"}}));
    api.wait_for(&renamed, |helmfile| helmfile.has_condition("Ready", "False"));
    api.delete(&old);
    let deleted = api.wait_for(&old, |helmfile| !helmfile.has_condition("Ready", "True"));
    assert_eq!(deleted.condition("Ready").unwrap()["reason"], "AwaitingNeighbour");
    stage.source("Bucket", "one");
    stage.play(&renamed, &["web"], success());
    api.wait_gone(&old);
}

#[test]
fn an_uninstall_that_keeps_failing_takes_turns_with_repairs_until_the_retries_end() {
    let stage = Stage::start();
    stage.source("GitRepository", "one");
    let path = stage.set("apps", json!({"options": {"pruneRemoved": true, "retries": 2}}));
    stage.play(&path, &["web", "dropped"], success());
    stage.source("GitRepository", "two");
    for _ in 0..2 {
        assert_eq!(stage.play(&path, &["web"], success())["task"], "Apply");
        assert_eq!(stage.lab.api.must_get(&path)["status"]["failures"], 0);
        assert_eq!(stage.play(&path, &[], failure())["task"], "Uninstall");
    }
    assert!(stage.lab.api.must_get(&path).has_condition("Stalled", "True"));
}

#[test]
fn helmfiles_that_fall_due_together_share_a_capped_number_of_jobs() {
    let stage = Stage::with(|files| format!("--max-concurrent-runs=4 --source-host={files}"));
    let (api, all_jobs) = (&stage.lab.api, "/apis/batch/v1/jobs");
    let crowd = Vec::from_iter((0..40).map(|index| stage.set(&format!("app-{index}"), json!({}))));
    stage.source("GitRepository", "one");
    let is_waiting = |helmfile: &Object| helmfile["status"].to_string().contains("one of the 4 Jobs");
    let with_job = || Vec::from_iter(crowd.iter().filter(|path| api.must_get(path)["status"]["job"].is_string()));
    until("a queue", || crowd.iter().filter(|path| is_waiting(&api.must_get(path))).count() == 38);
    assert_eq!((with_job().len(), api.list(all_jobs).len()), (2, 2), "a namespace gets half");

    // Another namespace starts at once, although it came last.
    stage.lab.namespace("late");
    let moved = |path: &str| {
        let object = api.must_get(path);
        let metadata = json!({"name": object.name(), "namespace": "late"});
        let copy = json!({"apiVersion": object["apiVersion"], "kind": object.kind(), "metadata": metadata, "spec": object["spec"]});
        (api::path_of(&api.apply(&merged(json!({}), &copy))), object["status"].clone())
    };
    let (source, status) = moved("/apis/source.toolkit.fluxcd.io/v1/namespaces/default/gitrepositories/apps");
    api.patch("test", &format!("{source}/status"), &json!({"status": status}));
    api.wait_for(&moved(&crowd[0]).0, |helmfile| helmfile["status"]["job"].is_string());

    let first = with_job();
    stage.play(first[0], &["web"], success());
    until("the next in line", || with_job().iter().any(|path| !first.contains(path)));
    assert_eq!(with_job().len(), 2);
}

#[test]
fn an_artifact_outside_fluxs_namespace_needs_the_administrators_word() {
    for (flags, status, answer) in [("", 422, "--allow-source-host"), ("--allow-source-host=127.0.0.1", 200, ARTIFACT)]
    {
        let stage = Stage::with(|_| flags.into());
        stage.source("GitRepository", "one");
        let (_, _, audience) = stage.next_run(&stage.set("apps", json!({})));
        // A tenant that holds every connection open keeps no other run out.
        let _idle = Vec::from_iter((0..300).map(|_| std::net::TcpStream::connect(&stage.gateway).unwrap()));
        let request = http::client().get(format!("http://{}/default/apps", stage.gateway));
        let request = request.bearer_auth(stage.token("default", &audience)).timeout(std::time::Duration::from_secs(5));
        let response = request.send().unwrap();
        assert_eq!(response.status(), status);
        assert_mentions(&response.text().unwrap(), &[answer]);
    }
}

#[test]
fn the_chart_has_nothing_of_it_until_it_is_turned_on() {
    let lab = Lab::new();
    let template = |flags: &[&str]| {
        process::run(
            lab.tool("helm")
                .arg("template")
                .arg(repository("charts/flux-operator"))
                .args(["-n", NAMESPACE, SET_IMAGE])
                .args(flags),
        )
    };
    assert!(!template(&[]).contains("helmfile"));
    lab.kubectl("label namespace flux-system pod-security.kubernetes.io/warn=restricted");
    let dry_run =
        ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "-f", "-"];
    let applied =
        process::output(lab.tool("kubectl").args(dry_run), &template(&["--set", "helmfile.enabled=true"])).unwrap();
    assert_mentions(
        &applied,
        &["helmfiles.flux.maibornwolff.de", "deployment.apps/release-name-flux-operator-helmfile"],
    );
}
