//! Which inputs a listing gives.

use super::*;

#[test]
fn each_type_exports_what_its_filter_limit_and_skip_leave() {
    let (lab, _operator) = start();
    keys(&lab);
    filters(&lab);
    skipping(&lab);
    warnings(&lab);
}

fn keys(lab: &Lab) {
    let forge = forge_with(Repository::sample());
    let expect = |kind, count: usize, index: usize, input: Value| {
        let inputs = listed(lab, forge.spec(kind, APP), json!({})).inputs();
        assert_eq!((inputs.len(), &inputs[index]), (count, &input), "{kind}");
    };
    let branch = json!({"id": "68878758", "branch": "main", "sha": sha("main")});
    expect("GitHubBranch", 5, 4, branch.clone());
    expect("GitLabBranch", 5, 4, merged(branch, &json!({"slug": "main"})));
    let tag = json!({"id": "48955639", "tag": "6.0.4", "sha": sha("6.0.4")});
    expect("GitHubTag", 6, 2, tag.clone());
    expect("GitLabTag", 6, 2, merged(tag, &json!({"slug": "6-0-4"})));
    let pull = json!({"id": "8", "branch": "feat/login", "sha": sha("feat/login"), "title": "Change 8", "author": "alice", "labels": ["team a", "preview"]});
    expect("GitHubPullRequest", 4, 3, pull.clone());
    expect("GitLabMergeRequest", 4, 3, merged(pull, &json!({"slug": "feat-login"})));
    let environment = json!({"id": "2", "title": "review/a&b c", "slug": "env-2-dfjre3", "branch": "feat/login", "sha": sha("feat/login"), "author": "alice"});
    expect("GitLabEnvironment", 3, 1, environment);
    expect("ExternalService", 2, 0, Repository::sample().inputs.remove(0));

    assert_eq!(listed(lab, forge.spec("GitLabBranch", APP), json!({})).values("slug")[0], "feat--n--x");
    assert_eq!(
        listed(lab, forge.spec("GitLabEnvironment", APP), json!({})).values("branch"),
        ["main", "feat/login", "main"]
    );

    // A default fills only the keys that an input lacks, and a request with no labels lacks that key.
    let defaults = json!({"defaultValues": {"id": "0", "branch": "other", "labels": ["none"], "chart": {"size": 1}}});
    let inputs = listed(lab, forge.spec("GitHubPullRequest", APP), defaults).inputs();
    let filled = json!({"id": "10", "branch": "fix/typo", "sha": sha("fix/typo"), "title": "Change 10", "author": "alice", "labels": ["none"], "chart": {"size": 1}});
    assert_eq!((&inputs[1], &inputs[0]["labels"]), (&filled, &json!(["preview"])));

    forge.put("group/sub/deep/app", Repository::sample());
    assert_eq!(listed(lab, forge.spec("GitLabBranch", "group/sub/deep/app"), json!({})).inputs().len(), 5);
}

/// These providers share their listings, and must not share their filters.
fn filters(lab: &Lab) {
    let forge = forge_with(Repository::sample());
    let expect = |kinds: &[&str], filter: Value, key, expected: &[&str]| {
        for kind in kinds {
            assert_eq!(
                listed(lab, forge.spec(kind, APP), json!({"filter": filter})).values(key),
                expected,
                "{kind} {filter}"
            );
        }
    };
    let [branches, tags, requests] = [0, 1, 2].map(|index| [GITHUB[index], GITLAB[index]]);
    expect(&branches, json!({"includeBranch": "^feat/", "excludeBranch": "wip"}), "branch", &["feat/login"]);
    expect(&branches, json!({"includeBranch": r"^\w+/\w+$"}), "branch", &["feat/login", "feat/wip", "fix/typo"]);
    expect(&branches, json!({"excludeBranch": "(?i)feat", "limit": 1}), "branch", &["fix/typo"]);
    expect(&tags, json!({"limit": 0}), "tag", &["v7.0.0-rc.1", "latest", "6.0.4", "3.0", "1.9.0", "1.10.0"]);
    expect(&tags, json!({"semver": ">=1.0.0", "limit": 2}), "tag", &["6.0.4", "1.10.0"]);
    expect(&tags, json!({"semver": ">=2.0.0-0"}), "tag", &["v7.0.0-rc.1", "6.0.4"]);
    expect(&requests, json!({"labels": ["preview"]}), "id", &["12", "8"]);
    expect(&requests, json!({"labels": ["preview", "team a"]}), "id", &["8"]);
    expect(&requests, json!({"includeBranch": "^f", "excludeBranch": "wip"}), "id", &["10", "8"]);
    expect(&["GitLabEnvironment"], json!({"includeEnvironment": "^review/"}), "id", &["2"]);
    expect(&["GitLabEnvironment"], json!({"excludeEnvironment": "^review/"}), "id", &["1", "4"]);
}

fn skipping(lab: &Lab) {
    for kind in ["GitHubPullRequest", "GitLabMergeRequest"] {
        let pulls = vec![Pull::new(2, "b", &[]), Pull::new(1, "a", &["built"])];
        let forge = forge_with(Repository { pulls, ..Repository::default() });
        let provider = listed(lab, forge.spec(kind, APP), json!({"skip": {"labels": ["paused", "!built"]}}));
        assert_eq!(provider.values("id"), ["1"], "what was never exported is left out");
        let after = |first: Pull| {
            forge.edit(APP, |repository| repository.pulls[1] = first);
            assert_mentions(&provider.reconcile(), &[LISTED]);
            provider.values("sha")
        };
        let pushed = |labels| Pull { sha: sha("pushed"), ..Pull::new(1, "a", labels) };
        assert_eq!(after(pushed(&[])), [sha("a")]);
        assert_eq!(after(pushed(&["built", "paused"])), [sha("a")]);
        assert_eq!(after(pushed(&["built"])), [sha("pushed")]);
        assert!(after(Pull { is_open: false, ..pushed(&["paused"]) }).is_empty());
    }
}

fn warnings(lab: &Lab) {
    let branches = ["feat/121", "feat/202", "main"].map(String::from).into();
    let forge = forge_with(Repository { pulls: pulls(137), branches, ..Repository::default() });
    for kind in ["GitHubPullRequest", "GitLabMergeRequest"] {
        let provider = listed(lab, forge.spec(kind, APP), json!({}));
        assert_mentions(&provider.says(&[]), &["cut", "37"]);
        assert_eq!(provider.values("id"), Vec::from_iter((38..=137).rev().map(|number| number.to_string())));
        let provider = listed(lab, forge.spec(kind, APP), json!({"filter": {"limit": 137}}));
        assert!(provider.inputs().len() == 137 && !provider.says(&[]).contains("cut"));
    }
    let provider = listed(lab, forge.spec("GitHubBranch", APP), json!({}));
    assert_mentions(&provider.says(&[]), &["feat/121", "feat/202"]);
    let ids = provider.values("id");
    assert!(ids.len() == 3 && ids[0] == ids[1], "{ids:?}");
}
