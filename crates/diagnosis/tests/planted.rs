//! One fault is planted in a random fleet, Flux's way of spreading it is imitated, and the fault must come back.

use std::collections::BTreeSet;

use flux_operator_diagnosis::{Graph, Report, Scope, Want, diagnose, reconciled_kinds};
use flux_operator_manifest::Object;
use serde_json::{Value, json};

const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";

/// Kustomizations that each depend only on earlier ones, and read one of a few sources.
struct Fleet {
    sources: Vec<Value>,
    appliers: Vec<Value>,
    dependencies: Vec<Vec<usize>>,
    others: Vec<Value>,
}

fn ready(status: &str, reason: &str, message: &str) -> Value {
    json!([{"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": 1}])
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value, status: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "a", "generation": 1}, "spec": spec, "status": status})
}

impl Fleet {
    fn new(random: &mut fastrand::Rng, size: usize) -> Self {
        let source = |index| {
            let status = json!({"conditions": ready("True", "Succeeded", ""), "artifact": {"revision": "r1"}});
            object(
                "source.toolkit.fluxcd.io/v1",
                "GitRepository",
                &format!("s{index}"),
                json!({"url": "https://u:hidden@git.test/a"}),
                status,
            )
        };
        let sources = Vec::from_iter((0..random.usize(1..4)).map(source));
        let dependencies = Vec::from_iter(
            (0..size).map(|index| Vec::from_iter((0..index.min(random.usize(..3))).map(|_| random.usize(..index)))),
        );
        let applier = |(index, earlier): (usize, &Vec<usize>)| {
            let depends_on = Vec::from_iter(earlier.iter().map(|other| json!({"name": format!("k{other}")})));
            let source = json!({"kind": "GitRepository", "name": format!("s{}", index % sources.len())});
            let status =
                json!({"conditions": ready("True", "ReconciliationSucceeded", ""), "lastAppliedRevision": "r1"});
            object(
                &format!("{KUSTOMIZE}/v1"),
                "Kustomization",
                &format!("k{index}"),
                json!({"sourceRef": source, "dependsOn": depends_on}),
                status,
            )
        };
        Self {
            appliers: dependencies.iter().enumerate().map(applier).collect(),
            sources,
            dependencies,
            others: Vec::new(),
        }
    }

    /// Makes all that depends on `first`, directly or not, say so, and returns their names.
    fn block_dependants(&mut self, first: usize) -> BTreeSet<String> {
        let mut blocked = BTreeSet::from([first]);
        for index in first + 1..self.appliers.len() {
            if self.dependencies[index].iter().any(|other| blocked.contains(other)) {
                blocked.insert(index);
                self.appliers[index]["status"]["conditions"] =
                    ready("False", "DependencyNotReady", "dependency is not ready");
            }
        }
        blocked.into_iter().skip(1).map(|index| format!("k{index}")).collect()
    }

    fn diagnose(&self) -> Report {
        let mut graph = Graph::default();
        self.sources
            .iter()
            .chain(&self.appliers)
            .chain(&self.others)
            .for_each(|object| graph.insert(Object(object.clone())));
        reconciled_kinds().for_each(|(group, kind)| graph.record(Want::list(group, kind, ""), true));
        diagnose(&graph, &Scope::All, jiff::Timestamp::UNIX_EPOCH)
    }
}

#[test]
fn a_planted_fault_is_the_only_finding() {
    for seed in 0..700 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let size = random.usize(2..40);
        let (mut fleet, index) = (Fleet::new(random, size), random.usize(..size));
        assert_eq!(fleet.diagnose().findings, [], "seed {seed}");
        let (mut cause, mut blocked) = (format!("k{index}"), fleet.block_dependants(index));
        let own = &mut fleet.appliers[index];
        let reason = match seed % 7 {
            0 => {
                own["status"]["conditions"] = ready("False", "NewInSomeRelease", "it failed");
                "NewInSomeRelease"
            }
            1 => {
                own["spec"]["suspend"] = true.into();
                "Suspended"
            }
            2 => {
                own["spec"]["dependsOn"] = json!([{"name": "absent"}]);
                own["status"]["conditions"] = ready("False", "DependencyNotReady", "not found");
                "MissingReference"
            }
            3 => {
                own["spec"]["dependsOn"] = json!([{"name": blocked.last().unwrap_or(&cause)}]);
                own["status"]["conditions"] = ready("False", "DependencyNotReady", "not ready");
                "Cycle"
            }
            4 => {
                (own["spec"]["wait"], own["status"]["conditions"]) = (true.into(), ready("Unknown", "Progressing", ""));
                own["status"]["inventory"] = json!({"entries": [{"id": "a_web_apps_Deployment"}]});
                let waiting = json!({"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
                let mut pod = object("v1", "Pod", "web-1", json!({}), waiting);
                pod["metadata"]["labels"] = json!({"app": "web"});
                fleet.others = vec![
                    object(
                        "apps/v1",
                        "Deployment",
                        "web",
                        json!({"selector": {"matchLabels": {"app": "web"}}}),
                        json!({}),
                    ),
                    pod,
                ];
                blocked.insert(std::mem::replace(&mut cause, "web".into()));
                "ImagePullBackOff"
            }
            5 => {
                // A failing source leaves all its readers Ready.
                fleet = Fleet::new(random, size);
                fleet.sources[0]["status"]["conditions"] =
                    ready("False", "GitOperationFailed", "https://u:hidden@git.test/a: authentication required");
                (cause, blocked) =
                    ("s0".into(), (0..size).step_by(fleet.sources.len()).map(|index| format!("k{index}")).collect());
                "AuthenticationFailed"
            }
            _ => {
                // An ordinary rollout is no fault.
                own["status"]["conditions"] = ready("Unknown", "Progressing", "");
                assert_eq!(fleet.diagnose().findings, [], "seed {seed}");
                continue;
            }
        };
        let report = fleet.diagnose();
        assert!(!json!(report).to_string().contains("hidden"), "seed {seed}");
        // A dependant may lead back to the planted edge by several ways, and each is a cycle through it.
        let [finding] = &report.findings[..] else { panic!("seed {seed}: {:#?}", report.findings) };
        let mut found = BTreeSet::from_iter(finding.blocks.iter().map(|one| one.id.0.name.clone()));
        if reason == "Cycle" {
            found.insert(finding.cause.0.name.clone());
            assert!(finding.evidence[0].contains(&format!("/{cause} ")), "seed {seed}");
            blocked.insert(std::mem::replace(&mut cause, finding.cause.0.name.clone()));
        }
        assert_eq!((&finding.cause.0.name, &*finding.reason, found), (&cause, reason, blocked), "seed {seed}");
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut fleet = Fleet::new(&mut fastrand::Rng::with_seed(0), 5000);
    for (index, applier) in fleet.appliers.iter_mut().enumerate() {
        applier["spec"]["dependsOn"] = json!([{"name": format!("k{}", (index + 1) % 5000)}]);
        applier["status"]["conditions"] = ready("False", "DependencyNotReady", "");
    }
    assert_eq!(Vec::from_iter(fleet.diagnose().findings.iter().map(|finding| finding.blocks.len())), [4999]);
}

#[test]
fn a_fix_leads_to_no_delete() {
    let applier = |api_version, kind, name, id: &str| {
        let status = json!({"conditions": ready("True", "", ""), "inventory": {"entries": [{"id": id}]}});
        object(api_version, kind, name, json!({}), status)
    };
    let release = |name, id| applier("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, id);
    let fixes = |others: Vec<Value>| {
        let fleet = Fleet { others, ..Fleet::new(&mut fastrand::Rng::with_seed(0), 0) };
        Vec::from_iter(fleet.diagnose().findings.into_iter().map(|finding| finding.fix)).join(" ")
    };
    let (crd, claim) = ("_a.test_apiextensions.k8s.io_CustomResourceDefinition", "a_data__PersistentVolumeClaim");
    assert_eq!(fixes(vec![release("one", crd), release("two", crd)]), "");
    let set = applier("fluxcd.controlplane.io/v1", "ResourceSet", "set", claim);
    assert!(
        fixes(vec![release("one", claim), set])
            .contains("In ResourceSet/a/set, give the object the annotation fluxcd.")
    );

    let failing = |spec, message| {
        let status = json!({"conditions": ready("False", "ReconciliationFailed", message)});
        object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "app", spec, status)
    };
    let immutable = failing(json!({}), "PersistentVolume/data dry-run failed: field is immutable");
    assert!(fixes(vec![immutable]).starts_with("Undo the change. "));
    let elsewhere = |namespace: &str| {
        let mut source = object("source.toolkit.fluxcd.io/v1", "GitRepository", "app", json!({}), json!({}));
        source["metadata"]["namespace"] = namespace.into();
        source
    };
    let lost = failing(json!({"sourceRef": {"kind": "GitRepository", "name": "app"}}), "");
    assert!(fixes(vec![lost.clone(), elsewhere("b")]).contains("if you meant GitRepository/b/app"));
    assert!(!fixes(vec![lost, elsewhere("b"), elsewhere("c")]).contains("if you meant"));
}
