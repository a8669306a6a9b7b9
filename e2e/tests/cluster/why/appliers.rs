//! Incidents of sources and Kustomizations.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::stage::{Incident, Scene, write_chart};
use super::*;

pub const INCIDENTS: &[Incident] = &[
    ("d01", expired_token),
    ("d02", wrong_path),
    ("d03-ks", dependency_elsewhere),
    ("d04", cycle),
    ("d04-wait", cycle_through_health),
    ("d05", suspended_dependency),
    ("d06", suspended_source),
    ("d06-parent", suspended_parent),
    ("d12", missing_crd),
    ("d13", immutable_field),
    ("d14", webhook_down),
    ("d15", encrypted),
    ("d16", strict_substitution),
    ("d19", no_download),
    ("d22", two_owners),
];

fn after(name: &str) -> Value {
    json!({"dependsOn": [{"name": name}]})
}

/// Deploys a ConfigMap by each of these Kustomizations.
fn deploy(scene: &Scene, all: &[(&str, Value)]) {
    all.iter().for_each(|(name, _)| scene.fill(&[name], "1"));
    scene.push();
    all.iter().for_each(|(name, spec)| scene.apply(&scene.kustomization(name, spec.clone())));
}

fn expired_token(scene: &Scene) {
    // A stand-in for a Git host's check of a token.
    let token = Arc::new(Mutex::new("first"));
    let (valid, upstream, client) = (token.clone(), scene.stage.git.address.clone(), http::client());
    let gate = http::Server::start(move |request, reply| {
        if request.header("authorization")
            != format!("Basic {}", STANDARD.encode(format!("git:{}", valid.lock().unwrap())))
        {
            return reply.send(401, &[], "");
        }
        let upstream = client.request(request.method.clone(), format!("http://{upstream}{}", request.path));
        reply.relay(request.forward(upstream).map_err(std::io::Error::other)?, |_| {})
    });
    let store =
        |token| scene.apply(&scene.object("Secret/git", json!({"stringData": {"username": "git", "password": token}})));
    store("first");
    deploy(scene, &[("apps", json!({}))]);
    let spec = json!({"url": format!("http://{}/fleet.git", gate.address), "secretRef": {"name": "git"}});
    scene.edit("GitRepository/fleet", json!({"spec": spec}));
    scene.ready("GitRepository/fleet");
    scene.ready("Kustomization/apps");
    *token.lock().unwrap() = "second";
    scene.request("GitRepository/fleet");
    scene.shows("GitRepository/fleet", "failed to checkout");
    let words = ["Secret/d01/git", "d01@sha1:", "Kustomization/d01/apps"];
    let finding = scene.finds("expired-token", "GitRepository/fleet AuthenticationFailed", &words);
    store("second");
    scene.recovers(&finding);
}

fn wrong_path(scene: &Scene) {
    deploy(
        scene,
        &[("infra", json!({"path": "./infrastructure"})), ("configs", after("infra")), ("apps", after("configs"))],
    );
    scene.shows("Kustomization/infra", "path not found");
    scene.shows("Kustomization/apps", "is not ready");
    let finding = scene.finds("wrong-path", "Kustomization/infra PathNotFound", &["spec.path", "./infrastructure"]);
    assert_eq!(items(&finding["blocks"]).len(), 2);
    scene.edit("Kustomization/infra", json!({"spec": {"path": "./infra"}}));
    scene.recovers(&finding);
}

fn dependency_elsewhere(scene: &Scene) {
    let other = scene.stage.scene("d03-ks-other");
    deploy(&other, &[("ingress", json!({}))]);
    other.ready("Kustomization/ingress");
    deploy(scene, &[("apps", after("ingress"))]);
    scene.shows("Kustomization/apps", "not found");
    let finding =
        scene.finds("no-namespace", "Kustomization/apps MissingReference", &["Kustomization/d03-ks-other/ingress"]);
    scene.edit(
        "Kustomization/apps",
        json!({"spec": {"dependsOn": [{"name": "ingress", "namespace": other.namespace}]}}),
    );
    scene.recovers(&finding);
}

fn cycle(scene: &Scene) {
    deploy(scene, &[("a", after("b")), ("b", after("a"))]);
    scene.shows("Kustomization/a", "is not ready");
    let finding = scene.finds("cycle", "Kustomization/a Cycle", &["Kustomization/d04/b from its spec.dependsOn"]);
    scene.edit("Kustomization/a", json!({"spec": {"dependsOn": null}}));
    scene.recovers(&finding);
}

fn cycle_through_health(scene: &Scene) {
    scene.fill(&["child"], "1");
    scene.write("parent", &[scene.kustomization("child", after("parent"))]);
    scene.push();
    scene.apply(&scene.kustomization("parent", json!({"wait": true, "timeout": "30s"})));
    scene.shows("Kustomization/child", "is not ready");
    let finding = scene.finds("cycle-through-wait", "Kustomization/child Cycle", &["spec.wait"]);
    scene.write("parent", &[scene.kustomization("child", json!({}))]);
    scene.push();
    scene.recovers(&finding);
}

fn suspended_dependency(scene: &Scene) {
    deploy(scene, &[("infra", json!({})), ("apps", after("infra"))]);
    scene.ready("Kustomization/apps");
    scene.shell("flux suspend kustomization infra -n d05");
    scene.fill(&["apps"], "2");
    scene.push();
    scene.shows("Kustomization/apps", "revision is not up to date");
    let words = ["Kustomization/d05/apps", "flux resume kustomization infra", "field manager flux"];
    scene.recovers(&scene.finds("suspended-dependency", "Kustomization/infra Suspended", &words));
}

fn suspended_source(scene: &Scene) {
    deploy(scene, &[("apps", json!({}))]);
    scene.ready("Kustomization/apps");
    scene.shell("flux suspend source git fleet -n d06");
    scene.fill(&["apps"], "2");
    scene.push();
    scene.recovers(&scene.finds("suspended-source", "GitRepository/fleet Suspended", &["Kustomization/d06/apps"]));
    scene.wait("ConfigMap/apps", "the commit", |map| map["data"]["value"] == "2");
}

fn suspended_parent(scene: &Scene) {
    scene.fill(&["child"], "1");
    scene.write("parent", &[scene.kustomization("child", json!({}))]);
    scene.push();
    scene.apply(&scene.kustomization("parent", json!({})));
    scene.ready("Kustomization/child");
    scene.shell("flux suspend kustomization parent -n d06-parent");
    scene.recovers(&scene.answers(
        "ks/child",
        "suspended-parent",
        "Kustomization/parent Suspended",
        &["Kustomization/d06-parent/child"],
    ));
}

fn missing_crd(scene: &Scene) {
    write_chart(&scene.path("chart"), "1.0.0");
    scene.write("chart/crds", &[mini::crd("example.com", "Widget", "widgets", &["v1"]).0]);
    let chart = json!({"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "fleet"}});
    let release = scene.release("widgets", json!({"chart": {"spec": chart}}));
    let widget = scene.object("Widget/one", json!({"apiVersion": "example.com/v1"}));
    scene.write("apps", &[release.clone(), widget.clone()]);
    scene.push();
    scene.apply(&scene.kustomization("apps", json!({})));
    scene.shows("Kustomization/apps", "no matches for kind");
    let finding = scene.finds("missing-crd", "Kustomization/apps MissingCRD", &["CRD for Widget", "dependsOn"]);
    scene.write("apps", &[widget]);
    scene.write("operators", &[release]);
    scene.push();
    scene.apply(&scene.kustomization("operators", json!({"wait": true})));
    scene.edit("Kustomization/apps", json!({"spec": after("operators")}));
    scene.recovers(&finding);
}

fn immutable_field(scene: &Scene) {
    let web = scene.deployment("web", "registry.test/web:1");
    scene.write("apps", std::slice::from_ref(&web));
    scene.push();
    scene.apply(&scene.kustomization("apps", json!({})));
    scene.ready("Kustomization/apps");
    let labels = json!({"tier": "front"});
    let web = merged(
        web,
        &json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}),
    );
    scene.write("apps", std::slice::from_ref(&web));
    scene.push();
    scene.shows("Kustomization/apps", "field is immutable");
    let finding = scene.finds(
        "immutable-field",
        "Kustomization/apps ImmutableField",
        &["Deployment/d13/web changes", "force: enabled"],
    );
    scene.write(
        "apps",
        &[merged(web, &json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/force": "enabled"}}}))],
    );
    scene.push();
    scene.recovers(&finding);
}

fn webhook_down(scene: &Scene) {
    scene.apply(&scene.deployment("policy", "registry.test/missing"));
    // The API server dials nothing for a Service with no address.
    let service = json!({"clusterIP": "None", "selector": {"app": "policy"}, "ports": [{"port": 443}]});
    scene.apply(&scene.object("Service/policy", json!({"spec": service})));
    let webhook = json!({
        "name": "policy.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"name": "policy", "namespace": "d14"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "d14"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "policy"}, "webhooks": [webhook],
    });
    scene.apply(&configuration);
    deploy(scene, &[("apps", json!({}))]);
    scene.shows("Kustomization/apps", "failed calling webhook");
    let finding = scene.finds(
        "webhook-down",
        "Deployment/policy ImagePullBackOff",
        &["policy.example.com", "Kustomization/d14/apps"],
    );
    scene.apply(&scene.deployment("policy", "registry.test/policy"));
    // A simulated pod serves nothing, so taking the webhook away stands in for its answer.
    scene.stage.api.delete(&api::path_of(&configuration));
    let probe = scene.object("ConfigMap/probe", json!({}));
    until("the webhook to go", || scene.stage.api.try_apply("user", &probe).is_ok());
    scene.recovers(&finding);
}

fn encrypted(scene: &Scene) {
    let store = |key: &str| scene.apply(&scene.object("Secret/sops", json!({"stringData": {"key.agekey": key}})));
    let [right, wrong] = [(); 2].map(|()| scene.shell("age-keygen"));
    let recipient = right.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    // With stringData, Flux 2.8 applies the cipher text and reports no error.
    scene.write("apps", &[scene.object("Secret/password", json!({"data": {"password": STANDARD.encode("hidden")}}))]);
    scene.shell(&format!("sops --encrypt --in-place --age {recipient} --encrypted-regex '^data$' apps/objects.yaml"));
    scene.push();
    scene.apply(&scene.kustomization("apps", json!({})));
    scene.shows("Kustomization/apps", "SOPS encrypted");
    scene.finds("no-decryption", "Kustomization/apps DecryptionNotConfigured", &["spec.decryption"]);
    store(&wrong);
    scene.edit(
        "Kustomization/apps",
        json!({"spec": {"decryption": {"provider": "sops", "secretRef": {"name": "sops"}}}}),
    );
    scene.shows("Kustomization/apps", "decryption failed");
    let finding = scene.finds("wrong-key", "Kustomization/apps DecryptionFailed", &["Secret/d15/sops"]);
    store(&right);
    scene.recovers(&finding);
}

fn strict_substitution(scene: &Scene) {
    scene.fill(&["apps"], "cd ${HOME}");
    scene.push();
    scene.apply(&scene.kustomization("apps", json!({"postBuild": {"substitute": {"cluster": "lab"}}})));
    scene.shows("Kustomization/apps", "variable not set");
    let finding = scene.finds("strict-substitution", "Kustomization/apps VariableNotSet", &["$${HOME}"]);
    scene.fill(&["apps"], "cd $${HOME}");
    scene.push();
    scene.recovers(&finding);
}

fn no_download(scene: &Scene) {
    scene.fill(&["infra", "apps"], "1");
    scene.push();
    // A server that hangs up stands in for a network policy.
    let wall = http::Server::start(|_, _| Ok(()));
    let source = scene.url("GitRepository/fleet");
    let advertise = |url: &str| {
        scene.stage.api.patch("test", &format!("{source}/status"), &json!({"status": {"artifact": {"url": url}}}));
    };
    let real = scene.stage.api.must_get(&source)["status"]["artifact"]["url"].clone();
    advertise(&format!("http://{}/fleet.tar.gz", wall.address));
    ["infra", "apps"].iter().for_each(|name| scene.apply(&scene.kustomization(name, json!({}))));
    ["Kustomization/infra", "Kustomization/apps"].iter().for_each(|id| scene.shows(id, "failed to download"));
    let cause = "Deployment/flux-system/source-controller ArtifactUnreachable";
    let finding = scene.finds("no-download", cause, &[&wall.address, "cluster.domain", "d19/infra", "d19/apps"]);
    advertise(text(&real));
    scene.recovers(&finding);
}

fn two_owners(scene: &Scene) {
    scene.fill(&["one"], "1");
    scene.write("two", &[scene.object("ConfigMap/one", json!({"data": {"value": "2"}}))]);
    scene.push();
    ["one", "two"].iter().for_each(|name| scene.apply(&scene.kustomization(name, json!({}))));
    ["Kustomization/one", "Kustomization/two"].iter().for_each(|id| scene.ready(id));
    let finding = scene.finds("two-owners", "ConfigMap/one TwoOwners", &["prune: false on Kustomization/d22/two"]);
    scene.edit("Kustomization/two", json!({"spec": {"prune": false}}));
    scene.fill(&["two"], "2");
    scene.push();
    scene.recovers(&finding);
    scene.edit("Kustomization/two", json!({"spec": {"prune": true}}));
    scene.ready("Kustomization/two");
    assert!(scene.stage.api.get(&scene.url("ConfigMap/one")).is_some(), "the fix deleted the object");
}
