//! A stand-in for the Git API of Azure DevOps and of Azure DevOps Server, after Microsoft's description of 7.1.

use std::collections::BTreeMap;

use super::azure;
use super::ledger::{Caller, Ledger};
use super::repository::{PullRequest, Repository, hash, page_start, page_token};
use super::wire::{Answer, Call, Fields, Outcome, expect, field, only, require};
use crate::{Value, json};

pub const HOSTS: [&str; 2] = ["dev.azure.com", "tfs.corp.test"];
/// Any token that starts so is good.
pub const PERSONAL_TOKEN: &str = "s3cr3t-of-";

pub fn api(ledger: &Ledger, repositories: &mut BTreeMap<String, Repository>, call: &Call) -> Outcome {
    let is_server = call.host == HOSTS[1];
    let project = if is_server { "/tfs/Main/Web Shop" } else { "/acme/Web Shop" };
    let rest = call.path.strip_prefix(project).and_then(|rest| rest.strip_prefix("/_apis/git/repositories/"));
    let (name, list) = rest.and_then(|rest| rest.split_once('/')).ok_or("no such path")?;
    require(call.method == "GET", "GET")?;
    expect(&call.query, "api-version", "7.1")?;
    let password = call.basic().map(|(_, password)| password);
    let caller = match password.as_deref().and_then(|password| password.strip_prefix(PERSONAL_TOKEN)) {
        Some(owner) => Caller::new(owner, ""),
        None if is_server => return Err("the server takes only a personal token".into()),
        None => ledger.holder(call.bearer().or(password.as_deref()).ok_or("no credentials")?, azure::DEVOPS)?,
    };
    let repository = repositories.get_mut(name).ok_or("no repository")?;
    let answer = match list.to_lowercase().as_str() {
        "refs" => refs(repository, &call.query),
        "pullrequests" => requests(repository, &call.query),
        _ => Err("no such list".into()),
    };
    Ok(answer?.to(&caller))
}

fn number(query: &Fields, name: &str, default: usize) -> Result<usize, String> {
    query.get(name).map_or(Ok(default), |value| value.parse().map_err(|_| format!("{name} is not a number")))
}

fn page(repository: &Repository, items: impl Iterator<Item = Value>) -> Answer {
    let items: Vec<_> = items.map(|item| repository.without_omitted(item)).collect();
    let body = json!({"count": items.len(), "value": items}).to_string();
    Answer::new(200, "application/json; charset=utf-8; api-version=7.1", body)
}

/// `$top` is only the most that a page may have. Here it has two.
fn refs(repository: &Repository, query: &Fields) -> Outcome {
    only(query.keys(), &["api-version", "filter", "peelTags", "$top", "continuationToken"])?;
    require((1..=1000).contains(&number(query, "$top", 100)?), "a $top of up to 1000")?;
    let (prefix, start) = (format!("refs/{}", field(query, "filter")), page_start(field(query, "continuationToken"))?);
    let all: Vec<_> = repository.refs().into_iter().filter(|item| item.name.starts_with(&prefix)).collect();
    let items = all.iter().skip(start).take(2).map(|item| {
        let mut shown = json!({"name": item.name, "objectId": item.object, "creator": {"displayName": "Ada Lovelace"}});
        if let (Some(commit), "true") = (&item.peeled, field(query, "peelTags")) {
            shown["peeledObjectId"] = commit.as_str().into();
        }
        shown
    });
    let answer = page(repository, items).step(format!("list {prefix} from {start}"));
    Ok(if start + 2 < all.len() { answer.header("x-ms-continuationtoken", &page_token(start + 2)) } else { answer })
}

fn requests(repository: &mut Repository, query: &Fields) -> Outcome {
    only(query.keys(), &["api-version", "searchCriteria.status", "$top", "$skip"])?;
    require(["", "active"].contains(&field(query, "searchCriteria.status")), "the active requests")?;
    let (start, size) = (number(query, "$skip", 0)?, number(query, "$top", 101)?.min(1000));
    if start > 0 && std::mem::take(&mut repository.closes_between_pages) {
        repository.requests[0].is_closed = true;
    }
    let items = repository.requests.iter().filter(|item| !item.is_closed).skip(start).take(size).map(request);
    Ok(page(repository, items).step(format!("list requests from {start}")))
}

fn request(item: &PullRequest) -> Value {
    let mut shown = json!({
        "pullRequestId": item.number, "status": "active", "isDraft": item.number.is_multiple_of(2),
        "title": format!("Change {}", item.number),
        "createdBy": {"displayName": "Ada Lovelace", "uniqueName": "ada@corp.test"},
        "sourceRefName": format!("refs/heads/{}", item.branch), "targetRefName": "refs/heads/main",
        "lastMergeSourceCommit": {"commitId": hash(&item.branch)},
        "lastMergeTargetCommit": {"commitId": hash("main")},
        "lastMergeCommit": {"commitId": hash("merge")},
    });
    if !item.labels.is_empty() {
        shown["labels"] =
            item.labels.iter().map(|name| json!({"id": hash(name), "name": name, "active": true})).collect();
    }
    shown
}
