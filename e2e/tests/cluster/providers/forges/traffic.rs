//! How often a forge is asked.

use std::sync::{Arc, OnceLock};

use jiff::{SignedDuration, Timestamp};

use super::*;

#[test]
fn a_forge_is_asked_sparingly_and_not_while_it_has_said_to_wait() {
    let (lab, _operator) = start();
    conditional_requests(&lab);
    shared_listings(&lab);
    rate_limits(&lab);
}

fn statuses(forge: &Forge) -> Vec<u16> {
    forge.front.take_calls().iter().map(|(_, status)| *status).collect()
}

fn conditional_requests(lab: &Lab) {
    let names = |count: usize| Vec::from_iter((0..count).map(|index| format!("branch-{index:03}")));
    let forge = forge_with(Repository { branches: names(150), ..Repository::default() });
    let provider = listed(lab, forge.spec("GitHubBranch", APP), json!({"filter": {"limit": 1000}}));
    assert_eq!(statuses(&forge).iter().filter(|status| **status == 200).count(), 2);
    let expect = |count| {
        forge.edit(APP, |repository| repository.branches = names(count));
        assert_mentions(&provider.reconcile(), &[LISTED]);
        assert_eq!(provider.values("branch"), names(count));
        statuses(&forge)
    };
    assert_eq!(expect(150), [304, 304]);
    assert_eq!(expect(151), [304, 200]);
    // The first page stays the same while the second goes and comes back.
    expect(100);
    expect(101);

    let other = forge_with(Repository { branches: names(100), ..Repository::default() });
    let provider = listed(lab, other.spec("GitHubBranch", APP), json!({"filter": {"limit": 1000}}));
    other.edit(APP, |repository| repository.branches = names(101));
    provider.reconcile();
    assert_eq!(provider.values("branch"), names(101), "a full last page has gained a successor");
}

fn shared_listings(lab: &Lab) {
    for kind in ["GitHubPullRequest", "GitLabMergeRequest"] {
        let forge = forge_with(Repository { pulls: pulls(10), ..Repository::default() });
        let filter = |number| json!({"filter": {"includeBranch": format!("-{number}$")}});
        let providers = Vec::from_iter((1..=10).map(|number| provider(lab, forge.spec(kind, APP), filter(number))));
        for (provider, number) in providers.iter().zip(1..) {
            provider.says(&[LISTED]);
            assert_eq!(provider.values("id"), [format!("{number}")]);
        }
        // A slow machine may need a second one.
        assert!(statuses(&forge).len() <= 2, "{kind}");

        forge.edit(APP, |repository| repository.pulls[9].sha = sha("pushed"));
        providers[0].reconcile();
        assert_eq!(providers[0].values("sha"), [sha("pushed")], "a request lists afresh");
        assert_refused(provider(lab, forge.spec(kind, APP), json!({"secretRef": null})), &["404"]);
        assert_refused(provider(lab, forge.spec(kind, APP), token(lab, "wrong", "wrong-token")), &["401"]);
    }
}

/// The refusal that says to wait until a time.
type Limit = fn(Timestamp) -> Answer;

fn retry_after(status: u16, until: Timestamp) -> Answer {
    let seconds = until.as_second() - Timestamp::now().as_second();
    Answer::json(status, &json!({"message": "Retry later"})).with("retry-after", seconds)
}

fn exhausted(until: Timestamp) -> Answer {
    let refusal = Answer::json(403, &json!({"message": "API rate limit exceeded for user ID 1."}));
    refusal.with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", until.as_second())
}

fn told_until(said: &str) -> Timestamp {
    assert_mentions(said, &[FAILED, "rate", "until "]);
    said.split_once("until ").unwrap().1.split_inclusive('Z').next().unwrap().parse().unwrap()
}

fn rate_limits(lab: &Lab) {
    let other_token = token(lab, "other", &format!("{TOKEN}-2"));
    let limits: [(&str, Limit); 4] = [
        ("GitHubTag", exhausted),
        // `Retry-After` comes first, though the quota is renewed much later.
        ("GitHubBranch", |until| {
            retry_after(403, until).with("x-ratelimit-remaining", 7).with("x-ratelimit-reset", until.as_second() + 3000)
        }),
        ("GitLabTag", |until| retry_after(429, until).with("ratelimit-remaining", 7)),
        ("ExternalService", |until| retry_after(429, until)),
    ];
    let cases = limits.map(|(kind, limit)| {
        let forge = forge_with(Repository::sample());
        forge.put("team/second", Repository::sample());
        let first = listed(lab, forge.spec(kind, APP), json!({}));
        // The limit runs from the first request that meets it.
        let (before, ends) = (first.inputs(), Arc::new(OnceLock::new()));
        let shared = ends.clone();
        forge.front.inject(move |call, usual| {
            let end = *shared.get_or_init(|| Timestamp::from_second(call.at.as_second() + 5).unwrap());
            if call.token() == TOKEN && call.at < end { limit(end) } else { usual() }
        });
        let (told, end) = (told_until(&first.reconcile()), *ends.get().unwrap());
        assert!(told.duration_since(end).abs() <= SignedDuration::from_secs(2), "{kind}: {told} for {end}");
        assert_eq!(first.inputs(), before);

        // Neither a request nor another repository gets round it, and other credentials are not held.
        first.reconcile();
        // Many services may stand behind one gateway, so the pause of one holds for its URL alone.
        let repository = if kind == "ExternalService" { APP } else { "team/second" };
        let second = provider(lab, forge.spec(kind, repository), json!({}));
        listed(lab, forge.spec(kind, APP), other_token.clone());
        (forge, first, second)
    });

    let forge = forge_with(Repository::sample());
    let wary = listed(lab, forge.spec("GitHubTag", APP), json!({}));
    forge.front.inject(|_, _| {
        Answer::json(403, &json!({"message": "Resource not accessible by integration"}))
            .with("x-ratelimit-remaining", 7)
    });
    let said = wary.reconcile();
    assert!(said.starts_with(FAILED) && !said.contains("until"), "a lack of rights is no limit: {said}");
    forge.front.inject(|_, _| {
        Answer::json(403, &json!({"message": "You have exceeded a secondary rate limit."}))
            .with("x-ratelimit-remaining", 7)
    });
    let wait = told_until(&wary.reconcile()).duration_since(Timestamp::now());
    assert!(wait > SignedDuration::from_secs(50), "with no time given, GitHub asks for a minute: {wait}");

    for (forge, first, second) in cases {
        first.says(&[LISTED]);
        second.says(&[LISTED]);
        let refused = Vec::from_iter(forge.front.take_calls().into_iter().filter(|(_, status)| *status >= 400));
        assert_eq!(refused.len(), 1, "{:?}", Vec::from_iter(refused.iter().map(|(call, _)| (call.at, call.target()))));
    }
}
