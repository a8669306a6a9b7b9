//! The stand-in for GitLab's lists, under `/api/v4/projects/`.

use super::content::{Environment, Pull, Repositories, Repository, open, sha};
use super::message::{Answer, Call};
use crate::{Value, json};

pub fn answer(call: &Call, path: &[&str], repositories: &Repositories) -> Answer {
    list(call, path, repositories).unwrap_or_else(|status| {
        Answer::json(
            status,
            &json!({"message": if status == 401 { "401 Unauthorized" } else { "404 Project Not Found" }}),
        )
    })
}

fn list(call: &Call, path: &[&str], repositories: &Repositories) -> Result<Answer, u16> {
    let (project, list) = path.split_first().ok_or(404_u16)?;
    let repository = open(repositories, project, call)?;
    let items: Vec<Value> = match list {
        ["repository", "branches"] => {
            let pattern = regex::Regex::new(&call.query("regex").unwrap_or_default()).unwrap();
            let names = repository.branches.iter().filter(|name| pattern.is_match(name));
            names.map(|name| json!({"name": name, "commit": commit(name), "protected": false})).collect()
        }
        ["repository", "tags"] => {
            // Each tag is annotated, so its target is not the commit.
            let tag =
                |name: &String| json!({"name": name, "commit": commit(name), "target": sha("a tag"), "release": null});
            repository.tags.iter().map(tag).collect()
        }
        ["merge_requests"] => {
            let (state, labels) =
                (call.query("state").unwrap_or("all".into()), call.query("labels").unwrap_or_default());
            let has_labels =
                |pull: &&Pull| labels.split_terminator(',').all(|label| pull.labels.iter().any(|own| own == label));
            let requests = repository.pulls.iter().filter(has_labels).map(merge_request);
            requests.filter(|request| state == "all" || request["state"] == *state).collect()
        }
        ["environments"] => {
            let is_wanted = |own: &&Environment| call.query("states").is_none_or(|state| state == own.state);
            repository.environments.iter().filter(is_wanted).map(environment).collect()
        }
        ["deployments"] => deployments(call, repository),
        _ => return Err(404),
    };
    let total = items.len();
    let largest = if list == ["deployments"] { 100 } else { repository.largest_page() };
    let (answer, last) = Answer::page(call, items, 20, largest);
    let next = if call.page() < last { (call.page() + 1).to_string() } else { String::new() };
    let answer = answer.with("x-page", call.page()).with("x-next-page", next);
    // GitLab does not always count.
    Ok(if list == ["repository", "tags"] { answer } else { answer.with("x-total", total).with("x-total-pages", last) })
}

fn commit(name: &str) -> Value {
    json!({"id": sha(name), "short_id": sha(name)[..8], "title": "A commit", "author_name": "Carol"})
}

fn user(name: &str) -> Value {
    json!({"id": 1, "username": name, "name": name.to_uppercase(), "state": "active"})
}

fn merge_request(pull: &Pull) -> Value {
    json!({
        "id": 90_000 + pull.number, "iid": pull.number, "title": pull.title, "description": null, "draft": pull.is_draft,
        "state": if pull.is_open { "opened" } else { "closed" },
        "source_branch": pull.branch, "target_branch": "main", "sha": pull.sha, "merge_commit_sha": null,
        "author": user("alice"), "labels": pull.labels,
    })
}

fn environment(environment: &Environment) -> Value {
    json!({"id": environment.id, "name": environment.name, "slug": format!("env-{}-dfjre3", environment.id), "state": environment.state})
}

fn deployments(call: &Call, repository: &Repository) -> Vec<Value> {
    let environments =
        repository.environments.iter().filter(|own| call.query("environment").is_none_or(|name| name == own.name));
    let all = environments.flat_map(|own| own.deployments.iter().map(move |deployment| (own, deployment)));
    let mut all = Vec::from_iter(all.enumerate().map(|(index, (own, (status, branch)))| {
        json!({
            "id": 500 + index, "iid": index + 1, "status": status, "ref": branch, "sha": sha(branch), "user": user("alice"),
            "environment": {"id": own.id, "name": own.name},
            "deployable": {"id": 700 + index, "status": status, "ref": branch, "commit": commit(branch), "user": user("bob")},
        })
    }));
    all.retain(|deployment| call.query("status").is_none_or(|status| deployment["status"] == *status));
    if call.query("sort").as_deref() == Some("desc") {
        all.reverse();
    }
    all
}
