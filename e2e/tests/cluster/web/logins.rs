//! Logins at the stand-in issuer, with two replicas of the UI.

use flux_operator_e2e::issuer::{CLIENT_ID, CLIENT_SECRET, Signing};

use super::stage::INLINE;
use super::*;

const PAGE: &str = "/resource/HelmRelease/team-a/app";

fn tom() -> Value {
    json!({"email": "tom", "groups": ["team-a"]})
}

#[test]
fn only_a_sound_login_gives_a_session_and_no_request_does_harm() {
    let stage = Stage::new();
    stage.issuer.state().is_down = true;
    let spec = stage.issuer.spec(&json!({"authentication": {"oauth2": {"scopes": ["email", "groups"]}}}));
    let (one, two) = (stage.serve("one", &spec), stage.serve("two", &spec));
    w3_an_issuer_that_is_down_lets_nobody_in(&stage, &one);
    w9_a_token_is_checked_in_full(&stage, &one);
    w9_a_login_is_tied_to_its_browser_and_ends_at_our_own_page(&stage, &one, &two);
    w10_cookies_are_sealed_and_hold_300_groups(&stage, &one, &two);
    an_expired_token_is_refreshed_once(&stage, &one);
    w10_a_session_and_its_streams_end_on_time(&stage);
    expressions_decide_under_a_sub_path(&stage);
    limits::w13_no_request_gives_500_or_stops_the_server(&stage, &one);

    // W6, at the most talkative level.
    let (log, visitor) = (one.operator.log() + &two.operator.log(), stage.user(&one, "tom", &[]));
    let cookie = visitor.cookies.lock().unwrap()["flux-session-0"].clone();
    visitor.get("/").expect(200, "");
    assert!(stage.issuer.state().issued.iter().all(|secret| !log.contains(secret)) && !log.contains(CLIENT_SECRET));
    assert!(!one.operator.log().contains(&cookie));
    assert_eq!(
        stage.lab.api.names(&api::namespaced("coordination.k8s.io/v1", "leases", "")),
        [""; 0],
        "the UI alone takes no Lease"
    );
    drop((one, two));
    limits::w13_a_flood_is_refused_and_the_lease_is_kept(&stage);
}

fn w3_an_issuer_that_is_down_lets_nobody_in(stage: &Stage, ui: &Ui) {
    assert!(!ui.visitor().get("/resources").expect(401, "Log in").body.contains("team-a"));
    ui.visitor().get("/oauth2/authorize").expect(503, "cannot be reached");
    assert!(ui.visitor().stream("/stream").is_err_and(|status| status.contains("401")));
    stage.issuer.state().is_down = false;
    stage.user(ui, "tom", &["team-a"]).get(PAGE).expect(200, INLINE);
}

fn w9_a_token_is_checked_in_full(stage: &Stage, ui: &Ui) {
    let now = jiff::Timestamp::now().as_second();
    let wrong = [
        (json!({"iss": "https://other.test"}), "Issuer"),
        (json!({"iss": null}), "iss"),
        (json!({"aud": "another-client"}), "Audience"),
        (json!({"aud": null}), "aud"),
        (json!({"aud": [CLIENT_ID, "another-client"], "azp": "another-client"}), "another client"),
        (json!({"nonce": "another"}), "another login"),
        (json!({"nonce": null}), "another login"),
        (json!({"exp": now - 120}), "Expired"),
        (json!({"exp": null}), "exp"),
        (json!({"nbf": now + 600}), "Immature"),
    ];
    let unsigned = [
        (Signing::WithAnotherKey, "Signature"),
        (Signing::NotAtAll, "not signed"),
        (Signing::Symmetrically, "public key"),
    ];
    let all = wrong.map(|(claims, words)| (Signing::Properly, claims, words)).into_iter();
    for (signing, claims, words) in all.chain(unsigned.map(|(signing, words)| (signing, json!({}), words))) {
        stage.issuer.state().signing = signing;
        let visitor = ui.visitor();
        stage.issuer.log_in(&visitor, &merged(claims, &tom())).expect(403, words);
        visitor.get(PAGE).expect(401, "");
    }
    stage.issuer.state().signing = Signing::Properly;
    stage.issuer.rotate_key();
    let shared = json!({"aud": ["another-client", CLIENT_ID], "azp": CLIENT_ID});
    stage.issuer.log_in(&ui.visitor(), &merged(tom(), &shared)).expect(303, "");
}

fn w9_a_login_is_tied_to_its_browser_and_ends_at_our_own_page(stage: &Stage, one: &Ui, two: &Ui) {
    let (issuer, visitor, other) = (&stage.issuer, one.visitor(), one.visitor());
    let callback = issuer.begin(&visitor, "/oauth2/authorize?originalPath=%2Fresources%3Fkind%3DHelmRelease");
    other.get(&callback).expect(403, "not started in this browser");
    let others = issuer.begin(&other, "/oauth2/authorize");
    other.get(&callback).expect(403, "not started in this browser");
    // Its own state with a code that was meant for someone else fails by PKCE.
    let stolen = issuer.begin(&one.visitor(), "/oauth2/authorize");
    other
        .get(&format!("{}&{}", stolen.split_once('&').unwrap().0, others.split_once('&').unwrap().1))
        .expect(403, "invalid_grant");

    let (elsewhere, replay) = (visitor.at(two), visitor.at(one));
    assert_eq!(elsewhere.get(&callback).header("location"), "/resources?kind=HelmRelease");
    replay.get(&callback).expect(403, "");
    for path in ["//other.test", "https://other.test", "/%5Cother.test", "/%09/other.test", "/.//other.test"] {
        let callback = issuer.begin(&visitor, &format!("/oauth2/authorize?originalPath={path}"));
        assert_eq!(visitor.get(&callback).header("location"), "/", "{path}");
    }
}

fn w10_cookies_are_sealed_and_hold_300_groups(stage: &Stage, one: &Ui, two: &Ui) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut guid = || [8, 4, 4, 4, 12].map(|length| String::from_iter((0..length).map(|_| random.digit(16)))).join("-");
    let (groups, visitor) = (Vec::from_iter((0..1500).map(|_| guid())), one.visitor());
    bind(&stage.lab, "flux-web-admin", "team-a", "Group", &groups[299]);
    stage.issuer.log_in(&visitor, &json!({"email": "tom", "groups": groups})).expect(403, "impersonation.groups");
    let answer = stage.issuer.log_in(&visitor, &json!({"email": "tom", "groups": groups[..300]})).expect(303, "");
    for cookie in answer.headers.get_all("set-cookie") {
        assert_mentions(cookie.to_str().unwrap(), &["; HttpOnly", "; SameSite=Lax", "; Secure", "; Path=/;"]);
    }
    for ui in [one, two] {
        visitor.at(ui).get(PAGE).expect(200, INLINE);
    }
    visitor.at(two).act("reconcile", "HelmRelease/team-a/app", &[]).expect(303, "");

    let names = Vec::from_iter(visitor.cookies.lock().unwrap().keys().cloned());
    assert_eq!(names.len(), 3, "docs/web.md gives this size");
    for name in &names {
        let (changed, short) = (visitor.at(one), visitor.at(one));
        changed.cookies.lock().unwrap().get_mut(name).unwrap().replace_range(20..28, "AAAAAAAA");
        short.cookies.lock().unwrap().remove(name);
        assert_eq!([changed.get(PAGE).status, short.get(PAGE).status], [401; 2], "{name}");
    }
    // A smaller session leaves no part of the larger behind.
    stage.issuer.log_in(&visitor, &tom()).expect(303, "");
    visitor.get(PAGE).expect(200, "");
    visitor.send(Method::POST, "/logout", &[("sec-fetch-site", "cross-site")], "").expect(403, "");
    visitor.send(Method::POST, "/logout", &[], "").expect(303, "");
    assert!(visitor.cookies.lock().unwrap().is_empty());
}

fn an_expired_token_is_refreshed_once(stage: &Stage, ui: &Ui) {
    let issuer = &stage.issuer;
    issuer.state().lifetime = 2;
    let [kept, demoted, replaced, revoked] = [(); 4].map(|()| stage.user(ui, "tom", &["team-a"]));
    issuer.state().lifetime = 3600;
    issuer.rotate_key();
    std::thread::sleep(Duration::from_millis(2100));

    issuer.state().is_down = true;
    kept.get(PAGE).expect(503, "cannot be reached");
    issuer.state().is_down = false;
    std::thread::scope(|scope| {
        for tab in [(); 4].map(|()| kept.at(ui)) {
            scope.spawn(move || [(); 2].map(|()| tab.get(PAGE).expect(200, INLINE)));
        }
    });
    assert_eq!(issuer.state().refreshes, 1);
    issuer.state().claims = json!({"email": "tom"});
    demoted.get(PAGE).expect(403, "");
    issuer.state().claims = merged(tom(), &json!({"sub": "someone-else"}));
    replaced.get(PAGE).expect(401, "");
    issuer.state().refresh_tokens.clear();
    revoked.get(PAGE).expect(401, "");
}

fn w10_a_session_and_its_streams_end_on_time(stage: &Stage) {
    let ui = stage
        .serve("brief", &stage.issuer.spec(&json!({"insecure": true, "authentication": {"sessionDuration": "4s"}})));
    let visitor = ui.visitor();
    assert!(!stage.issuer.log_in(&visitor, &tom()).header("set-cookie").contains("Secure"));
    let (started, mut stream) = (Instant::now(), visitor.stream("/stream").unwrap());
    while stream.next(Duration::from_secs(9)) != Heard::End {
        assert!(started.elapsed() < Duration::from_secs(9), "the stream has outlived its session");
    }
    // This visitor keeps a cookie past its Max-Age, so it is the server that refuses.
    visitor.get(PAGE).expect(401, "");
}

/// W3 for expressions that fail, and W4 for the names that a configuration allows.
fn expressions_decide_under_a_sub_path(stage: &Stage) {
    let oauth2 = json!({
        "autoLogin": true, "authURLParams": {"prompt": "consent"},
        "variables": [{"name": "domain", "expression": "claims.email.split('@')[1]"}],
        "validations": [{"expression": "variables.domain == 'staff.test'", "message": "Staff only"}],
        "impersonation": {"groups": "claims.roles", "allowSystemNames": true},
    });
    let spec = json!({"baseURL": "https://flux.test/gitops/", "authentication": {"oauth2": oauth2}});
    let ui = stage.serve("nested", &stage.issuer.spec(&spec));
    let (visitor, page) = (ui.visitor(), format!("/gitops{PAGE}"));
    let start = visitor.get(&page).expect(303, "").header("location").to_owned();
    assert_mentions(
        visitor.get(&start).header("location"),
        &["prompt=consent", "flux.test%2Fgitops%2Foauth2%2Fcallback"],
    );
    let log_in = |claims: Value| {
        stage.issuer.state().claims = claims;
        visitor.get(&stage.issuer.begin(&visitor, &start))
    };
    log_in(json!({"email": "tom@guests.test", "roles": ["team-a"]})).expect(403, "Staff only");
    log_in(json!({"email": "tom", "roles": ["team-a"]})).expect(403, "variables[0]");
    log_in(json!({"email": "tom@staff.test"})).expect(403, "impersonation.groups");
    log_in(json!({"email": "tom@staff.test", "roles": "team-a"})).expect(403, "wrong type");
    let done = log_in(json!({"email": "tom@staff.test", "roles": ["team-a", "system:staff"]}));
    assert_eq!(done.header("location"), page);
    assert_mentions(done.header("set-cookie"), &["Path=/gitops;"]);
    // A proxy may pass the prefix on, or take it off.
    for path in [&page, PAGE] {
        for link in visitor.get(path).expect(200, INLINE).links().iter().filter(|link| link.starts_with('/')) {
            assert!(link.starts_with("/gitops/"), "{link}");
            assert!(!link.contains("_assets") || visitor.get(link).status == 200, "{link}");
        }
    }
    // Other rules mean another key.
    stage
        .user(&stage.serve("other", &stage.issuer.spec(&json!({}))), "tom", &["admins"])
        .at(&ui)
        .get(&page)
        .expect(303, "");
}
