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
    vec![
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
        (
            "shards",
            spec(json!({"sharding": {"shards": Vec::from_iter((0..101).map(|index| format!("s{index}")))}})),
            "the limit is 100",
        ),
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
