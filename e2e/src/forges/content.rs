//! What a stand-in forge holds, and who may read it.

use std::collections::BTreeMap;

use flux_operator_manifest::digest::sha256;

use super::message::Call;
use crate::{Value, json};

pub const TOKEN: &str = "good-token";

pub type Repositories = BTreeMap<String, Repository>;

/// Each list is in the order in which it is served.
#[derive(Clone, Default)]
pub struct Repository {
    pub branches: Vec<String>,
    pub tags: Vec<String>,
    pub pulls: Vec<Pull>,
    pub environments: Vec<Environment>,
    /// What the external service answers.
    pub inputs: Vec<Value>,
    pub is_public: bool,
    /// Cuts pages shorter than the usual 100.
    pub page_size: Option<usize>,
}

#[derive(Clone)]
pub struct Pull {
    pub number: usize,
    pub title: String,
    pub branch: String,
    pub sha: String,
    pub labels: Vec<String>,
    pub is_open: bool,
    pub is_draft: bool,
}

#[derive(Clone)]
pub struct Environment {
    pub id: usize,
    pub name: String,
    pub state: &'static str,
    /// The status and the branch of each, oldest first.
    pub deployments: Vec<(&'static str, &'static str)>,
}

/// The commit that a branch or a tag of this name points to.
pub fn sha(name: &str) -> String {
    sha256(name)["sha256:".len()..][..40].into()
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

impl Pull {
    pub fn new(number: usize, branch: &str, labels: &[&str]) -> Self {
        let (title, labels) = (format!("Change {number}"), strings(labels));
        Self { number, title, branch: branch.into(), sha: sha(branch), labels, is_open: true, is_draft: false }
    }
}

impl Repository {
    /// A little of everything, on several pages.
    pub fn sample() -> Self {
        let environment = |id, name: &str, state, deployments: &[_]| Environment {
            id,
            name: name.into(),
            state,
            deployments: deployments.to_vec(),
        };
        Self {
            branches: strings(&["Feat/Ünï_x_", "feat/login", "feat/wip", "fix/typo", "main"]),
            tags: strings(&["latest", "1.9.0", "v7.0.0-rc.1", "6.0.4", "3.0", "1.10.0"]),
            pulls: vec![
                Pull { is_draft: true, ..Pull::new(12, "feat/wip", &["preview"]) },
                Pull { is_open: false, ..Pull::new(11, "feat/old", &["preview"]) },
                Pull::new(10, "fix/typo", &[]),
                Pull::new(9, "Feat/Ünï_x_", &["Preview"]),
                Pull::new(8, "feat/login", &["team a", "preview"]),
            ],
            environments: vec![
                environment(
                    1,
                    "production",
                    "available",
                    &[("success", "old"), ("success", "main"), ("failed", "bad")],
                ),
                environment(2, "review/a&b c", "stopped", &[("success", "old"), ("running", "feat/login")]),
                environment(3, "review/stopped", "stopped", &[("success", "feat/old")]),
                environment(4, "staging", "available", &[("success", "main")]),
            ],
            inputs: vec![
                json!({"id": "b", "replicas": 2, "hosts": ["x", "y"], "tls": {"on": true}}),
                json!({"id": "a", "note": ""}),
            ],
            is_public: false,
            page_size: Some(3),
        }
    }

    pub fn largest_page(&self) -> usize {
        self.page_size.unwrap_or(100)
    }
}

/// The repository, or the status with which the caller is refused.
pub fn open<'a>(repositories: &'a Repositories, name: &str, call: &Call) -> Result<&'a Repository, u16> {
    let token = call.token();
    if !token.is_empty() && (!token.starts_with(TOKEN) || token.contains(char::is_whitespace)) {
        return Err(401);
    }
    repositories.get(name).filter(|repository| repository.is_public || !token.is_empty()).ok_or(404)
}
