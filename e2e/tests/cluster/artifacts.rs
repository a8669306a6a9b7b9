//! The operator and its registry.

use flux_operator_e2e::api::INSTANCE;
use flux_operator_e2e::registry::{Gate, PASSWORD, Registry};

use super::*;

fn publish(lab: &Lab, registry: &Registry, versions: &[&str]) -> String {
    mini::write(&lab.path("published"), versions);
    registry.push(&lab.path("published"), "flux:latest")
}

fn from(registry: &Registry, range: &str) -> Value {
    json!({"distribution": {"version": range, "artifact": registry.url("flux:latest")}})
}

#[test]
fn a_range_follows_a_newly_pushed_artifact() {
    let (lab, registry) = (Lab::new(), Registry::start());
    let first = publish(&lab, &registry, &["2.8.0"]);
    let _operator = lab.operator();
    lab.converge(&from(&registry, "2.x"));
    lab.annotate("reconcileArtifactEvery", "1s");
    until("a few polls", || registry.count("HEAD", "/manifests/") >= 3);
    assert_eq!((registry.count("GET", "/manifests/"), registry.count("GET", "/blobs/")), (1, 1));

    let second = publish(&lab, &registry, &["2.8.1", "2.11.0"]);
    let instance = lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.8.1");
    assert_eq!(instance["status"]["lastArtifactRevision"], second.as_str());

    // Polling goes on while the instance fails, so publishing the version is enough.
    lab.set_spec(&from(&registry, "2.8.2"));
    lab.condition("Ready", "False", "BuildFailed");
    publish(&lab, &registry, &["2.8.2"]);
    assert_eq!(applied_version(&lab.ready()), "v2.8.2");

    let pinned = json!({"distribution": {"artifact": registry.url(&format!("flux@{first}"))}});
    assert_eq!(applied_version(&lab.converge(&pinned)), "v2.8.0");
    assert_eq!(applied_version(&lab.converge(&from(&registry, "2.11.x"))), "v2.11.0");
    assert_mentions(&lab.condition("VersionSupported", "False", "UnknownMinor"), &["2.11.0"]);
}

#[test]
fn a_private_registry_takes_the_pull_secret() {
    // Not 127.0.0.1, which needs no `insecure`.
    let (lab, registry) = (Lab::new(), Registry::start_on("127.0.0.2"));
    publish(&lab, &registry, &["2.8.0"]);
    let operator = lab.operator();
    let failure = |words: &str| {
        lab.api.wait_for(INSTANCE, |instance| {
            instance.condition("Ready").is_some_and(|ready| text(&ready["message"]).contains(words))
        })
    };
    let set_password = |password| {
        let data = json!({".dockerconfigjson": registry.docker_config(password)});
        lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull", "namespace": NAMESPACE}, "stringData": data}));
    };
    registry.set(Gate::Bearer);
    let mut spec = from(&registry, "2.8.x");
    lab.set_spec(&spec);
    failure("set insecure");
    spec["distribution"]["insecure"] = json!(true);
    lab.set_spec(&spec);
    failure("it needs credentials");
    spec["distribution"]["artifactPullSecret"] = json!("pull");
    lab.set_spec(&spec);
    failure("spec.distribution.artifactPullSecret: Secret pull: it does not exist");
    set_password("wrong-hunter2");
    let refused = failure("it refuses the credentials");
    assert!(lab.managed().is_empty());

    set_password(PASSWORD);
    lab.ready();
    registry.set(Gate::Basic);
    publish(&lab, &registry, &["2.8.1"]);
    lab.reconcile();
    assert_eq!(applied_version(&lab.ready()), "v2.8.1");
    let said = format!("{} {:?} {}", operator.log(), lab.events("ArtifactFailed"), refused["status"]);
    assert!(["hunter2", "horse", "Basic ", "issued-token"].iter().all(|secret| !said.contains(secret)), "{said}");
}

#[test]
fn the_last_good_copy_serves_while_the_registry_is_down() {
    let (lab, registry) = (Lab::new(), Registry::start());
    publish(&lab, &registry, &["2.8.0"]);
    let operator = lab.operator();
    let spec = from(&registry, "2.8.x");
    lab.converge(&spec);

    registry.set(Gate::Down);
    let edited = merged(spec, &adding_argument("helm-controller", "--new"));
    lab.converge(&edited);
    assert_mentions(
        &lab.condition("ArtifactReady", "False", "UsingLastGoodCopy"),
        &["last good copy", &registry.url("flux:latest")],
    );
    assert_mentions(&lab.arguments("helm-controller"), &["--new"]);

    // A new process has no copy, and a registry that stalls never even fails.
    drop(operator);
    registry.set(Gate::Stalling);
    lab.api.delete(&api::deployment("helm-controller"));
    let _operator = lab.operator();
    lab.api.wait_for(&api::deployment("helm-controller"), |deployment| deployment.to_string().contains("--new"));
    lab.ready();

    registry.set(Gate::Open);
    std::fs::create_dir(lab.path("junk")).unwrap();
    std::fs::write(lab.path("junk/notes.txt"), "no Flux here").unwrap();
    registry.push_with_flux(&lab.path("junk"), "flux:latest");
    lab.reconcile();
    assert_mentions(&lab.condition("ArtifactReady", "False", "UsingLastGoodCopy"), &["holds no Flux release"]);
    publish(&lab, &registry, &["2.8.1"]);
    lab.condition("ArtifactReady", "True", "Fetched");
    lab.api.wait_for(INSTANCE, |instance| applied_version(instance) == "v2.8.1");
}
