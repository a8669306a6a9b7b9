//! Each way of installing Flux, taken over with no rollout.

use flux_operator_e2e::process::{output, run};

use super::*;

const FLAGS: [&str; 2] = ["--cluster-domain=corp.test", "--toleration-keys=dedicated"];

/// An install that its owner has made their own.
fn customised(lab: &Lab) -> Vec<Object> {
    let mut objects = export(lab, &FLAGS);
    let kustomize = container(&mut objects, "kustomize-controller");
    push(&mut kustomize["args"], "--concurrent=12");
    push(&mut kustomize["args"], "--feature-gates=StrictPostBuildSubstitutions=true");
    kustomize["env"].as_array_mut().unwrap().insert(0, json!({"name": "AWS_REGION", "value": "eu-west-1"}));
    kustomize["resources"]["limits"]["memory"] = json!("3Gi");
    push(&mut kustomize["volumeMounts"], json!({"name": "keys", "mountPath": "/keys"}));
    let pod = &mut find(&mut objects, "Deployment", "kustomize-controller")["spec"]["template"]["spec"];
    push(&mut pod["volumes"], json!({"name": "keys", "secret": {"secretName": "keys"}}));
    push(&mut pod["containers"], json!({"name": "agent", "image": "registry.test/agent:1"}));
    find(&mut objects, "ServiceAccount", "kustomize-controller")
        .set_annotation("eks.amazonaws.com/role-arn", "arn:aws:iam::1:role/sops");
    push(
        &mut find(&mut objects, "ClusterRole", "crd-controller-flux-system")["rules"],
        json!({"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["get"]}),
    );
    objects
}

/// Stands in for the community chart, and differs from Flux's manifests where that one does.
fn write_chart(lab: &Lab) {
    let mut objects = customised(lab);
    objects.retain(|object| !["Namespace", "ResourceQuota"].contains(&object.kind()));
    for object in &mut objects {
        object.set_label("helm.sh/chart", "flux2-1.0.0");
        object.set_label("app.kubernetes.io/version", "2.8.8");
        let name = object.name().replace("-flux-system", "");
        object.set_name(&name);
        if object.kind() == "ClusterRoleBinding" {
            object["roleRef"]["name"] = text(&object["roleRef"]["name"]).replace("-flux-system", "").into();
        } else if object.kind() == "Deployment" {
            let template = &mut object["spec"]["template"];
            template["metadata"]["labels"] = json!({"app": name});
            template["spec"] = merged(
                template["spec"].take(),
                &json!({"automountServiceAccountToken": true, "nodeSelector": null, "priorityClassName": null}),
            );
            let container = &mut template["spec"]["containers"][0];
            *container = merged(
                container.take(),
                &json!({"resources": {"limits": null}, "securityContext": {"runAsUser": 65534}}),
            );
            container["env"].as_array_mut().unwrap().retain(|variable| variable["name"] != "GOMEMLIMIT");
        }
    }
    objects.push(Object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "of-the-chart"}})));
    std::fs::create_dir_all(lab.path("flux2/templates")).unwrap();
    std::fs::write(lab.path("flux2/Chart.yaml"), "{apiVersion: v2, name: flux2, version: 1.0.0}").unwrap();
    std::fs::write(lab.path("flux2/templates/all.yaml"), yaml::print_all(&objects).unwrap().replace("{{", "{{`{{`}}"))
        .unwrap();
}

/// A next release, which differs in its images and has one more flag.
pub fn write_next_release(lab: &Lab) {
    let (old, new) = (lab.path("storage/flux/v2.8.8"), lab.path("storage/flux/v2.8.99"));
    std::fs::create_dir(&new).unwrap();
    for file in std::fs::read_dir(old).unwrap().flatten() {
        let mut objects = parse(&std::fs::read_to_string(file.path()).unwrap());
        for deployment in objects.iter_mut().filter(|object| object.kind() == "Deployment") {
            let container = &mut deployment["spec"]["template"]["spec"]["containers"][0];
            container["image"] = format!("{}9", text(&container["image"])).into();
            container["args"].as_array_mut().unwrap().insert(0, "--max-retry-delay=14m".into());
        }
        std::fs::write(new.join(file.file_name()), yaml::print_all(&objects).unwrap()).unwrap();
    }
}

/// Adopts what runs, and returns the instance.
pub fn take_over(lab: &Lab) -> (Value, operator::Operator) {
    wait_for_pods(lab);
    let (instance, warnings) = adopt_flux(lab, "");
    let is_in_git = lab.api.get(api::ROOT).is_some();
    let warned = (warnings.lines().count(), warnings.contains("would put back a controller"));
    assert_eq!(warned, (1 + usize::from(is_in_git), is_in_git), "{warnings}");
    // No controller runs that would make the root sync ready.
    let instance = merged(instance.0, &json!({"spec": {"wait": !is_in_git}}));
    let (replica_sets, operator) = (lab.api.names(api::REPLICA_SETS), lab.operator());
    let plan = apply_as_previewed(lab, &instance);
    assert_eq!([&plan["restarts"], &plan["lost"], &plan["held"]], [&json!([]), &json!([]), &Value::Null]);
    wait_for_pods(lab);
    assert_eq!(lab.api.names(api::REPLICA_SETS), replica_sets);
    assert_eq!(preview(lab, &instance)["objects"], json!([]));
    (instance, operator)
}

/// The user's settings outlast an upgrade, and nothing holds the new release back.
fn upgrade(lab: &Lab, instance: Value) -> Value {
    write_next_release(lab);
    let upgraded = merged(instance, &json!({"spec": version("2.8.99")}));
    let plan = apply_as_previewed(lab, &upgraded);
    assert_eq!(
        (items(&plan["restarts"]).len(), &plan["lost"], &plan["warnings"].to_string().contains("patch")),
        (4, &json!([]), &false)
    );
    let deployment = lab.api.must_get(&api::deployment("kustomize-controller"));
    assert_mentions(&deployment["spec"].to_string(), &["v1.8.59", "--max-retry-delay=14m", "corp.test", "dedicated"]);
    assert!(!deployment["spec"].to_string().contains("v2.8.8"));
    upgraded
}

fn assert_keeps_settings_until_they_are_removed(lab: &Lab, mut instance: Value) {
    let settings = ["--concurrent=12", "StrictPostBuild", "eu-west-1", "/keys", "registry.test/agent", "role/sops"];
    let live = || {
        json!([
            lab.api.must_get(&api::deployment("kustomize-controller")),
            lab.api.must_get(&api::namespaced("v1", "serviceaccounts", "kustomize-controller"))
        ])
        .to_string()
    };
    assert_mentions(&live(), &settings);
    assert_eq!(instance["spec"]["controllers"]["kustomize-controller"]["args"][0], settings[0]);
    let patches =
        items(&instance["spec"]["kustomize"]["patches"]).iter().filter(|patch| patch["whileUnchanged"].is_null());
    assert!(
        !json!(Vec::from_iter(patches)).to_string().contains("livenessProbe"),
        "a lasting patch holds only what is the user's"
    );
    instance = merged(instance, &json!({"spec": {"controllers": null, "kustomize": null}}));
    apply_as_previewed(lab, &instance);
    assert_eq!(settings.map(|setting| live().contains(setting)), [false; 6]);
}

#[test]
fn from_flux_install() {
    let lab = Lab::with_real_flux();
    run(lab.tool("flux").arg("install").args(FLAGS));
    lab.kubectl("set env deploy/helm-controller BY_HAND=1");
    lab.kubectl("rollout restart deploy/source-controller");
    wait_for_pods(&lab);
    let (minimal, _) = adopt_flux(&lab, "--minimal");
    assert!(minimal["spec"]["kustomize"].is_null(), "{minimal:?}");
    let plan = preview(&lab, &minimal);
    assert_eq!((items(&plan["restarts"]).len(), &plan["lost"]), (4, &json!([])));

    let (instance, _operator) = take_over(&lab);
    // A later edit is not masked by the patches that only held the pods still.
    let locked = merged(instance, &json!({"spec": {"cluster": {"multitenant": true}}}));
    assert_eq!(items(&apply_as_previewed(&lab, &locked)["restarts"]).len(), 3);
    assert_mentions(&lab.arguments("helm-controller"), &["--no-cross-namespace-refs=true"]);
    upgrade(&lab, locked);
}

#[test]
fn from_kubectl_apply() {
    let lab = Lab::with_real_flux();
    output(lab.tool("kubectl").args(["apply", "-f", "-"]), &yaml::print_all(&customised(&lab)).unwrap()).unwrap();
    let (instance, _operator) = take_over(&lab);
    assert_mentions(&lab.kubectl("get clusterrole crd-controller-flux-system -o json"), &["jobs"]);
    assert_keeps_settings_until_they_are_removed(&lab, upgrade(&lab, instance));
}

#[test]
fn from_a_bootstrap() {
    let lab = Lab::with_real_flux();
    bootstrap(&lab, customised(&lab));
    let (instance, _operator) = take_over(&lab);
    assert_eq!(instance["spec"]["sync"]["ref"], "refs/heads/main");
    let instance = upgrade(&lab, instance);
    assert_eq!(lab.api.must_get(api::ROOT)["spec"]["decryption"]["secretRef"]["name"], "sops-age");
    let spec = &lab.api.must_get(api::INSTANCE)["spec"];
    assert!(spec["sync"]["decryption"].is_object() && !spec["kustomize"].to_string().contains("decryption"), "{spec}");
    assert_eq!(lab.api.must_get(api::ROOT_SOURCE)["spec"]["verify"]["secretRef"]["name"], "signers");
    assert_keeps_settings_until_they_are_removed(&lab, instance);
}

fn from_chart(helm: &std::ffi::OsStr) {
    let lab = Lab::with_real_flux();
    write_chart(&lab);
    let helm = |arguments: &str| output(lab.tool(helm).args(["-n", NAMESPACE]).args(arguments.split(' ')), "");
    helm("install flux2 ./flux2").unwrap();
    helm("upgrade flux2 ./flux2").unwrap();
    let (instance, _operator) = take_over(&lab);
    lab.event("HelmReleaseAdopted", "flux-system/flux2 no longer lists");
    let instance = upgrade(&lab, instance);

    let before = versions_of(lab.managed());
    assert_mentions(&helm("upgrade flux2 ./flux2").unwrap_err(), &["cannot be imported"]);
    helm("rollback flux2 1").unwrap();
    helm("uninstall flux2").unwrap();
    lab.api.wait_gone(&api::namespaced("v1", "configmaps", "of-the-chart"));
    lab.reconcile();
    assert_eq!((versions_of(lab.managed()), lab.events("DriftCorrected")), (before, vec![]));
    assert_keeps_settings_until_they_are_removed(&lab, instance);
}

#[test]
fn from_a_chart_with_helm_4() {
    from_chart("helm".as_ref());
}

#[test]
fn from_a_chart_with_helm_3() {
    from_chart(level("HELM3_BIN").as_ref());
}

#[test]
#[ignore = "needs FLUX2_CHART_DIR and FLUX_RELEASES_DIR"]
fn from_the_community_chart() {
    let lab = Lab::with_every_release();
    let values = "clusterDomain=corp.test,multitenancy.enabled=true,kustomizeController.container.additionalArgs={--concurrent=12}";
    run(lab
        .tool(level("HELM3_BIN"))
        .args(["install", "flux2", "-n", NAMESPACE, "--no-hooks", "--set", values])
        .arg(level("FLUX2_CHART_DIR")));
    let (instance, _operator) = take_over(&lab);
    run(lab.tool(level("HELM3_BIN")).args(["uninstall", "flux2", "-n", NAMESPACE]));
    let plan = apply_as_previewed(&lab, &merged(instance, &json!({"spec": version("2.9.x")})));
    assert_eq!((items(&plan["restarts"]).len(), lab.events("DriftCorrected")), (6, vec![]));
    assert_mentions(&lab.arguments("kustomize-controller"), &["--concurrent=12", "--default-service-account=default"]);
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn real_controllers_that_sync_the_old_manifests_do_not_fight() {
    let lab = Lab::with_real_controllers();
    let git = git::serve(lab.folder.path());
    let url = format!("--url=http://{}/fleet.git", git.address);
    let access = ["--allow-insecure-http", "--token-auth", "--username=git", "--password=none", "--silent"];
    run(lab.tool("flux").args(["bootstrap", "git", &url, "--path=clusters/prod"]).args(access).args(FLAGS));
    let (instance, _operator) = take_over(&lab);
    upgrade(
        &lab,
        merged(instance, &json!({"spec": {"controllers": {"helm-controller": {"args": ["--concurrent=7"]}}}})),
    );
    let before = versions_of(lab.managed());
    run(lab.tool("flux").args(["reconcile", "kustomization", NAMESPACE, "--with-source"]));
    lab.reconcile();
    assert_eq!((versions_of(lab.managed()), lab.events("DriftCorrected")), (before, vec![]));
}

#[test]
fn replicas_become_a_field_unless_the_user_has_a_disruption_budget() {
    let lab = Lab::with_real_flux();
    let mut objects = export(&lab, &["--components=source-controller,kustomize-controller"]);
    let deployment = find(&mut objects, "Deployment", "kustomize-controller");
    deployment["spec"]["replicas"] = json!(2);
    deployment["spec"]["template"]["metadata"]["labels"]["team"] = json!("a");
    objects.iter().for_each(|object| drop(lab.api.try_apply("flux", object).unwrap()));
    let spec = || adopt_flux(&lab, "").0["spec"].clone();
    let typed = spec();
    assert_eq!(typed["controllers"]["kustomize-controller"], json!({"replicas": 2, "podLabels": {"team": "a"}}));
    assert!(!typed["kustomize"].to_string().contains("replicas"), "{typed}");
    lab.kubectl("create poddisruptionbudget mine --selector=app=kustomize-controller --min-available=1");
    let patched = spec();
    assert!(
        !patched["controllers"].to_string().contains("replicas")
            && patched["kustomize"].to_string().contains("replicas")
    );
}
