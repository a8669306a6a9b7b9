//! Importing, pushing and pulling distributions.

use flux_operator_e2e::registry::{Gate, PASSWORD, Registry};

use super::*;

const EXTRA: &str = "--components-extra=image-reflector-controller,image-automation-controller,source-watcher";

fn export(desk: &Desk, flags: &[&str]) -> String {
    process::run(process::command("flux", desk.0.path()).args(["install", "--export", EXTRA]).args(flags))
}

pub fn everything() -> Value {
    let areas = ["source", "kustomize", "helm", "notification", "image-reflector", "image-automation"];
    let components: Vec<String> =
        areas.iter().map(|area| format!("{area}-controller")).chain(["source-watcher".into()]).collect();
    json!({"components": components, "distribution": {"version": "2.8.8"}})
}

#[test]
fn an_export_with_other_settings_imports_to_the_same_release() {
    let desk = Desk::new();
    desk.run("distribution import -f - --dir plain", &export(&desk, &[])).unwrap();
    let custom = [
        "--namespace=gitops",
        "--registry=mirror.test:5000/x",
        "--image-pull-secret=pull",
        "--cluster-domain=corp.test",
    ];
    desk.run("distribution import -f - --dir custom", &export(&desk, &custom)).unwrap();
    assert!(
        desk.build(&everything(), "--distribution-dir plain") == desk.build(&everything(), "--distribution-dir custom")
    );
    assert_mentions(
        &desk.run("distribution import -f - --dir junk", "kind: Other").unwrap_err(),
        &["flux install --export"],
    );
    let whole = export(&desk, &[]);
    let last_object = whole.rfind("\n---\n").unwrap();
    for end in [whole.len() / 3, whole.len() / 2, last_object, whole.rfind("      volumes:").unwrap()] {
        let part = &whole[..whole[..end].rfind('\n').unwrap()];
        assert!(desk.run("distribution import -f - --dir junk", part).is_err(), "{end}");
    }
    assert!(!desk.path("junk").exists());
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn an_export_imports_to_the_published_release() {
    let desk = Desk::new();
    real_flux(desk.0.path(), &desk.path("imported"));
    let published = format!("--distribution-dir {}", level("FLUX_RELEASES_DIR").display());
    assert!(
        desk.build(&everything(), "--distribution-dir imported").unwrap()
            == desk.build(&everything(), &published).unwrap()
    );
}

#[test]
fn a_release_archive_imports_under_the_version_given() {
    let desk = Desk::new();
    process::run(
        process::command("tar", desk.0.path())
            .arg("-czf")
            .arg(desk.path("manifests.tar.gz"))
            .arg("-C")
            .arg(desk.path("mini/flux/v2.8.0"))
            .arg("."),
    );
    assert_mentions(&desk.run("distribution import -f manifests.tar.gz --dir new", "").unwrap_err(), &["--version"]);
    desk.run("distribution import -f manifests.tar.gz --version v2.8.0 --dir new", "").unwrap();
    assert_eq!(
        desk.build(&json!({}), "--distribution-dir new").unwrap(),
        desk.build(&json!({}), "--distribution-dir mini").unwrap()
    );
}

#[test]
fn flags_beat_the_spec_and_the_flux_projects_artifact_is_the_last_resort() {
    let (desk, registry) = (Desk::new(), Registry::start());
    assert_eq!(registry.push(&desk.path("mini"), "many:latest"), registry.push(&desk.path("mini"), "many:again"));
    std::fs::create_dir(desk.path("one")).unwrap();
    std::fs::write(desk.path("one/gotk-components.yaml"), export(&desk, &[])).unwrap();
    for tag in ["v2.8.8", "latest", "v2.11.0"] {
        registry.push_with_flux(&desk.path("one"), &format!("flux-manifests:{tag}"));
    }
    let with_artifact = json!({"distribution": {"version": "2.x", "artifact": registry.url("flux-manifests:latest")}});

    assert_eq!(desk.built_version(&with_artifact, "--distribution-dir mini").unwrap(), "v2.9.0");
    assert_eq!(registry.count("", ""), 0);
    assert_eq!(
        desk.built_version(&with_artifact, &format!("--distribution-artifact {}", registry.url("many:latest")))
            .unwrap(),
        "v2.9.0"
    );
    assert_eq!(desk.built_version(&with_artifact, "").unwrap(), "v2.8.8");
    assert_eq!(
        desk.built_version(&version("2.x"), &format!("--fallback-repository {}", registry.url("flux-manifests")))
            .unwrap(),
        "v2.8.8"
    );
    assert_eq!(registry.count("GET", "/manifests/v2.8.8"), 1);
    let absent = format!("--fallback-repository {}", registry.url("absent"));
    assert_mentions(&desk.built_version(&version("2.x"), &absent).unwrap_err(), &["--distribution-dir"]);
}

#[test]
fn each_kind_of_authentication_works_with_the_users_docker_config() {
    let (desk, registry) = (Desk::new(), Registry::start());
    let (push, pull) = (
        format!("distribution push {} --dir mini", registry.url("flux")),
        format!("--distribution-artifact {}", registry.url("flux")),
    );
    registry.set(Gate::AnonymousBearer);
    desk.run(&push, "").unwrap();
    desk.build(&json!({}), &pull).unwrap();
    std::fs::create_dir(desk.path(".docker")).unwrap();
    for gate in [Gate::Basic, Gate::Bearer] {
        registry.set(gate);
        std::fs::write(desk.path(".docker/config.json"), registry.docker_config("wrong")).unwrap();
        assert_mentions(&desk.build(&json!({}), &pull).unwrap_err(), &["401", "refuses the credentials"]);
        std::fs::write(desk.path(".docker/config.json"), registry.docker_config(PASSWORD)).unwrap();
        desk.run(&push, "").unwrap();
        desk.build(&json!({}), &pull).unwrap();
    }
}

#[test]
fn a_registry_that_lies_or_never_stops_is_refused() {
    let (desk, registry) = (Desk::new(), Registry::start());
    let digest = registry.push(&desk.path("mini"), "flux:latest");
    for (gate, name, problem) in [
        (Gate::Tampering("/blobs/"), "flux:latest".to_owned(), "digest"),
        (Gate::Tampering("/manifests/"), "flux:latest".into(), "digest"),
        (Gate::Tampering("/manifests/"), format!("flux@{digest}"), "digest"),
        (Gate::Flooding("/blobs/"), "flux:latest".into(), "larger than it says"),
        (Gate::Flooding("/manifests/"), "flux:latest".into(), "limit"),
        (Gate::Flooding("/token"), "flux:latest".into(), "limit"),
        (Gate::Open, "flux:other".into(), "check the repository and the tag"),
    ] {
        registry.set(gate);
        let error = desk.build(&json!({}), &format!("--distribution-artifact {}", registry.url(&name))).unwrap_err();
        assert_mentions(&error, &["--distribution-artifact", problem]);
    }
}
