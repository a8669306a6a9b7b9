//! Signing in to a registry, and reading from it.
//!
//! oci-client makes the uploads. For reading it lacks too much: a limit on the size of an answer, retries, a challenge at
//! the repository or with its own scope, `Link` headers, and TLS settings of the caller's.

use std::time::Duration;

use flux_operator_manifest::digest::sha256;
use oci_client::Reference;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LINK, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value;

use super::artifact::is_tag;
use super::headers::{self, Challenge};
use super::{Access, Credentials};
use crate::error::{Error, registry_error};
use crate::http::{self, Client};

/// The OCI distribution specification's limit for a manifest.
const MAX_DOCUMENT: usize = 4 << 20;
const MAX_TAG_PAGES: usize = 500;
const MAX_TAGS: usize = 500_000;
const MANIFEST_TYPES: [&str; 4] =
    [OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];
/// The pause before each further try of a request, which are crane's too.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];
/// The pause for a registry that keeps refusing for its rate, and names no time.
const PAUSE_UNASKED: Duration = Duration::from_secs(30);
/// A registry that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub(super) struct Session<'a> {
    reference: &'a Reference,
    access: &'a Access,
    actions: &'static str,
    http: Client,
    is_plain: bool,
    auth: RegistryAuth,
}

impl<'a> Session<'a> {
    pub async fn open(reference: &'a Reference, access: &'a Access) -> Result<Self, Error> {
        Self::open_for(reference, access, "pull").await
    }

    pub async fn open_to_push(reference: &'a Reference, access: &'a Access) -> Result<Self, Error> {
        Self::open_for(reference, access, "pull,push").await
    }

    async fn open_for(reference: &'a Reference, access: &'a Access, actions: &'static str) -> Result<Self, Error> {
        let http = access.client()?;
        let mut session =
            Self { reference, access, actions, http, is_plain: access.insecure, auth: RegistryAuth::Anonymous };
        let greeting = match session.greet().await? {
            Ok(greeting) => greeting,
            // Like Docker and Flux, take a registry on this machine to be safe without TLS.
            Err(error) if is_localhost(reference.registry()) && !session.is_plain && access.guard.is_none() => {
                session.is_plain = true;
                let plain = session.greet().await?.ok();
                plain
                    .filter(|greeting| greeting.status() != StatusCode::BAD_REQUEST)
                    .ok_or_else(|| registry_error(error))?
            }
            Err(error) => return Err(registry_error(error)),
        };
        if greeting.status() == StatusCode::UNAUTHORIZED && greeting.url().origin() == session.url("")?.origin() {
            session.sign_in(&greeting).await?;
        }
        Ok(session)
    }

    async fn greet(&self) -> Result<reqwest::Result<Response>, Error> {
        self.http.try_send(self.request(Method::GET, self.url("")?)).await
    }

    /// An oci-client that is signed in as this session is.
    pub async fn client(&self) -> Result<oci_client::Client, Error> {
        let client = self.access.oci_client(self.is_plain)?;
        client.store_auth_if_needed(self.reference.resolve_registry(), &self.auth).await;
        Ok(client)
    }

    /// What the registry says that a manifest's digest is. Asking does not count as a pull. A proxy cache does not
    /// know until the manifest has been pulled through it.
    pub async fn claimed_digest(&mut self, name: &str) -> Result<Option<String>, Error> {
        let response = self.try_send(Method::HEAD, self.in_repository(&format!("manifests/{name}"))?).await?;
        Ok(header(&response, "docker-content-digest").filter(|_| response.status().is_success()).map(str::to_owned))
    }

    /// A manifest by tag or digest, and the digest of its bytes.
    pub async fn manifest(&mut self, name: &str) -> Result<(Vec<u8>, String), Error> {
        let response = self.send(Method::GET, &format!("manifests/{name}")).await?;
        let claimed = header(&response, "docker-content-digest").filter(|claimed| claimed.starts_with("sha256:"));
        let expected = Some(name).filter(|name| name.contains(':')).or(claimed).map(str::to_owned);
        let bytes = read_document(response).await?;
        let digest = sha256(&bytes);
        match expected.filter(|expected| *expected != digest) {
            Some(expected) => Err(Error::Content(format!("its manifest has the digest {digest}, not {expected}"))),
            None => Ok((bytes, digest)),
        }
    }

    /// Starts the download of a blob.
    pub async fn blob(&mut self, digest: &str) -> Result<Response, Error> {
        self.send(Method::GET, &digest_path("blobs", digest)?).await
    }

    /// Whether the repository's `blobs` or `manifests` have this name. Only 404 counts as no.
    pub async fn has(&mut self, section: &str, name: &str) -> Result<bool, Error> {
        let response = self.try_send(Method::HEAD, self.in_repository(&format!("{section}/{name}"))?).await?;
        if response.status() == StatusCode::NOT_FOUND { Ok(false) } else { self.accept(response).map(|_| true) }
    }

    /// Stores a manifest under a tag or a digest. oci-client panics on a digest if the answer has no location.
    pub async fn put_manifest(&mut self, name: &str, media_type: &str, bytes: &[u8]) -> Result<(), Error> {
        // This request renews a token that has expired.
        self.has("manifests", name).await?;
        let url = self.in_repository(&format!("manifests/{name}"))?;
        let put = || self.request(Method::PUT, url.clone()).header(CONTENT_TYPE, media_type).body(bytes.to_vec());
        self.accept(retrying(&self.http, put).await?).map(drop)
    }

    /// Fails if the registry would refuse the blob.
    pub async fn check_blob(&mut self, digest: &str) -> Result<(), Error> {
        self.send(Method::HEAD, &digest_path("blobs", digest)?).await.map(drop)
    }

    /// Reads a small document from the repository's `blobs` or `manifests`, and checks it against its digest.
    pub async fn by_digest(&mut self, section: &str, digest: &str) -> Result<Vec<u8>, Error> {
        let bytes = read_document(self.send(Method::GET, &digest_path(section, digest)?).await?).await?;
        if sha256(&bytes) == digest {
            Ok(bytes)
        } else {
            Err(Error::Content(format!("what the registry sent for {digest} has another digest")))
        }
    }

    /// Like [`Self::by_digest`], but parses the document. Returns null if it is not JSON.
    pub async fn json_by_digest(&mut self, section: &str, digest: &str) -> Result<Value, Error> {
        Ok(serde_json::from_slice(&self.by_digest(section, digest).await?).unwrap_or_default())
    }

    /// Reads a JSON document. Returns null if the registry does not have it, or does not know the path.
    pub async fn optional_json(&mut self, path: &str) -> Result<Value, Error> {
        let response = self.try_send(Method::GET, self.in_repository(path)?).await?;
        if matches!(response.status().as_u16(), 400 | 404 | 405 | 406) {
            Ok(Value::Null)
        } else {
            read_json(self.accept(response)?).await
        }
    }

    /// The repository's tags that are wanted. A list that cannot be read to its end is an error.
    pub async fn tags(&mut self, is_wanted: fn(&str) -> bool) -> Result<Vec<String>, Error> {
        let (mut tags, mut url) = (Vec::new(), self.in_repository("tags/list?n=1000")?);
        for _ in 0..MAX_TAG_PAGES {
            let response = self.try_send(Method::GET, url.clone()).await?;
            let mut links =
                response.headers().get_all(LINK).into_iter().map(|link| String::from_utf8_lossy(link.as_bytes()));
            let next = links.find(|link| link.contains("next")).map(|link| headers::next_page(&link, &url));
            let page = read_json(self.accept(response)?).await?;
            // A registry writes an empty list as null. A reply without the key is someone else's, such as a proxy's.
            let listed = page.get("tags").and_then(|tags| Option::<Vec<String>>::deserialize(tags).ok());
            let listed = listed.ok_or_else(|| Error::Registry("the registry's answer is not a list of tags".into()))?;
            for tag in listed.into_iter().flatten().filter(|tag| is_wanted(tag)) {
                tags.push(
                    Some(tag)
                        .filter(|tag| is_tag(tag))
                        .ok_or_else(|| Error::Registry("it lists a malformed tag".into()))?,
                );
            }
            if tags.len() > MAX_TAGS {
                return Err(Error::Registry(format!("it has more than the limit of {MAX_TAGS} tags")));
            }
            let Some(next) = next else { return Ok(tags) };
            url = next.ok_or_else(|| Error::Registry("the next page of its tags is on another server".into()))?;
        }
        Err(Error::Registry(format!("its tags are past the limit of {MAX_TAG_PAGES} pages")))
    }

    fn url(&self, path: &str) -> Result<Url, Error> {
        let scheme = if self.is_plain { "http" } else { "https" };
        Url::parse(&format!("{scheme}://{}/v2/{path}", self.reference.resolve_registry())).map_err(registry_error)
    }

    fn in_repository(&self, path: &str) -> Result<Url, Error> {
        self.url(&format!("{}/{path}", self.reference.repository()))
    }

    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let request = self.http.request(method, url).header(ACCEPT, MANIFEST_TYPES.join(", "));
        match &self.auth {
            RegistryAuth::Basic(username, password) => request.basic_auth(username, Some(password)),
            RegistryAuth::Bearer(token) => request.bearer_auth(token),
            RegistryAuth::Anonymous => request,
        }
    }

    async fn send(&mut self, method: Method, path: &str) -> Result<Response, Error> {
        let response = self.try_send(method, self.in_repository(path)?).await?;
        self.accept(response)
    }

    async fn try_send(&mut self, method: Method, url: Url) -> Result<Response, Error> {
        let response = retrying(&self.http, || self.request(method.clone(), url.clone())).await?;
        // Some registries ask for credentials or a scope only at a repository, and a token can expire. A refusal from
        // where a redirect has led is not the registry's, and gets no credentials.
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != url.origin() {
            return Ok(response);
        }
        self.sign_in(&response).await?;
        retrying(&self.http, || self.request(method.clone(), url.clone())).await
    }

    async fn sign_in(&mut self, refusal: &Response) -> Result<(), Error> {
        let all = refusal.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        self.auth = match (headers::challenge(all), &self.access.credentials) {
            (_, Some(Credentials::Token(token))) => RegistryAuth::Bearer(token.clone()),
            (Challenge::Bearer { realm, service, scopes }, _) => {
                RegistryAuth::Bearer(self.fetch_token(&realm, service.as_deref(), scopes).await?)
            }
            (Challenge::Basic, Some(Credentials::Password { username, password })) => {
                RegistryAuth::Basic(username.clone(), password.clone())
            }
            (Challenge::Basic, _) => RegistryAuth::Anonymous,
        };
        Ok(())
    }

    /// The challenge's own scopes come first, because some token services read only one.
    async fn fetch_token(&self, realm: &str, service: Option<&str>, mut scopes: Vec<String>) -> Result<String, Error> {
        if !self.is_plain && !realm.starts_with("https://") {
            return Err(Error::Registry("the registry asks for credentials over plain HTTP".into()));
        }
        let own = self.url("")?.origin();
        if self.access.refuses_other_token_services && !Url::parse(realm).is_ok_and(|realm| realm.origin() == own) {
            return Err(Error::Registry("the registry asks for the cloud's token to be sent to another host".into()));
        }
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
        let service = service.map(|service| ("service", service));
        let query = Vec::from_iter(scopes.iter().map(|scope| ("scope", scope.as_str())).chain(service));
        let request = || match &self.access.credentials {
            Some(Credentials::Password { username, password }) => {
                self.http.request(Method::GET, realm).query(&query).basic_auth(username, Some(password))
            }
            Some(Credentials::Identity(token)) => {
                let scopes = scopes.join(" ");
                let grant = [
                    ("scope", &*scopes),
                    ("grant_type", "refresh_token"),
                    ("client_id", "flux-operator"),
                    ("refresh_token", token),
                ];
                self.http.request(Method::POST, realm).form(&Vec::from_iter(grant.into_iter().chain(service)))
            }
            _ => self.http.request(Method::GET, realm).query(&query),
        };
        let answer = read_json(self.accept(retrying(&self.http, request).await?)?).await?;
        let token = answer["token"].as_str().filter(|token| !token.is_empty()).or(answer["access_token"].as_str());
        token.map(str::to_owned).ok_or_else(|| Error::Registry("the registry's token service sent no token".into()))
    }

    /// The body of a refusal is not read: it may repeat the credentials.
    fn accept(&self, response: Response) -> Result<Response, Error> {
        let hint = match response.status().as_u16() {
            200..300 => return Ok(response),
            401 | 403 if self.access.credentials.is_some() => "; it refuses the credentials",
            401 | 403 => "; it needs credentials, or the repository does not exist",
            404 => "; check the repository and the tag",
            _ => "",
        };
        Err(Error::Registry(format!("the registry answered {}{hint}", response.status())))
    }
}

/// Sends a request, and again after an answer that may pass or a connection that broke.
async fn retrying(client: &Client, request: impl Fn() -> RequestBuilder) -> Result<Response, Error> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let result = client.try_send(request()).await?;
        let (may_pass, asked) = match &result {
            Ok(response) => (
                matches!(response.status().as_u16(), 408 | 429 | 499 | 500 | 502..=504 | 522),
                header(response, RETRY_AFTER.as_str())
                    .and_then(|pause| http::retry_after(pause, jiff::Timestamp::now())),
            ),
            Err(error) => (error.is_request() && !error.is_connect(), None),
        };
        match (pauses.next(), asked) {
            _ if !may_pass => return result.map_err(registry_error),
            (pause, Some(asked)) if pause.is_none() || asked > LONGEST_PAUSE => return Err(Error::Throttled(asked)),
            (Some(pause), asked) => tokio::time::sleep(pause.max(asked.unwrap_or_default())).await,
            (None, _) if result.as_ref().is_ok_and(|response| response.status() == 429) => {
                return Err(Error::Throttled(PAUSE_UNASKED));
            }
            (None, _) => return result.map_err(registry_error),
        }
    }
}

/// A digest comes from the registry, and must not steer the URL.
fn digest_path(section: &str, digest: &str) -> Result<String, Error> {
    match digest.chars().all(|c| c.is_ascii_alphanumeric() || c == ':') {
        true => Ok(format!("{section}/{digest}")),
        false => Err(Error::Content("it names a malformed digest".into())),
    }
}

async fn read_document(response: Response) -> Result<Vec<u8>, Error> {
    http::read(response, MAX_DOCUMENT).await
}

async fn read_json(response: Response) -> Result<Value, Error> {
    serde_json::from_slice(&read_document(response).await?)
        .map_err(|_| Error::Registry("the registry's answer is not JSON".into()))
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_localhost(registry: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|host| registry.strip_prefix(host).is_some_and(|port| port.is_empty() || port.starts_with(':')))
}
