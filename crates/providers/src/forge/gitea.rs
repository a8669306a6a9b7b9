//! Gitea and Forgejo.

use super::request::Request;
use super::shapes;
use crate::Error;
use crate::query::Noun;
use crate::reader::{Listed, Page, PageCache};

/// The server cuts a larger size down without saying so, and may be set to a smaller one.
const PAGE_SIZE: &str = "50";

pub async fn list(request: &Request<'_>, cache: &mut PageCache) -> Result<Listed, Error> {
    let (query, mut reader) = (request.query, request.reader("application/json")?);
    request
        .credentials
        .password()?
        .map_or(Ok(()), |token| reader.sign_in("authorization", &format!("token {token}")))?;
    let first = match query.noun {
        Noun::Branch => query.at("branches", &[("limit", PAGE_SIZE), ("page", "1")]),
        Noun::Tag => query.at("tags", &[("limit", PAGE_SIZE), ("page", "1")]),
        _ => query.at("pulls", &[("limit", PAGE_SIZE), ("page", "1"), ("state", "open")]),
    };
    let parse = |reply: &crate::reader::Reply, before: usize| {
        // Tags come with no `Link` header, so the total decides.
        let total = reply.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
        let is_empty_repository = query.noun == Noun::Branch && total == Some(0) && reply.body.trim_ascii() == b"null";
        let items = if is_empty_repository { Vec::new() } else { shapes::items(reply, query.noun)? };
        let has_more = match total {
            Some(total) if items.is_empty() && before < total => {
                return Err(Error::Failed(format!("the list ended after {before} of its {total} items")));
            }
            Some(total) => before + items.len() < total,
            None => !items.is_empty(),
        };
        let number = reply.url.query_pairs().find(|(name, _)| name == "page").and_then(|(_, page)| page.parse().ok());
        Ok(Page { items, next: has_more.then(|| reply.url_with("page", &(number.unwrap_or(1_usize) + 1).to_string())) })
    };
    let listed = reader.pages(first, cache, parse).await;
    // A repository with no commit answers 404 for its pull requests.
    if query.noun == Noun::Request && listed.as_ref().is_err_and(|error| error.to_string().contains("answered 404")) {
        let repository =
            reader.send(reader.request(&query.url)).await.and_then(|reply| reply.json::<serde_json::Value>());
        if repository.is_ok_and(|repository| repository["empty"] == true) {
            return Ok(Listed { items: Vec::new(), is_paged: false });
        }
    }
    listed
}
