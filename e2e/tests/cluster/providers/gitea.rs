//! A real Gitea.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use flux_operator_e2e::forges::{Front, spec};
use flux_operator_e2e::gitea::{Checkout, Gitea, USER};
use flux_operator_manifest::yaml::{self, Dialect};

use super::listings::*;
use super::*;

const SOURCES: &str = "/apis/source.toolkit.fluxcd.io/v1/namespaces/previews/gitrepositories";
const KUSTOMIZATIONS: &str = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/previews/kustomizations";
const TITLE: &str = r#"Fix "it": it's << inputs.id >> # {{ .x }} --- ${HOME} \n *a &b ü"#;

#[test]
fn the_manuals_previews_follow_pull_requests_and_every_page_is_read() {
    let (lab, mut gitea) = (Lab::new(), Gitea::start());
    // The usual kubeconfig impersonates a user, so it cannot act as the recipe's account too.
    let mut operator = lab.tool(operator::binary());
    operator.env("NOTIFICATIONS_DISABLED", "true").args(["--enable-leader-election=false", "--storage-path=storage"]);
    operator.args(["--min-retry-delay=2s", "--max-retry-delay=2s"]);
    let _operator = operator::Operator::start(operator, lab.path("operator.log"));
    token(&lab, "token", &gitea.token);
    an_empty_repository(&lab, &gitea);
    many_refs(&lab, &gitea);
    previews(&lab, &mut gitea);
}

/// Follows the first example of the manual, with only its URL replaced.
fn apply_recipe<'a>(lab: &'a Lab, gitea: &Gitea) -> Provider<'a> {
    lab.stand_in_crd("kustomize.toolkit.fluxcd.io", "Kustomization");
    let sources = mini::crd("source.toolkit.fluxcd.io", "GitRepository", "gitrepositories", &["v1"]);
    lab.api.wait_for(&api::path_of(&lab.api.apply(&sources)), |crd| crd.has_condition("Established", "True"));
    // Flux lets a namespace's administrators use its kinds in this way.
    let metadata = json!({"name": "flux-edit", "labels": {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}});
    let rule = json!({"apiGroups": ["source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"], "resources": ["*"], "verbs": ["*"]});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]});
    lab.api.apply(&role);

    let manual = std::fs::read_to_string(repository("docs/input-providers.md")).unwrap();
    let block = |language| manual.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    process::run(lab.tool("sh").env("TOKEN", &gitea.token).args(["-ec", block("sh")]));
    let recipe = block("yaml");
    let documents = yaml::parse(&recipe.replace("https://git.example.com", &gitea.origin), Dialect::Kubectl).unwrap();
    let paths = Vec::from_iter(documents.iter().map(|document| api::path_of(&lab.api.apply(document))));
    Provider { lab, path: paths.into_iter().find(|path| path.ends_with("inputproviders/app-pulls")).unwrap() }
}

fn previews(lab: &Lab, gitea: &mut Gitea) {
    let checkout = gitea.create("app");
    let commits = ["main", "login", "quiet", "other"].map(|branch| checkout.commit(branch));
    checkout.git("tag -a v1.0.0 -m first", "");
    checkout.git("tag v1.1.0", "");
    checkout.git("tag v1.2.0", "");
    checkout.push();
    gitea.await_count(&checkout, "branches", 4);
    let provider = apply_recipe(lab, gitea);
    assert_mentions(&provider.says(&[]), &[LISTED]);

    let number = gitea.open_pull(&checkout, "login", TITLE, true);
    let others = [("quiet", false), ("other", true)]
        .map(|(branch, is_labelled)| gitea.open_pull(&checkout, branch, "---", is_labelled));
    provider.reconcile();
    let (source, kustomization) = (format!("{SOURCES}/app-{number}"), format!("{KUSTOMIZATIONS}/app-{number}"));
    let made = lab.api.wait_for(&source, |source| source["spec"]["ref"]["commit"] == *commits[1]);
    for (path, title) in [(kustomization.clone(), TITLE), (format!("{KUSTOMIZATIONS}/app-{}", others[1]), "---")] {
        assert_eq!(
            lab.api.wait_for(&path, |_| true)["metadata"]["annotations"]["event.toolkit.fluxcd.io/title"],
            title
        );
    }
    assert_eq!(lab.api.names(KUSTOMIZATIONS), ["app-1", "app-3"]);
    let input = json!({"id": number, "branch": "login", "sha": commits[1], "title": TITLE, "author": USER, "labels": ["preview"]});
    assert_eq!(provider.inputs()[1], input);

    let pushed = checkout.commit("login");
    checkout.push();
    until("the push to be listed", || {
        provider.reconcile().starts_with(LISTED) && provider.values("sha").contains(&pushed)
    });
    lab.api.wait_for(&source, |source| source["spec"]["ref"]["commit"] == *pushed);

    gitea.stop();
    assert_mentions(&provider.reconcile(), &[FAILED, "listed at 20"]);
    let set = "/apis/fluxcd.controlplane.io/v1/namespaces/previews/resourcesets/app-previews";
    lab.api.patch("annotator", set, &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "down"}}}));
    lab.api.wait_for(set, |set| set["status"]["lastHandledReconcileAt"] == "down");
    // It comes back with pages of two, so that each list has several.
    gitea.resume(2);
    provider.says(&[LISTED]);
    assert_eq!(lab.api.must_get(&source).uid(), made.uid());
    assert_eq!(lab.api.names(KUSTOMIZATIONS), ["app-1", "app-3"]);

    for kind in GITEA {
        assert_faults_keep_inputs(lab, kind, &gitea.origin, "team/app", kind == "GiteaTag");
    }

    close_between_two_pages(lab, gitea, &checkout, &others[1]);
    provider.reconcile();
    until("one preview to go", || lab.api.names(SOURCES) == ["app-1"] && lab.api.names(KUSTOMIZATIONS) == ["app-1"]);
    gitea.close_pull(&checkout, &number);
    provider.reconcile();
    lab.api.wait_gone(&source);
    lab.api.wait_gone(&kustomization);
}

/// The newest of three requests closes, so the oldest moves to the page that has been read.
fn close_between_two_pages(lab: &Lab, gitea: &Gitea, checkout: &Checkout, newest: &str) {
    let front = Front::before(&gitea.origin);
    let provider = listed(lab, spec("GiteaPullRequest", &front.origin(), "team/app"), json!({}));
    assert_eq!(provider.values("id"), [newest, "2", "1"]);
    let (is_asked, is_closed) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let flags = (is_asked.clone(), is_closed.clone());
    front.inject(move |call, usual| {
        if call.page() == 2 {
            flags.0.store(true, Ordering::Relaxed);
            until("the request to close", || flags.1.load(Ordering::Relaxed));
        }
        usual()
    });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until("the second page", || is_asked.load(Ordering::Relaxed));
            gitea.close_pull(checkout, newest);
            is_closed.store(true, Ordering::Relaxed);
        });
        let said = provider.reconcile();
        assert!(provider.values("id").ends_with(&["2".into(), "1".into()]), "{said}");
    });
    remove([provider]);
}

fn an_empty_repository(lab: &Lab, gitea: &Gitea) {
    gitea.create("empty");
    for kind in GITEA {
        let provider = listed(lab, spec(kind, &gitea.origin, "team/empty"), json!({}));
        assert!(
            provider.inputs().is_empty()
                && lab.api.must_get(&provider.path)["status"]["lastExportedRevision"].is_string()
        );
        remove([provider]);
    }
    // Gitea says 404 for these too, and they are not empty.
    let pulls = |repository| spec("GiteaPullRequest", &gitea.origin, repository);
    assert_refused(provider(lab, pulls("team/absent"), json!({})), &["404"]);
    assert_refused(provider(lab, pulls("team/empty"), json!({"secretRef": null})), &["404"]);
    assert_refused(provider(lab, pulls("team/empty"), token(lab, "wrong", &"0".repeat(40))), &["401"]);
}

fn many_refs(lab: &Lab, gitea: &Gitea) {
    let checkout = gitea.create("busy");
    let commit = checkout.commit("main");
    let refs = |minor| format!("create refs/tags/v2.{minor}.0 {commit}\ncreate refs/heads/topic-{minor} {commit}\n");
    checkout.git("update-ref --stdin", &String::from_iter((0..54).map(refs)));
    checkout.git("tag -a v1.0.0 -m annotated", "");
    checkout.push();
    gitea.await_count(&checkout, "branches", 55);
    gitea.await_count(&checkout, "tags", 55);
    let list = |kind, filter: Value| listed(lab, spec(kind, &gitea.origin, "team/busy"), json!({"filter": filter}));
    let (branches, tags, old) =
        (list("GiteaBranch", json!({})), list("GiteaTag", json!({})), list("GiteaTag", json!({"semver": "1.x"})));
    for (provider, key) in [(&branches, "branch"), (&tags, "tag")] {
        assert_eq!(std::collections::BTreeSet::from_iter(provider.values(key)).len(), 55);
        assert_eq!(provider.values("sha"), vec![commit.clone(); 55]);
    }
    assert_eq!(old.values("tag"), ["v1.0.0"]);
    remove([branches, tags, old]);
}
