//! Actions and their records, the guards on a request's origin, and the configuration.

use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_e2e::http::Server;

use super::stage::{APP, BASE, INLINE};
use super::*;

const SET: &str = "/apis/fluxcd.controlplane.io/v1/namespaces/team-a/resourcesets/set";
const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";

#[test]
fn actions_need_their_verbs_and_leave_a_record() {
    let stage = Stage::new();
    let (sender, alerts) = mpsc::channel();
    let stand_in_notifier = Server::start(move |request, reply| {
        let _ = sender.send(serde_json::from_slice::<Value>(&request.body)?);
        reply.send(202, &[], "")
    });
    let mut command = Ui::command(&stage.lab, "people", SERVER_ROLE);
    let spec = stage.issuer.spec(&json!({"userActions": {"audit": ["suspend", "restart"]}}));
    command.args(["--web-server-only", &config_flag(&stage.lab, &spec)]);
    command.env("NOTIFICATION_CONTROLLER_ADDRESS", format!("http://{}/", stand_in_notifier.address));
    let ui = Ui::start(&stage.lab, command);

    each_action_has_its_effect(&stage, &stage.user(&ui, "ada", &["admins", "staff"]));
    each_is_recorded_and_those_listed_reach_alerts(&stage, &alerts);
    w7_the_verb_is_checked_for_that_very_object(&stage, &ui);
    w8_other_origins_and_hosts_are_refused(&stage);
    w3_a_bad_configuration_or_a_failed_review_gives_nothing_away(&stage);
    the_secret_is_followed_and_a_bad_edit_keeps_the_last_good_one(&stage);
}

fn each_action_has_its_effect(stage: &Stage, admin: &Visitor) {
    let api = &stage.lab.api;
    api.patch(
        "test",
        APP,
        &json!({"metadata": {"annotations": {"event.toolkit.fluxcd.io/username": "somebody-else"}}}),
    );
    let after = |verb: &str, object: &str, path: &str| {
        admin.act(verb, object, &[]).expect(303, "");
        api.must_get(path)
    };
    let app = after("reconcile", "Kustomization/team-a/app", APP);
    assert!(app.annotation(REQUESTED_AT).is_some() && app.annotation("reconcile.fluxcd.io/forceAt").is_none());
    assert!(items(&app["metadata"]["managedFields"]).iter().any(|entry| entry["manager"] == "flux-operator-web"));
    let release = after(
        "reconcile",
        "HelmRelease/team-a/app",
        "/apis/helm.toolkit.fluxcd.io/v1/namespaces/team-a/helmreleases/app",
    );
    assert_eq!(release.annotation("reconcile.fluxcd.io/forceAt"), Some(release.annotation(REQUESTED_AT).unwrap()));

    let suspended = after("suspend", "Kustomization/team-a/app", APP);
    assert_eq!(
        (&suspended["spec"]["suspend"], suspended.annotation("fluxcd.controlplane.io/suspendedBy")),
        (&json!(true), Some("ada"))
    );
    admin.act("reconcile", "Kustomization/team-a/app", &[]).expect(409, "suspended");
    let resumed = after("resume", "Kustomization/team-a/app", APP);
    assert!(resumed["spec"]["suspend"] != true && resumed.annotation("fluxcd.controlplane.io/suspendedBy").is_none());
    assert_ne!(resumed.annotation(REQUESTED_AT), app.annotation(REQUESTED_AT));
    for (verb, word) in [("suspend", "disabled"), ("resume", "enabled")] {
        assert_eq!(
            after(verb, "ResourceSet/team-a/set", SET).annotation("fluxcd.controlplane.io/reconcile"),
            Some(word)
        );
    }

    let pod = stage.pod();
    admin.act("delete", &format!("Pod/team-a/{pod}"), &[]).expect(303, "");
    api.wait_gone(&format!("/api/v1/namespaces/team-a/pods/{pod}"));
    let web = after("restart", "Deployment/team-a/web", "/apis/apps/v1/namespaces/team-a/deployments/web");
    assert!(web["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
    let job =
        Object(after("restart", "CronJob/team-a/nightly", "/apis/batch/v1/namespaces/team-a/jobs")["items"][0].clone());
    assert_eq!(
        (job.annotation("fluxcd.controlplane.io/createdBy"), text(&job["metadata"]["ownerReferences"][0]["name"])),
        (Some("ada"), "nightly")
    );

    let is_write = |entry: &Value| {
        ["patch", "delete", "create"].contains(&text(&entry["verb"])) && entry["objectRef"]["resource"] != "events"
    };
    assert!(
        audited(&stage.lab, "people")
            .iter()
            .filter(|entry| is_write(entry))
            .all(|entry| entry["impersonatedUser"]["username"] == "ada")
    );
}

fn each_is_recorded_and_those_listed_reach_alerts(stage: &Stage, alerts: &mpsc::Receiver<Value>) {
    let events = eventually("a record of each action", || {
        Some(stage.lab.api.list("/api/v1/namespaces/team-a/events?fieldSelector=reason=WebAction"))
            .filter(|events| events.len() == 9)
    });
    for event in &events {
        let noted = |key: &str| event.annotation(&format!("event.toolkit.fluxcd.io/{key}")).unwrap_or_default();
        assert_eq!((text(&event["type"]), noted("username"), noted("groups")), ("Normal", "ada", "admins, staff"));
        assert!(text(&event["message"]).ends_with("on the web UI"));
        assert_mentions(text(&event["message"]), &["'ada'", noted("action"), noted("subject")]);
        let is_on_workload = ["restart", "delete"].contains(&noted("action"));
        assert_eq!(!noted("subject").is_empty(), is_on_workload, "{}", **event);
        assert!(!is_on_workload || event["involvedObject"]["kind"] == "Kustomization", "{}", **event);
    }
    let sent = [(); 4].map(|()| alerts.recv_timeout(Duration::from_secs(30)).unwrap());
    let actions = sent.each_ref().map(|alert| text(&alert["metadata"]["event.toolkit.fluxcd.io/action"]));
    assert_eq!(actions, ["suspend", "suspend", "restart", "restart"]);
    let tokens =
        [&sent[2], &sent[3]].map(|alert| alert["metadata"]["kustomize.toolkit.fluxcd.io/token"].as_str().unwrap());
    assert_ne!(tokens[0], tokens[1]);
}

fn w7_the_verb_is_checked_for_that_very_object(stage: &Stage, impersonated: &Ui) {
    let lab = &stage.lab;
    let grant = |user: &str, namespace: &str, rule: Value| {
        let rule =
            merged(json!({"apiGroups": ["kustomize.toolkit.fluxcd.io"], "resources": ["kustomizations"]}), &rule);
        lab.api.apply(&json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": user}, "rules": [rule]}));
        bind(lab, user, namespace, "User", user);
    };
    grant("has-the-verb", "team-a", json!({"verbs": ["suspend"], "resourceNames": ["app"]}));
    grant("can-patch", "team-a", json!({"verbs": ["get", "patch"]}));
    bind(lab, "edit", "team-a", "User", "editor");
    lab.api.apply(&mini::flux_object("Kustomization", "team-a", "other"));
    let mut command = Ui::command(lab, "fine", "fine-web-server");
    command.args([
        "--web-server-only",
        &config_flag(lab, &stage.issuer.spec(&json!({"userActions": {"access": "FineGrained"}}))),
    ]);
    let fine = Ui::start(lab, command);

    let is_suspended = |path| lab.api.must_get(path)["spec"]["suspend"] == true;
    for (ui, user, verb, object, status) in [
        (impersonated, "has-the-verb", "suspend", "Kustomization/team-a/app", 403),
        (impersonated, "can-patch", "suspend", "Kustomization/team-a/app", 403),
        (&fine, "can-patch", "suspend", "Kustomization/team-a/app", 403),
        (&fine, "has-the-verb", "resume", "Kustomization/team-a/app", 403),
        (&fine, "has-the-verb", "suspend", "Kustomization/team-a/other", 403),
        (&fine, "has-the-verb", "suspend", "Kustomization/team-b/base", 403),
        (&fine, "has-the-verb", "suspend", "HelmRelease/team-a/app", 403),
        (&fine, "has-the-verb", "suspend", "Kustomization/team-a/app%2F..%2Fother", 404),
        (&fine, "has-the-verb", "suspend", "Kustomization//app", 404),
        (&fine, "editor", "delete", "Secret/team-a/values", 404),
        (&fine, "editor", "delete", "Deployment/team-a/web", 404),
        (&fine, "editor", "patch", "Deployment/team-a/web", 404),
        // flux-web-edit has added the verb to Kubernetes' own role.
        (impersonated, "editor", "restart", "Deployment/team-a/web", 303),
        (&fine, "editor", "restart", "CronJob/team-a/nightly", 303),
    ] {
        assert_eq!(stage.user(ui, user, &[]).act(verb, object, &[]).status, status, "{user} {verb} {object}");
    }
    assert!(!is_suspended(APP) && !is_suspended(BASE));
    let visitor = stage.user(&fine, "has-the-verb", &[]);
    visitor.act("suspend", "Kustomization/team-a/app", &[]).expect(303, "");
    assert!(is_suspended(APP));
    // The server's rights were lent for the write, and not for reading.
    visitor.get("/resource/Kustomization/team-a/app").expect(403, "");
    let patch = eventually("the patch", || audited(lab, "fine").into_iter().find(|entry| entry["verb"] == "patch"));
    assert!(patch["impersonatedUser"].is_null());
}

fn w8_other_origins_and_hosts_are_refused(stage: &Stage) {
    bind(&stage.lab, "flux-web-admin", "", "User", "everyone");
    let mut command = Ui::command(&stage.lab, "open", SERVER_ROLE);
    let spec = merged(anonymous("everyone"), &json!({"baseURL": "https://flux.test"}));
    command.args(["--web-server-only", &config_flag(&stage.lab, &spec)]).env("WEB_SERVICE_NAME", "ui");
    let ui = Ui::start(&stage.lab, command);
    let (visitor, version) = (ui.visitor(), || stage.lab.api.must_get(BASE).resource_version().to_owned());
    let post = |headers: &[(&str, &str)]| visitor.act("reconcile", "Kustomization/team-b/base", headers).status;
    let before = version();
    for headers in [
        &[("sec-fetch-site", "cross-site")][..],
        &[("sec-fetch-site", "same-site"), ("origin", "https://flux.test")],
        &[("origin", "https://other.test")],
        &[("origin", "https://flux.test.other.test")],
        &[("origin", "null")],
    ] {
        assert_eq!(post(headers), 403, "{headers:?}");
    }
    visitor.get("/action?verb=reconcile&kind=Kustomization&namespace=team-b&name=base").expect(404, "");
    for method in [Method::GET, Method::OPTIONS] {
        let answer = visitor.send(method, "/", &[("origin", "https://other.test")], "");
        assert!(answer.headers.keys().all(|name| !name.as_str().starts_with("access-control-")));
    }
    assert_eq!(version(), before);
    assert_eq!([post(&[("sec-fetch-site", "same-origin")]), post(&[("origin", "https://flux.test")])], [303; 2]);
    assert_ne!(version(), before);

    let at = |host: &str| visitor.send(Method::GET, "/user/profile", &[("host", host)], "").status;
    for host in ["flux.test", "FLUX.test:443", "ui", "ui.flux-system.svc:9080", "localhost:1234", "[::1]:9080"] {
        assert_eq!(at(host), 200, "{host}");
    }
    for host in
        ["other.test", "flux.test.other.test", "ui.flux-system.other.test", "flux-operator", "localhost.other.test"]
    {
        assert_eq!(at(host), 421, "{host}");
    }
}

fn w3_a_bad_configuration_or_a_failed_review_gives_nothing_away(stage: &Stage) {
    let lab = &stage.lab;
    let good = config_flag(lab, &anonymous("everyone"));
    for (flags, words) in [
        (vec![config_flag(lab, &json!({"authenticaton": {}}))], "authenticaton"),
        (vec!["--web-config=absent.yaml".into()], "absent.yaml"),
        (vec![good.clone(), "--web-config-secret-name=web".into()], "remove one"),
    ] {
        let (mut command, address) = (Ui::command(lab, "failing", SERVER_ROLE), process::free_address());
        command.args(flags).env("WEB_SERVER_PORT", address.rsplit(':').next().unwrap());
        let mut operator = operator::Operator::start(command, lab.path("failing.txt"));
        assert!(!operator.process.wait().success());
        assert_mentions(&operator.log(), &[words]);
    }
    // This server may read everything, and impersonate nobody.
    let mut command = Ui::command(lab, "reader", "flux-web-user");
    command.args(["--web-server-only", &good]);
    let ui = Ui::start(lab, command);
    for path in ["/", "/resources", "/events", "/workloads", "/resource/HelmRelease/team-a/app"] {
        assert!(!ui.visitor().get(path).expect(403, "impersonate").body.contains("refused-0"), "{path}");
    }
}

/// W3: with no good configuration yet, there is no falling back to one with no login.
fn the_secret_is_followed_and_a_bad_edit_keeps_the_last_good_one(stage: &Stage) {
    let (lab, mut command) = (&stage.lab, Ui::command(&stage.lab, "following", SERVER_ROLE));
    command.arg("--web-server-only").env("WEB_CONFIG_SECRET_NAME", "web");
    let ui = Ui::start(lab, command);
    let (visitor, page) = (ui.visitor(), "/resource/HelmRelease/team-a/app");
    let write = |file: &str| {
        let data = json!({"config.yaml": STANDARD.encode(file)});
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web", "namespace": NAMESPACE}, "data": data}))
    };
    let until_logged =
        |words: &str| until(words, || visitor.get("/user/profile").status > 0 && ui.operator.log().contains(words));
    visitor.get("/resources").expect(503, "The Secret web");
    write("spec: {clientSecret: \"hunter2");
    until_logged("configuration is not used");
    visitor.get("/resources").expect(503, "");
    write(&flux_operator_e2e::web::config(&anonymous("everyone")));
    visitor.wait_for(page, INLINE);

    write(&flux_operator_e2e::web::config(&json!({"authentication": {"type": "OAuth2", "secret": "hunter2"}})));
    until_logged("unknown field");
    visitor.get(page).expect(200, INLINE);
    let mut stream = visitor.stream("/stream").unwrap();
    let secret = write(&flux_operator_e2e::web::config(&stage.issuer.spec(&json!({}))));
    until("the login", || visitor.get(page).status == 401);
    lab.api.patch("test", APP, &json!({"metadata": {"labels": {"a": "b"}}}));
    let started = Instant::now();
    while stream.next(Duration::from_secs(15)) != Heard::End {
        assert!(started.elapsed() < Duration::from_secs(15), "a stream has outlived its configuration");
    }
    lab.api.delete(&api::path_of(&secret));
    std::thread::sleep(Duration::from_millis(1200));
    visitor.get(page).expect(401, "");
    assert!(!ui.operator.log().contains("hunter2"));
}
