//! A Helmfile's life, with real helmfile, Helm and sops in real Jobs. One node serves every step,
//! because starting it takes longer than they do.

mod tenant;

use self::tenant::{PASSWORD, Tenant, ready};
use super::*;

const APPLIED: &str = "ReconciliationSucceeded";

fn release(name: &str, more: Value) -> Value {
    merged(json!({"name": name, "chart": "../chart"}), &more)
}

fn usual(size: &str) -> Vec<Value> {
    vec![
        release("old", json!({})),
        release(
            "web",
            json!({"secrets": ["secrets.yaml"], "values": [{"size": size, "colour": "is {{ .Values.colour }}"}]}),
        ),
        release("worker", json!({"values": [{"random": true, "password": "ref+sops://secrets.yaml#/password"}]})),
    ]
}

fn with_hook(script: &str) -> Vec<Value> {
    let hook = json!({"hooks": [{"events": ["presync"], "showlogs": true, "command": "sh", "args": ["-c", script]}]});
    [usual("large"), vec![release("hooked", hook)]].concat()
}

#[test]
#[ignore = "needs root; hack/test --node runs it"]
fn a_helmfile_lives_and_fails_safely() {
    let tenant = Tenant::start();
    installs_and_keeps_true(&tenant);
    failures_leave_the_releases(&tenant);
    runs_are_confined(&tenant);
    slow_runs_end(&tenant);
    prunes_only_when_asked(&tenant);
    let told = ["get events -A -o yaml", "-n flux-system logs deployment/flux-operator-helmfile"]
        .map(|what| tenant.node.run(&format!("kubectl {what}")));
    assert!(!told.concat().to_lowercase().contains(PASSWORD));
}

fn installs_and_keeps_true(tenant: &Tenant) {
    let data = |name: &str| tenant.get(&format!("configmap/{name}")).unwrap()["data"].clone();
    run(tenant.node.script().arg("exec").arg(level("HELM3_BIN")).args([
        "install",
        "old",
        "repository/chart",
        "-n",
        "shop",
    ]));
    let old = tenant.get("configmap/old").unwrap();
    tenant.set("apps", &json!({}));
    tenant.set(
        "later",
        &json!({"dependsOn": [{"name": "apps"}], "path": "later", "environment": null, "decryption": null}),
    );
    let waiting = tenant.wait("apps", "the missing source", |helmfile| ready(helmfile).starts_with("SourceNotFound"));
    assert_eq!(waiting["status"]["status"], "pending");

    tenant.write("later/helmfile.yaml", "releases: [{name: later, chart: ../chart}]");
    assert_mentions(
        &tenant.run_after(|| tenant.publish(&usual("small"))),
        &["DecryptionFailed", "the Secret age does not exist"],
    );
    tenant.wait("later", "its dependency", |helmfile| ready(helmfile).starts_with("DependencyNotReady"));
    tenant.node.run("kubectl -n shop create secret generic age --from-file age.agekey");
    assert_mentions(&tenant.run_after(|| tenant.request()), &[APPLIED]);
    tenant.wait("later", "its run", |helmfile| ready(helmfile).starts_with(APPLIED));
    tenant.node.run("kubectl -n shop delete helmfile later");
    assert_eq!(tenant.releases(), ["later:1", "old:1", "web:1", "worker:1"]);
    tenant.node.run("helm -n shop uninstall later");
    assert_eq!(
        (data("web"), data("worker")),
        (json!({"password": PASSWORD, "size": "small", "colour": "is blue"}), json!({"password": PASSWORD}))
    );
    let status = tenant.get("helmfile/apps").unwrap()["status"].clone();
    assert_eq!(
        status["releases"][0],
        json!({"name": "old", "namespace": "shop", "chart": "app-1.0.0", "revision": 1, "status": "deployed"})
    );
    assert!(
        status["status"] == "successful"
            && status["lastUpdate"].is_string()
            && status["lastAppliedRevision"] == status["lastAttemptedRevision"]
    );

    assert_mentions(&tenant.run_after(|| tenant.request()), &[APPLIED]);
    assert_eq!(tenant.releases(), ["old:1", "web:1", "worker:1"], "a pass with nothing to do");
    tenant.run_after(|| tenant.publish(&usual("large")));
    assert_eq!(
        (tenant.releases(), &data("web")["size"]),
        (["old:1", "web:2", "worker:2"].map(String::from).into(), &json!("large"))
    );

    tenant.node.run(r#"kubectl -n shop patch configmap web -p {"data":{"size":"tiny"}}"#);
    tenant.node.run("kubectl -n shop delete configmap worker");
    tenant.run_after(|| tenant.request());
    assert_eq!((&data("web")["size"], &data("worker")["password"]), (&json!("large"), &json!(PASSWORD)));
    assert_mentions(
        &tenant.run_after(|| drop(tenant.node.run("kubectl -n shop label helmfile apps controller/action=sync"))),
        &[APPLIED],
    );
    assert_eq!(tenant.releases(), ["old:2", "web:4", "worker:4"]);
    assert_eq!(
        (tenant.get("helmfile/apps").unwrap().label("controller/action"), tenant.get("configmap/old").unwrap().uid()),
        (None, old.uid())
    );
    assert_eq!(tenant.node.list("jobs -n shop").len(), 1);
}

fn failures_leave_the_releases(tenant: &Tenant) {
    let before = tenant.releases();
    let pruning = json!({"options": {"pruneRemoved": true}});
    tenant.run_after(|| tenant.set("apps", &pruning));
    assert_mentions(&tenant.run_after(|| tenant.publish(&[])), &["NoReleases"]);
    let unclosed = [release("web", json!({"values": [{"size": "{{ nonsense }}"}]}))];
    assert_mentions(&tenant.run_after(|| tenant.publish(&unclosed)), &["RenderFailed", "template is broken"]);

    // A new release's template fails with the secret in its message, and in a shape that no mask knows.
    tenant.write("leaky/Chart.yaml", "{apiVersion: v2, name: leaky, version: 1.0.0}");
    tenant.write("leaky/templates/a.yaml", "{{ fail (print .Values.password (upper .Values.password)) }}");
    tenant.node.run("helm -n shop install stranger repository/chart");
    let leaky = [
        usual("huge"),
        vec![release("stranger", json!({})), release("new", json!({"chart": "../leaky", "secrets": ["secrets.yaml"]}))],
    ]
    .concat();
    assert_mentions(&tenant.run_after(|| tenant.publish(&leaky)), &["RenderFailed", "leaky/templates/a.yaml:1"]);
    let stored = tenant.get("helmfile/apps").unwrap();
    assert!(!stored.to_string().to_lowercase().contains(PASSWORD));
    assert_eq!(items(&stored["status"]["releases"]).len(), 3, "a failed run claims no release");
    tenant.node.run("helm -n shop uninstall stranger");
    let log = tenant.node.run("kubectl -n shop logs -l flux.maibornwolff.de/helmfile --tail -1");
    assert!(log.contains("***") && !log.contains(PASSWORD), "{log}");

    // The real controller would put its status right again.
    if !tenant.is_real {
        let wrong = json!({"digest": flux_operator_manifest::digest::sha256("other")});
        assert_mentions(
            &tenant.run_after(|| tenant.set_artifact("shop", &wrong)),
            &["ArtifactFailed", "does not have the digest"],
        );
        tenant.add_namespace("bank");
        tenant.publish_in("bank");
        let theirs = tenant.node.list("ocirepositories -n bank")[0]["status"]["artifact"].clone();
        assert_mentions(
            &tenant.run_after(|| tenant.set_artifact("shop", &theirs)),
            &["ArtifactFailed", "not in its namespace's own folder"],
        );
    }
    tenant.set("apps", &json!({"path": "../.."}));
    tenant.wait("apps", "the refusal", |helmfile| {
        ready(helmfile).starts_with("InvalidSpec: spec.path") && helmfile.has_condition("Stalled", "True")
    });
    assert_eq!(tenant.releases(), before);
}

fn runs_are_confined(tenant: &Tenant) {
    tenant.node.run("kubectl -n default create secret generic vault --from-literal=gold=1");
    tenant.publish(&with_hook("kubectl -n default get secret vault"));
    let denied = tenant.run_after(|| tenant.set("apps", &json!({})));
    assert_mentions(&denied, &["PermissionDenied", "shop/deployer may not get secrets in the namespace default"]);
    let unbound = tenant.run_after(|| tenant.set("apps", &json!({"serviceAccountName": null})));
    assert_mentions(&unbound, &["shop/default may not list secrets in the namespace shop", "RoleBinding"]);

    // The node enforces no policy, so they are checked as objects.
    let (pod, policies) =
        (tenant.node.list("pods -n shop").remove(0), tenant.node.list("networkpolicies -n flux-system"));
    let policy = &policies.iter().find(|policy| policy.name() == "flux-operator-helmfile").unwrap()["spec"];
    assert_eq!(policy["podSelector"]["matchLabels"]["app.kubernetes.io/name"], "flux-helmfile");
    assert!(pod.label(text(&policy["ingress"][0]["from"][0]["podSelector"]["matchExpressions"][0]["key"])).is_some());
    assert!(
        policies.iter().any(|policy| policy.name() == "allow-egress")
            && pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "1Gi"
    );
    let order: Value = serde_json::from_str(text(&pod["spec"]["containers"][0]["env"][0]["value"])).unwrap();
    let audience = format!("flux-helmfile/{}", pod.label("job-name").unwrap());
    let token =
        tenant.node.run(&format!("kubectl -n shop create token {} --audience {audience}", text(&order["account"])));
    let fetch =
        format!("curl -s -o /dev/null -w %{{http_code}} --oauth2-bearer {} {}", token.trim(), text(&order["url"]));
    assert_eq!(tenant.node.run(&fetch), "403", "the token of a run that has ended");
    let may = |what: &str| {
        tenant
            .node
            .try_run(
                &format!("kubectl auth can-i {what} -A --as system:serviceaccount:flux-system:flux-operator-helmfile"),
                "",
            )
            .is_ok()
    };
    assert!(may("create jobs") && !may("get secrets"));
}

fn slow_runs_end(tenant: &Tenant) {
    tenant.set("apps", &json!({"suspend": true}));
    tenant.publish(&with_hook("sleep 600"));
    let is_stalled =
        |helmfile: &Object| helmfile.has_condition("Stalled", "True") && helmfile["status"]["failures"] == 2;
    assert_mentions(
        &tenant.run_after(|| tenant.set("apps", &json!({"options": {"timeout": "8s", "retries": 2}}))),
        &["TimedOut", "Try 1."],
    );
    assert_eq!(tenant.wait("apps", "the last try", is_stalled)["status"]["status"], "failed");

    let running = || {
        text(
            &tenant.wait("apps", "a run", |helmfile| {
                helmfile["status"]["releases"].to_string().contains("hooked") && helmfile["status"]["job"].is_string()
            })["status"]["job"],
        )
        .to_owned()
    };
    let killed = tenant.run_after(|| {
        tenant.set("apps", &json!({}));
        let job = running();
        tenant.node.run(&format!("kubectl -n shop wait --for=condition=Ready pod -l job-name={job}"));
        tenant.node.run(&format!("kubectl -n shop delete pod -l job-name={job}"));
    });
    assert_mentions(&killed, &["Interrupted", "Try 1;"]);

    let resumed = tenant.run_after(|| {
        tenant.publish(&with_hook("until kubectl get configmap go; do sleep 1; done"));
        let job = running();
        tenant.node.run("kubectl -n flux-system delete pod -l app.kubernetes.io/name=flux-helmfile");
        tenant.node.run("kubectl -n shop create configmap go");
        assert!(tenant.get(&format!("job/{job}")).is_some());
    });
    assert_mentions(&resumed, &[APPLIED]);
    assert!(tenant.releases().contains(&"hooked:1".into()));
}

fn prunes_only_when_asked(tenant: &Tenant) {
    let names =
        || tenant.releases().iter().map(|release| release.split(':').next().unwrap().to_owned()).collect::<Vec<_>>();
    tenant.run_after(|| tenant.publish(&usual("large")));
    assert_eq!(names(), ["hooked", "old", "web", "worker"]);
    tenant.run_after(|| tenant.set("apps", &json!({"options": {"pruneRemoved": true, "prune": true}})));
    tenant.publish(&usual("large")[..2]);
    tenant.wait("apps", "the pruning", |helmfile| items(&helmfile["status"]["releases"]).len() == 2);
    assert_eq!(names(), ["hooked", "old", "web"]);
    tenant.node.run("kubectl -n shop delete ocirepository/apps secret/age");
    tenant.node.run("kubectl -n shop delete helmfile apps --cascade=foreground --timeout 2m");
    assert_eq!((names(), tenant.node.list("jobs -n shop").len()), (vec!["hooked".into()], 0));

    tenant.publish_in("shop");
    tenant.run_after(|| {
        tenant
            .set("apps", &json!({"path": "later", "environment": null, "decryption": null, "options": {"prune": true}}))
    });
    tenant.node.run("kubectl delete namespace shop --timeout 2m");
    assert_mentions(
        &tenant.node.run("kubectl get events --field-selector reason=ReleasesLeft"),
        &["not uninstalled: shop/later"],
    );
}
