//! Generated patches must give what real `kustomize` gives, or be refused by both.
//!
//! `DIFFERENTIAL_SEEDS=0..5000` chooses other seeds.
#![cfg(test)]

mod generate;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use flux_operator_kustomize::{Resource, Target, apply_patch, finish};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, ObjectId};
use serde_json::{Value, json};

const OBJECTS: &str = include_str!("objects.yaml");

type Built = Result<BTreeMap<ObjectId, Object>, String>;

fn by_id(objects: Vec<Object>) -> BTreeMap<ObjectId, Object> {
    objects.into_iter().map(|object| (object.id(), object)).collect()
}

/// The object that is also built as a shard, under a second name.
fn sharded(objects: &[Object]) -> &Object {
    objects.iter().find(|object| object.kind() == "Service").unwrap()
}

fn ours(objects: &[Object], patches: &[Value]) -> Built {
    let mut shard = Resource::from(sharded(objects).clone());
    shard.move_and_suffix("home", "-one");
    let mut resources: Vec<Resource> = objects.iter().cloned().map(Resource::from).chain([shard]).collect();
    for patch in patches {
        let field = |name| text(&patch["target"][name]);
        let target = patch.get("target").map(|_| Target {
            group: field("group"),
            version: field("version"),
            kind: field("kind"),
            name: field("name"),
            namespace: field("namespace"),
            label_selector: field("labelSelector"),
            annotation_selector: field("annotationSelector"),
        });
        apply_patch(&mut resources, text(&patch["patch"]), target).map_err(|error| error.to_string())?;
    }
    finish(resources, "home").map(by_id).map_err(|error| error.to_string())
}

fn theirs(folder: &Path, patches: &[Value]) -> Built {
    let kustomization = json!({"namespace": "home", "resources": ["objects.yaml", "shard"], "patches": patches});
    fs::write(folder.join("kustomization.yaml"), kustomization.to_string()).unwrap();
    let output = Command::new("kustomize")
        .arg("build")
        .arg(folder)
        .output()
        .expect("kustomize must be on PATH; hack/test installs it");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(by_id(yaml::parse_objects(&String::from_utf8(output.stdout).unwrap(), Dialect::Kubectl).unwrap()))
}

#[test]
fn agrees_with_kustomize() {
    let seeds = std::env::var("DIFFERENTIAL_SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let objects = yaml::parse_objects(OBJECTS, Dialect::Kustomize).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let shard = folder.path().join("shard");
    fs::create_dir(&shard).unwrap();
    fs::write(folder.path().join("objects.yaml"), OBJECTS).unwrap();
    fs::write(shard.join("object.yaml"), yaml::print(sharded(&objects)).unwrap()).unwrap();
    fs::write(shard.join("kustomization.yaml"), "{namespace: home, nameSuffix: -one, resources: [object.yaml]}")
        .unwrap();

    let unpatched = ours(&objects, &[]);
    let (mut changed, mut refused, mut disagreements) = (0, 0, Vec::new());
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut generator = generate::Generator { random: fastrand::Rng::with_seed(seed), objects: &objects };
        let mut patches: Vec<Value> = (0..=seed % 3).map(|_| generator.patch()).collect();
        patches.iter_mut().for_each(tree::drop_nulls);
        match (ours(&objects, &patches), theirs(folder.path(), &patches)) {
            (Err(_), Err(_)) => refused += 1,
            (ours, theirs) if ours == theirs => changed += u32::from(ours != unpatched),
            (ours, theirs) => disagreements.push(format!("seed {seed}: {}\n{}", json!(patches), explain(ours, theirs))),
        }
    }
    println!("{changed} changed the objects, {refused} were refused, {} disagree", disagreements.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert!(changed > refused / 2 && refused > 0, "the generator no longer covers both outcomes");
}

fn explain(ours: Built, theirs: Built) -> String {
    fn first_difference(ours: &Value, theirs: &Value, path: String) -> String {
        let keys = [ours, theirs].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
        match keys.into_iter().find(|key| ours.get(key) != theirs.get(key)) {
            Some(key) if ours.is_object() && theirs.is_object() => {
                first_difference(&ours[key], &theirs[key], format!("{path}.{key}"))
            }
            _ => format!("  at {path}\n  ours:   {ours}\n  theirs: {theirs}"),
        }
    }
    let tree = |built: Built| {
        built.map_or_else(Value::from, |objects| {
            objects.into_iter().map(|(id, object)| (id.to_string(), object.0)).collect()
        })
    };
    match (ours, theirs) {
        (Err(error), _) => format!("  only we refuse: {error}"),
        (_, Err(error)) => format!("  only kustomize refuses: {error}"),
        (ours, theirs) => first_difference(&tree(ours), &tree(theirs), String::new()),
    }
}
