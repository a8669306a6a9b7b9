//! How a provider signs in, and where its credentials may go.

use flux_operator_e2e::forges::{App, tls_front};
use flux_operator_e2e::pki::Authority;

use super::*;

const ONE_OF_EACH: [&str; 3] = ["GitHubBranch", "GitLabBranch", "ExternalService"];

#[test]
fn credentials_reach_their_own_forge_and_nothing_else() {
    let (lab, operator) = start();
    headers(&lab);
    github_app(&lab);
    certificates(&lab);
    redirects_and_links(&lab);
    let log = operator.log();
    assert!(!log.contains(TOKEN) && !log.contains("PRIVATE KEY"), "{log}");
    drop(operator);
    lockdown(&lab);
}

fn headers(lab: &Lab) {
    secret(lab, OWN, "bearer", json!({"token": TOKEN, "username": "git", "password": "unused"}));
    let expect = |kind, secret: Value, header, value: &str| {
        let forge = forge_with(Repository { is_public: true, ..Repository::sample() });
        listed(lab, forge.spec(kind, APP), json!({"secretRef": secret}));
        let calls = forge.front.take_calls();
        assert!(!calls.is_empty() && calls.iter().all(|(call, _)| call.header(header) == value), "{calls:?}");
    };
    let named = |name| json!({"name": name});
    expect("GitHubBranch", named("token"), "authorization", "Bearer good-token");
    expect("GitLabBranch", named("token"), "private-token", TOKEN);
    expect("ExternalService", named("token"), "authorization", "Basic Z2l0Omdvb2QtdG9rZW4=");
    expect("ExternalService", named("bearer"), "authorization", "Bearer good-token");
    expect("ExternalService", Value::Null, "accept", "application/json");
    expect("GitHubBranch", Value::Null, "authorization", "");
    expect("GitLabBranch", Value::Null, "private-token", "");

    // A missing Secret does not make the provider anonymous.
    let forge = forge_with(Repository { is_public: true, ..Repository::sample() });
    assert_refused(provider(lab, forge.spec("GitHubTag", APP), json!({"secretRef": named("absent")})), &["absent"]);
    assert!(forge.front.take_calls().is_empty());
}

fn github_app(lab: &Lab) {
    let (app, impostor) = (App::new(&lab.path("app")), App::new(&lab.path("impostor")));
    let forge = Forge::start_with(Some(app.clone()));
    forge.put(APP, Repository::sample());
    let signing_in = |name: &str, app: &App, installation: Value| {
        secret(lab, OWN, name, merged(app.secret(&forge.front.origin()), &installation));
        provider(lab, forge.spec("GitHubBranch", APP), json!({"secretRef": {"name": name}}))
    };
    let cases = [
        ("by-id", json!({"githubAppInstallationID": "100"}), "100", &[][..]),
        (
            "by-user",
            json!({"githubAppInstallationOwner": "alice"}),
            "200",
            &["/orgs/alice/installation", "/users/alice/installation"],
        ),
    ];
    for (name, installation, id, lookups) in cases {
        let provider = signing_in(name, &app, installation);
        assert_mentions(&provider.says(&[]), &[LISTED]);
        assert_mentions(&provider.reconcile(), &[LISTED]);
        let calls = forge.front.take_calls().into_iter().map(|(call, _)| call);
        let (lists, others): (Vec<_>, Vec<_>) = calls.partition(|call| call.target().contains("/repos/"));
        assert!(!lists.is_empty() && lists.iter().all(|call| call.token() == format!("{TOKEN}-of-{id}")));
        let others = Vec::from_iter(others.iter().map(|call| call.target().replace("/api/v3", "")));
        assert_eq!(
            others,
            [lookups, &[&format!("/app/installations/{id}/access_tokens")]].concat(),
            "one token serves both"
        );
    }
    assert_mentions(&signing_in("by-org", &app, json!({"githubAppInstallationOwner": "team"})).says(&[]), &[LISTED]);
    // The right numbers with another key get neither the token nor the listing that were just fetched.
    assert_refused(signing_in("impostor", &impostor, json!({"githubAppInstallationID": "100"})), &["401"]);
    assert_refused(signing_in("stranger", &app, json!({"githubAppInstallationOwner": "nobody"})), &["nobody"]);
    assert_refused(signing_in("neither", &app, json!({})), &["githubAppInstallationID"]);
    let both = json!({"githubAppInstallationID": "100", "githubAppInstallationOwner": "team"});
    assert_refused(signing_in("both", &app, both), &["githubAppInstallationOwner"]);
}

fn certificates(lab: &Lab) {
    let (authority, forge) = (Authority::new(&lab.path("authority")), forge_with(Repository::sample()));
    authority.issue("client", &["extendedKeyUsage=clientAuth"]);
    let trust = json!({"ca.crt": authority.read("ca.crt")});
    secret(lab, OWN, "trust", trust.clone());
    secret(
        lab,
        OWN,
        "pair",
        merged(trust, &json!({"tls.crt": authority.read("client.crt"), "tls.key": authority.read("client.key")})),
    );
    let [open, strict] = [false, true].map(|asks| tls_front(forge.front.address(), &authority, asks));
    let with = |name| json!({"certSecretRef": {"name": name}});
    // Each refusal follows a success with the same URL and token, whose listing it must not be given.
    for kind in ONE_OF_EACH {
        assert!(listed(lab, spec(kind, &open, APP), with("trust")).inputs().len() > 1);
        assert_refused(provider(lab, spec(kind, &open, APP), json!({})), &["certificate"]);
        assert!(listed(lab, spec(kind, &strict, APP), with("pair")).inputs().len() > 1);
        assert_refused(provider(lab, spec(kind, &strict, APP), with("trust")), &[]);
    }
    let without_tls = format!("https://{}", forge.front.address());
    assert_refused(provider(lab, spec("GitHubBranch", &without_tls, APP), json!({})), &["begin its URL with http://"]);
}

/// The other server differs by its port alone, and anyone may read it.
fn redirects_and_links(lab: &Lab) {
    for kind in ONE_OF_EACH {
        let (forge, other) =
            (forge_with(Repository::sample()), forge_with(Repository { is_public: true, ..Repository::sample() }));
        let provider = listed(lab, forge.spec(kind, APP), json!({}));
        let (before, elsewhere) = (provider.inputs(), other.front.origin());
        let assert_safe = |case: &str| {
            let (said, calls) = (provider.reconcile(), other.front.take_calls());
            assert_eq!(provider.inputs(), before, "{kind}, {case}: {said}");
            assert!(calls.iter().all(|(call, _)| call.token().is_empty()), "{kind}, {case}: {calls:?}");
            assert!(said.starts_with(FAILED) || !calls.is_empty(), "{kind}, {case}: {said}");
            said
        };
        let to = elsewhere.clone();
        forge.front.inject(move |call, _| Answer::redirect(307, format!("{to}{}", call.target())));
        assert_safe("a redirect");
        other.front.inject(|call, usual| match call.query("hop") {
            None => Answer::redirect(
                302,
                format!("{}{}hop=2", call.target(), if call.url.query().is_some() { '&' } else { '?' }),
            ),
            Some(_) => usual(),
        });
        assert_safe("a second hop that stays on the other server");
        other.front.heal();
        if kind != "ExternalService" {
            forge.front.inject(move |call, usual| match call.page() {
                1 => {
                    let next = format!("{elsewhere}{}?{}", call.url.path(), call.with_page(2).query().unwrap());
                    usual().with("link", format!(r#"<{next}>; rel="next""#))
                }
                _ => Answer::json(404, &json!({})),
            });
            assert_safe("a link");
        }

        // A repository that was renamed is on the same server, and still needs the token.
        forge.put("team/new", Repository::sample());
        forge.front.inject(|call, usual| {
            match call.target().replace("team/app", "team/new").replace("%2Fapp", "%2Fnew") {
                new if new != call.target() => Answer::redirect(301, new),
                _ => usual(),
            }
        });
        assert_mentions(&provider.reconcile(), &[LISTED]);
        assert_eq!(provider.inputs(), before);
        forge.front.inject(|call, _| Answer::redirect(302, &call.url));
        assert_mentions(&provider.reconcile(), &[FAILED]);
        remove([provider]);
    }
}

/// On the host's network, loopback is the node.
fn lockdown(lab: &Lab) {
    let server = Front::start(|_| Answer::json(200, &json!([])));
    for flag in ["--default-service-account=tenant", "--default-workload-identity-service-account=tenant"] {
        let _operator = lab.operator_as("operator", &lab.api.server, &["--enable-leader-election=false", flag]);
        let origins = ["127.0.0.1", "localhost"].map(|host| server.origin().replace("127.0.0.1", host));
        let kinds = [&ONE_OF_EACH[..], &["GiteaBranch", "OCIArtifactTag"]].concat();
        lab.api.apply(
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "tenant", "namespace": OWN}}),
        );
        let specs = kinds.iter().flat_map(|kind| origins.iter().map(|origin| spec(kind, origin, APP)));
        for provider in Vec::from_iter(specs.map(|spec| provider(lab, spec, json!({})))) {
            assert_refused(provider, &["is not allowed"]);
        }
    }
    assert!(server.take_calls().is_empty());
}
