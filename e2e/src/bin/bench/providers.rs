//! Many input providers on few repositories of the stand-in for GitHub.

use std::time::{Duration, Instant};

use flux_operator_e2e::forges::{Forge, Pull, Repository, TOKEN};
use flux_operator_e2e::*;

use crate::contender::{Contender, of_peer, peer};
use crate::figures::{Row, Samples};

const ALL: &str = "/apis/fluxcd.controlplane.io/v1/namespaces/default/resourcesetinputproviders";
const PROVIDERS: usize = 200;
const REPOSITORIES: usize = 10;
const SPAN: Duration = Duration::from_secs(30);

/// The requests to the forge, and those of them that use up GitHub's quota.
fn measure(contender: Contender) -> [Samples; 2] {
    let (lab, forge) = (Lab::new(), Forge::start());
    let pulls = Vec::from_iter(
        (1..=PROVIDERS / REPOSITORIES).map(|number| Pull::new(number, &format!("change-{number}"), &[])),
    );
    for index in 0..REPOSITORIES {
        forge.put(&format!("team/app-{index}"), Repository { pulls: pulls.clone(), ..Repository::default() });
    }
    let (metadata, data) =
        (json!({"name": "token", "namespace": "default"}), json!({"username": "git", "password": TOKEN}));
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
    let _operator = if contender == Contender::Ours { lab.operator() } else { lab.peer() };
    lab.api.wait_for(api::REPORT, |_| true);

    let began = Instant::now();
    for index in 0..PROVIDERS {
        let spec = forge.spec("GitHubPullRequest", &format!("team/app-{}", index % REPOSITORIES));
        let filter = json!({"filter": {"includeBranch": format!("-{}$", index / REPOSITORIES + 1)}});
        let annotations = json!({"fluxcd.controlplane.io/reconcileEvery": "10s"});
        lab.api.apply(&json!({
            "apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSetInputProvider",
            "metadata": {"name": format!("pulls-{index}"), "namespace": "default", "annotations": annotations},
            "spec": merged(spec, &filter),
        }));
    }
    std::thread::sleep(SPAN.saturating_sub(began.elapsed()));
    let calls = forge.front.take_calls();
    let exporting =
        lab.api.list(ALL).into_iter().filter(|provider| items(&provider["status"]["exportedInputs"]).len() == 1);
    assert_eq!(exporting.count(), PROVIDERS);
    assert!(calls.len() >= 2 * REPOSITORIES, "nothing was listed again");
    [Samples::count(calls.len()), Samples::count(calls.iter().filter(|(_, status)| *status != 304).count())]
}

pub fn requests() -> Vec<Row> {
    let ([all, charged], theirs) = (measure(Contender::Ours), of_peer(peer(), measure));
    let theirs = |index: usize| theirs.as_ref().map(|both| &both[index]);
    vec![
        Row::new("200 providers on 10 repositories, every 10 s for 30 s: requests to the forge", all)
            .beside_peer(theirs(0), Some(10.0)),
        Row::new("Those that use up GitHub's quota", charged).beside_peer(theirs(1), None),
    ]
}
