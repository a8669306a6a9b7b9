//! Compares generated templates with what the incumbent's command line makes of them.
//!
//! `SEED` chooses other cases, and `SCALE` multiplies their number.

mod generator;

use std::process::Command;

use flux_operator_template::{Environment, Inputs, Origin, Template};
use generator::Generator;
use serde_json::json;

/// A failure ends a run of the peer, so each refusal needs a process of its own.
const REFUSALS: usize = 6;

fn variable(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

fn ours(text: &str) -> Result<String, String> {
    let mut inputs = Inputs::default();
    for (key, value) in generator::inputs().as_object().into_iter().flatten() {
        inputs.insert(key, value, Origin::Author);
    }
    let mut environment = Environment::new(jiff::Timestamp::now(), 0);
    Template::parse(text)
        .and_then(|template| template.run(&mut inputs, &mut environment))
        .map_err(|error| error.to_string())
}

/// The cases share one scalar, so they must print no space, comma or quote.
fn theirs(cases: &[&str]) -> Result<Vec<String>, String> {
    let home = tempfile::tempdir().expect("a temporary directory");
    let template =
        format!("apiVersion: test/v1\nkind: Probe\nmetadata: {{name: probe}}\nvalue: \"x,{},x\"", cases.join(","));
    let set = json!({
        "apiVersion": "fluxcd.controlplane.io/v1",
        "kind": "ResourceSet",
        "metadata": {"name": "probe", "namespace": "probe"},
        "spec": {"inputs": [generator::inputs()], "resourcesTemplate": template},
    });
    std::fs::write(home.path().join("set.json"), set.to_string()).expect("a writable directory");
    let mut command = Command::new(std::env::var("PEER_CLI_BIN").expect("PEER_CLI_BIN"));
    command.args(["build", "rset", "-f", "set.json"]).current_dir(home.path());
    let output = command.env_clear().env("HOME", home.path()).env("TZ", "UTC").output().expect("the peer starts");
    let printed = String::from_utf8_lossy(&output.stdout);
    match printed.split_once("x,").and_then(|(_, rest)| rest.rsplit_once(",x")) {
        Some((values, _)) => Ok(values.split(',').map(str::to_owned).collect()),
        None => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

fn readable(text: &str) -> String {
    data_encoding::BASE64
        .decode(text.as_bytes())
        .map_or(text.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into())
}

/// Halves a batch that the peer refuses, down to the case at fault.
fn compare_batch(batch: &[(&str, String)], differences: &mut Vec<String>) {
    match theirs(&batch.iter().map(|(case, _)| *case).collect::<Vec<_>>()) {
        Ok(values) => {
            assert_eq!(values.len(), batch.len());
            for ((case, ours), theirs) in batch.iter().zip(values).filter(|((_, ours), theirs)| ours != theirs) {
                differences.push(format!("{case}\n  ours   {:?}\n  theirs {:?}", readable(ours), readable(&theirs)));
            }
        }
        Err(error) if batch.len() == 1 => differences.push(format!("{}\n  only the peer refuses: {error}", batch[0].0)),
        Err(_) => {
            for half in batch.chunks(batch.len().div_ceil(2)) {
                if differences.len() < 10 {
                    compare_batch(half, differences);
                }
            }
        }
    }
}

fn compare(count: usize, generate: fn(&mut Generator) -> String) {
    let (scale, mut generator) = (variable("SCALE", 1), Generator::new(variable("SEED", 1) as u64));
    let cases: Vec<_> = (0..count * scale).map(|_| generate(&mut generator)).collect();
    let (mut accepted, mut differences, mut refusals) = (Vec::new(), Vec::new(), 0);
    for case in &cases {
        match ours(case) {
            Ok(value) => accepted.push((case.as_str(), value)),
            Err(error) if refusals < REFUSALS * scale => {
                refusals += 1;
                differences.extend(theirs(&[case]).ok().map(|_| format!("{case}\n  only we refuse: {error}")));
            }
            Err(_) => {}
        }
    }
    accepted.chunks(2000).for_each(|batch| compare_batch(batch, &mut differences));
    println!("compared {} results and {refusals} refusals", accepted.len());
    assert!(accepted.len() > cases.len() / 10);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(20)].join("\n")
    );
}

fn encoded(expression: String) -> String {
    format!("<< {expression} | toString | b64enc >>")
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn functions_agree_with_the_peer() {
    compare(6000, |generator| {
        let call = generator.call();
        format!("<< with $v := list ({call}) >><< printf \"%T %v %s\" (first $v) $v (toJson $v) | b64enc >><< end >>")
    });
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn printf_agrees_with_the_peer() {
    compare(3000, |generator| encoded(generator.printf()));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn to_yaml_agrees_with_the_peer() {
    compare(2000, |generator| encoded(format!("toYaml {}", generator.value(3))));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn patterns_agree_with_the_peer() {
    compare(1000, |generator| encoded(generator.pattern_call() + " | toJson"));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn times_agree_with_the_peer() {
    compare(1000, |generator| encoded(generator.time_call()));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn syntax_agrees_with_the_peer() {
    compare(2000, |generator| format!("<< if 1 >>{}<< end >>", generator.statements(2)));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn every_character_has_the_same_slug_in_the_peer() {
    let characters: Vec<_> = (0..0x10100).filter_map(char::from_u32).collect();
    let case = |chunk: &[char]| {
        let codes: Vec<_> = chunk.iter().map(|character| u32::from(*character).to_string()).collect();
        format!("<< range list {} >><< printf \"A%cz\" . | slugify >>.<< end >>", codes.join(" "))
    };
    let cases: Vec<_> = characters.chunks(32).map(case).collect();
    let mut differences = Vec::new();
    compare_batch(&cases.iter().map(|case| (case.as_str(), ours(case).unwrap())).collect::<Vec<_>>(), &mut differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
