//! A stand-in for GitHub Enterprise Server, GitLab and an external service, all on one port.
//!
//! It follows GitHub's OpenAPI description of Enterprise Server 3.19 and GitLab's `doc/api`, with fewer fields.

mod content;
mod front;
mod github;
mod github_app;
mod gitlab;
mod message;
mod tags;
mod tls;

use std::sync::{Arc, Mutex};

pub use self::content::{Environment, Pull, Repository, sha};
pub use self::front::Front;
pub use self::github_app::App;
pub use self::message::{Answer, Call, Delivery};
pub use self::tags::{delete_tag, paging_proxy, push_tag};
pub use self::tls::tls_front;
use crate::{Value, json};

/// Every token that starts so may read every repository.
pub const TOKEN: &str = content::TOKEN;

#[derive(Clone)]
pub struct Forge {
    pub front: Arc<Front>,
    repositories: Arc<Mutex<content::Repositories>>,
}

impl Forge {
    pub fn start() -> Self {
        Self::start_with(None)
    }

    pub fn start_with(app: Option<App>) -> Self {
        let repositories = Arc::<Mutex<content::Repositories>>::default();
        let shared = repositories.clone();
        let front = Front::start(move |call| {
            let (segments, repositories) = (call.segments(), shared.lock().unwrap());
            match &Vec::from_iter(segments.iter().map(String::as_str))[..] {
                ["api", "v3", "repos", rest @ ..] => github::answer(call, rest, &repositories),
                ["api", "v3", rest @ ..] if let Some(app) = &app => app.answer(call, rest),
                ["api", "v4", "projects", rest @ ..] => gitlab::answer(call, rest, &repositories),
                ["inputs", name @ ..] => match content::open(&repositories, &name.join("/"), call) {
                    Ok(repository) => Answer::json(200, &json!({"inputs": repository.inputs})),
                    Err(status) => Answer::json(status, &json!({"error": "no access"})),
                },
                _ => Answer::json(404, &json!({"message": "Not Found"})),
            }
        });
        Self { front: Arc::new(front), repositories }
    }

    pub fn put(&self, name: &str, repository: Repository) {
        self.repositories.lock().unwrap().insert(name.into(), repository);
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Repository)) {
        change(self.repositories.lock().unwrap().get_mut(name).unwrap());
    }

    /// The spec of a provider that lists a repository here.
    pub fn spec(&self, kind: &str, repository: &str) -> Value {
        spec(kind, &self.front.origin(), repository)
    }
}

/// The spec of a provider that lists a repository at `origin`, signing in with the Secret `token`.
pub fn spec(kind: &str, origin: &str, repository: &str) -> Value {
    let (url, is_insecure) = match kind {
        "ExternalService" => (format!("{origin}/inputs/{repository}"), origin.starts_with("http:")),
        "OCIArtifactTag" => {
            (format!("oci://{}/{repository}", origin.split_once("://").unwrap().1), origin.starts_with("http:"))
        }
        _ => (format!("{origin}/{repository}"), false),
    };
    let secret = (kind != "OCIArtifactTag").then(|| json!({"name": "token"}));
    crate::merged(
        json!({"type": kind, "url": url}),
        &json!({"secretRef": secret, "insecure": is_insecure.then_some(true)}),
    )
}
