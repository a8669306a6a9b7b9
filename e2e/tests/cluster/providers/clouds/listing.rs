//! What each type exports, and how it behaves when it is told to slow down.

use std::time::Duration;

use flux_operator_e2e::clouds::{PERSONAL_TOKEN, hash};

use super::*;

#[test]
fn each_cloud_type_exports_its_inputs() {
    let (lab, clouds) = start();
    let operator = Guarded::start(&lab, &clouds, &[], &[]);
    account(&lab, "shop", "reader", role("reader"));
    secret(&lab, "shop", "token", json!({"username": "unused", "password": format!(" {PERSONAL_TOKEN}ada\n")}));
    for part in [forges, registries, many_requests, omitted_fields, throttling, clone_urls] {
        part(&lab, &clouds);
        delete_providers(&lab);
    }
    operator.finish();
}

fn with_token() -> Value {
    json!({"secretRef": {"name": "token"}})
}

#[track_caller]
fn inputs(lab: &Lab, spec: &Value) -> Vec<Value> {
    let provider = provider(lab, "shop", spec);
    assert_mentions(&format!("{spec}: {}", provider.says(&[])), &[READY]);
    provider.inputs()
}

/// The ids are Adler-32 sums, worked out with zlib.
fn tag(name: &str, key: &str, value: &str) -> Value {
    let ids = json!({"6.0.4": "48955639", "1.9.0": "48824567", "1.10.0": "66191647"});
    json!({"id": ids[name], "tag": name, key: value})
}

fn forges(lab: &Lab, _: &Clouds) {
    let branch = |id, name| json!({"id": id, "branch": name, "sha": hash(name)});
    let [main, release, dev] =
        [branch("68878758", "main"), branch("301204290", "release/1"), branch("40829248", "dev")];
    let reader = as_account("reader");
    let places = [
        ("AzureDevOps", DEVOPS, with_token()),
        ("AzureDevOps", DEVOPS, reader.clone()),
        ("AzureDevOps", "https://tfs.corp.test/tfs/Main/Web%20Shop/_git/app/", with_token()),
        ("AWSCodeCommit", CODECOMMIT, reader.clone()),
        ("AWSCodeCommit", "https://git-codecommit-fips.us-east-1.amazonaws.com/v1/repos/app/", reader.clone()),
        ("AWSCodeCommit", "https://git-codecommit.cn-north-1.amazonaws.com.cn/v1/repos/app", reader.clone()),
    ];
    for (forge, url, credentials) in places {
        let (is_azure, spec) =
            (forge == "AzureDevOps", |item| spec(&format!("{forge}{item}"), url, credentials.clone()));
        // CodeCommit's branches are sorted. Those of Azure DevOps stay in the server's order.
        let branches = if is_azure { [&main, &release, &dev] } else { [&dev, &main, &release] };
        assert_eq!(inputs(lab, &spec("Branch")), branches.map(Value::clone), "{url}");
        assert_eq!(inputs(lab, &spec("Tag")), TAGS.map(|name| tag(name, "sha", &hash(name))), "{url}");

        let mut requests = [("6", "feat/5"), ("5", "feat/4"), ("1", "feat/0")].map(|(id, branch)| {
            let (title, author) = (format!("Change {id}"), if is_azure { "Ada Lovelace" } else { "ada" });
            json!({"id": id, "branch": branch, "sha": hash(branch), "title": title, "author": author})
        });
        if is_azure {
            requests[1]["labels"] = json!(["deploy", "team a"]);
        }
        assert_eq!(inputs(lab, &spec("PullRequest")), requests, "{url}");
    }

    let filtered =
        |kind, url, filter| provider(lab, "shop", &spec(kind, url, merged(json!({"filter": filter}), &reader)));
    let first = filtered("AWSCodeCommitBranch", CODECOMMIT, json!({"limit": 1}));
    first.says(&[READY]);
    assert_eq!(first.inputs(), [dev]);
    let labelled = filtered("AzureDevOpsPullRequest", DEVOPS, json!({"labels": ["deploy"]}));
    assert!(!labelled.says(&[READY]).contains("labels"));
    assert_eq!(labelled.values("id"), ["5"]);
    let unlabelled = filtered("AWSCodeCommitPullRequest", CODECOMMIT, json!({"labels": ["deploy"]}));
    unlabelled.says(&[READY, "filter.labels"]);
    assert_eq!(unlabelled.values("id"), ["6", "5", "1"]);
}

fn clone_urls(lab: &Lab, _: &Clouds) {
    for (kind, url) in [("AWSCodeCommitTag", CODECOMMIT), ("AzureDevOpsTag", DEVOPS)] {
        assert_eq!(inputs(lab, &spec(kind, &format!("{url}.git"), as_account("reader"))).len(), 3);
    }
}

fn registries(lab: &Lab, clouds: &Clouds) {
    let digests = push_tags(lab, clouds, "shop/charts/app");
    let all = [0, 1, 2].map(|index| tag(TAGS[index], "digest", &digests[index]));
    for (kind, host) in [
        ("ECRArtifactTag", "123456789012.dkr.ecr.eu-west-1.amazonaws.com"),
        ("ECRArtifactTag", "123456789012.dkr-ecr.eu-west-1.on.aws"),
        ("ECRArtifactTag", "123456789012.dkr.ecr-fips.us-east-1.amazonaws.com"),
        ("ECRArtifactTag", "123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn"),
        ("ECRArtifactTag", "public.ecr.aws"),
        ("ACRArtifactTag", "shop.azurecr.io"),
        ("ACRArtifactTag", "second.azurecr.io"),
        ("GARArtifactTag", "europe-west1-docker.pkg.dev"),
        ("GARArtifactTag", "gcr.io"),
        ("GARArtifactTag", "eu.gcr.io"),
    ] {
        let since = Instant::now();
        assert_eq!(
            inputs(lab, &spec(kind, &format!("oci://{host}/shop/charts/app"), as_account("reader"))),
            all,
            "{host}"
        );
        // ECR Public would have answered anyone.
        let pages = clouds.seen(since).into_iter().filter(|seen| seen.step.starts_with("list"));
        assert_eq!(
            pages.map(|seen| seen.who).collect::<std::collections::BTreeSet<_>>(),
            ["shop/reader".into()].into()
        );
    }
    let newest = json!({"serviceAccountName": "reader", "filter": {"semver": "1.x", "limit": 1}});
    assert_eq!(inputs(lab, &spec("ECRArtifactTag", ECR, newest)), all[2..]);
}

/// More than the largest page holds. One closes between two pages, so that another shifts out of sight.
fn many_requests(lab: &Lab, clouds: &Clouds) {
    let request = |number| PullRequest { number, branch: format!("feat/{number}"), ..PullRequest::default() };
    clouds.edit("busy", |busy| busy.requests = (1001..=2005).rev().map(request).collect());
    let everything = merged(with_token(), &json!({"filter": {"limit": 2000}}));
    let busy = provider(lab, "shop", &spec("AzureDevOpsPullRequest", &DEVOPS.replace("app", "busy"), everything));
    busy.says(&[READY]);
    let ids: Vec<_> = (1001..=2005).rev().map(|number| number.to_string()).collect();
    assert_eq!(busy.values("id"), ids);

    clouds.edit("busy", |busy| busy.closes_between_pages = true);
    busy.reconcile();
    let kept = busy.values("id");
    assert_eq!(ids[1..].iter().find(|id| !kept.contains(id)), None, "an open request was dropped");
    listed(clouds, &busy);
    assert_eq!(busy.values("id"), ids[1..]);
}

fn omitted_fields(lab: &Lab, clouds: &Clouds) {
    let of_azure =
        "/pullRequestId /title /createdBy /sourceRefName /lastMergeSourceCommit /lastMergeSourceCommit/commitId";
    let of_aws = "/title /authorArn /pullRequestTargets /pullRequestTargets/0/sourceReference /pullRequestTargets/0/sourceCommit";
    for (kind, url, fields) in [
        ("AzureDevOpsBranch", DEVOPS, "/name /objectId"),
        ("AzureDevOpsTag", DEVOPS, "/name /objectId"),
        ("AzureDevOpsPullRequest", DEVOPS, of_azure),
        ("AWSCodeCommitPullRequest", CODECOMMIT, of_aws),
    ] {
        let provider = provider(lab, "shop", &spec(kind, url, as_account("reader")));
        listed(clouds, &provider);
        let before = provider.inputs();
        for field in fields.split(' ') {
            clouds.edit("app", |app| app.omitted = Some(field));
            assert_mentions(&format!("{kind} without {field}: {}", provider.reconcile()), &[FAILED]);
            assert_eq!(provider.inputs(), before, "{kind} without {field}");
        }
        clouds.edit("app", |app| app.omitted = None);
        delete_providers(lab);
    }
}

fn throttling(lab: &Lab, clouds: &Clouds) {
    const PAUSE: u64 = 3;
    let cases = [
        ("AzureDevOpsBranch", DEVOPS, Fault::TooMany(PAUSE)),
        ("AzureDevOpsTag", DEVOPS, Fault::RetryAfter(PAUSE)),
        ("ECRArtifactTag", ECR, Fault::TooMany(PAUSE)),
        ("ACRArtifactTag", ACR, Fault::TooMany(3600)),
        ("AWSCodeCommitPullRequest", CODECOMMIT, Fault::Throttling),
    ];
    let bystander = provider(lab, "shop", &spec("AzureDevOpsBranch", DEVOPS, with_token()));
    let since = Instant::now();
    let providers = cases.map(|(kind, url, fault)| {
        let name = kind.to_lowercase();
        account(lab, "shop", &name, role(&name));
        let provider = provider(lab, "shop", &spec(kind, url, as_account(&name)));
        provider.says(&[READY]);
        // An earlier provider may list again meanwhile.
        let is_own_page = |seen: &Seen| seen.who.ends_with(&name) && seen.step.starts_with("list");
        let (page, before) = (listed(clouds, &provider).into_iter().find(is_own_page).unwrap(), provider.inputs());
        clouds.spoil_once(&page, fault);
        let said = provider.reconcile();
        // A short pause may be waited out within the listing, if it comes with a good page or from a registry.
        if fault != Fault::RetryAfter(PAUSE) && url != ECR {
            assert_mentions(&said, &[FAILED, "rate", "until 2"]);
            provider.reconcile();
        }
        assert_eq!(provider.inputs(), before, "{kind}");
        listed(clouds, &bystander);
        (provider, page, fault)
    });
    for (provider, page, fault) in providers {
        // AWS names no pause, and the operator's own is too long to wait for.
        let is_long = matches!(fault, Fault::Throttling | Fault::TooMany(3600));
        if !is_long {
            provider.says(&[READY]);
        }
        let seen = clouds.seen(since).into_iter().filter(|seen| seen.who == page.who && seen.host == page.host);
        let seen: Vec<_> = seen.skip_while(|seen| seen.fault.is_none()).collect();
        let pause = seen.get(1).map(|next| next.at - seen[0].at);
        assert!(if is_long { pause.is_none() } else { pause >= Some(Duration::from_secs(PAUSE)) }, "{seen:#?}");
    }
}
