//! The stand-in for GitHub's lists, under `/api/v3/repos/`.

use flux_operator_manifest::digest::sha256;

use super::content::{Pull, Repositories, open, sha};
use super::message::{Answer, Call};
use crate::{Value, json};

pub fn answer(call: &Call, path: &[&str], repositories: &Repositories) -> Answer {
    let reset = jiff::Timestamp::now().as_second() + 3600;
    let answer = list(call, path, repositories).unwrap_or_else(|status| {
        let message = match status {
            401 => "Bad credentials",
            403 => "Request forbidden by administrative rules. Please make sure your request has a User-Agent header",
            _ => "Not Found",
        };
        Answer::json(status, &json!({"message": message}))
    });
    answer.with("x-ratelimit-limit", 5000).with("x-ratelimit-remaining", 4999).with("x-ratelimit-reset", reset)
}

fn list(call: &Call, path: &[&str], repositories: &Repositories) -> Result<Answer, u16> {
    let [owner, name, list] = path else { return Err(404) };
    if call.header("user-agent").is_empty() {
        return Err(403);
    }
    let repository = open(repositories, &format!("{owner}/{name}"), call)?;
    let commit = |name: &str| json!({"sha": sha(name), "url": format!("https://github.test/commits/{}", sha(name))});
    let state = call.query("state").unwrap_or("open".into());
    let items = match *list {
        "branches" => repository
            .branches
            .iter()
            .map(|name| json!({"name": name, "commit": commit(name), "protected": false}))
            .collect(),
        "tags" => repository
            .tags
            .iter()
            .map(|name| json!({"name": name, "commit": commit(name), "node_id": "MDM6UmVm"}))
            .collect(),
        "pulls" => repository.pulls.iter().map(pull).filter(|pull| state == "all" || pull["state"] == *state).collect(),
        _ => return Err(404),
    };
    let (page, _) = Answer::page(call, items, 30, repository.largest_page());
    // The tag stands for the body alone, and a 304 repeats no `Link`.
    let tag = format!(r#"W/"{}""#, sha256(&page.body).replace("sha256:", ""));
    Ok(if call.header("if-none-match") == tag { Answer::new(304, "application/json", "") } else { page }
        .with("etag", tag))
}

fn pull(pull: &Pull) -> Value {
    let labels = pull.labels.iter().map(|name| json!({"id": 7, "name": name, "description": null, "color": "f29513"}));
    json!({
        "id": 90_000 + pull.number, "number": pull.number, "title": pull.title, "body": null, "draft": pull.is_draft,
        "state": if pull.is_open { "open" } else { "closed" },
        "user": {"id": 1, "login": "alice", "type": "User"},
        "labels": Value::from_iter(labels),
        // The fork that it came from has been deleted.
        "head": {"label": format!("alice:{}", pull.branch), "ref": pull.branch, "sha": pull.sha, "repo": null, "user": null},
        "base": {"label": "team:main", "ref": "main", "sha": sha("main")},
        "merge_commit_sha": sha("merge"), "milestone": null, "assignee": null,
    })
}
