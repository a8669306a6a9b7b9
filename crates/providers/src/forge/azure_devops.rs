//! Azure DevOps, as a service and as a server.

use serde::Deserialize;

use super::request::Request;
use super::shapes::{Filled, basic, of_ref, of_request};
use crate::Error;
use crate::query::Noun;
use crate::reader::{Listed, PAGE_SIZE, Page, PageCache, Reply};

const VERSION: (&str, &str) = ("api-version", "7.1");
/// Entra ID knows Azure DevOps by this number.
const RESOURCE: &str = "499b84ac-1321-427f-aa17-267ca6975798";

#[derive(Deserialize)]
struct List<T> {
    value: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ref {
    name: Filled,
    object_id: Filled,
    /// Only an annotated tag has one.
    peeled_object_id: Option<Filled>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    pull_request_id: u64,
    title: String,
    source_ref_name: Filled,
    created_by: User,
    last_merge_source_commit: Commit,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct User {
    display_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    commit_id: Filled,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

pub async fn list(request: &Request<'_>, cache: &mut PageCache) -> Result<Listed, Error> {
    let (query, mut reader) = (request.query, request.reader("application/json")?);
    let authorization = match request.credentials.password()? {
        Some(token) => basic("", &token),
        None => format!("Bearer {}", request.exchange()?.azure_token(RESOURCE).await?.secret),
    };
    reader.sign_in("authorization", &authorization)?;
    if query.noun == Noun::Request {
        let size = PAGE_SIZE.to_string();
        let first = query.at("pullrequests", &[VERSION, ("searchCriteria.status", "active"), ("$top", &size)]);
        return reader.pages(first, cache, pull_requests).await;
    }
    let folder = if query.noun == Noun::Tag { "tags/" } else { "heads/" };
    let first = query.at("refs", &[VERSION, ("filter", folder), ("peelTags", "true"), ("$top", "1000")]);
    let parse = |reply: &Reply, _| {
        let item = |one: Ref| {
            let name = one.name.0.strip_prefix(&format!("refs/{folder}")).unwrap_or(&one.name.0);
            of_ref(query.noun, name, &one.peeled_object_id.unwrap_or(one.object_id).0)
        };
        let next = reply.header("x-ms-continuationtoken").map(|token| reply.url_with("continuationToken", token));
        Ok(Page { items: reply.object::<List<Ref>>()?.value.into_iter().map(item).collect(), next })
    };
    reader.pages(first, cache, parse).await
}

fn pull_requests(reply: &Reply, before: usize) -> Result<Page, Error> {
    let item = |one: PullRequest| {
        let branch = one.source_ref_name.0;
        of_request(one.pull_request_id, branch.strip_prefix("refs/heads/").unwrap_or(&branch))
            .with("sha", one.last_merge_source_commit.commit_id.0)
            .with("title", one.title)
            .with("author", one.created_by.display_name)
            .with("labels", Vec::from_iter(one.labels.into_iter().flatten().map(|label| label.name)))
    };
    let items = Vec::from_iter(reply.object::<List<PullRequest>>()?.value.into_iter().map(item));
    let next = (items.len() >= PAGE_SIZE).then(|| reply.url_with("$skip", &(before + items.len()).to_string()));
    Ok(Page { items, next })
}
