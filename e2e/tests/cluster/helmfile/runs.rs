//! The runner beside real helmfile with Helm 3. Each deploys the same folder, to a namespace of its own. The test stands
//! in for the pod and the gateway.

use std::sync::mpsc::channel;

use flux_operator_e2e::process::{output, run, streams};

use super::*;

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {size: {{ .Values.size | quote }}}}";
const ONE_RELEASE: &str = "releases: [{name: web, chart: ./chart}]\n";

struct Pair(Lab);

impl Pair {
    fn start() -> Self {
        let pair = Self(Lab::new());
        ["ours", "real"].iter().for_each(|name| pair.0.namespace(name));
        pair.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        pair.write("chart/values.yaml", "size: small");
        pair.write("chart/templates/settings.yaml", &block(SETTINGS));
        pair.write("helmfile.yaml", ONE_RELEASE);
        pair
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.0.path("source").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn real(&self, namespace: &str, environment: &str) -> Result<String, String> {
        let mut helmfile = self.0.tool("helmfile");
        helmfile.current_dir(self.0.path("source")).env("PWD", self.0.path("source")).env("HELM_NAMESPACE", namespace);
        helmfile.env("SOPS_AGE_KEY_FILE", self.0.path("age.agekey")).env("HELMFILE_UPGRADE_NOTICE_DISABLED", "true");
        output(helmfile.args(["sync", "--environment", environment, "--helm-binary"]).arg(level("HELM3_BIN")), "")
    }

    /// Does one run with these changes to its order, and returns its last report.
    fn ours(&self, changes: &Value) -> Value {
        run(self.0.tool("tar").args(["-czf", "source.tar.gz", "-C", "source", "."]));
        let (artifact, (reports, reported)) = (std::fs::read(self.0.path("source.tar.gz")).unwrap(), channel());
        let digest = digest::sha256(&artifact);
        let gateway = http::Server::start(move |request, mut reply| {
            reply.start(200, &[])?;
            match request.method.as_str() {
                "GET" => std::io::Write::write_all(&mut reply.0, &artifact),
                _ => reports.send(serde_json::from_slice::<Value>(&request.body)?).map_err(std::io::Error::other),
            }
        });
        let pod = tempfile::tempdir().unwrap();
        ["work", "pass"].iter().for_each(|name| std::fs::create_dir(pod.path().join(name)).unwrap());
        std::fs::write(pod.path().join("pass/token"), "token").unwrap();
        std::os::unix::fs::symlink(self.0.path(""), pod.path().join("keys")).unwrap();
        let order = json!({"url": format!("http://{}/", gateway.address), "namespace": "ours", "timeoutSeconds": 170, "digest": digest});
        let mut runner = self.0.tool(operator::binary().with_file_name("flux-helmfile"));
        runner.arg("run").env("FLUX_HELMFILE_ROOT", pod.path());
        let (_, _, log) = streams(runner.env("FLUX_HELMFILE_ORDER", merged(order, changes).to_string()), "");
        eprintln!("{log}");
        reported.iter().find(|report| !report["outcome"].is_null()).unwrap()
    }

    /// What each release is made of, by Helm's own account.
    fn releases(&self, namespace: &str) -> Vec<(String, Vec<Value>)> {
        let helm = |arguments: &[&str]| run(self.0.tool("helm").args(arguments).args(["-n", namespace]));
        let describe = |name: &str| {
            let parts = ["manifest", "hooks"].map(|part| helm(&["get", part, name])).join("\n---\n");
            let objects = flux_operator_manifest::yaml::parse(&parts, flux_operator_manifest::yaml::Dialect::Kubectl);
            (name.to_owned(), objects.unwrap())
        };
        helm(&["list", "--short", "--deployed"]).lines().map(describe).collect()
    }

    /// Deploys with both, checks that they agree, and returns the manifests.
    #[track_caller]
    fn agree(&self) -> String {
        self.real("real", "default").unwrap();
        let report = self.ours(&json!({}));
        assert!(report["outcome"]["Succeeded"].is_array(), "{report}");
        let releases = self.releases("ours");
        assert_eq!(releases, self.releases("real"));
        json!(releases).to_string()
    }
}

/// Turns `{key: value, ...}` with templates in it into a document that Helm does not take for JSON.
fn block(flow: &str) -> String {
    format!("# An object.\n{flow}\n")
}

fn deployment(more: &str, variables: &str) -> String {
    let pod = format!(
        "{{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: c, image: app.test/a, env: [{variables}]}}]}}}}"
    );
    block(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{{more} selector: {{matchLabels: {{app: web}}}}, template: {pod}}}}}"
    ))
}

#[test]
fn a_release_of_helm_3_carries_on_with_what_only_a_client_side_apply_takes() {
    let pair = Pair::start();
    pair.write(
        "chart/templates/web.yaml",
        &deployment("unknownField: 1,", "{name: A, value: one}, {name: A, value: two}"),
    );
    pair.real("ours", "default").unwrap();
    assert_eq!(pair.ours(&json!({}))["outcome"], json!({"Succeeded": []}));
    pair.write("chart/values.yaml", "size: large");
    assert_mentions(&pair.agree(), &["large", "unknownField"]);

    // A commit that changes only a hook is an upgrade.
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}}";
    pair.write("chart/templates/hook.yaml", &block(hook));
    assert_mentions(&pair.agree(), &["pre-upgrade"]);
    assert_eq!(pair.ours(&json!({}))["outcome"], json!({"Succeeded": []}));
}

#[test]
fn sync_arguments_force_and_recreate_pods_do_what_they_do_with_helm_3() {
    let pair = Pair::start();
    let pod = |namespace: &str| format!("/api/v1/namespaces/{namespace}/pods/old");
    pair.write("chart/templates/web.yaml", &deployment("replicas: 0,", ""));
    pair.write("helmfile.yaml", &format!("helmDefaults: {{syncArgs: [--set=size=argued]}}\n{ONE_RELEASE}"));
    assert_mentions(&pair.agree(), &["argued"]);

    for namespace in ["ours", "real"] {
        pair.0.kubectl(&format!("-n {namespace} run old --image=app.test/a --labels=app=web"));
        pair.0.kubectl(&format!("-n {namespace} label configmap web by=hand"));
    }
    pair.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, force: true, recreatePods: true}]");
    assert_mentions(&pair.agree(), &["small"]);
    for namespace in ["real", "ours"] {
        let settings = pair.0.api.must_get(&format!("/api/v1/namespaces/{namespace}/configmaps/web"));
        assert_eq!(settings.label("by"), None, "force replaces the object in {namespace}");
        assert!(pair.0.api.get(&pod(namespace)).is_none_or(|pod| pod.is_terminating()), "{namespace}");
    }
}

#[test]
fn git_charts_patches_and_post_renderers_give_what_helmfile_gives() {
    let pair = Pair::start();
    std::fs::create_dir(pair.0.path("git")).unwrap();
    let server = git::serve(&pair.0.path("git"));
    let url = format!("http://{}/fleet.git", server.address);
    pair.write("rename.sh", "#!/bin/sh\nsed s/small/$1/\n");
    let script = format!(
        "chmod +x rename.sh; cp -R . ../clone; cd ../clone; git init -qb main; git add .; git -c user.name=t -c user.email=t@t.test commit -qm c; git push -q {url} main"
    );
    run(pair.0.tool("sh").current_dir(pair.0.path("source")).args(["-ec", &script]));
    let settings = |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    let operation = json!([{"op": "replace", "path": "/data/size", "value": "by-json"}]);
    let releases = json!([
        {"name": "git", "chart": format!("git::{url}@chart?ref=main")},
        {"name": "json", "chart": "./chart", "jsonPatches": [{"target": {"version": "v1", "kind": "ConfigMap", "name": "json"}, "patch": operation}]},
        {"name": "merge", "chart": "./chart", "strategicMergePatches": [merged(settings("merge"), &json!({"data": {"size": "by-merge"}}))]},
        {"name": "post", "chart": "./chart", "postRenderer": "./rename.sh", "postRendererArgs": ["by-script"]},
    ]);
    pair.write("helmfile.yaml", &format!("releases: {releases:#}"));
    assert_mentions(&pair.agree(), &["git", "by-json", "by-merge", "by-script"]);

    // A shell sets PWD, and so helmfiles count on it.
    let flags = r#"['--post-renderer={{ env "PWD" }}/rename.sh', --post-renderer-args=by-flag]"#;
    pair.write("helmfile.yaml.gotmpl", &format!("helmDefaults:\n  args: {flags}\n{ONE_RELEASE}"));
    std::fs::remove_file(pair.0.path("source/helmfile.yaml")).unwrap();
    assert_mentions(&pair.agree(), &["by-flag"]);
}

#[test]
fn encrypted_values_are_read_whatever_their_file_is_called() {
    let pair = Pair::start();
    run(pair.0.tool("age-keygen").args(["-o", "age.agekey"]));
    let recipient = run(pair.0.tool("age-keygen").args(["-y", "age.agekey"]));
    let encrypt = |file: &str, flags: &[&str], key: &str| {
        let mut sops = pair.0.tool("sops");
        sops.args(["encrypt", "--age", recipient.trim(), "--filename-override", file]).args(flags);
        pair.write(file, &output(&mut sops, &format!("{key}: hunter2-{key}\n")).unwrap());
    };
    encrypt("secrets.yaml.enc", &["--input-type=yaml", "--output-type=yaml"], "size");
    encrypt("binary.enc", &[], "colour");
    pair.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, secrets: [secrets.yaml.enc, binary.enc]}]");
    let report = pair.ours(&json!({"keySecret": "key"}));
    assert!(report["outcome"]["Succeeded"].is_array(), "{report}");
    let values = run(pair.0.tool("helm").args(["get", "values", "web", "-n", "ours"]));
    assert_mentions(&values, &["size: hunter2-size", "colour: hunter2-colour"]);
}

#[test]
fn a_release_stays_listed_while_its_file_is_skipped_and_not_once_it_is_removed() {
    let pair = Pair::start();
    let (both, one) = ("environments: {production: {}, other: {}}\n---\n", "environments: {other: {}}\n---\n");
    let nested = |environments: &str, name: &str| format!("{environments}releases: [{{name: {name}, chart: ./chart}}]");
    pair.write("helmfile.yaml", &format!("{both}helmfiles: [a.yaml, b.yaml]"));
    pair.write("a.yaml", &nested(both, "front"));
    pair.write("b.yaml", &nested(both, "back"));
    pair.real("real", "production").unwrap();
    let first = pair.ours(&json!({"environment": "production"}));
    let next = || pair.ours(&json!({"environment": "production", "releases": first["releases"]}));
    let names = |report: &Value| {
        std::collections::BTreeSet::from_iter(
            items(&report["releases"]).iter().map(|one| text(&one["name"]).to_owned()),
        )
    };

    pair.write("b.yaml", &nested(one, "back"));
    pair.real("real", "production").unwrap();
    let skipped = next();
    assert_eq!(
        Vec::from_iter(names(&skipped)),
        Vec::from_iter(pair.releases("real").into_iter().map(|(name, _)| name))
    );
    assert_mentions(&skipped["outcome"]["Succeeded"].to_string(), &["back", "skips"]);

    pair.write("helmfile.yaml", &format!("{both}helmfiles: [a.yaml]"));
    assert_eq!(Vec::from_iter(names(&next())), ["front"]);
}

#[test]
fn what_a_run_cannot_do_is_refused_by_name_before_anything_changes() {
    let pair = Pair::start();
    pair.write(
        "helmfile.yaml",
        "releases: [{name: a, chart: ./chart}, {name: b, chart: ./chart, kubeContext: elsewhere}]",
    );
    assert_mentions(text(&pair.ours(&json!({}))["outcome"]["Failed"]["message"]), &["kubeContext"]);
    assert_eq!(pair.releases("ours"), []);
}
