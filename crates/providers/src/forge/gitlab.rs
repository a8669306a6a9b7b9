//! GitLab.

use serde::Deserialize;

use super::request::Request;
use super::shapes::{Commit, Filled, Ref, of_request};
use crate::query::Noun;
use crate::reader::{Listed, PAGE_SIZE, Page, PageCache, Reader, Reply};
use crate::{Error, Item, Selection};

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    title: String,
    source_branch: Filled,
    /// It is null until GitLab has prepared the request.
    sha: Option<String>,
    author: Option<User>,
    labels: Vec<String>,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct Environment {
    id: u64,
    name: Filled,
    slug: String,
    state: Filled,
}

#[derive(Deserialize)]
struct Deployment {
    status: Filled,
    user: Option<User>,
    /// A deployment that was made through the API has no job.
    deployable: Option<Job>,
}

#[derive(Deserialize)]
struct Job {
    #[serde(rename = "ref")]
    branch: String,
    commit: Option<Commit>,
}

pub fn server_filter(noun: Noun, selection: &Selection) -> String {
    match noun {
        Noun::Branch => selection.patterns()[0].into(),
        Noun::Request => selection.labels.join(","),
        Noun::Environment => format!("{:?}", selection.patterns()),
        _ => String::new(),
    }
}

pub async fn list(request: &Request<'_>, cache: &mut PageCache) -> Result<Listed, Error> {
    let (query, mut reader) = (request.query, request.reader("application/json")?);
    request.credentials.password()?.map_or(Ok(()), |token| reader.sign_in("private-token", &token))?;
    let (size, filter) = (PAGE_SIZE.to_string(), server_filter(query.noun, request.selection));
    let (path, mut parameters) = match query.noun {
        Noun::Branch => ("repository/branches", vec![("regex", &*filter)]),
        Noun::Tag => ("repository/tags", vec![]),
        Noun::Request => ("merge_requests", vec![("labels", &*filter), ("state", "opened")]),
        _ => ("environments", vec![]),
    };
    parameters.push(("per_page", &size));
    parameters.retain(|(_, value)| !value.is_empty());
    let parse = |reply: &Reply, before| {
        let (items, number) = (items(reply, query.noun)?, |name| reply.header(name)?.parse::<u64>().ok());
        // Some releases of GitLab send every page after the first empty.
        if items.is_empty() && before > 0 && number("x-page").is_some_and(|page| Some(page) <= number("x-total-pages"))
        {
            return Err(Error::failed("a page is empty, although GitLab counts it among the list's"));
        }
        Ok(Page { items, next: reply.linked_page()? })
    };
    let mut listed = reader.pages(query.at(path, &parameters), cache, parse).await?;
    if query.noun == Noun::Environment {
        for environment in std::mem::take(&mut listed.items) {
            if request.selection.admits(&environment.name) {
                listed.items.extend(deployed(request, &reader, environment).await?);
            }
        }
    }
    Ok(listed)
}

fn items(reply: &Reply, noun: Noun) -> Result<Vec<Item>, Error> {
    let of_merge_request = |request: MergeRequest| {
        of_request(request.iid, &request.source_branch.0)
            .with("slug", slug(&request.source_branch.0))
            .with("sha", request.sha)
            .with("title", request.title)
            .with("author", request.author.map(|user| user.username))
            .with("labels", request.labels)
    };
    let of_environment = |one: Environment| {
        Item::named(one.name.0).with("id", one.id.to_string()).with("slug", one.slug).with("state", one.state.0)
    };
    let of_ref = |one: Ref| {
        let slug = slug(&one.name.0);
        one.item(noun).with("slug", slug)
    };
    Ok(match noun {
        Noun::Request => reply.json::<Vec<_>>()?.into_iter().map(of_merge_request).collect(),
        Noun::Environment => reply.json::<Vec<_>>()?.into_iter().map(of_environment).collect(),
        _ => reply.json::<Vec<_>>()?.into_iter().map(of_ref).collect(),
    })
}

/// The environment with its newest deployment that counts, if it has one.
async fn deployed(request: &Request<'_>, reader: &Reader<'_>, environment: Item) -> Result<Option<Item>, Error> {
    let parameters =
        [("environment", &*environment.name), ("order_by", "created_at"), ("sort", "desc"), ("per_page", "20")];
    let reply = reader.send(reader.request(&request.query.at("deployments", &parameters))).await?;
    let own = environment.values();
    let counts =
        |one: &Deployment| one.status.0 == "running" || (one.status.0 == "success" && own["state"] == "available");
    Ok(reply.json::<Vec<Deployment>>()?.into_iter().find(counts).map(|deployment| {
        let (branch, commit) = deployment.deployable.map(|job| (job.branch, job.commit)).unzip();
        Item::named(&environment.name)
            .with("id", environment.id())
            .with("title", &*environment.name)
            .with("slug", own.get("slug").cloned())
            .with("branch", branch)
            .with("sha", commit.flatten().map(|commit| commit.id.0))
            .with("author", deployment.user.map(|user| user.username))
    }))
}

/// What GitLab's pipelines call `CI_COMMIT_REF_SLUG`.
fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let plain = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    String::from_iter(plain.take(63)).trim_matches('-').into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slug_is_cut_before_it_is_trimmed() {
        assert_eq!(super::slug("Feat/Ünï_x."), "feat--n--x");
        assert_eq!(super::slug(&format!("-{}/b", "a".repeat(61))), "a".repeat(61));
    }
}
