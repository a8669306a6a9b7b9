//! The parts of replies that several forges have in common. Fields that are not named here take no memory.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use crate::query::Noun;
use crate::reader::Reply;
use crate::{Error, Item};

/// A text that must not be empty.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Filled(pub String);

impl TryFrom<String> for Filled {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() { Err("it is empty") } else { Ok(Self(text)) }
    }
}

/// A branch or a tag.
#[derive(Deserialize)]
pub struct Ref {
    pub name: Filled,
    commit: Commit,
}

/// Forges call the hash one or the other.
#[derive(Deserialize)]
pub struct Commit {
    #[serde(alias = "sha")]
    pub id: Filled,
}

impl Ref {
    pub fn item(self, noun: Noun) -> Item {
        of_ref(noun, &self.name.0, &self.commit.id.0)
    }
}

pub fn of_ref(noun: Noun, name: &str, sha: &str) -> Item {
    Item::named(name).with(if noun == Noun::Tag { "tag" } else { "branch" }, name).with("sha", sha)
}

pub fn of_request(number: impl ToString, branch: &str) -> Item {
    Item::named(branch).with("id", number.to_string()).with("branch", branch)
}

#[derive(Deserialize)]
struct PullRequest {
    number: u64,
    title: String,
    user: Option<User>,
    head: Head,
    /// The key is required, because a request without its labels would fail a filter and lose its environment.
    #[serde(deserialize_with = "Option::deserialize")]
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: Filled,
    sha: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// A page of GitHub's, or of Gitea's, which has the same shape.
pub fn items(reply: &Reply, noun: Noun) -> Result<Vec<Item>, Error> {
    if noun != Noun::Request {
        return Ok(reply.json::<Vec<Ref>>()?.into_iter().map(|one| one.item(noun)).collect());
    }
    let item = |request: PullRequest| {
        of_request(request.number, &request.head.branch.0)
            .with("sha", request.head.sha)
            .with("title", request.title)
            .with("author", request.user.map(|user| user.login))
            .with("labels", Vec::from_iter(request.labels.into_iter().flatten().map(|label| label.name)))
    };
    Ok(reply.json::<Vec<PullRequest>>()?.into_iter().map(item).collect())
}

/// The value of an `Authorization` header.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}
