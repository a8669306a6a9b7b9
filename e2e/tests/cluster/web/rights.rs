//! Who is shown what, and what it costs when nobody looks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;

use super::stage::{APP, BASE, HOOK, INLINE, PRIVATE, SECRET};
use super::*;

type Pages = BTreeMap<String, Answer>;

#[track_caller]
fn assert_absent(pages: &Pages, marker: &str) {
    let around = |(path, page): (&String, &Answer)| {
        let whole = format!("{:?} {}", page.headers, page.body);
        let (before, _) = whole.split_once(marker)?;
        Some(format!("{path}: {}", &before[before.floor_char_boundary(before.len().saturating_sub(100))..]))
    };
    assert_eq!(Vec::from_iter(pages.iter().filter_map(around)), [""; 0], "{marker} is shown");
}

/// It shows that the crawl reaches the places where a marker could be.
#[track_caller]
fn assert_present(pages: &Pages, words: &str) {
    assert!(pages.values().any(|page| page.body.contains(words)), "no page has {words}");
}

#[test]
fn each_visitor_sees_only_what_they_may() {
    let stage = Stage::new();
    let (public, people) = (stage.serve("public", &json!({})), stage.serve("people", &stage.issuer.spec(&json!({}))));
    let (admin, tenant) = (stage.user(&people, "ada", &["admins"]), stage.user(&people, "tom", &["team-a"]));
    assert_eq!(
        audited(&stage.lab, "public").len() + audited(&stage.lab, "people").len(),
        0,
        "W14: nobody has looked yet"
    );

    let for_public = w1_with_no_login_only_flux_objects_and_their_status_show(&stage, &public);
    admin.wait_for("/", &format!("{PRIVATE}-message"));
    let for_admin = stage.crawl(&admin);
    for place in ["value", "patch", "substitution", "config", "input", "image"] {
        assert_present(&for_admin, &format!("{INLINE}-{place}"));
    }
    let for_tenant = w5_shared_watches_are_filtered_by_the_viewers_rights(&stage, &people, &tenant);
    w4_a_requests_own_credentials_are_not_passed_on(&stage, &people, &tenant);
    w2_whatever_is_read_for_a_user_is_read_as_that_user(&stage, &people);
    for pages in [&for_public, &for_admin, &for_tenant] {
        w6_no_secret_is_sent(pages);
        w11_text_from_the_cluster_is_escaped(pages);
    }
    w12_no_artifact_is_fetched(&stage, &admin);
    w5_a_right_that_is_taken_away_ends_within_a_minute(&stage, &tenant);
    w14_watches_are_shared_and_end_after_the_last_viewer(&stage);
}

fn w1_with_no_login_only_flux_objects_and_their_status_show(stage: &Stage, ui: &Ui) -> Pages {
    let visitor = ui.visitor();
    visitor.wait_for("/", &format!("{PRIVATE}-message"));
    let pages = stage.crawl(&visitor);
    assert_present(&pages, "Receiver initialized");
    for marker in [INLINE, &format!("{PRIVATE}-image"), "name=\"verb\""] {
        assert_absent(&pages, marker);
    }
    for path in
        ["/workloads", "/events", "/workload/Deployment/team-a/web", &format!("/logs/Pod/team-a/{}", stage.pod())]
    {
        assert_eq!(pages[path].status, 403, "{path}");
    }
    visitor.act("suspend", "Kustomization/team-a/app", &[]).expect(403, "web.config");
    for entry in audited(&stage.lab, "public").iter().filter(|entry| entry["objectRef"].is_object()) {
        let (group, uri) = (text(&entry["objectRef"]["apiGroup"]), text(&entry["requestURI"]));
        assert!(group.contains("flux") || uri.contains("part-of%3Dflux"), "{uri}");
    }
    pages
}

fn w5_shared_watches_are_filtered_by_the_viewers_rights(stage: &Stage, ui: &Ui, tenant: &Visitor) -> Pages {
    tenant.wait_for("/", "An object you cannot see");
    let pages = stage.crawl(tenant);
    assert_absent(&pages, PRIVATE);
    assert_absent(&pages, "name=\"verb\"");
    assert_present(&pages, &format!("{INLINE}-value"));
    assert_eq!(pages["/resource/Kustomization/team-b/base"].status, 403);
    tenant.get("/resource/Kustomization/team-b/absent").expect(403, "");
    assert!(["/resources", "/events", "/workloads"].iter().all(|list| !pages[*list].body.contains("<option>team-b")));
    // The same name with other groups has other rights.
    stage.user(ui, "tom", &["admins"]).wait_for("/resources", PRIVATE);
    let stranger = stage.crawl(&stage.user(ui, "tom", &[]));
    [PRIVATE, INLINE, "refused-0"].into_iter().for_each(|marker| assert_absent(&stranger, marker));

    // A diagnosis that is still under way may speak once, so the silence has several tries.
    let touch = |path| {
        stage.lab.api.patch("test", path, &json!({"metadata": {"labels": {"touched": fastrand::u32(..).to_string()}}}))
    };
    let quiet = (0..3).find_map(|_| {
        let mut stream = tenant.stream("/stream?workloads=1&events=1&pods=team-b").unwrap();
        touch(BASE);
        (stream.next(Duration::from_secs(1)) == Heard::Silence).then_some(stream)
    });
    let mut stream = quiet.expect("the stream tells of another team's change");
    touch(APP);
    assert_eq!(stream.next(Duration::from_secs(5)), Heard::Message);
    pages
}

fn w4_a_requests_own_credentials_are_not_passed_on(stage: &Stage, ui: &Ui, tenant: &Visitor) {
    let token = format!("Bearer {}", stage.lab.api.token);
    let headers = [("impersonate-user", "admin"), ("impersonate-group", "system:masters"), ("authorization", &token)];
    tenant.send(Method::GET, "/resource/Kustomization/team-b/base", &headers, "").expect(403, "tom");
    ui.visitor().send(Method::GET, "/resources", &headers, "").expect(401, "");
    for claims in [json!({"email": "system:admin"}), json!({"email": "eve", "groups": [" system:masters"]})] {
        stage.issuer.log_in(&ui.visitor(), &claims).expect(403, "allowSystemNames");
    }
}

fn w2_whatever_is_read_for_a_user_is_read_as_that_user(stage: &Stage, ui: &Ui) {
    for (claims, words) in [
        (json!({}), "neither"),
        (json!({"email": " ", "groups": []}), "neither"),
        (json!({"email": "eve", "groups": [""]}), "empty"),
        (json!({"email": "eve\r\nimpersonate-group: admins"}), "control"),
    ] {
        let visitor = ui.visitor();
        stage.issuer.log_in(&visitor, &claims).expect(403, words);
        visitor.get("/resources").expect(401, "");
    }
    stage.user(ui, "", &["team-a"]).get("/resource/HelmRelease/team-a/app").expect(200, INLINE);

    let entries = audited(&stage.lab, "people");
    let (own, lent): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry["impersonatedUser"].is_null());
    for entry in own.iter().filter(|entry| entry["objectRef"].is_object()) {
        let is_shared = ["list", "watch"].contains(&text(&entry["verb"])) && entry["objectRef"]["namespace"].is_null();
        assert!(is_shared, "the server has asked as itself: {entry}");
    }
    let users = BTreeSet::from_iter(lent.iter().map(|entry| text(&entry["impersonatedUser"]["username"])));
    assert_eq!(users, ["ada", "flux-operator:web:nameless", "tom"].into());
    assert!(lent.iter().any(|entry| entry["objectRef"]["subresource"] == "log"));
    // W8: all of this was GET, and a review is the only thing that it may create.
    let is_read = |entry: &Value| ["get", "list", "watch"].contains(&text(&entry["verb"]));
    assert!(entries.iter().all(|entry| is_read(entry) || entry["objectRef"]["apiGroup"] == "authorization.k8s.io"));
}

fn w6_no_secret_is_sent(pages: &Pages) {
    // The third is the start of the first in base64.
    [SECRET, &HOOK[..16], "enFzZWNy"].into_iter().for_each(|marker| assert_absent(pages, marker));
    assert_present(pages, "@git.test/app");
}

fn w11_text_from_the_cluster_is_escaped(pages: &Pages) {
    ["<script>", "<img src=x", "\"'><"].into_iter().for_each(|marker| assert_absent(pages, marker));
    assert_present(pages, "&lt;script&gt;alert(1)");
    for (path, page) in pages {
        let policy = page.header("content-security-policy");
        assert_mentions(policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
        assert!(!policy.contains("unsafe") && page.header("x-content-type-options") == "nosniff", "{path}");
        assert!(path.contains("/_assets/") || page.header("cache-control") == "no-store", "{path}");
        for link in page.links().iter().filter(|_| !path.contains("/_assets/")) {
            assert!(
                ["/", "#", "?", "http://", "https://"].iter().any(|start| link.starts_with(start)),
                "{path}: {link}"
            );
        }
        assert!(!page.body.contains("src=\"http") && !page.body.contains("src=\"//"), "{path}");
    }
}

fn w12_no_artifact_is_fetched(stage: &Stage, admin: &Visitor) {
    admin.act("download", "GitRepository/team-a/app", &[]).expect(404, "no such action");
    assert_eq!(stage.downloads.load(Ordering::Relaxed), 0);
}

fn w5_a_right_that_is_taken_away_ends_within_a_minute(stage: &Stage, tenant: &Visitor) {
    tenant.get("/resources").expect(200, "refused-0");
    stage.lab.api.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/team-a/rolebindings");
    eventually_within(Duration::from_secs(59), "the right to end", || {
        std::thread::sleep(Duration::from_secs(1));
        ["/resources", "/"].iter().all(|path| !tenant.get(path).body.contains("refused-0")).then_some(())
    });
}

fn w14_watches_are_shared_and_end_after_the_last_viewer(stage: &Stage) {
    let watches = |account: &str, resource: &str, phase: &str| {
        let is_it = |entry: &&Value| {
            entry["verb"] == "watch"
                && entry["stage"] == phase
                && text(&entry["objectRef"]["resource"]).contains(resource)
        };
        audited(&stage.lab, account).iter().filter(is_it).count()
    };
    assert_eq!(watches("people", "kustomizations", "ResponseStarted"), 1);
    eventually_within(Duration::from_secs(60), "the watches to end", || {
        std::thread::sleep(Duration::from_millis(500));
        (watches("public", "", "ResponseComplete") == watches("public", "", "ResponseStarted")).then_some(())
    });
    let before = audited(&stage.lab, "public").len();
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(audited(&stage.lab, "public").len(), before);
}
