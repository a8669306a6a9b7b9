//! One input past each stated limit. A test checks the refusals, and the benchmark times them.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::process::{command, streams};
use crate::registry::Registry;
use crate::{Lab, Value, assert_mentions, json, mini, operator};

/// Each must be refused in words that name the limit, with at most 128 MiB of memory. Gives the times.
pub fn refuse_all() -> Vec<(&'static str, Duration)> {
    let (home, registry) = (tempfile::tempdir().unwrap(), Registry::start());
    let home = home.path();
    mini::write(&home.join("mini"), &["2.8.0"]);
    let from_files =
        instances().into_iter().map(|(name, text, words)| (name, text, "--distribution-dir=mini".to_owned(), words));
    let from_registry = artifacts(home, &registry).map(|(name, words)| {
        (
            name,
            Lab::manifest(&json!({})).to_string(),
            format!("--distribution-artifact=oci://{}/{name}:latest", registry.direct),
            words,
        )
    });
    let refuse = |(name, text, source, words): (&'static str, String, String, &str)| {
        std::fs::write(home.join("flux.yaml"), text).unwrap();
        let mut capped = command("sh", home);
        capped.current_dir(home).args(["-c", r#"ulimit -d 131072; exec "$0" "$@""#]).arg(operator::binary());
        let started = Instant::now();
        let (code, _, error) = streams(capped.args(["build", "instance", "-f", "flux.yaml", &source]), "");
        let took = started.elapsed();
        assert!(code == Some(1) && error.len() < 1000, "{name}: {code:?} {error:.1000}");
        assert_mentions(&error, &[words]);
        (name, took)
    };
    from_files.chain(from_registry).map(refuse).collect()
}

fn instances() -> Vec<(&'static str, String, &'static str)> {
    let spec = |spec: Value| Lab::manifest(&spec).to_string();
    let patches = |patch: String, count| {
        spec(json!({"kustomize": {"patches": vec![json!({"target": {"kind": "Deployment"}, "patch": patch}); count]}}))
    };
    let nested = format!("a: {}{}", "[".repeat(10_000), "]".repeat(10_000));
    let aliases = (1..12).fold("a0: &a0 [x, x]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(","))
    });
    let copies: Value =
        (0..60).map(|round| json!({"op": "copy", "from": "/spec", "path": format!("/spec/c{round}")})).collect();
    let long = json!({"op": "add", "path": "/a", "value": "b".repeat(100_000)});
    let copying = |count| {
        let copies = (0..count).map(|round| json!({"op": "copy", "from": "/a", "path": format!("/c{round}")}));
        json!([long.clone()].into_iter().chain(copies).collect::<Value>()).to_string()
    };
    let shards = |count| json!({"shards": Vec::from_iter((0..count).map(|index| format!("s{index}")))});
    let everywhere = json!([{"target": {"kind": "Deployment"}, "patch": copying(20)}]);
    vec![
        ("copied text", patches(copying(3000), 1), "3 MiB to one object"),
        ("text copied by many patches", patches(copying(20), 2), "3 MiB to one object"),
        (
            "text in many objects",
            spec(json!({"sharding": shards(100), "kustomize": {"patches": everywhere}})),
            "32 MiB",
        ),
        ("file", format!("a: {}", "b".repeat(9 << 20)), "8 MiB"),
        ("nodes", format!("a: [{}]", "{b: c},".repeat(1_000_000)), "250000"),
        ("nesting", nested.clone(), "64 levels"),
        ("aliases", aliases.clone(), "250000"),
        ("aliased text", format!("a: &a {}\nb: [{}]", "c".repeat(1 << 20), "*a,".repeat(1000)), "16 MiB"),
        ("patch size", patches(format!("a: {}", "b".repeat(300 << 10)), 1), "256 KiB"),
        ("patch nesting", patches(nested, 1), "64 levels"),
        ("patch aliases", patches(aliases, 1), "250000"),
        ("patch copies", patches(copies.to_string(), 1), "25000"),
        ("patches", patches("[]".into(), 501), "the limit is 500"),
        ("shards", spec(json!({"sharding": shards(101)})), "the limit is 100"),
    ]
}

fn artifacts(home: &Path, registry: &Registry) -> [(&'static str, &'static str); 3] {
    let push = |name: &'static str, count: usize, content: &[u8], words| {
        let folder = home.join(name);
        std::fs::create_dir(&folder).unwrap();
        (0..count).for_each(|index| std::fs::write(folder.join(index.to_string()), content).unwrap());
        registry.push_with_flux(&folder, &format!("{name}:latest"));
        (name, words)
    };
    let mut noise = vec![0; 33 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    [
        push("layer", 1, &noise, "32 MiB"),
        push("unpacked", 129, &vec![0; 1 << 20], "128 MiB"),
        push("files", 20_001, b"", "20000 files"),
    ]
}

/// How long `build instance` takes with this many merge patches, each of which gives every controller a variable.
pub fn time_of_patches(count: usize, distribution: &Path) -> Duration {
    let home = tempfile::tempdir().unwrap();
    let patch = |index| {
        let container = json!({"name": "manager", "env": [{"name": format!("V{index}"), "value": "a"}]});
        let spec = json!({"template": {"spec": {"containers": [container]}}});
        let patch = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec});
        json!({"target": {"kind": "Deployment"}, "patch": patch.to_string()})
    };
    let patches = Vec::from_iter((0..count).map(patch));
    let instance = Lab::manifest(&json!({"distribution": {"version": "2.x"}, "kustomize": {"patches": patches}}));
    let mut build = operator::cli(home.path());
    build.args(["build", "instance", "-f", "-", "--distribution-dir"]).arg(distribution);
    let started = Instant::now();
    let (code, printed, error) = streams(&mut build, &instance.to_string());
    let took = started.elapsed();
    assert!(code == Some(0) && printed.contains(&format!("name: V{}\n", count - 1)), "{error}");
    took
}
