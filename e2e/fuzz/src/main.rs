//! Runs the target that `FUZZ_TARGET` names under libFuzzer. `hack/fuzz` builds and starts it.
#![no_main]

use std::sync::LazyLock;

use flux_operator_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET");
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("a target's name").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
