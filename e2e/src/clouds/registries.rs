//! Stand-ins for the fronts of ECR, ECR Public, ACR and Artifact Registry. Each asks for its own credentials, and
//! then reads from one real registry.

use reqwest::blocking::Client;

use super::google::GOOGLE;
use super::ledger::{Caller, Ledger};
use super::wire::{Answer, Call, Outcome, expect, field, require};
use crate::{Value, items, json, text};

pub const HOSTS: [&str; 9] = [
    "*.dkr.ecr.eu-west-1.amazonaws.com",
    "*.dkr-ecr.eu-west-1.on.aws",
    "*.dkr.ecr-fips.us-east-1.amazonaws.com",
    "*.dkr.ecr.cn-north-1.amazonaws.com.cn",
    "public.ecr.aws",
    "*.azurecr.io",
    "*.pkg.dev",
    "gcr.io",
    "*.gcr.io",
];

/// How one signs in to a registry.
struct Door {
    user: &'static str,
    /// That of the password, in the ledger.
    audience: String,
    /// The path that gives tokens. With none, each request carries the password.
    realm: Option<&'static str>,
}

fn door(host: &str) -> Door {
    let (user, audience, realm) = match host.split('.').find(|label| label.matches('-').count() == 2) {
        _ if host == "public.ecr.aws" => ("AWS", "ecr-public us-east-1".into(), Some("/token/")),
        Some(region) if host.contains(".dkr") => ("AWS", format!("ecr {region}"), None),
        _ if host.ends_with(".azurecr.io") => {
            ("00000000-0000-0000-0000-000000000000", host.into(), Some("/oauth2/token"))
        }
        _ => ("oauth2accesstoken", GOOGLE.into(), Some("/v2/token")),
    };
    Door { user, audience, realm }
}

pub fn serve(ledger: &Ledger, client: &Client, upstream: &str, call: &Call) -> Outcome {
    require(["GET", "HEAD"].contains(&call.method.as_str()), "GET or HEAD")?;
    let (host, door) = (&call.host, door(&call.host));
    let signed_in = call.basic().map(|(user, password)| {
        require(user == door.user, &format!("the user {}", door.user))?;
        ledger.holder(&password, &door.audience)
    });
    if Some(call.path.as_str()) == door.realm {
        return token(ledger, call, signed_in.transpose()?);
    }
    let name = ["/tags/list", "/manifests/", "/blobs/"].iter().find_map(|part| call.path.split_once(part));
    let name = name.and_then(|(start, _)| start.strip_prefix("/v2/"));
    require(name.is_some() || call.path == "/v2/", "a path of the distribution API")?;
    let scope = name.map(|name| format!("repository:{name}:pull"));
    let caller = match (door.realm, call.bearer(), signed_in) {
        (None, _, Some(caller)) => caller?,
        (Some(_), Some(token), _) => ledger.holder(token, &format!("{host} {}", scope.unwrap_or_default()))?,
        (None, ..) => return Ok(challenge(&format!(r#"Basic realm="https://{host}/",service="ecr.amazonaws.com""#))),
        (Some(realm), ..) => {
            let scope = scope.map_or(String::new(), |scope| format!(r#",scope="{scope}""#));
            return Ok(challenge(&format!(r#"Bearer realm="https://{host}{realm}",service="{host}"{scope}"#)));
        }
    };
    let request = client.get(format!("http://{upstream}{}", call.path)).header("accept", call.header("accept"));
    let response = request.send().map_err(|error| error.to_string())?;
    let mut answer = Answer { status: response.status().as_u16(), ..Answer::default() };
    for name in ["content-type", "docker-content-digest"] {
        answer.headers.extend(response.headers().get(name).map(|value| (name.into(), value.to_str().unwrap().into())));
    }
    answer.body = response.bytes().map_err(|error| error.to_string())?.into();
    Ok(match serde_json::from_slice(&answer.body) {
        Ok(all) if call.path.ends_with("/tags/list") && answer.status == 200 => page(call, &all).to(&caller),
        _ => answer.step(format!("get {}", call.path)).to(&caller),
    })
}

fn challenge(header: &str) -> Answer {
    let body = json!({"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]});
    Answer::json(401, &body).header("www-authenticate", header).step("challenge")
}

/// Only ECR Public gives a token to anyone.
fn token(ledger: &Ledger, call: &Call, caller: Option<Caller>) -> Outcome {
    expect(&call.query, "service", &call.host)?;
    let Some(caller) = caller.or((call.host == "public.ecr.aws").then(Caller::default)) else {
        return Ok(Answer::json(401, &json!({"errors": [{"code": "UNAUTHORIZED"}]})).step("token"));
    };
    let token = ledger.issue(&format!("{} {}", call.host, field(&call.query, "scope")), &caller);
    let key = if call.host.ends_with(".azurecr.io") { "access_token" } else { "token" };
    Ok(Answer::json(200, &json!({key: token})).step("token").to(&caller))
}

/// Two tags, whatever `n` is.
fn page(call: &Call, all: &Value) -> Answer {
    let last = field(&call.query, "last");
    let mut tags: Vec<_> = items(&all["tags"]).iter().map(text).filter(|tag| *tag > last).collect();
    tags.sort_unstable();
    let shown = Some(&tags[..tags.len().min(2)]).filter(|shown| !shown.is_empty());
    let answer =
        Answer::json(200, &json!({"name": all["name"], "tags": shown})).step(format!("list tags after {last:?}"));
    match tags.len() {
        ..=2 => answer,
        _ => answer.header("link", &format!(r#"<{}?last={}&n=2>; rel="next""#, call.path, tags[1])),
    }
}
