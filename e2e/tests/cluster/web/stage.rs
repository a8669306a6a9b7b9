//! Two teams' objects, with markers where a page must not look. Flux's CRDs are stand-ins, and no controller runs.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flux_operator_e2e::http::Server;

use super::*;

/// It is in what nobody is ever shown.
pub const SECRET: &str = "zqsecret";
/// It is in what only someone who has logged in is shown.
pub const INLINE: &str = "zqinline";
/// It is in what only team-b may read.
pub const PRIVATE: &str = "zqprivate";
/// The secret part of a Receiver's path.
pub const HOOK: &str = "feedfacefeedfacefeedfacefeedfacefeedfacefeedfacefeedfacefeedface";
pub const HOSTILE: &str = "<script>alert(1)</script>\"'><img src=x>\n\ndata: x";
pub const SERVER_ROLE: &str = "flux-operator-web-server";
pub const APP: &str = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/team-a/kustomizations/app";
pub const BASE: &str = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/team-b/kustomizations/base";

const KINDS: [(&str, &str, &str); 5] = [
    ("source", "GitRepository", "gitrepositories"),
    ("kustomize", "Kustomization", "kustomizations"),
    ("helm", "HelmRelease", "helmreleases"),
    ("notification", "Receiver", "receivers"),
    ("notification", "Provider", "providers"),
];

pub struct Stage {
    pub lab: Lab,
    pub issuer: StandInIssuer,
    /// The requests that a stand-in for source-controller's file server has had.
    pub downloads: Arc<AtomicUsize>,
    _artifacts: Server,
}

fn object(api_version: &str, id: &str, rest: Value) -> Value {
    let [kind, namespace, name] = Vec::from_iter(id.split('/'))[..] else { panic!("{id}") };
    merged(rest, &json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}}))
}

impl Stage {
    /// The group `admins` is flux-web-admin everywhere, and the group `team-a` is flux-web-user in its namespace.
    pub fn new() -> Self {
        let (lab, downloads) = (Lab::new(), Arc::new(AtomicUsize::new(0)));
        let count = downloads.clone();
        let artifacts =
            Server::start(move |_, reply| reply.send(200, &[], &count.fetch_add(1, Ordering::Relaxed).to_string()));
        let crds = KINDS.map(|(area, kind, plural)| {
            lab.api.apply(&mini::crd(&format!("{area}.toolkit.fluxcd.io"), kind, plural, &["v1"]))
        });
        let fine =
            json!({"fullnameOverride": "fine", "web": {"serverOnly": true, "userActions": {"access": "FineGrained"}}});
        for values in [json!({"web": {"serverOnly": true, "rbac": {"createAggregation": true}}}), fine] {
            let objects = charts::objects(&lab, "flux-operator", &merged(values, &json!({"installCRDs": false})));
            objects.iter().filter(|object| object.kind() == "ClusterRole").for_each(|role| drop(lab.api.apply(role)));
        }
        ["team-a", "team-b"].into_iter().for_each(|name| lab.namespace(name));
        bind(&lab, "flux-web-admin", "", "Group", "admins");
        bind(&lab, "flux-web-user", "team-a", "Group", "team-a");
        crds.iter()
            .for_each(|crd| drop(lab.api.wait_for(&api::path_of(crd), |crd| crd.has_condition("Established", "True"))));
        let (url, stage) = (
            format!("http://{}/artifact.tar.gz", artifacts.address),
            Self { lab, issuer: StandInIssuer::start(), downloads, _artifacts: artifacts },
        );
        stage.plant(&url);
        stage
    }

    /// The UI alone, as a ServiceAccount with the chart's role for that.
    pub fn serve(&self, account: &str, spec: &Value) -> Ui {
        let mut command = Ui::command(&self.lab, account, SERVER_ROLE);
        command.args(["--web-server-only", "--log-level=trace", &config_flag(&self.lab, spec)]);
        Ui::start(&self.lab, command)
    }

    pub fn user(&self, ui: &Ui, email: &str, groups: &[&str]) -> Visitor {
        let visitor = ui.visitor();
        self.issuer.log_in(&visitor, &json!({"email": email, "groups": groups})).expect(303, "");
        visitor
    }

    pub fn pod(&self) -> String {
        eventually("a pod", || self.lab.api.names("/api/v1/namespaces/team-a/pods?labelSelector=app=web").pop())
    }

    /// Each page that links lead to, and those that a visitor could guess, by their paths.
    pub fn crawl(&self, visitor: &Visitor) -> BTreeMap<String, Answer> {
        let guessed = "/ /events /workloads /user/profile /resources?namespace=team-b /resource/Kustomization/team-b/base \
            /resource/Secret/team-a/values /workload/Deployment/team-a/web /workload/Deployment/team-b/web \
            /favorites?of=Kustomization/team-b/base,Deployment/team-b/web,Deployment/team-a/web,Receiver/team-a/hook";
        let (mut queue, mut pages) = (Vec::from_iter(guessed.split(' ').map(String::from)), BTreeMap::new());
        queue.push(format!("/logs/Pod/team-a/{}", self.pod()));
        while let Some(path) = queue.pop() {
            if let Entry::Vacant(entry) = pages.entry(path.clone()) {
                let page = eventually("a whole page", || {
                    Some(visitor.get(&path)).filter(|page| !page.body.contains("Still reading"))
                });
                assert!(page.status < 500, "{path}: {page:?}");
                let own = page.links().into_iter().filter(|link| link.starts_with('/'));
                queue.extend(own.map(|link| link.split('#').next().unwrap().to_owned()));
                entry.insert(page);
            }
        }
        pages
    }

    /// `ready` is the reason and the message of a condition that is true only for `Succeeded`.
    fn flux(&self, id: &str, rest: Value, (reason, message): (&str, &str)) {
        let (area, ..) = KINDS.into_iter().find(|(_, kind, _)| id.starts_with(kind)).unwrap();
        let object = object(&format!("{area}.toolkit.fluxcd.io/v1"), id, rest);
        let status = if reason == "Succeeded" { "True" } else { "False" };
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let status = merged(object["status"].clone(), &json!({"observedGeneration": 1, "conditions": [ready]}));
        let live = self.lab.api.apply(&object);
        self.lab.api.patch("controller", &format!("{}/status", api::path_of(&object)), &json!({"status": status}));
        let about = json!({"apiVersion": live.api_version(), "kind": live.kind(), "namespace": live.namespace(), "name": live.name()});
        let event = format!("Event/{}/{}.{}", live.namespace(), live.name(), live.uid());
        self.lab.api.apply(&self::object(
            "v1",
            &event,
            json!({"involvedObject": about, "type": "Warning", "reason": reason, "message": message}),
        ));
    }

    fn plant(&self, artifact: &str) {
        let (api, fine) = (&self.lab.api, ("Succeeded", "It is fine"));
        let url = format!("https://git:{SECRET}{}@git.test/app?token={SECRET}", "0".repeat(90));
        let artifact = json!({"artifact": {"url": artifact, "revision": "main@sha1:0123"}});
        self.flux("GitRepository/team-a/app", json!({"spec": {"url": url}, "status": artifact}), fine);
        // Pages cut long messages, and some of these cuts fall inside the password.
        for length in [0, 250, 950, 1950] {
            let message = format!("{} {url} has refused", "x".repeat(length));
            self.flux(
                &format!("GitRepository/team-a/refused-{length}"),
                json!({"spec": {"url": url}}),
                ("GitOperationFailed", &message),
            );
        }
        self.flux("GitRepository/team-a/hostile", json!({"spec": {"url": "javascript:alert(1)"}}), (HOSTILE, HOSTILE));
        let app = json!({
            "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": json!({"note": SECRET}).to_string()}},
            "spec": {
                "sourceRef": {"kind": "GitRepository", "name": "app"},
                "dependsOn": [{"namespace": "team-b", "name": "base"}],
                "postBuild": {"substitute": {"a": format!("{INLINE}-substitution")}},
                "patches": [
                    {"patch": format!("{INLINE}-patch")},
                    {"patch": format!("kind: Secret\nstringData:\n  a: {SECRET}")},
                    {"target": {"kind": "Secret"}, "patch": format!("[{{op: add, path: /data/a, value: {SECRET}}}]")},
                ],
            },
            "status": {"inventory": {"entries": [{"id": "team-a_web_apps_Deployment", "v": "v1"}, {"id": "team-a_values__Secret", "v": "v1"}]}},
        });
        self.flux("Kustomization/team-a/app", app, ("DependencyNotReady", "dependency 'team-b/base' is not ready"));
        let release = json!({"spec": {
            "chart": {"spec": {"chart": "app", "sourceRef": {"kind": "GitRepository", "name": "app"}}},
            "values": {"a": format!("{INLINE}-value")},
            "valuesFrom": [{"kind": "Secret", "name": "values"}, {"kind": "ConfigMap", "name": "values"}],
        }});
        self.flux("HelmRelease/team-a/app", release, fine);
        api.apply(&object("v1", "Secret/team-a/values", json!({"stringData": {"values.yaml": SECRET}})));
        api.apply(&object(
            "v1",
            "ConfigMap/team-a/values",
            json!({"data": {"values.yaml": format!("{INLINE}-config")}}),
        ));
        let path = format!("/hook/{HOOK}");
        let receiver = json!({"spec": {"type": "generic"}, "status": {"webhookPath": path}});
        self.flux("Receiver/team-a/hook", receiver, ("Succeeded", &format!("Receiver initialized for path: {path}")));
        self.flux(
            "Provider/team-a/chat",
            json!({"spec": {"type": "slack", "address": format!("https://chat.test/{SECRET}")}}),
            fine,
        );
        let secret = object("v1", "Secret/team-a/made", json!({"stringData": {"a": SECRET}}));
        let set = json!({"spec": {"inputs": [{"a": format!("{INLINE}-input")}], "resources": [secret]}});
        api.apply(&object("fluxcd.controlplane.io/v1", "ResourceSet/team-a/set", set));

        self.flux(
            &format!("GitRepository/team-b/{PRIVATE}-source"),
            json!({"spec": {"url": "https://git.test/b"}}),
            fine,
        );
        let base = json!({"spec": {"sourceRef": {"kind": "GitRepository", "name": format!("{PRIVATE}-source")}}});
        self.flux("Kustomization/team-b/base", base, ("BuildFailed", &format!("{PRIVATE}-message")));

        for (namespace, applier, image) in [("team-a", "app", INLINE), ("team-b", "base", PRIVATE)] {
            let labels = json!({"kustomize.toolkit.fluxcd.io/name": applier, "kustomize.toolkit.fluxcd.io/namespace": namespace});
            let containers = json!([{"name": "web", "image": format!("web.test/{image}-image:1")}]);
            let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}});
            let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": pod});
            api.apply(&object(
                "apps/v1",
                &format!("Deployment/{namespace}/web"),
                json!({"metadata": {"labels": labels}, "spec": spec}),
            ));
            let job = json!({"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": containers}}}});
            let spec = json!({"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": job});
            api.apply(&object(
                "batch/v1",
                &format!("CronJob/{namespace}/nightly"),
                json!({"metadata": {"labels": labels}, "spec": spec}),
            ));
        }
    }
}
