//! A stand-in for CodeCommit: its API as botocore's model has it, and the first step of Git's smart HTTP protocol.

use std::collections::BTreeMap;

use super::aws;
use super::ledger::Ledger;
use super::repository::{Repository, hash, page_start, page_token};
use super::sigv4::Claim;
use super::wire::{Answer, Call, Outcome, require};
use crate::{Value, json, text};

type Repositories = BTreeMap<String, Repository>;

pub fn refs(ledger: &Ledger, repositories: &Repositories, call: &Call) -> Outcome {
    let path = call.target.strip_suffix("/info/refs?service=git-upload-pack").filter(|_| call.method == "GET");
    let path = path.ok_or("not a request for Git's refs")?;
    let repository = path.strip_prefix("/v1/repos/").and_then(|name| repositories.get(name)).ok_or("no repository")?;
    let Some((user, password)) = call.basic() else {
        return Ok(Answer::text(401, "").header("www-authenticate", r#"Basic realm="""#).step("challenge"));
    };
    let (key_id, token) = user.split_once('%').map_or((user.as_str(), None), |(id, token)| (id, Some(token)));
    let claim = Claim::of_git(key_id, &password, &call.host, path, aws::endpoint(&call.host).unwrap().1)?;
    let caller = aws::signer(ledger, &claim, token)?;

    let mut lines = Vec::from_iter(repository.branches.first().map(|name| format!("{} HEAD", hash(name))));
    for item in repository.refs() {
        lines.push(format!("{} {}", item.object, item.name));
        lines.extend(item.peeled.map(|commit| format!("{commit} {}^{{}}", item.name)));
    }
    if repository.branches.is_empty() && repository.tags.is_empty() {
        lines = vec![format!("{:040} capabilities^{{}}", 0)];
    }
    lines[0].push_str("\0multi_ack_detailed side-band-64k thin-pack allow-tip-sha1-in-want");
    let packet = |line: &str| format!("{:04x}{line}\n", line.len() + 5);
    let lines: String = lines.iter().filter(|_| !repository.has_no_ref_line).map(|line| packet(line)).collect();
    let body = format!("{}0000{lines}0000", packet("# service=git-upload-pack"));
    Ok(Answer::new(200, "application/x-git-upload-pack-advertisement", body).step("list refs").to(&caller))
}

pub fn api(ledger: &Ledger, repositories: &Repositories, call: &Call) -> Outcome {
    let (caller, operation) = aws::operation(ledger, call, "CodeCommit_20150413.")?;
    let answer = match operation {
        "ListPullRequests" => {
            list(repositories, &call.json(&["repositoryName", "pullRequestStatus", "nextToken", "maxResults"])?)
        }
        "GetPullRequest" => get(repositories, &call.json(&["pullRequestId"])?),
        _ => Err(format!("no operation {operation}")),
    };
    Ok(answer?.to(&caller))
}

/// A page covers two requests before the filter, so it can be empty and yet not the last.
fn list(repositories: &Repositories, input: &Value) -> Outcome {
    let all = &repositories.get(text(&input["repositoryName"])).ok_or("no repository")?.requests;
    let (start, status) = (page_start(text(&input["nextToken"]))?, text(&input["pullRequestStatus"]));
    require(input.get("nextToken").is_none() || start > 0, "no nextToken for the first page")?;
    require(["", "OPEN", "CLOSED"].contains(&status), "OPEN or CLOSED")?;
    let page =
        all.iter().skip(start).take(2).filter(|item| status.is_empty() || item.is_closed == (status == "CLOSED"));
    let mut output = json!({"pullRequestIds": page.map(|item| item.number.to_string()).collect::<Value>()});
    if start + 2 < all.len() {
        output["nextToken"] = page_token(start + 2).into();
    }
    Ok(aws::result(200, &output).step(format!("list requests from {start}")))
}

/// A number is unique in an account, so the request names no repository.
fn get(repositories: &Repositories, input: &Value) -> Outcome {
    let id = text(&input["pullRequestId"]);
    let found = repositories.iter().find_map(|(name, repository)| {
        Some((name, repository, repository.requests.iter().find(|item| item.number.to_string() == id)?))
    });
    let (name, repository, item) = found.ok_or("no such request")?;
    let request = repository.without_omitted(json!({
        "pullRequestId": id,
        "title": format!("Change {id}"),
        "pullRequestStatus": if item.is_closed { "CLOSED" } else { "OPEN" },
        "authorArn": "arn:aws:sts::123456789012:assumed-role/developers/ada",
        "creationDate": 1.7e9 + f64::from(item.number),
        "pullRequestTargets": [{
            "repositoryName": name,
            "sourceReference": format!("refs/heads/{}", item.branch), "sourceCommit": hash(&item.branch),
            "destinationReference": "refs/heads/main", "destinationCommit": hash("main"),
            "mergeMetadata": {"isMerged": false},
        }],
    }));
    Ok(aws::result(200, &json!({"pullRequest": request})).step(format!("get request {id}")))
}
