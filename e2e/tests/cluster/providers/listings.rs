//! What the tests of forges and registries share.

use flux_operator_e2e::forges::{Answer, Call, Delivery, Front, TOKEN};

use super::*;

pub const OWN: &str = "default";
pub const LISTED: &str = "True ReconciliationSucceeded";
pub const FAILED: &str = "False ReconciliationFailed";
pub const GITHUB: [&str; 3] = ["GitHubBranch", "GitHubTag", "GitHubPullRequest"];
pub const GITLAB: [&str; 4] = ["GitLabBranch", "GitLabTag", "GitLabMergeRequest", "GitLabEnvironment"];
pub const GITEA: [&str; 3] = ["GiteaBranch", "GiteaTag", "GiteaPullRequest"];

/// A cluster with the Secret `token`, which the stand-in forge accepts.
pub fn lab_with_token() -> Lab {
    let lab = Lab::new();
    token(&lab, "token", TOKEN);
    lab
}

/// Makes a Secret, and returns the part of a spec that names it. The token ends with a newline, as one from `echo` does.
pub fn token(lab: &Lab, name: &str, token: &str) -> Value {
    secret(lab, OWN, name, json!({"username": "git", "password": format!("{token}\n")}));
    json!({"secretRef": {"name": name}})
}

/// A provider with a name of its own, and with `changes` merged into its spec.
pub fn provider<'a>(lab: &'a Lab, spec: Value, changes: Value) -> Provider<'a> {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let name = format!("{}-{}", text(&spec["type"]).to_lowercase(), MADE.fetch_add(1, Ordering::Relaxed));
    Provider::new(lab, OWN, &name, &merged(spec, &changes))
}

/// As [`provider`], once its first listing has succeeded.
#[track_caller]
pub fn listed(lab: &Lab, spec: Value, changes: Value) -> Provider<'_> {
    let provider = provider(lab, spec, changes);
    assert_mentions(&provider.says(&[]), &[LISTED]);
    provider
}

/// Asserts that a provider's first listing fails with these words and leaves no inputs, and deletes it.
#[track_caller]
pub fn assert_refused(provider: Provider, words: &[&str]) -> String {
    let said = provider.says(&[]);
    assert_mentions(&said, &[&["False"], words].concat());
    let status = &provider.lab.api.must_get(&provider.path)["status"];
    assert!(status["exportedInputs"].is_null() && status["lastExportedRevision"].is_null(), "{status}");
    remove([provider]);
    said
}

pub fn remove<'a>(providers: impl IntoIterator<Item = Provider<'a>>) {
    let providers = Vec::from_iter(providers);
    providers.iter().for_each(|provider| provider.lab.api.delete(&provider.path));
    providers.iter().for_each(|provider| provider.lab.api.wait_gone(&provider.path));
}

type Fault = (&'static str, fn(Answer) -> Answer);

const FAULTS: [Fault; 6] = [
    ("500", |_| Answer::json(500, &json!({"message": "Server Error"}))),
    ("404", |_| Answer::json(404, &json!({"message": "Not Found"}))),
    ("half a body", |usual| with_body(usual).delivered(Delivery::Cut)),
    ("HTML", |_| Answer::new(200, "text/html", "<!DOCTYPE html><html><body>Sign in</body></html>")),
    ("{}", |_| Answer::json(200, &json!({}))),
    ("[{}]", |_| Answer::json(200, &json!([{}]))),
];
const STALL: Fault = ("a stall", |usual| with_body(usual).delivered(Delivery::Stalled));

/// A 304 is complete without one.
fn with_body(usual: Answer) -> Answer {
    if usual.status == 304 { Answer::json(200, &json!([])) } else { usual }
}

/// Breaks each request of a listing in each way, and asserts that the listing fails and the inputs stay. Each request
/// has a provider and a proxy of its own, so that they fail together.
pub fn assert_faults_keep_inputs(lab: &Lab, kind: &str, origin: &str, repository: &str, with_stall: bool) {
    let start = || {
        let front = Front::before(origin);
        (provider(lab, flux_operator_e2e::forges::spec(kind, &front.origin(), repository), json!({})), front)
    };
    let (probe, front) = start();
    assert_mentions(&probe.says(&[]), &[LISTED]);
    let inputs = probe.inputs();
    assert!(inputs.len() > 1, "{kind}");
    let mut targets = Vec::new();
    for target in front.take_calls().iter().map(|(call, _)| call.target()) {
        // A registry's `/v2/` says only how to sign in.
        if target != "/v2/" && !targets.contains(&target) {
            targets.push(target);
        }
    }
    assert!(targets.len() > 1 || kind == "ExternalService", "{kind} has one page: {targets:?}");

    let cases =
        Vec::from_iter(std::iter::once((probe, front)).chain(targets[1..].iter().map(|_| start())).zip(&targets));
    cases.iter().for_each(|((provider, _), _)| drop(provider.says(&[LISTED])));
    for (name, fault) in FAULTS.into_iter().chain(with_stall.then_some(STALL)) {
        let timeout = if name == STALL.0 { "1s" } else { "2m" };
        for ((provider, front), target) in &cases {
            let target = target.to_string();
            front.inject(
                move |call, usual| if call.target() == target { broken(call, fault(usual())) } else { usual() },
            );
            let annotations =
                json!({"reconcile.fluxcd.io/requestedAt": name, "fluxcd.controlplane.io/reconcileTimeout": timeout});
            lab.api.patch("annotator", &provider.path, &json!({"metadata": {"annotations": annotations}}));
        }
        for ((provider, _), target) in &cases {
            lab.api.wait_for(&provider.path, |provider| provider["status"]["lastHandledReconcileAt"] == name);
            let said = provider.says(&[]);
            assert_eq!(provider.inputs(), inputs, "{name} for {target}: {said}");
            assert!(said.starts_with(FAILED) && said.contains("listed at 20"), "{name} for {target}: {said}");
        }
    }
    let (providers, _fronts): (Vec<_>, Vec<_>) = cases.into_iter().map(|(case, _)| case).unzip();
    remove(providers);
}

/// The answer to a `HEAD` has no body to spoil, so that method is refused.
fn broken(call: &Call, answer: Answer) -> Answer {
    if call.method == "HEAD" && answer.delivery != Delivery::Whole {
        Answer::new(405, "text/plain", "")
    } else {
        answer
    }
}
