//! `why`. The incidents are ways in which Flux is known to get stuck, numbered as the dumps in `offline/incidents` are.

mod appliers;
mod controllers;
mod fleet;
mod recording;
mod releases;
mod rights;
mod stage;

use self::stage::Stage;
use super::*;

/// Many health checks time out at once, and each holds a worker.
fn roomy(flags: &[&str]) -> Value {
    let add = |flag: &&str| json!({"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": flag});
    let patch = |name: &str, flags: &[&str]| json!({"target": {"kind": "Deployment", "name": name}, "patch": Value::from_iter(flags.iter().map(add)).to_string()});
    let patches = [patch("(kustomize|helm)-controller", &["--concurrent=16"]), patch("kustomize-controller", flags)];
    json!({"kustomize": {"patches": patches}})
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn incidents_of_objects_with_real_controllers() {
    let lab = Lab::with_real_controllers();
    let operator = lab.operator();
    // Substitution is strict by default from Flux 2.9.
    lab.converge(&roomy(&["--feature-gates=StrictPostBuildSubstitutions=true", "--http-retry=0"]));
    drop(operator);
    Stage::new(&lab).play(&[releases::INCIDENTS, appliers::INCIDENTS].concat());
}
