//! AWS CodeCommit. Its API has no call for tags, so refs come from Git's own protocol.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::request::Request;
use super::shapes::{Filled, basic, of_ref, of_request};
use crate::identity::{aws, hosts};
use crate::query::Noun;
use crate::reader::{Listed, Pages};
use crate::{Error, Item};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Open {
    pull_request_ids: Vec<Filled>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    pull_request: PullRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    title: String,
    author_arn: String,
    pull_request_targets: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    source_reference: Filled,
    source_commit: Filled,
}

pub async fn list(request: &Request<'_>) -> Result<Listed, Error> {
    let (query, mut reader) = (request.query, request.reader("*/*")?);
    let host = query.url.host_str().unwrap_or_default();
    let endpoint = hosts::code_commit(host).ok_or_else(|| Error::failed("the host is not CodeCommit's"))?;
    let exchange = request.exchange()?;
    let key = exchange.aws_key(&endpoint).await?;
    if query.noun != Noun::Request {
        let (user, password) = aws::git_login(&key, &endpoint.region, host, query.url.path(), Timestamp::now());
        reader.sign_in("authorization", &basic(&user, &password))?;
        let reply = reader.send(reader.request(&query.at("info/refs", &[("service", "git-upload-pack")]))).await?;
        let refs = parse_advertisement(&reply.body)
            .ok_or_else(|| Error::failed("the list of refs is malformed or cut short"))?;
        let folder = if query.noun == Noun::Tag { "refs/tags/" } else { "refs/heads/" };
        let items = refs.iter().filter_map(|(name, sha)| Some(of_ref(query.noun, name.strip_prefix(folder)?, sha)));
        return Ok(Listed { items: items.collect(), is_paged: false });
    }

    let (reader, exchange, key, endpoint) = (&reader, &exchange, &key, &endpoint);
    let call = |target: &'static str, body| async move {
        reader.send(exchange.aws_request(key, endpoint, target, &body).await?).await
    };
    let mut body = json!({"repositoryName": query.url.path().rsplit('/').next(), "pullRequestStatus": "OPEN"});
    let mut pages = Pages::default();
    loop {
        let open: Open = call("CodeCommit_20150413.ListPullRequests", body.clone()).await?.object()?;
        pages.add(open.pull_request_ids.into_iter().map(|id| Item::named(id.0)).collect())?;
        let Some(token) = open.next_token.filter(|token| !token.is_empty()) else { break };
        body["nextToken"] = token.into();
    }
    let mut listed = pages.finish();
    for item in &mut listed.items {
        let found: Found =
            call("CodeCommit_20150413.GetPullRequest", json!({"pullRequestId": item.name})).await?.object()?;
        let PullRequest { title, author_arn, pull_request_targets } = found.pull_request;
        let target = pull_request_targets.first().ok_or_else(|| Error::failed("a pull request has no target"))?;
        let branch = &target.source_reference.0;
        *item = of_request(&item.name, branch.strip_prefix("refs/heads/").unwrap_or(branch))
            .with("sha", &*target.source_commit.0)
            .with("title", title)
            .with("author", author_arn.rsplit('/').next());
    }
    Ok(listed)
}

/// The commit of each ref in the reply of a Git server to `info/refs`, or `None` unless the reply is whole.
///
/// The format is a dozen lines to read, and the crates that read it bring most of a Git client.
pub fn parse_advertisement(mut rest: &[u8]) -> Option<BTreeMap<String, String>> {
    // A packet starts with its length in four hex digits. Zero ends a section.
    let mut packet = || {
        let length = usize::from_str_radix(str::from_utf8(rest.get(..4)?).ok()?, 16).ok()?;
        let (whole, after) = rest.split_at_checked(if length == 0 { 4 } else { length })?;
        rest = after;
        let text = String::from_utf8_lossy(whole.get(4..)?);
        Some((length > 0).then(|| text.split(['\0', '\n']).next().unwrap_or_default().to_owned()))
    };
    if packet()?? != "# service=git-upload-pack" || packet()?.is_some() {
        return None;
    }
    let (mut refs, mut peeled) = (BTreeMap::new(), Vec::new());
    while let Some(line) = packet()? {
        let (sha, name) =
            line.split_once(' ').filter(|(sha, _)| sha.len() >= 40 && sha.bytes().all(|c| c.is_ascii_hexdigit()))?;
        match name.strip_suffix("^{}") {
            // This stands in for the first ref of an empty repository.
            Some("capabilities") => {}
            Some(tag) => peeled.push((tag.to_owned(), sha.to_owned())),
            None => drop(refs.insert(name.to_owned(), sha.to_owned())),
        }
    }
    refs.extend(peeled);
    Some(refs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_peeled_and_a_cut_reply_is_refused() {
        let (a, b) = ("a".repeat(40), "b".repeat(40));
        let lines =
            [format!("{a} HEAD\0ofs-delta\n"), format!("{a} refs/tags/v1\n"), format!("{b} refs/tags/v1^{{}}\n")];
        let packets = String::from_iter(lines.iter().map(|line| format!("{:04x}{line}", line.len() + 4)));
        let whole = format!("001e# service=git-upload-pack\n0000{packets}0000");
        let expected = BTreeMap::from([("HEAD".into(), a), ("refs/tags/v1".into(), b)]);
        assert_eq!(parse_advertisement(whole.as_bytes()), Some(expected));
        (0..whole.len()).for_each(|end| assert_eq!(parse_advertisement(&whole.as_bytes()[..end]), None, "{end}"));
    }
}
