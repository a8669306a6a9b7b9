//! GitHub, GitLab and an external service, against their stand-in.

mod credentials;
mod exports;
mod faults;
mod traffic;

use flux_operator_e2e::forges::{Answer, Call, Delivery, Forge, Front, Pull, Repository, TOKEN, sha, spec};
use flux_operator_e2e::operator::Operator;

use super::listings::*;
use super::*;

const APP: &str = "team/app";

fn start() -> (Lab, Operator) {
    let lab = lab_with_token();
    let operator = lab.operator();
    (lab, operator)
}

/// A forge of its own, so that no listing is shared with an earlier case.
fn forge_with(repository: Repository) -> Forge {
    let forge = Forge::start();
    forge.put(APP, repository);
    forge
}

/// Open requests with the numbers from `count` down to 1.
fn pulls(count: usize) -> Vec<Pull> {
    (1..=count).rev().map(|number| Pull::new(number, &format!("change-{number}"), &[])).collect()
}
