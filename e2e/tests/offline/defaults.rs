//! A clone names no image of the operator, because whoever owned that name would be cluster-admin.

use super::*;

/// The images of the pods that a chart renders.
fn images(chart: &str, values: &str) -> Result<Vec<String>, String> {
    let desk = Desk::new();
    let mut helm = process::command("helm", desk.0.path());
    let printed = process::output(helm.args(["template", "-f", "-"]).arg(repository("charts").join(chart)), values)?;
    Ok(images_in(&printed))
}

fn images_in(manifests: &str) -> Vec<String> {
    let objects = yaml::parse_objects(manifests, Dialect::Kubectl).unwrap();
    let containers = objects.iter().flat_map(|object| items(&object["spec"]["template"]["spec"]["containers"]));
    let images = containers.map(|container| text(&container["image"]).to_owned());
    Vec::from_iter(std::collections::BTreeSet::from_iter(images))
}

fn tagged(repository: &str) -> String {
    format!("{repository}:v{}", env!("CARGO_PKG_VERSION"))
}

#[test]
fn the_operators_chart_asks_for_the_image() {
    for values in ["{}", "image: {repository: null}", "helmfile: {enabled: true}", "web: {serverOnly: true}"] {
        assert_mentions(&images("flux-operator", values).unwrap_err(), &["--set image.repository="]);
    }
    assert_eq!(images("flux-operator", "image: {repository: a/b}").unwrap(), [tagged("a/b")]);
}

#[test]
fn the_helmfile_image_is_beside_the_operators_unless_it_is_named() {
    let with = |operator: &str, helmfile: &str| {
        let helmfile = json!({"enabled": true, "image": {"repository": helmfile}});
        images("flux-operator", &json!({"image": {"repository": operator}, "helmfile": helmfile}).to_string())
    };
    assert_eq!(with("a/b", "").unwrap(), ["a/b-helmfile", "a/b"].map(tagged));
    assert_eq!(with("a/b", "c/d").unwrap(), ["a/b", "c/d"].map(tagged));
    let refusal = with("ghcr.io/controlplaneio-fluxcd/flux-operator", "").unwrap_err();
    assert_mentions(&refusal, &["helmfile.image.repository"]);
}

#[test]
fn the_instances_chart_asks_for_the_image_only_for_its_health_check() {
    assert!(images("flux-instance", "{}").unwrap().is_empty());
    let refusal = images("flux-instance", "healthcheck: {enabled: true}").unwrap_err();
    assert_mentions(&refusal, &["--set healthcheck.image.repository="]);
    let named = "healthcheck: {enabled: true, image: {repository: a/b}}";
    assert_eq!(images("flux-instance", named).unwrap(), [tagged("a/b")]);
}

#[test]
fn the_plain_manifests_name_a_host_that_nobody_can_register() {
    let [plain, built_in] = ["config/operator.yaml", "crates/cli/src/operator.yaml"]
        .map(|file| std::fs::read_to_string(repository(file)).unwrap());
    assert_eq!(images_in(&plain), [tagged("set-your-image.invalid/flux-operator")]);
    assert!(plain == built_in, "copy config/operator.yaml to crates/cli/src");
}

#[test]
fn a_program_built_from_source_asks_for_the_image() {
    let desk = Desk::new();
    assert_mentions(&desk.run("install --export", "").unwrap_err(), &["--image", "not from a release"]);
    assert_eq!(images_in(&desk.run("install --export --image a/b:c", "").unwrap().0), ["a/b:c"]);

    let mirror = |flags: &str| {
        desk.run(&format!("distro mirror registry.test/to --distribution-dir mini --dry-run {flags}"), "")
    };
    assert_mentions(&mirror("").unwrap_err(), &["--image", "not from a release"]);
    let (plan, _) = mirror("--image registry.test/own/operator:v9").unwrap();
    assert_mentions(&plan, &["registry.test/own/operator:v9 →", "registry.test/own/charts/flux-instance:"]);
    let no_image = "--include-operator-image=false --include-operator-cli-image=false";
    assert_mentions(&mirror(no_image).unwrap_err(), &["--charts", "not from a release"]);
    assert_mentions(&mirror(&format!("{no_image} --charts registry.test/c")).unwrap().0, &["/c/flux-operator:"]);
}
