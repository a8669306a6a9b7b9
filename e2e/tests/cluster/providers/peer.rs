//! ControlPlane's operator and ours list the same servers.

use flux_operator_e2e::forges::{App, Forge, Pull, Repository, paging_proxy, push_tag, spec};
use flux_operator_e2e::gitea::Gitea;
use flux_operator_e2e::operator::Operator;
use flux_operator_e2e::registry::Registry;

use super::listings::*;
use super::*;

const APP: &str = "team/app";
const TITLES: [&str; 8] = [
    r#"Fix "it": it's << inputs.id >> # ---"#,
    "yes",
    "1e3",
    "2025-02-03",
    "Ünï 🚀 <b>&</b>",
    "- a: b",
    "A title that is long enough to be folded by a printer of YAML, which breaks lines at eighty columns or so",
    "fix: a title that needs quotes, and is long enough to be folded by a printer of YAML at eighty columns",
];

fn changes(kind: &str) -> Vec<Value> {
    let filters = match kind {
        _ if kind.ends_with("Branch") => {
            json!([{"includeBranch": "^feat/", "excludeBranch": "wip"}, {"includeBranch": r"^\w+/\w+$"}, {"semver": "1.x"}])
        }
        _ if kind.ends_with("Tag") => json!([
            {"semver": ">=1.0.0"}, {"semver": ">=1.0.0-0", "limit": 3}, {"semver": "~1.9 || ^6"}, {"includeTag": r"^\d", "excludeTag": "10"},
            {"includeBranch": "^1"}, {"includeBranch": "^1", "includeTag": "^6"}, {"semver": "99.x"},
        ]),
        _ if kind.ends_with("Request") => {
            json!([{"labels": ["preview"]}, {"labels": ["preview", "team a"]}, {"includeBranch": "^f", "excludeBranch": "wip", "limit": 2}])
        }
        _ => {
            json!([{"includeEnvironment": "^review/"}, {"excludeEnvironment": "^prod", "limit": 1}, {"includeBranch": "^stag"}])
        }
    };
    let defaults = json!({"id": "0", "branch": "b", "labels": ["none"], "chart": {"size": 1.5, "a10": null, "a2": [true, "on", 12_345_678]}});
    let general = [
        json!({}),
        json!({"filter": {"limit": 2}}),
        json!({"filter": {"limit": -1}}),
        json!({"filter": {"includeBranch": "nothing"}}),
        json!({"defaultValues": defaults}),
        json!({"skip": {"labels": ["!preview", "team a"]}}),
        json!({"filter": {"limit": 2}, "skip": {"labels": ["preview"]}}),
    ];
    general.into_iter().chain(items(&filters).iter().map(|filter| json!({"filter": filter}))).collect()
}

fn stock(forge: &Forge, gitea: &Gitea, registry: &Registry) {
    let mut sample = Repository::sample();
    sample.tags.extend(["2025.02.03", "v1.9.0", "1.9.0_build"].map(String::from));
    let (checkout, commit) = (gitea.create("app"), |index| format!("title-{index}"));
    for branch in sample.branches.iter().rev().cloned().chain((0..TITLES.len()).map(commit)) {
        checkout.commit(&branch);
    }
    for (index, tag) in sample.tags.iter().enumerate() {
        checkout.git(&if index % 2 == 0 { format!("tag {tag}") } else { format!("tag -a {tag} -m note") }, "");
        push_tag(registry, APP, tag, tag, index % 2 == 0);
    }
    checkout.push();
    gitea.await_count(&checkout, "branches", sample.branches.len() + TITLES.len());
    gitea.await_count(&checkout, "tags", sample.tags.len());
    gitea.open_pull(&checkout, "feat/login", "Log in", true);
    for (index, title) in TITLES.into_iter().enumerate() {
        gitea.open_pull(&checkout, &commit(index), title, index % 2 == 0);
        sample.pulls.push(Pull { title: title.into(), ..Pull::new(100 + index, &commit(index), &[]) });
    }
    sample.branches.push("long/".repeat(12) + "ab-cd");
    sample.inputs.push(json!({"id": "c", "whole": 1.0, "large": 12_345_678_901_234_567_891_u64, "million": 1_000_000, "small": 1e-7, "none": null, "text": "a\nb\n"}));
    forge.put(APP, sample);
    forge.put("team/empty", Repository::default());
}

/// The inputs and the revision of each spec, from a cluster of its own.
fn export(start: fn(&Lab) -> Operator, specs: &[Value], secrets: &[(&str, Value)]) -> Vec<Value> {
    let lab = lab_with_token();
    secrets.iter().for_each(|(name, data)| secret(&lab, OWN, name, data.clone()));
    let _operator = start(&lab);
    let providers = Vec::from_iter(specs.iter().map(|spec| provider(&lab, spec.clone(), json!({}))));
    let exported = |provider: &Provider| {
        assert_mentions(&format!("{}: {}", provider.path, provider.says(&[])), &[LISTED]);
        // ControlPlane's operator writes the conditions before the rest of the status.
        let status =
            &lab.api.wait_for(&provider.path, |own| own["status"]["lastExportedRevision"].is_string())["status"];
        json!([status["exportedInputs"], status["lastExportedRevision"]])
    };
    providers.iter().map(exported).collect()
}

#[test]
#[ignore = "needs PEER_OPERATOR_BIN"]
fn the_peer_exports_the_same_inputs_and_revisions() {
    let folder = tempfile::tempdir().unwrap();
    let app = App::new(folder.path());
    let (forge, gitea, registry) = (Forge::start_with(Some(app.clone())), Gitea::start(), Registry::start());
    stock(&forge, &gitea, &registry);
    let proxy = paging_proxy(&registry);

    let stand_ins = [&GITHUB[..], &GITLAB, &["ExternalService"]].concat();
    let in_gitea = GITEA.map(|kind| merged(spec(kind, &gitea.origin, APP), &json!({"secretRef": {"name": "gitea"}})));
    let plain = stand_ins.iter().map(|kind| forge.spec(kind, APP)).chain(in_gitea).chain([spec(
        "OCIArtifactTag",
        &proxy.origin(),
        APP,
    )]);
    let varied = plain
        .flat_map(|spec| changes(text(&spec["type"])).into_iter().map(move |changes| merged(spec.clone(), &changes)));
    let mut specs = Vec::from_iter(varied.chain(stand_ins.iter().map(|kind| forge.spec(kind, "team/empty"))));
    specs.push(merged(forge.spec("GitHubTag", APP), &json!({"secretRef": {"name": "app"}})));
    let secrets = [
        ("gitea", json!({"username": "git", "password": gitea.token})),
        ("app", merged(app.secret(&forge.front.origin()), &json!({"githubAppInstallationOwner": "alice"}))),
    ];

    let (theirs, ours) = (export(Lab::peer, &specs, &secrets), export(Lab::operator, &specs, &secrets));
    assert!(theirs.iter().filter(|export| !export[0].is_null()).count() > specs.len() / 2);
    let differences = (0..specs.len()).filter(|index| ours[*index] != theirs[*index]);
    let differences = Vec::from_iter(
        differences.map(|index| format!("{}\n  theirs: {}\n  ours:   {}", specs[index], theirs[index], ours[index])),
    );
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), specs.len(), differences.join("\n"));
}
