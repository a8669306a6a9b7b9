//! What each parser must hold to on any input. `seeds/<target>` has starting points, and every
//! input that once crashed; the test here replays them.

use std::io::Write;
use std::sync::LazyLock;

use flux_operator_api::duration;
use flux_operator_distribution::oci::Credentials;
use flux_operator_distribution::{Distribution, VersionRange};
use flux_operator_kustomize::{Resource, apply_patch, finish};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Minor, Object};
use flux_operator_template::{Environment, Inputs, Origin, Template};
use semver::Version;

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 9] = [
    ("patch", patch),
    ("selector", selector),
    ("range", range),
    ("duration", durations),
    ("artifact", artifact),
    ("docker-config", docker_config),
    ("template", template),
    ("git-refs", git_refs),
    ("web-config", web_config),
];

fn resources() -> Vec<Resource> {
    static OBJECTS: LazyLock<Vec<Object>> =
        LazyLock::new(|| yaml::parse_objects(include_str!("../objects.yaml"), Dialect::Kustomize).unwrap());
    OBJECTS.iter().cloned().map(Resource::from).collect()
}

/// What a patch makes must print as YAML that reads back the same.
fn patch(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for target in [None, Some(flux_operator_kustomize::Target { kind: "Deployment", ..Default::default() })] {
        let mut resources = resources();
        if apply_patch(&mut resources, &text, target).is_ok()
            && let Ok(objects) = finish(resources, "flux-system")
            && let Some(object) = objects.iter().find(|object| object.kind() == "Deployment")
            && let Ok(printed) = yaml::print(object)
        {
            match yaml::parse(&printed, Dialect::Kubectl) {
                Ok(read) => assert_eq!(read, std::slice::from_ref(&object.0), "{printed}"),
                Err(error) => {
                    assert!(matches!(error, yaml::Error::TooDeep | yaml::Error::TooManyNodes), "{error}: {printed}")
                }
            }
        }
    }
}

/// A reply that is cut short must never read as a shorter list.
fn git_refs(input: &[u8]) {
    let whole = flux_operator_providers::parse_advertisement(input);
    let cut = flux_operator_providers::parse_advertisement(&input[..input.len() * 3 / 4]);
    assert!(cut.is_none() || cut == whole);
}

/// A line for each of the label selector, the annotation selector and the name.
fn selector(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut lines = text.lines();
    let [label_selector, annotation_selector, name] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let target = flux_operator_kustomize::Target { label_selector, annotation_selector, name, ..Default::default() };
    let _ = apply_patch(&mut resources(), "[]", Some(target));
    let _ = apply_patch(&mut resources(), r#"[{"op": "add", "path": "/a", "value": 1}]"#, Some(target));
}

fn range(input: &[u8]) {
    let Ok(range) = String::from_utf8_lossy(input).parse::<VersionRange>() else { return };
    let available =
        ["0.0.0", "2.2.3", "2.8.0-rc.1", "2.8.8", "2.10.0", "3.0.0"].map(|version| Version::parse(version).unwrap());
    if let Ok(chosen) = range.select(&available, Minor(2, 9)) {
        assert!(range.matches(&chosen));
    }
}

fn durations(input: &[u8]) {
    if let Ok(parsed) = duration::parse(&String::from_utf8_lossy(input)) {
        assert_eq!(duration::parse(&duration::format(parsed)).unwrap(), parsed);
    }
}

/// The input is tried as a gzipped tar, as a tar, and as the files of one: `path`, a line break and
/// the content, with NUL between files. A fuzzer would rarely get the checksums right by itself.
fn artifact(input: &[u8]) {
    let mut files = tar::Builder::new(Vec::new());
    for file in input.split(|byte| *byte == 0).take(8) {
        let (path, content) = file.split_at(file.iter().position(|byte| *byte == b'\n').unwrap_or(0));
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name.iter_mut().zip(path).for_each(|(slot, byte)| *slot = *byte);
        header.set_entry_type(tar::EntryType::new(
            content.get(1).copied().filter(|kind| b"125LKxg".contains(kind)).unwrap_or(b'0'),
        ));
        header.set_size(content.len() as u64);
        header.set_cksum();
        files.append(&header, content).unwrap();
    }
    let gzip = |bytes: &[u8]| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        gzip.write_all(bytes).and_then(|()| gzip.finish()).unwrap()
    };
    for archive in [input.to_vec(), gzip(input), gzip(&files.into_inner().unwrap())] {
        let _ = flux_operator_distribution::import(&archive, Some(Version::new(2, 8, 0)));
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&archive).unwrap();
        let Ok(distribution) = Distribution::from_archive(file) else { continue };
        for version in distribution.versions().unwrap() {
            let _ = distribution.release(&version);
        }
    }
}

fn docker_config(input: &[u8]) {
    for artifact in ["oci://registry.test:5000/team/flux:latest", "oci://docker.io/a/b"] {
        if let Err(error) = Credentials::from_docker_config(input, &artifact.parse().unwrap()) {
            assert!(!error.to_string().contains("hunter2"), "an error quotes the password: {error}");
        }
    }
}

/// A template, then optionally NUL and a provider's value. An error must name one of the template's lines.
fn template(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (text, title) = text.split_once('\0').unwrap_or((&text, "a\nb"));
    let mut inputs = Inputs::default();
    inputs.insert("title", &title.into(), Origin::Provider);
    inputs.insert("app", &serde_json::json!({"replicas": 2, "ports": [80, 0.5, null], "name": "a"}), Origin::Author);
    let mut environment = Environment::new(Default::default(), 0);
    if let Err(error) = Template::parse(text).and_then(|template| template.run(&mut inputs, &mut environment)) {
        assert!((1..=text.split('\n').count()).contains(&error.line), "{error}");
    }
    flux_operator_template::to_yaml(&serde_json::json!({title: [text]}));
}

/// An error must not quote the client's secret. A mutation may move its text to where a name or an expression stands.
fn web_config(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let is_in_place =
        text.matches("hunter2").count() == 1 && text.contains("\n      clientSecret: hunter2\n      issuerURL:");
    if let Err(error) = flux_operator_web::Config::parse(input) {
        assert!(!is_in_place || !error.to_string().contains("hunter2"), "an error quotes the secret: {error}");
    }
}

#[test]
fn every_seed_and_every_past_crash_passes() {
    for (name, target) in TARGETS {
        let seeds = std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count() > 0);
    }
}
