//! GitHub, and signing in as a GitHub App.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

use super::request::Request;
use super::shapes;
use crate::Error;
use crate::credentials::Credentials;
use crate::identity::sign_rs256;
use crate::query::Noun;
use crate::reader::{Listed, PAGE_SIZE, Page, PageCache, Reader};
use crate::tokens::Token;

pub async fn list(request: &Request<'_>, cache: &mut PageCache) -> Result<Listed, Error> {
    let Request { query, credentials, .. } = request;
    let mut reader = request.reader("application/vnd.github+json")?;
    let token = if credentials.value("githubAppID").is_some() {
        // Installation tokens are good at one server only.
        let server = query.url.origin().ascii_serialization();
        let token = request.tokens.get(&credentials.fingerprint(), &server, installation_token(request, &reader)).await;
        Some(token.map_err(|error| error.within("cannot sign in as the GitHub App"))?.secret)
    } else {
        credentials.password()?
    };
    token.map_or(Ok(()), |token| reader.sign_in("authorization", &format!("Bearer {token}")))?;
    let size = PAGE_SIZE.to_string();
    let first = match query.noun {
        Noun::Branch => query.at("branches", &[("per_page", &size)]),
        Noun::Tag => query.at("tags", &[("per_page", &size)]),
        _ => query.at("pulls", &[("per_page", &size), ("state", "open")]),
    };
    reader
        .pages(first, cache, |reply, _| {
            Ok(Page { items: shapes::items(reply, query.noun)?, next: reply.linked_page()? })
        })
        .await
}

async fn installation_token(request: &Request<'_>, reader: &Reader<'_>) -> Result<Token, Error> {
    #[derive(Deserialize)]
    struct Installation {
        id: u64,
    }
    #[derive(Deserialize)]
    struct Issued {
        token: String,
        expires_at: Option<Timestamp>,
    }

    let (credentials, own) = (request.credentials, &request.query.url);
    let base = match credentials.value("githubAppBaseURL") {
        Some(base) => Url::parse(&base).ok().filter(|base| ["http", "https"].contains(&base.scheme())),
        None => own.join(if own.path().starts_with("/api/v3/") { "/api/v3" } else { "/" }).ok(),
    };
    let base = base.ok_or_else(|| Error::failed("spec.secretRef: githubAppBaseURL is not an http or https URL"))?;
    let jwt = app_jwt(credentials, Timestamp::now())?;
    let call = |method, path: &[&str]| {
        let mut url = base.clone();
        url.path_segments_mut().iter_mut().for_each(|segments| _ = segments.pop_if_empty().extend(path));
        reader.client.request(method, url).headers(reader.headers.clone()).bearer_auth(&jwt)
    };
    let id = match (credentials.value("githubAppInstallationID"), credentials.value("githubAppInstallationOwner")) {
        (Some(id), None) => id,
        (None, Some(owner)) => {
            let mut reply = reader.exchange(call(Method::GET, &["orgs", &owner, "installation"])).await?;
            if reply.status == 404 {
                reply = reader.exchange(call(Method::GET, &["users", &owner, "installation"])).await?;
            }
            if reply.status == 404 {
                return Err(Error::Failed(format!(
                    "it is not installed for {owner:?}, the githubAppInstallationOwner"
                )));
            }
            reply.accept(reader.service)?.json::<Installation>()?.id.to_string()
        }
        _ => {
            let keys = "githubAppInstallationID and githubAppInstallationOwner";
            return Err(Error::Failed(format!("spec.secretRef: the Secret needs exactly one of {keys}")));
        }
    };
    let post = call(Method::POST, &["app", "installations", &id, "access_tokens"]).header("content-length", 0);
    let issued: Issued = reader.send(post).await?.json()?;
    Ok(Token { secret: issued.token, expires: issued.expires_at, ..Token::default() })
}

/// It is dated back, because GitHub refuses one from a clock that runs ahead.
fn app_jwt(credentials: &Credentials, now: Timestamp) -> Result<String, Error> {
    let issued = now.as_second() - 30;
    let claims = json!({"iss": credentials.required("githubAppID")?, "iat": issued, "exp": issued + 120});
    let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let signature = sign_rs256(credentials.required("githubAppPrivateKey")?.as_bytes(), parts.join(".").as_bytes())
        .ok_or_else(|| Error::failed("spec.secretRef: githubAppPrivateKey is not an RSA private key in PEM"))?;
    Ok(format!("{}.{}", parts.join("."), URL_SAFE_NO_PAD.encode(signature)))
}
