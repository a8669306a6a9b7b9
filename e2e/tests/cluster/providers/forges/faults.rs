//! A short list is a delete, so no fault may shorten one.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn no_fault_of_a_forge_shortens_the_inputs() {
    let (lab, _operator) = start();
    let forge = forge_with(Repository::sample());
    for kind in [&GITHUB[..], &GITLAB, &["ExternalService"]].concat() {
        let with_stall = ["GitHubTag", "GitLabEnvironment", "ExternalService"].contains(&kind);
        assert_faults_keep_inputs(&lab, kind, &forge.front.origin(), APP, with_stall);
        a_true_empty_list_empties(&lab, kind);
    }
    an_item_goes_between_two_pages(&lab);
    endless_and_hollow_pages(&lab);
    bad_replies_of_a_service(&lab);
    a_stalled_forge_holds_up_no_other(&lab);
}

fn a_true_empty_list_empties(lab: &Lab, kind: &str) {
    let forge = forge_with(Repository::sample());
    let provider = listed(lab, forge.spec(kind, APP), json!({}));
    forge.put(APP, Repository::default());
    assert_mentions(&provider.reconcile(), &[LISTED]);
    let status = &lab.api.must_get(&provider.path)["status"];
    let empty = flux_operator_manifest::digest::sha256(if kind == "ExternalService" { "[]\n" } else { "null\n" });
    assert_eq!((&status["exportedInputs"], text(&status["lastExportedRevision"])), (&Value::Null, &*empty), "{kind}");
}

/// The first item goes, so the first of the second page moves to the page that has been read.
fn an_item_goes_between_two_pages(lab: &Lab) {
    for kind in [&GITHUB[..], &GITLAB].concat() {
        let forge = forge_with(Repository::sample());
        let provider = listed(lab, forge.spec(kind, APP), json!({}));
        let (before, is_first, changed) = (provider.inputs(), AtomicBool::new(true), forge.clone());
        forge.front.inject(move |call, usual| {
            if call.page() == 2 && is_first.swap(false, Ordering::Relaxed) {
                changed.edit(APP, |all| {
                    drop((all.pulls.remove(0), all.branches.remove(0), all.tags.remove(0), all.environments.remove(0)))
                });
            }
            usual()
        });
        provider.reconcile();
        let during = provider.inputs();
        assert_mentions(&provider.reconcile(), &[LISTED]);
        let after = provider.inputs();
        assert_eq!(after.len(), before.len() - 1, "{kind}");
        assert!(after.iter().all(|input| during.contains(input)), "{kind} lost what is still there: {during:?}");
        forge.front.heal();
    }
}

/// Spoils the answers to a provider in one way after another.
struct Spoiler<'a> {
    forge: Forge,
    provider: Provider<'a>,
    inputs: Vec<Value>,
}

impl<'a> Spoiler<'a> {
    fn new(lab: &'a Lab, kind: &str) -> Self {
        let forge = forge_with(Repository::sample());
        let provider = listed(lab, forge.spec(kind, APP), json!({}));
        Self { inputs: provider.inputs(), forge, provider }
    }

    /// Asserts that the listing fails with these words, and that the inputs stay.
    #[track_caller]
    fn fails(&self, words: &str, spoil: impl Fn(&Call, Answer) -> Answer + Send + Sync + 'static) {
        self.forge.front.inject(move |call, usual| spoil(call, usual()));
        let said = self.provider.reconcile();
        assert_eq!(self.provider.inputs(), self.inputs, "{said:.2000}");
        assert!(said.starts_with("False") && said.contains(words) && said.len() < 2000, "{said:.2000}");
    }
}

fn endless_and_hollow_pages(lab: &Lab) {
    let next = |url| format!(r#"<{url}>; rel="next""#);
    for (kind, key) in [("GitHubBranch", "sha"), ("GitLabBranch", "id")] {
        let (spoiler, branch) =
            (Spoiler::new(lab, kind), move |name: &str| json!([{"name": name, "commit": {key: sha(name)}}]));
        spoiler
            .fails("same page", move |call, _| Answer::json(200, &branch("a")).with("link", next(call.with_page(2))));
        assert!(spoiler.forge.front.take_calls().len() < 100, "a repeated page is noticed at once");
        spoiler.fails("10 MiB", move |_, _| {
            Answer::new(200, "application/json", branch("a").to_string() + &" ".repeat(11 << 20))
        });
        spoiler.fails("shape", |_, _| Answer::json(200, &Value::Null));
        spoiler.fails("commit", |_, _| Answer::json(200, &json!([{"name": "main"}])));
        spoiler.fails("204", |_, _| Answer::new(204, "application/json", ""));
        if kind == "GitHubBranch" {
            spoiler.fails("1000 pages", move |call, _| {
                Answer::json(200, &branch(&call.page().to_string())).with("link", next(call.with_page(call.page() + 1)))
            });
        } else {
            // GitLab has answered so, with headers that count the missing branches.
            spoiler
                .fails("", |call, usual| if call.page() > 1 { Answer { body: "[]".into(), ..usual } } else { usual });
        }
        remove([spoiler.provider]);
    }
}

fn bad_replies_of_a_service(lab: &Lab) {
    let spoiler = Spoiler::new(lab, "ExternalService");
    let replies = [
        ("shape", Value::Null),
        ("shape", json!({})),
        ("shape", json!(["a"])),
        ("an id", json!([{}])),
        ("an id", json!([{"id": 1}])),
        ("unique", json!([{"id": "twin"}, {"id": "twin"}])),
        ("900", json!([{"id": "a", "note": "x".repeat(901 << 10)}])),
    ];
    for (words, inputs) in replies {
        spoiler.fails(words, move |_, _| Answer::json(200, &json!({"inputs": inputs})));
    }
    remove([spoiler.provider]);
}

fn a_stalled_forge_holds_up_no_other(lab: &Lab) {
    let (stalled, healthy) = (Forge::start(), forge_with(Repository::sample()));
    stalled.front.inject(|_, _| Answer::json(200, &json!([])).delivered(Delivery::Stalled));
    let kind = |index: usize| ["GitHubBranch", "GitLabBranch", "ExternalService"][index % 3];
    let held = Vec::from_iter(
        (0..30).map(|index| provider(lab, stalled.spec(kind(index), &format!("team/{index}")), json!({}))),
    );
    until("a request to stall", || !stalled.front.take_calls().is_empty());
    let began = Instant::now();
    for index in 0..3 {
        assert_mentions(&listed(lab, healthy.spec(kind(index), APP), json!({})).reconcile(), &[LISTED]);
    }
    assert!(began.elapsed() < Duration::from_secs(20));
    assert!(held.iter().all(|provider| !lab.api.must_get(&provider.path).has_condition("Ready", "True")));
}
