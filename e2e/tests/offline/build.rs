//! `build instance`.

use super::*;

pub fn find<'a>(objects: &'a [Object], kind: &str, name: &str) -> &'a Object {
    objects
        .iter()
        .find(|object| object.kind() == kind && object.name() == name)
        .unwrap_or_else(|| panic!("no {kind}/{name}"))
}

pub fn arguments<'a>(objects: &'a [Object], name: &str) -> Vec<&'a str> {
    items(&find(objects, "Deployment", name)["spec"]["template"]["spec"]["containers"][0]["args"])
        .iter()
        .map(text)
        .collect()
}

#[test]
fn every_section_of_the_spec_reaches_real_manifests() {
    let desk = Desk::new();
    real_flux(desk.0.path(), &desk.path("real"));
    let digests = "images: [{name: ghcr.io/fluxcd/helm-controller, newTag: v1.5.99, digest: 'sha256:abc'}]";
    std::fs::create_dir_all(desk.path("real/flux-images/v2.8.8")).unwrap();
    std::fs::write(desk.path("real/flux-images/v2.8.8/upstream-alpine.yaml"), digests).unwrap();
    let spec = json!({
        "distribution": {"variant": "upstream-alpine", "imagePullSecret": "pull"},
        "components": ["source-controller", "kustomize-controller", "helm-controller", "source-watcher"],
        "cluster": {"type": "openshift", "size": "medium", "multitenant": true, "objectLevelWorkloadIdentity": true, "multitenantWorkloadIdentity": true},
        "sharding": {"shards": ["blue"], "storage": "persistent"},
        "storage": {"class": "no", "size": "1Gi"},
        "sync": {"kind": "OCIRepository", "url": "oci://r.test/a", "ref": "1.10", "path": "a #b", "interval": "90s"},
        "commonMetadata": {"labels": {"team": "0080"}},
    });
    let objects = desk.build(&spec, "--distribution-dir real").unwrap();

    // The order is part of the API: users patch by index.
    assert_eq!(
        arguments(&objects, "helm-controller-blue"),
        [
            "--events-addr=",
            "--watch-all-namespaces=true",
            "--log-level=info",
            "--log-encoding=json",
            "--enable-leader-election",
            "--watch-label-selector=sharding.fluxcd.io/key=blue",
            "--concurrent=10",
            "--requeue-dependency=5s",
            "--no-cross-namespace-refs=true",
            "--default-service-account=default",
            "--feature-gates=ExternalArtifact=true",
            "--feature-gates=ObjectLevelWorkloadIdentity=true",
            "--default-kubeconfig-service-account=default",
        ]
    );
    let pod = &find(&objects, "Deployment", "helm-controller")["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "registry.test/flux/helm-controller:v1.5.99@sha256:abc");
    assert_eq!((&pod["imagePullSecrets"], &pod["securityContext"]), (&json!([{"name": "pull"}]), &Value::Null));
    assert_eq!(find(&objects, "PersistentVolumeClaim", "source-controller-blue")["spec"]["storageClassName"], "no");
    assert_eq!(
        find(&objects, "OCIRepository", NAMESPACE)["spec"],
        json!({"url": "oci://r.test/a", "ref": {"tag": "1.10"}, "interval": "1m30s"})
    );
    assert_eq!(find(&objects, "Kustomization", NAMESPACE)["spec"]["path"], "a #b");
    assert!(objects.iter().all(|object| object.label("team") == Some("0080")));
}

#[test]
fn printed_text_is_read_back_unchanged_by_kubectl() {
    let desk = Desk::new();
    let awkward = [
        "y",
        "No",
        "~",
        "1e3",
        "0o7",
        "0x1F",
        "1_000",
        "1:30",
        "2026-01-02",
        ".inf",
        "=",
        " a",
        "\ta\nb",
        "a\n\n",
        "a: b #c",
        "\u{85}",
        "",
        "---",
    ];
    let annotations: Value = awkward.iter().enumerate().map(|(index, text)| (format!("n{index}"), *text)).collect();
    let manifest =
        Lab::manifest(&json!({"components": ["helm-controller"], "commonMetadata": {"annotations": annotations}}));
    let (printed, _) = desk.run("build instance -f - --distribution-dir mini", &manifest.to_string()).unwrap();
    assert!(printed.starts_with("---\napiVersion: v1\nkind: Namespace\nmetadata:\n  annotations:\n"), "{printed}");
    let mut kubectl = process::command("kubectl", desk.0.path());
    let read = process::output(kubectl.args(["label", "--local", "-f", "-", "-o", "json", "a=b"]), &printed).unwrap();
    let first: Value = serde_json::Deserializer::from_str(&read).into_iter().next().unwrap().unwrap();
    assert_eq!(merged(first["metadata"]["annotations"].clone(), &annotations), first["metadata"]["annotations"]);
}

#[test]
fn a_patch_that_matches_nothing_is_a_warning_with_its_likely_cause() {
    let desk = Desk::new();
    for (target, cause) in [
        (
            json!({"kind": "Deployment", "namespace": "flux-system"}),
            "target.namespace excludes every object: the namespace is set after",
        ),
        (
            json!({"kind": "Deployment", "name": "helm"}),
            "target.name excludes every object: it must match a whole name, such as helm-controller",
        ),
        (json!({"kind": "deployment"}), "target.kind excludes every object: the kinds are"),
        (json!({"labelSelector": "app.kubernetes.io/managed-by"}), "added after the patches"),
    ] {
        let patches = json!([{"target": {}, "patch": "[]"}, {"target": target, "patch": "[]"}]);
        let (_, warnings) = desk
            .run(
                "build instance -f - --distribution-dir mini",
                &Lab::manifest(&json!({"kustomize": {"patches": patches}})).to_string(),
            )
            .unwrap();
        assert_mentions(&warnings, &["warning: spec.kustomize.patches[1]", cause]);
    }
}

#[test]
fn a_sync_that_flux_would_misread_is_a_warning() {
    let desk = Desk::new();
    for (url, reference, field) in
        [("git@git.test:a/b.git", "refs/heads/main", "spec.sync.url"), ("git.test/a", "main", "spec.sync.url")]
    {
        let spec = json!({"sync": {"kind": "GitRepository", "url": url, "ref": reference, "path": "./"}});
        assert_mentions(
            &desk.run("build instance -f - --distribution-dir mini", &Lab::manifest(&spec).to_string()).unwrap().1,
            &[field],
        );
    }
}

#[test]
fn a_label_that_hides_flux_from_its_tools_is_a_warning() {
    let warnings = |value: &str| {
        let instance = Lab::manifest(&json!({"commonMetadata": {"labels": {"app.kubernetes.io/part-of": value}}}));
        Desk::new().run("build instance -f - --distribution-dir mini", &instance.to_string()).unwrap().1
    };
    assert!(warnings("platform").contains("part-of") && !warnings("flux").contains("part-of"));
}

#[test]
fn the_namespace_flag_places_an_instance_that_names_none() {
    let (desk, placed) = (Desk::new(), Lab::manifest(&json!({})));
    let build =
        |instance: &Value| desk.run("build instance -f - -n other --distribution-dir mini", &instance.to_string());
    assert_mentions(&build(&placed).unwrap_err(), &["-n is other", "flux-system"]);
    assert_mentions(
        &build(&merged(placed, &json!({"metadata": {"namespace": null}}))).unwrap().0,
        &["namespace: other"],
    );
}

#[test]
fn an_export_has_the_files_config_maps_and_a_version_that_can_be_read() {
    let desk = Desk::new();
    let beside = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "team", "uid": "1"}});
    let file = format!("{}\n---\n{}\n---\n{}", Lab::manifest(&json!({})), beside("ConfigMap"), beside("Pod"));
    let (printed, warnings) = desk.run("install --export --image a -f -", &file).unwrap();
    let objects = yaml::parse_objects(&printed, Dialect::Kubectl).unwrap();
    let copied =
        objects.iter().filter(|object| object.name() == "team").map(|object| (object.id().to_string(), object.uid()));
    assert_eq!(Vec::from_iter(copied), [("ConfigMap/flux-system/team".into(), "")]);
    assert_mentions(&warnings, &["Pod/team"]);
    let refusal = desk.run("install --export --instance-distribution-version banana", "").unwrap_err();
    assert_mentions(&refusal, &["spec.distribution.version"]);
    let app =
        "--instance-sync-url https://git.test/a --instance-sync-gha-app-id 1 --instance-sync-gha-private-key-file -";
    assert_mentions(&desk.run(&format!("install --export {app}"), "").unwrap_err(), &["standard input is empty"]);
}

#[test]
fn an_unknown_minor_must_be_named() {
    let desk = Desk::new();
    mini::write(&desk.path("mini"), &["2.10.0", "2.11.0"]);
    assert_eq!(desk.built_version(&version("2.x"), "--distribution-dir mini").unwrap(), "v2.10.0");
    let (_, warnings) = desk
        .run("build instance -f - --distribution-dir mini", &Lab::manifest(&version("2.11.x")).to_string())
        .unwrap();
    assert_mentions(&warnings, &["Flux 2.11.0 is newer than 2.10"]);
}

#[test]
fn every_sample_renders() {
    let desk = Desk::new();
    real_flux(desk.0.path(), &desk.path("real"));
    for sample in std::fs::read_dir(repository("config/samples")).unwrap().map(|file| file.unwrap().path()) {
        let (printed, warnings) = desk
            .run("build instance -f - --strict --distribution-dir real", &std::fs::read_to_string(&sample).unwrap())
            .unwrap();
        assert!(
            printed.contains("kind: Deployment") && !warnings.contains("matches nothing"),
            "{sample:?}: {warnings}"
        );
    }
}

#[test]
fn past_each_limit_the_refusal_is_clear_and_needs_little_memory() {
    assert_eq!(limits::refuse_all().len(), 17);
}

#[test]
fn ten_times_the_merge_patches_cost_nothing_like_a_hundred_times_the_time() {
    let home = tempfile::tempdir().unwrap();
    mini::write(home.path(), &["2.8.0"]);
    let [few, many] = [50, 500].map(|count| limits::time_of_patches(count, home.path()));
    assert!(many < 60 * few, "{few:?} and {many:?}");
}

#[test]
fn a_noun_has_the_help_of_its_verb() {
    let home = tempfile::tempdir().unwrap();
    for verb in ["diff", "reconcile", "suspend", "resume", "wait", "delete", "detach"] {
        let help = |noun: &[&str]| process::run(operator::cli(home.path()).arg(verb).args(noun).arg("--help"));
        let of_noun = help(&["instance"]);
        assert_eq!(of_noun.lines().next(), help(&[]).lines().next());
        assert_mentions(&of_noun, &[&format!("flux-operator {verb} instance")]);
    }
}
